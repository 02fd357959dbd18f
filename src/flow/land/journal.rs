//! Making a built chain real, so that a run which is stopped anywhere can be finished by the next.
//!
//! 1. Under git's index lock, every new file and the new index are written to the scratch folder.
//! 2. The journal is written, and the index is swapped.
//! 3. The base branch moves, by compare-and-swap. Before this all is undone, after it all is finished.
//! 4. The files are renamed into place, the index lock goes, and the clean-up runs.
//!
//! The index goes first because `git commit` reads it before it takes the lock: with the branch
//! ahead of the index, a person's commit would silently revert the landing.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::JUDGED;
use super::cleanup::{self, Chore, Cleanup};
use super::desk::{Desk, Rewrite, Target};
use super::follow_up::{self, Call};
use super::lock::{self, Lock};
use crate::files;
use crate::flow::gather::read_if_there;
use crate::repo::{IndexLock, ObjectId, Repo, Switch};
use crate::shell::{Deferred, defer_interrupts};

const JOURNAL: &str = "journal.json";
const OLD_INDEX: &str = "index.old";

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    base: String,
    old: String,
    new: String,
    was_checked_out: bool,
    harness: Vec<Target>,
    pub chores: Vec<Chore>,
    pub calls: Vec<Call>,
}

pub(super) enum Delivery {
    Done(Finished),
    /// The base or the harness has changed under us, and nothing was done.
    Overtaken,
    /// Uncommitted work stands at these paths, and nothing was done.
    Obstructed(Vec<String>),
}

/// Keeps git out of the work tree, and Ctrl-C from leaving it locked.
pub(super) struct Hold {
    index: IndexLock,
    _interrupts: Deferred,
}

impl Hold {
    pub fn take(repo: &Repo, lock: &Lock) -> Result<Self> {
        let _interrupts = defer_interrupts()?;
        lock.begin()?;
        let index = IndexLock::take(repo.git_dir(), lock.scratch())?;
        Ok(Self { index, _interrupts })
    }
}

#[derive(Default)]
pub(super) struct Finished {
    pub cleanup: Cleanup,
    pub warnings: Vec<String>,
}

impl Journal {
    pub fn new(
        base: &str,
        old: ObjectId,
        new: ObjectId,
        desk: &Desk<'_>,
        rewrites: &[Rewrite],
    ) -> Self {
        Self {
            base: base.to_owned(),
            old: old.to_string(),
            new: new.to_string(),
            was_checked_out: desk.is_checked_out,
            harness: rewrites.iter().map(|it| it.target.clone()).collect(),
            chores: Vec::new(),
            calls: Vec::new(),
        }
    }

    fn tips(&self) -> Result<(ObjectId, ObjectId)> {
        Ok((self.old.parse()?, self.new.parse()?))
    }

