//! Many changes at once, checks on the merged result, and the ways to merge.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

const FOUR: [&str; 4] = ["A-1", "A-2", "A-3", "A-4"];

#[test]
fn a_failure_does_not_stop_the_rest_and_the_base_moves_once() {
    let repo = project(&FOUR);
    let base = repo.rev("main");
    repo.finish("A-1", &[("shared.py", "one\n")]);
    repo.finish("A-2", &[("shared.py", "two\n")]);
    repo.sh("rm .subharness/A-3/RESULT.md; git branch topic agent/A-3~1");
    land(&repo, &["--all", "--dry-run"]).says("shared.py. → On the branch, run");
    assert_eq!(
        outcomes(&repo, &["--all"]),
        "A-1 landed, A-2 GIT_MERGE_CONFLICT, A-3 RESULT_FILE_NOT_FOUND, A-4 landed"
    );
    assert_eq!(repo.rev("main@{1}"), base);
    repo.assert_landed(&["A-1", "A-4"]);
}

#[test]
fn a_large_batch_is_stored_as_one_pack() {
    let ids: Vec<_> = (10..24).map(|number| format!("A-{number}")).collect();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    let repo = sandbox().repo("shop");
    repo.commit("Add the sources", &[("src/main.py", "")]);
    repo.add_harness(&ids);
    for id in &ids {
        repo.finish(id, &[(&format!("src/{id}.py"), "")]);
    }
    land(&repo, &["--all"]).exits(0).says("14 landed.");
    assert!(repo.git(&["count-objects", "-v"]).contains("\npacks: 1\n"));
    repo.assert_landed(&ids);
    repo.assert_tidy();
}

#[test]
fn a_change_comes_after_the_one_that_it_is_built_on() {
    let repo = project(&["A-1", "A-2"]);
    repo.sh("git rebase -q agent/A-2 agent/A-1; git switch -q main");
    assert_eq!(outcomes(&repo, &["--all"]), "A-2 landed, A-1 landed");
    repo.assert_landed(&["A-1", "A-2"]);
}

#[test]
fn two_changes_that_break_together_never_both_land_and_the_innocent_do() {
    let repo = project(&FOUR);
    set_policy(
        &repo,
        "[checks]\ncommands = ['touch built; ! ls src/A-1.py src/A-3.py']\n",
    );
    assert_eq!(
        outcomes(&repo, &["--all"]),
        "A-1 landed, A-2 landed, A-3 MERGED_CHECK_FAILED, A-4 landed"
    );
    repo.assert_landed(&["A-1", "A-2", "A-4"]);
    assert!(!repo.path("built").exists());
    set_policy(&repo, "[checks]\ncommands = ['echo broken; false']\n");
    refused(&repo, &["A-3"], 1, "It said: broken").says("Mend main");
}

#[test]
fn what_happens_while_the_checks_run_is_not_missed() {
    let repo = project(&["A-1", "A-2"]);
    let finding =
        repo.record("agent/A-2", "ada")
            .with_confirmed("src/A-2.py:1", "high", "It is wrong.");
    let meanwhile = format!(
        "cd {}; [ -e mine ] && exit; touch mine; git add mine; git commit -qm Mine; \
         countersign attach {} --branch agent/A-2",
        repo.root.display(),
        finding.save()
    );
    set_policy(&repo, &format!("[checks]\ncommands = ['{meanwhile}']\n"));
    assert_eq!(
        outcomes(&repo, &["--all"]),
        "A-1 landed, A-2 CONFIRMED_FINDING"
    );
    assert_eq!(
        repo.git(&["ls-tree", "--name-only", "main", "mine"]),
        "mine"
    );
}

#[test]
fn a_change_to_the_policy_binds_those_after_it() {
    let repo = project(&["A-1", "A-2"]);
    repo.finish(
        "A-1",
        &[("countersign.toml", "[reviewers.ada]\nrequired = true\n")],
    );
    let verdict = repo
        .countersign(&["check", "agent/A-1", "--format", "json"])
        .json();
    let id = verdict["reasons"][0]["id"].as_str().unwrap();
    repo.countersign(&["waive", id, "--branch", "agent/A-1", "--reason", "Agreed"])
        .exits(0);
    assert_eq!(
        outcomes(&repo, &["--all"]),
        "A-1 landed, A-2 REVIEWER_MISSING"
    );
}

#[test]
fn a_squash_is_one_commit_and_keeps_the_branchs_commits() {
    let repo = project(&["A-1", "A-2"]);
    set_policy(&repo, "[merge]\nmethod = 'squash'\n");
    let (base, head) = (repo.rev("main"), repo.rev("agent/A-1"));
    land(&repo, &["A-1", "--keep"]).exits(0);
    assert_eq!(outcomes(&repo, &["--all"]), "A-2 landed");
    assert_eq!(repo.rev("agent/A-1"), head);
    land(&repo, &["A-1"]).exits(0);
    assert_eq!(
        repo.git(&["rev-list", "--count", &format!("{base}..main")]),
        "2"
    );
    assert_eq!(repo.rev(&format!("refs/countersign/squashed/{head}")), head);
    repo.assert_landed(&["A-1", "A-2"]);
    repo.assert_tidy();
}

