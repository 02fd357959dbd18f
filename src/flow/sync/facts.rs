//! From a pull request as the forge has it to what the gate may believe of it. Pure.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::memory::{State, tokens_in};
use crate::forge::{Account, Check, Posted, Pull, PullComment, PullState};
use crate::gate::{self, CheckState, ForgeCheck, ForgeFacts, Item, Policy, Speech};
use crate::report::MARKER;

/// How every comment that we write begins.
const OWN_START: &str = "<!-- countersign";

/// Our review comments, oldest first. A look-alike from another account is not among them.
pub fn reviews(pull: &Pull) -> impl Iterator<Item = &PullComment> {
    reviews_among(&pull.comments)
}

pub fn reviews_among(comments: &[PullComment]) -> impl Iterator<Item = &PullComment> {
    let comments = comments.iter();
    comments.filter(|comment| comment.own && comment.body.starts_with(MARKER))
}

/// Since when our review has been about the present head, if it is.
pub fn shown_since(pull: &Pull) -> Option<Timestamp> {
    let review = reviews(pull).next().filter(|it| !it.edited_by_another)?;
    let shown = State::read(&review.body).shown?;
    let last_written = review.edited_at.unwrap_or(review.created);
    (shown.head == pull.outline.head).then(|| shown.since.unwrap_or(last_written))
}

/// Our signal, unless it may date from an earlier time that this commit was the head. Only a gated
/// change has a review to tell by.
pub fn signal_of_this_turn(pull: &Pull, is_gated: bool) -> Option<&Posted> {
    let is_recent = |signal: &&Posted| match is_gated {
        true => shown_since(pull).is_some(),
        false => pull.redirected_at < signal.created,
    };
    pull.signal.as_ref().filter(is_recent)
}

/// The comments that hold a record or a command, with what they hold.
fn speeches(pull: &Pull) -> impl Iterator<Item = (&PullComment, Speech)> {
    let comments = pull.comments.iter();
    let others = comments.filter(|comment| !(comment.own && comment.body.starts_with(OWN_START)));
    others.filter_map(|comment| Some((comment, gate::speech(&comment.body)?)))
}

/// The accounts whose access has to be looked up, because they have said something to the gate.
pub fn speakers(pull: &Pull) -> BTreeSet<&str> {
    let author = gate::speech(&pull.description).map(|_| &pull.author);
    let accounts = speeches(pull)
        .map(|(comment, _)| &comment.author)
        .chain(author);
    let people = accounts.filter(|account| !account.is_app && !account.login.is_empty());
    people.map(|account| account.login.as_str()).collect()
}

/// Whether a waiver counts only if it was written after our first report on the head.
pub fn has_bare_waiver(pull: &Pull, writers: &BTreeSet<String>) -> bool {
    speeches(pull).any(|(comment, speech)| {
        speech == Speech::BareWaiver && writers.contains(&comment.author.login)
    })
}

/// What earlier runs left on the pull request and its commits.
pub fn remembered(pull: &Pull, history: &History) -> BTreeSet<String> {
    let posted = history
        .on_head
        .iter()
        .chain(&pull.signal)
        .map(|posted| &posted.description);
    let descriptions = posted
        .chain(&pull.earlier_descriptions)
        .chain(&history.earlier);
    let in_comments = reviews(pull).flat_map(|review| State::read(&review.body).remember);
    let tokens = descriptions.flat_map(|description| tokens_in(description));
    tokens
        .chain(in_comments)
        .filter(|token| is_token(token))
        .collect()
}

fn is_token(text: &str) -> bool {
    (1..=32).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// What takes further requests to learn, and so is read only when it could matter.
#[derive(Debug, Default)]
pub struct History {
    pub on_head: Vec<Posted>,
    pub earlier: Vec<String>,
    /// The evidence of a pull request that has ended.
    pub archived: Vec<Item>,
}

pub fn gather(
    repository: &str,
    pull: &Pull,
    policy: &Policy,
    writers: &BTreeSet<String>,
    history: &History,
) -> ForgeFacts {
    let reports = history.on_head.iter().filter_map(|posted| posted.created);
    let (first_report, shown) = (reports.min(), shown_since(pull));
    // A status cannot be edited, but may date from an earlier time that the commit was a head.
    // Times are whole seconds, so a tie says nothing of the order.
    let is_on_present_head = |comment: &PullComment| {
        shown.is_some_and(|at| at < comment.created)
            && first_report.is_some_and(|at| at < comment.created)
            && pull.redirected_at.is_none_or(|at| at < comment.created)
    };
    let merged_at = match pull.outline.state {
        PullState::Merged { at, .. } => Some(at),
        _ => None,
    };
    let in_time = speeches(pull).filter(|(it, _)| merged_at.is_none_or(|at| it.created <= at));
    let heard = in_time.filter(|(comment, speech)| {
        writers.contains(&comment.author.login)
            || (*speech == Speech::Other && is_reviewer(&comment.author, policy))
    });
    let comment = |(comment, _): (&PullComment, _)| gate::Comment {
        id: comment.id,
        author: comment.author.login.clone(),
        body: comment.body.clone(),
        edited: comment.edited_at.is_some(),
        on_present_head: is_on_present_head(comment),
    };
    // An App can open a pull request from a branch here only if it is installed here.
    let installed = pull.author.is_app && !pull.outline.from_fork;
    let author_is_heard = installed || writers.contains(&pull.author.login);
    ForgeFacts {
        repository: repository.to_owned(),
        number: pull.outline.number,
        author: pull.author.login.clone(),
        from_fork: pull.outline.from_fork,
        description: if author_is_heard {
            pull.description.clone()
        } else {
            String::new()
        },
        labels: [&pull.labels[..], &pull.labels_removed_by_author].concat(),
        comments: heard.map(comment).collect(),
        checks: newest_checks(&pull.checks, merged_at),
        required_checks: pull.required_checks.clone(),
        remembered: remembered(pull, history),
    }
}

/// An App has no access level, and may repeat what outsiders wrote, so the policy has to name it.
fn is_reviewer(account: &Account, policy: &Policy) -> bool {
    let mut logins = policy
        .reviewers
        .values()
        .filter_map(|reviewer| reviewer.login.as_ref());
    account.is_app && logins.any(|login| login.eq_ignore_ascii_case(&account.login))
}

/// The last attempt at each check. Jobs of one name in two workflows are two checks. For a merged
/// pull request, each is taken as it stood at the merge.
fn newest_checks(checks: &[Check], merged_at: Option<Timestamp>) -> Vec<ForgeCheck> {
    let in_time = |check: &&Check| match (merged_at, check.started) {
        (None, _) => true,
        (Some(merged), Some(started)) => started <= merged,
        (Some(_), None) => check.state != CheckState::Running,
    };
    let mut attempts: Vec<_> = checks.iter().filter(in_time).collect();
    attempts.sort_by_key(|check| check.attempt);
    let state = |check: &Check| match merged_at.zip(check.finished) {
        Some((merged, finished)) if finished > merged => CheckState::Running,
        _ => check.state,
    };
    let newest: BTreeMap<_, _> = attempts
        .iter()
        .map(|check| ((&check.name, &check.source), state(check)))
        .collect();
    let check = |((name, _), state): ((&String, _), _)| ForgeCheck {
        name: name.clone(),
        state,
    };
    newest.into_iter().map(check).collect()
}
