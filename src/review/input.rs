//! What the gate hands to the review: each record, and each finding as already judged.

use serde::Serialize;

use crate::contract::{Finding, Record, Severity};

pub struct Entry<'a> {
    /// The path as the user gave it, or a short label for evidence found elsewhere.
    pub name: &'a str,
    pub reviewer: &'a Reviewer,
    pub record: &'a Record,
    pub standing: Standing,
    /// Every finding of the record, in the order of `Record::all_findings`.
    pub findings: Vec<Raised<'a>>,
}

/// Who stands behind a record, and how we know.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Reviewer {
    pub name: String,
    pub trust: Trust,
}

/// From least to most trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// Supplied by the author of the change.
    SelfReported,
    /// A name that anyone with write access could have written.
    Claimed,
    /// Posted from this forge account.
    Login,
    /// Signed with a key in the policy.
    Key,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// What it reviewed is what the head holds.
    Fresh,
    /// The change was edited after it, and its reviewer has not reported again.
    Stale,
    /// Its reviewer has reported again since. `Extension::recorded_at` orders such records.
    Replaced,
}

pub struct Raised<'a> {
    pub index: usize,
    /// Eight hex digits that do not depend on line numbers; what a waiver names.
    pub id: String,
    pub finding: &'a Finding,
    /// After the policy's cap.
    pub severity: Severity,
    pub confirmed: bool,
    pub state: FindingState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingState {
    /// Open, and a reason why the verdict is not a pass.
    Holds,
    /// Open, and no obstacle.
    Open,
    Waived,
    /// From earlier content, and its reviewer has reported since: fixed, unless it was raised again.
    Earlier,
}

/// Something that the review could not cover.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    Quarantined,
    Unfinished,
    ScannerError,
    FailedCheck,
    Unreviewed,
    Stale,
    SkippedCheck,
    NoChecks,
    UnknownRoute,
    OutOfScope,
    /// Evidence or a command that does not count, with the reason.
    Ignored,
}
