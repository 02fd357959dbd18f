//! A bare, partial copy of the forge's repository. It holds nothing that cannot be fetched again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use tempfile::TempDir;

use crate::forge::{Failure, Outline, Remote};
use crate::gate::policy::{self, HarnessPolicy};
use crate::gate::{Item, ItemKind};
use crate::repo::{Leaf, Repo, evidence, path_text};

pub const ORIGIN: &str = "origin";

/// Every fetch adds a pack. Starting afresh costs less than repacking.
const MOST_PACK_FILES: usize = 800;
const IN_USE: &str = "in use";
const LOCK_FILE: &str = "countersign.lock";
const GIT_DIR: &str = "countersign.git";

/// Holding one is holding the lock: one run at a time works on a repository.
pub struct Cache {
    git_dir: PathBuf,
    lock: File,
    _temporary: Option<TempDir>,
}

impl Cache {
    /// One that goes when it is dropped.
    pub fn temporary() -> Result<Self> {
        let dir = TempDir::with_prefix("countersign-").context("cannot make a temporary folder")?;
        let mut cache = Self::open(dir.path())?;
        cache._temporary = Some(dir);
        Ok(cache)
    }

    /// Takes over `dir`, waiting for any other run that has it.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::lock(dir).with_context(|| format!("cannot use {} as a cache", dir.display()))
    }

    /// Empties the cache in `dir` and returns true, unless a run has it.
    pub fn evict(dir: &Path) -> Result<bool> {
        let mut lock = match File::options().write(true).open(dir.join(LOCK_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
            opened => opened?,
        };
        if lock.try_lock().is_err() {
            return Ok(false);
        }
        // Stopped half way, it must not pass for a whole repository.
        lock.write_all(IN_USE.as_bytes())?;
        remove(&dir.join(GIT_DIR))?;
        Ok(true)
    }

    fn lock(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir)?;
        let dir = std::path::absolute(dir)?;
        let mut options = File::options();
        let mut lock = options
            .read(true)
            .write(true)
            .create(true)
            .open(dir.join(LOCK_FILE))?;
        lock.lock()?;
        let mut left = String::new();
        lock.read_to_string(&mut left)?;
        let git_dir = dir.join(GIT_DIR);
        let packs = fs::read_dir(git_dir.join("objects/pack")).map_or(0, Iterator::count);
        // A run that was killed may have left git's lock files behind.
        if left == IN_USE || packs > MOST_PACK_FILES {
            remove(&git_dir)?;
        }
        lock.rewind()?;
        lock.write_all(IN_USE.as_bytes())?;
        Ok(Self {
            git_dir,
            lock,
            _temporary: None,
        })
    }

    /// Mirrors the branches, the open evidence and the heads of these pull requests, without files.
    pub(super) fn fetch<'a>(
        &self,
        remote: &Remote,
        pulls: impl IntoIterator<Item = &'a Outline>,
    ) -> Result<Repo> {
        let pulls: Vec<_> = pulls.into_iter().collect();
        self.configure(remote, pulls.iter().any(|pull| is_sha256(&pull.head)))?;
        let mut specs = mirror_spec("refs/heads/") + &mirror_spec(evidence::OPEN);
        specs.extend(
            pulls
                .iter()
                .filter(|pull| pull.from_fork)
                .map(|pull| pull_spec(pull)),
        );
        fetch(&self.repo(remote)?, "--prune", specs)?;
        self.repo(remote)
    }

    /// The tips of the forge's open evidence refs, by full name. It makes no API request.
    /// `any_commit` tells which hash the repository uses.
    pub fn evidence_tips(
        &self,
        remote: &Remote,
        any_commit: &str,
    ) -> Result<BTreeMap<String, ObjectId>> {
        self.configure(remote, is_sha256(any_commit))?;
        fetch(&self.repo(remote)?, "--prune", mirror_spec(evidence::OPEN))?;
        let tips = self.repo(remote)?.refs(evidence::OPEN)?.into_iter();
        let in_full = |(name, tip)| (format!("{}{name}", evidence::OPEN), tip);
        Ok(tips.map(in_full).collect())
    }

    fn repo(&self, remote: &Remote) -> Result<Repo> {
        let mut repo = Repo::open(&self.git_dir)?;
        repo.set_git_env(git_env(remote));
        Ok(repo)
    }

    fn configure(&self, remote: &Remote, sha256: bool) -> Result<()> {
        let path = self.git_dir.join("config");
        let old = fs::read_to_string(&path).unwrap_or_default();
        let format = if sha256 || old.contains("objectFormat = sha256") {
            "sha256"
        } else {
            "sha1"
        };
        let config = format!(
            "[core]\nrepositoryFormatVersion = 1\nbare = true\nhooksPath = no-hooks\nfsync = none\n\
             [extensions]\nobjectFormat = {format}\n[gc]\nauto = 0\n[maintenance]\nauto = false\n\
             [remote \"{ORIGIN}\"]\nurl = \"{}\"\npromisor = true\npartialCloneFilter = blob:none\n",
            remote.git_url()
        );
        if old != config {
            for folder in ["objects/pack", "refs"] {
                fs::create_dir_all(self.git_dir.join(folder))?;
            }
            fs::write(self.git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
            fs::write(path, config)?;
        }
        Ok(())
    }
}

fn remove(git_dir: &Path) -> std::io::Result<()> {
    match fs::remove_dir_all(git_dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        // If this fails, the next run only starts afresh.
        let _ = self.lock.set_len(0);
    }
}

