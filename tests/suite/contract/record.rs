//! The rules of a record.

use countersign::contract::validation::validate;
use countersign::contract::{Invalid, MAX_INPUT_BYTES, Outcome, Record, fits_snapshot};
use proptest::prelude::*;

use super::*;

fn parse(edits: Value) -> Result<Record, Invalid> {
    Record::parse(edited(record("ada", COMMIT), &edits).to_string().as_bytes())
}

#[track_caller]
fn refused_at(edits: Value) -> String {
    let shown = edits.to_string();
    parse(edits).expect_err(&shown).path.unwrap()
}

fn parse_with_text(old: &str, new: &str) -> Result<Record, Invalid> {
    let text = record("ada", COMMIT).to_string();
    assert!(text.contains(old));
    Record::parse(text.replace(old, new).as_bytes())
}

fn idle_check(outcome: &str) -> Value {
    json!({"command": "lint", "outcome": outcome, "exit_code": null, "reason": "no linter"})
}

/// Every key of a sound record, at any depth.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => (0..).map(|index| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = |(key, child)| {
        let pointer = format!("{at}/{key}");
        pointers(child, &pointer).into_iter().chain([pointer])
    };
    children.into_iter().flat_map(below).collect()
}

#[test]
fn every_key_is_needed_and_has_a_type() {
    for pointer in pointers(&record("ada", COMMIT), "") {
        assert_eq!(refused_at(json!({&pointer: true})), path_of(&pointer));
        if !pointer.ends_with("/0") {
            let parent = pointer.rsplit_once('/').unwrap().0;
            assert_eq!(refused_at(json!({&pointer: GONE})), path_of(parent));
        }
    }
}

#[test]
fn a_bad_value_is_refused_where_it_stands() {
    for (pointer, value) in [
        ("/goal", json!(" \u{1c}\u{3000}")),
        ("/base_commit", json!(COMMIT.to_uppercase())),
        ("/base_commit", json!(&COMMIT[1..])),
        ("/snapshot/sha256", json!(sha256("other"))),
        ("/snapshot/extra", json!(1)),
        ("/snapshot/files", json!([])),
        ("/snapshot/files/0/bytes", json!(10.0)),
        ("/snapshot/files/0/bytes", json!((8 << 20) + 1)),
        ("/status", json!("blocked")),
        ("/status", json!({"completed": null})),
        ("/observed/source", json!("other.log#model")),
        ("/observed/verification", json!("self_report")),
        ("/artifacts/0", json!("../ada.log")),
        ("/artifacts/0", json!("a#b")),
        ("/findings/0/file_line", json!("src/b.rs:1")),
        ("/findings/0/file_line", json!("src/b.rs")),
        ("/findings/0/file_line", json!("unknown")),
        ("/checks/0/exit_code", json!(1)),
        ("/checks/0/exit_code", json!(0.0)),
        ("/checks/0/raw_artifact", json!("ada.log#1")),
        ("/usage/tokens", json!(1u64 << 53)),
        ("/usage/duration_ms", json!(1u64 << 53)),
        ("/usage/cost_usd", json!(-0.5)),
    ] {
        assert_eq!(refused_at(json!({pointer: value})), path_of(pointer));
    }
}

#[test]
fn rules_that_span_keys_hold() {
    let check = record("ada", COMMIT)["checks"][0].clone();
    let idle = |edits| json!({"/checks/0": edited(idle_check("SKIP"), &edits)});
    let not_created = |sha256, files| json!({"/findings": [], "/snapshot": {"state": "not_created", "sha256": sha256, "files": files}});
    for (edits, path) in [
        (json!({"/artifacts/-": "ada.log"}), "$.artifacts[1]"),
        (json!({"/checks/-": check}), "$.checks[1].command"),
        (
            json!({"/checks/0/outcome": "FAIL", "/checks/0/exit_code": null}),
            "$.checks[0].exit_code",
        ),
        (idle(json!({"/exit_code": 127})), "$.checks[0].exit_code"),
        (idle(json!({"/reason": " "})), "$.checks[0].reason"),
        (
            idle(json!({"/raw_artifact": "x"})),
            "$.checks[0].raw_artifact",
        ),
        (
            json!({"/observed/verification": "unknown"}),
            "$.observed.provider",
        ),
        (not_created("x", json!([])), "$.snapshot.sha256"),
        (not_created("unknown", json!([1])), "$.snapshot.files"),
    ] {
        assert_eq!(refused_at(edits), path);
    }
}

