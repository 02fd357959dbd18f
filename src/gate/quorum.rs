//! Signed ballots, turned into the poll that `contract::tally` counts.

use std::collections::BTreeSet;

use super::comments::{Command, commands};
use super::coverage::unreviewed;
use super::evidence::Read;
use super::policy::{QuorumPolicy, ReviewerPolicy};
use super::sheet::Sheet;
use super::sift::Sifted;
use super::verdict::listed;
use super::{
    Ballot, BallotView, CheckState, Code, Facts, Policy, QuorumView, Reason, Vote, memory,
};
use crate::contract::tally::{self, Concern, Poll, Ruling, THRESHOLD, Tally};
use crate::contract::{Check, Outcome, Route, fold};
use crate::digest::Parts;

/// Binds a ballot to the mode and to each member's name, provider and key.
pub fn roster_digest(policy: &Policy) -> Option<String> {
    let mut hash = Parts::default();
    for name in &policy.quorum.as_ref()?.roster {
        let member = policy.reviewers.get(name)?;
        let key = member.key.as_ref()?.0.fingerprint(ssh_key::HashAlg::Sha256);
        hash.add(name)
            .add(fold(member.provider.as_ref()?))
            .add(key.as_bytes());
    }
    Some(hash.finish())
}

/// Whether `/quorum` was ever seen. Deleting the comment does not take it back.
pub(super) fn is_requested(facts: &Facts<'_>) -> bool {
    let mut comments = facts.forge.into_iter().flat_map(|forge| &forge.comments);
    facts.remembered.contains(memory::QUORUM)
        || comments.any(|comment| commands(&comment.body).contains(&Command::Quorum))
}

fn switched_on_by(quorum: &QuorumPolicy, facts: &Facts<'_>) -> Option<String> {
    let mut labels = facts.forge.into_iter().flat_map(|forge| &forge.labels);
    if quorum.always {
        Some("the policy".into())
    } else if let Some(path) = facts
        .change
        .edits
        .keys()
        .find(|path| quorum.paths.matches(path))
    {
        Some(format!("the path {path}"))
    } else if let Some(label) =
        labels.find(|label| quorum.labels.iter().any(|it| fold(it) == fold(label)))
    {
        Some(format!("the label {label}"))
    } else {
        is_requested(facts).then(|| "/quorum".into())
    }
}

/// A member's standing ballot.
struct Cast<'a> {
    ballot: &'a Ballot,
    route: Option<&'a Route>,
    not_counted: Option<String>,
    /// Each request for changes that it has made on this content.
    dissents: Vec<&'a Read<Ballot>>,
    resolves: BTreeSet<&'a String>,
}

