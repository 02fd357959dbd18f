//! What replaces what.

use super::*;

const WRONG: &str = "The total is wrong.";

#[test]
fn a_finding_holds_until_its_reviewer_reports_on_changed_content() {
    for own in [true, false] {
        let repo = project("");
        let report = |reviewer, severities: &[&str]| match own {
            true => review(&repo, reviewer, severities, &[]),
            false => (severities.iter())
                .fold(repo.record(BRANCH, reviewer), |record, it| {
                    record.with_confirmed("src/cart.py:20", it, WRONG)
                })
                .attach(BRANCH),
        };
        report("ada", &["high"]);
        report("ada", &[]);
        let id = reason_id(
            &expect(check(&repo), "block", &["CONFIRMED_FINDING"]),
            "CONFIRMED_FINDING",
        );

        edit(&repo, "total = 2");
        expect(
            check(&repo),
            "block",
            &["CONFIRMED_FINDING", "STALE_EVIDENCE"],
        );
        report("bob", &[]);
        expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
        report("ada", &["high"]);
        let again = expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
        assert_eq!(reason_id(&again, "CONFIRMED_FINDING"), id);

        edit(&repo, "total = 3");
        report("ada", &[]);
        assert_eq!(
            expect(check(&repo), "pass", &[]).json()["findings"],
            serde_json::json!([])
        );
    }
}

#[test]
fn an_answered_finding_does_not_come_back_with_the_next_push() {
    let repo = project("");
    review(&repo, "ada", &["high"], &[]);
    edit(&repo, "total = 2");
    review(&repo, "ada", &[], &[]);
    edit(&repo, "total = 3");
    expect(check(&repo), "wait", &["STALE_EVIDENCE"]);
    edit(&repo, "total = 1");
    expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
}

#[test]
fn the_author_cannot_answer_a_reviewers_finding() {
    let repo = project("");
    repo.record(BRANCH, "ada")
        .with_confirmed("src/cart.py:20", "high", WRONG)
        .attach(BRANCH);
    edit(&repo, "total = 2");
    repo.write(
        ".subharness/FEAT-1/ada.json",
        repo.record(BRANCH, "ada").json.to_string(),
    );
    expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
}

#[test]
fn unnamed_records_go_by_the_route_that_they_asked_for() {
    let repo = project("");
    let unnamed =
        |it: &mut serde_json::Value| drop(it.as_object_mut().unwrap().remove("countersign"));
    repo.record(BRANCH, "ada")
        .with_confirmed("src/cart.py:20", "high", WRONG)
        .with(unnamed)
        .attach(BRANCH);
    edit(&repo, "total = 2");
    repo.record(BRANCH, "bob").with(unnamed).attach(BRANCH);
    expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
    repo.record(BRANCH, "ada").with(unnamed).attach(BRANCH);
    expect(check(&repo), "pass", &[]);
}

#[test]
fn a_failed_check_holds_until_a_record_names_it_and_then_stays_a_gap() {
    let repo = project("");
    let failed = repo
        .record(BRANCH, "ada")
        .with(|it| it["checks"][0]["outcome"] = "FAIL".into())
        .save();
    let attached = repo
        .countersign(&["attach", &failed, "--branch", BRANCH, "--format", "json"])
        .json();
    edit(&repo, "total = 2");
    repo.record(BRANCH, "ada").attach(BRANCH);
    expect(check(&repo), "block", &["CHECK_FAILED"]);

    let replacing = repo.record(BRANCH, "ada").with(|it| {
        it["countersign"]["replaces"] = serde_json::json!([attached["attached"][0]["id"]]);
    });
    repo.write(".subharness/FEAT-1/own.json", replacing.json.to_string());
    expect(check(&repo), "block", &["CHECK_FAILED"]);
    replacing.attach(BRANCH);
    assert_eq!(gaps(&expect(check(&repo), "pass", &[])), ["failed_check"]);
}

