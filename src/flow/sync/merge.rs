//! Merging what passed, one pull request at a time and each on a verdict reached just before.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use jiff::{SignedDuration, Timestamp};

use super::assess::Assessment;
use super::deliver::is_follow_up;
use super::memory::{self, Obstacle};
use super::publish::{self, Review};
use super::{Did, Look, Pass, Run, plan};
use crate::action::workflow;
use crate::forge::{Failure, Merge, MergeOutcome, Outline, Pull, Queue, Scope, SignalState};
use crate::gate::policy::{HarnessPolicy, MergeMethod};
use crate::repo::{Repo, path_text};
use crate::report::defuse;

/// After this, a branch whose checks have not ended stops holding up the others.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(1);
const UNTESTED: &str = "its checks have not started on this head";

/// A pull request that the gate and the policy let the bot merge.
pub struct Candidate {
    pub hold: Option<String>,
    /// Its checks ran without something that the base has now.
    behind: bool,
    base_commit: String,
    method: MergeMethod,
    message: String,
    review: Option<Review>,
}

impl Pass {
    fn ready(&self) -> impl Iterator<Item = (&Pull, &Candidate)> {
        self.look.view.pulls.iter().filter_map(|pull| {
            let candidate = self
                .standings
                .get(&pull.outline.number)?
                .candidate
                .as_ref()?;
            candidate.hold.is_none().then_some((pull, candidate))
        })
    }

    /// Whether a branch into `base` was brought up to date lately and is being tested.
    fn has_one_in_turn(&self, base: &str, now: Timestamp) -> bool {
        self.look.view.pulls.iter().any(|pull| {
            let standing = self.standings.get(&pull.outline.number);
            let testing = standing.is_some_and(|standing| {
                let hold = standing
                    .candidate
                    .as_ref()
                    .and_then(|candidate| candidate.hold.as_deref());
                standing.state == SignalState::Running || hold == Some(UNTESTED)
            });
            let updated = || updated_at(&self.look.repo, &pull.outline).ok().flatten();
            testing
                && pull.outline.base == base
                && updated().is_some_and(|at| now.duration_since(at) < LONGEST_TURN)
        })
    }
}

