//! Running reviewers and checks on a change, and writing down what happened.
//!
//! `plan` says what to run, `launch` runs it, and `compose` turns the result into records.

mod compose;
mod launch;
mod logs;
mod plan;
mod pool;
mod prompt;
mod reviewer;
mod scope;
mod workspace;

use anyhow::{Context, Result, ensure};

pub use launch::{Event, Launched};
pub use logs::root as logs_root;
pub use plan::{Job, Order, plan};
pub use pool::launch_all;
pub use reviewer::{CHECKS_ONLY, Overrides, Source};

use super::attach::{checked_logs, seal, write_to_folder};
use super::check::Gatekeeper;
use super::signing::Signer;
use crate::contract::Record;
use crate::gate::{Item, ItemKind, MAX_FINDINGS, MAX_ITEMS, Origin, TooMuch};

/// One reviewer's report on one change, ready to be attached.
pub struct Sealed {
    pub reviewer: String,
    /// One, or several for a large change. The first holds the checks and the usage.
    pub records: Vec<Record>,
    pub items: Vec<Item>,
    /// The raw logs, if the policy publishes them.
    pub logs: Vec<Vec<u8>>,
}

/// Writes each report's records beside its logs, so that a paid review survives a failure to attach it.
pub fn seal_reports(
    keeper: &Gatekeeper<'_>,
    job: &Job,
    mut launched: Launched,
    signer: Option<&Signer>,
) -> Result<Vec<Sealed>> {
    let root = logs_root(keeper.repo)?;
    let mut reports = Vec::new();
    for mut report in std::mem::take(&mut launched.reports) {
        if report.analyser {
            let exists = |path: &str| matches!(keeper.repo.leaf(job.case.head, path), Ok(Some(_)));
            scope::confine(
                &mut report.reading,
                &job.case.change,
                &keeper.policy,
                exists,
            );
        }
        let (reviewer, signs) = (report.reviewer.name.clone(), report.reviewer.signs);
        let records = compose::records(job, &keeper.policy, report, &launched.checks)?;
        let mut items = Vec::new();
        for record in &records {
            let bytes = format!("{:#}\n", record.to_json()).into_bytes();
            let item = Item::unnamed(ItemKind::Record, Origin::Attached, bytes);
            let item = seal(item, signer.filter(|_| signs))?;
            Record::parse(&item.bytes)
                .with_context(|| format!("the report of {reviewer} makes no valid record"))?;
            write_to_folder(&root.join(&launched.folder), item.short_id(), &item)?;
            items.push(item);
        }
        let logs = match records.first() {
            Some(first) if keeper.policy.gate.publish_logs => checked_logs(first, &root)?,
            _ => Vec::new(),
        };
        reports.push(Sealed {
            reviewer,
            records,
            items,
            logs,
        });
    }
    ensure_room(job, &reports)?;
    Ok(reports)
}

/// Evidence is append-only, so one report past a limit would leave the change unreadable for good.
fn ensure_room(job: &Job, reports: &[Sealed]) -> Result<()> {
    let evidence = &job.case.evidence;
    let new = || reports.iter().flat_map(|report| &report.records);
    let items = evidence.items().count() + new().count();
    ensure!(items <= MAX_ITEMS, TooMuch::Items(items));
    let records = evidence.records.iter().map(|read| &read.body).chain(new());
    let findings = records.flat_map(Record::all_findings).count();
    ensure!(findings <= MAX_FINDINGS, TooMuch::Findings);
    Ok(())
}