fn review_of(repo: &WorkTree, branch: &str, reviewer: &str) {
    record_answer(repo, branch, reviewer, &answer(reviewer, &[]), &[]);
}

#[test]
fn a_fix_that_is_undone_answers_nothing_whatever_else_is_added() {
    for fixed_in in [FILE, "guard.py"] {
        let repo = project("");
        review(&repo, "ada", &["high"], &[]);
        repo.commit_on(BRANCH, &[(fixed_in, &source(&[(20, "total = 2")]))]);
        review(&repo, "ada", &[], &[]);
        expect(check(&repo), "pass", &[]);

        repo.sh("git switch -q agent/FEAT-1; git revert --no-edit HEAD; git switch -q main");
        repo.commit_on(BRANCH, &[("new.py", "")]);
        review(&repo, "bob", &[], &[]);
        expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
        review(&repo, "ada", &[], &[]);
        expect(check(&repo), "pass", &[]);
    }
}

#[test]
fn a_fix_on_the_branch_below_counts_once_it_is_merged_in() {
    const ABOVE: &str = "agent/above";
    for file in ["new.py", FILE] {
        let repo = project("");
        review(&repo, "ada", &["high"], &[]);
        repo.git(&["branch", ABOVE, BRANCH]);
        repo.commit_on(ABOVE, &[(file, &source(&[(2, "x"), (20, "total = 1")]))]);
        review_of(&repo, ABOVE, "bob");
        edit(&repo, "total = 2");
        review(&repo, "ada", &[], &[]);
        expect(check_branch(&repo, ABOVE), "block", &["CONFIRMED_FINDING"]);

        repo.sh(
            "git switch -q agent/above; git merge -q --no-edit agent/FEAT-1; git switch -q main",
        );
        review_of(&repo, ABOVE, "bob");
        expect(check_branch(&repo, ABOVE), "pass", &[]);
    }
}

#[test]
fn a_late_review_of_an_earlier_commit_answers_nothing() {
    let repo = project("");
    let earlier = repo.rev(BRANCH);
    edit(&repo, "total = 2");
    review(&repo, "ada", &["high"], &[]);
    review(&repo, "ada", &[], &["--head", &earlier]);
    edit(&repo, "total = 2 # as before");
    review(&repo, "bob", &[], &[]);
    expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
}

#[test]
fn a_failed_check_holds_again_when_its_content_is_back() {
    let repo = project("");
    let test = ["--check", "grep -q 'total = 2' src/cart.py"];
    record_answer(&repo, BRANCH, "ada", &answer("ada", &[]), &test).exits(1);
    edit(&repo, "total = 2");
    review(&repo, "ada", &[], &test);
    expect(check(&repo), "pass", &[]);
    edit(&repo, "total = 3");
    expect(check(&repo), "wait", &["STALE_EVIDENCE"]);
    edit(&repo, "total = 1");
    expect(check(&repo), "block", &["CHECK_FAILED"]);
}

fn drop_file(repo: &WorkTree, path: &str) {
    repo.on_branch(BRANCH, || {
        repo.sh(&format!("git rm -q {path}; git commit -qm Drop"));
    });
}

#[test]
fn a_fix_that_drops_a_file_or_lies_in_another_part_of_the_record_can_be_undone_too() {
    let test = ["--check", "! grep -qs BUG zz.py"];
    for others in [0, 300] {
        let repo = project("");
        let paths = Vec::from_iter((0..others).map(|number| format!("t/{number}")));
        let mut files = Vec::from_iter(paths.iter().map(|path| (&**path, "")));
        files.push(("zz.py", "BUG\n"));
        repo.commit_on(BRANCH, &files);
        record_answer(&repo, BRANCH, "ada", &answer("ada", &["high"]), &test).exits(1);
        match others {
            0 => drop_file(&repo, "zz.py"),
            _ => repo.commit_on(BRANCH, &[("zz.py", "fixed\n")]),
        }
        review(&repo, "ada", &[], &test);
        expect(check(&repo), "pass", &[]);

        let both = ["CONFIRMED_FINDING", "CHECK_FAILED"];
        repo.commit_on(BRANCH, &[("zz.py", "BUG\n")]);
        expect(check(&repo), "block", &both);
        repo.commit_on(BRANCH, &[("zzz.md", "")]);
        review_of(&repo, BRANCH, "bob");
        expect(check(&repo), "block", &both);
    }
}

