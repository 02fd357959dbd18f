//! Questions about ancestry.

use anyhow::{Context, Result};
use gix::ObjectId;

use super::Repo;

pub struct CommitInfo {
    pub author_name: String,
    pub author_email: String,
    pub parents: Vec<ObjectId>,
    pub message: String,
}

impl Repo {
    pub fn merge_bases(&self, one: ObjectId, other: ObjectId) -> Result<Vec<ObjectId>> {
        let bases = self.gix.merge_bases_many(one, &[other])?;
        Ok(bases.into_iter().map(gix::Id::detach).collect())
    }

    /// Whether `descendant` is `ancestor` or has it in its history.
    pub fn is_ancestor(&self, ancestor: ObjectId, descendant: ObjectId) -> Result<bool> {
        Ok(self.merge_bases(ancestor, descendant)?.contains(&ancestor))
    }

    /// The commits that `head` has and none of `hidden` has.
    pub fn commits_beyond(&self, head: ObjectId, hidden: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let walk = self
            .gix
            .rev_walk([head])
            .with_hidden(hidden.iter().copied());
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
