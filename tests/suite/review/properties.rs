//! What holds for any records.

use std::collections::BTreeMap;

use countersign::contract::Severity;
use countersign::gate::Judgement;
use countersign::report::{self, COMMENT_BYTES};
use countersign::review::weight;
use countersign_kit::{finding, record_of};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::judged::{judged, links};

const WORDS: &[&str] = &[
    "lock",
    "cart",
    "`total`",
    "user_id",
    "overflows",
    "is",
    "not",
    "checked",
    "缓存",
    "未失效",
    "Not a bug.",
];

/// From so few places and words that many are duplicates.
fn any_finding() -> impl Strategy<Value = Value> {
    let place = (select(&["a.rs", "b.rs"]), select(&[1, 2, 3, 30, 60]));
    let severity = select(&["critical", "high", "medium", "low", "info", "spicy"]);
    let words = prop::collection::vec(select(WORDS), 1..6);
    let extras = [
        ("confidence", "confirmed"),
        ("confidence", "refuted"),
        ("rule", "E1"),
        ("behaviour", "checkout"),
        ("suggested_fix", "Take the lock."),
    ];
    let extras = prop::sample::subsequence(extras.to_vec(), 0..3);
    (place, severity, words, extras).prop_map(|((path, line), severity, words, extras)| {
        let mut found = finding(&format!("{path}:{line}"), severity, &words.join(" "));
        extras
            .iter()
            .for_each(|(key, value)| found[key] = json!(value));
        found
    })
}

fn any_records() -> impl Strategy<Value = Vec<Value>> {
    let findings = prop::collection::vec(any_finding(), 0..8);
    let reviewers = prop::collection::vec((select(&["ada", "bob", "cyd"]), findings), 1..5);
    reviewers.prop_map(|reviewers| {
        let record = |(number, (name, findings))| {
            let mut record = record_of(name, findings);
            record["goal"] = json!(format!("Part {number}"));
            record
        };
        reviewers.into_iter().enumerate().map(record).collect()
    })
}

/// Each finding that was given, by its record's name and its index.
fn given(records: &[Value]) -> BTreeMap<(String, usize), &Value> {
    let mut given = BTreeMap::new();
    for record in records {
        let name = judged(std::slice::from_ref(record))
            .review
            .records
            .remove(0)
            .record;
        let findings = record["findings"].as_array().unwrap().iter().enumerate();
        given.extend(findings.map(|(index, found)| ((name.clone(), index), found)));
    }
    given
}

fn reports(judgement: &Judgement) -> [String; 4] {
    [
        report::terminal(judgement),
        report::comment(judgement, &links()),
        json!(report::json(judgement)).to_string(),
        json!(report::sarif(judgement)).to_string(),
    ]
}

/// A piece that grows when it is escaped or encoded, some number of times.
fn any_long_text() -> impl Strategy<Value = String> {
    let piece = select(&[
        "word ", "<", "@", "`|` ", "缓", "🦀", "\u{202e}", "x\n", "```\n&\n", "a/",
    ]);
    (piece, select(&[1, 40, 700])).prop_map(|(piece, times)| piece.repeat(times) + "x")
}

fn any_heavy_record() -> impl Strategy<Value = Value> {
    let severity = select(&["critical", "high", "low"]);
    let texts = [any_long_text(), any_long_text(), any_long_text()];
    (texts, severity, select(&[1, 12, 90])).prop_map(|([name, evidence, extra], severity, many)| {
        let found = |number: usize| {
            let mut found = finding(&format!("{extra}:{}", 1 + number * 30), severity, &evidence);
            for key in ["title", "limitations", "suggested_fix", "patch", "behaviour"] {
                found[key] = json!(extra);
            }
            found["confidence"] = json!(if number.is_multiple_of(2) { "confirmed" } else { "low" });
            found
        };
        let numbered = |number| format!("{number} {extra}");
        let check = |number| {
            json!({"command": numbered(number), "outcome": "FAIL", "exit_code": 1, "raw_artifact": "log"})
        };
        let mut record = record_of(&name, Vec::new());
        record["countersign"]["unplaced_findings"] = (0..many).map(found).collect();
        record["open_questions"] = (0..many).map(numbered).collect();
        record["checks"] = (0..many / 3).map(check).collect();
        record["artifacts"] = json!(["log"]);
        record
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]

    #[test]
    fn no_finding_is_lost_or_counted_twice_and_severity_never_falls(records in any_records()) {
        let mut unseen = given(&records);
        let judgement = judged(&records);
        let whole = report::markdown(&judgement, &links());
        for merged in &judgement.review.findings {
            prop_assert!(whole.contains(&merged.id));
            let mut highest = None;
            for source in merged.sources() {
                let said = unseen.remove(&(source.origin.record.clone(), source.index));
                let said = said.expect("no source is made up or repeated");
                prop_assert_eq!(&said["evidence"], &*source.said.evidence);
                let severity = Severity::from_word(said["severity"].as_str().unwrap());
                highest = highest.max(Some(weight(&severity)));
            }
            prop_assert_eq!(Some(weight(&merged.severity)), highest);
        }
        prop_assert!(unseen.is_empty(), "lost: {unseen:?}");
    }

    #[test]
    fn grouping_never_changes_the_verdict(records in any_records()) {
        let alone = records.chunks(1).map(|record| judged(record).verdict.decision());
        prop_assert_eq!(Some(judged(&records).verdict.decision()), alone.max());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]

    #[test]
    fn the_order_of_records_changes_no_byte(
        (records, shuffled) in any_records()
            .prop_flat_map(|records| (Just(records.clone()), Just(records).prop_shuffle())),
    ) {
        prop_assert_eq!(reports(&judged(&records)), reports(&judged(&shuffled)));
    }

    #[test]
    fn the_order_within_a_record_changes_no_group_and_no_id(mut records in any_records()) {
        let groups = |records: &[Value]| {
            let findings = judged(records).review.findings.into_iter();
            let mut groups = Vec::from_iter(findings.map(|merged| {
                let mut ids = Vec::from_iter(merged.sources().map(|source| source.id.clone()));
                ids.sort();
                (merged.id, ids)
            }));
            groups.sort();
            groups
        };
        let before = groups(&records);
        for record in &mut records {
            record["findings"].as_array_mut().unwrap().reverse();
        }
        prop_assert_eq!(groups(&records), before);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..ProptestConfig::with_cases(12) })]

    #[test]
    fn what_is_posted_keeps_within_the_forges_limits(
        records in prop::collection::vec(any_heavy_record(), 1..3),
    ) {
        let judgement = judged(&records);
        let comment = report::comment(&judgement, &links());
        prop_assert!(comment.len() <= COMMENT_BYTES, "{} bytes", comment.len());
        prop_assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
        prop_assert!(report::job_summary(&judgement, &links()).len() < 1 << 20);
        prop_assert!(report::headline(&judgement).chars().count() <= 140);
        let mention = report::mention(&judgement, &links(), "@agent", &[]);
        let inline = report::inline_comments(&judgement).take(2).map(|inline| inline.body);
        prop_assert!(inline.chain(mention).all(|body| body.len() < 65_000));
        for annotation in report::annotations(&judgement).take(2) {
            prop_assert!(annotation.title.chars().count() <= 255);
            prop_assert!(annotation.message.chars().count() <= 4096);
        }
    }
}
