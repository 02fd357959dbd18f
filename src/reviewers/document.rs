//! The findings document that a model answers with.

use serde_json::Value;

use super::json::{self, Lenient};
use super::place::{self, Roots};
use super::reading::{Cause, Reading, rated};
use crate::contract::{Finding, Place, is_text};

pub fn read_text(text: &str, roots: &Roots) -> Reading {
    read(&find(text).unwrap_or_default(), roots)
}

pub fn is_document(value: &Value) -> bool {
    value["findings"].is_array()
}

/// The whole text, or else its last fenced block that is a findings document.
pub fn find(text: &str) -> Option<Value> {
    let text = json::repair(text);
    let document = |text: &str| serde_json::from_str(text).ok().filter(is_document);
    document(&text).or_else(|| {
        let blocks = fenced_blocks(&text);
        let mut numbered = blocks.iter().enumerate().rev();
        let (at, found) = numbered.find_map(|(at, block)| Some((at, document(block)?)))?;
        // An empty example must not stand in for a later answer that is broken.
        let is_broken = |block: &&str| {
            block.contains("\"findings\"") && serde_json::from_str::<Value>(block).is_err()
        };
        let is_example = found["findings"].items().is_empty() && blocks[at..].iter().any(is_broken);
        (!is_example).then_some(found)
    })
}

pub fn read(document: &Value, roots: &Roots) -> Reading {
    if !is_document(document) {
        let detail = "the answer holds no JSON object with a `findings` array";
        return Reading::failed(Cause::Unreadable, detail);
    }
    if let Some(detail) = own_failure(document) {
        return Reading::failed(Cause::Error, detail);
    }
    let mut findings = Vec::new();
    for (index, entry) in document["findings"].items().iter().enumerate() {
        findings.push(match entry {
            Value::Object(_) => finding(entry, roots),
            Value::String(_) => rated(entry.text().and_then(priority_tag), entry.word()),
            _ => {
                let detail = format!("findings[{index}] of the answer is not an object");
                return Reading::failed(Cause::Unreadable, detail);
            }
        });
    }
    let questions = document["open_questions"].items().iter();
    Reading {
        findings,
        open_questions: questions.filter_map(Lenient::word).collect(),
        next_step: document["next_step"].word(),
        ..Reading::default()
    }
}

/// An empty list beside an error is no clean review. With findings, "failed" may be its verdict.
fn own_failure(document: &Value) -> Option<String> {
    const FAILED: [&str; 5] = ["error", "failed", "failure", "incomplete", "timeout"];
    let (error, status) = (field(document, "error"), field(document, "status").text());
    let error = error
        .is_object()
        .then(|| error.message())
        .or(error.text().map(str::to_owned));
    let status = status.filter(|it| FAILED.iter().any(|word| word.eq_ignore_ascii_case(it)));
    let failure = error.or(status.map(|it| format!("the answer's status is {it}")));
    failure.filter(|_| document["findings"].items().is_empty())
}

/// Joins the text blocks of one message: a sentence may span two, but a fence needs its own line.
pub fn join<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> String {
    let mut text = String::new();
    for block in blocks
        .into_iter()
        .filter_map(|block| block["text"].as_str())
    {
        if block.starts_with("```") || text.ends_with("```") {
            text.push('\n');
        }
        text.push_str(block);
    }
    text
}

/// The same for the blocks whose `type` is `text`.
pub fn text_of(blocks: &Value) -> String {
    join(
        blocks
            .items()
            .iter()
            .filter(|block| block["type"] == "text"),
    )
}

/// Fences count at any indentation and inside HTML tags, where Markdown proper would hide them.
fn fenced_blocks(text: &str) -> Vec<&str> {
    let mut blocks = Vec::new();
    let mut open: Option<(&str, usize)> = None;
    let mut offset = 0;
    for raw in text.split_inclusive('\n') {
        let line = raw.trim();
        let label = line.trim_start_matches(['`', '~']);
        let fence = &line[..line.len() - label.len()];
        match open {
            None if fence.len() >= 3 && !label.contains('`') => {
                open = Some((fence, offset + raw.len()));
            }
            Some((opening, start)) if label.is_empty() && fence.starts_with(opening) => {
                blocks.push(&text[start..offset]);
                open = None;
            }
            _ => {}
        }
        offset += raw.len();
    }
    blocks.extend(open.map(|(_, start)| text[start..].trim_end().trim_end_matches('`')));
    blocks
}

/// A field in any letter case: `"Severity": "critical"` must not read as no severity.
fn field<'a>(entry: &'a Value, key: &str) -> &'a Value {
    let any_case = || Some(entry.entries().find(|e| e.0.eq_ignore_ascii_case(key))?.1);
    entry.get(key).or_else(any_case).unwrap_or(&Value::Null)
}

fn finding(entry: &Value, roots: &Roots) -> Finding {
    let first = |keys: &[&str]| keys.iter().find_map(|key| words(field(entry, key)));
    let title = first(&["title"]);
    let word = first(&["severity", "priority"]).or_else(|| priority_tag(title.as_deref()?));
    let evidence = first(&["evidence", "body", "description", "message"]);
    let rated = rated(word, evidence.or_else(|| title.clone()));
    Finding {
        place: place_of(entry, roots),
        title: title.as_deref().map(untagged),
        limitations: first(&["limitations"]).unwrap_or_else(|| rated.limitations.clone()),
        confidence: first(&["confidence", "confidence_score"]),
        suggested_fix: first(&["suggested_fix", "suggestion", "fix"]),
        behaviour: first(&["behaviour", "behavior"]),
        ..rated
    }
}

/// A list or an object where text was asked for is kept as its JSON.
fn words(value: &Value) -> Option<String> {
    match value {
        Value::Array(_) | Value::Object(_) => Some(value.to_string()),
        _ => value.word(),
    }
}

fn place_of(entry: &Value, roots: &Roots) -> Option<Place> {
    let by_file = || {
        let file = field(entry, "file")
            .text()
            .or(field(entry, "path").text())?;
        let line = field(entry, "line");
        match place::lines(line.position(), field(entry, "end_line").position()) {
            Some(lines) => roots.place(file, Some(lines)),
            None => {
                let range = line
                    .text()
                    .and_then(|text| Place::parse(&format!("a:{text}")));
                let named = roots.file_line(file)?;
                let lines = range.and_then(|range| range.lines).or(named.lines);
                Some(Place { lines, ..named })
            }
        }
    };
    let by_location = || {
        let location = field(entry, "code_location");
        let range = &location["line_range"];
        let lines = place::lines(range["start"].position(), range["end"].position());
        roots.place(location["absolute_file_path"].text()?, lines)
    };
    by_file()
        .or_else(|| roots.file_line(field(entry, "file_line").text()?))
        .or_else(by_location)
}

/// The `P1` of a title that opens with `[P1]`.
pub fn priority_tag(title: &str) -> Option<String> {
    let (tag, _) = title.trim_start().strip_prefix('[')?.split_once(']')?;
    let digits = tag.strip_prefix(['P', 'p'])?;
    (!digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit())).then(|| tag.to_owned())
}

pub fn untagged(title: &str) -> String {
    let rest = priority_tag(title).and(title.split_once(']'));
    let rest = rest.map(|(_, rest)| rest.trim());
    rest.filter(|rest| is_text(rest))
        .unwrap_or(title)
        .to_owned()
}
