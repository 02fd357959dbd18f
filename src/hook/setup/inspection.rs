//! Whether the hooks are in place and would fire.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::folder::Folder;
use super::slot::{self, State};
use super::{BASE, PROGRAM, hooks_for, slots};
use crate::hook::Hook;
use crate::repo::{Repo, USUAL_BASES, WorkTree};
use crate::shell;

const REINSTALL: &str = "Run `countersign hooks install`.";

#[derive(Serialize)]
pub struct Inspection {
    pub folder: PathBuf,
    /// Whether any of our hooks is there.
    pub installed: bool,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Problem {
    pub message: String,
    pub remedy: String,
}

fn problem(message: String, remedy: impl Into<String>) -> Problem {
    Problem {
        message,
        remedy: remedy.into(),
    }
}

pub fn inspect(repo: &Repo) -> Result<Inspection> {
    let (folder, hooks) = (Folder::of(repo)?, hooks_for(repo)?);
    let installed = slots(&folder.path, hooks).any(|it| slot::is_ours(&it.path()));
    let mut problems = Vec::new();
    if installed {
        problems.extend(faults(repo, &folder, hooks)?);
        problems.extend(unguarded_work_trees(repo, &folder)?);
    } else {
        let message = format!("No Countersign hook is in {}.", folder.path.display());
        problems.push(problem(message, REINSTALL));
    }
    Ok(Inspection {
        folder: folder.path,
        installed,
        problems,
    })
}

/// What installing again would mend.
fn faults(repo: &Repo, folder: &Folder, hooks: &[Hook]) -> Result<Vec<Problem>> {
    let mut messages = Vec::new();
    for slot in slots(&folder.path, hooks) {
        let fault = match slot.state()? {
            State::Current => continue,
            State::Foreign => "has been replaced by another",
            State::Missing => "is missing",
            State::Outdated => "is not this version's",
            State::NotExecutable => "is not executable",
        };
        messages.push(format!("The {} hook {fault}.", slot.hook.name()));
    }
    if let Ok(base) = repo.base_branch(None) {
        let is_watched = USUAL_BASES.contains(&base.as_str()) || repo.config(BASE).is_some();
        if !is_watched && !hooks.contains(&Hook::PreReceive) {
            messages.push(format!("The hooks do not know that {base} is the base."));
        }
    }
    let installer = repo.config(PROGRAM).map(PathBuf::from);
    if !shell::is_on_path("countersign") && !installer.is_some_and(|it| it.is_file()) {
        messages.push("The hooks cannot find the countersign program.".into());
    }
    Ok((messages.into_iter().map(|it| problem(it, REINSTALL))).collect())
}

/// A relative `core.hooksPath` is looked up in each work tree.
fn unguarded_work_trees(repo: &Repo, folder: &Folder) -> Result<Vec<Problem>> {
    let Some(relative) = &folder.per_work_tree else {
        return Ok(Vec::new());
    };
    let hook = relative.join(Hook::ReferenceTransaction.name());
    let mut trees = repo.work_trees()?;
    trees.retain(|tree| tree.path.exists() && !slot::is_ours(&tree.path.join(&hook)));
    let lacking = |tree: WorkTree| {
        let (tree, relative) = (tree.path.display(), relative.display());
        problem(
            format!("The work tree {tree} has no Countersign hooks in its {relative}."),
            "Run `countersign hooks install` there.",
        )
    };
    Ok(trees.into_iter().map(lacking).collect())
}
