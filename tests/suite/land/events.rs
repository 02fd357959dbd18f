//! The policy's commands for what follows a landing, a failure and an escalation.

use countersign_kit::subagents::STATE;
use serde_json::Value;

use super::*;

fn listening(ids: &[&str]) -> WorkTree {
    let repo = project(ids);
    let command = |kind| format!("{kind} = 'cat >>../events'\n");
    set_policy(
        &repo,
        &format!(
            "[events]\n{}",
            ["landed", "failed", "escalated"].map(command).concat()
        ),
    );
    repo.write("../events", "");
    repo
}

/// The events since the last call.
fn heard(repo: &WorkTree) -> Vec<Value> {
    let lines = repo.sh("cat ../events; : >../events");
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn kinds(repo: &WorkTree) -> Vec<Value> {
    heard(repo).iter().map(|it| it["event"].clone()).collect()
}

#[test]
fn a_failure_escalates_when_it_keeps_recurring() {
    let repo = listening(&["FEAT-1"]);
    for (round, expected) in [&["failed"][..], &["failed"], &["failed", "escalated"]]
        .into_iter()
        .enumerate()
    {
        repo.finish("FEAT-1", &[("try.py", &round.to_string())]);
        repo.write(".subharness/FEAT-1/RESULT.md", "Tests passed: no\n");
        land(&repo, &[ONE]).exits(1);
        land(&repo, &[ONE]).exits(1);
        assert_eq!(kinds(&repo), expected);
    }
    repo.finish("FEAT-1", &[("try.py", "right")]);
    land(&repo, &[ONE]).exits(0);
    let [event] = &heard(&repo)[..] else {
        panic!("not one event")
    };
    assert_eq!(
        [&event["event"], &event["id"], &event["description"]],
        ["landed", "FEAT-1", "Build FEAT-1"]
    );
    assert_eq!(event["commit"], repo.rev("main"));
}

#[test]
fn a_fault_that_needs_a_person_escalates_at_once_and_a_wait_is_no_event() {
    let repo = listening(&["FEAT-1", "FEAT-2"]);
    repo.sh("rm .subharness/FEAT-2/RESULT.md");
    repo.write(STATE, "active_subagents: [FEAT-2]\n");
    land(&repo, &["--all", "--dry-run"]).exits(1);
    assert!(heard(&repo).is_empty());
    land(&repo, &["--all"]).exits(1);
    assert_eq!(kinds(&repo), ["failed", "escalated"]);
}

#[test]
fn a_command_may_land_more_and_its_failure_is_only_a_warning() {
    let repo = project(&["FEAT-1", "FEAT-2"]);
    set_policy(
        &repo,
        "[events]\nlanded = 'countersign land FEAT-2; exit 7'\n",
    );
    land(&repo, &[ONE]).exits(0).says("exited with code 7");
    repo.assert_landed(&["FEAT-1", "FEAT-2"]);
}