#[test]
fn a_manifest_is_sorted_and_within_its_limits() {
    let accepts = |files: Vec<Value>| {
        parse(json!({"/findings": [], "/snapshot": snapshot(COMMIT, &files)})).is_ok()
    };
    let named = |names: &[&str]| names.iter().map(|name| entry(name, "")).collect();
    let many = |count, bytes: u64| {
        let sized = |index| edited(entry(&format!("{index:03}"), ""), &json!({"/bytes": bytes}));
        (0..count).map(sized).collect::<Vec<_>>()
    };
    assert!(accepts(named(&["B", "a.b", "a/b", "\u{ffff}", "😀"])));
    assert!(!accepts(named(&["a", "B"])) && !accepts(named(&["a", "a"])));
    assert!(accepts(many(256, 0)) && !accepts(many(257, 0)));
    assert!(accepts(many(4, 8 << 20)));
    assert!(!accepts([many(4, 8 << 20), vec![entry("z", "1")]].concat()));
    assert!(!accepts(vec![edited(
        entry("a", ""),
        &json!({"/sha256": "abc"})
    )]));
}

#[test]
fn private_and_unportable_paths_do_not_fit() {
    let long = "é".repeat(2048);
    for path in [
        "ab:c#d",
        "1:a",
        "prod.env",
        "id_rsa.pub",
        ".engineering-bible/x/runtime",
        &long,
    ] {
        assert!(fits_snapshot(path, 8 << 20), "{path}");
    }
    let private = [
        ".ENV.example",
        "a/.git/HEAD",
        "a/tls.Key",
        "a/.engineering-bible/runtime",
    ];
    let unportable = [
        "",
        "/a",
        "a/",
        "./a",
        "a/../b",
        "a\\b",
        "C:a",
        "a\tb",
        "a\x7f",
        &format!("{long}a"),
    ];
    for path in private.iter().chain(&unportable) {
        assert!(!fits_snapshot(path, 0), "{path}");
    }
    assert!(!fits_snapshot("a", (8 << 20) + 1));
}

#[test]
fn the_own_outcome_is_the_first_row_that_applies() {
    let not_created = json!({"state": "not_created", "sha256": "unknown", "files": []});
    let no_commit = snapshot("unknown", &[entry("src/a.rs", SOURCE)]);
    for (edits, outcome) in [
        (
            json!({"/open_questions/-": "Why?", "/extra": 1}),
            Outcome::Pass,
        ),
        (json!({"/checks": []}), Outcome::Skip),
        (json!({"/checks/-": idle_check("SKIP")}), Outcome::Skip),
        (
            json!({"/snapshot": not_created, "/findings": []}),
            Outcome::Skip,
        ),
        (
            json!({"/base_commit": "unknown", "/snapshot": no_commit}),
            Outcome::Skip,
        ),
        (
            json!({"/checks/-": idle_check("BLOCKED")}),
            Outcome::Blocked,
        ),
        (
            json!({"/observed": unverified(), "/checks": []}),
            Outcome::Blocked,
        ),
        (
            json!({"/status": "blocked", "/open_questions/-": "Why?"}),
            Outcome::Blocked,
        ),
        (
            json!({"/checks/0/outcome": "FAIL", "/observed": unverified()}),
            Outcome::Fail,
        ),
        (
            json!({"/status": "failed", "/reason": "It crashed."}),
            Outcome::Fail,
        ),
    ] {
        assert_eq!(
            parse(edits.clone()).unwrap().own_outcome(),
            outcome,
            "{edits}"
        );
    }
}

#[test]
fn a_place_may_be_written_as_reviewers_write_it() {
    for (text, lines) in [
        ("src/a.rs:10-20", Some((10, 20))),
        ("src/a.rs:10:5", Some((10, 10))),
        ("src/a.rs:L10", Some((10, 10))),
        ("./src/a.rs:10", Some((10, 10))),
        ("src/a.rs", None),
    ] {
        let record = parse(json!({"/findings/0/file_line": text})).unwrap();
        let place = record.findings[0].place.clone().unwrap();
        assert_eq!((place.path.as_str(), place.lines), ("src/a.rs", lines));
    }
}

