//! What `record` did, as text and as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::cli::{Exit, output};
use crate::contract::{Check, Outcome, Record, Status};
use crate::flow::record::{CHECKS_ONLY, Job, Sealed};
use crate::gate::{Judgement, Verdict};
use crate::report::{self, defuse};

#[derive(Serialize)]
pub struct Summary {
    #[serde(serialize_with = "as_list")]
    changes: BTreeMap<String, Entry>,
    artifacts_root: PathBuf,
}

#[derive(Serialize)]
struct Entry {
    branch: String,
    #[serde(flatten)]
    result: Option<ChangeSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
pub struct ChangeSummary {
    head: String,
    checks: Vec<Check>,
    reports: Vec<ReportSummary>,
    left_out: Vec<String>,
    #[serde(flatten)]
    verdict: Verdict,
    #[serde(skip)]
    headline: String,
}

#[derive(Serialize)]
struct ReportSummary {
    reviewer: String,
    status: Status,
    reason: Option<String>,
    /// As the runtime's metadata names it.
    model: Option<String>,
    findings: usize,
    findings_outside_change: usize,
    /// Their ids.
    records: Vec<String>,
}

fn as_list<S: Serializer>(changes: &BTreeMap<String, Entry>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(changes.values())
}

impl Summary {
    pub fn new(artifacts_root: PathBuf) -> Self {
        Self {
            changes: BTreeMap::new(),
            artifacts_root,
        }
    }

    pub fn add(&mut self, branch: String, result: Result<ChangeSummary>) {
        let entry = Entry {
            branch: branch.clone(),
            error: result.as_ref().err().map(|error| format!("{error:#}")),
            result: result.ok(),
        };
        self.changes.insert(branch, entry);
    }

    pub fn exit(&self) -> Exit {
        let results = self.changes.values().map(|entry| entry.result.as_ref());
        let exits = results.map(|result| result.map_or(Exit::CouldNotRun, ChangeSummary::exit));
        exits.max().unwrap_or(Exit::Done)
    }

    pub fn print(&self) -> Result<()> {
        if self.changes.is_empty() {
            return output::print(&format!("No change is open. {}\n", report::NO_CHANGE_HINT));
        }
        for (branch, entry) in &self.changes {
            if let Some(error) = &entry.error {
                output::error(&anyhow::anyhow!("{branch}: {error}"));
            }
            if let Some(result) = &entry.result {
                let lines = result.lines().into_iter();
                let lines: String = lines
                    .map(|it| format!("  {}\n", defuse::line(&it)))
                    .collect();
                output::print(&format!("{}\n{lines}", defuse::line(branch)))?;
            }
        }
        Ok(())
    }
}

impl ChangeSummary {
    pub fn new(job: &Job, reports: &[Sealed], judgement: &Judgement) -> Self {
        let first = reports.first().map(|report| &report.records[0]);
        Self {
            head: job.case.head.to_string(),
            checks: first.map(|it| it.checks.clone()).unwrap_or_default(),
            reports: reports.iter().map(ReportSummary::of).collect(),
            left_out: job.left_out.clone(),
            verdict: judgement.verdict.clone(),
            headline: report::headline(judgement),
        }
    }

    fn exit(&self) -> Exit {
        let unfinished = |report: &ReportSummary| report.status != Status::Completed;
        if self.checks.iter().any(|it| it.outcome == Outcome::Fail) {
            Exit::Block
        } else if self.reports.iter().any(unfinished) || !self.left_out.is_empty() {
            Exit::Wait
        } else {
            Exit::Done
        }
    }

    fn lines(&self) -> Vec<String> {
        let check = |check: &Check| match check.exit_code {
            Some(0) => format!("`{}` passed", check.command),
            Some(code) => format!("`{}` failed with exit code {code}", check.command),
            None => format!("`{}` did not finish", check.command),
        };
        let mut lines: Vec<String> = self.checks.iter().map(check).collect();
        lines.extend(self.reports.iter().map(ReportSummary::line));
        lines.extend(self.left_out.iter().map(|why| format!("not run: {why}")));
        if lines.is_empty() {
            lines.push("nothing to run".into());
        }
        lines.push(self.headline.clone());
        lines
    }
}

impl ReportSummary {
    fn of(report: &Sealed) -> Self {
        let first = &report.records[0];
        let findings = report.records.iter().flat_map(Record::all_findings);
        let (outside, on_change): (Vec<_>, _) = findings.partition(|it| it.outside_change);
        let verified = first.observed.route().map(|route| route.model.clone());
        Self {
            reviewer: report.reviewer.clone(),
            status: first.status,
            reason: first.reason.clone(),
            model: verified.or(first.extension.observed_model.clone()),
            findings: on_change.len(),
            findings_outside_change: outside.len(),
            records: report.items.iter().map(|item| item.id.clone()).collect(),
        }
    }

    fn line(&self) -> String {
        let mut line = self.reviewer.clone();
        line.extend(self.model.as_ref().map(|model| format!(" ({model})")));
        line += &match (&self.reason, self.findings) {
            (Some(reason), _) => format!(" did not finish: {reason}"),
            _ if self.reviewer == CHECKS_ONLY => " recorded, with no review".into(),
            (None, 0) => ": no findings".into(),
            (None, 1) => ": 1 finding".into(),
            (None, count) => format!(": {count} findings"),
        };
        if self.findings_outside_change > 0 {
            line += &format!(", and {} outside the change", self.findings_outside_change);
        }
        match self.records.as_slice() {
            [id] => format!("{line} [record {id:.8}]"),
            ids => format!("{line} [{} records]", ids.len()),
        }
    }
}
