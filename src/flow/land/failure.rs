//! Why a change does not land, and the events that tell of it.

use serde::Serialize;

use super::Landing;
use crate::flow::check::Checked;
use crate::gate::{Actor, Code, Decision, Reason, listed};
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
        let of = |reason: &Reason| match reason.code {
            Code::GitMergeConflict => {
                let files = checked.case.change.conflicts.clone();
                Obstacle::Conflict(files).explain(&Landing::of(checked))
            }
            _ => Self {
                code: reason.code.to_string(),
                message: reason.message.clone(),
                next: reason.next.clone(),
                effect: reason.effect,
                files: Vec::new(),
                needs_person: reason.who == Actor::Maintainer,
                is_error: reason.effect == Decision::Block || reason.who == Actor::Maintainer,
            },
        };
        let reasons = checked.judgement.verdict.reasons().iter();
        let obstacles = reasons.filter(|reason| reason.effect != Decision::Pass);
        obstacles.map(of).collect()
    }

    /// For the event log.
    pub(super) fn details(&self) -> String {
        match self.code == Code::GitMergeConflict.to_string() {
            true => self.files.join(", "),
            false => self.message.clone(),
        }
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

impl From<&anyhow::Error> for Failure {
    fn from(error: &anyhow::Error) -> Self {
        Self {
            code: "COULD_NOT_RUN".to_owned(),
            message: format!("{error:#}"),
            next: "Remove the cause, and land it again.".to_owned(),
            effect: Decision::Block,
            files: Vec::new(),
            needs_person: true,
            is_error: true,
        }
    }
}

/// What stops a landing besides the gate and the harness. Each holds the paths concerned.
pub(super) enum Obstacle {
    NoResult(String),
    Unfinished(String),
    NotClean(String),
    /// In the subagent's work tree.
    Uncommitted(Vec<String>),
    Rebasing,
    /// A remote's branch or a detached work tree.
    Elsewhere(String),
    /// In the base branch's work tree.
    InTheWay(Vec<String>),
    Conflict(Vec<String>),
    Forbidden(Vec<String>),
    Replaced,
    Behind,
    CheckedBefore,
    Check {
        what: String,
        base_fails: bool,
    },
}

impl Obstacle {
    pub(super) fn explain(self, landing: &Landing) -> Failure {
        use Decision::{Block, Wait};
        let base = &landing.base;
        let needs_person = matches!(
            self,
            Self::Replaced
                | Self::Check {
                    base_fails: true,
                    ..
                }
        );
        let (code, effect, message, next) = match &self {
            Self::NoResult(path) => (
                "RESULT_FILE_NOT_FOUND",
                Wait,
                format!("There is no {path}."),
                "Let the subagent finish and write it.".to_owned(),
            ),
            Self::Unfinished(path) => (
                "NOT_FINISHED",
                Wait,
                format!("{path} does not say COMPLETED."),
                "Let the subagent finish.".to_owned(),
            ),
            Self::NotClean(path) => (
                "NOT_CLEAN",
                Block,
                format!("{path} does not say that the state is clean."),
                "Have the subagent clean up, and say so there.".to_owned(),
            ),
            Self::Uncommitted(paths) => (
                "UNCOMMITTED_WORK",
                Wait,
                format!("Its work tree has uncommitted work in {}.", listed(paths)),
                "Have the subagent commit or remove it, or list it in .gitignore.".to_owned(),
            ),
            Self::Rebasing => (
                "UNCOMMITTED_WORK",
                Wait,
                "It is in the middle of a rebase.".to_owned(),
                "Let the subagent finish or abort that.".to_owned(),
            ),
            Self::Elsewhere(place) => (
                "WORK_ELSEWHERE",
                Wait,
                format!("{place} has commits that the branch lacks."),
                "Bring them onto the branch, or drop them there.".to_owned(),
            ),
            Self::CheckedBefore => (
                "MERGED_CHECK_FAILED",
                Block,
                format!("The checks failed when it was last merged with {base}."),
                format!(
                    "Mend the branch or {base}. `countersign land {}` runs them again.",
                    quoted(landing.name())
                ),
            ),
            Self::InTheWay(paths) => (
                "LOCAL_CHANGES",
                Wait,
                format!(
                    "It would overwrite your uncommitted work at {}.",
                    listed(paths)
                ),
                "Commit, stash or move that work.".to_owned(),
            ),
            Self::Conflict(paths) => (
                "GIT_MERGE_CONFLICT",
                Block,
                format!("It conflicts with {base} in {}.", listed(paths)),
                format!(
                    "On the branch, run `git merge {base}` and resolve the conflicts. To see them: `git merge-tree --name-only {} {}`",
                    quoted(base),
                    quoted(landing.name())
                ),
            ),
            Self::Forbidden(paths) => (
                "FORBIDDEN_PATH",
                Block,
                format!("It is not safe to write {}.", listed(paths)),
                "Take it out of the branch.".to_owned(),
            ),
            Self::Replaced => (
                "REPLACED_OBJECTS",
                Block,
                "A replace ref makes git merge something other than what was judged.".to_owned(),
                "See `git replace --list`. Delete it, or land with GIT_NO_REPLACE_OBJECTS=1."
                    .to_owned(),
            ),
            Self::Behind => (
                "NOT_FAST_FORWARD",
                Wait,
                format!("The policy only fast-forwards, and {base} has moved on."),
                format!("On the branch, run `git rebase {base}`."),
            ),
            Self::Check { what, base_fails } => (
                "MERGED_CHECK_FAILED",
                Block,
                format!("On the merged result, {what}"),
                match base_fails {
                    true => format!("Mend {base}, where the checks fail even without this change."),
                    false => {
                        format!("On the branch, run `git merge {base}` and make the checks pass.")
                    }
                },
            ),
        };
        let files = match self {
            Self::Uncommitted(paths)
            | Self::InTheWay(paths)
            | Self::Conflict(paths)
            | Self::Forbidden(paths) => paths,
            _ => Vec::new(),
        };
        Failure {
            code: code.to_owned(),
            message,
            next,
            effect,
            files,
            needs_person,
            is_error: effect == Block,
        }
    }
}

/// The command is for pasting, and a branch's name may hold `$` or `;`.
fn quoted(name: &str) -> std::borrow::Cow<'_, str> {
    shlex::try_quote(name).unwrap_or_default()
}

/// The events for a change that the gate stops. A pass has none, and nor has a plain wait.
pub fn failure_events(checked: &Checked, failures: usize) -> Vec<Event> {
    let worst = Failure::all(checked).into_iter().find(|it| it.is_error);
    worst.map_or(Vec::new(), |it| it.events(&Landing::of(checked), failures))
}
