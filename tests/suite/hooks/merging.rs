//! Every way to bring a change into the base branch.

use countersign_kit::Run;

use super::*;

#[test]
fn a_merge_is_stopped_before_it_touches_a_file() {
    let repo = project();
    repo.write("README.md", "Staged.\n");
    repo.git(&["add", "README.md"]);
    for script in [
        "git merge agent/bad",
        "git merge --no-ff --no-verify agent/bad",
        "git merge --squash agent/bad",
        "git merge --autostash agent/good agent/bad",
        "git merge $(git rev-parse agent/bad)",
        "git merge agent/bad~1",
        "git pull --no-rebase . agent/bad",
        "git tag -am Ready v1 agent/bad; git merge v1",
        "git branch tidy agent/bad; git merge tidy",
    ] {
        refused(&repo, script)
            .says(FINDING)
            .says("main has not moved. Your work tree is as it was.");
    }
}

#[test]
fn any_other_move_is_stopped_with_the_command_that_restores_the_files() {
    let repo = project();
    for (script, advice) in [
        ("git reset --hard agent/bad", "run: git reset --merge\n"),
        ("git reset --hard agent/bad~1", "run: git reset --merge\n"),
        ("git reset agent/bad", "run: git reset\n"),
        ("git reset --soft agent/bad", "as it was"),
        ("git update-ref refs/heads/main agent/bad", "as it was"),
        ("git update-ref HEAD agent/bad", "as it was"),
        ("git checkout -B main agent/bad", "run: git reset --merge\n"),
        ("git rebase agent/bad", "run: git rebase --abort\n"),
    ] {
        refused(&repo, script).says(FINDING).says(advice);
    }
    repo.git(&["switch", "-qc", "notes"]);
    for script in [
        "git branch -f main agent/bad",
        "git fetch . agent/bad:main",
        "git push --no-verify . agent/bad:main",
        "git update-ref refs/heads/main \
         $(git commit-tree -p main -p agent/bad -m Tidy agent/bad^{tree})",
    ] {
        refused(&repo, script).says(FINDING);
    }
}

/// Under another reflog action the script cannot tell that a merge is beginning.
#[test]
fn a_merge_that_was_not_seen_to_begin_is_stopped_at_its_end() {
    let repo = project();
    let merge = |how| format!("GIT_REFLOG_ACTION=tool git merge {how}");
    for how in [
        "--no-ff --no-verify agent/bad",
        "agent/good agent/bad",
        "--squash agent/bad; git commit -m Tidy",
        "--no-ff --no-commit agent/bad; git commit -m Tidy",
    ] {
        refused(&repo, &merge(how)).says(FINDING);
    }
    repo.write("README.md", "Staged.\n");
    repo.git(&["add", "README.md"]);
    refused(&repo, &merge("agent/bad")).says("git read-tree");

    repo.commit("Pay", &[("pay.py", "pay()\n")]);
    let resolve = "agent/bad || echo 'charge()' > pay.py; git commit -am Tidy";
    refused(&repo, &merge(resolve)).says(FINDING);
}

#[test]
fn what_a_refused_reset_left_staged_cannot_be_committed() {
    let repo = project();
    let script = "git reset --hard agent/bad 2>/dev/null || git commit -m Tidy";
    refused(&repo, script).says(FINDING);
    repo.commit("Pay another way", &[("pay.py", "pay()\n")]);
}

#[test]
fn a_branch_is_known_by_its_name_wherever_it_is() {
    let repo = project();
    add_origin(&repo);
    let other = "git clone -q ../origin.git ../other; cd ../other; git switch -qc agent/far; \
                 echo 1 > far.py; git add far.py; git commit -qm Far";
    shell(&repo, other).exits(0);
    refused(&repo, "git pull ../other agent/far").says("agent/far");
    shell(
        &repo,
        "git -C ../other push -q origin agent/far; git fetch -q",
    )
    .exits(0);
    refused(&repo, "git merge origin/agent/far").says("Waiting");

    let head = repo.rev(BAD);
    repo.git(&["branch", "-D", BAD]);
    refused(&repo, &format!("git merge {head}")).says(FINDING);
}

