//! Takes jobs and runs `sync` on them.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::metrics::{METRICS, count};
use super::queue::{Job, OpenPull, Outcome};
use super::{Service, loggable, survive_a_panic};
use crate::flow::sync::{self, Did, Options, Summary};
use crate::forge::{Failure, Scope};

pub fn run(service: &Service) {
    while let Some(job) = service.board.take() {
        let pull = match job.scope {
            Scope::All => None,
            Scope::Pull(number) => Some(number),
        };
        let _span = tracing::info_span!("run", repository = job.repository.name, pull).entered();
        let started = Instant::now();
        let (summary, ending) = survive_a_panic(|| work(service, &job))
            .unwrap_or_else(|error| (Summary::default(), Err(error)));
        report(&summary);
        let outcome = match &ending {
            Ok(()) if summary.has_errors() => Outcome::Failed,
            Ok(()) => summary.postponed.map_or(Outcome::Done, Outcome::Postponed),
            Err(error) => report_error(error),
        };
        let word = match outcome {
            Outcome::Done => "done",
            Outcome::Failed => "failed",
            Outcome::Limited(_) | Outcome::Postponed(_) => "limited",
        };
        let seconds = started.elapsed().as_secs_f64();
        tracing::info!(outcome = word, seconds, "ran");
        count(&METRICS.runs, "outcome", word);
        METRICS.run_seconds.observe(seconds);
        service
            .board
            .finish(&job, outcome, ending.ok().map(|()| open_pulls(summary)));
    }
}

fn work(service: &Service, job: &Job) -> Result<(Summary, Result<()>)> {
    let connection = service.platform.connect(&job.repository)?;
    let options = Options {
        scope: job.scope,
        open_missing: true,
        insist: job.insist,
        installed_at: connection.installed_at,
        ..Options::default()
    };
    let sync = |cache: &_| Ok(sync::attempt(&*connection.forge, cache, &options));
    service.store.with(&job.repository, sync)
}

fn report(summary: &Summary) {
    for pull in summary.pulls.values() {
        let number = pull.number;
        if !pull.did.is_empty() {
            let did: Vec<_> = pull.did.iter().map(|did| did.words()).collect();
            let verdict = json!(pull.verdict);
            tracing::info!(
                number,
                head = pull.head,
                verdict = verdict.as_str(),
                did = did.join(", "),
                "changed"
            );
        }
        if let Some(error) = &pull.error {
            tracing::error!(number, error = loggable(error), "cannot judge");
        }
    }
    for event in &summary.events {
        tracing::info!(event = loggable(&json!(event).to_string()), "event");
    }
    for note in &summary.notes {
        tracing::info!(note = loggable(note), "left undone");
    }
    for error in &summary.errors {
        tracing::error!(error = loggable(error), "a step failed");
    }
    METRICS
        .merges
        .inc_by(summary.that(Did::Merged).count() as u64);
}

fn report_error(error: &anyhow::Error) -> Outcome {
    if let Some(Failure::RateLimited(wait)) = Failure::of(error) {
        return Outcome::Limited(*wait);
    }
    tracing::error!(error = loggable(error), "the run failed");
    Outcome::Failed
}

fn open_pulls(summary: Summary) -> Vec<OpenPull> {
    let pulls = summary.pulls.into_values();
    let judged = pulls.filter(|pull| pull.verdict.is_some() || pull.error.is_some());
    let open = judged.filter(|pull| !pull.did.contains(&Did::Merged));
    open.map(|pull| OpenPull {
        number: pull.number,
        head: pull.head,
        branch: pull.branch,
        base: pull.base,
        evidence: pull.evidence,
    })
    .collect()
}
