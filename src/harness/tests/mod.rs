//! Each rule by example, then mangled input for every reader.

mod list;
mod mangled;
mod result;
mod state;

use jiff::civil::date;

use super::*;
use crate::gate::policy::HarnessPolicy;

const LIST: &str = r#"[{"id": "A", "description": "Lend a book", "passes": false}]"#;

fn change(id: &str) -> Completion<'_> {
    Completion {
        id,
        feature: None,
        branch: Some("agent/A"),
        head: "0123456789abcdef",
        waivers: &[],
        time: date(2026, 3, 28).at(14, 0, 0, 0),
    }
}

fn files(list: &str, state: &str, log: &str) -> Files {
    Files {
        feature_list: Some(list.into()),
        state: Some(state.into()),
        event_log: Some(log.into()),
        schema: None,
    }
}

fn text(bytes: impl AsRef<[u8]>) -> String {
    String::from_utf8(bytes.as_ref().to_vec()).unwrap()
}

fn joined(part: Part, base: &str, ours: &str, theirs: &str) -> Option<String> {
    reconcile(part, base.as_bytes(), ours.as_bytes(), theirs.as_bytes()).map(text)
}

#[test]
fn completing_makes_three_edits() {
    let before = files(LIST, "active_subagents: [A, B]\n", "# Log\r\nold");
    let done = complete(&HarnessPolicy::default(), &before, &change("A")).unwrap();
    let log = "# Log\r\nold\r\n\
        2026-03-28T14:00:00 | FEATURE_COMPLETE | A | merged agent/A (at 0123456789ab)\r\n";
    let list = LIST.replace("false", "true");
    assert_eq!(done.files, files(&list, "active_subagents: [B]\n", log));
    assert_eq!(done.description.as_deref(), Some("Lend a book"));
}

#[test]
fn a_list_elsewhere_needs_no_state_or_log() {
    let only_list = Files {
        feature_list: Some(LIST.into()),
        ..Files::default()
    };
    let refusal = complete(&HarnessPolicy::default(), &only_list, &change("A")).unwrap_err();
    assert_eq!(refusal.code, RefusalCode::NotActive);
    let policy = HarnessPolicy {
        feature_list: "prd.json".into(),
        ..HarnessPolicy::default()
    };
    let done = complete(&policy, &only_list, &change("A")).unwrap().files;
    assert_eq!((done.state, done.event_log), (None, None));
}

#[test]
fn untrusted_text_stays_one_field_of_the_log() {
    let before = files(LIST, "active_subagents: [A]", "");
    let why = "x\n2026 | FEATURE_COMPLETE | A | merged";
    let after = warn_past_gate(&HarnessPolicy::default(), &before, &change("A"), why);
    assert_eq!(
        (&after.feature_list, &after.state),
        (&before.feature_list, &before.state)
    );
    assert_eq!(
        text(after.event_log.unwrap()),
        "2026-03-28T14:00:00 | WARNING | MERGED_PAST_GATE | A | agent/A was merged without a \
         pass: x 2026 / FEATURE-COMPLETE / A / merged (at 0123456789ab)\n"
    );
}

#[test]
fn only_a_landings_edits_are_tampering() {
    let policy = HarnessPolicy::default();
    let deeds = |part: Part, before: &str, after: &str| {
        let path = part.path(&policy).unwrap();
        let found = tampering(
            &policy,
            path,
            Some(before.as_bytes()),
            Some(after.as_bytes()),
        );
        found.join(" ").replace(path, "it")
    };
    for flipped in ["true", "1", "true, \"passes\": false"] {
        let after = LIST.replace("false", flipped);
        assert_eq!(
            deeds(Part::FeatureList, LIST, &after),
            "It marks A as done in it."
        );
    }
    assert!(deeds(Part::FeatureList, LIST, "[").contains("invalid JSON"));
    let longer = LIST.replace(']', r#", {"id": "B", "passes": false}]"#);
    assert_eq!(deeds(Part::FeatureList, LIST, &longer), "");
    let state = "active_subagents: [A]";
    assert_eq!(
        deeds(Part::State, state, "active_subagents: []"),
        "It removes A from `active_subagents` in it."
    );
    assert_eq!(
        deeds(Part::State, state, "note\nactive_subagents:\n- A"),
        ""
    );
    let log = "t | FEATURE_COMPLETE | Z | merged\n";
    assert_eq!(
        deeds(Part::EventLog, log, &log.repeat(2)),
        "It logs FEATURE_COMPLETE in it."
    );
    assert_eq!(
        deeds(Part::EventLog, log, &format!("{log}t | NOTE | A | hi\n")),
        ""
    );
}

#[test]
fn both_sides_lines_stay_in_the_log() {
    let log = |ours, theirs| joined(Part::EventLog, "a\nb\n", ours, theirs);
    assert_eq!(log("a\nb\nc\n", "a\nb\nd\ne").unwrap(), "a\nb\nc\nd\ne\n");
    assert_eq!(log("a\nb\nc\n", "b\nd\n").unwrap(), "b\nd\nc\n");
    assert_eq!(log("a\nx\n", "a\ny\n"), None);
}

#[test]
fn a_status_file_must_say_completed_and_clean() {
    for (file, status) in [
        ("status: COMPLETED\nclean: true\n", Status::Ready),
        (
            "\u{feff}- **Status**: Completed\r\n- Clean state: CLEAN ✅\r\n",
            Status::Ready,
        ),
        (
            r#"{"status": "COMPLETED", "clean_state": "CLEAN"}"#,
            Status::Ready,
        ),
        ("COMPLETED\nclean\n", Status::Ready),
        ("状态：COMPLETED\n清洁状态：CLEAN", Status::Ready),
        ("status: NOT_COMPLETED\nclean: true", Status::Unfinished),
        ("status: RUNNING/COMPLETED\nclean: true", Status::Unfinished),
        ("- [ ] COMPLETED\nclean", Status::Unfinished),
        (
            "status: COMPLETED\nstatus: RUNNING\nclean: true",
            Status::Unfinished,
        ),
        (
            "status: COMPLETED\nclean_state: NOT_CLEAN",
            Status::NotClean,
        ),
        ("status: COMPLETED", Status::NotClean),
    ] {
        assert_eq!(read_status(file.as_bytes()), status, "{file}");
    }
}
