//! A work tree's index: git's lock on it, and changing some entries without looking at the rest.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gix::bstr::{BStr, ByteSlice};
use gix::index::entry::{Flags, Mode, Stat};
use gix::index::extension::Tree;
use gix::index::write::{Extensions, Options};

use super::{Leaf, PathChange, Repo};
use crate::files;

/// What our lock holds. It tells the lock from git's own, and tells whoever finds it what to do.
const LOCK_TEXT: &str =
    "A landing is updating this work tree. If it was stopped, run `countersign land` again.\n";
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// While it lives, git does not commit, add or check out in that work tree.
pub struct IndexLock(PathBuf);

impl IndexLock {
    /// Only for the holder of the landing lock. `scratch` is a folder on git's file system.
    pub fn take(git_dir: &Path, scratch: &Path) -> Result<Self> {
        let (lock, text) = (git_dir.join("index.lock"), scratch.join("index.lock"));
        files::write_whole(&text, LOCK_TEXT.as_bytes())?;
        let started = Instant::now();
        loop {
            match files::link_or_copy(&text, &lock) {
                Ok(()) => return Ok(Self(lock)),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(error).context(format!("cannot create {}", lock.display()));
                }
                Err(_) if started.elapsed() > LOCK_PATIENCE => bail!(
                    "{} exists: let the git command that holds it end, or remove it if none is running",
                    lock.display()
                ),
                Err(_) => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    /// The lock that a stopped landing left behind.
    pub fn abandoned(git_dir: &Path) -> Option<Self> {
        let lock = git_dir.join("index.lock");
        let is_ours = fs::read(&lock).is_ok_and(|text| text == LOCK_TEXT.as_bytes());
        is_ours.then(|| Self(lock))
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        // If it stays, the next landing finds it abandoned.
        let _ = fs::remove_file(&self.0);
    }
}

pub struct Index(gix::index::File);

impl Repo {
    pub fn index_path(&self) -> PathBuf {
        self.git_dir().join("index")
    }

    pub fn index(&self) -> Result<Index> {
        let read = |path: &Path| {
            // Git does not verify the checksum either, and it is most of the cost.
            gix::index::File::at_or_default(path, self.gix.object_hash(), true, Default::default())
                .context("cannot read git's index")
        };
        let index = read(&self.index_path())?;
        if !index.is_sparse() {
            return Ok(Index(index));
        }
        // A sparse index lists whole folders, which only git can expand.
        let expanded = tempfile::NamedTempFile::new_in(self.git_dir())?;
        fs::copy(self.index_path(), &expanded)?;
        self.git_with_config(&["index.sparse=false"], "update-index")
            .arg("--force-write-index")
            .env("GIT_INDEX_FILE", expanded.path())
            .run()?;
        read(expanded.path()).map(Index)
    }
}

impl Index {
    /// Whether the user has staged something that `change` would replace.
    pub(super) fn has_staged(&self, change: &PathChange) -> bool {
        let entries = self
            .0
            .entry_range(change.path.as_bstr())
            .unwrap_or_default();
        let holds = |leaf: Option<Leaf>| match (&self.0.entries()[entries.clone()], leaf) {
            ([], None) => true,
            ([entry], Some(leaf)) => {
                entry.stage_raw() == 0 && entry.id == leaf.id && entry.mode == mode_of(leaf)
            }
            _ => false,
        };
        !holds(change.before) && !holds(change.after)
    }

    pub(super) fn blob_at(&self, path: &BStr) -> Option<gix::ObjectId> {
        Some(self.0.entry_by_path(path)?.id)
    }

    /// The entries that cannot stay beside a file at `path`: those above it and below it.
    pub(super) fn clashes<'a>(&'a self, path: &'a BStr) -> impl Iterator<Item = &'a BStr> {
        let below = self
            .0
            .prefixed_entries([path.as_bytes(), b"/"].concat().as_bstr());
        let below = below
            .unwrap_or_default()
            .iter()
            .map(|entry| entry.path(&self.0));
        let above = super::filters::folders_of(path);
        above
            .filter(|folder| self.0.entry_range(folder).is_some())
            .chain(below)
    }

    /// Whether a sparse checkout, or the user, has told git not to look at this file.
    pub(super) fn skips(&self, path: &BStr) -> bool {
        let entry = self.0.entry_by_path(path);
        entry.is_some_and(|entry| entry.flags.contains(Flags::SKIP_WORKTREE))
    }

    /// Writes to `target` the index with these changes, each with the state of its new file.
    pub(super) fn write_with(
        mut self,
        changes: &[(&PathChange, Stat)],
        target: &Path,
    ) -> Result<()> {
        let index = &mut self.0;
        let (mut added, mut removed) = (Vec::new(), HashSet::new());
        for &(change, stat) in changes {
            let path = change.path.as_bstr();
            if let Some(cache) = index.tree_mut() {
                invalidate(cache, path);
            }
            match (index.entry_index_by_path(path), change.after) {
                (Ok(at), Some(leaf)) => {
                    let entry = &mut index.entries_mut()[at];
                    (entry.id, entry.mode, entry.stat) = (leaf.id, mode_of(leaf), stat);
                    entry.flags.remove(Flags::INTENT_TO_ADD);
                }
                (Ok(at), None) => drop(removed.insert(at)),
                (Err(_), Some(leaf)) => added.push((path, leaf, stat)),
                (Err(_), None) => {}
            }
        }
        if !removed.is_empty() {
            index.remove_entries(|at, _, _| removed.contains(&at));
        }
        for &(path, leaf, stat) in &added {
            index.dangerously_push_entry(stat, leaf.id, Flags::empty(), mode_of(leaf), path);
        }
        if !added.is_empty() {
            index.sort_entries();
        }
        let extensions = Extensions::Given {
            tree_cache: true,
            untracked_cache: false,
            resolve_undo: true,
            end_of_index_entry: false,
        };
        let file = File::create(target)?;
        index.write_to(
            &file,
            Options {
                extensions,
                skip_hash: false,
            },
        )?;
        // Git reads again each file that is no older than the index. A newer time would hide an
        // edit made in the second in which the old index was written.
        if let Ok(old) = fs::metadata(index.path()) {
            file.set_modified(old.modified()?)?;
            file.set_permissions(old.permissions())?;
        } else {
            file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1))?;
        }
        Ok(())
    }
}

fn mode_of(leaf: Leaf) -> Mode {
    gix::objs::tree::EntryMode::from(leaf.kind).into()
}

/// Git would otherwise commit the cached trees on the way to `path`.
fn invalidate(cache: &mut Tree, path: &[u8]) {
    cache.num_entries = None;
    let (name, rest) = path.split_once_str("/").unwrap_or((path, b""));
    let at = cache.children.iter().position(|it| it.name[..] == *name);
    match at {
        Some(at) if rest.is_empty() => drop(cache.children.remove(at)),
        Some(at) => invalidate(&mut cache.children[at], rest),
        None => {}
    }
}
