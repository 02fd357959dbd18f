//! The manual's policy, with the real ruff and the real clippy.

use super::*;

const MANIFEST: &str = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

/// A repository on a branch that makes these edits.
fn project(policy: &str, before: &[(&str, &str)], after: &[(&str, &str)]) -> WorkTree {
    let repo = sandbox().repo("shop");
    let ours = [
        ("countersign.toml", policy),
        (".gitignore", "/target\n/Cargo.lock\n"),
    ];
    repo.commit("Start the shop", &[before, &ours].concat());
    repo.git(&["switch", "-q", "-c", BRANCH]);
    repo.commit("Work", after);
    repo
}

fn analyse(repo: &WorkTree, args: &[&str]) -> Run {
    let mut command = record_command(repo, &[&["--no-checks"], args].concat());
    // The sandbox has a home of its own, where rustup would find no toolchain.
    let home = std::env::home_dir().unwrap();
    command.env("RUSTUP_HOME", home.join(".rustup"));
    command.envs(std::env::vars().filter(|(name, _)| name.starts_with("RUSTUP_")));
    Run::of(&mut command)
}

/// Where a rule fired, with `outside` after one that does not count.
fn found(repo: &WorkTree, run: &Run, rule: &str) -> Vec<String> {
    let show = |it: &Value| {
        let outside = if it["outside_change"] == true {
            " outside"
        } else {
            ""
        };
        format!("{}{outside}", text(&it["file_line"]))
    };
    let records = validated(repo, run);
    let all = records.iter().flat_map(findings);
    let mut found: Vec<_> = all.filter(|it| it["rule"] == rule).map(show).collect();
    found.sort();
    found
}

fn verdict(run: &Run) -> Value {
    run.json()["changes"][0]["verdict"].clone()
}

#[test]
fn ruff_counts_only_on_the_change() {
    let old = "import os\n\n\ndef total():\n    return 1\n";
    let new = format!("{old}\n\ndef tax():\n    import sys\n");
    let before = [("app/my café.py", old), ("app/old.py", "import re\n")];
    let policy = block_with("toml", "[reviewers.ruff]");
    let repo = project(&policy, &before, &[("app/my café.py", &new)]);
    let expected = [
        "app/my café.py:1 outside",
        "app/my café.py:9",
        "app/old.py:1 outside",
    ];

    let capped = analyse(&repo, &["--reviewer", "ruff"]).exits(0);
    assert_eq!(found(&repo, &capped, "F401"), expected);
    assert_eq!(verdict(&capped), "pass");

    // With no cap it goes by ruff's word, which is `error` in SARIF and `WARNING` in rdjson.
    for (format, outcome) in [("sarif", "block"), ("rdjson", "pass")] {
        // An untracked file sends it to a temporary checkout.
        repo.write("draft.py", "import json\n");
        let command = format!("ruff check --no-fix --output-format {format}");
        let uncapped = analyse(&repo, &["--reviewer", format, "--command", &command]).exits(0);
        repo.git(&["clean", "-qf"]);
        assert_eq!(found(&repo, &uncapped, "F401"), expected);
        assert_eq!(verdict(&uncapped), outcome);
    }
}

#[test]
fn ruff_that_crashes_or_fixes_files_has_not_reviewed() {
    let repo = project("", &[("a.py", "")], &[("a.py", "import os\n")]);
    let ruff = |options: &str| {
        let command = format!("ruff check --output-format sarif {options}");
        analyse(
            &repo,
            &[
                "--reviewer",
                "ruff",
                "--kind",
                "sarif",
                "--command",
                &command,
            ],
        )
    };
    ruff("--config absent.toml")
        .exits(2)
        .says("error: the command exited with code 2");
    ruff("--fix").exits(2).says("changed: a.py");
}

#[test]
fn the_workflow_step_for_ruff_runs() {
    let repo = project(
        &block_with("toml", "[reviewers.ruff]"),
        &[("a.py", "")],
        &[("a.py", "import os\n")],
    );
    repo.git(&["switch", "-q", "main"]);
    let steps = block_with("yaml", "--reviewer ruff");
    let script = steps.split_once("run: >-").unwrap().1.replace('\n', "");
    let head = repo.rev(BRANCH);
    let variables = [
        ("BRANCH", BRANCH),
        ("HEAD", &head),
        ("BASE", "main"),
        ("RUNNER_TEMP", ".."),
    ];
    Run::of(repo.command("sh").args(["-c", &script]).envs(variables))
        .exits(0)
        .says("ruff: 1 finding");
}

#[test]
fn a_report_past_8_mib_is_split_and_loses_nothing() {
    let undefined = "absent\n".repeat(25_000);
    let repo = project("", &[("old.py", &undefined)], &[("new.py", "x = 1\n")]);
    let command = "ruff check --no-fix --select F821 --output-format rdjson";
    let run = analyse(&repo, &["--reviewer", "ruff", "--command", command]).exits(0);
    assert!(run.json()["changes"][0]["reports"][0]["records"][1].is_string());
    assert_eq!(found(&repo, &run, "F821").len(), 25_000);
    assert_eq!(verdict(&run), "pass");
}

#[test]
fn clippy_counts_only_on_the_change() {
    let old = "pub fn one() -> u8 {\n    return 1;\n}\n";
    let policy = block_with("toml", "[reviewers.clippy]");
    let before = [("Cargo.toml", MANIFEST), ("src/lib.rs", old)];
    let new = format!("{old}\npub fn two() -> u8 {{\n    return 2;\n}}\n");
    let repo = project(&policy, &before, &[("src/lib.rs", &new)]);
    let run = analyse(&repo, &["--reviewer", "clippy"]).exits(0);
    assert_eq!(
        found(&repo, &run, "clippy::needless_return"),
        ["src/lib.rs:2 outside", "src/lib.rs:6"]
    );
    assert_eq!(verdict(&run), "pass");

    let denied = format!("{old}\npub fn same(a: u8) -> bool {{\n    a == a\n}}\n");
    repo.commit("Compare", &[("src/lib.rs", &denied)]);
    let run = analyse(&repo, &["--reviewer", "clippy"]).exits(0);
    assert_eq!(found(&repo, &run, "clippy::eq_op"), ["src/lib.rs:6"]);
    assert_eq!(verdict(&run), "block");

    repo.commit("Break the manifest", &[("Cargo.toml", "[package")]);
    let run = analyse(&repo, &["--reviewer", "clippy"]).exits(2);
    assert_eq!(verdict(&run), "wait");
}
