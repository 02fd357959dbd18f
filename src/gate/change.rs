//! A branch's head against its base.

use std::collections::BTreeMap;

use super::Policy;
use crate::contract::{Fingerprint, Subject};

#[derive(Debug, Clone)]
pub struct Change {
    /// Repository, base branch, branch, head commit and content.
    pub subject: Subject,
    /// The tip of the base branch.
    pub base_commit: String,
    pub merge_base: String,
    /// The commits that the base lacks, the head first.
    pub commits: Vec<String>,
    /// Every changed path but the evidence committed in the subagent's folder.
    pub edits: BTreeMap<String, Edit>,
    /// Paths that do not merge cleanly, harness files included.
    pub conflicts: Vec<String>,
}

impl Change {
    /// The changed paths that need a review.
    pub fn reviewable<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = &'a str> {
        let paths = self.edits.keys().map(String::as_str);
        paths.filter(|path| !policy.ignores(path))
    }

    pub fn fingerprint(&self, path: &str) -> Option<&Fingerprint> {
        Some(&self.edits.get(path)?.fingerprint)
    }

    /// 64 bits of the content's hash: too many for an author to match with another edit.
    pub fn content_tag(&self) -> &str {
        let exact = &self.subject.content.exact;
        exact.get(..16).unwrap_or(exact)
    }
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub fingerprint: Fingerprint,
    /// A hash of the edit without its whitespace; `None` when it has nothing else.
    pub substance: Option<String>,
    /// The file at the head; `None` for a deletion, a link, a submodule or a file past 8 MiB.
    pub file: Option<FileDigest>,
    /// First and last line at the head of each changed run. A deletion marks the lines around it.
    pub lines: Vec<(u32, u32)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDigest {
    pub sha256: String,
    pub bytes: u64,
}
