//! Removing a landed subagent's work tree, folder and branch. What cannot go yet is queued.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::lock::Lock;
use super::select::Candidate;
use super::{Cleaned, follow_up};
use crate::files;
use crate::flow::check::Gatekeeper;
use crate::flow::gather::read_if_there;
use crate::repo::{ObjectId, Repo, WorkTree, evidence};

const QUEUE: &str = "cleanup.json";
/// Keeps the commits of a squashed branch, which no branch has any more.
const SQUASHED: &str = "refs/countersign/squashed/";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Chore {
    pub id: String,
    branch: Option<String>,
    pub head: String,
    base: String,
    /// Only the evidence is put away.
    keep: bool,
    /// The subagent's folder, from the root of a work tree.
    folder: Option<String>,
    work_tree: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct Cleanup {
    /// By the name of the change.
    pub states: Vec<(String, Cleaned)>,
    /// Each with the cause.
    pub failed: Vec<(Chore, String)>,
}

impl Chore {
    pub fn new(keeper: &Gatekeeper<'_>, change: &Candidate, keep: bool) -> Self {
        let own = change
            .branch
            .as_deref()
            .and_then(|it| keeper.work_tree_of(it));
        Self {
            id: change.id.clone(),
            branch: change.branch.clone(),
            head: change.head.to_string(),
            base: keeper.base.clone(),
            keep,

            folder: keeper.policy.harness.folder(&change.id),
            work_tree: own.map(|tree| tree.path.canonicalize().unwrap_or(tree.path.clone())),
        }
    }

    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or(&self.id)
    }

    /// Where its branch is, if that is still what landed. `Err` holds a later head.
    fn branch_tip(&self, repo: &Repo) -> Result<Result<Option<ObjectId>, ObjectId>> {
        let tip = self
            .branch
            .as_ref()
            .map(|it| repo.branch_tip(it))
            .transpose()?
            .flatten();
        Ok(match tip {
            Some(later) if later != self.head => Err(later),
            tip => Ok(tip),
        })
    }

    fn run(&self, repo: &Repo, trees: &mut Vec<WorkTree>, trash: &Path) -> Result<Cleaned> {
        let (false, Ok(tip)) = (self.keep, self.branch_tip(repo)?) else {
            return Ok(Cleaned::Kept);
        };
        if let Some(branch) = &self.branch {
            ensure!(
                !repo.is_rebasing(branch, trees)?,
                "{branch} is being rebased"
            );
        }
        let base = repo
            .branch_tip(&self.base)?
            .context("the base branch is gone")?;
        let home = repo.work_dir().map(Path::canonicalize).transpose()?;
        let is_own = |tree: &WorkTree| self.branch.is_some() && tree.branch == self.branch;
        let linked = (self.work_tree.as_ref())
            .filter(|it| home.as_ref() != Some(it) && !it.join(".git").is_dir());
        if let Some(path) = linked {
            if let Some(tree) = trees.iter().find(|tree| is_own(tree) && tree.path == *path) {
                self.check(tree, trees)?;
                self.shelve(repo, path, "own")?;
                self.shelve_each(repo, path, "ignored", &tree.ignored()?)?;
                tree.set_aside()?;
            }
            repo.discard_work_tree(path, trash)?;
            trees.retain(|tree| tree.path != *path || path.exists());
        }
        if let Some((home, folder)) = home.as_ref().zip(self.folder.as_ref()) {
            let inside = home.join(folder);
            if let Some(tree) = trees
                .iter()
                .find(|it| it.path.starts_with(&inside) && it.path.exists())
            {
                anyhow::bail!("{} is another branch's work tree", tree.path.display());
            }
            match WorkTree::home(trees, &self.base) {
                Some(tree) if repo.leaf(base, folder)?.is_some() => {
                    self.shelve_each(repo, home, "home", &tree.untracked_in(folder)?)?;
                }
                _ => self.shelve(repo, home, "home")?,
            }
        }
        // A branch that someone has checked out is theirs to delete.
        if let Some((branch, head)) = self.branch.as_ref().zip(tip)
            && !trees.iter().any(is_own)
        {
            if !repo.is_ancestor(head, base)? {
                let kept = format!("{SQUASHED}{head}");
                repo.swap_ref(&kept, repo.tip(&kept)?, Some(head))?;
            }
            repo.swap_ref(&format!("refs/heads/{branch}"), Some(head), None)?;
            // A later branch of this name must not inherit its upstream.
            if repo.config(&format!("branch.{branch}.remote")).is_some() {
                let section = ["--remove-section", &format!("branch.{branch}")];
                repo.git("config").args(section).output()?;
            }
        }
        Ok(Cleaned::Done)
    }

    fn check(&self, tree: &WorkTree, all: &[WorkTree]) -> Result<()> {
        let path = tree.path.display();
        ensure!(
            !tree.locked,
            "{path} is locked: `git worktree unlock` releases it"
        );
        if !tree.path.exists() {
            return Ok(());
        }
        let is_here = std::env::current_dir().is_ok_and(|here| here.starts_with(&tree.path));
        ensure!(!is_here, "{path} is the present folder");
        let is_inside =
            |other: &WorkTree| other.path != tree.path && other.path.starts_with(&tree.path);
        ensure!(!all.iter().any(is_inside), "{path} holds another work tree");
        ensure!(
            !tree.has_submodules()?,
            "{path} holds submodules: `git worktree remove --force` removes it"
        );
        let own_folder = self.folder.as_ref().map(|folder| format!("{folder}/"));
        let mut uncommitted = [tree.uncommitted()?, tree.unwatched()?].concat();
        uncommitted.retain(|it| {
            !own_folder
                .as_ref()
                .is_some_and(|folder| it.starts_with(folder))
        });
        ensure!(
            uncommitted.is_empty(),
            "{path} has uncommitted work in {}",
            crate::gate::listed(uncommitted)
        );
        Ok(())
    }

    /// Moves the subagent's folder under `root` into git's folder.
    fn shelve(&self, repo: &Repo, root: &Path, label: &str) -> Result<()> {
        let Some(relative) = &self.folder else {
            return Ok(());
        };
        let folder = root.join(relative);
        if files::inspect(&folder)?.is_none() {
            return Ok(());
        }
        let parent = folder.parent().unwrap_or(root);
        ensure!(
            parent.canonicalize()?.starts_with(root.canonicalize()?),
            "{} leads out of the work tree",
            parent.display()
        );
        ensure!(
            !folder.join("WORK_TREE/.git").exists(),
            "{relative}/WORK_TREE is a repository of its own"
        );
        files::rename(&folder, &self.free_shelf(repo, label)?)
    }

    /// Moves these paths, from `root`, into git's folder.
    fn shelve_each(&self, repo: &Repo, root: &Path, label: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let shelf = self.free_shelf(repo, label)?;
        for path in paths {
            let (from, to) = (root.join(path), shelf.join(path));
            // Git can list a folder and then what is in it.
            if files::inspect(&from)?.is_some() {
                files::create_folder(to.parent().unwrap_or(&shelf))?;
                files::rename(&from, &to)?;
            }
        }
        Ok(())
    }

    fn free_shelf(&self, repo: &Repo, label: &str) -> Result<PathBuf> {
        let shelf = repo.private_dir().join("landed").join(&self.id);
        files::create_folder(&shelf)?;
        let mut names = (1..).map(|number| shelf.join(format!("{label}-{number}")));
        let free = names.find(|name| name.symlink_metadata().is_err());
        Ok(free.unwrap_or(shelf))
    }
}

