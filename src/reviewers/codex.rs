//! Codex CLI: the events of `exec --json`, ending in a findings document or a review in prose.

use serde_json::Value;

use super::json::{Lenient, Stream};
use super::reading::rated;
use super::{Cause, Reading, Roots, Seen, Spent, document};
use crate::contract::{Finding, is_text};

pub fn read_exec(stream: &Stream, roots: &Roots) -> Reading {
    Run::of(stream).read(|text| document::read_text(text, roots))
}

pub fn read_review(stream: &Stream, roots: &Roots) -> Reading {
    Run::of(stream).read(|text| read_prose(text, roots))
}

/// Whether it finished in prose, which `exec` and `review` read in opposite ways.
pub fn ends_in_prose(stream: &Stream) -> bool {
    let run = Run::of(stream);
    run.closing["type"] == "turn.completed" && document::find(&run.answer).is_none()
}

#[derive(Default)]
struct Run {
    closing: Value,
    answer: String,
    rerouted_to: Option<String>,
    tokens: f64,
}

impl Run {
    fn of(stream: &Stream) -> Self {
        let mut run = Self::default();
        for event in stream.events() {
            let item = &event["item"];
            match (event["type"].as_str(), item["type"].as_str()) {
                (Some("turn.started"), _) => (run.closing, run.answer) = Default::default(),
                (Some("turn.failed"), _) => run.closing = event,
                (Some("turn.completed"), _) => {
                    run.tokens = event["usage"].total_of(&["input_tokens", "output_tokens"]);
                    run.closing = event;
                }
                (Some("item.completed"), Some("agent_message")) => {
                    run.answer = item["text"].word().unwrap_or_default();
                }
                (_, Some("error")) => run.rerouted_to = reroute(item).or(run.rerouted_to),
                _ => {}
            }
        }
        run
    }

    fn read(self, read_answer: impl FnOnce(&str) -> Reading) -> Reading {
        let reading = match self.closing["type"].as_str() {
            Some("turn.completed") => read_answer(&self.answer),
            Some(_) => Reading::failed(Cause::Error, self.closing["error"].message()),
            None => Reading::cut_before("`turn.completed` event"),
        };
        let seen = Seen::model(self.rerouted_to.as_deref(), "model rerouted");
        reading.metered(seen, Spent::tokens(self.tokens))
    }
}

/// The B of `model rerouted: A -> B (reason)`.
fn reroute(item: &Value) -> Option<String> {
    let route = item["message"].text()?.strip_prefix("model rerouted: ")?;
    let (_, served) = route.split_once(" -> ")?;
    served.split_whitespace().next().map(str::to_owned)
}

fn read_prose(text: &str, roots: &Roots) -> Reading {
    let gave_up = ["Review was interrupted", "Reviewer failed to output"];
    if gave_up.iter().any(|s| text.trim_start().starts_with(s)) {
        return Reading::failed(Cause::Error, text);
    }
    if !is_text(text) {
        return Reading::failed(Cause::Unreadable, "the review has no final message");
    }
    let mut lines = text.lines();
    if !lines.any(|line| matches!(line.trim(), "Review comment:" | "Full review comments:")) {
        // Codex passes on an answer that it could not parse, which may still list findings.
        return match document::find(text) {
            None if !text.contains("\"findings\":") => Reading::default(),
            found => document::read(&found.unwrap_or_default(), roots),
        };
    }
    let mut comments: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in lines {
        match (line.strip_prefix("- "), comments.last_mut()) {
            (Some(head), _) if opens_comment(head) => comments.push((head, Vec::new())),
            (_, Some((_, body))) => body.push(line.strip_prefix("  ").unwrap_or(line)),
            (_, None) => {}
        }
    }
    if comments.is_empty() {
        let detail = "the review announces comments, but none can be read";
        return Reading::failed(Cause::Unreadable, detail);
    }
    let findings = comments
        .iter()
        .map(|(head, body)| comment(head, body, roots));
    Reading {
        findings: findings.collect(),
        ..Reading::default()
    }
}

fn opens_comment(head: &str) -> bool {
    head.contains(" — ") || document::priority_tag(head).is_some()
}

fn comment(head: &str, body: &[&str], roots: &Roots) -> Finding {
    let (title, place) = head.rsplit_once(" — ").unwrap_or((head, ""));
    let plain = Some(document::untagged(title)).filter(|title| is_text(title));
    let body = Some(body.join("\n").trim().to_owned()).filter(|body| is_text(body));
    Finding {
        place: roots.file_line(place),
        title: plain.clone(),
        ..rated(document::priority_tag(title), body.or(plain))
    }
}
