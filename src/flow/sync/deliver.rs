//! Getting a harness update onto the base branch: by a push, else as a commit that the forge
//! signs, else through one follow-up pull request.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use gix::ObjectId;

use super::cache::{self, ORIGIN};
use super::{Did, Look, Run};
use crate::flow::{land, propose};
use crate::forge::{Failure, FileCommit, NewPull, Outline, View};
use crate::repo::{Repo, path_text};

const FOLLOW_UP: &str = "countersign/harness/";
const TITLE: &str = "Update the harness";
const DESCRIPTION: &str = "Work has been merged, and its base branch takes no direct commit, so the harness update \
    comes this way. Countersign passes it while it is exactly the update that is due, and otherwise rewrites the branch.";

/// Commits on top of a base's tip, one for each merge.
pub struct Update {
    pub base: String,
    pub tip: ObjectId,
    pub commit: ObjectId,
    messages: Vec<String>,
}

impl Update {
    pub fn on(base: &str, tip: ObjectId) -> Self {
        Self {
            base: base.to_owned(),
            tip,
            commit: tip,
            messages: Vec::new(),
        }
    }

    pub fn add(&mut self, commit: ObjectId, message: String) {
        self.commit = commit;
        self.messages.push(message);
    }

    /// For one commit that holds it all.
    pub fn message(&self) -> String {
        self.messages.join("\n")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// With the base's new tip.
    Arrived(ObjectId),
    /// The forge has changed in some other way, so it has to be read again.
    Underway,
    Waiting,
}

enum Push {
    Done,
    Outrun,
    Refused,
}

pub fn is_follow_up(pull: &Outline) -> bool {
    !pull.from_fork && pull.branch.starts_with(FOLLOW_UP)
}

fn follow_up<'v>(view: &'v View, base: &str) -> Option<&'v Outline> {
    let into_base =
        |pull: &&Outline| pull.base == base && pull.branch.strip_prefix(FOLLOW_UP) == Some(base);
    view.open
        .iter()
        .filter(|pull| is_follow_up(pull))
        .find(into_base)
}

/// The number of the open follow-up, if merging it gives the update's tree and nothing else.
pub fn exact_follow_up(look: &Look, update: &Update) -> Result<Option<u64>> {
    let Some(pull) = follow_up(&look.view, &update.base) else {
        return Ok(None);
    };
    let head = cache::head_of(&look.repo, pull)?;
    let merged = look.repo.merge(update.tip, head)?;
    let exact = merged.conflicts.is_empty()
        && merged.tree == look.repo.tree_of(update.commit)?
        && carries_nothing_else(&look.repo, head, update)?;
    // The list and the pull request itself are two readings, which a push can come between.
    let mut in_full = look.view.pulls.iter().map(|it| &it.outline);
    let has_moved = in_full.any(|it| it.number == pull.number && it.head != pull.head);
    Ok((exact && !has_moved).then_some(pull.number))
}

