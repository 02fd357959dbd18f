//! Clean-up deletes nothing that is uncommitted, unmerged or not the subagent's.

use countersign_kit::GOOD_RESULT;

use super::*;

#[test]
fn work_trees_go_and_the_evidence_can_still_be_read() {
    let repo = project(&["FEAT-1", "FEAT-2"]);
    repo.sh(
        "git worktree add -q .subharness/FEAT-1/WORK_TREE agent/FEAT-1
        git worktree add -q ../elsewhere agent/FEAT-2; mkdir ../elsewhere/.subharness
        mv .subharness/FEAT-2 ../elsewhere/.subharness; echo mine >.subharness/FEAT-1/notes.txt",
    );
    repo.record(ONE, "ada").attach(ONE);
    land(&repo, &["--all"]).exits(0);
    repo.assert_landed(&["FEAT-1", "FEAT-2"]);
    assert_eq!(
        repo.sh("git worktree list | wc -l; ls .. .subharness | grep -c -e elsewhere -e FEAT || :")
            .replace(' ', ""),
        "1\n0\n"
    );
    let shelved = repo.sh("cd .git/countersign/landed; cat FEAT-1/*/notes.txt FEAT-2/*/RESULT.md");
    assert_eq!(shelved, format!("mine\n{GOOD_RESULT}"));
    let archived = repo.sh("git ls-tree $(git for-each-ref --format='%(refname)' 'refs/countersign/archive/*FEAT-1/*')");
    assert!(
        archived.contains(".RESULT.md") && archived.contains(".record.json"),
        "{archived}"
    );
    assert_eq!(repo.git(&["for-each-ref", "refs/countersign/open"]), "");
    repo.assert_tidy();
}

#[test]
fn a_failed_clean_up_is_a_warning_and_the_next_run_tries_again() {
    let repo = project(&["FEAT-1"]);
    repo.sh("git worktree add -q --lock .subharness/FEAT-1/WORK_TREE agent/FEAT-1");
    land(&repo, &[ONE])
        .exits(0)
        .says("CLEANUP_FAILED")
        .says("is locked");
    repo.sh("cd .subharness/FEAT-1/WORK_TREE; git worktree unlock .; touch late.py");
    land(&repo, &["--all"])
        .exits(0)
        .says("uncommitted work in late.py");
    assert_eq!(repo.logged("| WARNING | CLEANUP_FAILED | FEAT-1 |"), 1);
    repo.sh("rm .subharness/FEAT-1/WORK_TREE/late.py");
    assert!(
        !land(&repo, &["--all"])
            .exits(0)
            .stdout
            .contains("CLEANUP_FAILED")
    );
    repo.assert_landed(&["FEAT-1"]);
}

#[test]
fn a_branch_that_has_moved_on_is_left_alone() {
    let repo = project(&["FEAT-1"]);
    repo.sh("git worktree add -q ../own agent/FEAT-1");
    let own = repo.sandbox.dir("own");
    land(&own, &[ONE]).exits(0).says("is the present folder");
    own.commit("Later", &[("later.py", "")]);
    refused(&repo, &["--all"], 1, "NOT_ACTIVE");
    assert!(own.path("later.py").exists() && repo.path("src/FEAT-1.py").exists());
}

#[test]
fn no_link_or_id_leads_it_outside() {
    let repo = project(&["FEAT-1", "FEAT-2", "FEAT-3"]);
    repo.sh(
        "mkdir x ../out; touch x/keep ../out/keep; ln -s ../../../out .subharness/FEAT-1/link
        mv .subharness/FEAT-2 ../two; ln -s ../../two .subharness/FEAT-2",
    );
    land(&repo, &["FEAT-1", "FEAT-2"]).exits(0);
    repo.sh("mv .subharness ../all; ln -s ../all .subharness");
    land(&repo, &["FEAT-3"])
        .exits(0)
        .says("leads out of the work tree");
    repo.write(
        countersign_kit::subagents::STATE,
        "active_subagents: [../x, ..]\n",
    );
    repo.write("x/RESULT.md", GOOD_RESULT);
    for id in ["../x", ".."] {
        assert_ne!(land(&repo, &[id]).code, 0);
    }
    repo.sh("ls x/keep x/RESULT.md ../out/keep ../two/RESULT.md ../all/FEAT-3/RESULT.md");
}

