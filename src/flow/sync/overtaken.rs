//! Clearing up after a run that read the forge before a merge, and wrote to it afterwards.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::assess::{Assessment, Outcome};
use super::facts::{self, History};
use super::{Did, Look, Run, cache, merged, plan};
use crate::flow::check::Gatekeeper;
use crate::forge::{Pull, PullState, SignalState};

impl Run<'_> {
    /// Closes what we opened for a head that had just been merged. Returns whether there was any.
    pub(super) fn close_echoes(&mut self, look: &Look) -> Result<bool> {
        let mut closed = false;
        for pull in &look.view.pulls {
            let outline = &pull.outline;
            if outline.state == PullState::Open
                && pull.author.login.eq_ignore_ascii_case(&look.view.viewer)
                && plan::is_echo(outline, &look.view)
                && adds_nothing(look, pull)?
            {
                self.forge.close(outline.number)?;
                self.did(&look.remote, outline, Did::Closed);
                closed = true;
            }
        }
        Ok(closed)
    }

    /// Leaves each ended pull request one review, and the pass on which it was merged.
    pub(super) fn tidy_ended(&mut self, look: &Look) -> Result<()> {
        let view = &look.view;
        let ended = (view.pulls.iter()).filter(|pull| pull.outline.state != PullState::Open);
        for comments in ended.map(|pull| &pull.comments).chain(&view.ended_threads) {
            let tidied = self.keep_one_review(comments);
            self.survive(tidied, || "delete a second review comment".into())?;
        }
        for &number in &view.overwritten {
            let restored = self.restore_pass(look, number);
            self.survive(restored, || format!("restore the review of #{number}"))?;
        }
        Ok(())
    }

    fn restore_pass(&mut self, look: &Look, number: u64) -> Result<()> {
        let (repo, pull) = (&look.repo, &self.read_in_full(look, number)?);
        let outline = &pull.outline;
        // The status belongs to the commit, so an open pull request with that head has the say.
        let is_shared = look.view.open.iter().any(|it| it.head == outline.head);
        let commit = match &outline.state {
            PullState::Merged { commit, .. } if !is_shared => repo.known_commit(commit),
            _ => None,
        };
        let Some(commit) = commit else {
            return Ok(());
        };
        let before = merged::base_before(repo, outline, commit)?;
        let then = Gatekeeper::at(repo, &outline.base, before)?;
        let (head, mut history) = (cache::head_of(repo, outline)?, History::default());
        let own = repo.commits_beyond(head, &[before])?;
        history.archived = cache::archived_items(repo, outline, &own)?;
        let checked = self.judge(look, &then, pull, true, &mut history)?;
        let assessed = Assessment {
            pull,
            outcome: Outcome::Judged(Box::new(checked), Rc::new(then.policy)),
            remembered: facts::remembered(pull, &history),
        };
        if assessed.state() == SignalState::Success {
            self.publish_head(look, vec![assessed])?;
        }
        Ok(())
    }
}

fn adds_nothing(look: &Look, pull: &Pull) -> Result<bool> {
    let repo = &look.repo;
    let base = repo.branch_tip(&pull.outline.base)?;
    let base = base.context("its base branch is gone")?;
    let merged = repo.merge(base, cache::head_of(repo, &pull.outline)?)?;
    Ok(merged.conflicts.is_empty() && merged.tree == repo.tree_of(base)?)
}
