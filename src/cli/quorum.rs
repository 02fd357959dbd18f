//! `countersign quorum`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::validate::{Options, Row, name_file, word};
use crate::contract::quorum::{QuorumReport, Tallies, quorum};
use crate::flow::disk::read_input;

/// Check and count a quorum envelope that another launcher wrote
///
/// To run a vote of your own, use `countersign vote`: it needs no envelope.
/// Exits 0 for PASS, 1 for FAIL, 2 for SKIP or BLOCKED.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  countersign quorum envelope.json
  countersign quorum envelope.json --source-root . --artifacts-root logs --format json")]
pub struct Args {
    /// The envelope, or - for standard input
    envelope: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut report = quorum(&read_input(&args.envelope)?, &args.options.roots());
    name_file(&mut report.statuses, &args.envelope);
    args.options
        .print(&report, &report.statuses, &rows(&report))
}

fn rows(report: &QuorumReport) -> Vec<Row> {
    let reasons = report.reasons.join(", ");
    let mut rows = vec![("decision", format!("{} ({reasons})", word(report.decision)))];
    rows.extend(report.vetoes.iter().map(|veto| ("veto", veto.clone())));
    if let Some(tallies) = &report.tallies {
        rows.extend(tally_rows(report, tallies));
    }
    rows.retain(|(_, value)| !value.is_empty());
    rows
}

fn tally_rows(report: &QuorumReport, tallies: &Tallies) -> impl Iterator<Item = Row> {
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(", ");
    let approvals = format!(
        "{}, from {} of the {} providers needed",
        report.approvals, tallies.approval_providers, report.threshold
    );
    let counts = [
        ("approvals", approvals),
        ("eligible", list(&report.eligible_reviewers)),
        ("ineligible", list(&tallies.ineligible_reviewers)),
        ("unresolved", list(&tallies.unresolved_concerns)),
    ];
    let required = (tallies.required_checks.iter())
        .map(|(command, outcome)| ("required", format!("{} {command}", word(outcome))));
    let next = (tallies.third_reviewer.iter())
        .map(|reviewer| ("next", format!("ask {reviewer} for a third review")));
    counts.into_iter().chain(required).chain(next)
}