impl Run<'_> {
    pub(super) fn candidate(
        &self,
        look: &Look,
        assessed: &Assessment<'_>,
        review: Option<Review>,
    ) -> Option<Candidate> {
        let (pull, policy) = (
            assessed.pull,
            assessed.policy().filter(|_| assessed.may_merge())?,
        );
        let base = look.repo.branch_tip(&pull.outline.base).ok()??;
        let head = look.repo.known_commit(&pull.outline.head)?;
        let state = review.as_ref().map(|review| &review.state);
        let lasting = state
            .and_then(|state| state.obstacle.as_ref())
            .filter(|obstacle| obstacle.lasting);
        let expects_checks = || {
            state.is_some_and(|state| state.had_checks)
                || !is_follow_up(&pull.outline) && tests_pulls(&look.repo, base).unwrap_or(true)
        };
        let untested = pull.checks.is_empty() && expects_checks();
        let hold = plan::hold(pull, &look.view, policy)
            .or(untested.then_some(UNTESTED))
            .or(lasting
                .filter(|_| !self.options.insist)
                .map(|obstacle| obstacle.why.as_str()));
        // A queue tests against the present base by itself.
        let needs_the_base = !pull.checks.is_empty() && pull.queue == Queue::None;
        Some(Candidate {
            hold: hold.map(str::to_owned),
            behind: needs_the_base && !holds_base(&look.repo, base, head, &policy.harness).ok()?,
            base_commit: base.to_string(),
            method: policy.merge.method,
            message: assessed.merge_message(),
            review,
        })
    }

    /// Spares each pull request that the forge held back last time a round of requests of its own.
    pub(super) fn keep_holding(&mut self, pass: &mut Pass) {
        let held_before = pass.ready().filter_map(|(pull, candidate)| {
            let obstacle = candidate.review.as_ref()?.state.obstacle.as_ref()?;
            // To a branch with a queue, every direct merge is held back.
            let is_direct = pull.queue == Queue::None && !candidate.behind;
            is_direct.then(|| (pull.outline.clone(), obstacle.why.clone()))
        });
        let held_before: Vec<_> = held_before.collect();
        if held_before.is_empty() || self.options.insist {
            return;
        }
        // Without this answer each is only asked about by itself.
        let still_held = self.forge.held_back().unwrap_or_default();
        for (pull, why) in held_before {
            let standing = pass.standings.get_mut(&pull.number);
            if let Some(candidate) = standing.and_then(|it| it.candidate.as_mut())
                && still_held.contains(&pull.number)
            {
                candidate.hold = Some(why.clone());
                self.entry(&pass.look.remote, &pull).held = Some(why);
            }
        }
    }

    pub(super) fn merge_what_is_ready(&mut self, mut pass: Pass) -> Result<()> {
        let (mut moved_bases, mut told_behind) = (BTreeSet::new(), BTreeSet::new());
        let mut acted = false;
        for (pull, _) in pass.ready().filter(|(_, candidate)| !candidate.behind) {
            let Outline { number, base, .. } = &pull.outline;
            let is_untested = moved_bases.contains(base) && !pull.checks.is_empty();
            if is_untested || self.summary.postponed.is_some() {
                continue;
            }
            let outcome = self.merge(*number);
            match self
                .survive(outcome, || format!("merge #{number}"))?
                .flatten()
            {
                Some(MergeOutcome::Merged) => acted |= moved_bases.insert(base.clone()),
                Some(MergeOutcome::Behind) => drop(told_behind.insert(*number)),
                Some(MergeOutcome::Moved) => self.again |= self.tries_left > 0,
                _ => {}
            }
        }
        let is_behind = |pull: &Pull, candidate: &Candidate| {
            candidate.behind || told_behind.contains(&pull.outline.number)
        };
        let sees_all = pass.look.view.pulls.len() >= pass.look.view.open.len();
        if acted
            || !sees_all
                && pass
                    .ready()
                    .any(|(pull, candidate)| is_behind(pull, candidate))
        {
            pass = self.pass(Scope::All, None)?;
            // A merge can make another pull request ready, such as the next in a stack.
            let newly_ready = pass
                .ready()
                .any(|(pull, candidate)| !is_behind(pull, candidate));
            self.again |= acted && newly_ready && self.tries_left > 0;
        }
        let mut served = BTreeSet::new();
        for (pull, candidate) in pass
            .ready()
            .filter(|(pull, candidate)| is_behind(pull, candidate))
        {
            let Outline { number, base, .. } = &pull.outline;
            let waits = served.contains(base) || pass.has_one_in_turn(base, Timestamp::now());
            if waits {
                self.entry(&pass.look.remote, &pull.outline).held =
                    Some(format!("it waits its turn to be tested against {base}"));
                continue;
            }
            let updated = self.update(&pass.look, pull, candidate);
            if self.survive(updated, || format!("update the branch of #{number}"))? != Some(false) {
                served.insert(base);
            }
        }
        Ok(())
    }

    /// `None` when a fresh look no longer finds it ready.
    fn merge(&mut self, number: u64) -> Result<Option<MergeOutcome>> {
        let pass = self.pass(Scope::Pull(number), Some(number))?;
        let Some((pull, candidate)) = pass.ready().find(|(pull, _)| pull.outline.number == number)
        else {
            return Ok(None);
        };
        if candidate.behind {
            return Ok(Some(MergeOutcome::Behind));
        }
        let outcome = self.forge.merge(&Merge {
            pull,
            base_commit: &candidate.base_commit,
            method: candidate.method,
            message: &candidate.message,
        })?;
        match outcome {
            MergeOutcome::Merged => self.did(&pass.look.remote, &pull.outline, Did::Merged),
            MergeOutcome::Queued => self.did(&pass.look.remote, &pull.outline, Did::Queued),
            _ => {}
        }
        let recorded = self.record_outcome(&pass.look, pull, candidate, &outcome);
        self.survive(recorded, || format!("comment on #{number}"))?;
        Ok(Some(outcome))
    }

    /// Returns whether the forge took the request.
    fn update(&mut self, look: &Look, pull: &Pull, candidate: &Candidate) -> Result<bool> {
        let Err(error) = self.forge.update_branch(&pull.outline) else {
            self.did(&look.remote, &pull.outline, Did::UpdatedBranch);
            return Ok(true);
        };
        let Some((_, words)) = Failure::refusal(&error) else {
            return Err(error);
        };
        let why = format!(
            "it was not tested against the present base, and its branch cannot be updated: {words}"
        );
        self.record_outcome(look, pull, candidate, &MergeOutcome::Refused(why))?;
        Ok(false)
    }

    /// Says in the comment, once, why the forge did not merge.
    fn record_outcome(
        &mut self,
        look: &Look,
        pull: &Pull,
        candidate: &Candidate,
        outcome: &MergeOutcome,
    ) -> Result<()> {
        let outline = &pull.outline;
        let obstacle = |why: &str, lasting| Obstacle {
            head: outline.head.clone(),
            why: memory::shorten(&defuse::line(why), 300),
            lasting,
        };
        let obstacle = match outcome {
            MergeOutcome::Held(why) => Some(obstacle(why, false)),
            MergeOutcome::Refused(why) => Some(obstacle(why, true)),
            _ => None,
        };
        self.entry(&look.remote, outline).held =
            obstacle.as_ref().map(|obstacle| obstacle.why.clone());
        let Some(review) = &candidate.review else {
            return Ok(());
        };
        let mut state = review.state.clone();
        state.obstacle = obstacle;
        if *outcome == MergeOutcome::Queued {
            state.queued = Some(outline.head.clone());
        }
        if state == review.state {
            return Ok(());
        }
        if let MergeOutcome::Refused(why) = outcome {
            self.escalate(outline, "MERGE_REFUSED", why);
        }
        self.forge
            .edit_comment(review.id, &publish::body(&review.text, &state))
    }
}

