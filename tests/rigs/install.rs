//! What a user gets: the release archive, and its programs in a real shell and terminal.

use countersign_kit::{Run, finding, record_of};

use crate::sandbox;

const TOP: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_action_installs_the_archive_that_the_release_workflow_packs() {
    let folder = sandbox().dir("runner");
    let target = "x86_64-unknown-linux-gnu";
    let mut package = folder.command(format!("{TOP}/.ci/package"));
    package.arg(folder.sandbox.binary()).arg(target);
    package.arg(concat!("releases/v", env!("CARGO_PKG_VERSION")));
    // Compressing a debug build well takes long.
    Run::of(package.env("GZIP", "-1")).exits(0);

    let releases = format!("file://{}", folder.path("releases").display());
    let mut install = folder.command("bash");
    install.args([&format!("{TOP}/src/action/install.sh"), "fetch"]);
    install.env("RUNNER_TEMP", &folder.root).envs([
        ("RELEASES_URL", releases.as_str()),
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("GITHUB_PATH", "/dev/null"),
        ("GITHUB_OUTPUT", "/dev/null"),
    ]);
    Run::of(&mut install).exits(0);
    let mut installed = folder.command(folder.path("countersign-bin/countersign"));
    Run::of(installed.arg("--version")).says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn bash_completes_a_command() {
    let script = "source <(countersign completions bash)
        COMP_WORDS=(countersign vali) COMP_CWORD=1
        _countersign countersign vali countersign
        echo \"${COMPREPLY[@]}\"";
    let run = Run::of(sandbox().dir("empty").command("bash").args(["-c", script]));
    assert_eq!(run.stdout, "validate\n");
}

#[test]
fn a_terminal_gets_colour_unless_it_asks_for_none() {
    let folder = sandbox().dir("work");
    let record = record_of("ada", vec![finding("a.rs:1", "low", "The handle leaks.")]);
    folder.write("record.json", record.to_string());
    let is_coloured = |variables: &[(&str, &str)]| {
        let mut terminal = folder.command("script");
        terminal.args(["-qec", "countersign review record.json", "/dev/null"]);
        let run = Run::of(terminal.envs(variables.iter().copied()));
        run.says("The handle leaks.").stdout.contains('\u{1b}')
    };
    assert!(is_coloured(&[("TERM", "xterm")]));
    assert!(!is_coloured(&[("TERM", "xterm"), ("NO_COLOR", "1")]));
    assert!(!is_coloured(&[("TERM", "dumb")]));
}
