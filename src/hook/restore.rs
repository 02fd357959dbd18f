//! The one command that undoes what git had done by the time that the move was refused.

use std::collections::HashSet;

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::updates;
use crate::repo::{Git, ObjectId, Repo};

/// For a transaction that was stopped because the gate could not run.
pub fn after_failure(repo: &Repo, input: &str) -> Option<String> {
    let updates = updates::of_transaction(input);
    let moved = updates
        .iter()
        .find(|it| it.name.starts_with("refs/heads/"))?;
    command(repo, moved.new).ok()?
}

/// `None` when git has changed nothing: a reset would then only lose what the user has staged.
pub fn command(repo: &Repo, new: ObjectId) -> Result<Option<String>> {
    let Some(head) = repo.work_dir().and(repo.resolve("HEAD")?) else {
        return Ok(None);
    };
    let exists = |name| repo.git_dir().join(name).exists();
    if exists("rebase-merge") || exists("rebase-apply") {
        return Ok(Some("git rebase --abort".into()));
    }
    if exists("MERGE_HEAD") {
        return Ok(Some("git merge --abort".into()));
    }
    let moved = repo.diff_trees(repo.tree_of(head)?, repo.tree_of(new)?)?;
    let moved: HashSet<_> = (moved.into_iter().filter(|it| !it.is_folder()))
        .map(|it| it.path)
        .collect();
    let staged = paths(repo.git("diff-index").args(["--cached", &new.to_string()]))?;
    Ok(if moved.is_empty() || !moved.is_disjoint(&staged) {
        None
    } else if !moved.is_disjoint(&paths(repo.git("diff-files"))?) {
        Some("git reset".into())
    } else if staged.is_empty() {
        Some("git reset --merge".into())
    } else {
        // Unlike a reset, this keeps what else is staged.
        Some(format!(
            "git read-tree -m -u {} HEAD",
            new.to_hex_with_len(12)
        ))
    })
}

fn paths(diff: Git) -> Result<HashSet<BString>> {
    let listing = diff.args(["--name-only", "-z"]).run()?;
    let paths = listing.split_str("\0").filter(|path| !path.is_empty());
    Ok(paths.map(BString::from).collect())
}
