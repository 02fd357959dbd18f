//! Why a change does not land, and the events that tell of it.

use serde::Serialize;

use super::Landing;
use crate::flow::check::Checked;
use crate::gate::{Actor, Code, Decision, Reason};
use crate::harness::{Event, EventKind, Refusal};
use crate::mask;

#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    pub code: String,
    /// It quotes untrusted text, which a report must defuse.
    pub message: String,
    pub next: String,
    pub effect: Decision,
    /// The files in conflict, or in the way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// No agent can put it right.
    #[serde(skip)]
    pub(super) needs_person: bool,
    /// False for a wait that ends when the subagent or its reviewers finish.
    #[serde(skip)]
    pub(super) is_error: bool,
}

impl Failure {
    /// All that the gate holds against a change, the worst first.
    pub(super) fn all(checked: &Checked) -> Vec<Self> {
        let of = |reason: &Reason| Self {
            code: reason.code.to_string(),
            message: reason.message.clone(),
            next: reason.next.clone(),
            effect: reason.effect,
            files: match reason.code {
                Code::GitMergeConflict => checked.case.change.conflicts.clone(),
                _ => Vec::new(),
            },
            needs_person: reason.who == Actor::Maintainer,
            is_error: reason.effect == Decision::Block || reason.who == Actor::Maintainer,
        };
        let reasons = checked.judgement.verdict.reasons().iter();
        let obstacles = reasons.filter(|reason| reason.effect != Decision::Pass);
        obstacles.map(of).collect()
    }

    /// `failures` counts the subagent's distinct failures, this one included.
    pub(super) fn events(&self, landing: &Landing, failures: usize) -> Vec<Event> {
        let failed = Event {
            code: Some(self.code.clone()),
            message: Some(mask::tokens(&self.message).into_owned()),
            files: self.files.clone(),
            ..landing.event(EventKind::Failed)
        };
        let escalated = failed.escalation(self.needs_person, failures);
        [failed].into_iter().chain(escalated).collect()
    }
}

impl From<&Refusal> for Failure {
    fn from(refusal: &Refusal) -> Self {
        Self {
            code: refusal.code.to_string(),
            message: format!("{}.", refusal.message),
            next: refusal.next.clone(),
            effect: Decision::Block,
            files: Vec::new(),
            // The gate does not let a subagent's branch repair the harness.
            needs_person: true,
            is_error: true,
        }
    }
}

/// The events for a change that the gate stops. A pass has none, and nor has a plain wait.
pub fn failure_events(checked: &Checked, failures: usize) -> Vec<Event> {
    let worst = Failure::all(checked).into_iter().find(|it| it.is_error);
    worst.map_or(Vec::new(), |it| it.events(&Landing::of(checked), failures))
}