#[test]
fn a_fast_forward_needs_a_branch_that_is_up_to_date() {
    let repo = project(&["FEAT-1"]);
    set_policy(&repo, "[merge]\nmethod = 'rebase'\n");
    refused(&repo, &[ONE], 3, "only a forge");
    set_policy(&repo, "[merge]\nmethod = 'fast-forward'\n");
    refused(&repo, &[ONE], 2, "NOT_FAST_FORWARD");
    repo.sh("git rebase -q main agent/FEAT-1; git switch -q main");
    let head = repo.rev(ONE);
    land(&repo, &[ONE]).exits(0);
    assert_eq!(repo.rev("main^"), head);
    repo.assert_landed(&["FEAT-1"]);
}

#[test]
fn identity_signing_attributes_and_merge_drivers_are_the_users() {
    let repo = project(&["FEAT-1"]);
    let attributes =
        "*.lock merge=theirs\n*.bat eol=crlf\n*.up filter=up\n.EnjoyHarness/* eol=crlf\n";
    repo.commit(
        "Add attributes",
        &[(".gitattributes", attributes), ("deps.lock", "main\n")],
    );
    repo.sh(
        "git switch -q agent/FEAT-1; echo branch >deps.lock; echo a >run.bat; echo a >a.up
        git add .; git commit -qm More; git switch -q main; rm -r .EnjoyHarness; git checkout -q .",
    );
    repo.write(
        "../gpg",
        "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo 'stand-in signature'\n",
    );
    repo.sh(
        "chmod +x ../gpg; git config gpg.program \"$PWD/../gpg\"; git config commit.gpgSign true
        git config merge.theirs.driver 'cp %B %A'; git config user.name 'Ada Lovelace'
        git config filter.up.smudge 'tr a A'; git config filter.up.clean 'tr A a'",
    );
    land(&repo, &[ONE]).exits(0);
    assert_eq!(repo.sh("cat deps.lock run.bat a.up"), "branch\na\r\nA\n");
    for commit in ["main", "main^"] {
        let commit = repo.git(&["cat-file", "commit", commit]);
        assert!(
            commit.contains("gpgsig stand-in") && commit.contains("author Ada Lovelace"),
            "{commit}"
        );
    }
    assert_eq!(
        repo.sh("git ls-files --eol .EnjoyHarness | grep -c 'i/lf *w/crlf'"),
        "3\n"
    );
    repo.assert_tidy();
}

#[test]
fn a_merge_attribute_holds_for_edits_that_are_far_apart() {
    let repo = sandbox().repo("shop");
    repo.commit(
        "Add",
        &[("doc/plain", "a\nb\nc\n"), ("doc/whole.bin", "a\nb\nc\n")],
    );
    repo.commit_on(
        "topic",
        &[("doc/plain", "A\nb\nc\n"), ("doc/whole.bin", "A\nb\nc\n")],
    );
    repo.commit(
        "Edit",
        &[("doc/plain", "a\nb\nC\n"), ("doc/whole.bin", "a\nb\nC\n")],
    );
    repo.write("doc/.gitattributes", "*.bin binary\n");
    refused(&repo, &["topic"], 1, "in doc/whole.bin.");
    repo.sh("git add .; git commit -qm Attributes; git switch -q topic");
    refused(&repo, &["topic"], 1, "in doc/whole.bin.");
    repo.sh("git switch -q main; git rm -q doc/.gitattributes; git commit -qm Plain");
    land(&repo, &["topic"]).exits(0);
    assert_eq!(repo.read("doc/whole.bin"), "A\nb\nC\n");
}

#[test]
fn eight_runs_at_once_beside_a_person_who_commits() {
    let ids = ["A-1", "A-2", "A-3", "A-4", "A-5", "A-6", "A-7", "A-8"];
    let (repo, ended) = (project(&ids), AtomicBool::new(false));
    let person = || {
        let mut commits = 0;
        while commits == 0 || !ended.load(Ordering::Relaxed) {
            let name = format!("note-{commits}");
            repo.write(&name, "mine\n");
            // Git refuses while the index is locked, and when the branch has moved under it.
            let commit = || {
                repo.try_git(&["add", &name]).code == 0
                    && repo.try_git(&["commit", "-qm", &name]).code == 0
            };
            assert!((0..5000).any(|_| commit()));
            commits += 1;
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        commits
    };
    let (runs, commits) = std::thread::scope(|scope| {
        let person = scope.spawn(person);
        let start = |name| {
            let mut command = repo.countersign_command(&["land", name]);
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        };
        let runs = ["A-1", "A-1", "A-2", "A-3", "A-4", "A-5", "--all", "--all"].map(start);
        let runs = runs.map(|run| Run::from(run.wait_with_output().unwrap()));
        ended.store(true, Ordering::Relaxed);
        (runs, person.join().unwrap())
    });
    for run in runs {
        run.exits(0);
    }
    repo.assert_landed(&ids);
    assert_eq!(
        repo.sh("git ls-tree main | grep -c note-"),
        format!("{commits}\n")
    );
    repo.assert_tidy();
}