#[test]
fn validate_alone_refuses_a_leading_dot() {
    let validated = |place| {
        let json = edited(
            record("ada", COMMIT),
            &json!({"/findings/0/file_line": place}),
        );
        validate(json.to_string().as_bytes(), &NO_ROOTS).statuses
    };
    assert_eq!(validated("src/a.rs:10-20").contract_status, Outcome::Pass);
    let refused = validated("./src/a.rs:10");
    assert_eq!(refused.contract_status, Outcome::Fail);
    assert!(refused.issues[0].ends_with("write the path without `./`"));
}

#[test]
fn a_route_matches_its_resolved_id_in_any_case() {
    for edits in [
        json!({"/observed/provider": "ADA", "/observed/model": "M"}),
        json!({"/observed/model": "m-2026-01-15"}),
        json!({"/requested/model": "sonnet", "/observed/model": "claude-sonnet-4-5-20250929"}),
    ] {
        assert_eq!(parse(edits).unwrap().own_outcome(), Outcome::Pass);
    }
    for edits in [
        json!({"/observed/model": "m-mini"}),
        json!({"/observed/provider": "bob"}),
        json!({"/requested/model": "Unknown", "/observed/model": "Unknown"}),
        json!({"/requested/provider": "UNKNOWN", "/observed/provider": "UNKNOWN"}),
    ] {
        assert_eq!(refused_at(edits), "$.observed");
    }
    let unknown = parse(json!({"/observed": unverified(), "/observed/model": "Unknown"}));
    assert_eq!(unknown.unwrap().own_outcome(), Outcome::Blocked);
}

