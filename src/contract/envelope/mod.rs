//! The quorum envelope: a target, a policy, and the ballots cast on them.

mod ballot;
mod header;
mod resolution;

use std::collections::BTreeSet;

pub(super) use header::Header;
pub use header::Mode;

use self::ballot::{Cast, read_ballots, salvage};
use super::json::{Node, excerpt};
use super::tally::{self, Poll, Tally, Veto};
use super::terms::Read;
use super::{Outcome, Status, UNKNOWN};

/// An envelope that breaks no rule.
pub(super) struct Envelope {
    pub header: Header,
    pub tally: Tally,
}

/// The first broken rule, and the vetoes that stand all the same.
pub(super) struct Broken {
    pub fault: super::invalid::Fault,
    pub vetoes: BTreeSet<Veto>,
}

const KEYS: [&str; 9] = [
    "schema_version",
    "target",
    "target_sha256",
    "policy",
    "policy_sha256",
    "gate_record",
    "ballots",
    "resolutions",
    "evidence_artifacts",
];

impl Envelope {
    pub fn read(root: Node<'_>) -> Result<Self, Broken> {
        let without_vetoes = |fault| Broken {
            fault,
            vetoes: BTreeSet::new(),
        };
        let [.., ballots, resolutions, evidence] = root.exactly(KEYS).map_err(without_vetoes)?;
        let header = Header::read(root).map_err(without_vetoes)?;
        let tally = read_ballots(ballots, &header).and_then(|mut casts| {
            check_coverage(evidence, &header, &casts)?;
            resolution::apply(resolutions, header.mode, &mut casts)?;
            Ok(count(&header, &casts))
        });
        match tally {
            Ok(tally) => Ok(Self { header, tally }),
            Err(fault) => Err(Broken {
                fault,
                vetoes: surviving_vetoes(ballots, &header),
            }),
        }
    }
}

fn count(header: &Header, casts: &[Cast]) -> Tally {
    let gate = &header.gate;
    let gate_is_sound = gate.status == Status::Completed
        && gate.open_questions.is_empty()
        && !gate.checks.is_empty()
        && gate.checks.iter().all(|it| it.outcome == Outcome::Pass);
    let ballot_checks = casts.iter().flat_map(|cast| &cast.record.checks);
    tally::tally(&Poll {
        roster: header.roster.iter().map(|seat| seat.id.as_str()).collect(),
        ballots: casts.iter().map(Cast::ballot).collect(),
        other_concerns: Vec::new(),
        required_checks: header.required_checks(),
        checks: gate.checks.iter().chain(ballot_checks).collect(),
        evidence_missing: header.target.base_commit == UNKNOWN || !gate_is_sound,
    })
}

/// Breaking one ballot must not be a way to shake off what another has shown.
fn surviving_vetoes(ballots: Node<'_>, header: &Header) -> BTreeSet<Veto> {
    let salvaged = salvage(ballots, header);
    let records = salvaged.iter().map(|(record, _)| record);
    let checks: Vec<_> = (records.chain([&header.gate]))
        .flat_map(|record| &record.checks)
        .collect();
    let concerns = salvaged.iter().flat_map(|(_, concerns)| concerns);
    tally::vetoes(&header.required_checks(), &checks, concerns)
}

fn check_coverage(node: Node<'_>, header: &Header, casts: &[Cast]) -> Read<()> {
    let records = casts.iter().map(|cast| &cast.record).chain([&header.gate]);
    let declared: BTreeSet<_> = records.flat_map(|record| &record.artifacts).collect();
    let listed: BTreeSet<_> = header.evidence.iter().map(|file| &file.path).collect();
    let fault = |path: &str, problem, remedy| {
        Err(node.fault(format!("\"{}\" {problem}", excerpt(path)), remedy))
    };
    if let Some(path) = declared.difference(&listed).next() {
        return fault(path, "is a record's artifact and is not listed", "add it");
    }
    if let Some(path) = listed.difference(&declared).next() {
        return fault(path, "is no record's artifact", "take it out");
    }
    let mut reviewed = header.target.artifacts.iter();
    match reviewed.find(|file| listed.contains(&file.path)) {
        Some(file) => fault(
            &file.path,
            "is in target.artifacts too",
            "keep what was reviewed apart from what the review produced",
        ),
        None => Ok(()),
    }
}
