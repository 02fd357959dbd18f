//! opencode: the events of `run --format json`, or a session from `export`.

use serde_json::Value;

use super::json::{Lenient, Stream};
use super::{Cause, Reading, Roots, Seen, Spent, document};

pub fn read_run(stream: &Stream, roots: &Roots) -> Reading {
    let events: Vec<Value> = stream.events().collect();
    let parts = |kind: &'static str| {
        let events = events.iter().filter(move |event| event["type"] == kind);
        events.map(|event| &event["part"])
    };
    let closes = |event: &&Value| event["type"] == "step_finish" || event["type"] == "error";
    let reading = match events.iter().rfind(closes) {
        None => Reading::cut_before("closing `step_finish` event"),
        Some(event) if event["type"] == "error" => {
            Reading::failed(Cause::Error, event["error"].message())
        }
        Some(event) => {
            let step = &event["part"];
            let texts = parts("text").filter(|part| part["messageID"] == step["messageID"]);
            let reason = step["reason"].text().unwrap_or("unknown");
            outcome(Some(reason), &document::join(texts), roots)
        }
    };
    reading.metered(None, spent(parts("step_finish")))
}

pub fn read_export(stream: &Stream, roots: &Roots) -> Reading {
    let session = stream.last_object().unwrap_or_default();
    let messages = session["messages"].items().iter();
    let answers = messages.filter(|message| message["info"]["role"] == "assistant");
    let Some(last) = answers.clone().rfind(|m| m["info"]["summary"] != true) else {
        return Reading::cut_before("session with an assistant's message");
    };
    let info = &last["info"];
    let reading = match &info["error"] {
        Value::Null => outcome(
            info["finish"].text(),
            &document::text_of(&last["parts"]),
            roots,
        ),
        error => Reading::failed(Cause::Error, error.message()),
    };
    let source = "modelID (where opencode sent the request, not what the provider reported)";
    let seen = Seen::model(info["modelID"].text(), source);
    let seen = seen.map(|seen| seen.served_by(info["providerID"].text()));
    reading.metered(seen, spent(answers.map(|message| &message["info"])))
}

fn outcome(reason: Option<&str>, answer: &str, roots: &Roots) -> Reading {
    match reason {
        Some("stop") => document::read_text(answer, roots),
        Some("length") => Reading::failed(Cause::Limit, "the answer reached the output limit"),
        Some("tool-calls") | None => Reading::cut_before("final step"),
        Some(other) => Reading::failed(Cause::Error, format!("the last step ended with `{other}`")),
    }
}

fn spent<'a>(steps: impl Iterator<Item = &'a Value>) -> Spent {
    let (mut tokens, mut cost) = (0.0, 0.0);
    for step in steps {
        let used = &step["tokens"];
        let cached = used["cache"].total_of(&["read", "write"]);
        let summed = used.total_of(&["input", "output", "reasoning"]) + cached;
        tokens += used["total"]
            .as_f64()
            .filter(|&n| n > 0.0)
            .unwrap_or(summed);
        cost += step["cost"].amount();
    }
    Spent::new(tokens, cost, 0.0)
}
