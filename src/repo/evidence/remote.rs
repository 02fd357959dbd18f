//! Sharing evidence refs with a remote: fetch, union, push, retry.

use anyhow::{Result, bail};
use gix::ObjectId;

use super::{ARCHIVE, Archived, OPEN, archive_prefix, commit, entries, forget, ref_name, update};
use crate::repo::Repo;

/// Where a remote's open refs wait to be merged into ours.
const FETCHED: &str = "refs/countersign/fetched/";
const PUSH_ATTEMPTS: usize = 20;

/// Brings in all of a remote's evidence. Nothing attached here is lost.
pub fn fetch(repo: &Repo, remote: &str) -> Result<()> {
    repo.git("fetch")
        .args([
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-prune",
        ])
        .args(["--recurse-submodules=no", "--", remote])
        .args([
            format!("+{OPEN}*:{FETCHED}*"),
            format!("+{ARCHIVE}*:{ARCHIVE}*"),
        ])
        .run()?;
    for open in super::list(repo)? {
        drop_archived(repo, &open.branch, open.commit)?;
    }
    for (name, theirs) in repo.refs(FETCHED)? {
        unite(repo, &format!("{OPEN}{name}"), theirs)?;
        repo.swap_ref(&format!("{FETCHED}{name}"), Some(theirs), None)?;
    }
    Ok(())
}

fn unite(repo: &Repo, name: &str, theirs: ObjectId) -> Result<()> {
    let ours = repo.tip(name)?;
    let behind = match ours {
        Some(ours) if repo.is_ancestor(theirs, ours)? => return Ok(()),
        Some(ours) => repo.is_ancestor(ours, theirs)?,
        None => true,
    };
    if !(behind && repo.swap_ref(name, ours, Some(theirs))?) {
        let added = entries(repo, Some(theirs))?;
        update(repo, name, Some(theirs), |entries| {
            entries.extend(added.clone())
        })?;
    }
    Ok(())
}

/// The forge archives a ref when its pull request ends. Our copy must not bring it back under a
/// reused name, so only what we have attached beyond it stays open.
fn drop_archived(repo: &Repo, branch: &str, ours: ObjectId) -> Result<()> {
    let mut kept = entries(repo, Some(ours))?;
    let mut ended = false;
    for (_, archived) in repo.refs(&archive_prefix(branch))? {
        if !repo.merge_bases(ours, archived)?.is_empty() {
            ended = true;
            let gone = entries(repo, Some(archived))?;
            kept.retain(|name, _| name == super::FORMAT_ENTRY || !gone.contains_key(name));
        }
    }
    if ended {
        let rest = (kept.len() > 1)
            .then(|| commit(repo, &kept, &[]))
            .transpose()?;
        repo.swap_ref(&ref_name(branch), Some(ours), rest)?;
        forget(repo, branch)?;
    }
    Ok(())
}

/// Pushes these branches' evidence, uniting it with whatever others have pushed.
pub fn push(repo: &Repo, remote: &str, branches: &[&str]) -> Result<()> {
    let mut refused: Option<(Vec<String>, anyhow::Error)> = None;
    for _ in 0..PUSH_ATTEMPTS {
        fetch(repo, remote)?;
        let mut specs = Vec::new();
        for name in branches.iter().map(|branch| ref_name(branch)) {
            specs.extend(repo.tip(&name)?.map(|tip| format!("{tip}:{name}")));
        }
        if specs.is_empty() {
            return Ok(());
        }
        // With nothing new fetched, the refusal was no lost race.
        if let Some((_, error)) = refused.take_if(|(tried, _)| *tried == specs) {
            return Err(error);
        }
        match push_specs(repo, remote, &[], &specs) {
            Ok(()) => return Ok(()),
            Err(error) => refused = Some((specs, error)),
        }
    }
    bail!("the evidence on {remote} keeps changing: try again")
}

/// Archives a ref on the remote too, unless more has been attached there since.
pub fn push_archive(repo: &Repo, remote: &str, branch: &str, archived: &Archived) -> Result<()> {
    let Archived { name, commit } = archived;
    let open = ref_name(branch);
    let lease = format!("--force-with-lease={open}:{commit}");
    let specs = [format!("{commit}:{name}"), format!(":{open}")];
    push_specs(repo, remote, &["--atomic", &lease], &specs)
}

fn push_specs(repo: &Repo, remote: &str, flags: &[&str], specs: &[String]) -> Result<()> {
    // The user's pre-push hook is for code, and may run a whole test suite.
    let push = repo
        .git("push")
        .args(["--quiet", "--no-verify", "--no-follow-tags"]);
    push.args(flags)
        .args(["--", remote])
        .args(specs)
        .run()
        .map(drop)
}
