//! The local repository: refs, objects, changes, merges and the evidence refs.

mod buffer;
mod change;
mod checkout;
pub mod evidence;
mod far_apart;
mod filters;
mod git;
mod head;
mod history;
mod index;
mod merge;
mod objects;
mod patch;
mod refs;
mod switch;
mod work_trees;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

pub use change::{Comparison, path_text};
pub use checkout::Checkout;
pub use git::Git;
pub use gix::ObjectId;
pub use head::head_of;
pub use history::CommitInfo;
pub use index::{Index, IndexLock};
pub use merge::Merged;
pub use objects::{Leaf, PathChange};
pub use patch::new_lines;
pub use refs::USUAL_BASES;
pub use switch::Switch;
pub use work_trees::WorkTree;

/// Enough to keep the trees and commits that one command reads again and again.
const OBJECT_CACHE_BYTES: usize = 4 << 20;

/// Many agents attach at once, so a ref that is locked now will soon be free.
const REF_LOCK_PATIENCE: &str = "core.filesRefLockTimeout=5000";

/// A clone is for another thread: it shares the open packs, and has caches of its own.
#[derive(Clone)]
pub struct Repo {
    gix: gix::Repository,
    /// gix cannot read or write such refs, so `git` does.
    reftable: bool,
    git_env: Vec<(String, SecretString)>,
    /// Judging and landing one change ask for its merge base again and again.
    merge_bases: RefCell<HashMap<(ObjectId, ObjectId), ObjectId>>,
    /// A landing asks for the merge that the gate has just asked for.
    last_merge: RefCell<Option<((ObjectId, ObjectId), Merged)>>,
    /// The remote from which a partial clone fetches what it lacks.
    promisor: OnceCell<Option<String>>,
    _quarantine_view: Option<Arc<TempDir>>,
}

impl Repo {
    /// The repository that git would use from `dir`, `GIT_DIR` included.
    pub fn discover(dir: &Path) -> Result<Self> {
        // A push runs its hooks inside `.git` with GIT_DIR set to `.`, which gix takes for a work tree.
        let found = if std::env::var_os("GIT_DIR").is_some_and(|it| it == ".") {
            options().open(std::env::current_dir()?)
        } else {
            options().discover_with_environment_overrides(dir)
        };
        let found = found.context("not in a git repository: run this inside one")?;
        let mut repo = Self::new(found);
        if let Some(quarantine) = std::env::var_os("GIT_QUARANTINE_PATH") {
            repo.see_quarantine(Path::new(&quarantine))?;
        }
        Ok(repo)
    }

    /// The repository at exactly `dir`.
    pub fn open(dir: &Path) -> Result<Self> {
        let opened = options().open(dir);
        let opened = opened.with_context(|| format!("cannot open {}", dir.display()))?;
        Ok(Self::new(opened))
    }

    fn new(mut gix: gix::Repository) -> Self {
        gix.object_cache_size_if_unset(OBJECT_CACHE_BYTES);
        Self {
            reftable: uses_reftable(&gix),
            gix,
            git_env: Vec::new(),
            merge_bases: RefCell::default(),
            last_merge: RefCell::default(),
            promisor: OnceCell::new(),
            _quarantine_view: None,
        }
    }

    /// In `pre-receive` the pushed objects lie apart, where gix does not look. An empty store with
    /// both places as alternates shows them all, and takes our own writes away with it.
    fn see_quarantine(&mut self, quarantine: &Path) -> Result<()> {
        let view = TempDir::new()?;
        let stores = [
            quarantine.canonicalize()?,
            self.common_dir().join("objects"),
        ];
        let alternates = stores
            .map(|store| format!("{}\n", store.display()))
            .concat();
        std::fs::create_dir(view.path().join("info"))?;
        std::fs::write(view.path().join("info/alternates"), alternates)?;
        let hash = self.gix.object_hash();
        let store = gix::odb::at(view.path(), hash)?;
        self.gix.objects = gix::odb::memory::Proxy::new(store, hash).with_write_passthrough();
        self._quarantine_view = Some(view.into());
        Ok(())
    }

    /// Variables for every `git` run here, such as those that carry a token to a fetch.
    pub fn set_git_env(&mut self, variables: Vec<(String, SecretString)>) {
        self.git_env = variables;
    }

    pub fn git(&self, verb: &str) -> Git {
        self.git_with_config(&[], verb)
    }

    pub fn git_with_config(&self, settings: &[&str], verb: &str) -> Git {
        let dir = self.work_dir().unwrap_or(self.git_dir());
        let git = Git::with_config(dir, settings, verb).env("GIT_DIR", self.git_dir());
        let git = git.provided(self.flush());
        let variables = self.git_env.iter();
        variables.fold(git, |git, (name, value)| {
            git.env(name, value.expose_secret())
        })
    }

    pub fn gix(&self) -> &gix::Repository {
        &self.gix
    }

    pub fn work_dir(&self) -> Option<&Path> {
        self.gix.workdir()
    }

    pub fn git_dir(&self) -> &Path {
        self.gix.git_dir()
    }

    pub fn common_dir(&self) -> &Path {
        self.gix.common_dir()
    }

    /// Where we keep what is neither tracked nor shared: logs, locks and journals.
    pub fn private_dir(&self) -> PathBuf {
        self.common_dir().join("countersign")
    }

    pub fn config(&self, key: &str) -> Option<String> {
        let value = self.gix.config_snapshot().string(key)?;
        Some(value.to_string())
    }

    /// `owner/name`, from the address of `origin`. A server's own repository goes by its path,
    /// which is how its clones address it.
    pub fn slug(&self) -> Option<String> {
        let own_path = || {
            self.gix
                .is_bare()
                .then(|| self.git_dir().canonicalize().ok())?
        };
        let address = (self.config("remote.origin.url"))
            .or_else(|| Some(own_path()?.display().to_string()))?;
        let path = address.trim_end_matches('/').trim_end_matches(".git");
        let mut parts = path.rsplit(['/', ':', '\\']);
        let (name, owner) = (parts.next()?, parts.next()?);
        Some(format!("{owner}/{name}"))
    }
}

fn uses_reftable(repo: &gix::Repository) -> bool {
    let storage = repo.config_snapshot().string("extensions.refStorage");
    storage.is_some_and(|storage| storage == "reftable")
}

fn options() -> gix::open::Options {
    gix::open::Options::default().config_overrides([
        // A replace ref would let a branch show the gate one thing and deliver another.
        "core.useReplaceRefs=false",
        // Otherwise a pack that `git fetch` has just written stays unseen for a while.
        "gitoxide.objects.refreshAfter=0",
        REF_LOCK_PATIENCE,
    ])
}
