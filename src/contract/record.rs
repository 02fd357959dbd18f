//! A worker result that meets the contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::terms::UNKNOWN;
use super::{Extension, Severity};

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub task_id: String,
    pub goal: String,
    pub base_commit: String,
    pub snapshot: Snapshot,
    pub requested: Route,
    pub observed: Observed,
    pub status: Status,
    pub reason: Option<String>,
    pub open_questions: Vec<String>,
    pub artifacts: Vec<String>,
    pub findings: Vec<Finding>,
    pub checks: Vec<Check>,
    pub usage: Option<Usage>,
    /// The extra key `countersign`; empty in another launcher's record.
    pub extension: Extension,
}

impl Record {
    /// The contract's findings, then those it has no room for. Reports index findings in this order.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .chain(&self.extension.unplaced_findings)
    }

    /// The outcome before any check against the disk. Findings have no part in it.
    pub fn own_outcome(&self) -> Outcome {
        let any_check = |outcome| self.checks.iter().any(|check| check.outcome == outcome);
        if self.status == Status::Failed || any_check(Outcome::Fail) {
            Outcome::Fail
        } else if self.status == Status::Blocked
            || any_check(Outcome::Blocked)
            || self.observed == Observed::Unverified
        {
            Outcome::Blocked
        } else if self.snapshot == Snapshot::NotCreated
            || self.base_commit == UNKNOWN
            || self.checks.is_empty()
            || any_check(Outcome::Skip)
        {
            Outcome::Skip
        } else {
            Outcome::Pass
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Snapshot {
    NotCreated,
    Captured {
        sha256: String,
        files: Vec<ManifestEntry>,
    },
}

impl Snapshot {
    pub fn files(&self) -> &[ManifestEntry] {
        match self {
            Self::NotCreated => &[],
            Self::Captured { files, .. } => files,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ManifestEntry {
    pub path: String,
    pub sha256: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub provider: String,
    pub model: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Observed {
    Unverified,
    Verified {
        route: Route,
        verification: Verification,
        source: String,
    },
}

impl Observed {
    pub fn route(&self) -> Option<&Route> {
        match self {
            Self::Unverified => None,
            Self::Verified { route, .. } => Some(route),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verification {
    RuntimeMetadata,
    ProviderResponse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    Blocked,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Outcome {
    Pass,
    Fail,
    Skip,
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Check {
    pub command: String,
    pub outcome: Outcome,
    /// 0 for PASS, any integer for FAIL, null for SKIP and BLOCKED.
    pub exit_code: Option<i64>,
    /// The artifact that holds the output. PASS and FAIL need one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_artifact: Option<String>,
    /// Why it did not run. SKIP and BLOCKED need one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Usage {
    pub duration_ms: Option<f64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub method: String,
    pub source: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Finding {
    /// From `file_line`; `None` for `unknown`.
    pub place: Option<Place>,
    pub severity: Severity,
    pub evidence: String,
    pub limitations: String,
    pub source_reviewer: String,

    // Extra keys, which other readers of the format ignore.
    pub title: Option<String>,
    pub severity_original: Option<String>,
    /// As the reviewer gave it; a number is kept as its text.
    pub confidence: Option<String>,
    pub suggested_fix: Option<String>,
    /// The analyser rule that fired.
    pub rule: Option<String>,
    /// What a user of the code would notice.
    pub behaviour: Option<String>,
    /// The command of a check in the same record that shows the defect.
    pub check: Option<String>,
    /// A pointer to the raw output that holds the finding.
    pub artifact: Option<String>,
    /// A pointer to a proposed patch.
    pub patch: Option<String>,
    /// An analyser's finding on lines that the change did not touch.
    pub outside_change: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub path: String,
    /// First and last line, counted from 1.
    pub lines: Option<(u32, u32)>,
}
