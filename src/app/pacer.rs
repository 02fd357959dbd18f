//! Holds an account's requests to its budget.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use http::Method;

use super::budget::{Budget, Call};
use super::locked;
use super::metrics::{METRICS, count};
use crate::forge::{Failure, Kind, Pace, Postponed};

/// For a longer wait the run is given up and queued again, which frees its worker for others.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Pacer {
    budget: Mutex<Budget>,
    patience: Duration,
}

impl Pacer {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget: Mutex::new(budget),
            patience: PATIENCE,
        }
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }
}

/// Content is what GitHub's API description marks as triggering notifications.
fn call(kind: Kind, method: &Method, path: &str) -> Call {
    let creates = ["/comments", "/reviews", "/pulls", "/merge", "/merge-async"];
    match kind {
        Kind::Read => Call::Read,
        _ if method != Method::PATCH && creates.iter().any(|end| path.ends_with(end)) => {
            Call::Content
        }
        Kind::Write => Call::Write,
    }
}

impl Pace for Pacer {
    fn before(&self, kind: Kind, method: &Method, path: &str) -> Result<()> {
        let (call, give_up_at) = (call(kind, method, path), Instant::now() + self.patience);
        loop {
            let (mut budget, now) = (locked(&self.budget), Instant::now());
            let Err(wait) = budget.admit(call, now) else {
                break;
            };
            if now + wait > give_up_at {
                // A check that has to turn red must not wait an hour behind a new comment.
                return Err(if budget.wait_for(Call::Write, now) < wait {
                    Postponed(wait).into()
                } else {
                    Failure::RateLimited(wait).into()
                });
            }
            drop(budget);
            std::thread::sleep(wait);
        }
        let kind = if kind == Kind::Read { "read" } else { "write" };
        count(&METRICS.requests, "kind", kind);
        Ok(())
    }

    fn limited(&self, wait: Duration) {
        tracing::warn!(seconds = wait.as_secs(), "the forge asks for a pause");
        METRICS.rate_limits.inc();
        locked(&self.budget).pause(wait, Instant::now());
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_hours_limit_postpones_content_and_the_minutes_ends_the_run() {
        // This share is one write a minute and six comments an hour.
        let mut budget = Budget::github(80);
        for age in (1..=6).rev() {
            let then = Instant::now() - Duration::from_secs(100 * age);
            budget.admit(Call::Content, then).unwrap();
        }
        let pacer = Pacer::new(budget);
        let post = |path| pacer.before(Kind::Write, &Method::POST, path);
        assert!(post("/issues/1/comments").unwrap_err().is::<Postponed>());
        post("/check-runs").unwrap();
        assert!(post("/check-runs").unwrap_err().is::<Failure>());
    }
}
