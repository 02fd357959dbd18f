//! Questions about ancestry.

use anyhow::{Context, Result};
use gix::ObjectId;

use super::Repo;

const REMEMBERED_PAIRS: usize = 4096;

pub struct CommitInfo {
    pub author_name: String,
    pub author_email: String,
    pub parents: Vec<ObjectId>,
    pub message: String,
}

impl Repo {
    pub fn merge_bases(&self, one: ObjectId, other: ObjectId) -> Result<Vec<ObjectId>> {
        if let Some(known) = self.known_merge_bases(one, other) {
            return Ok(known);
        }
        let bases = self.gix.merge_bases_many(one, &[other])?;
        let bases: Vec<_> = bases.into_iter().map(gix::Id::detach).collect();
        // A shallow history can still grow, and of several bases the order counts.
        if bases.len() == 1 && !self.common_dir().join("shallow").exists() {
            let mut known = self.merge_bases.borrow_mut();
            if known.len() >= REMEMBERED_PAIRS {
                known.clear();
            }
            known.insert((one.min(other), one.max(other)), bases[0]);
        }
        Ok(bases)
    }

    fn known_merge_bases(&self, one: ObjectId, other: ObjectId) -> Option<Vec<ObjectId>> {
        let known = self.merge_bases.borrow();
        Some(vec![*known.get(&(one.min(other), one.max(other)))?])
    }

    /// Whether `descendant` is `ancestor` or has it in its history.
    pub fn is_ancestor(&self, ancestor: ObjectId, descendant: ObjectId) -> Result<bool> {
        Ok(self.merge_bases(ancestor, descendant)?.contains(&ancestor))
    }

    /// The commits that `head` has and none of `hidden` has.
    pub fn commits_beyond(&self, head: ObjectId, hidden: &[ObjectId]) -> Result<Vec<ObjectId>> {
        // Hiding the merge base hides the same commits, without a walk down the other side.
        let nearer = match hidden {
            [only] => self.known_merge_bases(head, *only),
            _ => None,
        };
        let walk = self
            .gix
            .rev_walk([head])
            .with_hidden(nearer.unwrap_or_else(|| hidden.to_vec()));
        walk.all()?.map(|commit| Ok(commit?.id)).collect()
    }

    /// The commit at the far end of the first-parent line.
    pub fn first_commit(&self, tip: ObjectId) -> Result<ObjectId> {
        let line = self.gix.rev_walk([tip]).first_parent_only().all()?;
        Ok(line.last().context("the branch has no commit")??.id)
    }

    /// The commit with this full id, if the repository has it.
    pub fn known_commit(&self, hex: &str) -> Option<ObjectId> {
        let id = ObjectId::from_hex(hex.as_bytes()).ok()?;
        self.has_commit(id).then_some(id)
    }

    pub fn has_commit(&self, id: ObjectId) -> bool {
        id.kind() == self.gix.object_hash() && self.gix.find_commit(id).is_ok()
    }

    pub fn commit_info(&self, id: ObjectId) -> Result<CommitInfo> {
        let commit = self.gix.find_commit(id)?;
        let author = commit.author()?;
        Ok(CommitInfo {
            author_name: author.name.to_string(),
            author_email: author.email.to_string(),
            parents: commit.parent_ids().map(gix::Id::detach).collect(),
            message: commit.message_raw()?.to_string(),
        })
    }
}
