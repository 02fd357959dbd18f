use serde_json::json;

use super::*;

fn one(finding: Value) -> String {
    found(&read(
        Kind::Findings,
        &json!({"findings": [finding]}).to_string(),
    ))
    .remove(0)
}

#[test]
fn places_are_relative_to_the_root_and_only_uris_are_decoded() {
    #[rustfmt::skip]
    let cases = [
        (json!({"file": "./a%20b.rs", "line": 2, "end_line": 4}), "a%20b.rs:2-4"),
        (json!({"path": "a.rs", "line": 3}), "a.rs:3"),
        (json!({"file": "file:///w/app/a%20b.rs", "line": "2"}), "a b.rs:2"),
        (json!({"file": "file://localhost/w/app/a.rs", "line": 5, "end_line": 2}), "a.rs:5"),
        (json!({"file": "/w/app2/a.rs", "line": 1}), "/w/app2/a.rs:1"),
        (json!({"file": "/w/app/../b/a.rs"}), "/w/b/a.rs"),
        (json!({"file": "a.rs", "line": 0}), "a.rs"),
        (json!({"file": "a.rs", "line": "7-9"}), "a.rs:7-9"),
        (json!({"file": "a.rs:7"}), "a.rs:7"),
        (json!({"file": null, "file_line": "/w/app/a.rs:L3"}), "a.rs:3"),
        (json!({"file_line": "a.rs:0-0"}), "a.rs"),
        (json!({"file_line": "a.rs:9-3"}), "a.rs:9"),
        (json!({"file_line": "a.rs: 3–9"}), "a.rs:3-9"),
        (json!({"file_line": "file:///w/app/a.rs#L3-L9"}), "a.rs:3-9"),
        (json!({"file_line": "a:b.rs"}), "a:b.rs"),
        (json!({"file_line": "unknown"}), "unknown"),
        (json!({"file": "/w/app", "line": 3}), "unknown"),
        (json!({"code_location": {"absolute_file_path": "/w/app/a.rs", "line_range": {"start": 1, "end": 2}}}), "a.rs:1-2"),
    ];
    for (finding, place) in cases {
        assert_eq!(one(finding), format!("{place} medium -"));
    }
}

#[test]
fn a_windows_root_matches_in_every_spelling() {
    let roots = Roots::new([r"\\?\C:\work\app"]);
    for path in [r"c:\work\app\src\a.rs", "file:///C%3A/work/app/src/a.rs"] {
        assert_eq!(roots.place(path, None).unwrap().path, "src/a.rs");
    }
}

#[test]
fn severity_comes_before_priority_before_the_title() {
    for (finding, expected) in [
        (json!({"severity": "Minor", "priority": 0}), "low Minor"),
        (json!({"priority": 0, "title": "[P3] x"}), "critical 0"),
        (json!({"severity": " ", "title": "[p3] x"}), "low p3"),
        (json!({"title": "x [P0]", "confidence": 1}), "medium -"),
        (json!({"Severity": "严重"}), "critical 严重"),
        (json!({"severity": "dire"}), "dire dire"),
        (json!({"severity": ["high"]}), r#"["high"] ["high"]"#),
        (json!("[P1] only words"), "high P1"),
    ] {
        assert_eq!(one(finding), format!("unknown {expected}"));
    }
}

#[test]
fn the_last_fenced_document_is_the_answer() {
    let (answer, empty) = (answer(), r#"{"findings": []}"#);
    for text in [
        format!("```json\n{empty}\n```\nNo, wait:\n```\n{answer}\n```\n```rust\nlet a;\n```"),
        format!("<answer>\r\n  ~~~~JSON\r\n{answer}\r\n  ~~~~\r\n</answer>"),
        format!("Here:\n```json\n{answer}```"),
        format!("\u{feff} {answer}\n"),
    ] {
        assert_eq!(found(&read(Kind::Findings, &text)), ["a.rs:3 high high"]);
    }
}

#[test]
fn an_answer_with_no_document_is_never_a_clean_review() {
    for text in [
        "",
        "No findings.",
        "[]",
        r#"{"findings": null}"#,
        r#"{"findings": [7]}"#,
        r#"I would say {"findings": []}"#,
    ] {
        assert_eq!(cause(&read(Kind::Findings, text)), Some(Cause::Unreadable));
    }
}

#[test]
fn half_a_surrogate_pair_does_not_cost_the_review() {
    let text = r#"{"findings": [{"evidence": "\ud83d\ude00 \\ud83d \ud83d"}]}"#;
    let evidence = &read(Kind::Findings, text).findings[0].evidence;
    assert_eq!(evidence, "😀 \\ud83d \u{fffd}");
}

#[test]
fn the_schema_is_strict_and_every_key_in_it_is_read() {
    let schema = crate::reviewers::answer::schema().to_value();
    let finding = &schema["properties"]["findings"]["items"];
    for object in [&schema, finding] {
        let keys = object["properties"].as_object().unwrap().len();
        assert_eq!(object["required"].as_array().unwrap().len(), keys);
        assert_eq!(object["additionalProperties"], false);
    }
    let answer = json!({"open_questions": ["Why?"], "findings": [{
        "title": "T", "file": "a.rs", "line": 1, "end_line": 2, "severity": "low",
        "confidence": "confirmed", "evidence": "E", "behaviour": "B", "limitations": "L",
        "suggested_fix": "F",
    }]});
    assert!(jsonschema::is_valid(&schema, &answer));
    let reading = read(Kind::Findings, &answer.to_string());
    assert_eq!(found(&reading), ["a.rs:1-2 low low"]);
    assert_eq!(reading.open_questions, ["Why?"]);
    let f = reading.findings[0].clone();
    let optional = [f.title, f.confidence, f.behaviour, f.suggested_fix].map(Option::unwrap);
    assert_eq!(optional, ["T", "confirmed", "B", "F"]);
    assert_eq!([f.evidence, f.limitations], ["E", "L"]);
}

#[test]
fn an_empty_example_does_not_stand_in_for_a_broken_answer() {
    let example = "```json\n{\"findings\": []}\n```\n";
    for (later, expected) in [
        (
            "{\"findings\": [{\"title\": \"Lost\"},]}",
            Some(Cause::Unreadable),
        ),
        ("cargo test", None),
    ] {
        let reading = read(Kind::Findings, &format!("{example}```\n{later}\n```\n"));
        assert_eq!(cause(&reading), expected);
    }
}

#[test]
fn an_answer_that_reports_its_own_failure_is_not_clean() {
    for (document, expected) in [
        (
            json!({"findings": [], "error": "rate limited"}),
            Some(Cause::Error),
        ),
        (
            json!({"findings": [], "error": {"message": "No."}}),
            Some(Cause::Error),
        ),
        (
            json!({"findings": [], "Status": "FAILED"}),
            Some(Cause::Error),
        ),
        (json!({"findings": [], "status": "ok", "error": null}), None),
        (json!({"findings": [], "error": false}), None),
        (json!({"findings": ["It leaks."], "status": "failed"}), None),
    ] {
        let reading = read(Kind::Findings, &document.to_string());
        assert_eq!(cause(&reading), expected, "{document}");
    }
}