/// What git needs to reach the forge: the token, and the certificates that the API client trusts.
pub fn git_env(remote: &Remote) -> Vec<(String, secrecy::SecretString)> {
    let mut env = remote.git_env();
    for (ours, gits) in [
        ("SSL_CERT_FILE", "GIT_SSL_CAINFO"),
        ("SSL_CERT_DIR", "GIT_SSL_CAPATH"),
    ] {
        if let (Ok(value), None) = (std::env::var(ours), std::env::var_os(gits)) {
            env.push((gits.to_owned(), value.into()));
        }
    }
    env
}

fn is_sha256(commit: &str) -> bool {
    commit.len() == 64
}

fn mirror_spec(prefix: &str) -> String {
    format!("+{prefix}*:{prefix}*\n")
}

fn pull_spec(pull: &Outline) -> String {
    format!("+refs/pull/{0}/head:refs/pull/{0}/head\n", pull.number)
}

fn fetch(repo: &Repo, prune: &str, specs: String) -> Result<()> {
    let fetch = repo
        .git("fetch")
        .args(["--quiet", "--no-tags", "--no-write-fetch-head", prune]);
    let fetch = fetch.args(["--no-auto-gc", "--recurse-submodules=no", "--stdin", ORIGIN]);
    fetch.stdin(specs).run().map(drop).map_err(unsure)
}

/// The tip that a branch has now.
pub fn refetch(repo: &Repo, branch: &str) -> Result<ObjectId> {
    fetch(
        repo,
        "--no-prune",
        format!("+refs/heads/{branch}:refs/heads/{branch}\n"),
    )?;
    repo.branch_tip(branch)?.context("the branch is gone")
}

/// Fetches the archived evidence that is about any of the pull request's `own` commits.
pub fn archived_items(repo: &Repo, pull: &Outline, own: &[ObjectId]) -> Result<Vec<Item>> {
    let prefix = evidence::archive_prefix(&evidence_key(pull));
    fetch(repo, "--prune", mirror_spec(&prefix))?;
    let mut archives = Vec::new();
    for (_, commit) in repo.refs(&prefix)? {
        if (evidence::heads_at(repo, commit)?.iter()).any(|head| own.contains(head)) {
            archives.push((repo.gix().find_commit(commit)?.time()?.seconds, commit));
        }
    }
    archives.sort();
    let mut items = Vec::new();
    for (_, commit) in archives {
        // Each archive began with the RESULT.md of the one before, so the last has the newest.
        items.retain(|item: &Item| item.kind != ItemKind::Result);
        items.extend(evidence::read_at(repo, commit)?);
    }
    Ok(items)
}

/// Git does not say whether trying again could help.
pub fn unsure(error: anyhow::Error) -> anyhow::Error {
    Failure::Unsure(format!("{error:#}")).into()
}

/// A pull request's head, which is on no branch once that is deleted or pushed over.
pub fn head_of(repo: &Repo, pull: &Outline) -> Result<ObjectId> {
    if repo.known_commit(&pull.head).is_none() {
        fetch(repo, "--no-prune", pull_spec(pull))?;
    }
    let moved = || Failure::Unsure("the branch moved while it was being fetched".into());
    Ok(repo.known_commit(&pull.head).ok_or_else(moved)?)
}

/// Where a pull request's evidence is kept.
pub fn evidence_key(pull: &Outline) -> String {
    if pull.from_fork {
        evidence::fork_key(pull.number)
    } else {
        pull.branch.clone()
    }
}

/// Fetches in one request the files that judging these pull requests would fetch one by one.
pub fn prefetch<'a>(
    repo: &Repo,
    default_branch: &str,
    pulls: impl IntoIterator<Item = &'a Outline>,
) -> Result<()> {
    // A pull request that cannot be read gets its error when it is judged.
    let files = pulls
        .into_iter()
        .flat_map(|pull| files_for(repo, pull).unwrap_or_default());
    let mut files: BTreeSet<_> = files.collect();
    if let Some(tip) = repo.branch_tip(default_branch)? {
        files.extend(blobs(leaves_at(repo, tip, usual_paths())?));
    }
    repo.prefetch(files).map_err(unsure)
}

fn usual_paths() -> Vec<String> {
    let usual = HarnessPolicy::default();
    vec![
        policy::FILE_NAME.into(),
        usual.feature_list,
        usual.state,
        usual.event_log,
    ]
}

fn leaves_at(repo: &Repo, commit: ObjectId, paths: Vec<String>) -> Result<Vec<Leaf>> {
    paths
        .iter()
        .filter_map(|path| repo.leaf(commit, path).transpose())
        .collect()
}

fn blobs(leaves: Vec<Leaf>) -> impl Iterator<Item = ObjectId> {
    leaves
        .into_iter()
        .filter(|leaf| leaf.is_file())
        .map(|leaf| leaf.id)
}

fn files_for(repo: &Repo, pull: &Outline) -> Result<Vec<ObjectId>> {
    let (Some(base), Some(head)) = (repo.branch_tip(&pull.base)?, repo.known_commit(&pull.head))
    else {
        return Ok(Vec::new());
    };
    let mut paths = usual_paths();
    let mut leaves = Vec::new();
    for merge_base in repo.merge_bases(base, head)? {
        for change in repo.diff_trees(repo.tree_of(merge_base)?, repo.tree_of(head)?)? {
            leaves.extend(change.before.into_iter().chain(change.after));
            if merge_base != base && change.before.is_some_and(|leaf| leaf.is_file()) {
                paths.push(path_text(change.path.as_ref()));
            }
        }
    }
    leaves.extend(leaves_at(repo, base, paths)?);
    if let Some(attached) = repo.tip(&evidence::ref_name(&evidence_key(pull)))? {
        let entries = repo.entries(repo.tree_of(attached)?)?.into_iter();
        leaves.extend(
            entries
                .filter(|(name, _)| !name.ends_with(b".log"))
                .map(|(_, leaf)| leaf),
        );
    }
    Ok(blobs(leaves).collect())
}
