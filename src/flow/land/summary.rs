//! What a run of `land` did. The text and the JSON both render this.

use serde::Serialize;

use super::Failure;
use crate::gate::Decision;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub base: String,
    pub dry_run: bool,
    /// In the order in which they were taken.
    pub changes: Vec<Entry>,
    /// `None` without a state file.
    pub active_subagents: Option<Vec<String>>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    /// The subagent.
    pub id: String,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub outcome: Outcome,
    pub verdict: Decision,
    /// Why it did not land, the worst first.
    pub reasons: Vec<Failure>,
    /// The commit that ends the landing.
    pub commit: Option<String>,
    pub description: Option<String>,
    pub files_updated: Vec<String>,
    pub cleanup: Option<Cleaned>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Landed,
    /// It passes, and this is a dry run.
    WouldLand,
    AlreadyLanded,
    Refused,
    /// It could not be judged or merged at all.
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cleaned {
    Done,
    Kept,
    /// The next run tries again.
    Queued,
}

impl Entry {
    pub(super) fn new(
        id: &str,
        branch: Option<&str>,
        outcome: Outcome,
        reasons: Vec<Failure>,
    ) -> Self {
        Self {
            id: id.to_owned(),
            branch: branch.map(str::to_owned),
            head: None,
            outcome,
            verdict: reasons.first().map_or(Decision::Pass, |worst| worst.effect),
            reasons,
            commit: None,
            description: None,
            files_updated: Vec::new(),
            cleanup: None,
        }
    }

    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or(&self.id)
    }
}
