//! Commit statuses and check runs.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Check, Repository, Status};
use crate::github::http::Refusal;
use crate::github::shapes;

/// The last item with each key, in their order.
pub(super) fn latest<'a, T, K: Ord>(
    items: impl DoubleEndedIterator<Item = &'a T>,
    key: impl Fn(&T) -> K,
) -> Vec<&'a T> {
    let mut seen = BTreeSet::new();
    let mut latest: Vec<_> = items.rev().filter(|item| seen.insert(key(item))).collect();
    latest.reverse();
    latest
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Success,
    Pending,
    Failure,
}

impl Repository {
    fn known_commit(&self, id: &str) -> Result<(), Refusal> {
        match self.resolve(id) {
            Some(commit) if commit == id => Ok(()),
            _ => Err(Refusal::new(422, format!("No commit found for SHA: {id}"))),
        }
    }

    pub fn add_status(&mut self, mut status: Status) -> Result<Status, Refusal> {
        self.known_commit(&status.commit)?;
        if !["error", "failure", "pending", "success"].contains(&status.state.as_str()) {
            return Err(Refusal::invalid("state is not included in the list"));
        }
        let description = status.description.as_deref().unwrap_or_default();
        Refusal::unless_within("description", description, 140)?;
        if description.chars().any(|letter| letter.len_utf8() == 4) {
            return Err(Refusal::invalid(
                "description doesn't accept 4-byte Unicode",
            ));
        }
        let earlier = self.status_history(&status.commit);
        let earlier = earlier.filter(|old| old.context.eq_ignore_ascii_case(&status.context));
        if earlier.count() >= 1000 {
            let detail = "This SHA and context has reached the maximum number of statuses.";
            return Err(Refusal::invalid(detail));
        }
        status.id = self.site.next_id();
        status.created_at = self.site.now();
        self.emit("status", &status.creator, || {
            let mut payload = shapes::status(self, &status);
            payload["sha"] = status.commit.as_str().into();
            let tips = self.refs.iter().filter(|(_, id)| **id == status.commit);
            let branches = tips.filter_map(|(name, _)| name.strip_prefix("refs/heads/"));
            let branch = |name| json!({"name": name, "commit": {"sha": status.commit}});
            payload["branches"] = branches.map(branch).collect();
            payload
        });
        self.statuses.push(status.clone());
        Ok(status)
    }

    /// Oldest first.
    pub fn status_history(&self, commit: &str) -> impl DoubleEndedIterator<Item = &Status> {
        (self.statuses.iter()).filter(move |status| status.commit == commit)
    }

    pub fn latest_statuses(&self, commit: &str) -> Vec<&Status> {
        latest(self.status_history(commit), |status| {
            status.context.to_lowercase()
        })
    }

    pub fn all_checks(&self, commit: &str) -> impl DoubleEndedIterator<Item = &Check> {
        self.checks
            .iter()
            .filter(move |check| check.commit == commit)
    }

    /// A re-run replaces a job within its suite; other suites keep theirs.
    pub fn latest_checks(&self, commit: &str) -> Vec<&Check> {
        latest(self.all_checks(commit), |check| {
            (check.suite, check.name.clone())
        })
    }

    /// Adds the check run, or replaces the one that has its id.
    pub fn save_check(&mut self, mut check: Check) -> Result<Check, Refusal> {
        self.known_commit(&check.commit)?;
        let suite = |check: &Check| (check.app.clone(), check.workflow.clone(), check.run);
        let sibling = (self.all_checks(&check.commit)).find(|other| suite(other) == suite(&check));
        check.suite = sibling.map_or_else(|| self.site.next_id(), |other| other.suite);
        let completed = check.conclusion.is_some();
        check.completed_at = completed.then(|| self.site.now());
        match self.checks.iter_mut().find(|old| old.id == check.id) {
            Some(old) => *old = check.clone(),
            None => {
                check.id = self.site.next_id();
                check.started_at = self.site.now();
                self.checks.push(check.clone());
                self.announce_check(&check, "created");
            }
        }
        if completed {
            self.announce_check(&check, "completed");
        }
        Ok(check)
    }

    fn announce_check(&self, check: &Check, action: &str) {
        self.emit(
            "check_run",
            &format!("{}[bot]", check.app),
            || json!({"action": action, "check_run": shapes::check(self, check)}),
        );
    }

    /// Each name that has reported on the commit, as branch protection sees it.
    pub fn standings(&self, commit: &str) -> Vec<(&str, Standing)> {
        let statuses = self.latest_statuses(commit).into_iter().map(|status| {
            let standing = match status.state.as_str() {
                "success" => Standing::Success,
                "pending" => Standing::Pending,
                _ => Standing::Failure,
            };
            (status.context.as_str(), standing)
        });
        let job = |check: &Check| {
            (
                check.app.clone(),
                check.workflow.clone(),
                check.name.clone(),
            )
        };
        let checks = latest(self.all_checks(commit), job)
            .into_iter()
            .map(|check| {
                let standing = match check.conclusion.as_deref() {
                    Some("success" | "skipped" | "neutral") => Standing::Success,
                    None => Standing::Pending,
                    Some(_) => Standing::Failure,
                };
                (check.name.as_str(), standing)
            });
        statuses.chain(checks).collect()
    }

    /// The worst of the required checks that have not passed.
    pub fn unmet_check(&self, base: &str, commit: &str) -> Option<(Standing, String)> {
        let standings = self.standings(commit);
        let required = self
            .rules(base)
            .required_checks
            .into_iter()
            .map(|required| {
                let named =
                    (standings.iter()).filter(|(name, _)| name.eq_ignore_ascii_case(&required));
                let worst = named.map(|(_, standing)| *standing).max();
                (worst.unwrap_or(Standing::Pending), required)
            });
        required
            .max()
            .filter(|(worst, _)| *worst != Standing::Success)
    }
}
