//! The verdict as a forge shows it on a commit: a status or a check run.

use jiff::Timestamp;

use crate::digest::Parts;
use crate::report::Annotation;

/// The name of our status or check, which branch protection can require.
pub const CONTEXT: &str = "countersign";

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SignalState {
    Success,
    /// Waiting for a machine.
    Running,
    /// Waiting for somebody to act. A status shows it like `Running`.
    Waiting,
    Failure,
    Error,
}

#[derive(Debug, Clone)]
pub struct Signal {
    pub state: SignalState,
    /// One line of at most 140 characters.
    pub description: String,
    pub link: String,
    /// Markdown. Only a check run shows this and the annotations.
    pub summary: String,
    pub annotations: Vec<Annotation>,
}

impl Signal {
    /// What one request can carry.
    pub const MOST_ANNOTATIONS: usize = 50;

    /// Tells a check run that is up to date from one that is not, without reading it whole.
    pub fn detail(&self) -> String {
        let mut parts = Parts::default();
        parts.add(&self.summary);
        for annotation in &self.annotations {
            parts.add(format!("{annotation:?}"));
        }
        parts.finish()
    }
}

/// A signal as it is read back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Posted {
    pub state: SignalState,
    pub description: String,
    pub created: Option<Timestamp>,
    /// For a check run, its id and its `Signal::detail`.
    pub run: Option<(u64, String)>,
}

impl Posted {
    /// Whether posting `signal` would change nothing.
    pub fn shows(&self, signal: &Signal) -> bool {
        self.description == signal.description
            && self.has_state(signal.state)
            && (self.run.as_ref()).is_none_or(|(_, detail)| *detail == signal.detail())
    }

    fn has_state(&self, state: SignalState) -> bool {
        match (&self.run, state) {
            (None, SignalState::Waiting) => self.state == SignalState::Running,
            _ => self.state == state,
        }
    }
}
