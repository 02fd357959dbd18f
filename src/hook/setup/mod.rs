//! Installing, inspecting and removing the hooks.

mod folder;
mod inspection;
mod slot;

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use inspection::{Inspection, Problem, inspect};

use super::{Hook, completion, staged};
use crate::files;
use crate::repo::{Repo, USUAL_BASES};
use folder::Folder;
use slot::Slot;

const SCRIPT: &str = include_str!("../../../hooks/hook.sh");

const CLIENT_HOOKS: &[Hook] = &[
    Hook::ReferenceTransaction,
    Hook::PostMerge,
    Hook::PostCommit,
    Hook::PrePush,
];
const SERVER_HOOKS: &[Hook] = &[Hook::PreReceive];

const BASE: &str = "countersign.base";
/// The section of git's settings that says what an installation did, so that it can be undone.
const SECTION: &str = "countersign.hooks";
const PROGRAM: &str = "countersign.hooks.program";
const SET_BASE: &str = "countersign.hooks.setBase";
const MADE_FOLDER: &str = "countersign.hooks.madeFolder";

#[derive(Default)]
pub struct Options {
    pub base: Option<String>,
    /// Install even in a folder that all of the user's repositories use.
    pub shared: bool,
}

#[derive(Serialize)]
pub struct Installed {
    pub folder: PathBuf,
    pub base: Option<String>,
    pub hooks: Vec<&'static str>,
    /// The hooks that were there already, and still run.
    pub kept: Vec<&'static str>,
    /// The folder is one work tree's own and untracked, so other work trees lack the hooks.
    pub uncommitted: bool,
}

#[derive(Serialize)]
pub struct Removed {
    pub folder: PathBuf,
    pub hooks: Vec<&'static str>,
}

/// A repository with no work tree is a server's.
fn hooks_for(repo: &Repo) -> Result<&'static [Hook]> {
    let is_server = repo.work_trees()?.is_empty();
    Ok(if is_server {
        SERVER_HOOKS
    } else {
        CLIENT_HOOKS
    })
}

fn slots<'a>(folder: &'a Path, hooks: &'a [Hook]) -> impl Iterator<Item = Slot<'a>> {
    hooks.iter().map(move |&hook| Slot { folder, hook })
}

pub fn install(repo: &Repo, options: &Options) -> Result<Installed> {
    let folder = Folder::of(repo)?;
    let shown = folder.path.display();
    ensure!(
        folder.path.is_dir() || !slot::exists(&folder.path),
        "core.hooksPath is {shown}, which is no folder, so git runs no hooks: \
         run `git config --unset core.hooksPath`"
    );
    ensure!(
        options.shared || !folder.is_shared,
        "all of your repositories take their hooks from {shown} (core.hooksPath). To gate them all, \
         run `countersign hooks install --shared`. To give this one hooks of its own instead, \
         first run `git config core.hooksPath \"$(git rev-parse --absolute-git-dir)/hooks\"`"
    );
    let base = choose_base(repo, options.base.as_deref())?;
    let hooks = hooks_for(repo)?;

    if !folder.path.exists() {
        fs::create_dir_all(&folder.path).with_context(|| format!("cannot create {shown}"))?;
        set(repo, MADE_FOLDER, "true")?;
    }
    let _turn = folder.lock();
    // The script knows the usual names, and asks git's settings for any other.
    let to_set = |base: &&String| options.base.is_some() || !USUAL_BASES.contains(&base.as_str());
    if let Some(base) = base.as_ref().filter(to_set) {
        if repo.config(BASE).is_none() {
            set(repo, SET_BASE, "true")?;
        }
        set(repo, BASE, base)?;
    }
    set(repo, PROGRAM, env::current_exe()?)?;
    let mut kept = Vec::new();
    for slot in slots(&folder.path, hooks) {
        let name = slot.hook.name();
        slot.install()
            .with_context(|| format!("cannot install {name} in {shown}"))?;
        let is_managed = !slot.path().ends_with(name);
        kept.extend((is_managed || slot::exists(&slot.kept())).then_some(name));
    }
    folder.link_siblings(hooks)?;
    Ok(Installed {
        base,
        hooks: hooks.iter().map(|hook| hook.name()).collect(),
        kept,
        uncommitted: folder.is_uncommitted(repo)?,
        folder: folder.path,
    })
}

/// `None` for an empty server, whose first push decides.
fn choose_base(repo: &Repo, named: Option<&str>) -> Result<Option<String>> {
    if repo.refs("refs/heads/")?.is_empty() && repo.config(BASE).is_none() {
        let unborn = repo.work_dir().and(repo.current_branch()?);
        return Ok(named.map(str::to_owned).or(unborn));
    }
    let base = repo.base_branch(named)?;
    ensure!(
        named.is_none() || repo.local_or_remote_tip(&base)?.is_some(),
        "there is no branch {base}: `git branch` lists them"
    );
    Ok(Some(base))
}

pub fn uninstall(repo: &Repo) -> Result<Removed> {
    let folder = Folder::of(repo)?;
    let mut hooks = Vec::new();
    for slot in slots(&folder.path, &[CLIENT_HOOKS, SERVER_HOOKS].concat()) {
        let name = slot.hook.name();
        let removed = slot.uninstall();
        let failure = || format!("cannot remove {name} from {}", folder.path.display());
        hooks.extend(removed.with_context(failure)?.then_some(name));
    }
    folder.remove_kept()?;
    if repo.config(MADE_FOLDER).is_some() {
        folder::remove_if_empty(&folder.path)?;
    }
    // Either may have been removed by hand.
    let config = || repo.git("config").arg("--local");
    if repo.config(SET_BASE).is_some() {
        config().args(["--unset", BASE]).output()?;
    }
    config().args(["--remove-section", SECTION]).output()?;

    for git_dir in repo.git_dirs() {
        files::remove(&git_dir.join(completion::MERGED_FILE))?;
        files::remove(&git_dir.join(staged::REFUSED_FILE))?;
    }
    Ok(Removed {
        folder: folder.path,
        hooks,
    })
}

fn set(repo: &Repo, key: &str, value: impl AsRef<std::ffi::OsStr>) -> Result<()> {
    let config = repo.git("config").args(["--local", "--", key]);
    config.arg(value).run().map(drop)
}

impl fmt::Display for Installed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = self.base.as_deref().unwrap_or("the default branch");
        let (hooks, folder) = (self.hooks.join(", "), self.folder.display());
        writeln!(f, "The hooks in {folder} now guard {base}: {hooks}.")?;
        if !self.kept.is_empty() {
            let kept = self.kept.join(", ");
            writeln!(f, "Those that were there still run: {kept}.")?;
        }
        if self.uncommitted {
            writeln!(
                f,
                "Each work tree has such a folder of its own. Commit them, with any .kept-hooks \
                 beside them, or run `countersign hooks install` in each."
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Removed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = self.folder.display();
        match self.hooks.join(", ").as_str() {
            "" => writeln!(f, "There were no Countersign hooks in {folder}."),
            hooks => writeln!(f, "Removed from {folder}: {hooks}."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::policy::AGENT_PREFIXES;

    #[test]
    fn the_script_repeats_our_names_exactly() {
        for words in [
            format!(" {}; do", USUAL_BASES.join(" ")),
            format!("^({})", AGENT_PREFIXES.join("|")),
            format!("/{}\"", completion::MERGED_FILE),
            format!("git config {PROGRAM})"),
        ] {
            assert!(SCRIPT.contains(&words), "{words}");
        }
    }
}