/// Whether a workflow other than ours runs on pull requests. One that waits for approval has no checks yet.
fn tests_pulls(repo: &Repo, base: ObjectId) -> Result<bool> {
    let Some(folder) = repo.leaf(base, ".github/workflows")? else {
        return Ok(false);
    };
    let mut files = repo.entries(folder.id)?;
    files.retain(|(_, leaf)| leaf.is_file());
    repo.prefetch(files.iter().map(|(_, leaf)| leaf.id))?;
    for (_, leaf) in files {
        if workflow::tests_pulls(&String::from_utf8_lossy(&repo.bytes(leaf.id)?)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether `head` has all that `base` has, but for the harness, which only landings edit.
fn holds_base(
    repo: &Repo,
    base: ObjectId,
    head: ObjectId,
    harness: &HarnessPolicy,
) -> Result<bool> {
    for merge_base in repo.merge_bases(base, head)? {
        let changes = repo.diff_trees(repo.tree_of(merge_base)?, repo.tree_of(base)?)?;
        if changes
            .iter()
            .all(|change| change.is_folder() || harness.owns(&path_text(change.path.as_ref())))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// When the head was made, if it is a merge of the base's present tip.
fn updated_at(repo: &Repo, pull: &Outline) -> Result<Option<Timestamp>> {
    let (Some(base), Some(head)) = (repo.branch_tip(&pull.base)?, repo.known_commit(&pull.head))
    else {
        return Ok(None);
    };
    let commit = repo.gix().find_commit(head)?;
    if commit
        .parent_ids()
        .nth(1)
        .is_none_or(|parent| parent != base)
    {
        return Ok(None);
    }
    Ok(Some(Timestamp::from_second(commit.time()?.seconds)?))
}
