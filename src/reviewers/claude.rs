//! Claude Code: a stream of events, an array of them, or the `result` event alone.

use serde_json::Value;

use super::json::{Lenient, Stream, only};
use super::{Cause, Reading, Roots, Seen, Spent, document};

/// Each token count, as `modelUsage` and as `usage` name it.
const COUNTS: [(&str, &str); 4] = [
    ("inputTokens", "input_tokens"),
    ("outputTokens", "output_tokens"),
    ("cacheReadInputTokens", "cache_read_input_tokens"),
    ("cacheCreationInputTokens", "cache_creation_input_tokens"),
];

pub fn read(stream: &Stream, roots: &Roots) -> Reading {
    let (mut answer, mut result) = (Value::Null, Value::Null);
    for event in stream.events() {
        if event["type"] == "result" {
            result = event;
        } else if is_main_answer(&event) {
            // The model spoke again, so an earlier result did not close the run.
            (answer, result) = (event, Value::Null);
        }
    }
    let message = &answer["message"];
    outcome(&result, message, roots).metered(seen(&result, message), spent(&result))
}

fn is_main_answer(event: &Value) -> bool {
    event["type"] == "assistant"
        && event["parent_tool_use_id"].is_null()
        && event["message"]["model"] != "<synthetic>"
}

fn outcome(result: &Value, message: &Value, roots: &Roots) -> Reading {
    let failed = |cause| {
        let said = [&result["errors"][0], &result["result"], &result["subtype"]];
        let said = said.into_iter().find_map(Lenient::text);
        Reading::failed(cause, said.unwrap_or("the run did not report success"))
    };
    match result["subtype"].as_str() {
        _ if result.is_null() => Reading::cut_before("closing `result` event"),
        Some("error_max_turns" | "error_max_budget_usd") => failed(Cause::Limit),
        Some("success") if result["is_error"] != true => {
            let structured = &result["structured_output"];
            match result["result"].text() {
                _ if document::is_document(structured) => document::read(structured, roots),
                Some(text) => document::read_text(text, roots),
                None => document::read_text(&document::text_of(&message["content"]), roots),
            }
        }
        _ => failed(Cause::Error),
    }
}

fn seen(result: &Value, message: &Value) -> Option<Seen> {
    let models = result["modelUsage"].entries();
    let is_main_loop = |(_, used): &(&str, &Value)| {
        COUNTS
            .iter()
            .all(|&(by_model, main)| used[by_model].amount() == result["usage"][main].amount())
    };
    let billed = only(models.clone()).or_else(|| only(models.filter(is_main_loop)));
    let seen = Seen::model(message["model"].text(), "message.model")
        .or_else(|| Seen::model(Some(billed?.0), "modelUsage"))?;
    let provider = match result["modelUsage"][&seen.model]["provider"].text() {
        Some("firstParty") => Some("anthropic"),
        other => other,
    };
    Some(seen.served_by(provider))
}

fn spent(result: &Value) -> Spent {
    let keys = COUNTS.map(|(key, _)| key);
    let models = result["modelUsage"].entries();
    Spent::new(
        models.map(|(_, used)| used.total_of(&keys)).sum(),
        result["total_cost_usd"].amount(),
        result["duration_ms"].amount(),
    )
}
