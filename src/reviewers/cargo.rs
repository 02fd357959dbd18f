//! Cargo's JSON messages, as `cargo clippy --message-format json` prints them.

use std::collections::HashSet;
use std::iter::successors;

use serde_json::Value;

use super::json::{Lenient, Stream};
use super::reading::rated;
use super::{Cause, Failure, Reading, Roots, place};
use crate::contract::{Finding, Place};

pub fn read(stream: &Stream, roots: &Roots) -> Reading {
    let mut reading = Reading::default();
    let (mut success, mut crashed, mut has_errors) = (None, false, false);
    // A file that belongs to several targets is reported once for each.
    let mut reported = HashSet::new();
    for event in stream.events() {
        let message = &event["message"];
        if event["reason"] == "build-finished" {
            success = Some(event["success"] == true && success != Some(false));
        } else if event["reason"] == "compiler-message" {
            crashed |= message["level"] == "error: internal compiler error";
            if !is_summary(message) && reported.insert(identity(message)) {
                has_errors |= message["level"] == "error";
                reading.findings.push(finding(message, roots));
            }
        }
    }
    let error = |detail| Some(Failure::new(Cause::Error, detail));
    reading.failure = match success {
        None => Reading::cut_before("`build-finished` message").failure,
        _ if crashed => error("the compiler crashed"),
        Some(false) if !has_errors => error("the build failed with no error in the code"),
        _ => None,
    };
    reading.stopped_at_errors = success == Some(false);
    reading.explains_exit_code = reading.stopped_at_errors;
    reading
}

/// Lines such as "aborting due to 2 previous errors", which point at nothing.
fn is_summary(message: &Value) -> bool {
    message["spans"].items().is_empty() && message["code"].is_null()
}

fn identity(message: &Value) -> String {
    format!("{}{}", message["message"], message["spans"])
}

fn finding(message: &Value, roots: &Roots) -> Finding {
    let help = message["children"].items().iter();
    let mut help = help.filter(|child| child["level"] == "help");
    Finding {
        place: place_of(message, roots),
        rule: message["code"]["code"].word(),
        suggested_fix: help.find_map(suggestion),
        ..rated(message["level"].word(), message["message"].word())
    }
}

fn suggestion(help: &Value) -> Option<String> {
    let words = help["message"].text()?;
    let mut spans = help["spans"].items().iter();
    let replacement = spans.find_map(|span| span["suggested_replacement"].as_str())?;
    Some(match replacement {
        "" => words.to_owned(),
        _ => format!("{words}: `{replacement}`"),
    })
}

/// The primary span or, inside a macro, the call that the user wrote.
fn place_of(message: &Value, roots: &Roots) -> Option<Place> {
    let mut spans = message["spans"].items().iter();
    let primary = spans.find(|span| span["is_primary"] == true);
    let span = successors(primary, |span| span["expansion"].get("span")).last()?;
    let lines = place::range(
        span["line_start"].position(),
        span["line_end"].position(),
        span["column_end"].position(),
    );
    roots.place(span["file_name"].text()?, lines)
}
