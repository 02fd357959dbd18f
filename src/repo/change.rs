//! What a head changes against a base, as fingerprints.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use gix::ObjectId;
use gix::bstr::{BStr, ByteSlice};
use gix::objs::tree::EntryKind;

use super::merge::Relation;
use super::patch::Patch;
use super::{Leaf, PathChange, Repo};
use crate::contract::{Fingerprint, ManifestEntry, Record};
use crate::digest::{Parts, sha256};
use crate::gate::{Edit, FileDigest};

/// A larger file is fingerprinted by its object id, unread.
const LARGEST_DIFFED: u64 = 8 << 20;

pub struct Comparison {
    pub base: ObjectId,
    pub head: ObjectId,
    pub merge_base: ObjectId,
    /// Files, links and submodules, by `path_text`.
    pub files: BTreeMap<String, PathChange>,
    pub conflicts: Vec<String>,
}

/// A path as text. One that is not UTF-8 is quoted and escaped, so that it stays distinct.
pub fn path_text(path: &BStr) -> String {
    path.to_str()
        .map_or_else(|_| format!("{path:?}"), str::to_owned)
}

impl Repo {
    pub fn compare(&self, base: ObjectId, head: ObjectId) -> Result<Comparison> {
        let (merge_base, changes, conflicts) = match self.relate(base, head)? {
            Relation::Disjoint {
                merge_base,
                changes,
                ..
            } => (merge_base, changes, Vec::new()),
            Relation::Overlapping {
                merge_base,
                changes,
            } => (
                merge_base,
                changes,
                self.merge_by_git(base, head)?.conflicts,
            ),
            // No one merge base shows the whole edit, so it is what the merge would do to the base.
            Relation::CrissCross { merge_base } => {
                let merged = self.merge_by_git(base, head)?;
                let changes = self.diff_trees(self.tree_of(base)?, merged.tree)?;
                (merge_base, changes, merged.conflicts)
            }
        };
        let mut files = BTreeMap::new();
        for change in changes.into_iter().filter(|change| !change.is_folder()) {
            let path = path_text(change.path.as_bstr());
            let unique = files.insert(path.clone(), change).is_none();
            ensure!(
                unique,
                "the branch holds two files named {path}: remove one"
            );
        }
        Ok(Comparison {
            base,
            head,
            merge_base,
            files,
            conflicts,
        })
    }

    /// Fingerprints each of these changes.
    pub fn edits<'a>(
        &self,
        files: impl Iterator<Item = (&'a String, &'a PathChange)> + Clone,
    ) -> Result<BTreeMap<String, Edit>> {
        let leaves = files
            .clone()
            .flat_map(|(_, change)| [change.before, change.after]);
        let blobs = leaves
            .flatten()
            .filter(|leaf| leaf.kind != EntryKind::Commit);
        self.prefetch(blobs.map(|leaf| leaf.id))?;
        files
            .map(|(path, change)| Ok((path.clone(), self.edit(change)?)))
            .collect()
    }

    fn edit(&self, change: &PathChange) -> Result<Edit> {
        let (before, after) = (self.content(change.before)?, self.content(change.after)?);
        let is_file = change.after.is_some_and(Leaf::is_file);
        let file = after.as_ref().filter(|_| is_file).map(|bytes| FileDigest {
            sha256: sha256(bytes),
            bytes: bytes.len() as u64,
        });
        let sides = [change.before, change.after];
        let mut hash = Parts::default();
        for side in sides {
            hash.add(side.map_or("".into(), |leaf| leaf.kind.as_octal_str()));
        }
        let is_text = |bytes: &Vec<u8>| !bytes.contains(&0);
        let (substance, lines) = match (before.filter(is_text), after.filter(is_text)) {
            (Some(before), Some(after)) => {
                let patch = Patch::new(&before, &after);
                patch.hash_into(hash.add("text"));
                (patch.substance(), patch.changed_lines())
            }
            _ => {
                let ids = format!(
                    "{:?}",
                    sides.map(|side| side.map(|leaf| leaf.id.to_string()))
                );
                hash.add("opaque").add(&ids);
                (Some(sha256(ids)), vec![(1, u32::MAX)])
            }
        };
        Ok(Edit {
            fingerprint: Fingerprint(hash.finish()),
            substance,
            file,
            lines,
        })
    }

    /// The bytes to diff: empty for an absent file, none for a submodule or a very large file.
    fn content(&self, leaf: Option<Leaf>) -> Result<Option<Vec<u8>>> {
        let Some(leaf) = leaf else {
            return Ok(Some(Vec::new()));
        };
        let opaque = matches!(leaf.kind, EntryKind::Commit | EntryKind::Tree);
        if opaque || self.size(leaf.id)? > LARGEST_DIFFED {
            return Ok(None);
        }
        self.bytes(leaf.id).map(Some)
    }

    /// For a record with no fingerprints of its own: the changed paths that it reviewed as they now
    /// are, or `None` if it is stale. Paths that `skip` picks play no part.
    pub fn reviewed_by(
        &self,
        record: &Record,
        comparison: &Comparison,
        skip: impl Fn(&str) -> bool,
    ) -> Result<Option<BTreeSet<String>>> {
        // A launcher gives the commit that was checked out: the base, or a commit of the branch.
        let checked_out = self.known_commit(&record.base_commit);
        let start = match checked_out {
            Some(commit) => self.merge_bases(commit, comparison.base)?.first().copied(),
            None => None,
        };
        let mut reviewed = BTreeSet::new();
        for entry in record
            .snapshot
            .files()
            .iter()
            .filter(|entry| !skip(&entry.path))
        {
            if !self.is_as_reviewed(entry, comparison, start)? {
                return Ok(None);
            }
            let Some(change) = comparison.files.get(&entry.path) else {
                continue;
            };
            // A snapshot holds no modes, so it cannot vouch for one that its commit does not show.
            let kind = |leaf: Option<Leaf>| leaf.map_or(EntryKind::Blob, |leaf| leaf.kind);
            let shown = match checked_out {
                Some(commit) if kind(change.after) != kind(change.before) => {
                    self.leaf(commit, &entry.path)?
                }
                _ => change.before,
            };
            if kind(change.after) == kind(shown) {
                reviewed.insert(entry.path.clone());
            }
        }
        Ok(Some(reviewed))
    }

    /// Whether today's edit of this file, made where the review started, gives the reviewed bytes.
    fn is_as_reviewed(
        &self,
        entry: &ManifestEntry,
        comparison: &Comparison,
        start: Option<ObjectId>,
    ) -> Result<bool> {
        let is_reviewed =
            |bytes: Option<Vec<u8>>| bytes.is_some_and(|bytes| sha256(bytes) == entry.sha256);
        let Some(change) = comparison.files.get(&entry.path) else {
            let untouched = self.file(start.unwrap_or(comparison.head), &entry.path)?;
            return Ok(is_reviewed(untouched));
        };
        if !change.after.is_some_and(Leaf::is_file) {
            return Ok(false);
        }
        let then = match start {
            Some(start) if start != comparison.merge_base => self.leaf(start, &entry.path)?,
            _ => change.before,
        };
        let after = self.content(change.after)?;
        if then.map(|leaf| leaf.id) == change.before.map(|leaf| leaf.id) {
            return Ok(is_reviewed(after));
        }
        let (Some(before), Some(after), Some(then)) =
            (self.content(change.before)?, after, self.content(then)?)
        else {
            return Ok(false);
        };
        // An empty or absent file has no lines to anchor the edit to.
        Ok(!before.is_empty() && is_reviewed(Patch::new(&before, &after).apply_to(&then)))
    }
}
