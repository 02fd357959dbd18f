//! Opening a pull request for each subagent branch that has none.

use anyhow::Result;
use gix::ObjectId;
use jiff::{SignedDuration, Timestamp};

use super::{Did, Look, Run};
use crate::flow::check::Gatekeeper;
use crate::flow::propose;
use crate::forge::{Failure, Outline, PullState};
use crate::repo::evidence;

/// An older branch with no evidence was abandoned, perhaps long before Countersign came.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Run<'_> {
    /// Returns whether it opened any.
    pub(super) fn open_missing(&mut self, look: &Look) -> Result<bool> {
        let base = &look.view.default_branch;
        // Each pull request shows a policy's error for itself.
        let Some(Ok(keeper)) = look
            .repo
            .branch_tip(base)?
            .map(|tip| Gatekeeper::at(&look.repo, base, tip))
        else {
            return Ok(false);
        };
        if keeper.policy.gate.report_only {
            return Ok(false);
        }
        let mut opened = false;
        for (branch, head) in self.unproposed(look, &keeper)? {
            let number = propose::open(self.forge, &keeper, &branch, head, false);
            if let Some((403, words)) = number.as_ref().err().and_then(Failure::refusal) {
                self.note(format!(
                    "This token may not open pull requests, so run `countersign propose` for {branch}: {words}"
                ));
                break;
            }
            if let Some(number) =
                self.survive(number, || format!("open a pull request for {branch}"))?
            {
                let pull = Outline {
                    number,
                    branch,
                    head: head.to_string(),
                    base: base.clone(),
                    ..Outline::default()
                };
                self.did(&look.remote, &pull, Did::Opened);
                opened = true;
            }
        }
        Ok(opened)
    }

    /// A head that a closed pull request had was turned down or squashed, and stays so.
    fn unproposed(&self, look: &Look, keeper: &Gatekeeper<'_>) -> Result<Vec<(String, ObjectId)>> {
        let (repo, cutoff) = (&look.repo, Timestamp::now() - ABANDONED_AFTER);
        let is_open = |branch: &str| {
            look.view
                .open
                .iter()
                .any(|pull| !pull.from_fork && pull.branch == branch)
        };
        let mut branches = Vec::new();
        for (branch, head) in keeper
            .open_changes()?
            .into_iter()
            .filter(|(branch, _)| !is_open(branch))
        {
            let is_recent = repo.gix().find_commit(head)?.time()?.seconds > cutoff.as_second();
            let has_evidence = repo.tip(&evidence::ref_name(&branch))?.is_some();
            // A long-lived branch can have evidence too, and it is no change to the default one.
            let is_a_base = !keeper.policy.gates_name(&branch)
                && look.view.open.iter().any(|pull| pull.base == branch);
            if (is_recent || has_evidence) && !is_a_base {
                branches.push((branch, head));
            }
        }
        let mut page = look.view.closed.clone();
        loop {
            branches.retain(|(_, head)| {
                page.pulls
                    .iter()
                    .all(|pull| repo.known_commit(&pull.head) != Some(*head))
            });
            let is_recent = |pull: &Outline| matches!(pull.state, PullState::Closed { at } | PullState::Merged { at, .. } if at > cutoff);
            match page
                .next
                .filter(|_| !branches.is_empty() && page.pulls.iter().any(is_recent))
            {
                Some(after) => page = self.forge.closed(&after)?,
                None => return Ok(branches),
            }
        }
    }
}
