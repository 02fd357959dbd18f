//! reviewdog's diagnostics, as one document or one a line.

use serde_json::Value;

use super::json::{self, Fields, Lenient, Stream};
use super::reading::rated;
use super::{Cause, Failure, Reading, Roots, place};
use crate::contract::Finding;

pub fn read_document(stream: &Stream, roots: &Roots) -> Reading {
    if stream.values.is_empty() {
        return Reading::cut_before("complete rdjson document");
    }
    read_lines(stream, roots)
}

pub fn read_lines(stream: &Stream, roots: &Roots) -> Reading {
    let mut reading = Reading::default();
    let mut all_read = !stream.has_prose;
    for value in &stream.values {
        let fields = Fields::of(value);
        let Some(report) = fields.as_ref().filter(|fields| is_report(fields)) else {
            let finding = diagnostic(&json::parse(value), None, roots);
            all_read &= finding.is_some();
            reading.findings.extend(finding);
            continue;
        };
        let fallback = severity(&report.value("severity"));
        let entries = report.items("diagnostics");
        all_read &= entries.is_some() || report.value("diagnostics").is_null();
        for entry in entries.unwrap_or_default() {
            let finding = diagnostic(&json::parse(entry), fallback.as_ref(), roots);
            all_read &= finding.is_some();
            reading.findings.extend(finding);
        }
    }
    // The format has no failure field: a stack trace among the lines is all that a crash leaves.
    if stream.cut {
        reading.failure = Some(Failure::new(Cause::Truncated, "the last line is cut"));
    } else if !all_read {
        let detail = "the output holds something other than reviewdog diagnostics";
        reading.failure = Some(Failure::new(Cause::Unreadable, detail));
    }
    reading
}

/// Protocol buffers leave an empty list out, so a clean report may have no `diagnostics`.
fn is_report(fields: &Fields) -> bool {
    let mut keys = fields.0.keys();
    fields.has("diagnostics") || keys.all(|key| key == "source" || key == "severity")
}

fn severity(value: &Value) -> Option<String> {
    let word = value.word()?;
    match word.to_ascii_uppercase().as_str() {
        "0" | "UNKNOWN_SEVERITY" => None,
        "1" => Some("ERROR".into()),
        "2" => Some("WARNING".into()),
        "3" => Some("INFO".into()),
        _ => Some(word),
    }
}

fn diagnostic(entry: &Value, fallback: Option<&String>, roots: &Roots) -> Option<Finding> {
    entry.get("message").or(entry.get("location"))?;
    let location = &entry["location"];
    let (start, end) = (&location["range"]["start"], &location["range"]["end"]);
    let lines = place::range(
        start["line"].position(),
        end["line"].position(),
        end["column"].position(),
    );
    let word = severity(&entry["severity"]).or_else(|| fallback.cloned());
    let path = location["path"].text();
    Some(Finding {
        place: path.and_then(|path| roots.place(path, lines)),
        rule: entry["code"]["value"].word(),
        suggested_fix: entry["suggestions"][0]["text"].word(),
        ..rated(word, entry["message"].word())
    })
}