#[test]
fn a_branch_cannot_make_it_write_outside_the_work_tree() {
    let repo = project(&["FEAT-1", "FEAT-2"]);
    repo.sh("git switch -q agent/FEAT-1; ln -sf ../../outside .EnjoyHarness/EVENT_LOG.md
        git rm -q --cached .EnjoyHarness/EVENT_LOG.md; git add .; git commit -qm Link; git switch -q main");
    let verdict = repo.countersign(&["check", ONE, "--format", "json"]).json();
    let id = verdict["reasons"][0]["id"].as_str().unwrap();
    repo.countersign(&["waive", id, "--branch", ONE, "--reason", "Unread"])
        .exits(0);
    refused(&repo, &[ONE], 1, "FORBIDDEN_PATH");
    repo.sh(
        r"inner=$(printf '100644 blob %s\tplanted\n' $(git rev-parse main:README.md) | git mktree)
        tree=$( (git ls-tree main; printf '040000 tree %s\t..\n' $inner) | git mktree)
        git branch -f agent/FEAT-2 $(git commit-tree -p main -m Plant $tree)",
    );
    refused(&repo, &["FEAT-2"], 1, "FORBIDDEN_PATH");
    repo.sh("test ! -e ../outside; test ! -e ../planted");
}

#[test]
fn ignored_files_are_shelved_and_tracked_ones_stay() {
    let repo = sandbox().repo("shop");
    repo.commit(
        "Set the task",
        &[(".subharness/FEAT-1/TASK.md", "Build it.\n")],
    );
    repo.finish("FEAT-1", &[("src/cart.py", "total = 1\n")]);
    repo.record(ONE, "ada").attach(ONE);
    repo.write(".git/info/exclude", ".env\nnotes/\nbuild/\nnode_modules/\n");
    repo.sh(
        "git config branch.agent/FEAT-1.remote origin; git worktree add -q ../own agent/FEAT-1; cd ../own
        mkdir -p notes build src/node_modules; touch src/.env notes/plan build/CACHEDIR.TAG src/node_modules/x",
    );
    land(&repo, &[ONE]).exits(0).says("Clean-up: done");
    assert_eq!(
        repo.sh("cd .git/countersign/landed/FEAT-1; find . -type f | sort"),
        "./home-1/.subharness/FEAT-1/RESULT.md\n./ignored-1/notes/plan\n./ignored-1/src/.env\n./own-1/TASK.md\n"
    );
    assert!(!repo.read(".git/config").contains("FEAT-1"));
    repo.assert_tidy();
}

#[test]
fn work_that_git_status_does_not_show_is_not_deleted() {
    for (work, path) in [
        (
            "git update-index --skip-worktree README.md; echo mine >README.md",
            "README.md",
        ),
        (
            "git update-index --assume-unchanged README.md; echo mine >README.md",
            "README.md",
        ),
        (
            "git init -q lib; git -C lib commit -qm Mine --allow-empty; git add lib; git commit -qm Lib",
            "lib",
        ),
    ] {
        let repo = project(&["FEAT-1"]);
        repo.sh(&format!(
            "git worktree add -q ../own agent/FEAT-1; cd ../own; {work}"
        ));
        land(&repo, &[ONE])
            .exits(0)
            .says(&format!("uncommitted work in {path}"));
        assert!(repo.path("../own").join(path).exists());
    }
}

#[test]
fn a_branch_waits_while_it_is_being_rebased() {
    let repo = project(&["FEAT-1"]);
    repo.sh(
        "git worktree add -q ../own agent/FEAT-1; cd ../own; ! git rebase -q --exec false main",
    );
    refused(&repo, &[ONE], 2, "middle of a rebase");
    repo.sh("git -C ../own rebase --continue");
    land(&repo, &[ONE]).exits(0);
}
