//! How to run each well-known agent as a read-only reviewer.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Kind;

/// An agent whose command line Countersign knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Tool {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl Tool {
    pub fn preset(self) -> &'static Preset {
        let [claude, codex, gemini, opencode] = &PRESETS;
        match self {
            Self::Claude => claude,
            Self::Codex => codex,
            Self::Gemini => gemini,
            Self::Opencode => opencode,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Preset {
    pub name: &'static str,
    /// The policy's `command`. It gets the prompt on standard input.
    pub command: &'static str,
    pub kind: Kind,
    pub provider: &'static str,
    pub model: &'static str,
    /// One shell line that installs the tool on a workflow runner.
    pub install: &'static str,
    /// The environment variable, and the workflow's secret, that holds the provider's key.
    pub secret: &'static str,
}

pub static PRESETS: [Preset; 4] = [
    Preset {
        name: "claude",
        command: r#"claude -p --model "$COUNTERSIGN_MODEL" --output-format stream-json --verbose --json-schema "$COUNTERSIGN_SCHEMA" --tools Read,Grep,Glob --permission-mode dontAsk --setting-sources "" --strict-mcp-config --max-turns 60"#,
        kind: Kind::ClaudeCode,
        provider: "anthropic",
        model: "sonnet",
        install: "npm install --global @anthropic-ai/claude-code@2",
        secret: "ANTHROPIC_API_KEY",
    },
    Preset {
        name: "codex",
        command: r#"codex exec --json --sandbox read-only -m "$COUNTERSIGN_MODEL" --output-schema "$COUNTERSIGN_SCHEMA_FILE" -"#,
        kind: Kind::CodexExec,
        provider: "openai",
        model: "gpt-5.3-codex",
        install: "npm install --global @openai/codex@0",
        secret: "CODEX_API_KEY",
    },
    Preset {
        name: "gemini",
        command: r#"gemini -m "$COUNTERSIGN_MODEL" --output-format json --approval-mode default --policy "$COUNTERSIGN_GEMINI_POLICY" --skip-trust -e none -p "Do the review described above.""#,
        kind: Kind::GeminiCli,
        provider: "google",
        model: "gemini-2.5-pro",
        install: "npm install --global @google/gemini-cli@0",
        secret: "GEMINI_API_KEY",
    },
    Preset {
        name: "opencode",
        command: r#"opencode export "$(OPENCODE_CONFIG_CONTENT="$COUNTERSIGN_OPENCODE_CONFIG" opencode run --format json -m "$COUNTERSIGN_PROVIDER/$COUNTERSIGN_MODEL" | sed -n '1s/.*"sessionID":"\([^"]*\)".*/\1/p')""#,
        kind: Kind::OpencodeExport,
        provider: "openrouter",
        model: "qwen/qwen3-coder",
        install: "npm install --global opencode-ai@1",
        secret: "OPENROUTER_API_KEY",
    },
];

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        let mut presets = PRESETS.iter();
        presets.find(|preset| preset.name.eq_ignore_ascii_case(name))
    }
}

/// Gemini CLI has no read-only mode when headless: it may leave a plan by itself, into YOLO mode.
pub const GEMINI_POLICY: &str = r#"[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode", "write_file", "replace", "run_shell_command", "web_fetch", "google_web_search"]
decision = "deny"
priority = 999
"#;

/// opencode allows edits and a shell unless it is told otherwise.
pub const OPENCODE_CONFIG: &str =
    r#"{"permission":{"*":"deny","read":"allow","grep":"allow","glob":"allow"}}"#;
