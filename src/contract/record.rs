//! A worker result that meets the contract.

use serde::{Deserialize, Serialize};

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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ManifestEntry {
    pub path: String,
    pub sha256: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verification {
    RuntimeMetadata,
    ProviderResponse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    Blocked,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Outcome {
    Pass,
    Fail,
    Skip,
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub command: String,
    pub outcome: Outcome,
    pub exit_code: Option<i64>,
    pub raw_artifact: Option<String>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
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
