//! The worker-result contract: one sound document, then one change to it at a time.

mod commands;
mod envelope;
mod record;
mod tally;

use countersign::digest::sha256;
use countersign::flow::disk::Roots;
use countersign_kit::finding;
use serde_json::{Value, json};

const NO_ROOTS: Roots = Roots {
    source: None,
    artifacts: None,
};
const SOURCE: &str = "fn a() {}\n";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// As a new value in [`edited`], takes the key away.
const GONE: &str = "<gone>";

fn hash(value: &Value) -> String {
    sha256(value.to_string())
}

fn entry(path: &str, content: &str) -> Value {
    json!({"path": path, "sha256": sha256(content), "bytes": content.len()})
}

fn snapshot(commit: &str, files: &[Value]) -> Value {
    let digest = hash(&json!({"base_commit": commit, "files": files}));
    json!({"state": "captured", "sha256": digest, "files": files})
}

fn unverified() -> Value {
    json!({"provider": "unknown", "model": "unknown", "source": "unknown", "verification": "unknown"})
}

/// A passing record whose provider is `name` and whose one artifact is `NAME.log`.
fn record(name: &str, commit: &str) -> Value {
    let log = format!("{name}.log");
    json!({
        "task_id": "T-1",
        "goal": "Review a()",
        "base_commit": commit,
        "snapshot": snapshot(commit, &[entry("src/a.rs", SOURCE)]),
        "requested": {"provider": name, "model": "m"},
        "observed": {
            "provider": name,
            "model": "m",
            "source": format!("{log}#model"),
            "verification": "provider_response",
        },
        "status": "completed",
        "findings": [finding("src/a.rs:1", "high", "a() does nothing.")],
        "checks": [{"command": "test", "outcome": "PASS", "exit_code": 0, "raw_artifact": log}],
        "artifacts": [log],
        "open_questions": [],
        "usage": {"duration_ms": 1.5, "tokens": 7, "cost_usd": null, "method": "log", "source": log},
    })
}

/// `document` with each JSON pointer in the object `edits` set. `-` appends to an array.
fn edited(mut document: Value, edits: &Value) -> Value {
    for (pointer, value) in edits.as_object().unwrap() {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match document.pointer_mut(parent).expect(pointer) {
            Value::Array(items) if key == "-" => items.push(value.clone()),
            Value::Array(items) if value == GONE => drop(items.remove(key.parse().unwrap())),
            Value::Array(items) => items[key.parse::<usize>().unwrap()] = value.clone(),
            Value::Object(members) if value == GONE => drop(members.remove(key).expect(pointer)),
            object => object[key] = value.clone(),
        }
    }
    document
}

/// How messages write a JSON pointer.
fn path_of(pointer: &str) -> String {
    let step = |part: &str| match part.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{part}"),
    };
    format!(
        "${}",
        pointer.split('/').skip(1).map(step).collect::<String>()
    )
}
