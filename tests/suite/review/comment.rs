//! What a maintainer reads on a pull request.

use countersign::report;
use countersign_kit::reviews::crowd;
use countersign_kit::{finding, record_of};
use serde_json::{Value, json};

use super::judged::{SITE, judged, links, typical};

fn confirmed(place: &str, severity: &str, evidence: &str) -> Value {
    let mut found = finding(place, severity, evidence);
    found["confidence"] = json!("confirmed");
    found
}

fn comment_on(findings: Vec<Value>) -> String {
    report::comment(&judged(&[record_of("ada", findings)]), &links())
}

#[test]
fn a_second_round_says_what_is_fixed_still_open_and_new() {
    let judgement = typical();
    let comment = report::comment(&judgement, &links());
    let head = &judgement.change.unwrap().head;
    assert!(
        comment.contains("1 fixed, 1 still open, 1 new"),
        "{comment}"
    );
    assert!(comment.contains(&format!("({SITE}/blob/{head}/shop/refunds.py#L42-L48)")));
    assert!(comment.contains("claude, codex"));
    assert!(comment.contains("Load the order with `select_for_update()`"));
}

#[test]
fn a_critical_finding_is_never_folded_behind_milder_ones() {
    let mut records = crowd(400, 5);
    let late = finding("zzz.rs:1", "critical", "The key is logged.");
    records.push(record_of("zed", vec![late]));
    let comment = report::comment(&judged(&records), &links());
    assert!(comment.contains("\n- 🔴 **critical** · [`zzz.rs:1`]"));
    assert!(comment.find("The key is logged.") < comment.find("<details>"));
}

#[test]
fn critical_findings_that_do_not_fit_are_counted_and_pointed_to() {
    let one = |n: usize| confirmed(&format!("a.rs:{}", 1 + n * 30), "critical", "缓存未失效。");
    let comment = comment_on((0..2000).map(one).collect());
    let left_out = 2000 - comment.matches("- 🔴").count();
    let left_out = format!("{},{:03}", left_out / 1000, left_out % 1000);
    let note = format!("**{left_out} more ({left_out} critical)** did not fit here: see [the full");
    assert!(
        comment.len() <= report::COMMENT_BYTES && comment.contains(&note),
        "{comment}"
    );
}

#[test]
fn a_mention_tells_of_each_blocker_once() {
    let first = confirmed("a.rs:1", "high", "The lock is never released.");
    let second = confirmed("b.rs:9", "high", "An empty list divides by zero.");
    let mention = |findings, earlier: &[&str]| {
        report::mention(
            &judged(&[record_of("ada", findings)]),
            &links(),
            "@agent",
            earlier,
        )
    };
    let told = mention(vec![first.clone()], &[]).unwrap();
    assert!(told.contains("@agent this change has 1 new blocker"));
    assert_eq!(mention(vec![first.clone()], &[&told]), None);
    let next = mention(vec![first, second], &[&told]).unwrap();
    assert!(next.contains("divides by zero") && !next.contains("never released"));
}

#[test]
fn an_inline_comment_is_known_again_after_its_line_moves() {
    let markers = |place| {
        let found = finding(place, "low", "The lock is never released.");
        let judgement = judged(&[record_of("ada", vec![found])]);
        let inline = report::inline_comments(&judgement).next().unwrap();
        inline.markers
    };
    assert_eq!(markers("a.rs:3"), markers("a.rs:70"));
    assert_ne!(markers("a.rs:3"), markers("b.rs:3"));
}

#[test]
fn the_waiver_to_paste_names_every_reviewers_id_and_the_content() {
    let says = |name| {
        record_of(
            name,
            vec![finding("a.rs:1", "high", "The lock is never released.")],
        )
    };
    let judgement = judged(&[says("ada"), says("bob")]);
    let comment = report::comment(&judgement, &links());
    let command = comment.split("`/countersign waive ").nth(1).unwrap();
    let (ids, rest) = command.split_once('@').unwrap();
    let mut ids: Vec<&str> = ids.split(',').collect();
    ids.sort_unstable();
    assert_eq!(ids, judgement.review.findings[0].holding_ids());
    assert!(
        ids.len() == 2 && rest.starts_with("2c2c2c2c REASON`"),
        "{comment}"
    );
    assert!(!comment_on(vec![finding("a.rs:1", "low", "A typo.")]).contains("waive"));
}
