//! A branch's head against its base.

use std::collections::BTreeMap;

use crate::contract::{Fingerprint, Subject};

#[derive(Debug, Clone)]
pub struct Change {
    /// Repository, base branch, branch, head commit and content.
    pub subject: Subject,
    /// The tip of the base branch.
    pub base_commit: String,
    pub merge_base: String,
    /// Every changed path but the evidence committed in the subagent's folder.
    pub edits: BTreeMap<String, Edit>,
    /// Paths that do not merge cleanly, harness files included.
    pub conflicts: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub fingerprint: Fingerprint,
    /// A hash of the edit without its whitespace; `None` when it has nothing else.
    pub substance: Option<String>,
    /// The file at the head; `None` for a deletion, a link or a submodule.
    pub file: Option<FileDigest>,
    /// First and last line at the head of each changed run. A deletion marks the lines around it.
    pub lines: Vec<(u32, u32)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDigest {
    pub sha256: String,
    pub bytes: u64,
}
