//! Setting a repository up: the policy and the workflows, and the commit that makes them count.

mod policy;
mod stamp;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use policy::Wanted;

use super::gather::read_if_there;
use crate::action::workflow::{self, DEFAULT_USES, GATE_PATH, Setup};
use crate::gate::Policy;
use crate::gate::policy::FILE_NAME;
use crate::repo::Repo;
use crate::reviewers::{PRESETS, Preset};

const WORKFLOWS: &str = ".github/workflows";

pub struct Options {
    pub policy: Wanted,
    pub workflows: bool,
    pub has_remote: bool,
    /// The action's `OWNER/NAME@VERSION`. By default, the one that the workflow already uses.
    pub uses: Option<String>,
    /// Replace a workflow even if someone has edited it.
    pub force: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Created,
    Updated,
    Unchanged,
    /// It differs from what we would write, and is someone's own work.
    Kept,
}

#[derive(Serialize)]
pub struct File {
    pub path: String,
    pub state: State,
    #[serde(skip)]
    text: Vec<u8>,
}

impl File {
    fn is_written(&self) -> bool {
        matches!(self.state, State::Created | State::Updated)
    }
}

/// All that will be written. It is worked out first, so that a refusal changes nothing.
pub struct Draft {
    pub files: Vec<File>,
    /// What is left for the user to do.
    pub notes: Vec<String>,
    pub policy: Policy,
}

pub fn draft(root: &Path, options: &Options) -> Result<Draft> {
    // The gate reads the policy in any letter case, and refuses two.
    let names = file_names(root)?.into_iter();
    let mut alike = names.filter(|name| name.eq_ignore_ascii_case(FILE_NAME));
    let path = alike.next().unwrap_or_else(|| FILE_NAME.to_owned());
    let present = read(root, &path)?;
    let drafted = policy::draft(present.as_deref(), &options.policy)?;
    let state = match present {
        None => State::Created,
        Some(present) if present == drafted.text => State::Unchanged,
        Some(_) => State::Updated,
    };
    let text = drafted.text;
    let mut draft = Draft {
        files: vec![File { path, state, text }],
        notes: drafted.notes,
        policy: drafted.policy,
    };
    if options.workflows {
        draft.add_workflows(root, options)?;
    }
    Ok(draft)
}

impl Draft {
    fn add_workflows(&mut self, root: &Path, options: &Options) -> Result<()> {
        let gate = read(root, GATE_PATH)?.unwrap_or_default();
        let gate = String::from_utf8_lossy(&gate);
        let uses = options.uses.as_deref().or(workflow::action_in(&gate));
        let uses = uses.unwrap_or(DEFAULT_USES);
        let is_listed = |preset: &&Preset| {
            let listed = self.policy.reviewer(preset.name);
            listed.is_some_and(|(_, reviewer)| reviewer.is_runnable())
        };
        let reviewers: Vec<&Preset> = PRESETS.iter().filter(is_listed).collect();
        let setup = Setup {
            uses,
            ci_workflows: &workflow_names(root)?,
            reviewers: &reviewers,
        };
        for (path, text) in workflow::files(&setup)? {
            let present = read(root, path)?;
            let state = match present.as_deref().map(stamp::unedited) {
                None => State::Created,
                Some(Some(body)) if body == text => State::Unchanged,
                Some(None) if !options.force => State::Kept,
                Some(_) => State::Updated,
            };
            if state == State::Kept {
                let note =
                    format!("{path} has edits of yours, so it is kept; --force replaces it.");
                self.notes.push(note);
            }
            let (path, text) = (path.to_owned(), stamp::stamped(&text).into_bytes());
            self.files.push(File { path, state, text });
        }
        if uses == DEFAULT_USES && !options.has_remote {
            let note = "The workflows are for GitHub. Once there is a remote, `countersign init` says what they need.";
            self.notes.push(note.into());
            return Ok(());
        }
        if uses == DEFAULT_USES {
            self.notes.push(
                "The workflows cannot run until they name your copy of the action: \
                 `countersign init --uses OWNER/NAME@VERSION`."
                    .into(),
            );
        }
        let secrets: Vec<&str> = reviewers.iter().map(|preset| preset.secret).collect();
        if !secrets.is_empty() {
            let secrets = secrets.join(", ");
            let note = format!(
                "To review on GitHub, make an environment `countersign` for the default branch only, and give it {secrets}."
            );
            self.notes.push(note);
        }
        Ok(())
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        for file in self.files.iter().filter(|file| file.is_written()) {
            let path = root.join(&file.path);
            fs::create_dir_all(path.parent().unwrap_or(root))
                .and_then(|()| fs::write(&path, &file.text))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    pub fn written(&self) -> Vec<&str> {
        let written = self.files.iter().filter(|file| file.is_written());
        written.map(|file| file.path.as_str()).collect()
    }
}

/// Whether any of these paths differs from the last commit, or is missing from it though it exists.
pub fn has_uncommitted(repo: &Repo, paths: &[&str]) -> Result<bool> {
    let status = repo
        .git("status")
        .args(["--porcelain", "--untracked-files=all", "--"]);
    Ok(!paths.is_empty() && !status.args(paths).run()?.is_empty())
}

/// Commits these paths and nothing else that is staged, through git, so with the user's hooks and signature.
pub fn commit(repo: &Repo, paths: &[&str]) -> Result<String> {
    repo.git("add").arg("--").args(paths).run()?;
    let only = ["--quiet", "--message", "Set up Countersign", "--only", "--"];
    repo.git("commit").args(only).args(paths).run()?;
    repo.git("rev-parse").arg("HEAD").text()
}

fn read(root: &Path, path: &str) -> Result<Option<Vec<u8>>> {
    let is_link = |part: &Path| !part.as_os_str().is_empty() && root.join(part).is_symlink();
    ensure!(
        !Path::new(path).ancestors().any(is_link),
        "{path} is reached through a symbolic link, which is not followed in a commit: make it a plain file"
    );
    read_if_there(&root.join(path))
}

fn file_names(folder: &Path) -> Result<Vec<String>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let listing =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let names = listing.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    names.collect()
}

fn workflow_names(root: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for file in file_names(&root.join(WORKFLOWS))? {
        let path = format!("{WORKFLOWS}/{file}");
        if (file.ends_with(".yml") || file.ends_with(".yaml")) && root.join(&path).is_file() {
            let text = read_if_there(&root.join(&path))?.unwrap_or_default();
            names.push(workflow::name_of(&path, &String::from_utf8_lossy(&text)));
        }
    }
    Ok(names)
}
