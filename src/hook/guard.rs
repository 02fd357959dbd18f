//! For each way that the base branch can move: find what arrives, and have the gate judge it.

use anyhow::{Result, bail};

use super::arrivals::{Arrival, Finder};
use super::updates::Update;
use super::{completion, names, restore, staged};
use crate::flow::check::{Gatekeeper, Request};
use crate::flow::land;
use crate::gate::{Code, Decision, Judgement};
use crate::repo::{ObjectId, Repo};

pub struct Ruling {
    pub(super) arrival: Arrival,
    pub judgement: Judgement,
}

impl Ruling {
    pub fn stops(&self) -> bool {
        self.objects() && !self.judgement.report_only
    }

    /// Whether the verdict is against it, even if the policy only reports that.
    pub fn objects(&self) -> bool {
        match self.judgement.verdict.decision() {
            Decision::Pass => false,
            Decision::Wait => !self.arrival.was_held,
            Decision::Block => true,
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    pub base: String,
    /// One for each gated change.
    pub rulings: Vec<Ruling>,
    /// What puts the work tree back after a refusal, if git has changed it.
    pub restore: Option<String>,
}

impl Outcome {
    pub fn is_refusal(&self) -> bool {
        self.rulings.iter().any(Ruling::stops)
    }
}

pub struct Guard<'r> {
    repo: &'r Repo,
    base: String,
}

impl<'r> Guard<'r> {
    pub fn new(repo: &'r Repo) -> Result<Self> {
        let base = repo.base_branch(None)?;
        Ok(Self { repo, base })
    }

    /// `None` while there is no base yet, and these updates only create refs.
    pub fn for_updates(repo: &'r Repo, updates: &[Update<'_>]) -> Result<Option<Self>> {
        let moves_branch = |it: &Update<'_>| it.name.starts_with("refs/heads/") && it.old.is_some();
        match Self::new(repo) {
            Err(_) if !updates.iter().any(moves_branch) => Ok(None),
            guard => guard.map(Some),
        }
    }

    /// A merge that has not moved the base yet.
    pub fn merge(&self) -> Result<Outcome> {
        let heads = names::merge_heads(self.repo);
        let old = self.repo.branch_tip(&self.base)?;
        let (Some(old), false, true) = (old, heads.is_empty(), self.is_checked_out()?) else {
            return Ok(Outcome::default());
        };
        let finder = Finder::new(self.repo, &self.base, old)?;
        let arrivals = finder.merging(heads.into_iter().map(|(head, _)| head))?;
        let mut outcome = self.judge(&finder, arrivals)?;
        // What goes on is judged again, and reported, when the base moves.
        outcome.rulings.retain(Ruling::stops);
        Ok(outcome)
    }

    pub fn local_move(&self, updates: &[Update<'_>]) -> Result<Outcome> {
        // Git gives no old value for `update-ref` and `pack-refs`, so it is read from the ref.
        let old = self.repo.local_or_remote_tip(&self.base)?;
        let moved = old.zip(self.of_base(updates).map(|update| update.new));
        let Some((old, new)) = moved.filter(|(old, new)| old != new) else {
            return Ok(Outcome::default());
        };
        let mut finder = Finder::new(self.repo, &self.base, old)?;
        let mut arrivals = finder.moving_to(new)?;
        if !arrivals.is_empty() && names::merge_heads(self.repo).is_empty() {
            finder.held = self.former_tips();
            arrivals = finder.moving_to(new)?;
        }
        let is_checked_out = self.is_checked_out()?;
        if is_checked_out && arrivals.is_empty() {
            arrivals = finder.merging(staged::sources(self.repo, old, new)?)?;
        }
        let mut outcome = self.judge(&finder, arrivals)?;
        let arrivals = outcome.rulings.iter().map(|ruling| &ruling.arrival);
        if outcome.is_refusal() {
            outcome.restore = restore::command(self.repo, new)?;
            if outcome.restore.is_some() {
                staged::remember_refused(self.repo, arrivals.map(|it| it.head))?;
            }
        } else if is_checked_out || self.repo.operation_on(&self.base)?.is_some() {
            staged::forget_refused(self.repo)?;
            completion::expect(self.repo, new, arrivals.filter(|it| !it.was_held))?;
        }
        Ok(outcome)
    }

    pub fn push(&self, updates: &[Update<'_>]) -> Result<Outcome> {
        let Some(update) = self.of_base(updates) else {
            return Ok(Outcome::default());
        };
        let local = self.repo.local_or_remote_tip(&self.base)?;
        // A forced push can replace a commit that was never fetched.
        let Some(old) = update
            .old
            .filter(|&old| self.repo.has_commit(old))
            .or(local)
        else {
            return Ok(Outcome::default());
        };
        let mut finder = Finder::new(self.repo, &self.base, old)?;
        finder.held.extend(local);
        self.judge(&finder, finder.moving_to(update.new)?)
    }

    pub fn receive(&self, updates: &[Update<'_>]) -> Result<Outcome> {
        let old = self.repo.branch_tip(&self.base)?;
        let Some((old, update)) = old.zip(self.of_base(updates)) else {
            return Ok(Outcome::default());
        };
        let mut finder = Finder::new(self.repo, &self.base, old)?;
        finder.on_server = true;
        finder.names.add_push(updates, &self.base, old)?;
        self.judge(&finder, finder.moving_to(update.new)?)
    }

    fn of_base<'u>(&self, updates: &'u [Update<'u>]) -> Option<&'u Update<'u>> {
        let is_base = |it: &&Update<'_>| it.name.strip_prefix("refs/heads/") == Some(&self.base);
        updates.iter().find(is_base)
    }

    fn is_checked_out(&self) -> Result<bool> {
        let is_here = self.repo.current_branch()?.as_ref() == Some(&self.base);
        Ok(is_here && self.repo.work_dir().is_some())
    }

    /// From the reflog, so that a reset can be undone. A branch need not have one.
    fn former_tips(&self) -> Vec<ObjectId> {
        let name = format!("refs/heads/{}", self.base);
        let log = self.repo.git("rev-list").args(["--walk-reflogs", &name]);
        let log = log.text().unwrap_or_default();
        let tips = log.lines().filter_map(|hex| self.repo.known_commit(hex));
        tips.collect()
    }

    fn judge(&self, finder: &Finder<'_>, arrivals: Vec<Arrival>) -> Result<Outcome> {
        let mut rulings = Vec::new();
        for arrival in arrivals {
            let later;
            let keeper = if arrival.onto == finder.old {
                finder.keeper()?
            } else {
                later = Gatekeeper::at(self.repo, &self.base, arrival.onto)?;
                &later
            };
            if !finder.names.is_gated(keeper, &arrival.branch) && finder.is_ordinary(&arrival)? {
                continue;
            }
            let request = Request {
                extra: finder.names.delivered_evidence(&arrival.branch)?,
                ..Request::new(&arrival.branch, arrival.head)
            };
            let checked = keeper.judge(request)?;
            let passes = checked.judgement.verdict.decision() == Decision::Pass;
            if passes
                && !(arrival.was_held || checked.judgement.report_only)
                && let Some(failure) = land::failed_when_merged(self.repo, &checked)?
            {
                bail!("{}: {} {}", arrival.branch, failure.message, failure.next);
            }
            let judgement = checked.judgement;
            if !judgement.verdict.has(Code::NotGated) {
                rulings.push(Ruling { arrival, judgement });
            }
        }
        Ok(Outcome {
            base: self.base.clone(),
            rulings,
            restore: None,
        })
    }
}
