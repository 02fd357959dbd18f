//! The verdicts with no policy file.

use countersign_kit::{GOOD_RESULT, finding};
use serde_json::json;

use super::*;

#[test]
fn a_fresh_clean_record_passes() {
    let repo = project("");
    expect(check(&repo), "wait", &["NO_EVIDENCE"]);
    repo.record(BRANCH, "ada").attach(BRANCH);
    expect(check(&repo), "pass", &[]);
}

#[test]
fn findings_go_by_severity_and_confirmation() {
    for (severity, confidence, verdict, codes) in [
        ("critical", "confirmed", "block", &["CONFIRMED_FINDING"][..]),
        ("HIGH", " Confirmed", "block", &["CONFIRMED_FINDING"]),
        ("high", "likely", "wait", &["UNVERIFIED_FINDING"]),
        ("dire", "confirmed", "wait", &["UNRANKED_SEVERITY"]),
        ("medium", "confirmed", "pass", &[]),
    ] {
        let repo = project("");
        let mut found = finding("src/cart.py:20", severity, "The total is wrong.");
        found["confidence"] = confidence.into();
        repo.record(BRANCH, "ada")
            .with_finding(found)
            .attach(BRANCH);
        expect(check(&repo), verdict, codes);
    }
}

#[test]
fn a_failing_check_blocks_and_confirms_the_finding_that_names_it() {
    let repo = project("");
    let mut found = finding("src/cart.py:20", "high", "The total is wrong.");
    found["check"] = "make test".into();
    let record = repo.record(BRANCH, "ada").with_finding(found);
    record
        .with(|it| it["checks"][0]["outcome"] = "FAIL".into())
        .attach(BRANCH);
    expect(
        check(&repo),
        "block",
        &["CONFIRMED_FINDING", "CHECK_FAILED"],
    );
}

#[test]
fn a_worker_that_did_not_finish_waits_until_it_has() {
    let repo = project("");
    repo.record(BRANCH, "bob").attach(BRANCH);
    let unfinished = repo.record(BRANCH, "ada").with(|it| {
        it["status"] = "blocked".into();
        it["reason"] = "No credit left.".into();
    });
    unfinished.attach(BRANCH);
    expect(check(&repo), "wait", &["WORKER_UNFINISHED"]).says("No credit left.");
    repo.record(BRANCH, "ada").attach(BRANCH);
    expect(check(&repo), "pass", &[]);
}

