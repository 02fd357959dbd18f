//! A subagent's status file, in layouts that have one: it must say COMPLETED and clean.

use serde_json::Value;

use super::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// COMPLETED, and clean.
    Ready,
    /// It does not say COMPLETED, or not only that.
    Unfinished,
    /// COMPLETED, but it does not say that its state is clean.
    NotClean,
}

const STATUS_KEYS: [&str; 4] = ["status", "state", "状态", "执行状态"];
const CLEAN_KEYS: [&str; 4] = ["clean", "cleanstate", "isclean", "清洁状态"];

/// Reads a JSON object, or lines of `key: value` or of one word, in Markdown or YAML.
pub fn read_status(bytes: &[u8]) -> Status {
    let (mut completed, mut clean) = (Vec::new(), Vec::new());
    for (key, value) in pairs(bytes) {
        let (key, value) = (word(&key), word(&value));
        let is_status = STATUS_KEYS.contains(&key.as_str());
        match value.as_str() {
            _ if CLEAN_KEYS.contains(&key.as_str()) => {
                clean.push(["clean", "true", "yes", "是"].contains(&value.as_str()));
            }
            "clean" | "notclean" | "dirty" if is_status || key.is_empty() => {
                clean.push(value == "clean");
            }
            "completed" if key.is_empty() => completed.push(true),
            _ if is_status => completed.push(value == "completed"),
            _ => {}
        }
    }
    let holds = |answers: &[bool]| !answers.is_empty() && !answers.contains(&false);
    match (holds(&completed), holds(&clean)) {
        (true, true) => Status::Ready,
        (true, false) => Status::NotClean,
        (false, _) => Status::Unfinished,
    }
}

fn pairs(bytes: &[u8]) -> Vec<(String, String)> {
    let body = bytes.strip_prefix(text::BOM.as_bytes()).unwrap_or(bytes);
    if let Ok(Value::Object(object)) = serde_json::from_slice(body) {
        let pair = |(key, value): (String, Value)| (key, value.to_string());
        return object.into_iter().map(pair).collect();
    }
    let lines = text::uncommented(bytes).map(|(_, line)| String::from_utf8_lossy(line.text));
    lines
        .filter(|line| !line.trim_start().starts_with('>'))
        .map(|line| {
            let line = line.trim().trim_start_matches('|');
            let (key, value) = line.split_once([':', '：', '=', '|']).unwrap_or(("", line));
            let value = value.split_once(" #").map_or(value, |(value, _)| value);
            (key.to_owned(), value.to_owned())
        })
        .collect()
}

/// The letters alone, and the signs that deny them: `**Clean_State**` is `cleanstate`.
fn word(text: &str) -> String {
    let text = text.to_lowercase().replace("[x]", "");
    let counts = |c: &char| c.is_alphabetic() || "❌[{".contains(*c);
    text.chars().filter(counts).collect()
}