/// Runs after findings and checks, whose vetoes it takes from the sheet.
pub(super) fn judge(
    records: &[Sifted<'_>],
    facts: &Facts<'_>,
    sheet: &mut Sheet,
) -> Option<QuorumView> {
    if is_requested(facts) {
        sheet.remember.insert(memory::QUORUM.into());
    }
    let Some(quorum) = &facts.policy.quorum else {
        if is_requested(facts) {
            let message = "Quorum was asked for, but the policy has no roster.";
            sheet.raise(Reason::new(
                Code::QuorumNotMet,
                "",
                message.into(),
                "Add [quorum] to the policy, or waive this.",
            ));
        }
        return None;
    };
    let switched_on_by = switched_on_by(quorum, facts)?;
    let (mut views, mut valid) = (Vec::new(), Vec::new());
    for read in &facts.evidence.ballots {
        match void(read, facts) {
            Some(why) => views.push(view(&read.body, None, Some(why))),
            None => valid.push(read),
        }
    }
    let casts: Vec<Cast<'_>> = quorum
        .roster
        .iter()
        .filter_map(|name| cast(name, &valid, records, facts))
        .collect();
    // A member who has voted on this content makes its ballots on earlier content old news.
    views.retain(|old| {
        !casts
            .iter()
            .any(|cast| cast.ballot.reviewer == old.reviewer)
            || old.not_counted.as_deref() != Some(EDITED)
    });
    views.extend(
        casts
            .iter()
            .map(|cast| view(cast.ballot, cast.route, cast.not_counted.clone())),
    );
    views.sort();
    views.dedup();

    let tally = count(quorum, &casts, facts, sheet);
    let absent: Vec<String> = quorum
        .roster
        .iter()
        .filter(|name| !tally.eligible.contains(*name))
        .cloned()
        .collect();
    explain(&tally, &casts, &absent, facts, sheet);
    Some(QuorumView {
        mode: format!("{THRESHOLD}-of-{}", quorum.roster.len()),
        switched_on_by,
        approvals: tally.approval_providers,
        ballots: views,
        absent,
    })
}

/// Why a ballot would not count on this change, whether or not quorum is switched on yet.
pub fn preview_ballot(id: &str, facts: &Facts<'_>) -> Option<String> {
    let read = facts
        .evidence
        .ballots
        .iter()
        .find(|read| read.item.id == id)?;
    let records: Vec<_> = Sifted::all(facts).collect();
    void(read, facts).or_else(|| {
        let valid: Vec<_> = facts
            .evidence
            .ballots
            .iter()
            .filter(|read| void(read, facts).is_none())
            .collect();
        let cast = cast(&read.body.reviewer, &valid, &records, facts)?;
        let dissent = cast
            .ballot
            .concern()
            .filter(|_| read.body.vote != Vote::RequestChanges);
        let still_dissents = dissent.map(|id| {
            format!("its earlier request for changes stands until it votes with `--resolve {id}`")
        });
        still_dissents.or(cast.not_counted)
    })
}

/// The ids of the records on which this member's ballot can rest.
pub fn reports_by(name: &str, facts: &Facts<'_>) -> Vec<String> {
    let reports: Vec<_> = Sifted::all(facts)
        .filter(|sifted| sifted.is_report_by(name))
        .collect();
    // The records of one run share its time, and a later run may have answered an open question.
    let time = |sifted: &Sifted<'_>| sifted.record.extension.recorded_at;
    let latest = reports.iter().map(time).max();
    let last_run = reports.iter().filter(|sifted| Some(time(sifted)) == latest);
    last_run.map(|sifted| sifted.item.id.clone()).collect()
}

const EDITED: &str = "the change was edited after it";

/// Why a ballot is nobody's word on this change.
fn void(read: &Read<Ballot>, facts: &Facts<'_>) -> Option<String> {
    let (ballot, here) = (&read.body, &facts.change.subject);
    let on_roster = facts
        .policy
        .quorum
        .as_ref()
        .is_some_and(|quorum| quorum.roster.contains(&ballot.reviewer));
    let member = facts
        .policy
        .reviewers
        .get(&ballot.reviewer)
        .filter(|_| on_roster);
    let Some(key) = member.and_then(|member| member.key.as_ref()) else {
        return Some(format!("{} is not on the roster", ballot.reviewer));
    };
    if !read.signers.contains(key) {
        Some(format!(
            "it is not signed with the key of {}",
            ballot.reviewer
        ))
    } else if let Some(why) = ballot.subject.differs_from(here) {
        Some(why)
    } else if Some(&ballot.roster) != roster_digest(facts.policy).as_ref() {
        Some("it was cast under another roster".into())
    } else {
        (ballot.subject.content != here.content).then(|| EDITED.into())
    }
}

/// Voting again does not erase a request for changes: only naming it as resolved does.
fn cast<'a>(
    name: &str,
    valid: &[&'a Read<Ballot>],
    records: &'a [Sifted<'a>],
    facts: &Facts<'_>,
) -> Option<Cast<'a>> {
    let own = || {
        valid
            .iter()
            .copied()
            .filter(|read| read.body.reviewer == name)
    };
    let dissents: Vec<_> = own()
        .filter(|read| read.body.vote == Vote::RequestChanges)
        .collect();
    let withdrawn = |dissent: &Ballot| {
        let names_it = |later: &Ballot| {
            dissent
                .concern()
                .is_some_and(|id| later.resolves.contains(&id))
        };
        own().any(|later| later.body.cast_at > dissent.cast_at && names_it(&later.body))
    };
    let stands = |ballot: &Ballot| ballot.vote == Vote::RequestChanges && !withdrawn(ballot);
    let ballot = &own()
        .max_by_key(|read| (stands(&read.body), read.body.cast_at, &read.item.id))?
        .body;
    let backing: Vec<_> = records
        .iter()
        .filter(|sifted| sifted.is_report_by(name) && ballot.records.contains(&sifted.item.id))
        .collect();
    let route = backing
        .first()
        .and_then(|sifted| sifted.record.observed.route());
    let member = facts.policy.reviewers.get(name)?;
    Some(Cast {
        ballot,
        route,
        not_counted: ineligible(ballot, member, &backing, facts),
        dissents,
        resolves: own().flat_map(|read| &read.body.resolves).collect(),
    })
}

