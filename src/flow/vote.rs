//! Writing a ballot or a waiver for a change's present content.

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::attach::seal;
use super::check::{Case, Checked};
use super::signing::Signer;
use crate::gate::{self, Ballot, Item, ItemKind, Origin, Policy, Vote, Waiver};
use crate::review::{FindingState, Merged};

pub struct Choice {
    pub vote: Vote,
    pub reason: String,
    pub resolves: Vec<String>,
}

/// The ballot of the roster member whose key this is, resting on that member's signed records.
pub fn ballot(case: &Case, policy: &Policy, choice: Choice, signer: &Signer) -> Result<Item> {
    let no_roster = "the policy has no roster: add [quorum] to countersign.toml on the base branch";
    let (quorum, roster) = policy
        .quorum
        .as_ref()
        .zip(gate::roster_digest(policy))
        .context(no_roster)?;
    let reviewer = policy.voter(&signer.public_key()?).with_context(|| {
        format!(
            "this key is not on the roster: sign with the key of {}",
            quorum.roster.join(" or ")
        )
    })?;
    let concerns: Vec<String> = case
        .evidence
        .ballots
        .iter()
        .filter_map(|read| read.body.concern())
        .collect();
    if let Some(unknown) = choice.resolves.iter().find(|id| !concerns.contains(id)) {
        bail!("there is no concern {unknown}: `countersign check` shows their ids");
    }
    let ballot = Ballot {
        countersign_ballot: Default::default(),
        subject: case.change.subject.clone(),
        roster,
        reviewer: reviewer.to_owned(),
        vote: choice.vote,
        reason: choice.reason,
        records: gate::reports_by(reviewer, &case.facts(policy)),
        resolves: choice.resolves,
        cast_at: Timestamp::now(),
    };
    document(ItemKind::Ballot, &ballot, Some(signer))
}

/// The ballot that a member's own review implies, for a job in which nobody is there to choose.
/// `None` if the key is on no roster, has no completed review, or has voted on that one already.
pub fn implied_ballot(checked: &Checked, policy: &Policy, signer: &Signer) -> Result<Option<Item>> {
    let Checked { case, judgement } = checked;
    let key = signer.public_key()?;
    let Some(name) = policy.voter(&key) else {
        return Ok(None);
    };
    let (records, roster) = (
        gate::reports_by(name, &case.facts(policy)),
        gate::roster_digest(policy),
    );
    let has_voted = case.evidence.ballots.iter().any(|read| {
        read.signers.contains(&key)
            && read.body.records == records
            && roster.as_ref() == Some(&read.body.roster)
    });
    if records.is_empty() || has_voted {
        return Ok(None);
    }
    let mut sources = judgement.review.findings.iter().flat_map(Merged::sources);
    let objects =
        sources.any(|it| it.state == FindingState::Holds && it.origin.reviewer.name == name);
    let (vote, reason) = match objects {
        true => (
            Vote::RequestChanges,
            "Its review found something that holds the change back.",
        ),
        false => (
            Vote::Approve,
            "Its review found nothing that holds the change back.",
        ),
    };
    let choice = Choice {
        vote,
        reason: reason.into(),
        resolves: Vec::new(),
    };
    ballot(case, policy, choice, signer).map(Some)
}

/// A waiver of these findings and reasons. It is refused now if the gate would not accept it.
pub fn waiver(
    checked: &Checked,
    policy: &Policy,
    ids: Vec<String>,
    reason: String,
    by: String,
    signer: Option<&Signer>,
) -> Result<Item> {
    let Checked { case, judgement } = checked;
    let reasons = judgement
        .verdict
        .reasons()
        .iter()
        .filter_map(|reason| reason.id.as_ref());
    let known: Vec<&String> = reasons
        .chain(judgement.waivers.iter().map(|waiver| &waiver.id))
        .collect();
    if let Some(unknown) = ids.iter().find(|id| !known.contains(id)) {
        bail!(
            "nothing that holds this change back has the id {unknown}: `countersign check` shows the ids"
        );
    }
    let key = signer.map(Signer::public_key).transpose()?;
    let is_maintainer = policy
        .maintainers
        .values()
        .any(|listed| Some(listed) == key.as_ref());
    ensure!(
        is_maintainer || !policy.has_keys(),
        "this policy names keys, so a waiver needs --sign with a key listed under [maintainers]"
    );
    let subject = case.change.subject.clone();
    let waiver = Waiver {
        countersign_waiver: Default::default(),
        subject,
        ids,
        reason,
        by,
    };
    document(ItemKind::Waiver, &waiver, signer)
}

fn document(kind: ItemKind, body: &impl Serialize, signer: Option<&Signer>) -> Result<Item> {
    let text = serde_json::to_string_pretty(body)? + "\n";
    seal(
        Item::unnamed(kind, Origin::Attached, text.into_bytes()),
        signer,
    )
}
