//! A run that is killed is finished by the next. The rigs try many more points.

use std::os::unix::process::CommandExt;

use super::*;

const IDS: [&str; 2] = ["A-1", "A-2"];

/// The trap kills the process group that the run has to itself, git included.
fn killed(trap: impl FnOnce(&WorkTree)) -> WorkTree {
    let repo = project(&IDS);
    repo.finish("A-2", &[("README.md", "Rewritten.\n")]);
    trap(&repo);
    Run::of(
        repo.countersign_command(&["land", "--all"])
            .process_group(0),
    )
    .exits(-1);
    repo.sh("rm -rf .git/hooks .git/info");
    repo.assert_no_pass_without_code();
    repo
}

fn killed_when(state: &str) -> WorkTree {
    killed(|repo| {
        add_hook(
            repo,
            "reference-transaction",
            &format!("[ $1 != {state} ] || kill -9 0"),
        )
    })
}

fn finishes(repo: &WorkTree) {
    land(repo, &["--all"]).exits(0);
    repo.assert_landed(&IDS);
    repo.assert_tidy();
}

#[test]
fn while_the_files_are_prepared() {
    finishes(&killed(|repo| {
        repo.write(".git/info/attributes", "*.py filter=trap\n");
        repo.git(&["config", "filter.trap.smudge", "kill -9 0"]);
    }));
}

#[test]
fn while_git_holds_the_branchs_lock() {
    finishes(&killed_when("prepared"));
}

#[test]
fn just_after_the_branch_has_moved() {
    let repo = killed_when("committed");
    assert_ne!(repo.try_git(&["commit", "-qam", "Too early"]).code, 0);
    finishes(&repo);
}

#[test]
fn and_the_user_removes_the_locks_and_stages_something() {
    let repo = killed_when("prepared");
    repo.sh("find .git -name '*.lock' -delete; echo mine >mine; git add mine");
    land(&repo, &["--all"]).exits(0);
    repo.assert_landed(&IDS);
    assert_eq!(repo.git(&["status", "--porcelain"]), "A  mine");
}

#[test]
fn and_the_user_edits_a_file_that_was_still_to_be_replaced() {
    let repo = killed_when("committed");
    repo.write("README.md", "mine\n");
    land(&repo, &["--all"])
        .exits(0)
        .says("README.md was edited during the landing");
    assert_eq!(repo.read("README.md"), "mine\n");
    repo.assert_landed(&IDS);
}
