//! The comment and the status.

use super::{Host, Person, Story, branch};
use crate::Sandbox;

pub fn a_proposal_gets_one_comment_and_one_status<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "");
    story.edit("F-1", "total = 1\n").attach("agent/F-1");
    let propose = || {
        let args = ["propose", "agent/F-1", "--draft", "--format", "json"];
        story.run(&args).exits(0).json()["pull_requests"][0].clone()
    };
    let proposed = propose();
    assert_eq!(proposed["opened"], true);
    assert!(story.pull(1).draft);
    assert_eq!(story.sync().verdict(1), "pass");
    let comment = story.comment(1);

    assert_eq!(propose()["opened"], false);
    story.sync().did_nothing();
    assert_eq!(story.host.pulls().len(), 1);
    assert_eq!(story.comment(1), comment);
    assert_eq!(story.host.verdicts(&story.head(1)), ["success"]);
}

pub fn a_finding_blocks_until_a_writer_waives_it<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "[comment]\ninline = true\n");
    let record = story.edit("F-1", "price = 2\ntotal = price / 0\n");
    record
        .with_confirmed("F-1.py:2", "high", "Divides by zero.")
        .attach("agent/F-1");
    let number = story.open("F-1");
    assert_eq!(story.sync().verdict(number), "block CONFIRMED_FINDING");
    assert_eq!(story.shown(number), "failure");
    let comment = story.comment(number);
    assert!(comment.contains("Divides by zero"), "{comment}");
    let offered = comment.split_once("/countersign waive ").unwrap().1;
    let target = offered.split_whitespace().next().unwrap();
    let waiver = format!("/countersign waive {target} It is never reached.");

    story.host.comment(number, Person::Reader, &waiver);
    story.sync().did_nothing();
    story.host.comment(number, Person::Writer, &waiver);
    assert!(story.sync().verdict(number).starts_with("pass"));
    assert_eq!(story.shown(number), "success");
    assert!(story.comment(number).contains("never reached"));
    assert_eq!(story.host.inline_comments(number), [("F-1.py".into(), 2)]);
}

pub fn a_fork_borrows_no_evidence<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "");
    let ours = story.reviewed("F-1");
    story.work.on_branch(&branch("F-1"), || {
        story
            .work
            .git(&["commit", "-q", "--amend", "-m", "The same edit"]);
    });
    let theirs = story.host.open_fork_pull(&story.work, &branch("F-1"));
    let synced = story.sync();
    assert_eq!(synced.verdict(ours), "pass");
    assert_eq!(synced.verdict(theirs), "wait NO_EVIDENCE");
    assert_eq!(story.shown(theirs), "pending");
}

/// With both comments deleted and the head pushed over, only an old status remembers the record.
pub fn evidence_that_has_gone_is_missed<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "");
    let number = story.reviewed("F-1");
    let record = story.work.record("agent/F-1", "bob");
    let record = record.with_confirmed("F-1.py:1", "high", "The total is wrong.");
    let block = format!("```worker-result\n{}\n```\n", record.json);
    let posted = story.host.comment(number, Person::Writer, &block);
    assert_eq!(story.sync().verdict(number), "block CONFIRMED_FINDING");

    story.host.delete_comment(number, posted);
    story
        .host
        .delete_comment(number, story.host.own_comments(number)[0].0);
    story.work.on_branch("agent/F-1", || {
        story
            .work
            .git(&["commit", "-q", "--amend", "-m", "Try again"]);
    });
    story.update("F-1", number);
    let verdict = story.sync().verdict(number);
    assert!(!verdict.starts_with("pass"), "{verdict}");
    assert_ne!(story.shown(number), "success");
}

pub fn a_green_head_that_comes_back_is_judged_with_what_was_seen_since<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "");
    let number = story.reviewed("F-1");
    let green = story.head(number);
    assert_eq!(story.sync().verdict(number), "pass");
    let record = story.edit("F-1", "total = 2\n");
    let record = record.with_confirmed("F-1.py:1", "high", "The total is wrong.");
    story.update("F-1", number);
    let block = format!("```worker-result\n{}\n```\n", record.json);
    let posted = story.host.comment(number, Person::Writer, &block);
    assert_eq!(story.sync().verdict(number), "block CONFIRMED_FINDING");

    for id in [posted, story.host.own_comments(number)[0].0] {
        story.host.delete_comment(number, id);
    }
    story.work.git(&["branch", "-f", "agent/F-1", &green]);
    story.update("F-1", number);
    assert_eq!(story.sync().verdict(number), "wait EVIDENCE_MISSING");
    story.sync().did_nothing();
}

pub fn a_retargeted_pull_request_is_judged_by_its_new_base<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "");
    let stricter = ("countersign.toml", "[reviewers.bob]\nrequired = true\n");
    story.work.commit_on("release", &[stricter]);
    story.work.git(&["push", "-q", "origin", "release"]);
    let number = story.reviewed("F-1");
    assert_eq!(story.sync().verdict(number), "pass");
    story.host.retarget(number, "release");
    assert_eq!(story.sync().verdict(number), "wait REVIEWER_MISSING");
    assert_eq!(
        story.host.verdicts(&story.head(number)),
        ["success", "pending"]
    );
}