/// `git merge -s ours` leaves the tree alone, yet would put another branch's commits on the base.
fn carries_nothing_else(repo: &Repo, head: ObjectId, update: &Update) -> Result<bool> {
    let due = repo.changed_files(update.tip, update.commit)?;
    for commit in repo.commits_beyond(head, &[update.tip])? {
        let is_due = match repo.commit_info(commit)?.parents[..] {
            [] => false,
            [parent] => (repo.changed_files(parent, commit)?.iter())
                .all(|edit| due.iter().any(|it| it.path == edit.path)),
            _ => true,
        };
        if !is_due {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Run<'_> {
    pub(super) fn deliver(&mut self, look: &Look, update: &Update) -> Result<Delivery> {
        match push(
            &look.repo,
            &format!("{}:refs/heads/{}", update.commit, update.base),
        )? {
            Push::Done => return Ok(Delivery::Arrived(update.commit)),
            Push::Outrun => return Ok(Delivery::Underway),
            Push::Refused => {}
        }
        match self.commit_by_api(&look.repo, &update.base, update) {
            // The forge's commit has another id. It has arrived even if that cannot be learnt.
            Ok(()) => Ok(Delivery::Arrived(
                cache::refetch(&look.repo, &update.base).unwrap_or(update.tip),
            )),
            Err(error) if Failure::refusal(&error).is_none() => Err(error),
            // Forges differ in how they say that the branch has moved, so git is asked.
            Err(_) if has_moved(&look.repo, update)? => Ok(Delivery::Underway),
            Err(_) => self.follow_up(look, update),
        }
    }

    fn commit_by_api(&self, repo: &Repo, branch: &str, update: &Update) -> Result<()> {
        let (mut files, mut deletions) = (Vec::new(), Vec::new());
        for change in repo.diff_trees(repo.tree_of(update.tip)?, repo.tree_of(update.commit)?)? {
            let path = path_text(change.path.as_ref());
            match change.after {
                _ if change.is_folder() => {}
                Some(leaf) => files.push((path, repo.bytes(leaf.id)?)),
                None => deletions.push(path),
            }
        }
        self.forge.commit(&FileCommit {
            branch,
            parent: &update.tip.to_string(),
            message: &update.message(),
            files: &files,
            deletions: &deletions,
        })
    }

    /// The forge makes the commit, since a base that wants signatures wants them on this one too.
    fn follow_up(&mut self, look: &Look, update: &Update) -> Result<Delivery> {
        let (base, branch) = (&update.base, format!("{FOLLOW_UP}{}", update.base));
        let is_ready = |head| -> Result<_> {
            Ok(
                look.repo.tree_of(head)? == look.repo.tree_of(update.commit)?
                    && carries_nothing_else(&look.repo, head, update)?,
            )
        };
        if !look.repo.branch_tip(&branch)?.map_or(Ok(false), is_ready)? {
            force(&look.repo, &format!("+{}:refs/heads/{branch}", update.tip))?;
            self.commit_by_api(&look.repo, &branch, update)?;
        }
        if follow_up(&look.view, base).is_some() {
            return Ok(Delivery::Underway);
        }
        let pull = NewPull {
            branch: &branch,
            base,
            title: TITLE,
            description: DESCRIPTION,
            draft: false,
        };
        let opened = propose::open_once(self.forge, &pull);
        if let Some((403, words)) = opened.as_ref().err().and_then(Failure::refusal) {
            self.summary.errors.push(format!(
                "{base} takes no direct commit and this token may not open pull requests: \
                 open one from {branch}, which holds the harness update. {words}"
            ));
            return Ok(Delivery::Waiting);
        }
        let pull = Outline {
            number: opened?,
            base: base.clone(),
            branch,
            ..Outline::default()
        };
        self.did(&look.remote, &pull, Did::Opened);
        Ok(Delivery::Underway)
    }
}

/// The merged heads whose updates wait in a follow-up branch.
pub fn underway(repo: &Repo) -> Result<HashSet<String>> {
    let mut heads = HashSet::new();
    for (base, tip) in repo.refs(&format!("refs/heads/{FOLLOW_UP}"))? {
        if let Some(base) = repo.branch_tip(&base)? {
            let landings = land::landed(repo, tip, &[base])?;
            heads.extend(landings.iter().map(|it| it.head.to_string()));
        }
    }
    Ok(heads)
}

/// Deletes the follow-up branches of bases that have no update due, which closes their pull
/// requests. Returns whether any had one open.
pub fn withdraw_follow_ups(look: &Look, is_due: impl Fn(&str) -> bool) -> Result<bool> {
    let mut closed = false;
    for (base, _) in look.repo.refs(&format!("refs/heads/{FOLLOW_UP}"))? {
        if !is_due(&base) {
            force(&look.repo, &format!(":refs/heads/{FOLLOW_UP}{base}"))?;
            closed |= follow_up(&look.view, &base).is_some();
        }
    }
    Ok(closed)
}

fn has_moved(repo: &Repo, update: &Update) -> Result<bool> {
    let name = format!("refs/heads/{}", update.base);
    let listing = repo
        .git("ls-remote")
        .args([ORIGIN, &name])
        .text()
        .map_err(cache::unsure)?;
    Ok(!listing
        .lines()
        .any(|line| line == format!("{}\t{name}", update.tip)))
}

fn force(repo: &Repo, spec: &str) -> Result<()> {
    let push = repo.git("push").args(["--quiet", ORIGIN, spec]);
    push.run().map(drop).map_err(cache::unsure)
}

fn push(repo: &Repo, spec: &str) -> Result<Push> {
    let output = repo
        .git("push")
        .args(["--porcelain", ORIGIN, spec])
        .output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    if output.status.success() {
        Ok(Push::Done)
    } else if report.contains("\t[rejected]") {
        Ok(Push::Outrun)
    } else if report.contains("\t[remote rejected]") {
        Ok(Push::Refused)
    } else {
        let said = String::from_utf8_lossy(&output.stderr);
        Err(cache::unsure(anyhow!("`git push` failed: {}", said.trim())))
    }
}
