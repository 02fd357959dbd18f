//! `countersign validate`, and what `quorum` shares with it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::Exit;
use super::output::{self, Format};
use crate::contract::Outcome;
use crate::contract::validation::{RecordReport, Statuses, validate};
use crate::flow::disk::{Roots, read_input};
use crate::report::defuse;

/// Check a record against the worker-result contract
///
/// A PASS shows that the record agrees with itself and with the files on disk, not that a review
/// took place. Exits 0 for PASS, 1 for FAIL, 2 for SKIP or BLOCKED.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  countersign validate record.json
  countersign validate record.json --source-root . --artifacts-root logs --format json")]
pub struct Args {
    /// The record, or - for standard input
    record: PathBuf,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub(super) struct Options {
    /// Compare the snapshot and base commit with this folder; without it the check is SKIP
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    /// Look for the artifacts in this folder; without it the check is SKIP
    #[arg(long, value_name = "DIR")]
    artifacts_root: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut report = validate(&read_input(&args.record)?, &args.options.roots());
    name_file(&mut report.statuses, &args.record);
    args.options
        .print(&report, &report.statuses, &rows(&report))
}

fn rows(report: &RecordReport) -> Vec<Row> {
    let counts = &report.checks;
    let checks = format!(
        "{} passed, {} failed, {} skipped, {} blocked",
        counts.pass, counts.fail, counts.skip, counts.blocked
    );
    let is_read = report.statuses.contract_status == Outcome::Pass;
    is_read.then_some(("checks", checks)).into_iter().collect()
}

pub(super) type Row = (&'static str, String);

pub(super) fn name_file(statuses: &mut Statuses, file: &Path) {
    for issue in &mut statuses.issues {
        *issue = format!("{}: {issue}", file.display());
    }
}

/// A status as the JSON report spells it.
pub(super) fn word(status: impl Serialize) -> String {
    json!(status).as_str().unwrap_or_default().to_owned()
}

impl Options {
    pub fn roots(&self) -> Roots {
        Roots {
            source: self.source_root.clone(),
            artifacts: self.artifacts_root.clone(),
        }
    }

    pub fn print(
        &self,
        report: &impl Serialize,
        statuses: &Statuses,
        rows: &[Row],
    ) -> Result<Exit> {
        match self.format {
            Format::Json => output::print_json(report),
            Format::Text => output::print(&self.text(statuses, rows)),
        }?;
        Ok(match statuses.outcome {
            Outcome::Pass => Exit::Done,
            Outcome::Fail => Exit::Block,
            Outcome::Skip | Outcome::Blocked => Exit::Wait,
        })
    }

    fn text(&self, statuses: &Statuses, own_rows: &[Row]) -> String {
        let disk = |status, root: &Option<PathBuf>, flag| match root {
            Some(_) => word(status),
            None => format!("{} (no {flag})", word(status)),
        };
        let rows = [
            ("outcome", word(statuses.outcome)),
            ("contract", word(statuses.contract_status)),
            (
                "source",
                disk(statuses.source_status, &self.source_root, "--source-root"),
            ),
            (
                "artifacts",
                disk(
                    statuses.artifact_status,
                    &self.artifacts_root,
                    "--artifacts-root",
                ),
            ),
        ];
        let table = (rows.iter().chain(own_rows)).map(|(name, value)| format!("{name:<11}{value}"));
        let lines = table.chain(statuses.issues.iter().cloned());
        lines
            .map(|line| format!("{}\n", defuse::terminal(&line)))
            .collect()
    }
}
