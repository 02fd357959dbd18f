use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::harness::features::mark_done;
use crate::harness::state::without;

const STATE: &str =
    "- **active_subagents**: [B, 'A'，C] # x\r\nactive_subagents:\n  - A\n  - \"D\" # y\nend: 1\n";
const FEATURES: &str = r#"{"f": [{"id": "B", "passes": true, "s": [{"passes": false}]},
    {"id": "A", "name": "é\u00e9", "passes": false}]}"#;
const REPORT: &str = "- [x] Feature complete\n| 测试通过 | 7/7 ✅ |\nClean state: CLEAN\n";
const PIECES: [&str; 20] = [
    "\n",
    "\r",
    " ",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "'",
    ",",
    "，",
    ":",
    "# ",
    "- ",
    "A",
    "\u{feff}",
    "`",
    "9/",
    "<!--",
    "active_subagents:",
];

/// `sample` with a few runs of bytes cut out or replaced.
fn mangled(sample: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        4 => select(&PIECES[..]).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => prop::collection::vec(any::<u8>(), 0..3),
    ];
    prop::collection::vec((any::<Index>(), 0..4_usize, piece), 0..4).prop_map(move |edits| {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, cut, piece) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + cut), piece);
        }
        bytes
    })
}

fn is_subsequence(part: &[u8], whole: &[u8]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|byte| whole.any(|other| other == byte))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn a_denial_refuses_whatever_follows(report in mangled(REPORT)) {
        let _ = (check_result(&report), read_status(&report));
        prop_assert!(check_result(&[b"Tests passed: no\n", &report[..]].concat()).is_err());
    }

    #[test]
    fn only_one_false_becomes_true(list in mangled(FEATURES)) {
        if let Ok((edited, _)) = mark_done(&list, "A", None) {
            let list = text(list);
            let (head, tail) = list.rsplit_once("false").unwrap();
            prop_assert_eq!(text(edited), format!("{head}true{tail}"));
        }
    }

    #[test]
    fn only_one_id_leaves_the_state(state in mangled(STATE)) {
        let edited = without(&state, |id| id == "A");
        let mut others = active_subagents(&state);
        others.retain(|id| id != "A");
        prop_assert_eq!(active_subagents(&edited), others);
        let mut kept = edited;
        kept.retain(|byte| !b" []".contains(byte));
        prop_assert!(is_subsequence(&kept, &state));
    }

    #[test]
    fn the_log_gains_exactly_one_line(log in mangled(REPORT), details in "\\PC*\n?") {
        let line = log::Line { kind: log::Kind::Error("X"), id: &details, head: "abc", details: &details };
        let longer = line.append_to(&log, change("A").time);
        let added = text(longer.strip_prefix(&log[..]).unwrap());
        prop_assert_eq!(added.trim().lines().count(), 1);
        prop_assert!(line.is_in(&longer) && !line.is_in(&log));
    }

    #[test]
    fn joining_lists_never_undoes_a_completion(theirs in mangled(FEATURES)) {
        let (ours, _) = mark_done(FEATURES.as_bytes(), "A", None).unwrap();
        if let Some(list) = reconcile(Part::FeatureList, FEATURES.as_bytes(), &ours, &theirs) {
            prop_assert_eq!(&mark_done(&list, "A", None).unwrap().0, &list);
        }
    }

    #[test]
    fn any_two_edits_are_read_without_a_panic(ours in mangled(STATE), theirs in mangled(STATE)) {
        let policy = HarnessPolicy::default();
        for part in Part::ALL {
            let base = STATE.as_bytes();
            let _ = reconcile(part, base, &ours, &theirs);
            prop_assert_eq!(reconcile(part, base, &ours, base), Some(ours.clone()));
            let path = part.path(&policy).unwrap();
            let _ = tampering(&policy, path, Some(&ours), Some(&theirs));
        }
    }
}
