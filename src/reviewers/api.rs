//! The bodies of Anthropic's Messages API, and of OpenAI's Responses and Chat Completions APIs.

use serde_json::Value;

use super::json::{Lenient, Stream};
use super::{Cause, Reading, Roots, Seen, Spent, document};
use crate::contract::Verification;

pub fn read_anthropic(stream: &Stream, roots: &Roots) -> Reading {
    let Some(body) = stream.last_object() else {
        return Reading::cut_before("complete response body");
    };
    let reading = match body["stop_reason"].as_str() {
        Some("end_turn" | "stop_sequence") => {
            document::read_text(&document::text_of(&body["content"]), roots)
        }
        Some("max_tokens" | "model_context_window_exceeded") => out_of_tokens(),
        other => stopped(&body, other),
    };
    let tokens = body["usage"].total_of(&[
        "input_tokens",
        "output_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ]);
    reading.metered(seen(&body, "anthropic"), Spent::tokens(tokens))
}

pub fn read_openai(stream: &Stream, roots: &Roots) -> Reading {
    let Some(body) = stream.last_object() else {
        return Reading::cut_before("complete response body");
    };
    let reading = match body.get("choices") {
        Some(choices) => chat(&body, &choices[0], roots),
        None => response(&body, roots),
    };
    let tokens = body["usage"]["total_tokens"].amount();
    reading.metered(seen(&body, "openai"), Spent::tokens(tokens))
}

fn chat(body: &Value, choice: &Value, roots: &Roots) -> Reading {
    let (refusal, content) = (&choice["message"]["refusal"], &choice["message"]["content"]);
    match choice["finish_reason"].as_str() {
        Some("length") => out_of_tokens(),
        _ if refusal.text().is_some() => refused(refusal),
        Some("stop") => {
            let text = content.word().unwrap_or_else(|| document::text_of(content));
            document::read_text(&text, roots)
        }
        other => stopped(body, other),
    }
}

fn response(body: &Value, roots: &Roots) -> Reading {
    let output = body["output"].items().iter();
    let mut messages = output.filter(|item| item["type"] == "message");
    let mut parts = messages.clone().flat_map(|item| item["content"].items());
    let cut_by = body["incomplete_details"]["reason"].as_str();
    if cut_by == Some("max_output_tokens") {
        out_of_tokens()
    } else if let Some(part) = parts.find(|part| part["type"] == "refusal") {
        refused(&part["refusal"])
    } else if body["status"] == "completed" {
        let parts = messages.next_back().unwrap_or(&Value::Null)["content"].items();
        let texts = parts.iter().filter(|part| part["type"] == "output_text");
        document::read_text(&document::join(texts), roots)
    } else {
        stopped(body, cut_by.or(body["status"].as_str()))
    }
}

fn out_of_tokens() -> Reading {
    Reading::failed(Cause::Limit, "the answer reached the token limit")
}

fn refused(words: &Value) -> Reading {
    let detail = format!("the model refused: {}", words.message());
    Reading::failed(Cause::Error, detail)
}

fn stopped(body: &Value, reason: Option<&str>) -> Reading {
    let detail = match (&body["error"], reason) {
        (Value::Null, Some(reason)) => format!("the response ended with `{reason}`"),
        (Value::Null, None) => "the body does not say how the response ended".into(),
        (error, _) => error.message(),
    };
    Reading::failed(Cause::Error, detail)
}

fn seen(body: &Value, provider: &str) -> Option<Seen> {
    let source = "model (the provider goes by the body's shape, which other servers imitate)";
    let seen = Seen::model(body["model"].text(), source)?;
    Some(Seen {
        verification: Verification::ProviderResponse,
        ..seen.served_by(Some(provider))
    })
}
