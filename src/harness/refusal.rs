//! Why the harness does not let a feature be completed.

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}. {next}")]
pub struct Refusal {
    pub code: RefusalCode,
    /// What is wrong, and where. It quotes untrusted text, which a report must defuse.
    pub message: String,
    /// What to do about it.
    pub next: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RefusalCode {
    JsonValidationFailed,
    FeatureNotFound,
    NotActive,
}

impl std::fmt::Display for RefusalCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Refusal {
    pub(super) fn new(code: RefusalCode, message: String, next: &str) -> Self {
        let next = next.to_owned();
        Self {
            code,
            message,
            next,
        }
    }

    pub(super) fn invalid(message: String, next: &str) -> Self {
        Self::new(RefusalCode::JsonValidationFailed, message, next)
    }

    pub(super) fn in_file(mut self, path: &str) -> Self {
        self.message = format!("{path}: {}", self.message);
        self
    }
}
