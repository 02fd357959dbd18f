//! Completing what a plain `git merge` has brought in. Nothing can be committed while the base is
//! moving, so the hook that lets it move leaves a note for the hook that runs next.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};

use super::arrivals::Arrival;
use crate::files;
use crate::flow::gather::read_if_there;
use crate::flow::land::{self, Entry, Merge, Outcome};
use crate::repo::{ObjectId, Repo};

/// Lines of `NEW-TIP ONTO HEAD BRANCH`. The script looks for it before it starts us.
pub const MERGED_FILE: &str = "countersign-merged";

pub fn expect<'a>(
    repo: &Repo,
    new: ObjectId,
    arrivals: impl Iterator<Item = &'a Arrival>,
) -> Result<()> {
    let line = |it: &Arrival| format!("{new} {} {} {}\n", it.onto, it.head, it.branch);
    let lines: String = arrivals.map(line).collect();
    if !lines.is_empty() {
        let path = repo.git_dir().join(MERGED_FILE);
        let mut file = OpenOptions::new().create(true).append(true).open(path)?;
        file.write_all(lines.as_bytes())?;
    }
    Ok(())
}

/// Returns what to tell the user.
pub fn complete(repo: &Repo) -> Result<Vec<String>> {
    let path = repo.git_dir().join(MERGED_FILE);
    let Some(note) = read_if_there(&path)? else {
        return Ok(Vec::new());
    };
    files::remove(&path)?;
    let base = repo.base_branch(None)?;
    let tip = repo.branch_tip(&base)?.context("the base branch is gone")?;
    let note = String::from_utf8_lossy(&note);
    let mut merges = Vec::new();
    for (new, arrival) in note.lines().filter_map(|line| parse(repo, line)) {
        // Another hook may have refused the move that we let through.
        if repo.is_ancestor(new, tip)? {
            let Arrival {
                branch, head, onto, ..
            } = arrival;
            merges.push(Merge { branch, head, onto });
        }
    }
    if merges.is_empty() {
        return Ok(Vec::new());
    }
    let summary = land::after_merge(repo, &base, merges)?;
    let is_news = |it: &Entry| it.outcome != Outcome::AlreadyLanded;
    let has_news = summary.changes.iter().any(is_news) || !summary.warnings.is_empty();
    Ok(has_news
        .then(|| land::report(&summary))
        .into_iter()
        .collect())
}

fn parse(repo: &Repo, line: &str) -> Option<(ObjectId, Arrival)> {
    let mut fields = line.split(' ');
    let mut commit = || repo.known_commit(fields.next()?);
    let (new, onto, head) = (commit()?, commit()?, commit()?);
    Some((new, Arrival::new(fields.next()?.to_owned(), head, onto)))
}
