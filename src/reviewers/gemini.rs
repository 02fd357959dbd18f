//! Gemini CLI: one JSON object, or a stream of events.

use serde_json::Value;

use super::json::{Lenient, Stream, only};
use super::{Cause, Reading, Roots, Seen, Spent, document};

pub fn read(stream: &Stream, roots: &Roots) -> Reading {
    let (mut closing, mut answer, mut warnings) = (Value::Null, String::new(), Vec::new());
    for event in stream.events() {
        match event["type"].as_str() {
            Some("message") if event["role"] == "assistant" => {
                answer += event["content"].as_str().unwrap_or_default();
            }
            Some("tool_result") => answer.clear(),
            Some("error" | "warning") => warnings.push(event["message"].message()),
            Some("result") => closing = event,
            None if is_whole_output(&event) => {
                answer = event["response"].word().unwrap_or_default();
                closing = event;
            }
            _ => {}
        }
    }
    warnings.extend(closing["warnings"].items().iter().map(Lenient::message));
    let stats = &closing["stats"];
    outcome(&closing, &answer, &warnings, roots).metered(seen(stats), spent(stats))
}

fn is_whole_output(value: &Value) -> bool {
    let keys = ["response", "stats", "error"];
    keys.iter().any(|key| value.get(key).is_some())
}

fn outcome(closing: &Value, answer: &str, warnings: &[String], roots: &Roots) -> Reading {
    let error = &closing["error"];
    let warning = |test: fn(&str) -> bool| warnings.iter().find(|warning| test(warning));
    let is_stop =
        |w: &str| w.starts_with("Loop detected") || w.starts_with("Agent execution stopped");
    if closing.is_null() {
        Reading::cut_before("closing result")
    } else if error["type"] == "FatalTurnLimitedError" {
        Reading::failed(Cause::Limit, error.message())
    } else if let Some(limit) = warning(|w| w.contains("Maximum session turns exceeded")) {
        Reading::failed(Cause::Limit, limit)
    } else if !error.is_null() || closing["status"] == "error" {
        Reading::failed(Cause::Error, error.message())
    } else if let Some(stop) = warning(is_stop) {
        Reading::failed(Cause::Error, stop)
    } else {
        document::read_text(answer, roots)
    }
}

/// The one model that answered. Routers and summarisers spend tokens under other roles.
fn seen(stats: &Value) -> Option<Seen> {
    let models = stats["models"].entries();
    let has_roles = |(_, model): (&str, &Value)| model["roles"].entries().next().is_some();
    let by_role = models.clone().any(has_roles);
    let output = |model: &Value| {
        if by_role {
            model["roles"]["main"]["tokens"]["candidates"].amount()
        } else {
            model["tokens"]["candidates"].amount() + model["output_tokens"].amount()
        }
    };
    let (name, _) = only(models.filter(|(_, model)| output(model) > 0.0))?;
    Seen::model(Some(name), "stats.models")
}

fn spent(stats: &Value) -> Spent {
    let models = stats["models"].entries();
    let summed = models.map(|(_, model)| model["tokens"]["total"].amount());
    let tokens = stats["total_tokens"].as_f64().unwrap_or(summed.sum());
    Spent::new(tokens, 0.0, stats["duration_ms"].amount())
}
