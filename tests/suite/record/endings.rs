//! A run that goes wrong is a failed record with its reason, never a clean review.

use std::process::Stdio;
use std::time::Duration;

use super::*;

#[track_caller]
fn fails(repo: &WorkTree, command: &str, more: &[&str], status: &str, reason: &str) {
    let run = review(repo, command, more).exits(2);
    let record = &records(repo, &run)[0];
    assert_eq!(record["status"], status);
    let stated = record["reason"].as_str().unwrap();
    assert!(stated.starts_with(reason), "{command}: {stated}");
    assert_eq!(change(&run)["verdict"], "wait");
}

#[test]
fn every_bad_ending_has_its_reason() {
    let repo = project("");
    for (command, reason) in [
        ("true".to_owned(), "unreadable: there is no output"),
        ("echo Looks good".into(), "unreadable"),
        (
            r#"echo '{"type": "system", "subtype": "init"}'"#.into(),
            "truncated",
        ),
        (
            format!("{CLEAN}; exit 3"),
            "error: the command exited with code 3",
        ),
        (
            format!("{CLEAN}; kill -9 $$"),
            "signal: the command was killed by signal 9",
        ),
        (
            format!("{CLEAN}; echo more >> {FILE}"),
            "changed: src/cart.py was edited",
        ),
        (
            format!("{CLEAN}; git commit -q --allow-empty -m More"),
            "changed: another commit",
        ),
    ] {
        fails(&repo, &command, &[], "failed", reason);
    }
    fails(&repo, "no-such-reviewer", &[], "blocked", "not started");
    review(&repo, CLEAN, &[]).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn a_time_out_stops_the_command() {
    let repo = project("[reviewers.ada]\ntimeout = 1\n");
    fails(
        &repo,
        &format!("{CLEAN}; sleep 600"),
        &[],
        "failed",
        "timeout",
    );
}

#[test]
fn an_edit_in_the_authors_work_tree_spoils_the_run() {
    let repo = project("");
    repo.git(&["switch", "-q", BRANCH]);
    fails(
        &repo,
        &format!("{CLEAN}; rm README.md"),
        &[],
        "failed",
        "changed: README.md",
    );
}

#[test]
fn a_check_that_never_answers_is_no_pass_and_no_review_is_paid_for() {
    let repo = project("");
    let command = format!("touch ~/reviewed; {CLEAN}");
    fails(
        &repo,
        &command,
        &["--check", "kill -9 $$"],
        "failed",
        "signal: the check",
    );
    let formatter = format!("echo tidy > {FILE}");
    fails(
        &repo,
        &command,
        &["--check", &formatter],
        "failed",
        "changed",
    );
    assert!(!repo.path("../home/reviewed").exists());
}

#[cfg(unix)]
#[test]
fn an_interrupt_keeps_what_had_finished_and_cleans_up() {
    let repo = project(&format!(
        "[reviewers.quick]\ncommand = '''{CLEAN} '''\n[reviewers.slow]\nrequired = true\ncommand = 'pwd > ~/p; mv ~/p ~/folder; sleep 600'\n"
    ));
    let progress = std::fs::File::create(repo.path("../progress")).unwrap();
    let mut command = repo.countersign_command(&["record", BRANCH]);
    let child = command
        .stdout(Stdio::piped())
        .stderr(progress)
        .spawn()
        .unwrap();
    let is_midway = || {
        repo.path("../home/folder").exists() && repo.read("../progress").contains("quick exited")
    };
    for _ in (0..3000).take_while(|_| !is_midway()) {
        std::thread::sleep(Duration::from_millis(20));
    }
    Run::of(
        repo.command("sh")
            .args(["-c", &format!("kill {}", child.id())]),
    )
    .exits(0);
    Run::from(child.wait_with_output().unwrap())
        .exits(3)
        .says("quick: no findings");
    assert_eq!(verdict(&repo), "wait REVIEWER_MISSING");
    assert!(!repo.path(repo.read("../home/folder").trim()).exists());
}
