//! What a reviewer's command is given: the prompt with the diff, and its variables.

use std::fs;

use anyhow::Result;
use gix::bstr::ByteSlice;
use tempfile::TempDir;

use super::Job;
use super::reviewer::Reviewer;
use crate::gate::Policy;
use crate::repo::{Leaf, PathChange, Repo};
use crate::reviewers::{GEMINI_POLICY, OPENCODE_CONFIG, answer};
use crate::shell::Shell;

const FILES_AT_HEAD: &str = "The files in your folder include the change.";
const FILES_AT_BASE: &str = "The files in your folder are the base branch's, without the change.";

pub struct Briefing {
    prompt: Vec<u8>,
    schema: String,
    files: TempDir,
}

impl Briefing {
    const SCHEMA_FILE: &str = "schema.json";
    const GEMINI_FILE: &str = "deny.toml";

    pub fn new(repo: &Repo, job: &Job, policy: &Policy) -> Result<Self> {
        let schema = answer::schema().to_value().to_string();
        let files = TempDir::with_prefix("countersign-")?;
        fs::write(files.path().join(Self::SCHEMA_FILE), &schema)?;
        fs::write(files.path().join(Self::GEMINI_FILE), GEMINI_POLICY)?;
        let mut prompt = Vec::new();
        if job.reviewers.iter().any(Reviewer::may_be_a_model) {
            let folder = if job.untrusted {
                FILES_AT_BASE
            } else {
                FILES_AT_HEAD
            };
            let diff = diff(repo, job, policy)?;
            // Agents refuse standard input that is not UTF-8.
            let diff = String::from_utf8_lossy(&diff);
            let opening = answer::PROMPT;
            prompt = format!("{opening}\n{schema}\n\n{folder} Its diff:\n\n{diff}").into_bytes();
        }
        Ok(Self {
            prompt,
            schema,
            files,
        })
    }

    pub fn give(&self, shell: Shell, reviewer: &Reviewer) -> Result<Shell> {
        if !reviewer.may_be_a_model() {
            return Ok(shell);
        }
        let file = |name| self.files.path().join(name);
        shell
            .provider_keys(true)
            .env(
                "COUNTERSIGN_PROVIDER",
                reviewer.provider.as_deref().unwrap_or_default(),
            )
            .env(
                "COUNTERSIGN_MODEL",
                reviewer.model.as_deref().unwrap_or_default(),
            )
            .env("COUNTERSIGN_SCHEMA", &self.schema)
            .env("COUNTERSIGN_SCHEMA_FILE", file(Self::SCHEMA_FILE))
            .env("COUNTERSIGN_GEMINI_POLICY", file(Self::GEMINI_FILE))
            .env("COUNTERSIGN_OPENCODE_CONFIG", OPENCODE_CONFIG)
            .input(&self.prompt)
    }
}

/// Exactly the edits that the record will vouch for, between two trees that hold nothing else.
fn diff(repo: &Repo, job: &Job, policy: &Policy) -> Result<Vec<u8>> {
    let comparison = repo.compare(job.base_tip, job.case.head)?;
    let tree = |side: fn(&PathChange) -> Option<Leaf>| {
        let paths = job.case.change.reviewable(policy);
        let changes = paths.filter_map(|path| comparison.files.get(path));
        let leaves = changes.map(|change| (change.path.as_bstr(), side(change)));
        repo.edit_tree(repo.empty_tree(), leaves.filter(|(_, leaf)| leaf.is_some()))
    };
    let trees = [tree(|change| change.before)?, tree(|change| change.after)?];
    // An attribute such as `-diff` on the branch would hide a file's edit from its reviewer.
    let git = repo.git_with_config(&["core.quotePath=false"], "diff-tree");
    let nowhere = TempDir::with_prefix("countersign-")?;
    git.without_attributes(nowhere.path())
        .env("GIT_DIR", std::path::absolute(repo.git_dir())?)
        .args(["-r", "--patch", "--find-renames", "--unified=10"])
        .args(trees.map(|tree| tree.to_string()))
        .run()
}
