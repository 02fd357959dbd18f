//! Finding where a base branch stood just before a pull request was merged into it.

use std::collections::HashSet;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::BString;

use super::cache;
use crate::forge::Outline;
use crate::repo::Repo;

/// `last` is the last commit that the merge put on the base: a merge commit, a squash, the end of
/// a rebased series, or the head itself.
pub fn base_before(repo: &Repo, pull: &Outline, last: ObjectId) -> Result<ObjectId> {
    let (head, seen) = (
        cache::head_of(repo, pull)?,
        repo.known_commit(&pull.base_commit),
    );
    if last == head {
        return match seen {
            Some(seen) if seen != head => Ok(seen),
            _ => first_parent(repo, head),
        };
    }
    let mut before = first_parent(repo, last)?;
    if repo.is_ancestor(head, last)? {
        return Ok(before);
    }
    // A rebase keeps each commit's author and message, and leaves merges out.
    let mut series = Vec::new();
    for commit in repo.commits_beyond(head, &[before])? {
        if repo.gix().find_commit(commit)?.parent_ids().count() == 1 {
            series.push(identity(repo, commit)?);
        }
    }
    let rebased: HashSet<_> = series.iter().collect();
    if !rebased.contains(&identity(repo, last)?) {
        return Ok(before);
    }
    for _ in 1..series.len() {
        let was_on_the_base = seen == Some(before) || repo.is_ancestor(before, head)?;
        if was_on_the_base || !rebased.contains(&identity(repo, before)?) {
            break;
        }
        before = first_parent(repo, before)?;
    }
    Ok(before)
}

fn first_parent(repo: &Repo, commit: ObjectId) -> Result<ObjectId> {
    let parent = repo
        .gix()
        .find_commit(commit)?
        .parent_ids()
        .next()
        .map(gix::Id::detach);
    parent.with_context(|| format!("{commit} has no parent"))
}

fn identity(repo: &Repo, commit: ObjectId) -> Result<(BString, BString)> {
    let commit = repo.gix().find_commit(commit)?;
    Ok((
        commit.author()?.name.to_owned(),
        commit.message_raw()?.trim_ascii().into(),
    ))
}
