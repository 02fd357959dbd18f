use super::*;
use crate::harness::features::{check_schema, mark_done};

/// In `list`, `<old|new>` marks the one value that must change.
#[track_caller]
fn assert_marks(id: &str, feature: Option<&str>, list: &str) {
    let (head, rest) = list.split_once('<').unwrap();
    let (edit, tail) = rest.split_once('>').unwrap();
    let (old, new) = edit.split_once('|').unwrap();
    let (edited, _) = mark_done(format!("{head}{old}{tail}").as_bytes(), id, feature).unwrap();
    assert_eq!(text(edited), format!("{head}{new}{tail}"));
}

#[test]
fn only_the_entrys_own_value_changes() {
    for list in [
        "\u{feff}[ {\"passes\" :\t<false|true>,\r\n\"id\":1, \"n\": 1.50e0} ]",
        r#"[{"id": "1", "passes": <true|true>}]"#,
        r#"[{"id": "\u0031", "pa\u0073ses": <false|true>, "status": "open"}]"#,
        r#"{"id": 1, "passes": false, "a": {"b": [[{"id": 1, "passes": <false|true>}]]}}"#,
        r#"[{"id": 1, "steps": [{"id": 1}, {"passes": false}], "passes": <false|true>}]"#,
        r#"[{"id": 2, "depends_on": [{"id": 1, "passes": false}]}, {"id": 1, "passes": <false|true>}]"#,
        r#"[{"id": 1, "status": <"open"|"Done">}, {"id": 2, "status": "Done"}]"#,
        r#"[{"id": 1, "status": <"complete"|"complete">}]"#,
        r#"[{"id": 1, "s": [{"status": "done"}], "status": <null|"passing">}, {"status": "passing"}]"#,
    ] {
        assert_marks("1", None, list);
    }
    let unnumbered =
        r#"[{"name": "Go on", "passes": false}, {"name": "Go", "passes": <false|true>}]"#;
    assert_marks("slug", Some("Go"), unnumbered);
    assert_marks("slug", Some("7"), r#"[{"id": 7, "passes": <false|true>}]"#);
}

#[test]
fn a_refusal_says_where() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (list, said) in [
        (
            r#"[{"id": 10, "passes": false}]"#,
            "FEATURE_NOT_FOUND: no entry is \"1\"",
        ),
        (r#"{"id": 1, "passes": false}"#, "FEATURE_NOT_FOUND"),
        ("[{\"id\": 1, \"passes\": false},\n]", "line 2 column 1"),
        (r#"[{"id": 1, "passes": false}] x"#, "trailing characters"),
        (
            "[{\"id\": 1, \"passes\": false},\n{\"id\": \"1\", \"passes\": true}]",
            "lines 1 and 2",
        ),
        (
            r#"[{"id": 1, "passes": false, "passes": false}]"#,
            "`passes` twice",
        ),
        (
            r#"[{"id": 1, "passes": "false"}]"#,
            "no `passes` that is true or false",
        ),
        (r#"[{"id": 1, "status": "open"}]"#, "the word for done"),
        (&deep, "64 levels"),
    ] {
        let refusal = mark_done(list.as_bytes(), "1", None)
            .unwrap_err()
            .to_string();
        assert!(refusal.contains(said), "{refusal}");
    }
}

#[test]
fn a_schema_is_enforced() {
    let check = |schema: &str| check_schema(LIST.as_bytes(), schema.as_bytes(), "s.json");
    check(r#"{"items": {"required": ["id"]}}"#).unwrap();
    let refusal = check(r#"{"items": {"required": ["owner"]}}"#).unwrap_err();
    assert!(
        refusal.message.starts_with("\"/0\" does not meet s.json"),
        "{refusal}"
    );
    assert!(
        check(r#"{"type": 5}"#)
            .unwrap_err()
            .message
            .contains("cannot be used")
    );
}

#[test]
fn a_conflict_keeps_what_both_sides_added() {
    let list = |entries: &[(&str, bool)]| {
        let entry =
            |(id, passes): &(&str, bool)| format!("\n  {{\"id\": \"{id}\", \"passes\": {passes}}}");
        format!(
            "[{}\n]",
            entries.iter().map(entry).collect::<Vec<_>>().join(",")
        )
    };
    let base = list(&[("A", false)]);
    let ours = list(&[("A", true), ("B", false)]);
    let join = |theirs: &str| joined(Part::FeatureList, &base, &ours, theirs);
    assert_eq!(
        join(&list(&[("C", false), ("A", false), ("D", false)])),
        Some(list(&[
            ("A", true),
            ("B", false),
            ("C", false),
            ("D", false)
        ]))
    );
    assert_eq!(
        join(&base.replace("false", "false, \"note\": 1")),
        Some(ours.replace("true", "true, \"note\": 1"))
    );
    assert_eq!(join(&list(&[("A", false), ("B", true)])), None);
    assert_eq!(join("[]"), None);
}
