//! `record --all`: only what is missing or stale, and all of it at once.

use super::*;

const OTHER: &str = "agent/FEAT-2";

fn policy(work: &str) -> String {
    let table = |name| {
        format!(
            "[reviewers.{name}]\nrequired = true\ncommand = '''name={name}; {work} && {CLEAN} '''\n"
        )
    };
    ["ada", "bo"].map(table).concat()
}

#[test]
fn only_what_is_due_runs() {
    let repo = project(&policy("echo $COUNTERSIGN_BRANCH $name >> ~/runs"));
    repo.commit_on(OTHER, &[("b.py", "b\n")]);
    repo.commit_on("notes", &[("notes.txt", "not gated\n")]);
    let runs = || {
        repo.write("../home/runs", "");
        repo.countersign(&["record", "--all"]).exits(0);
        let mut runs: Vec<_> = repo
            .read("../home/runs")
            .lines()
            .map(str::to_owned)
            .collect();
        runs.sort();
        runs.join(", ")
    };
    record(&repo, &["--reviewer", "ADA"]).exits(0);
    assert_eq!(runs(), "agent/FEAT-1 bo, agent/FEAT-2 ada, agent/FEAT-2 bo");
    assert_eq!(runs(), "");

    repo.commit("Move on", &[("c.py", "c\n")]);
    repo.on_branch(BRANCH, || drop(repo.git(&["rebase", "-q", "main"])));
    repo.commit_on(OTHER, &[("b.py", "edited\n")]);
    assert_eq!(runs(), "agent/FEAT-2 ada, agent/FEAT-2 bo");
    assert_eq!(verdict(&repo), "pass");

    let named = repo.countersign(&["record", "notes"]).exits(0);
    named.says("ada: no findings").says("bo: no findings");
}

#[test]
fn reviewers_and_changes_run_at_the_same_time() {
    // None can finish until all four have started.
    let meet = "echo >> ~/started; until [ $(wc -l < ~/started) -eq 4 ]; do sleep 0.05; done";
    let repo = project(&policy(meet));
    repo.commit_on(OTHER, &[("b.py", "b\n")]);
    repo.countersign(&["record", "--all", "--timeout", "60"])
        .exits(0)
        .says("[4/4]");
}

#[test]
fn one_failure_costs_no_other_review() {
    let repo = project(&policy("test $COUNTERSIGN_BRANCH$name != agent/FEAT-2bo"));
    repo.commit_on(OTHER, &[("b.py", "b\n")]);
    let run = repo
        .countersign(&["record", "--all", "--format", "json"])
        .exits(2);
    let changes = &run.json()["changes"];
    assert_eq!(changes[0]["verdict"], "pass");
    assert_eq!(changes[1]["reports"][0]["status"], "completed");
    assert_eq!(changes[1]["reports"][1]["status"], "failed");
}

#[test]
fn the_commands_are_those_of_the_base_branch() {
    let repo = project(&policy("false"));
    repo.commit_on(BRANCH, &[("countersign.toml", &policy("true"))]);
    repo.git(&["switch", "-q", BRANCH]);
    repo.countersign(&["record"]).exits(2);
}

#[test]
fn status_knows_the_next_step_and_what_holds_up_a_pass() {
    let repo = project(&policy("touch cache.tmp"));
    repo.git(&["worktree", "add", "-q", "../work", BRANCH]);
    let status = || repo.countersign(&["status"]).exits(0);
    status().says("Next: countersign record --all");
    let run = repo.countersign(&["record", "--all"]).exits(0);
    run.says("cache.tmp appeared during the run");
    status().says("uncommitted work in cache.tmp");
    std::fs::remove_file(repo.path("../work/cache.tmp")).unwrap();
    status()
        .says("Ready to land.")
        .says("Next: countersign land --all");
}
