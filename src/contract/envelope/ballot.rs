//! An envelope's ballots and their concerns.

use serde_json::Value;

use super::header::{Header, MAX_ID, MAX_PROSE, Mode, Seat, read_known_route};
use crate::contract::json::Node;
use crate::contract::read::Declared;
use crate::contract::tally::{Ballot, Concern, Vote};
use crate::contract::terms::{Distinct, Read};
use crate::contract::{Outcome, Record};

const MAX_CONCERNS: usize = 32;

const CONCERN_KEYS: [&str; 5] = [
    "id",
    "severity",
    "evidence_artifact",
    "parent_confirmed",
    "confirmation_artifact",
];

/// A ballot that breaks no rule.
pub(super) struct Cast {
    pub reviewer: String,
    vote: Vote,
    pub record: Record,
    is_independent: bool,
    pub concerns: Vec<Concern>,
}

impl Cast {
    pub fn is_eligible(&self) -> bool {
        self.record.own_outcome() == Outcome::Pass
            && self.record.open_questions.is_empty()
            && self.is_independent
    }

    pub fn ballot(&self) -> Ballot<'_> {
        Ballot {
            reviewer: &self.reviewer,
            vote: self.vote,
            route: self.record.observed.route(),
            eligible: self.is_eligible(),
            concerns: self.concerns.clone(),
        }
    }
}

pub(super) fn read_ballots(node: Node<'_>, header: &Header) -> Read<Vec<Cast>> {
    let mut reader = Reader {
        header,
        voters: Distinct::default(),
        concern_ids: Distinct::default(),
        records: Vec::new(),
    };
    let ballots = node.items_between(0, header.mode.seats())?;
    ballots.into_iter().map(|it| reader.ballot(it)).collect()
}

/// Remembers what no second ballot may repeat.
struct Reader<'a> {
    header: &'a Header,
    voters: Distinct,
    concern_ids: Distinct,
    records: Vec<Value>,
}

impl<'a> Reader<'a> {
    fn ballot(&mut self, node: Node<'_>) -> Read<Cast> {
        let [id, target, policy, vote, reason, record, phase, concerns] = node.exactly([
            "reviewer_id",
            "target_sha256",
            "policy_sha256",
            "vote",
            "reason",
            "record",
            "independence",
            "concerns",
        ])?;
        let seat = self.seat(id)?;
        let header = self.header;
        target.require(target.is(&header.target_sha256), "the envelope's hash")?;
        policy.require(policy.is(&header.policy_sha256), "the envelope's hash")?;
        let vote = vote.word("\"APPROVE\", \"REQUEST_CHANGES\" or \"ABSTAIN\"")?;
        reason.text_up_to(MAX_PROSE)?;
        let record = self.record(record, seat)?;
        let declared = Declared::new(&record.artifacts);
        Ok(Cast {
            reviewer: seat.id.clone(),
            vote,
            is_independent: self.is_independent(phase, seat, &declared)?,
            concerns: self.concerns(concerns, vote, &declared)?,
            record,
        })
    }

    fn seat(&mut self, id: Node<'_>) -> Read<&'a Seat> {
        let seat = self.header.roster.iter().find(|seat| id.is(&seat.id));
        let seat = seat.ok_or_else(|| id.expected("an id from the roster"))?;
        self.voters.admit(id, seat.id.clone()).map(|_| seat)
    }

    fn record(&mut self, node: Node<'_>, seat: &Seat) -> Read<Record> {
        let record = self.header.target.read_in_scope(node)?;
        let requested = node.object()?.get("requested")?;
        let is_as_seated = read_known_route(requested)? == seat.requested;
        requested.require(
            is_as_seated,
            "the route that the roster gives this reviewer",
        )?;
        let whole = node.decode().map_err(|_| node.expected("plain JSON"))?;
        if self.records.contains(&whole) {
            let remedy = "give each reviewer's own record";
            return Err(node.fault("an earlier ballot holds the same record", remedy));
        }
        self.records.push(whole);
        Ok(record)
    }

    fn is_independent(&self, node: Node<'_>, own: &Seat, declared: &Declared<'_>) -> Read<bool> {
        let [phase, peers, source] = node.exactly(["phase", "peer_results_seen", "source"])?;
        let is_independent = phase.is("independent");
        let is_phase = is_independent || phase.is("informed");
        phase.require(is_phase, "\"independent\" or \"informed\"")?;
        let seen = peers.set(0, self.header.mode.seats() - 1)?;
        let is_peer =
            |id: &String| *id != own.id && self.header.roster.iter().any(|it| it.id == *id);
        peers.require(seen.iter().all(is_peer), "only other ids from the roster")?;
        peers.require(
            !is_independent || seen.is_empty(),
            "[], or call it \"informed\"",
        )?;
        declared.path(source).map(|_| is_independent)
    }

    fn concerns(
        &mut self,
        node: Node<'_>,
        vote: Vote,
        declared: &Declared<'_>,
    ) -> Read<Vec<Concern>> {
        let least = usize::from(vote == Vote::RequestChanges);
        let items = node.items_between(least, MAX_CONCERNS)?.into_iter();
        items
            .map(|item| {
                let [id, ..] = item.exactly(CONCERN_KEYS)?;
                let concern = read_concern(item, declared)?;
                self.concern_ids.admit(id, concern.id.clone())?;
                Ok(concern)
            })
            .collect()
    }
}

/// Extra keys are left to the caller: they break a ballot but do not cancel its veto.
fn read_concern(node: Node<'_>, declared: &Declared<'_>) -> Read<Concern> {
    let object = node.object()?;
    let id = object.get("id")?.text_up_to(MAX_ID)?;
    let severity = object.get("severity")?;
    let critical = severity.is("critical");
    let is_severity = critical || severity.is("noncritical");
    severity.require(is_severity, "\"critical\" or \"noncritical\"")?;
    declared.path(object.get("evidence_artifact")?)?;
    let confirmed = object.get("parent_confirmed")?.boolean()?;
    let confirmation = object.get("confirmation_artifact")?;
    if confirmed {
        declared.path(confirmation)?;
    } else {
        confirmation.require(confirmation.is_null(), "null, as it is not confirmed")?;
    }
    Ok(Concern {
        id,
        critical,
        confirmed,
        resolved_by: Vec::new(),
    })
}

/// The record and sound concerns of each ballot that is about the target, however broken otherwise.
pub(super) fn salvage(ballots: Node<'_>, header: &Header) -> Vec<(Record, Vec<Concern>)> {
    let salvage_one = |ballot: Node<'_>| {
        let object = ballot.object().ok()?;
        (object.optional("target_sha256")).filter(|hash| hash.is(&header.target_sha256))?;
        let record = header
            .target
            .read_in_scope(object.optional("record")?)
            .ok()?;
        let declared = Declared::new(&record.artifacts);
        let items = (object.get("concerns")).and_then(|list| list.items_between(0, MAX_CONCERNS));
        let concerns = (items.into_iter().flatten())
            .filter_map(|item| read_concern(item, &declared).ok())
            .collect();
        Some((record, concerns))
    };
    let ballots = ballots.items_between(0, Mode::TwoOfThree.seats());
    (ballots.into_iter().flatten())
        .filter_map(salvage_one)
        .collect()
}
