//! Taking a work tree from one commit to another, touching only the paths that differ.
//!
//! Git's checkout rewrites files in place and cannot resume. Here the new files and the new index
//! are first written to a scratch folder, and then only renamed, so a second run can finish the job.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::{BStr, ByteSlice};
use gix::index::entry::Stat;
use gix::objs::tree::EntryKind;
use gix::validate::path::component;

use super::filters::{Filters, folders_of};
use super::{Index, Leaf, PathChange, Repo, new_lines, path_text};
use crate::files;

pub struct Switch<'r> {
    repo: &'r Repo,
    root: &'r Path,
    old: ObjectId,
    new: ObjectId,
    /// A scratch file is named by the position of its change.
    changes: Vec<PathChange>,
    /// The caller writes these paths itself, whatever the user has done to them.
    reserved: Vec<String>,
}

impl Repo {
    pub fn switch(
        &self,
        old: ObjectId,
        new: ObjectId,
        reserved: Vec<String>,
    ) -> Result<Switch<'_>> {
        Ok(Switch {
            repo: self,
            root: self.work_dir().context("there is no work tree")?,
            changes: self.changed_files(old, new)?,
            old,
            new,
            reserved,
        })
    }

    /// The files, links and submodules that differ between two commits.
    pub fn changed_files(&self, old: ObjectId, new: ObjectId) -> Result<Vec<PathChange>> {
        let mut changes = self.diff_trees(self.tree_of(old)?, self.tree_of(new)?)?;
        changes.retain(|change| !change.is_folder());
        Ok(changes)
    }

    pub(super) fn is_on(&self, key: &str, default: bool) -> bool {
        self.gix.config_snapshot().boolean(key).unwrap_or(default)
    }

    /// Whether git would write this path: it leads neither out of the work tree nor into `.git`.
    fn is_safe(&self, change: &PathChange) -> bool {
        let options = component::Options {
            protect_windows: cfg!(windows),
            protect_hfs: self.is_on("core.protectHFS", cfg!(target_os = "macos")),
            protect_ntfs: self.is_on("core.protectNTFS", true),
        };
        let is_link = change.after.is_some_and(|it| it.kind == EntryKind::Link);
        let mode = is_link.then_some(component::Mode::Symlink);
        (change.path.split_str("/")).all(|name| component(name.as_bstr(), mode, options).is_ok())
    }

    /// The paths that `new` has, and `old` had not, that no work tree may hold.
    pub fn unsafe_paths(&self, changes: &[PathChange]) -> Vec<String> {
        let added = changes.iter().filter(|it| it.after.is_some());
        let unsafe_ones = added.filter(|change| !self.is_safe(change));
        unsafe_ones.map(|it| path_text(it.path.as_bstr())).collect()
    }
}

