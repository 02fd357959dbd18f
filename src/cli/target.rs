//! The options that say which change, and where its new evidence goes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::output;
use crate::flow::attach::attach;
use crate::flow::check::{Case, Gatekeeper, Request};
use crate::gate::Item;
use crate::repo::{ObjectId, Repo, evidence};

pub const REMOTE: &str = "origin";

pub fn repo() -> Result<Repo> {
    Repo::discover(Path::new("."))
}

#[derive(clap::Args)]
pub struct Base {
    /// The branch that changes land on [default: `git config countersign.base`, else the default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

impl Base {
    pub fn name(&self, repo: &Repo) -> Result<String> {
        repo.base_branch(self.base.as_deref())
    }

    pub fn keeper<'r>(&self, repo: &'r Repo) -> Result<Gatekeeper<'r>> {
        Gatekeeper::open(repo, self.base.as_deref())
    }

    /// Its name and tip, whether or not its policy can be read.
    pub fn tip(&self, repo: &Repo) -> Result<(String, ObjectId)> {
        repo.base_and_tip(self.base.as_deref())
    }
}

/// The named branch, or the one that is checked out.
pub fn request(keeper: &Gatekeeper<'_>, branch: Option<&str>) -> Result<Request> {
    let (branch, head) = keeper.repo.branch_named(branch)?;
    ensure!(
        branch != keeper.base,
        "{branch} is the base branch: name a change (`countersign status` lists them)"
    );
    Ok(Request::new(branch, head))
}

#[derive(clap::Args)]
pub struct Delivery {
    /// Sign with this SSH key: a private key, or a public one that is in ssh-agent [default: the key in COUNTERSIGN_SIGNING_KEY]
    #[arg(long, value_name = "KEY")]
    pub sign: Option<PathBuf>,
    /// Push the evidence to origin as well
    #[arg(long)]
    pub push: bool,
}

impl Delivery {
    /// Attaches sealed items, and pushes if asked. False if they were attached already.
    pub fn deliver(
        &self,
        repo: &Repo,
        case: &Case,
        items: &[Item],
        logs: &[Vec<u8>],
    ) -> Result<bool> {
        let added = attach(repo, case, items, logs)?;
        if self.push {
            evidence::push(repo, REMOTE, &[&case.evidence_key])
                .context("the evidence is attached here, but not pushed: run this again")?;
        }
        Ok(added)
    }
}

/// Prints what a command did and the verdict that results.
pub fn print_outcome(done: &str, judgement: &crate::gate::Judgement) -> Result<()> {
    let text = format!("{done}\n{}\n", crate::report::headline(judgement));
    output::print(&crate::report::defuse::terminal(&text))
}