#[test]
fn a_push_to_the_base_is_judged() {
    let repo = project();
    let origin = add_origin(&repo);
    refused(&repo, "git push origin agent/bad:main").says(FINDING);
    without_hooks(&repo, "merge -q --no-ff agent/bad");
    refused(&repo, "git push origin main").says(FINDING);
    assert_eq!(origin.rev("main"), repo.rev("main~1"));

    repo.git(&["reset", "-q", "--hard", "main~1"]);
    repo.git(&["push", "-q", "origin", BAD, "agent/good:main"]);
    assert_eq!(origin.rev("main"), repo.rev(GOOD));
}

#[test]
fn the_hook_gives_the_verdict_and_findings_of_check() {
    let repo = project();
    repo.commit_on("agent/unreviewed", &[("new.py", "1\n")]);
    repo.commit("Move on", &[("notes.md", "Notes\n")]);
    for branch in [BAD, "agent/unreviewed", GOOD] {
        let check = repo.countersign(&["check", branch, "--format", "json"]);
        let mut merge = repo.command("git");
        merge.args(["merge", "-q", branch]);
        let merge = Run::of(merge.env("COUNTERSIGN_HOOK_FORMAT", "json"));
        assert!(merge.stderr.starts_with(&check.stdout), "{merge:?}");
        assert_eq!(merge.code == 0, check.code == 0);
    }
}

#[test]
fn a_report_only_policy_stops_nothing() {
    let repo = project();
    add_origin(&repo);
    let policy = "[gate]\nreport_only = true\n";
    repo.commit("Try it out", &[("countersign.toml", policy)]);
    repo.git(&["push", "-q"]);
    let merge = repo.try_git(&["merge", BAD]).exits(0).says("would block");
    assert_eq!(merge.stderr.matches(FINDING).count(), 1);
    repo.git(&["push", "-q"]);
}

#[test]
fn a_broken_policy_stops_merges_but_not_the_commit_that_mends_it() {
    let repo = project();
    add_origin(&repo);
    repo.commit("Add a policy", &[("countersign.toml", "[gaet]\n")]);
    repo.git(&["push", "-q"]);
    refused(&repo, "git merge agent/good").says("gaet");
    refused(&repo, "git reset --hard agent/good").says("gaet");
    repo.commit("Mend it", &[("countersign.toml", "[gate]\n")]);
    repo.git(&["push", "-q"]);
    repo.git(&["merge", GOOD]);
}

#[test]
fn the_base_can_have_any_name_and_the_repository_any_format() {
    for (base, format) in [
        ("trunk", "--ref-format=reftable"),
        ("stable", "--object-format=sha256"),
    ] {
        let repo = sandbox().dir("我的 shop");
        // Older versions of git have no reftable.
        if repo.try_git(&["init", "-b", base, format]).code != 0 {
            repo.git(&["init", "-b", base]);
        }
        install(&repo).says(&format!("guard {base}"));
        repo.commit("Start", &[("a", "a\n")]);
        repo.commit_on("notes", &[("b", "b\n")]);
        repo.commit_on(BAD, &[("c", "c\n")]);
        repo.git(&["merge", "notes"]);
        let before = repo.rev(base);
        repo.try_git(&["merge", BAD]).says("has not moved");
        repo.try_git(&["reset", "--soft", BAD])
            .says("has not moved");
        assert_eq!(repo.rev(base), before);
    }
}

#[test]
fn a_linked_work_tree_is_guarded_too() {
    let repo = project();
    repo.git(&["worktree", "add", "-q", "../bad", BAD]);
    refused(&repo, "cd ../bad; git update-ref refs/heads/main HEAD").says(FINDING);
    repo.git(&["switch", "-qc", "notes"]);
    repo.git(&["worktree", "add", "-q", "../main", "main"]);
    let linked = repo.sandbox.dir("main");
    refused(&linked, "git merge agent/bad").says(FINDING);
    refused(&linked, "git reset --hard agent/bad").says(FINDING);
    linked.git(&["merge", GOOD]);
}
