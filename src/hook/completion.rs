//! Completing what a plain `git merge` has brought in. Nothing can be committed while the base is
//! moving, so the hook that lets it move leaves a note for the hook that runs next.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};

use super::arrivals::Arrival;
use crate::files;
use crate::flow::check::Gatekeeper;
use crate::flow::gather::read_if_there;
use crate::flow::land::{self, Entry, Merge, Outcome};
use crate::repo::{Leaf, ObjectId, Repo, new_lines, path_text};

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
    let base = repo.base_branch(None)?;
    // A rebase, which runs the hooks too, fails if the base moves under it.
    if repo.current_branch()?.is_none() {
        return Ok(Vec::new());
    } else if is_harness_stashed(repo, &base)? {
        let report = "countersign: git has stashed your edits of the harness, so its update waits \
                      for your next commit, or for `countersign land BRANCH`.";
        return Ok(vec![report.into()]);
    }
    files::remove(&path)?;
    let tip = repo.branch_tip(&base)?.context("the base branch is gone")?;
    let note = String::from_utf8_lossy(&note);
    let (mut merges, mut reports) = (Vec::new(), Vec::new());
    for (new, merge) in note.lines().filter_map(|line| parse(repo, line)) {
        // Another hook may have refused the move that we let through.
        if !repo.is_ancestor(new, tip)? && !repo.is_ancestor(merge.head, tip)? {
            continue;
        }
        match left_out(&Gatekeeper::at(repo, &base, merge.onto)?, &merge, new)? {
            None => merges.push(merge),
            Some(path) => reports.push(format!(
                "countersign: the merge left out {0}'s edit of {path}, so it is not marked as done. \
                 If that was meant, run `countersign land {0}`.",
                merge.branch
            )),
        }
    }
    if !merges.is_empty() {
        let summary = land::after_merge(repo, &base, merges)?;
        let is_news = |it: &Entry| it.outcome != Outcome::AlreadyLanded;
        let has_news = summary.changes.iter().any(is_news) || !summary.warnings.is_empty();
        reports.extend(has_news.then(|| land::report(&summary)));
        let refused = (summary.changes.iter()).filter(|it| it.outcome == Outcome::Refused);
        reports.extend(refused.map(|entry| {
            format!(
                "countersign: the code is merged, but its feature is not marked as done. \
                 Once that is mended, run `countersign land {}`.",
                entry.name()
            )
        }));
    }
    Ok(reports)
}

/// `git merge --autostash` puts the edits back after its hook, where they would conflict with ours.
fn is_harness_stashed(repo: &Repo, base: &str) -> Result<bool> {
    let Some(stash) = repo.resolve("MERGE_AUTOSTASH")? else {
        return Ok(false);
    };
    let Some(&head) = repo.commit_info(stash)?.parents.first() else {
        return Ok(false);
    };
    let layout = Gatekeeper::open(repo, Some(base))?.policy.harness;
    let edits = repo.changed_files(head, stash)?;
    Ok(edits
        .iter()
        .any(|it| layout.owns(&path_text(it.path.as_ref()))))
}

/// A file in which `new` has nothing of a plain merge's edit, as after `git merge -s ours`, or a
/// squash that was undone.
fn left_out(keeper: &Gatekeeper<'_>, merge: &Merge, new: ObjectId) -> Result<Option<String>> {
    let (repo, layout) = (keeper.repo, &keeper.policy.harness);
    let merged = repo.merge(merge.onto, merge.head)?.tree;
    let text = |leaf: Option<Leaf>| match leaf.filter(|it| it.is_file()) {
        Some(leaf) => repo.bytes(leaf.id),
        None => Ok(Vec::new()),
    };
    for edit in repo.diff_trees(repo.tree_of(merge.onto)?, merged)? {
        let path = path_text(edit.path.as_ref());
        if edit.is_folder() || !layout.is_source(&path) {
            continue;
        }
        let arrived = repo.leaf(new, &path)?;
        let is_left_out = arrived != edit.after
            && (arrived == edit.before
                || !keeps_some(&text(edit.before)?, &text(edit.after)?, &text(arrived)?));
        if is_left_out {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Whether `arrived` has a line that the edit adds or, if it adds none, lacks one that it removes.
fn keeps_some(before: &[u8], after: &[u8], arrived: &[u8]) -> bool {
    match new_lines(before, after) {
        added if added.is_empty() => {
            !new_lines(after, before).is_disjoint(&new_lines(arrived, before))
        }
        added => !added.is_disjoint(&new_lines(before, arrived)),
    }
}

fn parse(repo: &Repo, line: &str) -> Option<(ObjectId, Merge)> {
    let mut fields = line.split(' ');
    let mut commit = || repo.known_commit(fields.next()?);
    let (new, onto, head) = (commit()?, commit()?, commit()?);
    let branch = fields.next()?.to_owned();
    Some((new, Merge { branch, head, onto }))
}
