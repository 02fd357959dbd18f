//! What to show for a pull request, and whether to merge it. Pure.

use crate::forge::{Outline, Pull, Queue, SignalState, View};
use crate::gate::{Actor, Code, Decision, Judgement, Policy, Reason};

pub fn state_of(judgement: &Judgement) -> SignalState {
    // Only a finished check run has the button, and a record that arrives sends no event. A check
    // that is missing has most often just not started.
    let needs_somebody =
        |reason: &Reason| reason.who != Actor::Nobody && reason.code != Code::CheckMissing;
    let mut reasons = judgement.verdict.reasons().iter();
    match judgement.verdict.decision() {
        _ if judgement.report_only => SignalState::Success,
        Decision::Pass => SignalState::Success,
        Decision::Wait if reasons.any(needs_somebody) => SignalState::Waiting,
        Decision::Wait => SignalState::Running,
        Decision::Block => SignalState::Failure,
    }
}

/// Whether the bot may merge on this judgement, as far as the gate goes.
pub fn may_merge(judgement: &Judgement, policy: &Policy) -> bool {
    let verdict = &judgement.verdict;
    policy.merge.auto
        && !judgement.report_only
        && verdict.decision() == Decision::Pass
        && !verdict.has(Code::NotGated)
        && !verdict.has(Code::SelfReported)
}

/// Why a pull request that the gate lets through is not merged now.
pub fn hold(pull: &Pull, view: &View, policy: &Policy) -> Option<&'static str> {
    if pull.draft {
        Some("it is a draft")
    } else if matches!(pull.queue, Queue::Inside { .. }) {
        Some("it is in the merge queue")
    } else if is_stacked(&pull.outline, view, policy) {
        Some("its base is itself a change, which has to be merged first")
    } else if pull.awaits_review {
        Some("branch protection wants an approving review")
    } else {
        None
    }
}

/// Such a base has a policy that its own author could have written.
pub fn is_stacked(pull: &Outline, view: &View, policy: &Policy) -> bool {
    let is_its_base = |other: &Outline| !other.from_fork && other.branch == pull.base;
    pull.base != view.default_branch
        && (policy.gates_name(&pull.base) || view.open.iter().any(is_its_base))
}

/// Whether an earlier pull request has merged this very head. The evidence is that one's.
pub fn is_echo(pull: &Outline, view: &View) -> bool {
    let has_merged_it = |it: &Outline| {
        it.is_merged()
            && it.number < pull.number
            && (&it.head, &it.branch, &it.base) == (&pull.head, &pull.branch, &pull.base)
            && !it.from_fork
    };
    !pull.is_merged() && !pull.from_fork && view.closed.pulls.iter().any(has_merged_it)
}

/// Whether one pull request cannot be reported on without judging others: a status belongs to a
/// commit, and a queue's commit holds everything ahead of it.
pub fn involves_others(pull: &Pull, view: &View) -> bool {
    let Outline { number, head, .. } = &pull.outline;
    matches!(pull.queue, Queue::Inside { .. })
        || view
            .open
            .iter()
            .any(|other| other.head == *head && other.number != *number)
}

/// The pull requests in the queue's commit for `pull`, itself included.
pub fn queued_with<'a>(pull: &'a Pull, view: &'a View) -> impl Iterator<Item = &'a Pull> {
    let position = |pull: &Pull| match pull.queue {
        Queue::Inside { position, .. } => Some(position),
        _ => None,
    };
    view.pulls.iter().filter(move |other| {
        other.outline.base == pull.outline.base
            && position(other).is_some()
            && position(other) <= position(pull)
    })
}
