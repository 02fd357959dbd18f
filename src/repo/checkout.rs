//! A commit's files in a folder, for other programs to run on.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use tempfile::TempDir;

use super::{Git, Repo, head_of, path_text};

pub struct Checkout {
    root: PathBuf,
    commit: ObjectId,
    _temporary: Option<TempDir>,
}

impl Checkout {
    /// A work tree that exists, and that should hold `commit`.
    pub fn existing(root: &Path, commit: ObjectId) -> Result<Self> {
        Ok(Self {
            root: root.canonicalize()?,
            commit,
            _temporary: None,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn has_moved(&self) -> Result<bool> {
        Ok(head_of(&self.root)? != Some(self.commit))
    }

    /// The tracked paths that differ from the commit, or that git has been told not to look at.
    pub fn edited(&self) -> Result<BTreeSet<String>> {
        let status = ["--porcelain", "-z", "--no-renames", "--untracked-files=no"];
        let mut edited = self.paths("status", &status, |entry| entry.get(3..))?;
        edited.extend(self.paths("ls-files", &["-z", "-v"], |entry| {
            entry.get(2..).filter(|_| !entry.starts_with(b"H"))
        })?);
        Ok(edited)
    }

    /// The paths that are neither tracked nor ignored.
    pub fn untracked(&self) -> Result<BTreeSet<String>> {
        let args = ["-z", "--others", "--exclude-standard"];
        self.paths("ls-files", &args, |entry| Some(entry))
    }

    fn paths(
        &self,
        verb: &str,
        args: &[&str],
        path_in: impl Fn(&[u8]) -> Option<&[u8]>,
    ) -> Result<BTreeSet<String>> {
        // Its owner may be committing, and must not find the index locked by us.
        let git = Git::new(&self.root, verb).env("GIT_OPTIONAL_LOCKS", "0");
        let listing = git.args(args).run()?;
        let entries = listing.split_str("\0").filter(|entry| !entry.is_empty());
        let paths = entries.filter_map(path_in);
        Ok(paths.map(|path| path_text(path.as_bstr())).collect())
    }
}

impl Repo {
    /// A temporary repository at `commit`, with `branches`. It borrows our objects and has none of
    /// our hooks, remotes or credentials; nothing here knows of it, so a crash leaves nothing to prune.
    pub fn check_out(&self, commit: ObjectId, branches: &[(&str, ObjectId)]) -> Result<Checkout> {
        let folder =
            TempDir::with_prefix("countersign-").context("cannot create a temporary folder")?;
        let root = folder.path().canonicalize()?;
        let git_dir = root.join(".git");
        Git::new(&root, "init")
            .args(["--quiet", "--template="])
            .arg(format!("--object-format={}", commit.kind()))
            .run()?;
        let objects = absolute(self.common_dir().join("objects"))?;
        let alternates = objects.as_os_str().as_encoded_bytes();
        fs::write(git_dir.join("objects/info/alternates"), alternates)?;
        let shallow = self.gix.shallow_file()?;
        if shallow.exists() {
            fs::copy(shallow, git_dir.join("shallow"))?;
        }

        // Our own git writes the files: it has the filters, and a partial clone's remote.
        let whole = [
            "core.bare=false",
            "core.sparseCheckout=false",
            "core.splitIndex=false",
            "core.fsmonitor=false",
            NO_HOOKS,
        ];
        self.git_with_config(&whole, "read-tree")
            .args(["--reset", "-u", "--no-recurse-submodules"])
            .arg(commit.to_string())
            .env("GIT_INDEX_FILE", git_dir.join("index"))
            .env("GIT_WORK_TREE", &root)
            .run()?;

        let set = |name: &str, id: ObjectId| {
            let git = Git::with_config(&root, &[NO_HOOKS], "update-ref");
            git.args(["--no-deref", name, &id.to_string()]).run()
        };
        set("HEAD", commit)?;
        for (branch, tip) in branches {
            set(&format!("refs/heads/{branch}"), *tip)?;
        }
        Ok(Checkout {
            root,
            commit,
            _temporary: Some(folder),
        })
    }
}

const NO_HOOKS: &str = "core.hooksPath=/dev/null";
