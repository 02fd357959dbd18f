//! The folder that git takes its hooks from.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::slot::{self, kept_folder};
use crate::hook::Hook;
use crate::repo::Repo;

pub struct Folder {
    pub path: PathBuf,
    /// `core.hooksPath`, when it is relative: each work tree then has a folder of its own.
    pub per_work_tree: Option<PathBuf>,
    /// All of the user's repositories take their hooks from it.
    pub is_shared: bool,
}

impl Folder {
    pub fn of(repo: &Repo) -> Result<Self> {
        let flags = ["--show-scope", "--type=path", "--default=", "--get"];
        let setting = repo
            .git("config")
            .args(flags)
            .arg("core.hooksPath")
            .text()?;
        let (scope, path) = setting.split_once('\t').unwrap_or_default();
        if path.is_empty() {
            return Ok(Self {
                path: repo.common_dir().canonicalize()?.join("hooks"),
                per_work_tree: None,
                is_shared: false,
            });
        }
        let path = Path::new(path);
        let root = repo.work_dir().unwrap_or(repo.git_dir());
        Ok(Self {
            path: root.canonicalize()?.join(path),
            per_work_tree: repo
                .work_dir()
                .and(path.is_relative().then(|| path.to_owned())),
            is_shared: path.is_absolute() && matches!(scope, "global" | "system"),
        })
    }

    pub fn is_uncommitted(&self, repo: &Repo) -> Result<bool> {
        let Some(relative) = &self.per_work_tree else {
            return Ok(false);
        };
        let hook = relative.join(Hook::ReferenceTransaction.name());
        let listed = repo.git("ls-files").arg("--").arg(hook).output()?;
        Ok(listed.stdout.is_empty())
    }

    /// Many agents' commits can start an installation at once. Not every system can lock a folder.
    pub fn lock(&self) -> Option<fs::File> {
        let folder = fs::File::open(&self.path).ok()?;
        folder.lock().ok().map(|()| folder)
    }

    /// Links the folder's other files into the kept one, for hooks that look beside themselves.
    pub fn link_siblings(&self, hooks: &[Hook]) -> Result<()> {
        let kept = kept_folder(&self.path);
        if !kept.exists() {
            return Ok(());
        }
        let real = self.path.canonicalize()?;
        let back = Path::new("..").join(real.file_name().unwrap_or_default());
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name();
            let is_left_out = hooks.iter().any(|hook| name == hook.name())
                || name.to_string_lossy().ends_with(".sample")
                || slot::exists(&kept.join(&name));
            if name == ".gitignore" {
                // Git does not read one through a link.
                fs::copy(self.path.join(&name), kept.join(&name))?;
            } else if !is_left_out {
                link(&back.join(&name), &kept.join(&name))?;
            }
        }
        Ok(())
    }

    /// Removes the kept folder, once the hooks are back in their places.
    pub fn remove_kept(&self) -> Result<()> {
        let Ok(kept) = kept_folder(&self.path).canonicalize() else {
            return Ok(());
        };
        for entry in fs::read_dir(&kept)? {
            let path = entry?.path();
            let is_copy = cfg!(not(unix)) || path.ends_with(".gitignore");
            if path.is_symlink() || is_copy {
                fs::remove_file(path)?;
            }
        }
        remove_if_empty(&kept)
    }
}

pub fn remove_if_empty(folder: &Path) -> Result<()> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        fs::remove_dir(folder)?;
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &Path, name: &Path) -> Result<()> {
    Ok(std::os::unix::fs::symlink(target, name)?)
}

/// Windows allows links only in developer mode.
#[cfg(not(unix))]
fn link(target: &Path, name: &Path) -> Result<()> {
    let source = name.with_file_name(target);
    if source.is_file() {
        fs::copy(source, name)?;
    }
    Ok(())
}