fn ineligible(
    ballot: &Ballot,
    member: &ReviewerPolicy,
    backing: &[&Sifted<'_>],
    facts: &Facts<'_>,
) -> Option<String> {
    let names = [Some(&ballot.reviewer), member.login.as_ref()];
    let mut authors = facts
        .authors
        .iter()
        .chain(facts.forge.map(|forge| &forge.author));
    if authors.any(|author| {
        names
            .iter()
            .flatten()
            .any(|name| fold(name) == fold(author))
    }) {
        return Some("authors do not vote".into());
    }
    if backing.is_empty() || backing.len() < ballot.records.len() {
        return Some(
            "it does not rest on a signed, completed record of the present content".into(),
        );
    }
    let missed = unreviewed(backing.iter().copied(), facts);
    if !missed.is_empty() {
        return Some(format!("its record does not cover {}", listed(missed)));
    }
    for record in backing.iter().map(|sifted| sifted.record) {
        let Some(route) = record.observed.route() else {
            return Some("its record shows no verified provider and model".into());
        };
        if member.provider.as_deref().map(fold) != Some(fold(&route.provider)) {
            return Some(format!(
                "it ran on {}, which is not its provider on the roster",
                route.provider
            ));
        }
        if !record.open_questions.is_empty() {
            return Some("its record leaves questions open".into());
        }
    }
    let checks = || backing.iter().flat_map(|sifted| &sifted.record.checks);
    if let Some(check) = checks().find(|check| check.outcome != Outcome::Pass) {
        return Some(format!(
            "the check `{}` did not pass in its record",
            check.command
        ));
    }
    // A reviewer job holds a key, so it runs none of the change's code: the forge's checks verify it.
    let forge_verified = facts.forge.is_some_and(|forge| {
        forge
            .checks
            .iter()
            .any(|check| check.state == CheckState::Passed)
    });
    (checks().next().is_none() && !forge_verified)
        .then(|| "no check has passed, in its record or on a forge".into())
}

fn count(quorum: &QuorumPolicy, casts: &[Cast<'_>], facts: &Facts<'_>, sheet: &Sheet) -> Tally {
    let concern = |id: String| Concern {
        resolved_by: (casts.iter().filter(|cast| cast.resolves.contains(&id)))
            .map(|cast| cast.ballot.reviewer.clone())
            .collect(),
        id,
        critical: false,
        confirmed: false,
    };
    let ballots = casts.iter().map(|cast| tally::Ballot {
        reviewer: &cast.ballot.reviewer,
        vote: cast.ballot.vote,
        route: cast.route,
        eligible: cast.not_counted.is_none(),
        concerns: (cast.dissents.iter().filter_map(|read| read.body.concern()))
            .filter(|id| !sheet.grants.contains_key(id))
            .map(concern)
            .collect(),
    });
    // A required check that is absent or running has its own reason, so only failures are passed on.
    let required = facts.policy.checks.required.iter().chain(
        facts
            .forge
            .into_iter()
            .flat_map(|forge| &forge.required_checks),
    );
    let failed: Vec<Check> = required
        .filter(|name| sheet.failed_checks.contains(*name))
        .map(|name| Check {
            command: name.clone(),
            outcome: Outcome::Fail,
            exit_code: None,
            raw_artifact: None,
            reason: None,
        })
        .collect();
    let veto = |id: &String| Concern {
        id: id.clone(),
        critical: true,
        confirmed: true,
        resolved_by: Vec::new(),
    };
    tally::tally(&Poll {
        roster: quorum.roster.iter().map(String::as_str).collect(),
        ballots: ballots.collect(),
        other_concerns: sheet.vetoes.iter().map(veto).collect(),
        required_checks: failed.iter().map(|check| check.command.as_str()).collect(),
        checks: failed.iter().collect(),
        evidence_missing: false,
    })
}

fn explain(
    tally: &Tally,
    casts: &[Cast<'_>],
    absent: &[String],
    facts: &Facts<'_>,
    sheet: &mut Sheet,
) {
    let branch = &facts.change.subject.branch;
    for read in casts.iter().flat_map(|cast| &cast.dissents) {
        let Some(id) = read.body.concern() else {
            continue;
        };
        if tally.unresolved_concerns.contains(&id) || sheet.grants.contains_key(&id) {
            let message = format!(
                "{} requests changes: {}",
                read.body.reviewer, read.body.reason
            );
            let next = format!(
                "Change it, or answer so that reviewers of two providers vote with `--resolve {id}`."
            );
            let reason = Reason {
                id: Some(id),
                ..Reason::new(Code::QuorumConcern, "", message, next)
            };
            sheet.raise_from(&read.item, reason);
        }
    }
    let vote = |who: &str| {
        let options = format!("--reviewer NAME --vote --sign KEY{}", facts.push_flag());
        format!("Get a vote from {who}: `countersign record {branch} {options}`.")
    };
    let approvals = tally.approval_providers;
    let (code, message, next) = match (tally.ruling, &tally.third_review) {
        (Ruling::Vetoed, _) => (
            Code::QuorumVeto,
            format!(
                "No majority overrides {}.",
                listed(tally.vetoes.iter().map(ToString::to_string))
            ),
            "Fix that first.".to_owned(),
        ),
        (Ruling::DuplicateRoute, _) => (
            Code::QuorumNotMet,
            format!(
                "{} ran on one and the same model.",
                listed(&tally.sharing_a_route)
            ),
            "Have one of them review on its own route, and vote again.".to_owned(),
        ),
        _ if approvals >= THRESHOLD => return,
        (_, Some(third)) => (
            Code::QuorumNotMet,
            format!("The vote is split: a third review is needed, from {third}."),
            vote(third),
        ),
        _ => (
            Code::QuorumNotMet,
            format!(
                "Quorum has approvals from {approvals} of the {THRESHOLD} providers that it needs."
            ),
            match absent {
                [] => "All have voted: answer their reasons, or change the edit.".to_owned(),
                _ => vote(&absent.join(" or ")),
            },
        ),
    };
    sheet.raise(Reason::new(code, "", message, next));
}

fn view(ballot: &Ballot, route: Option<&Route>, not_counted: Option<String>) -> BallotView {
    BallotView {
        reviewer: ballot.reviewer.clone(),
        vote: ballot.vote,
        reason: ballot.reason.clone(),
        provider: route.map(|route| route.provider.clone()),
        not_counted,
    }
}
