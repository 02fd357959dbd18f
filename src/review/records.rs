//! What records say besides their findings: who ran, what it cost, what they ask.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Entry, Reviewer, Standing};
use crate::contract::{Observed, Outcome, Record, Role, Route, Status};

#[derive(Debug, Clone, Serialize)]
pub struct RecordSummary {
    pub record: String,
    pub reviewer: Reviewer,
    pub standing: Standing,
    pub status: Status,
    /// What the metadata says, which is no proof of what ran. `None` when it is unknown.
    pub observed_route: Option<Route>,
    pub findings: usize,
    pub checks_passed: usize,
    /// Pointers to raw output, on the machine that made the record.
    pub artifacts: Vec<String>,
}

impl RecordSummary {
    pub(super) fn of(entry: &Entry) -> Self {
        let record = entry.record;
        let passed = record.checks.iter().filter(|c| c.outcome == Outcome::Pass);
        Self {
            record: entry.name.to_owned(),
            reviewer: entry.reviewer.clone(),
            standing: entry.standing,
            status: record.status,
            observed_route: match &record.observed {
                Observed::Verified { route, .. } => Some(route.clone()),
                Observed::Unverified => None,
            },
            findings: entry.findings.len(),
            checks_passed: passed.count(),
            artifacts: record.artifacts.clone(),
        }
    }
}

/// A question or a recommendation, with everyone who made it.
#[derive(Debug, Clone, Serialize)]
pub struct Remark {
    pub text: String,
    pub reviewers: BTreeSet<String>,
}

/// The distinct texts that `pick` finds in the records that have not been replaced.
pub(super) fn remarks(entries: &[&Entry], pick: impl Fn(&Record) -> &[String]) -> Vec<Remark> {
    let mut remarks: Vec<Remark> = Vec::new();
    let mut positions = BTreeMap::new();
    for entry in entries.iter().filter(|e| e.standing != Standing::Replaced) {
        for text in pick(entry.record) {
            let position = *positions.entry(text.trim()).or_insert_with(|| {
                remarks.push(Remark {
                    text: text.trim().to_owned(),
                    reviewers: BTreeSet::new(),
                });
                remarks.len() - 1
            });
            let reviewer = entry.reviewer.name.clone();
            remarks[position].reviewers.insert(reviewer);
        }
    }
    remarks
}

/// What the change has cost so far, replaced records included.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Usage {
    pub parent: UsageTotal,
    pub workers: UsageTotal,
}

/// A sum is `None` when no record gives that figure: unknown is not zero.
#[derive(Debug, Clone, Default, Serialize)]
pub struct UsageTotal {
    pub records: usize,
    /// Records that lack a figure which another gives, or give none. With any, sums are lower bounds.
    pub incomplete: usize,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub duration_ms: Option<f64>,
}

impl Usage {
    pub(super) fn of(entries: &[&Entry]) -> Self {
        let total = |role| {
            let records = entries.iter().map(|entry| entry.record);
            UsageTotal::of(records.filter(move |record| record.extension.role == role))
        };
        Self {
            parent: total(Role::Parent),
            workers: total(Role::Worker),
        }
    }
}

impl UsageTotal {
    pub fn is_known(&self) -> bool {
        self.tokens.is_some() || self.cost_usd.is_some() || self.duration_ms.is_some()
    }

    fn of<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> Self {
        let known = records.clone().filter_map(|record| record.usage.as_ref());
        let tokens = known.clone().filter_map(|usage| usage.tokens);
        let tokens = tokens.reduce(u64::saturating_add);
        let cost_usd = sum(known.clone().filter_map(|usage| usage.cost_usd));
        let duration_ms = sum(known.clone().filter_map(|usage| usage.duration_ms));
        let complete = known.filter(|usage| {
            usage.tokens.is_some() == tokens.is_some()
                && usage.cost_usd.is_some() == cost_usd.is_some()
                && usage.duration_ms.is_some() == duration_ms.is_some()
        });
        let records = records.count();
        Self {
            records,
            incomplete: records - complete.count(),
            tokens,
            cost_usd,
            duration_ms,
        }
    }
}

/// To a millionth, so that the noise of binary fractions stays out of reports.
fn sum(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let sum = values.into_iter().reduce(|a, b| a + b)?;
    Some((sum * 1e6).round() / 1e6)
}
