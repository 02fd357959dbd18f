//! Counting a quorum. `countersign quorum` and the gate both decide here.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::terms::fold;
use super::{Check, Outcome, Route};

/// How many distinct providers must approve, or resolve a concern.
pub const THRESHOLD: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Vote {
    Approve,
    RequestChanges,
    Abstain,
}

#[derive(Debug, Clone, Default)]
pub struct Poll<'a> {
    /// Reviewer ids in order: two for 2 of 2, three for 2 of 3.
    pub roster: Vec<&'a str>,
    /// At most one for each reviewer.
    pub ballots: Vec<Ballot<'a>>,
    /// Concerns that no ballot raised, such as a finding by a reviewer who has not voted.
    pub other_concerns: Vec<Concern>,
    /// Commands that some record must pass and none may fail.
    pub required_checks: Vec<&'a str>,
    /// Every check of every record, whether or not its ballot is eligible.
    pub checks: Vec<&'a Check>,
    /// Something that the decision needs, besides the required checks, is absent.
    pub evidence_missing: bool,
}

#[derive(Debug, Clone)]
pub struct Ballot<'a> {
    pub reviewer: &'a str,
    pub vote: Vote,
    /// As observed; `None` when unverified, which never counts.
    pub route: Option<&'a Route>,
    /// Whether the vote may count. A ballot that may not still vetoes and raises concerns.
    pub eligible: bool,
    pub concerns: Vec<Concern>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Concern {
    pub id: String,
    pub critical: bool,
    pub confirmed: bool,
    /// The reviewers who hold it answered. See [`can_resolve`].
    pub resolved_by: Vec<String>,
}

/// What no majority overrides. The order is that of their text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Veto {
    ConfirmedCritical(String),
    RequiredCheckFailed(String),
}

/// From the first that applies to the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    Vetoed,
    DuplicateRoute,
    EvidenceUnavailable,
    UnresolvedConcerns,
    TooFewProviders,
    Accepted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally {
    pub ruling: Ruling,
    pub vetoes: BTreeSet<Veto>,
    pub approvals: usize,
    pub approval_providers: usize,
    pub eligible: BTreeSet<String>,
    pub ineligible: BTreeSet<String>,
    /// The reviewers whose route another ballot has too.
    pub sharing_a_route: BTreeSet<String>,
    pub unresolved_concerns: BTreeSet<String>,
    /// FAIL if any record failed the command, else PASS if any passed it, else BLOCKED.
    pub required_checks: BTreeMap<String, Outcome>,
    /// Who should break the tie, when the first two of three disagree.
    pub third_review: Option<String>,
}

pub fn tally(poll: &Poll<'_>) -> Tally {
    let ballots = || poll.ballots.iter();
    let concerns = || {
        ballots()
            .flat_map(|ballot| &ballot.concerns)
            .chain(&poll.other_concerns)
    };
    let approvals = || ballots().filter(|ballot| ballot.counts() && ballot.vote == Vote::Approve);
    let is_open =
        |concern: &&Concern| concern.critical || !can_resolve(&poll.ballots, &concern.resolved_by);
    let vetoes = vetoes(&poll.required_checks, &poll.checks, concerns());
    let mut tally = Tally {
        ruling: Ruling::Accepted,
        approvals: approvals().count(),
        approval_providers: providers(approvals()),
        eligible: names(ballots().filter(|ballot| ballot.counts())),
        ineligible: names(ballots().filter(|ballot| !ballot.counts())),
        sharing_a_route: names(ballots().filter(|ballot| ballot.shares_route(&poll.ballots))),
        unresolved_concerns: concerns().filter(is_open).map(|it| it.id.clone()).collect(),
        required_checks: (poll.required_checks.iter())
            .map(|command| ((*command).to_owned(), outcome_of(command, &poll.checks)))
            .collect(),
        third_review: tie_breaker(poll).filter(|_| vetoes.is_empty()),
        vetoes,
    };
    tally.ruling = rule(&tally, poll.evidence_missing);
    tally
}

/// Whether enough of `reviewers` are eligible, across providers, to resolve a noncritical concern.
pub fn can_resolve(ballots: &[Ballot<'_>], reviewers: &[String]) -> bool {
    let takes_part = |ballot: &&Ballot<'_>| {
        ballot.counts() && reviewers.iter().any(|name| name == ballot.reviewer)
    };
    providers(ballots.iter().filter(takes_part)) >= THRESHOLD
}

pub(super) fn vetoes<'a>(
    required_checks: &[&str],
    checks: &[&Check],
    concerns: impl Iterator<Item = &'a Concern>,
) -> BTreeSet<Veto> {
    let failed = required_checks
        .iter()
        .filter(|command| outcome_of(command, checks) == Outcome::Fail)
        .map(|command| Veto::RequiredCheckFailed((*command).to_owned()));
    let confirmed = concerns
        .filter(|concern| concern.critical && concern.confirmed)
        .map(|concern| Veto::ConfirmedCritical(concern.id.clone()));
    failed.chain(confirmed).collect()
}

fn rule(tally: &Tally, evidence_missing: bool) -> Ruling {
    let all_passed = (tally.required_checks.values()).all(|outcome| *outcome == Outcome::Pass);
    if !tally.vetoes.is_empty() {
        Ruling::Vetoed
    } else if !tally.sharing_a_route.is_empty() {
        Ruling::DuplicateRoute
    } else if evidence_missing || !all_passed {
        Ruling::EvidenceUnavailable
    } else if !tally.unresolved_concerns.is_empty() {
        Ruling::UnresolvedConcerns
    } else if tally.approval_providers < THRESHOLD {
        Ruling::TooFewProviders
    } else {
        Ruling::Accepted
    }
}

fn outcome_of(command: &str, checks: &[&Check]) -> Outcome {
    let was = |outcome: &Outcome| {
        (checks.iter()).any(|check| check.command == command && check.outcome == *outcome)
    };
    let decided = [Outcome::Fail, Outcome::Pass].into_iter().find(was);
    decided.unwrap_or(Outcome::Blocked)
}

fn tie_breaker(poll: &Poll<'_>) -> Option<String> {
    let [first, second, third] = poll.roster.as_slice() else {
        return None;
    };
    let cast = |vote| {
        poll.ballots.iter().any(|ballot| {
            ballot.counts() && ballot.vote == vote && [first, second].contains(&&ballot.reviewer)
        })
    };
    let is_split = poll.ballots.len() == 2 && cast(Vote::Approve) && cast(Vote::RequestChanges);
    is_split.then(|| (*third).to_owned())
}

fn names<'a>(ballots: impl Iterator<Item = &'a Ballot<'a>>) -> BTreeSet<String> {
    ballots.map(|ballot| ballot.reviewer.to_owned()).collect()
}

fn providers<'a>(ballots: impl Iterator<Item = &'a Ballot<'a>>) -> usize {
    let folded = ballots.filter_map(|ballot| Some(fold(&ballot.route?.provider)));
    folded.collect::<BTreeSet<_>>().len()
}

impl Ballot<'_> {
    pub fn counts(&self) -> bool {
        self.eligible && self.route.is_some()
    }

    fn shares_route(&self, ballots: &[Self]) -> bool {
        let folded = |ballot: &Self| ballot.route.map(|it| (fold(&it.provider), fold(&it.model)));
        let own = folded(self);
        own.is_some() && ballots.iter().filter(|it| folded(it) == own).count() > 1
    }
}

impl fmt::Display for Veto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ConfirmedCritical(id) => write!(f, "confirmed_critical:{id}"),
            Self::RequiredCheckFailed(command) => write!(f, "required_check_failed:{command}"),
        }
    }
}
