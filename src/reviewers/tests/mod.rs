//! Each format has one good output here; a test changes one thing in it.

mod agents;
mod analysers;
mod documents;
mod mangled;

use serde_json::{Value, json};

use super::{Cause, Kind, Output, Reading, Roots};

fn answer() -> String {
    json!({"findings": [
        {"title": "Lost édit", "file": "/w/app/a.rs", "line": 3, "severity": "high", "evidence": "丢失"},
    ]})
    .to_string()
}

fn good(kind: Kind) -> Vec<Value> {
    let text = answer();
    let text_block = json!({"type": "text", "text": text});
    let codex = |text: &str| {
        vec![
            json!({"type": "turn.started"}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": "{\"findings\":[]}"}}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
            json!({"type": "turn.completed", "usage": {"input_tokens": 90, "cached_input_tokens": 50, "output_tokens": 10}}),
        ]
    };
    let diagnostic = json!({
        "message": "Lost edit", "severity": "ERROR",
        "location": {"path": "a.rs", "range": {"start": {"line": 3}}},
    });
    match kind {
        Kind::ClaudeCode => vec![
            json!({"type": "system", "subtype": "init", "model": "setting"}),
            json!({"type": "assistant", "parent_tool_use_id": null, "message": {"model": "m-1", "content": [text_block]}}),
            json!({
                "type": "result", "subtype": "success", "is_error": false, "result": text,
                "duration_ms": 7, "total_cost_usd": 0.5,
                "usage": {"input_tokens": 60, "output_tokens": 10, "cache_read_input_tokens": 30},
                "modelUsage": {"m-1": {"inputTokens": 60, "outputTokens": 10, "cacheReadInputTokens": 30, "provider": "firstParty"}},
            }),
        ],
        Kind::CodexExec => codex(&text),
        Kind::CodexReview => {
            codex("Bad.\n\nReview comment:\n\n- [P1] Lost — twice — /w/app/a.rs:3-3\n  Gone.")
        }
        Kind::GeminiCli => vec![
            json!({"type": "init", "timestamp": "t", "model": "setting"}),
            json!({"type": "message", "role": "assistant", "content": "Looking."}),
            json!({"type": "tool_result"}),
            json!({"type": "message", "role": "assistant", "content": text[..9]}),
            json!({"type": "message", "role": "assistant", "content": text[9..]}),
            json!({"type": "result", "status": "success", "stats": {"total_tokens": 100, "models": {"m-1": {"output_tokens": 10}, "idle": {"output_tokens": 0}}}}),
        ],
        Kind::OpencodeRun => vec![
            json!({"type": "text", "sessionID": "s", "part": {"messageID": "1", "text": "Looking."}}),
            json!({"type": "step_finish", "part": {"messageID": "1", "reason": "tool-calls", "tokens": {"total": 40}}}),
            json!({"type": "text", "part": {"messageID": "2", "text": text}}),
            json!({"type": "step_finish", "part": {"messageID": "2", "reason": "stop", "tokens": {"input": 20, "output": 10, "reasoning": 10, "cache": {"read": 15, "write": 5}}}}),
        ],
        Kind::OpencodeExport => vec![json!({"info": {}, "messages": [
            {"info": {"role": "assistant", "providerID": "p", "modelID": "m-1", "finish": "stop", "tokens": {"total": 70}}, "parts": [text_block]},
            {"info": {"role": "assistant", "summary": true, "modelID": "small", "tokens": {"total": 30}}},
        ]})],
        Kind::AnthropicApi => vec![json!({
            "type": "message", "model": "m-1", "stop_reason": "end_turn", "content": [text_block],
            "usage": {"input_tokens": 60, "output_tokens": 10, "cache_read_input_tokens": 30},
        })],
        Kind::OpenaiApi => vec![json!({
            "object": "response", "model": "m-1", "status": "completed", "usage": {"total_tokens": 100},
            "output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}],
        })],
        Kind::Findings => vec![serde_json::from_str(&text).unwrap()],
        Kind::Sarif => vec![json!({"runs": [{"tool": {"driver": {}}, "results": [{
            "level": "error", "message": {"text": "Lost edit"},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.rs"}, "region": {"startLine": 3}}}],
        }]}]})],
        Kind::Rdjson => vec![json!({"diagnostics": [diagnostic]})],
        Kind::Rdjsonl => vec![diagnostic],
        Kind::Cargo => vec![
            json!({"reason": "compiler-message", "package_id": "p", "message": {
                "level": "error", "message": "Lost edit", "code": {"code": "clippy::x"},
                "spans": [{"is_primary": true, "file_name": "a.rs", "line_start": 3, "line_end": 3}],
            }}),
            json!({"reason": "build-finished", "success": false}),
        ],
    }
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn read_output(kind: Kind, output: Output) -> Reading {
    super::read(kind, output, &Roots::new(["/w/app"]))
}

fn saved(stdout: &str) -> Output<'_> {
    Output {
        stdout,
        ..Output::default()
    }
}

fn read(kind: Kind, stdout: &str) -> Reading {
    read_output(kind, saved(stdout))
}

/// The good output, with `edit` applied to its events.
fn edited(kind: Kind, edit: impl FnOnce(&mut Vec<Value>)) -> Reading {
    let mut events = good(kind);
    edit(&mut events);
    read(kind, &lines(&events))
}

fn cause(reading: &Reading) -> Option<Cause> {
    reading.failure.as_ref().map(|failure| failure.cause)
}

/// Each finding as `place severity original`.
fn found(reading: &Reading) -> Vec<String> {
    let show = |finding: &crate::contract::Finding| {
        let place = finding.place.as_ref().map(ToString::to_string);
        let original = finding.severity_original.as_deref().unwrap_or("-");
        let place = place.unwrap_or("unknown".into());
        format!("{place} {} {original}", finding.severity)
    };
    reading.findings.iter().map(show).collect()
}

fn route(reading: &Reading) -> String {
    reading.seen.as_ref().map_or("none".into(), |seen| {
        format!("{}/{}", seen.provider.as_deref().unwrap_or("?"), seen.model)
    })
}
