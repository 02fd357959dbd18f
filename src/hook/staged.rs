//! Changes that reach the base through the index, in a commit that does not have them as a parent.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::flow::gather::read_if_there;
use crate::repo::{ObjectId, Repo, path_text};

/// Lists the heads of the last refused move, whose files git may have left staged.
pub const REFUSED_FILE: &str = "countersign-refused";

const SQUASH_SUBJECT: &str = "Squashed commit of the following:";

fn refused_file(repo: &Repo) -> PathBuf {
    repo.git_dir().join(REFUSED_FILE)
}

pub fn remember_refused(repo: &Repo, heads: impl Iterator<Item = ObjectId>) -> Result<()> {
    let lines: String = heads.map(|head| format!("{head}\n")).collect();
    Ok(fs::write(refused_file(repo), lines)?)
}

pub fn forget_refused(repo: &Repo) -> Result<()> {
    crate::files::remove(&refused_file(repo))
}

/// The heads whose work `new`, a commit made here on top of `old`, takes from the index.
pub fn sources(repo: &Repo, old: ObjectId, new: ObjectId) -> Result<Vec<ObjectId>> {
    let text = |path: PathBuf| -> Result<String> {
        Ok(String::from_utf8_lossy(&read_if_there(&path)?.unwrap_or_default()).into_owned())
    };
    let squashed = squashed_heads(repo, &text(repo.git_dir().join("SQUASH_MSG"))?)?;
    let refused = text(refused_file(repo))?;
    let refused: Vec<_> = (refused.lines().filter_map(|it| repo.known_commit(it))).collect();
    if (squashed.is_empty() && refused.is_empty()) || repo.commit_info(new)?.parents != [old] {
        return Ok(Vec::new());
    }
    let changes = repo.diff_trees(repo.tree_of(old)?, repo.tree_of(new)?)?;
    let committed: HashMap<_, _> = (changes.iter())
        .map(|change| (path_text(change.path.as_ref()), change.after))
        .collect();
    // Both files outlive an undo by `git restore`, so the commit itself has to bear them out.
    let mut sources = Vec::new();
    for &head in squashed.iter().chain(&refused) {
        if sources.contains(&head) || repo.merge_bases(old, head)?.is_empty() {
            continue;
        }
        let files = repo.compare(old, head)?.files;
        let is_touched = |path| committed.contains_key(path);
        let is_copied = || (files.iter()).any(|(path, it)| committed.get(path) == Some(&it.after));
        let is_source = if squashed.contains(&head) {
            files.keys().any(is_touched)
        } else {
            files.keys().all(is_touched) && is_copied()
        };
        sources.extend(is_source.then_some(head));
    }
    Ok(sources)
}

/// Git lists every squashed commit. The heads are those that are no other's parent.
pub fn squashed_heads(repo: &Repo, message: &str) -> Result<Vec<ObjectId>> {
    let listing = message.split_once(SQUASH_SUBJECT).map_or("", |it| it.1);
    let listed = |line: &str| repo.known_commit(line.strip_prefix("commit ")?);
    let mut commits: Vec<_> = listing.lines().filter_map(listed).collect();
    let mut parents = HashSet::new();
    for &commit in &commits {
        parents.extend(repo.commit_info(commit)?.parents);
    }
    commits.retain(|commit| !parents.contains(commit));
    Ok(commits)
}
