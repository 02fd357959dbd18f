//! Which format some output is in, when nobody has said.

use super::json::{self, Fields, Stream};
use super::{Kind, Output, codex, document};

/// The kind, or why it cannot be told.
pub fn infer(output: Output) -> Result<Kind, &'static str> {
    let text = match output.stdout.trim() {
        "" => output.stderr,
        _ => output.stdout,
    };
    let text = json::repair(text);
    let stream = Stream::split(&text);
    // An answer in prose may quote any format, so only JSON outside a fence counts.
    let is_answer = stream.has_prose && text.lines().any(|line| line.starts_with("```"));
    let mut events = stream.raw_events().filter_map(Fields::of);
    let kind = events.find_map(|event| kind_of(&event));
    match kind.filter(|_| !is_answer) {
        Some(Kind::GeminiCli) => Ok(Kind::GeminiCli),
        _ if output.stdout.trim().is_empty() => Err("there is no output"),
        Some(Kind::CodexExec) if codex::ends_in_prose(&stream) => {
            Err("Codex answered in prose, which codex-exec and codex-review read differently")
        }
        Some(kind) => Ok(kind),
        None if document::find(&text).is_some() => Ok(Kind::Findings),
        None if stream.cut => Err("the output ends in the middle of its JSON"),
        None => Err("the output is in none of the known formats"),
    }
}

fn kind_of(event: &Fields) -> Option<Kind> {
    let has = |key| event.has(key);
    let tag = event.value("type");
    Some(match tag.as_str() {
        Some(_) if has("sessionID") => Kind::OpencodeRun,
        Some("system" | "assistant" | "user") => Kind::ClaudeCode,
        Some("result") if has("subtype") => Kind::ClaudeCode,
        Some(tag)
            if ["thread.", "turn.", "item."]
                .iter()
                .any(|s| tag.starts_with(s)) =>
        {
            Kind::CodexExec
        }
        Some("init" | "message" | "result") if has("timestamp") => Kind::GeminiCli,
        Some("message") if has("stop_reason") => Kind::AnthropicApi,
        Some("error") if has("error") => Kind::AnthropicApi,
        Some(_) => return None,
        None if has("runs") => Kind::Sarif,
        None if has("diagnostics") => Kind::Rdjson,
        None if has("reason") && (has("package_id") || has("success")) => Kind::Cargo,
        None if has("message") && has("location") => Kind::Rdjsonl,
        None if has("info") && has("messages") => Kind::OpencodeExport,
        None if has("choices") || event.value("object") == "response" => Kind::OpenaiApi,
        None if has("findings") => return None,
        None if has("session_id") || (has("response") && has("stats")) => Kind::GeminiCli,
        None if has("error") => Kind::OpenaiApi,
        None => return None,
    })
}
