//! Several changes at once. Each is handed back as soon as it is done, so a later failure loses nothing.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;

use super::Job;
use super::launch::{Event, Launched, launch};
use crate::flow::check::Gatekeeper;
use crate::repo::Repo;
use crate::shell::interrupted;

/// `tell` is called from any thread, and `done` from this one.
pub fn launch_all(
    keeper: &Gatekeeper<'_>,
    jobs: &[&Job],
    at_once: NonZeroUsize,
    tell: &(impl Fn(Event) + Sync),
    mut done: impl FnMut(&Job, Result<Launched>),
) {
    let (git_dir, policy) = (keeper.repo.git_dir(), &keeper.policy);
    let next = &AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..jobs.len().min(at_once.get()) {
            let sender = sender.clone();
            scope.spawn(move || {
                while let Some(&job) = jobs.get(next.fetch_add(1, Relaxed)) {
                    // A `Repo` belongs to one thread.
                    let run = || launch(&Repo::open(git_dir)?, job, policy, tell);
                    if interrupted() || sender.send((job, run())).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        for (job, launched) in receiver {
            done(job, launched);
        }
    });
}
