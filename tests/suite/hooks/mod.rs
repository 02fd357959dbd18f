//! The hooks, through real git commands.

mod completing;
mod install;
mod merging;
mod missing;
mod ordinary;
mod server;
mod shuffled;

use countersign_kit::{Run, WorkTree};

use crate::sandbox;

const BAD: &str = "agent/bad";
const GOOD: &str = "agent/good";
const FINDING: &str = "The total is charged twice.";

/// On `main`, with the hooks installed, a blocked branch and a passing one. Both can fast-forward.
fn project() -> WorkTree {
    let repo = sandbox().repo("shop");
    add_changes(&repo);
    install(&repo);
    repo
}

fn add_changes(repo: &WorkTree) {
    repo.commit_on(BAD, &[("pay.py", "charge()\n")]);
    repo.commit_on(BAD, &[("pay.py", "charge()\ncharge()\n")]);
    let record = repo.record(BAD, "alpha");
    record
        .with_confirmed("pay.py:2", "high", FINDING)
        .attach(BAD);
    add_passing(repo, GOOD, "cart.py");
}

fn add_passing(repo: &WorkTree, branch: &str, file: &str) {
    repo.commit_on(branch, &[(file, "total = 1\n")]);
    repo.record(branch, "alpha").attach(branch);
}

fn install(repo: &WorkTree) -> Run {
    repo.countersign(&["hooks", "install"]).exits(0)
}

fn shell(repo: &WorkTree, script: &str) -> Run {
    Run::of(repo.command("sh").args(["-ec", script]))
}

fn without_hooks(repo: &WorkTree, command: &str) {
    shell(repo, &format!("git -c core.hooksPath=/dev/null {command}")).exits(0);
}

fn has(repo: &WorkTree, branch: &str) -> bool {
    let run = repo.try_git(&["merge-base", "--is-ancestor", branch, "main"]);
    run.code == 0
}

fn state(repo: &WorkTree) -> String {
    let script = "git rev-parse main; git symbolic-ref HEAD; git status --porcelain; git diff HEAD";
    shell(repo, script).exits(0).stdout
}

/// The script fails, and all is as before once the command that the hook gives, if any, has run.
#[track_caller]
fn refused(repo: &WorkTree, script: &str) -> Run {
    let before = state(repo);
    let run = shell(repo, script);
    assert_ne!(run.code, 0, "{script} went through: {}", run.text());
    if let Some((_, rest)) = run.stderr.split_once("To restore your work tree, run: ") {
        shell(repo, rest.lines().next().unwrap()).exits(0);
    }
    assert_eq!(state(repo), before, "{script}: {}", run.text());
    run
}

/// A bare `origin` that has `main`.
fn add_origin(repo: &WorkTree) -> WorkTree {
    let origin = repo.sandbox.dir("origin.git");
    origin.git(&["init", "-q", "--bare", "--template="]);
    repo.git(&["remote", "add", "origin", origin.root.to_str().unwrap()]);
    repo.git(&["push", "-q", "-u", "origin", "main"]);
    origin
}
