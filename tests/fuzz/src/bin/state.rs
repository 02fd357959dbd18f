//! The state file: a landing takes one id off the list, and writes nothing but `[]`.
#![no_main]

use countersign::harness::active_subagents;
use countersign_fuzz::{landed, saved_on_windows};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|state: &[u8]| {
    let active = active_subagents(state);
    if let Some(saved) = saved_on_windows(state) {
        assert_eq!(active_subagents(&saved), active);
    }
    for id in active.iter().take(3) {
        let list = json!([{"id": id, "passes": false}]).to_string();
        let edited = landed(id, list.as_bytes(), state).unwrap().state.unwrap();
        let mut others = active.clone();
        others.retain(|other| other != id);
        assert_eq!(active_subagents(&edited), others, "without {id:?}");

        let mut before = state.iter();
        let mut kept = edited.iter().filter(|byte| !b" []".contains(byte));
        assert!(kept.all(|byte| before.any(|it| it == byte)));
    }
});
