//! The formats that reviewers print.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// `claude -p` with `--output-format json` or `stream-json`
    ClaudeCode,
    /// `codex exec --json`
    CodexExec,
    /// `codex exec --json review`
    CodexReview,
    /// `gemini` with `--output-format json` or `stream-json`
    GeminiCli,
    /// `opencode run --format json`
    OpencodeRun,
    /// `opencode export`
    OpencodeExport,
    /// The body of a Messages response
    AnthropicApi,
    /// The body of a Responses or Chat Completions response
    OpenaiApi,
    /// A findings document, bare or in a fenced block
    Findings,
    /// SARIF 2.1.0
    Sarif,
    /// reviewdog's diagnostic format
    Rdjson,
    /// The same, one diagnostic a line
    Rdjsonl,
    /// `cargo clippy` or `cargo check` with `--message-format json`
    Cargo,
}

impl Kind {
    /// A static analyser: it reads the files, and what it reports is confirmed.
    pub fn is_analyser(self) -> bool {
        matches!(
            self,
            Self::Sarif | Self::Rdjson | Self::Rdjsonl | Self::Cargo
        )
    }

    /// Whether it takes the change from the prompt. The others would review whatever is checked out.
    pub fn reads_prompt(self) -> bool {
        !self.is_analyser() && self != Self::CodexReview
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
