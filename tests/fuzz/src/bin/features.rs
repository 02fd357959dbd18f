//! The feature list: an edit changes one value of the right entry, as serde_json sees it.
#![no_main]

use countersign_fuzz::{landed, saved_on_windows};
use serde_json::Value;

fn marked(list: &[u8]) -> Option<Vec<u8>> {
    landed("A", list, b"active_subagents: [A]")?.feature_list
}

/// The object that holds each value that differs, with its key.
fn changes<'a>(before: &'a Value, after: &'a Value) -> Vec<(&'a Value, &'a str)> {
    match (before, after) {
        _ if before == after => Vec::new(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            let pairs = old.iter().zip(new);
            pairs.flat_map(|(old, new)| changes(old, new)).collect()
        }
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            let changed = old.iter().filter(|(key, value)| new[*key] != **value);
            let within = |(key, value): (&'a String, &'a Value)| match new[key] {
                Value::Array(_) | Value::Object(_) => changes(value, &new[key]),
                _ => vec![(after, key.as_str())],
            };
            changed.flat_map(within).collect()
        }
        _ => panic!("the list has changed its shape"),
    }
}

/// Whether some entry `A` is done for a reader that takes the last of a repeated key.
fn is_done(value: &Value) -> bool {
    let is_marked = value["passes"] == true || value["status"].is_string();
    let items = value.as_array().into_iter().flatten();
    let members = value.as_object().into_iter().flat_map(|it| it.values());
    (value["id"] == "A" && is_marked) || items.chain(members).any(is_done)
}

libfuzzer_sys::fuzz_target!(|list: &[u8]| {
    let Some(edited) = marked(list) else { return };
    assert_eq!(marked(&edited).as_ref(), Some(&edited));
    if let Some(saved) = saved_on_windows(list) {
        assert_eq!(marked(&saved), saved_on_windows(&edited));
    }
    let Ok(before) = serde_json::from_slice(list) else {
        return;
    };
    let after = serde_json::from_slice(&edited).unwrap();
    assert!(is_done(&after));
    match changes(&before, &after)[..] {
        [] => assert_eq!(edited, list),
        [(entry, "passes" | "status")] => assert_eq!(entry["id"], "A"),
        ref more => panic!("{more:?}"),
    }
});