impl Switch<'_> {
    fn is_reserved(&self, change: &PathChange) -> bool {
        self.reserved.iter().any(|it| *it == change.path)
    }

    fn own(&self) -> impl Iterator<Item = (usize, &PathChange)> {
        self.changes
            .iter()
            .enumerate()
            .filter(|(_, it)| !self.is_reserved(it))
    }

    fn at(&self, path: &BStr) -> PathBuf {
        self.root.join(path.to_path_lossy())
    }

    /// The changed paths at which something that is not committed would be lost.
    pub fn obstacles(&self, index: &Index) -> Result<Vec<String>> {
        let removed = self.own().filter(|(_, change)| change.after.is_none());
        let removed: HashSet<&BStr> = removed.map(|(_, it)| it.path.as_bstr()).collect();
        let mut obstacles = Vec::new();
        for (_, change) in self.own() {
            let path = change.path.as_bstr();
            let is_added = change.before.is_none();
            let is_obstacle = index.has_staged(change)
                || (is_added && index.clashes(path).any(|it| !removed.contains(it)))
                || match self.look(path)? {
                    Found::Blocked(by) => change.after.is_some() && !removed.contains(by),
                    Found::Nothing => {
                        !is_added
                            && change.after.is_some()
                            && !index.skips(path)
                            && !is_submodule(change.before)
                    }
                    Found::Folder if is_submodule(change.after) => false,
                    Found::Folder => change.after.is_some() && !self.holds_only(path, &removed)?,
                    Found::File(_) if is_added && self.is_respelt(path, &removed) => false,
                    Found::File(found) => !self.is_known(change, &found)?,
                };
            obstacles.extend(is_obstacle.then(|| path_text(path)));
        }
        for change in self.changes.iter().filter(|it| self.is_reserved(it)) {
            let is_obstacle = self.is_only_staged(index, change)?;
            obstacles.extend(is_obstacle.then(|| path_text(change.path.as_bstr())));
        }
        Ok(obstacles)
    }

    /// The caller keeps what the work tree holds, which stands for the index too unless it is unedited.
    fn is_only_staged(&self, index: &Index, change: &PathChange) -> Result<bool> {
        let path = change.path.as_bstr();
        let Some(staged) = index.blob_at(path).filter(|_| index.has_staged(change)) else {
            return Ok(false);
        };
        let committed = change.before.map(|it| self.repo.bytes(it.id)).transpose()?;
        let adds =
            |text: &[u8]| !new_lines(committed.as_deref().unwrap_or_default(), text).is_empty();
        Ok(adds(&self.repo.bytes(staged)?) && !adds(&fs::read(self.at(path)).unwrap_or_default()))
    }

    /// Where case is ignored, a file that is renamed in case alone is found under its new name too.
    fn is_respelt(&self, path: &BStr, removed: &HashSet<&BStr>) -> bool {
        self.repo.is_on("core.ignoreCase", false)
            && removed.iter().any(|it| it.eq_ignore_ascii_case(path))
    }

    fn look<'p>(&self, path: &'p BStr) -> Result<Found<'p>> {
        for folder in folders_of(path) {
            match files::inspect(&self.at(folder))? {
                None => return Ok(Found::Nothing),
                Some(found) if !found.is_dir() => return Ok(Found::Blocked(folder)),
                Some(_) => {}
            }
        }
        Ok(match files::inspect(&self.at(path))? {
            None => Found::Nothing,
            Some(found) if found.is_dir() => Found::Folder,
            Some(found) => Found::File(found),
        })
    }

    fn holds_only(&self, folder: &BStr, allowed: &HashSet<&BStr>) -> Result<bool> {
        for entry in fs::read_dir(self.at(folder))? {
            let entry = entry?;
            let path = [
                folder.as_bytes(),
                b"/",
                entry.file_name().as_encoded_bytes(),
            ]
            .concat();
            let is_allowed = match entry.file_type()?.is_dir() {
                true => self.holds_only(path.as_bstr(), allowed)?,
                false => allowed.contains(path.as_bstr()),
            };
            if !is_allowed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the file that was `found` is one of the two committed versions.
    fn is_known(&self, change: &PathChange, found: &Metadata) -> Result<bool> {
        let (path, file) = (change.path.as_bstr(), self.at(change.path.as_bstr()));
        let fits = |leaf: &Leaf| match leaf.kind {
            EntryKind::Link => found.is_symlink() == self.repo.is_on("core.symlinks", true),
            _ if !leaf.is_file() || !found.is_file() => false,
            _ if !self.repo.is_on("core.fileMode", true) => true,
            kind => files::is_executable(found) != Some(kind == EntryKind::Blob),
        };
        let versions = [change.before, change.after].into_iter().flatten();
        let versions: Vec<_> = versions.filter(fits).map(|leaf| leaf.id).collect();
        if versions.is_empty() {
            return Ok(false);
        }
        let is_version = |bytes: &[u8]| Ok(versions.contains(&self.repo.blob_id(bytes)?));
        if found.is_symlink() {
            return is_version(fs::read_link(file)?.as_os_str().as_encoded_bytes());
        }
        let bytes = fs::read(file).with_context(|| format!("cannot read {path}"))?;
        Ok(is_version(&bytes)?
            || is_version(&self.repo.filters(self.old, [path])?.stored(path, &bytes)?)?)
    }

    /// Writes the new files, and `scratch/index`. `written` gives the file that the caller is going
    /// to put at a reserved path, if it is the committed version.
    pub fn prepare(
        &self,
        index: Index,
        scratch: &Path,
        written: impl Fn(&BStr) -> Option<PathBuf>,
    ) -> Result<()> {
        let paths = self.own().map(|(_, change)| change.path.as_bstr());
        let mut filters = self.repo.filters(self.new, paths)?;
        let mut sources: Vec<_> = self
            .changes
            .iter()
            .map(|it| written(it.path.as_bstr()))
            .collect();
        for (position, change) in self.own() {
            let path = change.path.as_bstr();
            let is_left_out = || {
                Ok::<_, anyhow::Error>(
                    index.skips(path) && matches!(self.look(path)?, Found::Nothing),
                )
            };
            if let Some(leaf) = change.after
                && !is_left_out()?
            {
                let file = scratch.join(position.to_string());
                (self.write(&mut filters, path, leaf, &file))
                    .with_context(|| format!("cannot write {path}"))?;
                sources[position] = Some(file);
            }
        }
        let mut entries = Vec::new();
        for (change, source) in self.changes.iter().zip(sources) {
            let found = source.map(|file| gix::index::fs::Metadata::from_path_no_follow(&file));
            let stat = found.transpose()?.map(|found| Stat::from_fs(&found));
            entries.push((change, stat.transpose()?.unwrap_or_default()));
        }
        (index.write_with(&entries, &scratch.join("index"))).context("cannot write the new index")
    }

    fn write(&self, filters: &mut Filters<'_>, path: &BStr, leaf: Leaf, file: &Path) -> Result<()> {
        if leaf.kind == EntryKind::Commit {
            return Ok(fs::create_dir(file)?);
        }
        let mut bytes = self.repo.bytes(leaf.id)?;
        if leaf.is_file() {
            bytes = filters.shown(path, &bytes)?;
        } else if self.repo.is_on("core.symlinks", true) {
            return Ok(files::symlink(&bytes.to_path_lossy(), file)?);
        }
        let mut options = fs::OpenOptions::new();
        #[cfg(unix)]
        if leaf.kind == EntryKind::BlobExecutable {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
        }
        Ok(options
            .write(true)
            .create_new(true)
            .open(file)?
            .write_all(&bytes)?)
    }

    /// Puts the prepared files in place, as far as `tip` still has them. Returns the paths that
    /// someone has edited since, which are left as they are.
    pub fn finish(&self, scratch: &Path, tip: ObjectId) -> Result<Vec<String>> {
        let later = self.repo.changed_files(self.new, tip)?;
        let later: HashSet<_> = later.iter().map(|change| &change.path).collect();
        let due = self
            .own()
            .filter(|(_, change)| !later.contains(&change.path));
        let (removals, writes): (Vec<_>, Vec<_>) = due.partition(|(_, it)| it.after.is_none());
        let mut edited = Vec::new();
        for (position, change) in removals.into_iter().chain(writes) {
            let is_done = match change.after {
                None => self.remove(change)?,
                Some(_) => self.place(change, &scratch.join(position.to_string()))?,
            };
            edited.extend((!is_done).then(|| path_text(change.path.as_bstr())));
        }
        Ok(edited)
    }

    fn remove(&self, change: &PathChange) -> Result<bool> {
        let path = change.path.as_bstr();
        match self.look(path)? {
            Found::Blocked(_) => return Ok(true),
            Found::File(found) if !self.is_known(change, &found)? => return Ok(false),
            Found::File(_) => files::remove(&self.at(path))?,
            // Like git, we leave a submodule that has been checked out.
            Found::Folder => drop(fs::remove_dir(self.at(path))),
            Found::Nothing => {}
        }
        let is_in_use = |folder: &Path| folder.canonicalize().ok() == std::env::current_dir().ok();
        let mut folders = folders_of(path).rev().map(|folder| self.at(folder));
        folders.find(|folder| is_in_use(folder) || fs::remove_dir(folder).is_err());
        Ok(true)
    }

    fn place(&self, change: &PathChange, source: &Path) -> Result<bool> {
        let (path, target) = (change.path.as_bstr(), self.at(change.path.as_bstr()));
        if files::inspect(source)?.is_none() {
            return Ok(true);
        }
        match self.look(path)? {
            Found::Nothing => files::create_folder(target.parent().unwrap_or(self.root))?,
            Found::Folder if is_submodule(change.after) => return Ok(true),
            Found::Folder if self.holds_only(path, &HashSet::new())? => files::remove(&target)?,
            // A rename over a file makes ext4 flush the new one, which takes longer than all else.
            Found::File(found) if self.is_known(change, &found)? => files::remove(&target)?,
            _ => return Ok(false),
        }
        files::rename(source, &target).map(|()| true)
    }

    /// A sparse checkout has been given every new file, and git takes away those that it leaves out.
    pub fn thin_out(&self) -> Result<()> {
        if self.repo.is_on("core.sparseCheckout", false) {
            self.repo.git("sparse-checkout").arg("reapply").run()?;
        }
        Ok(())
    }

    /// Sets the changed paths of the index back to `HEAD`'s.
    pub fn unstage(&self) -> Result<()> {
        let paths = self
            .changes
            .iter()
            .flat_map(|it| it.path.iter().copied().chain([0]));
        self.repo
            .git("reset")
            .args(["--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"])
            .env("GIT_LITERAL_PATHSPECS", "1")
            .stdin(paths.collect::<Vec<u8>>())
            .run()
            .map(drop)
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}

enum Found<'p> {
    Nothing,
    /// A file or a link stands where this folder should be.
    Blocked(&'p BStr),
    Folder,
    /// Or a link.
    File(Metadata),
}

fn is_submodule(leaf: Option<Leaf>) -> bool {
    leaf.is_some_and(|leaf| leaf.kind == EntryKind::Commit)
}
