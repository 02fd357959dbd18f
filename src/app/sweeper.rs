//! Lists the repositories and sweeps them, at start and at intervals, so a lost delivery heals.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::metrics::{self, METRICS, count};
use super::{Repository, Service, Survey, loggable};

const USUAL_INTERVAL: Duration = Duration::from_secs(600);
/// Keeps sweeps to 180 an hour for an account, which leaves most of its rate limit for deliveries.
const INTERVAL_FOR_EACH: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_secs(1);

pub fn run(service: &Service, chosen_interval: Option<Duration>) {
    let (mut next_sweep, mut retry) = (Instant::now(), FIRST_RETRY);
    loop {
        let survey = service
            .platform
            .repositories()
            .unwrap_or_else(|error| Survey {
                errors: vec![error],
                ..Survey::default()
            });
        let interval = chosen_interval.unwrap_or_else(|| interval_for(&survey.repositories));
        let failed_outright = survey.repositories.is_empty() && !survey.errors.is_empty();
        let is_due = next_sweep <= Instant::now() && !failed_outright;
        if is_due {
            next_sweep = Instant::now() + interval;
        }
        service.board.post_survey(&survey, is_due);
        report(&survey);
        let pause = if survey.errors.is_empty() {
            retry = FIRST_RETRY;
            next_sweep - Instant::now()
        } else {
            let longer = (retry * 2).min(interval);
            std::mem::replace(&mut retry, longer)
        };
        if !service.board.await_survey(pause) {
            return;
        }
    }
}

fn report(survey: &Survey) {
    for error in &survey.errors {
        tracing::error!(error = loggable(error), "cannot list repositories");
    }
    if survey.errors.is_empty() {
        let hint = "none to look after yet: install the App on a repository";
        let note = survey.repositories.is_empty().then_some(hint);
        tracing::info!(repositories = survey.repositories.len(), note, "listed");
        metrics::set(&METRICS.repositories, survey.repositories.len());
    }
    let outcome = if survey.errors.is_empty() {
        "done"
    } else {
        "failed"
    };
    count(&METRICS.surveys, "outcome", outcome);
}

fn interval_for(repositories: &[Repository]) -> Duration {
    let mut sizes = BTreeMap::<u64, u32>::new();
    for repository in repositories {
        *sizes.entry(repository.account).or_default() += 1;
    }
    let largest = sizes.into_values().max().unwrap_or_default();
    USUAL_INTERVAL.max(INTERVAL_FOR_EACH * largest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_account_slows_the_sweeps() {
        let interval = |accounts: u64, count: u64| {
            let repository = |number: u64| Repository {
                account: number % accounts,
                name: number.to_string(),
            };
            interval_for(&(0..count).map(repository).collect::<Vec<_>>()).as_secs()
        };
        assert_eq!(
            [interval(1, 0), interval(10, 180), interval(1, 180)],
            [600, 600, 3600]
        );
    }
}