#[test]
fn a_check_that_the_branch_below_has_mended_is_cleared_only_with_the_fix() {
    let repo = project("");
    let run_check = || repo.countersign(&["record", BRANCH, "--check", "test -f fix.py"]);
    run_check().exits(1);
    repo.git(&["branch", "agent/early", BRANCH]);
    repo.commit_on(BRANCH, &[("fix.py", "one\n")]);
    run_check().exits(0);
    repo.git(&["branch", "agent/late", BRANCH]);
    for (branch, file, verdict, codes) in [
        ("agent/early", "other.py", "block", &["CHECK_FAILED"][..]),
        ("agent/late", "fix.py", "pass", &[]),
    ] {
        repo.commit_on(branch, &[(file, "two\n")]);
        review_of(&repo, branch, "bob");
        expect(check_branch(&repo, branch), verdict, codes);
    }
}

#[test]
fn a_check_that_passed_when_run_again_stays_cleared_after_an_edit() {
    let repo = project("");
    let marker = repo.sandbox.path("ran");
    let flaky = format!("test -e {0} || {{ touch {0}; false; }}", marker.display());
    record_answer(
        &repo,
        BRANCH,
        "ada",
        &answer("ada", &[]),
        &["--check", &flaky],
    )
    .exits(1);
    review(&repo, "ada", &[], &["--check", &flaky]);
    edit(&repo, "total = 2");
    expect(check(&repo), "wait", &["STALE_EVIDENCE"]);
}

#[test]
fn evidence_that_moves_with_a_renamed_branch_keeps_its_findings() {
    let repo = project("");
    review(&repo, "ada", &["high"], &[]);
    repo.sh(
        "git branch -m agent/FEAT-1 agent/cart; cd .git/refs/countersign/open; mv * agent%2Fcart",
    );
    review_of(&repo, "agent/cart", "bob");
    expect(
        check_branch(&repo, "agent/cart"),
        "block",
        &["CONFIRMED_FINDING"],
    );
}

#[test]
fn a_fix_on_the_branch_below_outlasts_a_rebase_of_both() {
    let repo = project("");
    review(&repo, "ada", &["high"], &[]);
    edit(&repo, "total = 2");
    review(&repo, "ada", &[], &[]);
    repo.commit("Move on", &[("other.py", "")]);
    repo.sh(
        "git rebase -q main agent/FEAT-1; git switch -q main; git branch agent/above agent/FEAT-1",
    );
    repo.commit_on("agent/above", &[("new.py", "")]);
    review_of(&repo, "agent/above", "bob");
    expect(check_branch(&repo, "agent/above"), "pass", &[]);
}

#[test]
fn a_failure_in_a_record_of_checks_alone_holds_again_after_a_revert() {
    let repo = project("");
    let test = ["--check", "grep -q 'total = 2' src/cart.py"];
    review(&repo, "ada", &[], &[]);
    repo.countersign(&[&["record", BRANCH], &test[..]].concat())
        .exits(1);
    edit(&repo, "total = 2");
    review(&repo, "ada", &[], &test);
    expect(check(&repo), "pass", &[]);
    edit(&repo, "total = 1");
    expect(check(&repo), "block", &["CHECK_FAILED"]);
}

#[test]
fn one_reviewers_passing_check_does_not_replace_anothers_failure() {
    let repo = project("");
    let test = ["--check", "grep -q 'total = 2' src/cart.py"];
    record_answer(&repo, BRANCH, "ada", &answer("ada", &[]), &test).exits(1);
    edit(&repo, "total = 2");
    review(&repo, "bob", &[], &test);
    expect(check(&repo), "block", &["CHECK_FAILED"]);
}
