//! A reviewer's raw output, read into findings, route, status and usage. Pure.

pub mod answer;
mod api;
mod cargo;
mod claude;
mod codex;
mod document;
mod gemini;
mod infer;
mod json;
mod kind;
mod opencode;
mod place;
mod preset;
mod rdjson;
mod reading;
mod sarif;

#[cfg(test)]
mod tests;

pub use infer::infer;
pub use kind::Kind;
pub use place::Roots;
pub use preset::{GEMINI_POLICY, OPENCODE_CONFIG, PRESETS, Preset, Tool};
pub use reading::{Cause, Failure, Reading, Seen, Spent};

use json::Stream;

/// What a reviewer printed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Output<'a> {
    pub stdout: &'a str,
    pub stderr: &'a str,
    /// `None` for saved output, and for a command that did not exit by itself.
    pub exit_code: Option<i32>,
}

pub fn read(kind: Kind, output: Output, roots: &Roots) -> Reading {
    let text = match output.stdout.trim() {
        "" if kind == Kind::GeminiCli => output.stderr,
        _ => output.stdout,
    };
    let text = json::repair(text);
    let stream = Stream::split(&text);
    let mut reading = match kind {
        Kind::ClaudeCode => claude::read(&stream, roots),
        Kind::CodexExec => codex::read_exec(&stream, roots),
        Kind::CodexReview => codex::read_review(&stream, roots),
        Kind::GeminiCli => gemini::read(&stream, roots),
        Kind::OpencodeRun => opencode::read_run(&stream, roots),
        Kind::OpencodeExport => opencode::read_export(&stream, roots),
        Kind::AnthropicApi => api::read_anthropic(&stream, roots),
        Kind::OpenaiApi => api::read_openai(&stream, roots),
        Kind::Findings => document::read_text(&text, roots),
        Kind::Sarif => sarif::read(&stream, roots),
        Kind::Rdjson => rdjson::read_document(&stream, roots),
        Kind::Rdjsonl => rdjson::read_lines(&stream, roots),
        Kind::Cargo => cargo::read(&stream, roots),
    };
    // The lost line may have held the findings, so what is left must not pass for the whole.
    // Gemini CLI's fatal error stands among stack traces, which are no lost events.
    let is_settled = kind == Kind::Findings || (kind == Kind::GeminiCli && reading.ended_badly());
    if let Some(line) = stream.broken_line.filter(|_| !is_settled) {
        let detail = format!("the JSON on line {line} of the output is broken");
        reading.failure = Some(Failure::new(Cause::Truncated, detail));
    }
    if let Some(code) = output.exit_code.filter(|&code| code != 0) {
        weigh_exit_code(&mut reading, kind, code, stream.values.is_empty());
    }
    if let Some(failure) = reading.failure.take() {
        reading.fail(failure, kind.is_analyser());
    }
    reading
}

/// Analysers exit 1 when they find something. Any other failing code that the output does not
/// explain is a crash, which may have cut the findings short.
fn weigh_exit_code(reading: &mut Reading, kind: Kind, code: i32, printed_nothing: bool) {
    let found_something = kind.is_analyser() && code == 1 && !reading.findings.is_empty();
    let exited = format!("the command exited with code {code}");
    match &mut reading.failure {
        Some(failure) if !printed_nothing => failure.detail += &format!(" ({exited})"),
        None if found_something || reading.explains_exit_code => {}
        _ => reading.failure = Some(Failure::new(Cause::Error, exited)),
    }
}
