//! Waivers from the command line.

use super::panel::{MAINTAINER, Panel};
use super::*;

#[test]
fn a_maintainers_waiver_lifts_one_finding_for_the_present_content() {
    let panel = Panel::with("");
    panel.review("ada", &["high"]);
    let id = reason_id(&check(&panel.repo), "CONFIRMED_FINDING");
    panel.review("bob", &["high"]);
    panel.waive(&id, MAINTAINER).exits(0);
    let other = reason_id(
        &panel.expect("block", &["CONFIRMED_FINDING"]),
        "CONFIRMED_FINDING",
    );
    panel.waive(&other, MAINTAINER).exits(0);
    let waiver = &panel.expect("pass", &[]).json()["waivers"][0];
    assert_eq!(waiver["by"], json!({"name": MAINTAINER, "trust": "key"}));
    panel
        .repo
        .countersign(&["check", BRANCH, "--format", "markdown"])
        .says("Accepted risk");

    edit(&panel.repo, "total = 2");
    check(&panel.repo)
        .exits(1)
        .says("the change was edited after it");
}

#[test]
fn where_there_are_keys_only_a_maintainers_will_do() {
    let panel = Panel::with("");
    panel.review("ada", &["high"]);
    let id = reason_id(&check(&panel.repo), "CONFIRMED_FINDING");
    panel.waive(&id, "ada").exits(3).says("[maintainers]");
    panel
        .waive("00000000", MAINTAINER)
        .exits(3)
        .says("nothing that holds");

    panel.waive(&id, MAINTAINER).exits(0);
    let waiver = panel.ids("waiver").remove(0);
    panel.rewrite_evidence(|line| !(line.contains(&waiver) && line.ends_with(".sig")));
    panel
        .expect("block", &["CONFIRMED_FINDING"])
        .says("not signed with a key under");
}

#[test]
fn a_solo_owner_waives_unsigned_which_is_self_reported_and_stays_on_record() {
    let repo = project("");
    repo.add_harness(&["FEAT-1"]);
    review(&repo, "ada", &["high"], &[]);
    let id = reason_id(&check(&repo), "CONFIRMED_FINDING");
    repo.countersign(&[
        "waive",
        &id,
        "--branch",
        BRANCH,
        "--reason",
        "Never negative",
    ])
    .exits(0);
    expect(check(&repo), "pass", &["SELF_REPORTED"]);

    repo.countersign(&["land", BRANCH]).exits(0);
    assert!(
        repo.git(&["log", "-2", "--format=%B"])
            .contains("Never negative")
    );
    assert!(
        repo.read(".EnjoyHarness/EVENT_LOG.md")
            .contains("Never negative")
    );
}

#[test]
fn a_waiver_is_good_on_its_own_branch_only() {
    let panel = Panel::with("");
    panel
        .waive(&reason_id(&check(&panel.repo), "NO_EVIDENCE"), MAINTAINER)
        .exits(0);
    panel.repo.git(&["branch", "agent/copy", BRANCH]);
    panel.repo.git(&[
        "update-ref",
        "refs/countersign/open/agent%2Fcopy",
        panel::REF,
    ]);
    let copy = check_branch(&panel.repo, "agent/copy");
    expect(copy, "wait", &["NO_EVIDENCE", "REVIEWER_MISSING"]).says("made for the branch");
}

#[test]
fn a_waiver_dies_with_an_edit_to_a_guarded_file_that_the_policy_ignores() {
    const WORKFLOW: &str = ".github/workflows/ci.yml";
    let panel = Panel::with("[gate]\nignore = ['**/*.yml']\n");
    panel.repo.commit_on(BRANCH, &[(WORKFLOW, "on: push\n")]);
    panel.review("ada", &[]);
    let id = reason_id(&panel.expect("wait", &["GUARDED_CHANGE"]), "GUARDED_CHANGE");
    panel.waive(&id, MAINTAINER).exits(0);
    panel.repo.commit_on(BRANCH, &[("docs/site.yml", "")]);
    panel.expect("pass", &[]);
    panel.repo.commit_on(BRANCH, &[(WORKFLOW, "on: fork\n")]);
    panel.review("ada", &[]);
    panel.expect("wait", &["GUARDED_CHANGE"]);
}

#[test]
fn a_waiver_lifts_one_of_several_findings_in_the_same_words() {
    let panel = Panel::with("");
    panel.review("ada", &["high"; 3]);
    for _ in 0..3 {
        let id = reason_id(&check(&panel.repo).exits(1), "CONFIRMED_FINDING");
        panel.waive(&id, MAINTAINER).exits(0);
    }
    panel.expect("pass", &[]);
}
