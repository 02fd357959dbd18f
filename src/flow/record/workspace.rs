//! The folder that commands run in, and whether it stayed as it was.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Event, Job};
use crate::gate::Policy;
use crate::gate::policy::HarnessPolicy;
use crate::repo::{Checkout, Repo};
use crate::reviewers::{Cause, Failure};
use crate::shell::Shell;

pub struct Workspace<'a> {
    job: &'a Job,
    harness: &'a HarnessPolicy,
    checkout: Checkout,
    /// It is the branch's own work tree.
    is_own: bool,
    /// What git calls edited even in a new checkout, such as files committed with the wrong line ends.
    edited_before: BTreeSet<String>,
}

impl<'a> Workspace<'a> {
    /// The branch's own work tree, which has its dependencies and build, if it holds exactly the
    /// commit. Otherwise a temporary checkout.
    pub fn open(
        repo: &Repo,
        job: &'a Job,
        policy: &'a Policy,
        tell: &impl Fn(Event),
    ) -> Result<Self> {
        let mut own = job.work_tree.as_deref().filter(|tree| tree.is_dir());
        if let Some(tree) = own.take_if(|_| !job.untrusted) {
            let workspace = Self {
                job,
                harness: &policy.harness,
                checkout: Checkout::existing(tree, job.case.head)?,
                is_own: true,
                edited_before: BTreeSet::new(),
            };
            let mut stray = workspace.checkout.untracked()?;
            stray.extend(workspace.checkout.edited()?);
            let is_at_head = !workspace.checkout.has_moved()?;
            match stray
                .into_iter()
                .find(|path| policy.harness.is_source(path))
            {
                None if is_at_head => return Ok(workspace),
                None => {}
                Some(path) => tell(Event::Note(format!(
                    "{}: {path} is not committed, so commands run in a temporary checkout",
                    job.branch()
                ))),
            }
        }
        let commit = if job.untrusted {
            job.base_tip
        } else {
            job.case.head
        };
        let base = (job.case.change.subject.base.as_str(), job.base_tip);
        let checkout = repo.check_out(commit, &[base])?;
        Ok(Self {
            job,
            harness: &policy.harness,
            is_own: false,
            edited_before: checkout.edited()?,
            checkout,
        })
    }

    pub fn root(&self) -> &Path {
        self.checkout.root()
    }

    pub fn shell(&self, command: &str) -> Shell {
        let change = &self.job.case.change;
        Shell::script(command)
            .dir(self.root())
            .env("COUNTERSIGN_BRANCH", &change.subject.branch)
            .env("COUNTERSIGN_HEAD", &change.subject.head)
            .env("COUNTERSIGN_MERGE_BASE", &change.merge_base)
    }

    /// A file that has appeared in the branch's own work tree, where `land` takes it for unfinished work.
    pub fn left_behind(&self) -> Option<String> {
        let untracked = self.is_own.then(|| self.checkout.untracked())?.ok()?;
        untracked
            .into_iter()
            .find(|path| self.harness.is_source(path))
    }

    /// Why what ran here says nothing about the commit, if the files changed under it.
    pub fn disturbance(&self) -> Option<Failure> {
        let look = || -> Result<Option<String>> {
            if self.checkout.has_moved()? {
                return Ok(Some("another commit was checked out during the run".into()));
            }
            let edited = self.checkout.edited()?;
            let mut since = edited.difference(&self.edited_before);
            let path = since.find(|path| self.harness.is_source(path));
            Ok(path.map(|path| format!("{path} was edited during the run")))
        };
        let detail = look().unwrap_or_else(|error| Some(format!("{error:#}")));
        detail.map(|detail| Failure::new(Cause::Changed, detail))
    }
}
