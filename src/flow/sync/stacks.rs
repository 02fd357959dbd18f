//! What becomes of a pull request once the change below it has been merged.

use std::collections::HashSet;

use anyhow::Result;
use gix::ObjectId;

use super::assess::Gatekeepers;
use super::{Did, Look, PullSummary, Run};
use crate::flow::check::Gatekeeper;
use crate::forge::{Failure, Outline, PullState};

impl Run<'_> {
    /// Moves the pull requests that were stacked on a merged change onto its base.
    pub(super) fn retarget_above(&mut self, look: &Look, below: &Outline) -> Result<bool> {
        let is_spent = |tip: ObjectId| tip == below.head;
        let mut above = look
            .view
            .open
            .iter()
            .filter(|pull| pull.base == below.branch)
            .peekable();
        if self.options.dry_run || !below.is_merged() || below.from_fork || above.peek().is_none() {
            return Ok(false);
        }
        // A long-lived branch is merged again and again, and stays the base of what is open.
        let policy = look
            .repo
            .branch_tip(&below.base)?
            .and_then(|tip| Gatekeeper::at(&look.repo, &below.base, tip).ok());
        let is_a_change = policy.is_some_and(|keeper| keeper.policy.gates_name(&below.branch));
        if !is_a_change || !look.repo.branch_tip(&below.branch)?.is_some_and(is_spent) {
            return Ok(false);
        }
        for pull in above {
            self.forge.retarget(pull.number, &below.base)?;
            self.did(&look.remote, pull, Did::Retargeted);
        }
        Ok(true)
    }

    /// A squash or a rebase leaves the lower change's commits in the upper one, where they would
    /// need a second review. Merging the base takes them out. Returns whether it did so for any.
    pub(super) fn catch_up_stacked<'a>(
        &mut self,
        look: &'a Look,
        keepers: &mut Gatekeepers<'a>,
    ) -> Result<bool> {
        let mut updated = false;
        for pull in look.view.pulls.iter().map(|pull| &pull.outline) {
            let is_done = |it: &PullSummary| it.number == pull.number;
            if self.options.dry_run || self.summary.that(Did::UpdatedBranch).any(is_done) {
                continue;
            }
            // What cannot be read gets its error when it is judged.
            let keeper = keepers.of(look, &pull.base);
            if !keeper.is_ok_and(|(keeper, _)| should_catch_up(look, keeper, pull).unwrap_or(false))
            {
                continue;
            }
            let sent = self.forge.update_branch(pull);
            if let Some((_, words)) = sent.as_ref().err().and_then(Failure::refusal) {
                self.note(format!("Merge {} into {}: {words}", pull.base, pull.branch));
            } else if self
                .survive(sent, || format!("update the branch of #{}", pull.number))?
                .is_some()
            {
                self.did(&look.remote, pull, Did::UpdatedBranch);
                updated = true;
            }
        }
        Ok(updated)
    }
}

fn should_catch_up(look: &Look, keeper: &Gatekeeper<'_>, pull: &Outline) -> Result<bool> {
    let (repo, policy) = (&look.repo, &keeper.policy);
    let is_the_bots = policy.merge.auto
        && !policy.gate.report_only
        && !pull.from_fork
        && pull.state == PullState::Open
        && keeper.gates_branch(&pull.branch);
    let Some(head) = repo.known_commit(&pull.head).filter(|_| is_the_bots) else {
        return Ok(false);
    };
    let own = repo.commits_beyond(head, &[keeper.tip])?;
    let below: HashSet<_> = own
        .iter()
        .filter(|&&it| it != head)
        .map(ObjectId::to_string)
        .collect();
    let has_landed = |other: &Outline| match &other.state {
        PullState::Merged { commit, .. } if below.contains(&other.head) => {
            // Once the base is merged in, the old commits are still there, and do no harm.
            let commit = repo.known_commit(commit);
            commit.is_some_and(|it| {
                repo.is_ancestor(it, keeper.tip).unwrap_or(false)
                    && !repo.is_ancestor(it, head).unwrap_or(true)
            })
        }
        _ => false,
    };
    Ok(look.view.closed.pulls.iter().any(has_landed)
        && repo.merge(keeper.tip, head)?.conflicts.is_empty())
}
