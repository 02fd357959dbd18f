//! Turning local branches into pull requests.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::attach::keep;
use super::check::{Gatekeeper, Request};
use crate::forge::{Failure, Forge, NewPull, Pull, Scope, View};
use crate::gate::{Decision, Origin};
use crate::repo::{ObjectId, evidence};
use crate::report::{self, defuse};
use crate::review::clip;

const LONGEST_TITLE: usize = 120;
const STAMP_START: &str = "<!-- countersign:evidence ";

#[derive(Debug, Serialize)]
pub struct Proposal {
    pub branch: String,
    pub head: String,
    pub number: u64,
    pub url: String,
    /// False for a pull request that was there already.
    pub opened: bool,
    /// Without what only the forge knows: its checks and comments.
    pub verdict: Decision,
    pub headline: String,
}

pub struct Proposer<'a> {
    forge: &'a dyn Forge,
    keeper: &'a Gatekeeper<'a>,
    remote: &'a str,
    view: View,
}

impl<'a> Proposer<'a> {
    /// Reads the forge first, so that a wrong token or address pushes nothing.
    pub fn new(forge: &'a dyn Forge, keeper: &'a Gatekeeper<'a>, remote: &'a str) -> Result<Self> {
        let view = forge.read(Scope::All)?;
        evidence::fetch(keeper.repo, remote)?;
        Ok(Self {
            forge,
            keeper,
            remote,
            view,
        })
    }

    /// Whether this very head has been merged on the forge, where a squash leaves it looking open.
    pub fn is_merged(&self, head: ObjectId) -> bool {
        let mut closed = self.view.closed.pulls.iter();
        closed.any(|pull| pull.is_merged() && head == pull.head)
    }

    pub fn propose(&self, request: Request, draft: bool) -> Result<Proposal> {
        let Self { forge, keeper, .. } = *self;
        let (branch, head, base) = (request.branch.clone(), request.head, &keeper.base);
        ensure!(
            keeper.repo.local_or_remote_tip(&branch)?.is_some(),
            "{branch} is not a branch: make one with `git branch NAME {branch}`"
        );
        ensure!(
            !keeper.repo.is_ancestor(head, keeper.tip)? && !self.is_merged(head),
            "{branch} has nothing that is not merged into {base}"
        );
        let checked = keeper.judge(request)?;
        keep(keeper.repo, &checked.case, |item| {
            item.origin == Origin::Author
        })?;
        // The evidence goes first, since only the branch's push wakes the gate.
        evidence::push(keeper.repo, self.remote, &[&branch])?;
        self.push(&branch)?;
        let (number, opened) = match open_pull(&self.view, &branch) {
            Some(pull) => (self.restamp(pull)?, false),
            None => (open(forge, keeper, &branch, head, draft)?, true),
        };
        Ok(Proposal {
            url: forge.remote()?.pull_url(number),
            head: head.to_string(),
            verdict: checked.judgement.verdict.decision(),
            headline: report::headline(&checked.judgement),
            branch,
            number,
            opened,
        })
    }

    /// A rebased branch is pushed over its old self, but never over commits that it has not had.
    fn push(&self, branch: &str) -> Result<()> {
        let repo = self.keeper.repo;
        if repo.branch_tip(branch)?.is_none() {
            return Ok(());
        }
        let push = |options: &[&str]| {
            let git = repo.git("push").args(["--quiet", "--no-follow-tags"]);
            git.args(options)
                .args(["--", self.remote])
                .arg(format!("refs/heads/{branch}:refs/heads/{branch}"))
                .run()
        };
        // A lease refuses a branch that the forge has deleted since the last fetch.
        push(&[])
            .or_else(|_| push(&["--force-with-lease", "--force-if-includes"]))
            .map(drop)
            .with_context(|| {
                format!(
                    "cannot push {branch}; if others have pushed to it, pull their commits first"
                )
            })
    }

    /// A push to an evidence ref is no event on a forge. An edited description is one.
    fn restamp(&self, pull: &Pull) -> Result<u64> {
        let description = stamped(
            &pull.description,
            evidence_tip(self.keeper, &pull.outline.branch)?,
        );
        if description.trim_end() != pull.description.trim_end() {
            self.forge.describe(pull.outline.number, &description)?;
        }
        Ok(pull.outline.number)
    }
}

fn open_pull<'v>(view: &'v View, branch: &str) -> Option<&'v Pull> {
    let mut pulls = view.pulls.iter();
    pulls.find(|pull| !pull.outline.from_fork && pull.outline.branch == branch)
}

fn evidence_tip(keeper: &Gatekeeper<'_>, branch: &str) -> Result<Option<ObjectId>> {
    keeper.repo.tip(&evidence::ref_name(branch))
}

/// Opens the pull request of a branch that is on the forge, and returns its number.
pub(super) fn open(
    forge: &dyn Forge,
    keeper: &Gatekeeper<'_>,
    branch: &str,
    head: ObjectId,
    draft: bool,
) -> Result<u64> {
    let description = format!("The work on {}.", defuse::code(branch));
    let pull = NewPull {
        branch,
        base: &keeper.base,
        title: &title(keeper, branch, head)?,
        description: &stamped(&description, evidence_tip(keeper, branch)?),
        draft,
    };
    open_once(forge, &pull)
}

/// After a lost answer, or a race with the bot, the pull request may be there all the same.
pub(super) fn open_once(forge: &dyn Forge, pull: &NewPull<'_>) -> Result<u64> {
    forge.open(pull).or_else(|error| match Failure::of(&error) {
        Some(
            Failure::Unsure(_)
            | Failure::Refused {
                status: 409 | 422, ..
            },
        ) => {
            let view = forge.read(Scope::All)?;
            open_pull(&view, pull.branch)
                .map(|found| found.outline.number)
                .ok_or(error)
        }
        _ => Err(error),
    })
}

/// The subagent and the subject of its first commit. A squash makes this a commit's subject.
fn title(keeper: &Gatekeeper<'_>, branch: &str, head: ObjectId) -> Result<String> {
    let commits = keeper.repo.commits_beyond(head, &[keeper.tip])?;
    let first = keeper
        .repo
        .gix()
        .find_commit(*commits.last().unwrap_or(&head))?;
    let (id, subject) = (
        keeper.subagent_id(branch),
        first.message()?.summary().to_string(),
    );
    let title = match subject.contains(&id) || !keeper.active.contains(&id) {
        _ if subject.is_empty() => id,
        true => subject,
        false => format!("{id}: {subject}"),
    };
    Ok(clip(&defuse::commit_message(&title), LONGEST_TITLE).into_owned())
}

/// The description with a hidden line that names the evidence, and every other line as it was.
fn stamped(description: &str, evidence: Option<ObjectId>) -> String {
    let Some(evidence) = evidence else {
        return description.to_owned();
    };
    let stamp = format!("{STAMP_START}{evidence} -->");
    match description
        .lines()
        .find(|line| line.starts_with(STAMP_START) && line.ends_with("-->"))
    {
        Some(old) => description.replacen(old, &stamp, 1),
        None => format!("{description}\n\n{stamp}"),
    }
}
