//! The harness as it stands: in the work tree, uncommitted edits included.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};

use super::complete::read_files;
use crate::files;
use crate::flow::check::Gatekeeper;
use crate::flow::gather::read_if_there;
use crate::gate::policy::HarnessPolicy;
use crate::harness::log::Line;
use crate::harness::{self, Files, Part};
use crate::repo::{ObjectId, Repo};

pub(super) struct Desk<'r> {
    repo: &'r Repo,
    tip: ObjectId,
    pub layout: HarnessPolicy,
    /// Whether the work tree has the base branch checked out.
    pub is_checked_out: bool,
    /// As git would store them.
    pub files: Files,
    /// As they are in the work tree.
    on_disk: Files,
}

impl<'r> Desk<'r> {
    pub fn read(keeper: &Gatekeeper<'r>) -> Result<Self> {
        let layout = &keeper.policy.harness;
        let mut desk = Self {
            repo: keeper.repo,
            tip: keeper.tip,
            layout: layout.clone(),

            is_checked_out: keeper.work_tree_of(&keeper.base).is_some(),
            files: read_files(layout, |path| keeper.repo.file(keeper.tip, path))?,
            on_disk: Files::default(),
        };
        for (part, path) in Part::paths(layout) {
            let Some(shown) = desk.read_own(path, desk.tip)? else {
                continue;
            };
            let stored = match desk.files.get(part) {
                Some(tracked) if tracked != shown => {
                    let mut filters = desk.repo.filters(desk.tip, [path.into()])?;
                    filters.stored(path.into(), &shown)?
                }
                _ => shown.clone(),
            };
            desk.files.set(part, Some(stored));
            desk.on_disk.set(part, Some(shown));
        }
        if let Some(path) = &layout.schema {
            desk.files.schema = keeper.harness_file(path)?;
        }
        Ok(desk)
    }

    /// Where a harness file lies. Another branch's copy of a tracked file is not ours.
    fn place(&self, path: &str, tip: ObjectId) -> Result<Option<PathBuf>> {
        let is_ours = self.is_checked_out || self.repo.leaf(tip, path)?.is_none();
        let file = self.repo.work_dir().map(|home| home.join(path));
        Ok(file.filter(|_| is_ours))
    }

    fn read_own(&self, path: &str, tip: ObjectId) -> Result<Option<Vec<u8>>> {
        self.place(path, tip)?
            .map_or(Ok(None), |file| read_if_there(&file))
    }

    /// The files to write for the harness to be `files` once the base is at `new`.
    pub fn rewrites(&self, new: ObjectId, files: &Files) -> Result<Vec<Rewrite>> {
        let mut rewrites = Vec::new();
        for (part, path) in Part::paths(&self.layout) {
            let Some((file, stored)) = self.place(path, new)?.zip(files.get(part)) else {
                continue;
            };
            let tracked = self.repo.leaf(new, path)?.filter(|leaf| leaf.is_file());
            let was_tracked = self
                .repo
                .leaf(self.tip, path)?
                .filter(|leaf| leaf.is_file());
            if self.files.get(part) == Some(stored) && tracked == was_tracked {
                continue;
            }
            let before = self.on_disk.get(part);
            // A file that was not converted on its way in keeps its bytes on the way out.
            let after = if tracked.is_some() && (before.is_none() || before != self.files.get(part))
            {
                self.repo
                    .filters(new, [path.into()])?
                    .shown(path.into(), stored)?
            } else {
                stored.to_vec()
            };
            rewrites.push(Rewrite {
                target: Target {
                    part,
                    path: path.to_owned(),
                },
                file,
                is_committed: tracked.map(|leaf| leaf.id) == Some(self.repo.blob_id(stored)?),
                before: before.unwrap_or_default().to_vec(),
                after,
            });
        }
        Ok(rewrites)
    }

    /// Appends to the work tree's log, unless it has this event already. Nothing is committed.
    pub fn log(&self, line: Line) -> Result<()> {
        let Some(path) = Part::EventLog.path(&self.layout) else {
            return Ok(());
        };
        let Some(file) = self.place(path, self.tip)? else {
            return Ok(());
        };
        let files = Files {
            event_log: read_if_there(&file)?,
            ..self.files.clone()
        };
        let old = files.event_log.as_deref().unwrap_or_default();
        let is_missing = files.event_log.is_none() && self.files.event_log.is_some();
        let longer = files.log_with(&self.layout, line, ZonedDateTime::now().datetime());
        let Some(longer) = longer.filter(|_| !is_missing && !line.is_in(old)) else {
            return Ok(());
        };
        let log = OpenOptions::new().create(true).append(true).open(&file);
        let written = log.and_then(|mut log| log.write_all(&longer[old.len()..]));
        written.with_context(|| format!("cannot write {path}"))
    }
}

pub(super) struct Rewrite {
    pub target: Target,
    file: PathBuf,
    /// Whether `after` is what the new tip has.
    pub is_committed: bool,
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Rewrite {
    /// False if someone has edited the file meanwhile, in a way that cannot be joined with ours.
    pub fn prepare(&self, scratch: &Path) -> Result<bool> {
        let (Target { part, path }, file) = (&self.target, &self.file);
        let (before, after) = (self.target.before(scratch), self.target.after(scratch));
        let write = || {
            std::fs::write(before, &self.before)?;
            std::fs::write(&after, &self.after)
        };
        write().with_context(|| format!("cannot write {path}"))?;
        let now = read_if_there(file)?.unwrap_or_default();
        Ok(harness::reconcile(*part, &self.before, &now, &self.after).is_some())
    }
}

/// A harness file whose old and new bytes lie in a scratch folder until it has been written.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Target {
    part: Part,
    pub path: String,
}

impl Target {
    fn before(&self, scratch: &Path) -> PathBuf {
        scratch.join(format!("{:?}.before", self.part))
    }

    pub fn after(&self, scratch: &Path) -> PathBuf {
        scratch.join(format!("{:?}.after", self.part))
    }

    /// Keeps what others have written since it was read. False if the two cannot be joined.
    pub fn write(&self, home: &Path, scratch: &Path) -> Result<bool> {
        // The user may keep it elsewhere, behind a link.
        let file = home.join(&self.path);
        let file = file.canonicalize().unwrap_or(file);
        let source = self.after(scratch);
        let Some(after) = read_if_there(&source)? else {
            return Ok(true);
        };
        let before = std::fs::read(self.before(scratch))?;
        let now = read_if_there(&file)?.unwrap_or_default();
        let Some(joined) = harness::reconcile(self.part, &before, &now, &after) else {
            return Ok(false);
        };
        let draft = scratch.join("joined");
        let ready = if joined == after {
            &source
        } else {
            files::write_whole(&draft, &joined).map(|()| &draft)?
        };
        match files::inspect(&file)? {
            Some(old) => std::fs::set_permissions(ready, old.permissions())?,
            None => files::create_folder(file.parent().unwrap_or(scratch))?,
        }
        files::rename(ready, &file)?;
        files::remove(&source).map(|()| true)
    }
}
