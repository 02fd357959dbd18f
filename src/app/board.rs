//! Where the listener, the sweeper, the watcher and the workers meet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::metrics::{self, METRICS};
use super::queue::{Job, OpenPull, Outcome, Queue};
use super::{Heard, Repository, Survey, locked};
use crate::repo::ObjectId;

#[derive(Default)]
struct State {
    queue: Queue,
    survey_wanted: bool,
    closed: bool,
}

#[derive(Default)]
pub struct Board {
    state: Mutex<State>,
    changed: Condvar,
}

impl Board {
    fn change(&self, edit: impl FnOnce(&mut State, Instant)) {
        let mut state = locked(&self.state);
        edit(&mut state, Instant::now());
        metrics::set(&METRICS.busy, state.queue.busy());
        self.changed.notify_all();
    }

    pub fn post(&self, heard: Heard) {
        match heard {
            Heard::Nothing => {}
            Heard::Repositories => self.change(|state, _| state.survey_wanted = true),
            Heard::Change {
                repository,
                subjects,
                insist,
            } => self.change(|state, now| {
                for subject in subjects {
                    state.queue.add(&repository, subject, insist, now);
                }
            }),
        }
    }

    /// Sweeps the repositories that are new, or all of them.
    pub fn post_survey(&self, survey: &Survey, sweep_all: bool) {
        self.change(|State { queue, .. }, now| {
            for repository in &survey.repositories {
                if sweep_all || !queue.knows(repository) {
                    queue.sweep(repository, now);
                }
            }
            if survey.errors.is_empty() {
                queue.keep_only(&survey.repositories.iter().collect::<BTreeSet<_>>());
            }
        });
    }

    /// `None` once the board is closed.
    pub fn watched(&self) -> Option<Vec<(Repository, String)>> {
        let state = locked(&self.state);
        (!state.closed).then(|| state.queue.watched())
    }

    pub fn post_evidence(&self, repository: &Repository, tips: &BTreeMap<String, ObjectId>) {
        self.change(|state, now| state.queue.see_evidence(repository, tips, now));
    }

    /// Blocks until there is a job. `None` once the board is closed.
    pub fn take(&self) -> Option<Job> {
        let mut state = locked(&self.state);
        while !state.closed {
            let now = Instant::now();
            if let Some(job) = state.queue.take(now) {
                return Some(job);
            }
            let pause = state.queue.next_at().map_or(Duration::MAX, |at| at - now);
            let woken = self.changed.wait_timeout(state, pause);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    pub fn finish(&self, job: &Job, outcome: Outcome, open: Option<Vec<OpenPull>>) {
        self.change(|state, now| state.queue.finish(job, outcome, open, now));
    }

    /// Blocks for `pause`, or until a delivery calls for a survey. False once the board is closed.
    pub fn await_survey(&self, pause: Duration) -> bool {
        let quiet = |state: &mut State| !state.survey_wanted && !state.closed;
        let woken = self
            .changed
            .wait_timeout_while(locked(&self.state), pause, quiet);
        let mut state = woken.unwrap_or_else(PoisonError::into_inner).0;
        state.survey_wanted = false;
        !state.closed
    }

    /// What is still queued is dropped: the next start sweeps.
    pub fn close(&self) {
        self.change(|state, _| state.closed = true);
    }
}
