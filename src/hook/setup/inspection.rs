//! Whether the hooks are in place and would fire.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use serde::Serialize;

use super::folder::Folder;
use super::slot::{self, State};
use super::{BASE, PROGRAM, hooks_for, slots};
use crate::hook::Hook;
use crate::repo::{Repo, USUAL_BASES};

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
        problems.extend(weak_spots(repo, &folder, hooks)?);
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
            State::Foreign if slot.is_lefthooks() && lefthook_runs(repo, slot.hook) => continue,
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
    let path = env::var_os("PATH").unwrap_or_default();
    let name = format!("countersign{}", env::consts::EXE_SUFFIX);
    let on_path = env::split_paths(&path).map(|dir| dir.join(&name));
    let mut places = on_path.chain(repo.config(PROGRAM).map(PathBuf::from));
    if !places.any(|place| place.is_file()) {
        messages.push("The hooks cannot find the countersign program.".into());
    }
    Ok((messages.into_iter().map(|it| problem(it, REINSTALL))).collect())
}

/// What only the user can mend.
pub(super) fn weak_spots(repo: &Repo, folder: &Folder, hooks: &[Hook]) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for slot in slots(&folder.path, hooks) {
        if slot.is_lefthooks() && !lefthook_runs(repo, slot.hook) {
            let name = slot.hook.name();
            problems.push(problem(
                format!("Lefthook will replace the {name} hook when its settings next change."),
                format!(
                    "Under `{name}:` in lefthook.yml, add a job with \
                     `run: countersign hook {name} -- {{0}}` and `use_stdin: true`."
                ),
            ));
        }
    }
    if let Some(relative) = &folder.per_work_tree
        && !is_everywhere(repo, relative)?
    {
        problems.push(problem(
            format!(
                "Each work tree takes its hooks from its own {}, and new ones will lack these.",
                relative.display()
            ),
            "Commit them, or run `countersign hooks install` in each work tree.",
        ));
    }
    Ok(problems)
}

fn is_everywhere(repo: &Repo, folder: &Path) -> Result<bool> {
    let hook = folder.join(Hook::ReferenceTransaction.name());
    let listed = repo.git("ls-files").arg("--").arg(&hook).output()?;
    let trees = repo.work_trees()?;
    let has_it = |tree: &crate::repo::WorkTree| slot::is_ours(&tree.path.join(&hook));
    Ok(!listed.stdout.is_empty() || (trees.len() > 1 && trees.iter().all(has_it)))
}

fn lefthook_runs(repo: &Repo, hook: Hook) -> bool {
    let command = format!("countersign hook {}", hook.name());
    let root = repo.work_dir().unwrap_or(repo.git_dir());
    let folders = [root.to_owned(), root.join(".config")];
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().contains("lefthook"))
        .any(|entry| fs::read_to_string(entry.path()).is_ok_and(|it| it.contains(&command)))
}
