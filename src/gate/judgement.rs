//! The gate's whole answer. Every report renders this one value.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Verdict, Vote};
use crate::review::{Review, Reviewer, Trust};

#[derive(Debug, Clone, Serialize)]
pub struct Judgement {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The policy only reports: nothing is stopped, and the bot merges nothing.
    pub report_only: bool,
    /// `None` for records reviewed without a repository.
    pub change: Option<ChangeSummary>,
    #[serde(flatten)]
    pub review: Review,
    /// `None` while quorum is off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<QuorumView>,
    pub waivers: Vec<WaiverView>,
    /// The policy's reviewers that have yet to report on the present content.
    pub due_reviewers: Vec<String>,
    /// Short tokens for a forge to keep and hand back as `ForgeFacts::remembered`.
    #[serde(skip)]
    pub remember: BTreeSet<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ChangeSummary {
    pub branch: String,
    pub base: String,
    pub head: String,
    /// Names the edit, whatever commits carry it. A waiver in a comment quotes it.
    pub content: String,
    pub files: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct QuorumView {
    /// `2-of-2` or `2-of-3`.
    pub mode: String,
    /// What switched it on, as a phrase: "the policy", "the label security".
    pub switched_on_by: String,
    /// Distinct providers that approve. Two are needed.
    pub approvals: usize,
    pub ballots: Vec<BallotView>,
    /// Roster members with no ballot that counts.
    pub absent: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct BallotView {
    pub reviewer: String,
    pub vote: Vote,
    pub reason: String,
    /// As observed.
    pub provider: Option<String>,
    /// Why it does not count, when it does not.
    pub not_counted: Option<String>,
}

/// A waiver that lifted something.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct WaiverView {
    /// The finding or reason that it lifts.
    pub id: String,
    /// What that finding or reason said.
    pub lifted: String,
    pub by: Reviewer,
    pub reason: String,
}

impl WaiverView {
    pub fn is_self_reported(&self) -> bool {
        self.by.trust == Trust::SelfReported
    }
}
