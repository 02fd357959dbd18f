//! Whatever happens to an output on its way, it never turns into a clean review.

use clap::ValueEnum;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::Config;

use super::*;
use crate::contract::is_text;
use crate::reviewers::infer;

fn kinds() -> &'static [Kind] {
    Kind::value_variants()
}

fn is_clean(reading: &Reading) -> bool {
    reading.failure.is_none() && reading.findings.is_empty()
}

#[test]
fn every_kind_reads_the_same_however_it_was_saved_and_is_recognised() {
    for &kind in kinds() {
        let text = lines(&good(kind));
        let reading = read(kind, &text);
        assert_eq!(cause(&reading), None, "{kind}");
        assert!(found(&reading)[0].starts_with("a.rs:3 high"), "{kind}");
        let pretty: String = good(kind).iter().map(|e| format!("{e:#}\n\n")).collect();
        for variant in [format!("\u{feff}{}", text.replace('\n', "\r\n")), pretty] {
            assert_eq!(read(kind, &variant), reading, "{kind}");
            let expected = Some(kind).filter(|&kind| kind != Kind::CodexReview);
            assert_eq!(infer(saved(&variant)).ok(), expected);
        }
    }
}

#[test]
fn an_output_cut_anywhere_has_failed() {
    for &kind in kinds() {
        let text = lines(&good(kind));
        for (end, _) in text.trim_end().char_indices().skip(1) {
            let reading = read(kind, &text[..end]);
            let expected = match kind {
                Kind::Findings => Cause::Unreadable,
                _ => Cause::Truncated,
            };
            assert_eq!(cause(&reading), Some(expected), "{}", &text[..end]);
            assert_eq!(reading.spent.tokens, None);
        }
    }
}

#[test]
fn no_output_is_a_clean_review_under_another_kind() {
    for &written in kinds() {
        for &kind in kinds() {
            let reading = read(kind, &lines(&good(written)));
            assert!(!is_clean(&reading), "{written} read as {kind}");
        }
    }
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    all.push(at.to_owned());
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, &format!("{at}/{key}"), all);
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        pointers(inner, &format!("{at}/{index}"), all);
    }
}

fn odd_value() -> impl Strategy<Value = Value> {
    let odd = json!([
        null,
        true,
        -1,
        0,
        1.5,
        1e300,
        u64::MAX,
        "",
        " \u{1c}",
        "/",
        "file:é",
        [],
        [[]],
        {}
    ]);
    select(odd.as_array().unwrap().clone())
}

proptest! {
    #![proptest_config(Config::with_cases(1000))]

    #[test]
    fn a_line_that_lost_its_end_is_never_a_clean_review(kind in select(kinds()), line: Index, end: Index) {
        let mut events: Vec<String> = good(kind).iter().map(Value::to_string).collect();
        let line = line.get_mut(&mut events);
        line.truncate(line.floor_char_boundary(1 + end.index(line.len() - 1)));
        prop_assert!(read(kind, &events.join("\n")).failure.is_some());
    }

    #[test]
    fn banners_and_unknown_events_change_nothing_for_an_agent(
        kind in select(kinds()).prop_filter("a stream", |&k| good(k).len() > 1),
        noise in prop::collection::vec((any::<Index>(), r#"[a-z ]{0,9}|\[WARN\] x|\{"type":"new"\}"#), 1..4),
    ) {
        let mut events: Vec<String> = good(kind).iter().map(Value::to_string).collect();
        for (at, line) in noise {
            events.insert(at.index(events.len() + 1), line);
        }
        prop_assert_eq!(read(kind, &events.join("\n")), edited(kind, |_| {}));
    }

    #[test]
    fn fields_of_any_type_give_what_a_record_can_hold(
        kind in select(kinds()),
        edits in prop::collection::vec((any::<Index>(), odd_value()), 1..4),
    ) {
        let mut events = Value::from(good(kind));
        for (at, value) in edits {
            let mut all = Vec::new();
            pointers(&events, "", &mut all);
            *events.pointer_mut(&all[1 + at.index(all.len() - 1)]).unwrap() = value;
        }
        let reading = read(kind, &lines(events.as_array().unwrap()));
        for finding in &reading.findings {
            prop_assert!(is_text(&finding.evidence) && is_text(finding.severity.as_str()));
            prop_assert!(finding.place.iter().all(|place| is_text(&place.path)));
        }
        prop_assert!(reading.spent.tokens.is_none_or(|n| (1..1 << 53).contains(&n)));
    }

    #[test]
    fn spliced_text_never_panics(kind in select(kinds()), at: Index, junk in r#"[\[\]{}":,\\ud8`~é\n]{1,12}"#) {
        let mut text = lines(&good(kind));
        text.insert_str(text.floor_char_boundary(at.index(text.len())), &junk);
        let inferred = infer(saved(&text)).unwrap_or(kind);
        for reading in [read(kind, &text), read(inferred, &text)] {
            prop_assert!(reading.failure.iter().all(|failure| is_text(&failure.detail)));
        }
    }
}
