//! The failures that a caller has to tell apart.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The forge said no, and did nothing.
    #[error("{message} (HTTP {status})")]
    Refused { status: u16, message: String },
    /// No usable answer came. A write may or may not have taken effect.
    #[error("{0}")]
    Unsure(String),
    #[error("the forge's rate limit is used up: try again in {} s", .0.as_secs())]
    RateLimited(Duration),
}

/// A write that was not sent, because its kind has a limit of its own. Other requests may go on.
#[derive(Debug, thiserror::Error)]
#[error("the forge's limit on new content is used up for {} s", .0.as_secs())]
pub struct Postponed(pub Duration);

impl Failure {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref()
    }

    /// The status and the forge's own words, if `error` is a refusal.
    pub fn refusal(error: &anyhow::Error) -> Option<(u16, &str)> {
        match Self::of(error)? {
            Self::Refused { status, message } => Some((*status, message)),
            _ => None,
        }
    }
}
