//! The user's work survives, or the landing is refused before anything changes.

use super::*;

#[test]
fn staged_unstaged_and_untracked_work_elsewhere_survives() {
    let repo = project(&["FEAT-1"]);
    repo.commit(
        "More",
        &[("src/gone.py", "gone\n"), ("src/same.py", "aaaa\n")],
    );
    repo.sh(
        "echo staged >>README.md; git add README.md; echo unstaged >>README.md
        echo new >src/new.py; git add -N src/new.py; git rm -q src/gone.py; echo loose >src/loose.py
        echo bbbb >src/same.py",
    );
    let work = "git status --porcelain; git diff; git diff --cached";
    let before = repo.sh(&format!("export GIT_OPTIONAL_LOCKS=0; {work}"));
    land(&repo, &[ONE]).exits(0);
    assert_eq!(repo.sh(work), before);
    repo.sh("git commit -qm Mine");
    assert_eq!(
        repo.git(&["diff", "--name-only", "main^", "main"]),
        "README.md\nsrc/gone.py"
    );
}

#[test]
fn work_in_the_way_refuses_that_change_only() {
    let start = project(&["FEAT-1", "FEAT-2"]);
    start.finish(
        "FEAT-1",
        &[("README.md", "Rewritten.\n"), ("new/file", "new\n")],
    );
    for (number, work) in [
        "echo mine >>README.md",
        "echo mine >>README.md; git add README.md; git show HEAD:README.md >README.md",
        "git update-index --assume-unchanged README.md; echo mine >>README.md",
        "chmod +x README.md",
        "rm README.md",
        "mkdir new; echo mine >new/file",
        "mkdir new; echo mine >new/file; echo new >.git/info/exclude",
        "mkdir -p new/file; touch new/file/mine",
        "echo mine >new",
        "echo mine >new; git add new; rm new",
        "ln -s .. new",
    ]
    .into_iter()
    .enumerate()
    {
        let repo = start.copy(&number.to_string());
        repo.sh(&format!("mkdir -p .git/info; {work}"));
        refused(&repo, &[ONE], 2, "LOCAL_CHANGES");
        if number == 0 {
            assert_eq!(
                outcomes(&repo, &["--all"]),
                "FEAT-1 LOCAL_CHANGES, FEAT-2 landed"
            );
        }
    }
}

#[test]
fn a_merge_or_rebase_of_the_users_is_not_disturbed() {
    let repo = project(&["FEAT-1"]);
    repo.commit_on("topic", &[("topic.py", "")]);
    repo.sh("git merge -q --no-ff --no-commit topic");
    refused(&repo, &[ONE], 3, "a merge is under way");
    repo.sh("git merge --abort; git rebase -q --exec false HEAD~1 || :");
    refused(&repo, &[ONE], 3, "a rebase is under way");
}

#[test]
fn the_users_own_hook_can_stop_it() {
    let repo = project(&["FEAT-1"]);
    add_hook(&repo, "reference-transaction", "echo frozen >&2; exit 1");
    land(&repo, &[ONE]).exits(3).says("frozen");
    repo.assert_landed(&[]);
    repo.assert_tidy();
}

#[test]
fn an_edit_of_the_harness_that_only_the_index_has_is_not_lost() {
    let repo = project(&["FEAT-1"]);
    repo.sh("cd .EnjoyHarness; echo Mine >> GLOBAL_STATE.md; git add .; git restore -s HEAD -W .");
    refused(&repo, &[ONE], 2, "LOCAL_CHANGES");
    repo.sh("git restore .EnjoyHarness/GLOBAL_STATE.md");
    land(&repo, &[ONE]).exits(0);
    assert!(repo.read(".EnjoyHarness/GLOBAL_STATE.md").contains("Mine"));
}
