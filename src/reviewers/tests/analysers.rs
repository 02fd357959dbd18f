use serde_json::json;

use super::*;

fn sarif(run: Value) -> Reading {
    read(Kind::Sarif, &json!({"runs": [run]}).to_string())
}

#[test]
fn sarif_severity_falls_back_from_the_score_to_the_rules_default() {
    let scored = |score: Value| json!({"security-severity": score});
    let reading = sarif(json!({
        "tool": {
            "driver": {"rules": [
                {"id": "A", "properties": scored("7.0".into())},
                {"id": "B", "defaultConfiguration": {"level": "note"}},
            ]},
            "extensions": [{"rules": [{"id": "A", "defaultConfiguration": {"level": "error"}}]}],
        },
        "results": [
            {"ruleId": "A", "level": "note"},
            {"ruleIndex": 0, "properties": scored(3.9.into())},
            {"ruleId": "A", "properties": scored("0.0".into())},
            {"ruleId": "B/1", "ruleIndex": -1},
            {"ruleId": "B", "kind": "review"},
            {"rule": {"index": 0, "toolComponent": {"index": 0}}},
            {"ruleId": "C"},
        ],
    }));
    let expected = [
        "high 7.0",
        "low 3.9",
        "high 7.0",
        "low note",
        "info none",
        "high error",
        "medium -",
    ];
    assert_eq!(found(&reading), expected.map(|s| format!("unknown {s}")));
}

#[test]
fn sarif_places_follow_bases_and_artifacts() {
    let at = |location: Value| {
        let region = json!({"startLine": 2, "endLine": 5, "endColumn": 1});
        json!({"locations": [{"physicalLocation": {"artifactLocation": location, "region": region}}]})
    };
    let reading = sarif(json!({
        "originalUriBaseIds": {
            "ROOT": {"uri": "file:///w/app/"},
            "SRC": {"uri": "s%20rc/", "uriBaseId": "ROOT"},
            "LOOP": {"uriBaseId": "LOOP"},
        },
        "artifacts": [{"location": {"uri": "b.rs", "uriBaseId": "SRC"}}],
        "results": [
            at(json!({"index": 0})),
            at(json!({"uri": "a%2520.rs", "uriBaseId": "%SRCROOT%"})),
            at(json!({"uri": "file:///usr/a.h", "uriBaseId": "SRC"})),
            at(json!({"uri": "c.rs", "uriBaseId": "LOOP"})),
        ],
    }));
    let expected = ["s rc/b.rs", "a%20.rs", "/usr/a.h", "c.rs"];
    assert_eq!(
        found(&reading),
        expected.map(|s| format!("{s}:2-4 medium -"))
    );
}

#[test]
fn sarif_leaves_out_only_what_is_dismissed() {
    let reading = sarif(json!({"results": [
        {"kind": "pass"},
        {"kind": "notApplicable"},
        {"baselineState": "absent"},
        {"suppressions": [{"kind": "inSource"}]},
        {"suppressions": [{"status": "accepted"}, {"status": "underReview"}], "level": "note"},
        {"suppressions": [], "message": {"text": "{0} is {x}", "arguments": ["It"]}},
    ]}));
    assert_eq!(found(&reading), ["unknown low note", "unknown medium -"]);
    assert_eq!(reading.findings[1].evidence, "It is {x}");
}

#[test]
fn a_sarif_run_that_failed_keeps_the_findings_of_all_runs() {
    for run in [
        json!({"results": null}),
        json!({"results": [], "invocations": [{"executionSuccessful": false}]}),
        json!({"results": [], "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": [{"level": "error"}]}]}),
    ] {
        let reading = edited(Kind::Sarif, |log| {
            log[0]["runs"].as_array_mut().unwrap().insert(0, run);
        });
        assert_eq!(cause(&reading), Some(Cause::Error));
        assert_eq!(found(&reading), ["a.rs:3 high error"]);
    }
}

#[test]
fn rdjson_severity_may_be_a_number_or_come_from_the_top() {
    let entries = [json!(1), json!(3), json!(0), json!("UNKNOWN_SEVERITY")];
    let entries = entries.map(|severity| json!({"message": "m", "severity": severity}));
    let report = json!({"severity": 2, "diagnostics": entries}).to_string();
    let expected = [
        "high ERROR",
        "info INFO",
        "medium WARNING",
        "medium WARNING",
    ];
    let reading = read(Kind::Rdjson, &report);
    assert_eq!(found(&reading), expected.map(|s| format!("unknown {s}")));
}

#[test]
fn a_crash_is_told_apart_from_findings_and_from_a_clean_run() {
    let one = lines(&good(Kind::Rdjsonl));
    let (cut, traced) = (format!("{one}{{\"mess"), format!("{one}Traceback:\n"));
    let stated = r#"{"runs":[{"results":[],"invocations":[{"executionSuccessful":true}]}]}"#;
    let stopped = r#"{"reason":"build-finished","success":false}"#;
    for (kind, stdout, code, expected) in [
        (Kind::Rdjsonl, "", 0, None),
        (Kind::Rdjsonl, "", 1, Some(Cause::Error)),
        (Kind::Rdjsonl, &one, 1, None),
        (Kind::Rdjsonl, &one, 2, Some(Cause::Error)),
        (Kind::Rdjsonl, &cut, 0, Some(Cause::Truncated)),
        (Kind::Rdjsonl, &traced, 1, Some(Cause::Unreadable)),
        (Kind::Rdjson, r#"{"source":{"name":"x"}}"#, 0, None),
        (Kind::Rdjson, r#"{"error":"x"}"#, 0, Some(Cause::Unreadable)),
        (Kind::Sarif, "", 2, Some(Cause::Error)),
        (Kind::Sarif, r#"{"runs":[]}"#, 0, Some(Cause::Error)),
        (Kind::Sarif, stated, 4, None),
        (Kind::Cargo, &lines(&good(Kind::Cargo)), 101, None),
        (Kind::Cargo, stopped, 101, Some(Cause::Error)),
    ] {
        let output = Output {
            exit_code: Some(code),
            ..saved(stdout)
        };
        let reading = read_output(kind, output);
        assert_eq!(cause(&reading), expected, "{kind} {code} {stdout}");
    }
}

#[test]
fn cargo_reports_a_finding_once_and_at_the_macros_call() {
    let reading = edited(Kind::Cargo, |events| {
        let call = json!({"file_name": "b.rs", "line_start": 8, "expansion": null});
        events[0]["message"]["spans"][0]["expansion"] = json!({"span": call});
        let summary = json!({"level": "error", "message": "aborting", "spans": []});
        events.insert(0, events[0].clone());
        events.insert(2, json!({"reason": "compiler-message", "message": summary}));
    });
    assert_eq!(found(&reading), ["b.rs:8 high error"]);
    assert!(reading.stopped_at_errors);
}