    /// `None` when no tracked file of a work tree changes.
    fn switch<'r>(&self, repo: &'r Repo) -> Result<Option<Switch<'r>>> {
        if !self.was_checked_out || repo.work_dir().is_none() || self.old == self.new {
            return Ok(None);
        }
        let (old, new) = self.tips()?;
        let reserved = self.harness.iter().map(|it| it.path.clone()).collect();
        Ok(Some(repo.switch(old, new, reserved)?).filter(|it| !it.is_empty()))
    }

    /// What would obstruct the delivery now.
    pub fn obstacles(&self, repo: &Repo) -> Result<Vec<String>> {
        self.switch(repo)?
            .map_or(Ok(Vec::new()), |it| it.obstacles(&repo.index()?))
    }

    /// `last_step` runs when nothing but the compare-and-swap can stop the landing any more.
    pub fn deliver(
        &self,
        repo: &Repo,
        lock: &Lock,
        hold: &mut Option<Hold>,
        rewrites: &[Rewrite],
        last_step: impl FnOnce() -> Result<()>,
    ) -> Result<Delivery> {
        let ((old, new), scratch) = (self.tips()?, lock.scratch());
        let switch = self.switch(repo)?;
        repo.flush()?;
        let _deferred = defer_interrupts()?;
        lock.begin()?;
        if switch.is_some() && hold.is_none() {
            *hold = Some(Hold::take(repo, lock)?);
        }
        if repo.branch_tip(&self.base)? != Some(old)
            || self.is_checked_out(repo)? != self.was_checked_out
        {
            return Ok(Delivery::Overtaken);
        }
        for rewrite in rewrites {
            if !rewrite.prepare(scratch)? {
                return Ok(Delivery::Overtaken);
            }
        }
        if let Some(switch) = &switch {
            let index = repo.index()?;
            let obstacles = switch.obstacles(&index)?;
            if !obstacles.is_empty() {
                return Ok(Delivery::Obstructed(obstacles));
            }
            let committed = || {
                rewrites
                    .iter()
                    .filter(|it| it.is_committed)
                    .map(|it| &it.target)
            };
            switch.prepare(index, scratch, |path| {
                Some(committed().find(|it| it.path == path)?.after(scratch))
            })?;
            files::link_or_copy(&repo.index_path(), &scratch.join(OLD_INDEX))
                .context("cannot save the index")?;
        }
        last_step()?;

        files::write_whole(&scratch.join(JOURNAL), &serde_json::to_vec(self)?)?;
        let index_lock = hold.take().map(|hold| hold.index);
        let mut moved = Ok(());
        if switch.is_some() {
            moved = files::rename(&scratch.join("index"), &repo.index_path());
        }
        if old != new {
            moved = moved.and_then(|()| self.move_base(repo, lock));
        }
        // Git can fail after the ref has moved, so the ref has the last word.
        if let Err(error) = moved
            && !self.has_moved(repo)?
        {
            self.undo(repo, scratch, index_lock)?;
            return match repo.branch_tip(&self.base)? == Some(old) {
                true => {
                    Err(error.context(format!("cannot move {}, so nothing has changed", self.base)))
                }
                false => Ok(Delivery::Overtaken),
            };
        }
        let finished = self.finish(repo, lock, switch, index_lock);
        let unfinished = || {
            format!(
                "{} has moved, but the landing is not finished; the next `countersign land` does that",
                self.base
            )
        };
        finished.map(Delivery::Done).with_context(unfinished)
    }

    fn is_checked_out(&self, repo: &Repo) -> Result<bool> {
        Ok(repo.work_dir().is_some() && repo.current_branch()?.as_ref() == Some(&self.base))
    }

    /// By git, so that the reflogs are written and the user's own hook has its say.
    fn move_base(&self, repo: &Repo, lock: &Lock) -> Result<()> {
        let names: Vec<_> = self.chores.iter().map(Chore::name).take(3).collect();
        repo.update_ref()
            .args(["-m", &format!("countersign: land {}", names.join(" "))])
            .args([&format!("refs/heads/{}", self.base), &self.new, &self.old])
            .env(JUDGED, &self.new)
            .holding(lock.share()?)
            .run()
            .map(drop)
    }

    fn has_moved(&self, repo: &Repo) -> Result<bool> {
        match (repo.known_commit(&self.new), repo.branch_tip(&self.base)?) {
            (Some(new), Some(tip)) => repo.is_ancestor(new, tip),
            _ => Ok(false),
        }
    }

    /// No file has been touched yet, so only the index needs putting back.
    fn undo(&self, repo: &Repo, scratch: &Path, index_lock: Option<IndexLock>) -> Result<()> {
        let saved = scratch.join(OLD_INDEX);
        if saved.exists() && !scratch.join("index").exists() {
            if index_lock.is_some() {
                files::rename(&saved, &repo.index_path())?;
            } else if self.is_checked_out(repo)?
                && let Some(switch) = self.switch(repo)?
            {
                // Someone has removed our lock, and may have staged more since.
                switch.unstage()?;
            }
        }
        files::remove(&scratch.join(JOURNAL))
    }

    fn finish(
        &self,
        repo: &Repo,
        lock: &Lock,
        switch: Option<Switch<'_>>,
        index_lock: Option<IndexLock>,
    ) -> Result<Finished> {
        let (scratch, mut edited) = (lock.scratch(), Vec::new());
        if let Some(home) = repo.work_dir()
            && (!self.was_checked_out || self.is_checked_out(repo)?)
        {
            if let Some(switch) = &switch {
                let tip = repo
                    .branch_tip(&self.base)?
                    .context("the base branch is gone")?;
                edited = switch.finish(scratch, tip)?;
            }
            for target in &self.harness {
                edited.extend((!target.write(home, scratch)?).then(|| target.path.clone()));
            }
        }
        drop(index_lock);
        let warning = |path| {
            format!(
                "{path} was edited during the landing, so it is left as it was: see `git diff`."
            )
        };
        let mut warnings: Vec<_> = edited.into_iter().map(warning).collect();
        let thinned = switch.map_or(Ok(()), |switch| switch.thin_out());
        warnings.extend(thinned.err().map(|error| format!("{error:#}")));
        let cleanup = cleanup::run(repo, lock, &self.chores)?;
        follow_up::enqueue(repo, &self.calls)?;
        files::remove(&scratch.join(JOURNAL))?;
        Ok(Finished { cleanup, warnings })
    }
}

/// Releases the lock. The scratch folder goes too, unless the next run has something to finish.
pub(super) fn close(lock: Lock) -> Result<()> {
    if lock.scratch().join(JOURNAL).exists() {
        Ok(())
    } else {
        lock.end()
    }
}

/// Finishes or undoes what a stopped run left. Returns what to tell the user.
pub(super) fn recover(repo: &Repo, lock: &Lock) -> Result<Vec<String>> {
    let Some(since) = lock.interrupted_since() else {
        return Ok(Vec::new());
    };
    lock::clear_ref_locks(repo, since)?;
    let (path, mut notes) = (lock.scratch().join(JOURNAL), Vec::new());
    if let Some(bytes) = read_if_there(&path)? {
        let Ok(journal) = serde_json::from_slice::<Journal>(&bytes) else {
            bail!(
                "{} is damaged: see that `git status` shows nothing amiss, then remove it",
                path.display()
            );
        };
        let index_lock = IndexLock::abandoned(repo.git_dir());
        if journal.has_moved(repo)? {
            notes = journal
                .finish(repo, lock, journal.switch(repo)?, index_lock)?
                .warnings;
            notes.push("A landing that had been stopped is now finished.".to_owned());
        } else {
            journal.undo(repo, lock.scratch(), index_lock)?;
        }
    }
    for git_dir in repo.git_dirs() {
        drop(IndexLock::abandoned(&git_dir));
    }
    lock.end().map(|()| notes)
}
