//! The work trees of a repository.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Git, Repo, path_text};
use crate::files;

/// Caches that carry no `CACHEDIR.TAG`.
const REBUILT: [&str; 2] = ["node_modules", "__pycache__"];

#[derive(Debug, Clone)]
pub struct WorkTree {
    pub path: PathBuf,
    /// The branch checked out there.
    pub branch: Option<String>,
    pub locked: bool,
}

impl WorkTree {
    /// The one that holds the harness: the base branch's, else the main one.
    pub fn home<'a>(all: &'a [Self], base: &str) -> Option<&'a Self> {
        let of_base = all.iter().find(|tree| tree.branch.as_deref() == Some(base));
        of_base.or(all.first())
    }

    /// The paths that are staged, edited or untracked.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        // Its owner may be committing, and must not find the index locked by us.
        let listing = Git::new(&self.path, "status")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .args([
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=all",
                "--ignore-submodules=none",
            ])
            .run()?;
        let paths = listing.split_str("\0").filter_map(|entry| entry.get(3..));
        Ok(paths.map(|path| path_text(path.as_bstr())).collect())
    }

    /// Their commits may exist nowhere else.
    pub fn has_submodules(&self) -> Result<bool> {
        Ok(Repo::open(&self.path)?.git_dir().join("modules").exists())
    }

    /// The tracked paths at which work can lie that `uncommitted` does not show: files that git
    /// has been told not to look at, and repositories of their own.
    pub fn unwatched(&self) -> Result<Vec<String>> {
        let listing = self.list(&["-v", "--stage"])?;
        let is_unwatched =
            |entry: &&[u8]| !entry.starts_with(b"H") || entry.starts_with(b"H 160000");
        let entries = listing.split_str("\0").filter(is_unwatched);
        let paths = entries.filter_map(|entry| Some(entry.split_once_str("\t")?.1));
        let is_there = |path: &&[u8]| {
            let place = self.path.join(path.to_path_lossy());
            place.is_file() || place.join(".git").exists()
        };
        let paths = paths.filter(is_there);
        Ok(paths.map(|path| path_text(path.as_bstr())).collect())
    }

    /// The ignored files and folders, but for those that a build makes again.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        let mut paths = self.others(&["--ignored", "--exclude-standard"])?;
        let is_cache = |folder: &Path| {
            REBUILT.iter().any(|name| folder.ends_with(name))
                || self.path.join(folder).join("CACHEDIR.TAG").exists()
        };
        paths.retain(|path| !path.ancestors().take(path.iter().count()).any(is_cache));
        Ok(paths)
    }

    /// What is not tracked in a folder that is, ignored or not.
    pub fn untracked_in(&self, folder: &str) -> Result<Vec<PathBuf>> {
        self.others(&["--", &format!(":(literal){folder}")])
    }

    fn others(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let listing = self.list(&[&["--others", "--directory"], options].concat())?;
        let paths = listing.split_str("\0").filter(|path| !path.is_empty());
        // Collecting the components drops the slash after a folder's name.
        Ok(paths
            .map(|it| it.to_path_lossy().iter().collect())
            .collect())
    }

    fn list(&self, options: &[&str]) -> Result<Vec<u8>> {
        Git::new(&self.path, "ls-files")
            .arg("-z")
            .args(options)
            .run()
    }

    /// The first half of a removal. A work tree that was half deleted would look edited for ever.
    pub fn set_aside(&self) -> Result<()> {
        match self.path.exists() {
            true => files::rename(&self.path, &aside(&self.path)),
            false => Ok(()),
        }
    }
}

fn aside(path: &Path) -> PathBuf {
    path.with_added_extension("countersign-removed")
}

impl Repo {
    /// Deletes the work tree that was set aside from `path`, and moves git's record of it to `trash`.
    pub fn discard_work_tree(&self, path: &Path, trash: &Path) -> Result<()> {
        for linked in self.gix.worktrees()? {
            if !path.exists() && linked.base().is_ok_and(|base| base == path) {
                let gone = trash.join("work-tree");
                files::remove(&gone)?;
                files::rename(linked.git_dir(), &gone)?;
            }
        }
        files::remove(&aside(path))
    }

    /// A work tree shows no branch while it is rebasing one.
    pub fn is_rebasing(&self, branch: &str, trees: &[WorkTree]) -> Result<bool> {
        Ok(trees.iter().any(|tree| tree.branch.is_none()) && self.operation_on(branch)?.is_some())
    }

    /// What git is in the middle of on `branch`, in any work tree.
    pub fn operation_on(&self, branch: &str) -> Result<Option<&'static str>> {
        let full_name = format!("refs/heads/{branch}");
        for git_dir in self.git_dirs() {
            let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"];
            let names = rebased.map(|file| std::fs::read(git_dir.join(file)).unwrap_or_default());
            if names
                .iter()
                .any(|name| name.trim_ascii() == full_name.as_bytes())
            {
                return Ok(Some("rebase"));
            }
        }
        let signs = [
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("rebase-apply", "`git am`"),
        ];
        let found = signs
            .into_iter()
            .find(|(file, _)| self.git_dir().join(file).exists());
        Ok(match found {
            Some((_, operation)) if self.current_branch()?.as_deref() == Some(branch) => {
                Some(operation)
            }
            _ => None,
        })
    }

    /// The git folder of each work tree.
    pub fn git_dirs(&self) -> Vec<PathBuf> {
        let linked = std::fs::read_dir(self.common_dir().join("worktrees"))
            .into_iter()
            .flatten();
        let linked = linked.flatten().map(|entry| entry.path());
        linked.chain([self.common_dir().to_owned()]).collect()
    }

    /// The main work tree, unless the repository is bare, then the linked ones.
    pub fn work_trees(&self) -> Result<Vec<WorkTree>> {
        if !self.common_dir().join("worktrees").exists() {
            let branch = self.current_branch()?;
            let only = self.work_dir().map(|path| WorkTree {
                path: path.to_owned(),
                branch,
                locked: false,
            });
            return Ok(only.into_iter().collect());
        }
        let listing = self
            .git("worktree")
            .args(["list", "--porcelain", "-z"])
            .run()?;
        Ok(listing.split_str("\0\0").filter_map(parse).collect())
    }
}

fn parse(entry: &[u8]) -> Option<WorkTree> {
    let field = |name: &str| {
        let mut fields = entry.split_str("\0");
        fields.find_map(|field| field.strip_prefix(name.as_bytes()))
    };
    field("bare").is_none().then_some(WorkTree {
        path: field("worktree ")?.to_path_lossy().into_owned(),
        branch: field("branch refs/heads/").map(|name| name.to_str_lossy().into_owned()),
        locked: field("locked").is_some(),
    })
}
