//! One change: the whole procedure, and each way of being refused.

use countersign_kit::GOOD_RESULT;
use countersign_kit::subagents::{LIST, LOG, STATE};

use super::*;

#[test]
fn a_landing_merges_completes_cleans_up_and_is_safe_to_repeat() {
    let repo = project(&["FEAT-1", "FEAT-2"]);
    let (base, head) = (repo.rev("main"), repo.rev(ONE));
    let run = land(&repo, &[ONE]).exits(0);
    insta::assert_snapshot!(run.stdout.replace(&repo.rev("main")[..8], "COMMIT"), @r"
    Landed agent/FEAT-1 on main at COMMIT.
    Feature: FEAT-1: Build FEAT-1
    Updated: feature_list.json, GLOBAL_STATE.md, EVENT_LOG.md
    Clean-up: done
    Still active: FEAT-2
    Next: `countersign status` shows what is still open.
    ");
    assert_eq!(
        (repo.rev("main~2"), repo.rev("main^^2")),
        (base.clone(), head.clone())
    );
    assert_eq!(repo.rev("main@{1}"), base);
    assert!(
        repo.git(&["log", "-1"])
            .contains(&format!("Countersign-Landed: {head}"))
    );
    repo.assert_landed(&["FEAT-1"]);
    repo.assert_tidy();

    let before = everything(&repo);
    for name in [ONE, "FEAT-1"] {
        land(&repo, &[name]).exits(0).says("is already on main");
    }
    assert_eq!(everything(&repo), before);
}

#[test]
fn an_id_finds_its_branch_or_completes_a_feature_that_has_none() {
    let repo = project(&["FEAT-1", "FEAT-2", "FEAT-3", "FEAT-4"]);
    repo.sh(
        "git branch -m agent/FEAT-2 FEAT-2-branch; git branch -m agent/FEAT-3 anything
        git worktree add -q .subharness/FEAT-3/WORK_TREE anything; git branch -D agent/FEAT-4",
    );
    land(&repo, &["FEAT-1", "FEAT-2", "FEAT-3"]).exits(0);
    repo.assert_landed(&["FEAT-1", "FEAT-2", "FEAT-3"]);
    land(&repo, &["FEAT-4"])
        .exits(0)
        .says("with no branch to merge");
    assert_eq!(repo.logged("| FEATURE_COMPLETE | FEAT-4 | no branch"), 1);
    assert_eq!(repo.git(&["branch"]), "* main");
    repo.assert_tidy();
}

#[test]
fn a_feature_whose_code_is_unclear_is_not_completed_without_it() {
    let repo = project(&["FEAT-1", "FEAT-2"]);
    repo.git(&["branch", "FEAT-1-branch", ONE]);
    refused(&repo, &["FEAT-1"], 3, "more than one branch");
    repo.sh("git worktree add -q --detach .subharness/FEAT-2/WORK_TREE agent/FEAT-2; git branch -D agent/FEAT-2");
    refused(&repo, &["FEAT-2"], 3, "is on no branch");
    refused(&repo, &["agent/typo"], 3, "there is no branch");
    refused(&repo, &["main"], 3, "is the base branch");
    refused(&repo, &["FEAT-9"], 1, "FEATURE_NOT_FOUND");
}

#[test]
fn each_failure_has_its_code_and_is_logged_once() {
    for (path, content, code) in [
        (
            ".subharness/FEAT-1/RESULT.md",
            "Tests passed: no\n",
            "RESULT_VALIDATION_FAILED",
        ),
        (LIST, "{\"features\": [", "JSON_VALIDATION_FAILED"),
        (
            LIST,
            "[{\"id\": \"FEAT-10\", \"passes\": false}]",
            "FEATURE_NOT_FOUND",
        ),
        (STATE, "active_subagents: [FEAT-10]\n", "NOT_ACTIVE"),
    ] {
        let repo = project(&["FEAT-1"]);
        repo.write(path, content);
        refused(&repo, &[ONE], 1, code);
        refused(&repo, &["--all"], 1, code);
        assert_eq!(repo.logged(&format!("| ERROR | {code} | FEAT-1 |")), 1);
    }
}

#[test]
fn a_subagent_that_has_not_finished_is_a_wait() {
    let repo = project(&["FEAT-1"]);
    repo.sh("rm .subharness/FEAT-1/RESULT.md");
    refused(&repo, &[ONE], 2, "RESULT_FILE_NOT_FOUND");
    repo.write(".subharness/FEAT-1/RESULT.md", GOOD_RESULT);
    repo.sh("git worktree add -q ../own agent/FEAT-1; touch ../own/forgotten.py");
    refused(&repo, &[ONE], 2, "UNCOMMITTED_WORK").says("forgotten.py");
    assert_eq!(repo.logged("ERROR"), 0);
}

#[test]
fn a_conflict_lists_its_files_and_the_command_that_shows_it() {
    let repo = project(&["FEAT-1"]);
    repo.finish("FEAT-1", &[(LOG, "# Event log\n\nfrom the branch\n")]);
    repo.commit(
        "Take the name",
        &[
            ("src/FEAT-1.py", "other\n"),
            (LOG, "# Event log\n\nfrom main\n"),
        ],
    );
    let run = refused(
        &repo,
        &[ONE],
        1,
        "GIT_MERGE_CONFLICT: It conflicts with main in src/FEAT-1.py.",
    );
    assert_eq!(
        repo.logged("| GIT_MERGE_CONFLICT | FEAT-1 | src/FEAT-1.py (at"),
        1
    );
    let command = run.stdout.trim_end().rsplit('`').nth(1).unwrap();
    assert!(
        repo.sh(&format!("! {command}"))
            .contains("conflict in src/FEAT-1.py")
    );
}

#[test]
fn a_dry_run_changes_nothing_and_keep_leaves_the_subagent() {
    let repo = project(&["FEAT-1", "FEAT-2"]);
    repo.write(".subharness/FEAT-2/RESULT.md", "");
    refused(
        &repo,
        &["--all", "--dry-run"],
        1,
        "1 would land, 1 blocked.",
    );
    repo.assert_tidy();
    land(&repo, &[ONE, "--keep"]).exits(0).says("are kept");
    assert_eq!(repo.rev(ONE), repo.rev("main^^2"));
    assert_eq!(repo.read(".subharness/FEAT-1/RESULT.md"), GOOD_RESULT);
    land(&repo, &[ONE]).exits(0).says("Clean-up: done");
    repo.assert_landed(&["FEAT-1"]);
}

#[test]
fn without_a_harness_it_simply_merges_and_spares_a_persons_branch() {
    let repo = sandbox().repo("shop");
    repo.commit_on("agent/x", &[("x.py", "x\n")]);
    repo.commit_on("topic", &[("y.py", "y\n")]);
    refused(&repo, &["agent/x"], 2, "NO_EVIDENCE");
    repo.record("agent/x", "ada").attach("agent/x");
    assert_eq!(outcomes(&repo, &["--all"]), "x landed");
    land(&repo, &["agent/x"]).exits(0).says("already");
    land(&repo, &["topic"]).exits(0);
    assert_eq!(
        repo.sh("ls -A; git branch"),
        ".git\nREADME.md\nx.py\ny.py\n* main\n  topic\n"
    );
}

#[test]
fn a_policy_that_only_reports_lets_a_named_change_in_but_completes_nothing() {
    let repo = project(&["FEAT-1"]);
    set_policy(&repo, "[gate]\nreport_only = true\n");
    repo.record(ONE, "ada")
        .with_confirmed("src/FEAT-1.py:1", "high", "It is wrong.")
        .attach(ONE);
    refused(&repo, &["--all"], 1, "CONFIRMED_FINDING");
    land(&repo, &[ONE]).exits(0).says("without a pass");
    assert_eq!(repo.logged("| WARNING | MERGED_PAST_GATE |"), 1);
    assert!(repo.path("src/FEAT-1.py").exists());
    repo.assert_landed(&[]);
}

#[test]
fn the_report_stays_short_whatever_the_harness_holds() {
    let ids: Vec<_> = (1..=300).map(|number| format!("FEAT-{number}")).collect();
    let repo = sandbox().repo("shop");
    repo.add_harness(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    repo.finish("FEAT-1", &[("a.py", "")]);
    let long = format!("\\u001b[2J{}\"", "导出报表".repeat(500));
    repo.write(LIST, repo.read(LIST).replace("Build FEAT-1\"", &long));
    let run = land(&repo, &[ONE]).exits(0).says("(299 in all)");
    assert!(
        run.stdout.len() < 450 && !run.stdout.contains('\u{1b}'),
        "{}",
        run.stdout
    );
}

#[test]
fn a_plain_merge_gets_the_same_update_and_land_goes_through_the_hooks() {
    let ids = ["FEAT-1", "FEAT-2", "FEAT-3", "FEAT-4", "FEAT-5"];
    let repo = project(&ids);
    repo.countersign(&["hooks", "install"]).exits(0);
    repo.try_git(&["merge", ONE])
        .exits(0)
        .says("Landed agent/FEAT-1");
    repo.sh("git merge agent/FEAT-2; git merge --squash agent/FEAT-3; git commit --no-edit");
    assert_eq!(repo.logged("FEATURE_COMPLETE"), 3);
    repo.assert_tidy();
    repo.sh("git -c core.hooksPath=/dev/null merge agent/FEAT-4");
    land(&repo, &ids)
        .exits(0)
        .says("2 landed, 3 landed before.");
    repo.assert_landed(&ids);
    repo.assert_tidy();
}

#[test]
fn a_feature_waits_while_its_code_is_not_on_its_branch() {
    let repo = project(&["FEAT-1"]);
    repo.sh("git update-ref refs/remotes/origin/agent/FEAT-1 agent/FEAT-1; git branch -f agent/FEAT-1 main");
    refused(&repo, &["FEAT-1"], 2, "origin/agent/FEAT-1 has commits");
    repo.sh(
        "git worktree add -q --detach .subharness/FEAT-1/WORK_TREE origin/agent/FEAT-1; \
        git update-ref -d refs/remotes/origin/agent/FEAT-1",
    );
    refused(&repo, &["FEAT-1"], 2, "WORK_ELSEWHERE");
    repo.sh("git -C .subharness/FEAT-1/WORK_TREE switch -qC agent/FEAT-1");
    land(&repo, &["FEAT-1"]).exits(0);
    repo.assert_landed(&["FEAT-1"]);
}

#[test]
fn gated_work_does_not_land_as_an_earlier_commit_or_inside_another_branch() {
    let repo = sandbox().repo("shop");
    for text in ["one\n", "two\n"] {
        repo.commit_on("agent/x", &[("x.py", text)]);
    }
    refused(&repo, &["agent/x~1"], 3, "an earlier commit of agent/x");
    repo.sh("git update-ref refs/remotes/origin/agent/x agent/x; git branch -m agent/x mine");
    refused(&repo, &["mine"], 2, "NO_EVIDENCE");
    repo.sh("git update-ref refs/remotes/origin/main mine");
    land(&repo, &["mine"]).exits(0);
}
