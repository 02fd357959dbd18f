//! Work that the hooks must leave alone.

use super::*;

#[track_caller]
fn goes_unremarked(repo: &WorkTree, script: &str) {
    let run = shell(repo, script).exits(0);
    assert_eq!(run.stderr, "", "{script}");
}

#[test]
fn everyday_commands_go_unremarked() {
    let repo = project();
    repo.commit_on("notes", &[("notes.md", "Notes\n")]);
    repo.commit_on("ideas", &[("ideas.md", "Ideas\n")]);
    for script in [
        "echo 1 > a; git add a; git commit -qm One; git commit -q --amend -m Uno",
        "git merge -q notes; git merge -q --squash ideas 2>&1; git commit -qm Ideas",
        "git revert --no-edit HEAD; git reset -q --hard HEAD~1",
        "echo 2 > a; git stash -q; git stash pop -q; git checkout -q a",
        "git pack-refs --all; git gc -q",
        "git branch -m main old; git branch -m old main; git branch -m agent/bad agent/worse",
        "git worktree add -q ../w agent/good; cd ../w; git merge -q agent/worse; git rebase -q main",
        "git switch -q --orphan import; echo 1 > i; git add i; git commit -qm Import; \
         git switch -q main; git merge -q --allow-unrelated-histories import",
    ] {
        goes_unremarked(&repo, script);
    }
}

#[test]
fn a_branch_that_an_agent_started_from_is_not_the_agents() {
    let repo = project();
    repo.commit_on("notes", &[("notes.md", "Notes\n")]);
    repo.commit_on("notes", &[("notes.md", "More notes\n")]);
    repo.git(&["branch", "agent/next", "notes"]);
    repo.commit_on("agent/next", &[("next.py", "1\n")]);
    goes_unremarked(&repo, "git merge -q notes~1; git merge -q notes");
}

#[test]
fn what_the_forge_has_merged_can_be_pulled_and_fetched() {
    let repo = project();
    let origin = add_origin(&repo);
    repo.git(&["push", "-q", "origin", BAD]);
    let start = repo.rev("main");
    origin.git(&["update-ref", "refs/heads/main", BAD]);
    for script in [
        "git switch -qc notes; git fetch -q origin main:main; git switch -q main",
        "git pull -q",
        "git commit -q --allow-empty -m Mine; git pull -q --no-rebase",
        "git commit -q --allow-empty -m Mine; git pull -q --rebase",
        "git fetch -q; git reset -q --hard origin/main",
        "git fetch -q; git switch -qc mine origin/main; git commit -q --allow-empty -m Mine; \
         git switch -q main; git merge -q mine",
        "git merge -q --no-ff agent/good 2>&1; git pull -q --rebase=merges",
    ] {
        goes_unremarked(&repo, script);
        assert!(has(&repo, BAD), "{script}");
        repo.git(&["reset", "-q", "--hard", &start]);
        repo.git(&["update-ref", "refs/remotes/origin/main", &start]);
    }
}

#[test]
fn a_base_with_landed_changes_can_be_pushed_and_reset_back_and_forth() {
    let repo = project();
    add_origin(&repo);
    repo.git(&["merge", GOOD]);
    repo.commit("Mine", &[("mine.md", "Mine\n")]);
    add_passing(&repo, "agent/second", "second.py");
    repo.git(&["merge", "--no-ff", "agent/second"]);
    // A blocked branch that starts from the unpushed commits, under a name that has landed.
    repo.git(&["branch", "-f", GOOD, "main"]);
    repo.commit_on(GOOD, &[("next.py", "1\n")]);
    let record = repo.record(GOOD, "alpha");
    record
        .with_confirmed("next.py:1", "high", FINDING)
        .attach(GOOD);

    let back_and_forth = "git reset -q --hard origin/main; git reset -q --hard ORIG_HEAD";
    goes_unremarked(&repo, back_and_forth);
    goes_unremarked(&repo, "git push -q origin main");
}

#[test]
fn an_abandoned_squash_does_not_hold_up_the_next_commit() {
    let repo = project();
    without_hooks(&repo, "merge --squash agent/bad");
    repo.git(&["restore", "--staged", "--worktree", "."]);
    goes_unremarked(&repo, "echo 1 > a; git add a; git commit -qm One");
}
