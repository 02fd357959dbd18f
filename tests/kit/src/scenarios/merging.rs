//! Branch protection, the merge and the harness.

use super::{AUTO_MERGE, Host, Rules, Story, until};
use crate::Sandbox;

pub fn protection_holds_a_merge_and_the_harness_follows_in_a_pull_request<H: Host>(
    sandbox: &Sandbox,
) {
    let story = Story::<H>::new(sandbox, AUTO_MERGE);
    story.host.protect(Rules {
        required: &["countersign", "ci"],
        strict: true,
        ..Rules::default()
    });
    let number = story.reviewed("F-1");
    assert_eq!(story.sync().verdict(number), "wait CHECK_MISSING");
    story.host.set_status(&story.head(number), "ci", "failure");
    assert_eq!(story.sync().verdict(number), "block CHECK_FAILED");
    assert!(story.pull(number).open);

    story.host.set_status(&story.head(number), "ci", "success");
    story.sync();
    assert!(story.pull(number).merged);
    assert_eq!(story.completed(), [""; 0]);
    let follow_up = story.pull(number + 1);
    assert_eq!(follow_up.branch, "countersign/harness/main");
    assert_eq!(story.shown(follow_up.number), "success");

    story
        .host
        .set_status(&story.head(follow_up.number), "ci", "success");
    story.sync();
    story.sync().did_nothing();
    assert_eq!(story.completed(), ["F-1"]);
    assert_eq!(story.host.pulls().len(), 2);
}

pub fn a_branch_is_tested_against_the_moved_base_before_it_merges<H: Host>(sandbox: &Sandbox) {
    let policy = format!("{AUTO_MERGE}method = \"squash\"\n\n[checks]\nrequired = [\"ci\"]\n");
    let story = Story::<H>::new(sandbox, &policy);
    let (first, second) = (story.reviewed("F-1"), story.reviewed("F-2"));
    let untested = story.head(second);
    story.host.set_status(&story.head(first), "ci", "success");
    story.host.set_status(&untested, "ci", "success");
    story.sync();
    assert_eq!(story.completed(), ["F-1"]);
    until("the branch is updated", || story.head(second) != untested);
    assert_eq!(story.sync().verdict(second), "wait CHECK_MISSING");

    story.host.set_status(&story.head(second), "ci", "success");
    story.sync();
    assert_eq!(story.completed(), ["F-1", "F-2"]);
    assert_eq!(story.work.git(&["rev-list", "--merges", "origin/main"]), "");
}

pub fn a_merge_waits_for_the_approval_that_protection_wants<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, AUTO_MERGE);
    story.host.protect(Rules {
        approvals: 1,
        ..Rules::default()
    });
    let number = story.reviewed("F-1");
    let synced = story.sync();
    assert_eq!(
        synced.pull(number)["held"],
        "branch protection wants an approving review"
    );
    assert!(story.pull(number).open);
    story.host.approve(number);
    story.sync();
    assert!(story.pull(number).merged);
}

/// What is pushed to the branch after its merge is no part of what was merged.
pub fn a_merge_by_a_person_completes_the_feature_once<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "");
    let number = story.reviewed("F-1");
    let merged = story.head(number);
    story.sync();
    story.host.merge(number, "rebase");
    story.edit("F-1", "total = 2\n");
    story.push("F-1");
    story.run(&["sync", "--no-open"]).exits(0);
    story.run(&["sync", &number.to_string()]).exits(0);
    assert_eq!(story.completed(), ["F-1"]);
    let message = story.work.git(&["log", "-1", "--format=%B", "origin/main"]);
    assert!(
        message.contains(&format!("Countersign-Landed: {merged}")),
        "{message}"
    );
}