pub(super) fn queued(repo: &Repo) -> Result<Vec<Chore>> {
    let path = repo.private_dir().join(QUEUE);
    let queue = read_if_there(&path)?.map(|bytes| serde_json::from_slice(&bytes));
    let damaged = || format!("{} is damaged: remove it", path.display());
    Ok(queue.transpose().with_context(damaged)?.unwrap_or_default())
}

fn save(repo: &Repo, queue: &[Chore]) -> Result<()> {
    let path = repo.private_dir().join(QUEUE);
    match queue {
        [] => files::remove(&path),
        _ => files::write_whole(&path, &serde_json::to_vec(queue)?),
    }
}

/// For changes that have just landed.
pub(super) fn run(repo: &Repo, lock: &Lock, chores: &[Chore]) -> Result<Cleanup> {
    for chore in chores {
        follow_up::forget_failures(repo, &chore.id)?;
        // Evidence on a later head belongs to a change that is still open.
        if chore.branch_tip(repo)?.is_ok() {
            evidence::archive(repo, chore.name())?;
        }
    }
    let mut others = queued(repo)?;
    others.retain(|old| {
        chores
            .iter()
            .all(|new| new.keep || new.name() != old.name())
    });
    attempt(repo, lock, chores, others)
}

/// Tries the queue again. A subagent that is active again has a use for its folder.
pub(super) fn retry(keeper: &Gatekeeper<'_>, lock: &Lock) -> Result<Cleanup> {
    let mut queue = queued(keeper.repo)?;
    if queue.is_empty() {
        return Ok(Cleanup::default());
    }
    queue.retain(|chore| !keeper.active.contains(&chore.id));
    lock.begin()?;
    attempt(keeper.repo, lock, &queue, Vec::new())
}

fn attempt(repo: &Repo, lock: &Lock, chores: &[Chore], mut queue: Vec<Chore>) -> Result<Cleanup> {
    let (mut cleanup, mut trees) = (Cleanup::default(), repo.work_trees()?);
    for chore in chores {
        let state = chore
            .run(repo, &mut trees, lock.scratch())
            .unwrap_or_else(|error| {
                cleanup.failed.push((chore.clone(), format!("{error:#}")));
                queue.push(chore.clone());
                Cleaned::Queued
            });
        cleanup.states.push((chore.name().to_owned(), state));
    }
    save(repo, &queue).map(|()| cleanup)
}
