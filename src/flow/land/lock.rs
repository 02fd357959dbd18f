//! One landing at a time in a repository. The kernel releases the lock when its holder dies.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::Progress;
use crate::files;
use crate::repo::Repo;

const STARTED: &str = "started";

/// Git holds a ref's lock for a moment, and itself gives up on one after a second at most.
const ABANDONED_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Lock {
    file: File,
    /// It exists while a landing is under way, or was stopped.
    folder: PathBuf,
}

impl Lock {
    pub fn take(repo: &Repo, progress: &dyn Fn(Progress<'_>)) -> Result<Self> {
        let private = std::path::absolute(repo.private_dir())?;
        files::create_folder(&private)?;
        let path = private.join("land.lock");
        let take = || {
            let file = File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    progress(Progress::Waiting);
                    file.lock()?;
                }
                taken => taken?,
            }
            std::io::Result::Ok(file)
        };
        Ok(Self {
            file: take().with_context(|| format!("cannot lock {}", path.display()))?,
            folder: private.join("landing"),
        })
    }

    /// A child that holds this keeps the next landing out even if we are killed.
    pub fn share(&self) -> Result<File> {
        Ok(self.file.try_clone()?)
    }

    pub fn scratch(&self) -> &Path {
        &self.folder
    }

    /// Notes that a landing is under way, and clears the scratch folder of an earlier attempt.
    pub fn begin(&self) -> Result<()> {
        files::create_folder(&self.folder)?;
        File::create(self.folder.join(STARTED)).context("cannot start the landing's journal")?;
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if !path.ends_with(STARTED) {
                files::remove(&path)?;
            }
        }
        Ok(())
    }

    pub fn end(&self) -> Result<()> {
        files::remove(&self.folder)
    }

    /// When the landing began that did not end.
    pub fn interrupted_since(&self) -> Option<SystemTime> {
        fs::metadata(self.folder.join(STARTED))
            .and_then(|it| it.modified())
            .ok()
    }
}

/// Removes the locks on refs that a landing which began at `since` left behind. They name no
/// owner, so one counts as abandoned when it has stood for far longer than git ever holds one.
pub(super) fn clear_ref_locks(repo: &Repo, since: SystemTime) -> Result<()> {
    let common = repo.common_dir();
    let mut locks = vec![
        common.join("packed-refs.new"),
        common.join("packed-refs.lock"),
    ];
    for git_dir in repo.git_dirs() {
        locks.extend(["HEAD.lock", "reftable/tables.list.lock"].map(|name| git_dir.join(name)));
    }
    let mut folders = vec![common.join("refs/heads"), common.join("refs/countersign")];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if entry.file_name().as_encoded_bytes().ends_with(b".lock") {
                locks.push(entry.path());
            }
        }
    }
    let written = |lock: &Path| fs::metadata(lock).and_then(|it| it.modified()).ok();
    for lock in locks {
        if let Some(time) = written(&lock).filter(|time| *time >= since) {
            std::thread::sleep(ABANDONED_AFTER.saturating_sub(time.elapsed().unwrap_or_default()));
            if written(&lock) == Some(time) {
                files::remove(&lock)?;
            }
        }
    }
    Ok(())
}