#[test]
fn one_bad_record_is_quarantined_and_the_others_are_read() {
    let repo = project("");
    repo.record(BRANCH, "ada")
        .with_confirmed("src/cart.py:20", "low", "A typo.")
        .attach(BRANCH);
    repo.write(".subharness/FEAT-1/broken.json", "{\"task_id\": ");
    let run = expect(check(&repo), "block", &["RECORD_QUARANTINED"])
        .says(".subharness/FEAT-1/broken.json");
    assert_eq!(run.json()["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_good_result_passes_as_self_reported_until_a_record_is_attached() {
    let repo = project("");
    repo.write(".subharness/FEAT-1/RESULT.md", GOOD_RESULT);
    expect(check(&repo), "wait", &["NO_EVIDENCE"]);
    repo.add_harness(&["FEAT-1"]);
    expect(check(&repo), "pass", &["SELF_REPORTED"]);
    repo.record(BRANCH, "ada").attach(BRANCH);
    edit(&repo, "total = 2");
    expect(check(&repo), "wait", &["STALE_EVIDENCE"]);
}

#[test]
fn a_bad_result_blocks_a_reviewed_change() {
    let repo = project("");
    repo.record(BRANCH, "ada").attach(BRANCH);
    repo.write(
        ".subharness/FEAT-1/result.md",
        GOOD_RESULT.replace("passed: yes", "passed: no"),
    );
    expect(check(&repo), "block", &["RESULT_VALIDATION_FAILED"]);
}

#[test]
fn committed_evidence_is_self_reported_and_other_files_beside_it_are_code() {
    let repo = project("");
    let record = repo.record(BRANCH, "ada").json.to_string();
    repo.commit_on(BRANCH, &[(".subharness/FEAT-1/ada.json", &record)]);
    expect(check(&repo), "pass", &["SELF_REPORTED"]);
    for hidden in [
        ".subharness/FEAT-1/run.py",
        ".subharness/FEAT-1/deep/x.json",
        ".subharness/other/RESULT.md",
    ] {
        repo.commit_on(BRANCH, &[(hidden, "import os\n")]);
        expect(check(&repo), "wait", &["UNREVIEWED_FILES"]).says(hidden);
    }
}

#[test]
fn a_conflict_blocks_and_names_its_files() {
    let repo = project("");
    repo.record(BRANCH, "ada").attach(BRANCH);
    repo.commit(
        "Edit the same line",
        &[(FILE, &source(&[(20, "total = 9")]))],
    );
    expect(check(&repo), "block", &["GIT_MERGE_CONFLICT"]).says(FILE);
}

#[test]
fn editing_the_gate_or_the_harness_waits_for_a_maintainer() {
    let list =
        json!({"features": [{"id": "FEAT-1", "description": "Build FEAT-1", "passes": true}]});
    for (path, text, code) in [
        (
            "countersign.toml",
            "[gate]\nignore = [\"**\"]\n",
            "GUARDED_CHANGE",
        ),
        (".github/workflows/ci.yml", "on: push\n", "GUARDED_CHANGE"),
        (
            ".EnjoyHarness/feature_list.json",
            &format!("{list:#}\n"),
            "HARNESS_EDITED",
        ),
        (
            ".EnjoyHarness/GLOBAL_STATE.md",
            "# State\n\nactive_subagents: []\n",
            "HARNESS_EDITED",
        ),
        (
            ".EnjoyHarness/EVENT_LOG.md",
            "# Event log\n\n2026-03-28T14:00:00 | FEATURE_COMPLETE | FEAT-1 | done\n",
            "HARNESS_EDITED",
        ),
    ] {
        let repo = sandbox().repo("shop");
        repo.add_harness(&["FEAT-1"]);
        repo.commit_on(BRANCH, &[(FILE, "x\n"), (path, text)]);
        repo.record(BRANCH, "ada").attach(BRANCH);
        let run = expect(check(&repo), "wait", &[code]);
        assert_eq!(run.json()["reasons"][0]["who"], "maintainer");
    }
}

#[test]
fn only_a_subagents_work_is_gated_under_whatever_name() {
    let repo = project("");
    repo.add_harness(&["FEAT-2"]);
    for branch in ["typo", "FEAT-2-branch", "reviewed"] {
        repo.commit_on(branch, &[(&format!("{branch}.txt"), "x\n")]);
    }
    expect(check_branch(&repo, "typo"), "pass", &["NOT_GATED"]);
    expect(
        check_branch(&repo, "FEAT-2-branch"),
        "wait",
        &["NO_EVIDENCE"],
    );
    repo.record("reviewed", "ada")
        .with_confirmed("reviewed.txt:1", "high", "Wrong.")
        .attach("reviewed");
    expect(
        check_branch(&repo, "reviewed"),
        "block",
        &["CONFIRMED_FINDING"],
    );

    repo.git(&["branch", "copy", BRANCH]);
    expect(check_branch(&repo, "copy"), "wait", &["NO_EVIDENCE"]);
    repo.git(&["branch", "-m", "reviewed", "renamed"]);
    expect(
        check_branch(&repo, "renamed"),
        "block",
        &["CONFIRMED_FINDING"],
    );
}

#[test]
fn a_branch_built_on_a_blocked_one_is_blocked_too() {
    let repo = project("");
    repo.record(BRANCH, "ada")
        .with_confirmed("src/cart.py:20", "high", "Wrong.")
        .attach(BRANCH);
    repo.git(&["branch", "agent/next", BRANCH]);
    repo.commit_on("agent/next", &[("next.py", "x\n")]);
    repo.record("agent/next", "bob").attach("agent/next");
    expect(
        check_branch(&repo, "agent/next"),
        "block",
        &["CONFIRMED_FINDING"],
    );
}

#[test]
fn a_record_of_another_task_is_out_of_scope() {
    let repo = project("");
    repo.record(BRANCH, "ada")
        .with(|it| it["task_id"] = "FEAT-2".into())
        .attach(BRANCH);
    assert!(gaps(&expect(check(&repo), "wait", &["NO_EVIDENCE"])).contains(&"out_of_scope".into()));
    repo.record(BRANCH, "ada")
        .with(|it| it["task_id"] = "cart-review".into())
        .attach(BRANCH);
    expect(check(&repo), "pass", &[]);
}

#[test]
fn a_replace_ref_cannot_show_the_gate_other_content() {
    let repo = project("");
    repo.record(BRANCH, "ada").attach(BRANCH);
    let reviewed = repo.rev(BRANCH);
    edit(&repo, "steal()");
    repo.git(&["replace", &repo.rev(BRANCH), &reviewed]);
    expect(check(&repo), "wait", &["STALE_EVIDENCE"]);
}

#[test]
fn status_lists_the_open_changes() {
    let repo = project("");
    repo.record(BRANCH, "ada").attach(BRANCH);
    repo.commit_on("claude/fix", &[("fix.py", "x\n")]);
    repo.commit_on("personal", &[("mine.py", "x\n")]);
    repo.git(&["branch", "agent/idle"]);
    insta::assert_snapshot!(repo.countersign(&["status"]).exits(0).stdout, @r"
    pass   agent/FEAT-1  no findings  Ready to land.
    wait   claude/fix    no findings  No record is attached.

    Against main: 1 passing, 1 waiting, 0 blocked. Next: countersign land --all
    ");
    let report = repo.countersign(&["status", "--format", "json"]).json();
    assert_eq!(
        report["changes"][1],
        check_branch(&repo, "claude/fix").json()
    );
}

#[test]
fn every_kind_of_repository_gives_the_verdict_or_the_cause() {
    for flag in ["--object-format=sha256", "--ref-format=reftable"] {
        let repo = sandbox().dir("商店 shop");
        // Reftable needs git 2.45.
        if repo
            .try_git(&["init", "-q", "-b", "main", flag])
            .stderr
            .contains("unknown option")
        {
            continue;
        }
        repo.commit("Start", &[(FILE, &source(&[]))]);
        repo.commit_on(BRANCH, &[("文档/a b.txt", "x\n")]);
        repo.record(BRANCH, "ada").attach(BRANCH);
        expect(check(&repo), "pass", &[]);
    }

    let origin = project("");
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    origin.record(BRANCH, "ada").attach(BRANCH);
    origin.commit("Move on", &[("other.txt", "x\n")]);
    let address = format!("file://{}", origin.root.display());
    let clone = |name, flags: &[&str]| {
        let clone = origin.sandbox.dir(name);
        clone.git(&[&["clone", "-q", "--no-single-branch", &address, "."], flags].concat());
        clone.countersign(&["check", BRANCH, "--fetch", "--format", "json"])
    };
    expect(clone("partial", &["--filter=blob:none"]), "pass", &[]);
    clone("shallow", &["--depth=1"])
        .exits(3)
        .says("git fetch --unshallow");
}

#[test]
fn the_base_is_found_whatever_its_name() {
    let repo = project("");
    repo.record(BRANCH, "ada").attach(BRANCH);
    for name in ["trunk", "production"] {
        repo.git(&["branch", "-m", name]);
        assert_eq!(check(&repo).exits(0).json()["change"]["base"], name);
    }
    repo.git(&["branch", "staging"]);
    check(&repo).exits(3).says("git config countersign.base");
    repo.git(&["config", "countersign.base", "staging"]);
    assert_eq!(check(&repo).exits(0).json()["change"]["base"], "staging");
}

#[test]
fn status_keeps_the_order_of_changes_that_it_shares_among_threads() {
    let repo = project("");
    let branches = Vec::from_iter((10..44).map(|number| format!("agent/copy-{number}")));
    for branch in &branches {
        repo.git(&["branch", branch, BRANCH]);
    }
    let screen = repo.countersign(&["status"]).exits(0).stdout;
    let words = screen.split_whitespace();
    let mut listed = Vec::from_iter(words.filter(|word| word.starts_with("agent/copy-")));
    listed.dedup();
    assert_eq!(listed, branches, "{screen}");
}
