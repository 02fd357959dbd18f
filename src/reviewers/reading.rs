//! What every reader returns.

use std::fmt;

use crate::contract::{Finding, Severity, Verification, is_text, is_unknown};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    /// `None` for a completed review.
    pub failure: Option<Failure>,
    pub seen: Option<Seen>,
    pub spent: Spent,
    /// In the reviewer's order. `source_reviewer` is left for the caller.
    pub findings: Vec<Finding>,
    pub open_questions: Vec<String>,
    pub next_step: Option<String>,
    /// The analyser's own output says how it ended, so its exit code adds nothing.
    pub explains_exit_code: bool,
    /// The analyser gave up at its first errors, so code beyond them was not looked at.
    pub stopped_at_errors: bool,
}

impl Reading {
    pub fn failed(cause: Cause, detail: impl Into<String>) -> Self {
        Self {
            failure: Some(Failure::new(cause, detail)),
            ..Self::default()
        }
    }

    /// An analyser's findings are each true by themselves. A model's are not, once its run has failed.
    pub fn fail(&mut self, failure: Failure, analyser: bool) {
        if failure.cause == Cause::Truncated {
            self.spent = Spent::default();
        }
        if !analyser {
            self.findings.clear();
        }
        self.failure = Some(failure);
    }

    /// The reviewer itself says that it could not finish.
    pub(super) fn ended_badly(&self) -> bool {
        let cause = self.failure.as_ref().map(|failure| failure.cause);
        matches!(cause, Some(Cause::Limit | Cause::Error))
    }

    /// The output stops before `closing`, with which its format ends.
    pub(super) fn cut_before(closing: &str) -> Self {
        Self::failed(Cause::Truncated, format!("the output has no {closing}"))
    }

    pub(super) fn metered(self, seen: Option<Seen>, spent: Spent) -> Self {
        Self {
            seen,
            spent,
            ..self
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self { cause, detail }
    }
}

/// The word that opens a record's `reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Truncated,
    Limit,
    Error,
    Unreadable,
    // Only the launcher can see the rest.
    Timeout,
    Signal,
    Changed,
    NotStarted,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.cause {
            Cause::Truncated => "truncated",
            Cause::Limit => "limit",
            Cause::Error => "error",
            Cause::Unreadable => "unreadable",
            Cause::Timeout => "timeout",
            Cause::Signal => "signal",
            Cause::Changed => "changed",
            Cause::NotStarted => "not started",
        };
        write!(f, "{word}: {}", self.detail)
    }
}

/// The model that the runtime attached to an answer or to spent tokens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seen {
    pub model: String,
    pub provider: Option<String>,
    pub verification: Verification,
    /// Where in the output it stands, and how far that can be trusted.
    pub source: &'static str,
}

impl Seen {
    pub(super) fn model(model: Option<&str>, source: &'static str) -> Option<Self> {
        Some(Self {
            model: known(model)?,
            provider: None,
            verification: Verification::RuntimeMetadata,
            source,
        })
    }

    pub(super) fn served_by(self, provider: Option<&str>) -> Self {
        let provider = known(provider);
        Self { provider, ..self }
    }
}

fn known(name: Option<&str>) -> Option<String> {
    name.filter(|name| is_text(name) && !is_unknown(name))
        .map(str::to_owned)
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spent {
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub duration_ms: Option<f64>,
}

impl Spent {
    /// Tools write 0 for what they did not measure, and a record holds nothing above 2^53 - 1.
    pub(super) fn new(tokens: f64, cost_usd: f64, duration_ms: f64) -> Self {
        let measured = |total: f64| Some(total).filter(|&n| n > 0.0 && n < 2f64.powi(53));
        Self {
            tokens: measured(tokens.round()).map(|tokens| tokens as u64),
            cost_usd: measured(cost_usd),
            duration_ms: measured(duration_ms),
        }
    }

    pub(super) fn tokens(tokens: f64) -> Self {
        Self::new(tokens, 0.0, 0.0)
    }
}

/// A finding with the severity that `word` means; medium when there is none.
pub(super) fn rated(word: Option<String>, evidence: Option<String>) -> Finding {
    Finding {
        severity: word.as_deref().map(Severity::from_word).unwrap_or_default(),
        severity_original: word,
        evidence: evidence.unwrap_or_else(|| "No description was given.".into()),
        limitations: "None stated.".into(),
        ..Finding::default()
    }
}
