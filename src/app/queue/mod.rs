//! Which run comes next. Pure: the caller brings the time.
//!
//! A repository has one run at a time, so no pull request has two and merges go in turn.
//! Repositories are served in rotation, and whatever arrives for one meanwhile is folded together.

mod lane;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use self::lane::Lane;
pub use self::lane::OpenPull;
use super::{Repository, Subject};
use crate::forge::Scope;
use crate::repo::ObjectId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    pub repository: Repository,
    pub scope: Scope,
    pub insist: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Failed,
    /// The account's rate limit is used up for this long.
    Limited(Duration),
    /// All is done but some writes, which have to wait this long.
    Postponed(Duration),
}

#[derive(Default)]
pub struct Queue {
    lanes: BTreeMap<Repository, Lane>,
    held_accounts: BTreeMap<u64, Instant>,
    turns: u64,
    last_was_routine: bool,
}

impl Queue {
    /// A delivery has named this subject.
    pub fn add(&mut self, repository: &Repository, subject: Subject, insist: bool, now: Instant) {
        self.lane(repository).hear(subject, insist, now);
    }

    /// A sweep that nobody is waiting for.
    pub fn sweep(&mut self, repository: &Repository, now: Instant) {
        self.lane(repository).sweep(now);
    }

    fn lane(&mut self, repository: &Repository) -> &mut Lane {
        let lane = self.lanes.entry(repository.clone()).or_default();
        if lane.is_idle() {
            self.turns += 1;
            lane.turn = self.turns;
        }
        lane
    }

    /// The repositories whose evidence is worth a look, each with one of its commits.
    pub fn watched(&self) -> Vec<(Repository, String)> {
        let watched = |(repository, lane): (&Repository, &Lane)| {
            Some((repository.clone(), lane.watched_head()?.to_owned()))
        };
        self.lanes.iter().filter_map(watched).collect()
    }

    pub fn see_evidence(
        &mut self,
        repository: &Repository,
        tips: &BTreeMap<String, ObjectId>,
        now: Instant,
    ) {
        let lane = self.lanes.get_mut(repository);
        for number in lane.map(|lane| lane.see_evidence(tips)).unwrap_or_default() {
            self.add(repository, Subject::Pull(number), false, now);
        }
    }

    pub fn knows(&self, repository: &Repository) -> bool {
        self.lanes.contains_key(repository)
    }

    /// Forgets the repositories that are not listed and have no work.
    pub fn keep_only(&mut self, listed: &BTreeSet<&Repository>) {
        (self.lanes).retain(|repository, lane| listed.contains(repository) || !lane.is_idle());
    }

    fn ready_times(&self) -> impl Iterator<Item = (&Repository, &Lane, Instant)> {
        self.lanes.iter().filter_map(|(repository, lane)| {
            let held = self.held_accounts.get(&repository.account).copied();
            Some((repository, lane, held.max(Some(lane.ready_at()?))?))
        })
    }

    /// When [`Self::take`] will next have a job, if nothing else happens.
    pub fn next_at(&self) -> Option<Instant> {
        self.ready_times().map(|(_, _, at)| at).min()
    }

    /// Routine sweeps and deliveries alternate, so that a thousand of either do not delay the other.
    pub fn take(&mut self, now: Instant) -> Option<Job> {
        self.held_accounts.retain(|_, until| *until > now);
        let ready = self.ready_times().filter(|(_, _, at)| *at <= now);
        let rank = |lane: &Lane| (lane.is_routine() == self.last_was_routine, lane.turn);
        let repository = ready.min_by_key(|(_, lane, _)| rank(lane))?.0.clone();
        let lane = self.lanes.get_mut(&repository)?;
        self.last_was_routine = lane.is_routine();
        let (scope, insist) = lane.start(now);
        Some(Job {
            repository,
            scope,
            insist,
        })
    }

    /// `open` has the open pull requests that the run saw, if it got that far.
    pub fn finish(
        &mut self,
        job: &Job,
        outcome: Outcome,
        open: Option<Vec<OpenPull>>,
        now: Instant,
    ) {
        if let Outcome::Limited(wait) = outcome {
            let until = self
                .held_accounts
                .entry(job.repository.account)
                .or_insert(now);
            *until = (now + wait).max(*until);
        }
        if let Some(lane) = self.lanes.get_mut(&job.repository) {
            self.turns += 1;
            lane.turn = self.turns;
            lane.finish(job, outcome, open, now);
        }
    }

    /// How many repositories have a run under way or to come.
    pub fn busy(&self) -> usize {
        self.lanes.values().filter(|lane| !lane.is_idle()).count()
    }
}