#[test]
fn an_integer_is_told_by_how_it_is_written() {
    let code = |text: &str| parse_with_text(r#""exit_code":0,"outcome":"PASS""#, text);
    assert!(code(r#""exit_code":-0,"outcome":"PASS""#).is_ok());
    assert!(code(r#""exit_code":-0.0,"outcome":"PASS""#).is_err());
    assert!(code(r#""exit_code":123456789012345678901234567890,"outcome":"FAIL""#).is_ok());
    assert!(code(r#""exit_code":1e2,"outcome":"FAIL""#).is_err());
}

#[test]
fn unreadable_input_has_a_position_and_no_path() {
    let deep = "[".repeat(100_000);
    for (bytes, message) in [
        (
            &b"{\"x\":[{\"a\":1,\n\"\\u0061\":2}]}"[..],
            "line 2, column 8: the key \"a\" is repeated",
        ),
        (b"{\"a\": NaN}", "line 1, column 7: expected value"),
        (b"{} {}", "line 1, column 4: trailing characters"),
        (b"{\n\"a\":\"\xff\"}", "line 2, column 6: not UTF-8"),
        (b"\xff\xfe{\0}\0", "line 1, column 1: not UTF-8"),
        (b"", "line 1, column 1: EOF"),
        (deep.as_bytes(), "line 1, column 128: recursion limit"),
    ] {
        let invalid = Record::parse(bytes).unwrap_err();
        assert!(invalid.to_string().starts_with(message), "{invalid}");
        assert_eq!(invalid.path, None);
    }
}

#[test]
fn a_byte_order_mark_counts_towards_the_size_limit_and_nothing_else() {
    let mut bytes = format!("\u{feff}\r\n{:#}", record("ada", COMMIT)).into_bytes();
    bytes.resize(MAX_INPUT_BYTES, b' ');
    assert_eq!(Record::parse(&bytes), parse(json!({})));
    bytes.push(b' ');
    assert!(Record::parse(&bytes).unwrap_err().problem.contains("8 MiB"));
}

#[test]
fn a_findings_extra_keys_are_read_leniently() {
    let record = parse(json!({
        "/findings/0/severity": "Major",
        "/findings/0/confidence": 0.80,
        "/findings/0/suggested_fix": ["not text"],
        "/findings/0/fix": "Return early.",
        "/findings/0/title": 7,
    }));
    let finding = &record.unwrap().findings[0];
    assert_eq!(finding.severity.as_str(), "high");
    assert_eq!(finding.severity_original.as_deref(), Some("Major"));
    assert_eq!(finding.confidence.as_deref(), Some("0.8"));
    assert_eq!(finding.suggested_fix.as_deref(), Some("Return early."));
    assert_eq!(finding.title, None);
}

#[test]
fn only_an_analyser_may_put_a_finding_outside_the_change() {
    for analyser in [true, false] {
        let outside = edited(
            finding("b.rs", "high", "Old."),
            &json!({"/outside_change": true}),
        );
        let extension = json!({"analyser": analyser, "unplaced_findings": [outside]});
        let record = parse(json!({"/findings/0/outside_change": true, "/countersign": extension}));
        let flags: Vec<_> = (record.unwrap().all_findings().map(|it| it.outside_change)).collect();
        assert_eq!(flags, [analyser; 2]);
    }
}

#[test]
fn the_gate_refuses_an_extension_that_validate_ignores() {
    for (extension, path) in [
        (json!("ada"), "$.countersign"),
        (json!({"format": 2, "more": []}), "$.countersign.format"),
        (json!({"format": 0}), "$.countersign.format"),
        (
            json!({"unplaced_finding": []}),
            "$.countersign.unplaced_finding",
        ),
        (
            json!({"unplaced_findings": [{}]}),
            "$.countersign.unplaced_findings[0]",
        ),
        (json!({"fingerprints": []}), "$.countersign.fingerprints"),
    ] {
        let edits = json!({"/countersign": extension});
        let text = edited(record("ada", COMMIT), &edits).to_string();
        let statuses = validate(text.as_bytes(), &NO_ROOTS).statuses;
        assert_eq!(statuses.contract_status, Outcome::Pass);
        assert!(statuses.issues[0].contains("quarantine"));
        assert_eq!(refused_at(edits), path);
    }
}

fn full_record() -> Value {
    let mut unplaced = finding("unknown", "odd", "Somewhere.");
    let extras =
        "title severity_original confidence suggested_fix rule behaviour check artifact patch";
    for key in extras.split(' ') {
        unplaced[key] = key.into();
    }
    unplaced["outside_change"] = true.into();
    let content = json!({"exact": "e", "substance": "s"});
    let extension = json!({
        "format": 1, "reviewer": "ada", "role": "parent", "analyser": true,
        "subject": {"repository": "r", "base": "b", "branch": "x", "head": "h", "content": content},
        "recorded_at": "2026-01-15T10:00:00Z", "fingerprints": {"src/a.rs": "f"},
        "unplaced_findings": [unplaced], "replaces": ["1"], "follows": ["2"],
        "observed_provider": "p", "observed_model": "m",
        "artifact_sha256": {"ada.log": "0"}, "next_step": "land",
    });
    let edits = json!({"/countersign": extension, "/reason": "r", "/checks/-": idle_check("SKIP")});
    edited(record("ada", COMMIT), &edits)
}

#[test]
fn a_record_is_written_as_it_was_read_and_meets_the_schema() {
    let schema = jsonschema::validator_for(Record::schema().as_value()).unwrap();
    let bare = json!({
        "/snapshot": {"state": "not_created", "sha256": "unknown", "files": []},
        "/findings": [], "/observed": unverified(), "/usage": "unknown", "/countersign": {"format": 1},
    });
    for json in [full_record(), edited(full_record(), &bare)] {
        let record = Record::parse(json.to_string().as_bytes()).unwrap();
        assert_eq!(record.to_json(), json);
        schema.validate(&json).unwrap();
    }
    assert!(schema.is_valid(&record("ada", COMMIT)));
    for edits in [
        json!({"/status": "done"}),
        json!({"/usage": GONE}),
        json!({"/snapshot/x": 1}),
    ] {
        assert!(!schema.is_valid(&edited(full_record(), &edits)), "{edits}");
    }
}

proptest! {
    #[test]
    fn damaged_input_is_placed_or_survives_a_round_trip(at: prop::sample::Index, byte: u8) {
        let mut bytes = full_record().to_string().into_bytes();
        *at.get_mut(&mut bytes) = byte;
        match Record::parse(&bytes) {
            Ok(record) => prop_assert_eq!(Record::parse(record.to_json().to_string().as_bytes()), Ok(record)),
            Err(invalid) => prop_assert!(invalid.position.is_some()),
        }
    }
}
