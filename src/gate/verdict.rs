//! Pass, wait or block, and why.

use serde::Serialize;

use crate::digest::short_id;

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Pass,
    Wait,
    Block,
}

/// Only the gate makes one, from its reasons.
#[derive(Debug, Clone, Serialize)]
pub struct Verdict {
    verdict: Decision,
    reasons: Vec<Reason>,
}

impl Verdict {
    pub(super) fn new(mut reasons: Vec<Reason>) -> Self {
        reasons.sort_by(|a, b| b.effect.cmp(&a.effect).then_with(|| a.cmp(b)));
        reasons.dedup();
        let verdict = reasons.first().map_or(Decision::Pass, |worst| worst.effect);
        Self { verdict, reasons }
    }

    pub fn decision(&self) -> Decision {
        self.verdict
    }

    /// The worst first. A pass can have reasons too, which say what kind of pass it is.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }

    pub fn has(&self, code: Code) -> bool {
        self.reasons.iter().any(|reason| reason.code == code)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Reason {
    pub code: Code,
    /// What is wrong. It quotes untrusted text, which a report must defuse.
    pub message: String,
    /// What to do about it.
    pub next: String,
    pub who: Actor,
    pub effect: Decision,
    /// What a waiver names; for a finding, the finding's id. `None` when it cannot be waived.
    pub id: Option<String>,
}

impl Reason {
    /// A reason that a waiver can lift. `about` tells it from others with the same code.
    pub(super) fn new(code: Code, about: &str, message: String, next: impl Into<String>) -> Self {
        let (effect, who) = code.meaning();
        let can_be_waived =
            effect != Decision::Pass && !matches!(code, Code::GitMergeConflict | Code::QuorumVeto);
        Self {
            code,
            message,
            next: next.into(),
            who,
            effect,
            id: can_be_waived.then(|| short_id(&[&code.to_string(), about])),
        }
    }
}

/// The first few of some names, and how many more there are.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let names: Vec<T> = names.into_iter().collect();
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Who has to act.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    Author,
    Reviewer,
    Maintainer,
    /// It will sort itself out.
    Nobody,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    ConfirmedFinding,
    QuorumVeto,
    CheckFailed,
    RecordQuarantined,
    ResultValidationFailed,
    GitMergeConflict,
    UnverifiedFinding,
    UnrankedSeverity,
    GuardedChange,
    HarnessEdited,
    EvidenceMissing,
    NoEvidence,
    StaleEvidence,
    UnreviewedFiles,
    WorkerUnfinished,
    ReviewerMissing,
    CheckRunning,
    CheckMissing,
    CheckSkipped,
    QuorumConcern,
    QuorumNotMet,
    NotGated,
    SelfReported,
}

impl Code {
    fn meaning(self) -> (Decision, Actor) {
        use Code::*;
        match self {
            ConfirmedFinding
            | QuorumVeto
            | CheckFailed
            | ResultValidationFailed
            | GitMergeConflict => (Decision::Block, Actor::Author),
            RecordQuarantined => (Decision::Block, Actor::Reviewer),
            UnverifiedFinding | QuorumConcern => (Decision::Wait, Actor::Author),
            UnrankedSeverity | GuardedChange | HarnessEdited | EvidenceMissing => {
                (Decision::Wait, Actor::Maintainer)
            }
            NoEvidence | StaleEvidence | UnreviewedFiles | WorkerUnfinished | ReviewerMissing
            | QuorumNotMet => (Decision::Wait, Actor::Reviewer),
            CheckMissing | CheckSkipped => (Decision::Wait, Actor::Author),
            CheckRunning => (Decision::Wait, Actor::Nobody),
            NotGated | SelfReported => (Decision::Pass, Actor::Nobody),
        }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl std::fmt::Display for Decision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
