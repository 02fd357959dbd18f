//! The tree that git's own merge would give, with conflicts in the harness redone.

use anyhow::Result;
use gix::bstr::BStr;

use super::failure::Obstacle;
use crate::gate::policy::HarnessPolicy;
use crate::harness::{self, Files, Part};
use crate::repo::{Leaf, ObjectId, Repo};

/// Where the base stands, or would stand.
#[derive(Clone)]
pub(super) struct State {
    pub tip: ObjectId,
    /// The harness as it would stand in the work tree.
    pub files: Files,
}

pub(super) struct Joined {
    pub tree: ObjectId,
    pub files: Files,
}

pub(super) fn join(
    repo: &Repo,
    layout: &HarnessPolicy,
    onto: &State,
    head: ObjectId,
) -> Result<Result<Joined, Obstacle>> {
    let merged = repo.merge(onto.tip, head)?;
    if repo.merges_otherwise_when_replaced(onto.tip, head, &merged)? {
        return Ok(Err(Obstacle::Replaced));
    }
    let (mut conflicts, mut edits) = (Vec::new(), Vec::new());
    for path in &merged.conflicts {
        match redo(repo, layout, onto.tip, head, path)? {
            Some(leaf) => edits.push((BStr::new(path), Some(leaf))),
            None => conflicts.push(path.clone()),
        }
    }
    if !conflicts.is_empty() {
        return Ok(Err(Obstacle::Conflict(conflicts)));
    }
    let tree = repo.edit_tree(merged.tree, edits)?;
    let old_tree = repo.tree_of(onto.tip)?;
    let forbidden = repo.unsafe_paths(&repo.diff_trees(old_tree, tree)?);
    if !forbidden.is_empty() {
        return Ok(Err(Obstacle::Forbidden(forbidden)));
    }

    let mut files = onto.files.clone();
    for (part, path) in Part::paths(layout) {
        let (before, after) = (repo.leaf_in(old_tree, path)?, repo.leaf_in(tree, path)?);
        let after = match after {
            _ if before == after => continue,
            Some(leaf) if leaf.is_file() => repo.bytes(leaf.id)?,
            // We write to this path, and the event log is not even reviewed.
            Some(_) => return Ok(Err(Obstacle::Forbidden(vec![path.to_owned()]))),
            None => {
                files.set(part, None);
                continue;
            }
        };
        let before = repo.file(onto.tip, path)?.unwrap_or_default();
        let standing = files.get(part).unwrap_or(&before);
        match harness::reconcile(part, &before, standing, &after) {
            Some(joined) => files.set(part, Some(joined)),
            None => return Ok(Err(Obstacle::InTheWay(vec![path.to_owned()]))),
        }
    }
    Ok(Ok(Joined { tree, files }))
}

/// A harness file with both sides' edits. `None` for code, and for edits that contradict each other.
fn redo(
    repo: &Repo,
    layout: &HarnessPolicy,
    tip: ObjectId,
    head: ObjectId,
    path: &str,
) -> Result<Option<Leaf>> {
    let (Some(part), Some(leaf)) = (Part::at(layout, path), repo.leaf(tip, path)?) else {
        return Ok(None);
    };
    let (Some(ours), Some(theirs)) = (repo.file(tip, path)?, repo.file(head, path)?) else {
        return Ok(None);
    };
    let start = repo
        .merge_bases(tip, head)?
        .first()
        .map(|&start| repo.file(start, path));
    let start = start.transpose()?.flatten().unwrap_or_default();
    let joined = harness::reconcile(part, &start, &ours, &theirs);
    let id = joined.map(|bytes| repo.write_blob(&bytes)).transpose()?;
    Ok(id.map(|id| Leaf { id, ..leaf }))
}
