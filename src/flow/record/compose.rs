//! From what happened to the records that say so. Pure.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::Job;
use super::launch::{Checks, Report};
use super::reviewer::{CHECKS_ONLY, Reviewer};
use crate::contract::{
    Extension, Finding, Fingerprint, MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_FILES, ManifestEntry,
    Observed, Outcome, Record, Route, Snapshot, Status, UNKNOWN, Usage, fits_snapshot, fold,
    route_matches,
};
use crate::gate::{self, Change, Policy};
use crate::reviewers::{Cause, Seen, Spent};

/// The share of a record's 8 MiB that findings may take. Its paths and questions have the rest.
const FINDINGS_BYTES: usize = 3 << 20;
/// Past this, a text is cut: the raw log has it all.
const TEXT_BYTES: usize = 16 << 10;
const MAX_QUESTIONS_BYTES: usize = 256 << 10;
/// The contract writes a line in at most nine digits.
const LAST_LINE: u32 = 999_999_999;

/// One record, or as many as the contract's limits call for.
pub fn records(
    job: &Job,
    policy: &Policy,
    mut report: Report,
    checks: &Checks,
) -> Result<Vec<Record>> {
    let change = &job.case.change;
    let reviewed = report.reviewer.source.is_some();
    let mut parts = split(change, change.reviewable(policy));
    let mut findings = std::mem::take(&mut report.reading.findings);
    for finding in &mut findings {
        finding.source_reviewer.clone_from(&report.reviewer.name);
        finding.artifact.clone_from(&report.output);
        shorten(finding);
    }
    let findings = share_out(findings, &parts);
    if !reviewed {
        // Checks are no review, so their record covers no path.
        parts.truncate(1);
        parts[0].fingerprints.clear();
    }

    let common = common(job, &report);
    let mut records = Vec::new();
    for (part, batches) in parts.into_iter().zip(findings) {
        let snapshot = match part.files.is_empty() {
            true => Snapshot::NotCreated,
            false => Snapshot::capture(&common.base_commit, part.files)?,
        };
        for batch in batches {
            // A review that did not finish covers nothing, and says so once.
            if common.status != Status::Completed && batch.is_empty() && !records.is_empty() {
                continue;
            }
            let mut record = common.clone();
            (record.findings, record.extension.unplaced_findings) = batch
                .into_iter()
                .partition(|it| has_place_in(it, &snapshot));
            record.snapshot = snapshot.clone();
            record.extension.fingerprints = Some(part.fingerprints.clone());
            records.push(record);
        }
    }
    add_what_is_said_once(&mut records[0], job, report, checks);
    Ok(records)
}

/// What every record of the report says.
fn common(job: &Job, report: &Report) -> Record {
    let subject = &job.case.change.subject;
    let (reviewer, seen) = (&report.reviewer, report.reading.seen.as_ref());
    let failure = report.reading.failure.as_ref();
    let requested = requested(reviewer, seen);
    let observed = (seen.zip(report.output.as_deref()))
        .and_then(|(seen, log)| verified(&requested, seen, log))
        .unwrap_or(Observed::Unverified);
    let unverified = seen.filter(|_| observed == Observed::Unverified);
    Record {
        task_id: job.case.harness.id.clone(),
        goal: format!(
            "Review {} for a merge into {}",
            subject.branch, subject.base
        ),
        base_commit: subject.head.clone(),
        snapshot: Snapshot::NotCreated,
        requested,
        observed,
        status: match failure.map(|failure| failure.cause) {
            None => Status::Completed,
            Some(Cause::NotStarted) => Status::Blocked,
            Some(_) => Status::Failed,
        },
        reason: failure.map(|failure| shortened(failure.to_string())),
        open_questions: Vec::new(),
        artifacts: report.artifacts.keys().cloned().collect(),
        findings: Vec::new(),
        checks: Vec::new(),
        usage: None,
        extension: Extension {
            reviewer: Some(reviewer.name.clone()),
            analyser: report.analyser,
            exit_code: report.exit_code,
            subject: Some(subject.clone()),
            recorded_at: Some(job.planned_at),
            observed_provider: unverified.and_then(|seen| seen.provider.clone()),
            observed_model: unverified.map(|seen| seen.model.clone()),
            artifact_sha256: report.artifacts.clone(),
            ..Extension::default()
        },
    }
}

fn add_what_is_said_once(record: &mut Record, job: &Job, report: Report, checks: &Checks) {
    let Report {
        reviewer, reading, ..
    } = report;
    let mut room = MAX_QUESTIONS_BYTES;
    let questions = other_route(&record.requested, reading.seen.as_ref());
    let questions = questions.into_iter().chain(reading.open_questions);
    for question in questions.map(shortened) {
        let Some(left) = room.checked_sub(question.len() + 16) else {
            record
                .open_questions
                .push("More questions are in the raw log.".into());
            break;
        };
        room = left;
        record.open_questions.push(question);
    }
    record.usage = report.output.and_then(|log| usage(reading.spent, log));
    record.checks.clone_from(&checks.results);
    record.artifacts.extend(checks.artifacts.keys().cloned());

    let passed = checks
        .results
        .iter()
        .filter(|it| it.outcome == Outcome::Pass);
    let passed: Vec<&str> = passed.map(|check| check.command.as_str()).collect();
    let history = |name| gate::history(&job.case.evidence, &job.case.change, name, &passed);
    let own = history(&reviewer.name);
    let extension = &mut record.extension;
    extension.replaces = [
        own.replaces,
        history(CHECKS_ONLY).replaces,
        job.replaces.clone(),
    ]
    .concat();
    extension.replaces.sort();
    extension.replaces.dedup();
    extension.follows = own.follows;
    extension.artifact_sha256.extend(checks.artifacts.clone());
    extension.next_step = reading.next_step.map(shortened);
}

/// Where no provider or model was asked for, any will do, so the one that answered stands in.
fn requested(reviewer: &Reviewer, seen: Option<&Seen>) -> Route {
    let either = |asked: &Option<String>, seen: Option<&str>| {
        asked.as_deref().or(seen).unwrap_or(UNKNOWN).to_owned()
    };
    Route {
        provider: either(
            &reviewer.provider,
            seen.and_then(|it| it.provider.as_deref()),
        ),
        model: either(&reviewer.model, seen.map(|it| it.model.as_str())),
    }
}

fn verified(requested: &Route, seen: &Seen, log: &str) -> Option<Observed> {
    let route = Route {
        provider: seen.provider.clone()?,
        model: seen.model.clone(),
    };
    requested
        .is_answered_by(&route)
        .then(|| Observed::Verified {
            route,
            verification: seen.verification,
            source: format!("{log}#{}", seen.source),
        })
}

fn other_route(requested: &Route, seen: Option<&Seen>) -> Option<String> {
    let seen = seen?;
    let provider = seen.provider.as_ref();
    let (asked, answered) = match provider.filter(|it| fold(it) != fold(&requested.provider)) {
        _ if !route_matches(&requested.model, &seen.model) => (&requested.model, &seen.model),
        other_provider => (&requested.provider, other_provider?),
    };
    Some(format!(
        "{asked} was asked for, but {answered} answered. Will its review do?"
    ))
}

fn usage(spent: Spent, log: String) -> Option<Usage> {
    (spent != Spent::default()).then(|| Usage {
        duration_ms: spent.duration_ms,
        tokens: spent.tokens,
        cost_usd: spent.cost_usd,
        method: "as the reviewer's runtime reported it; a cost is its estimate".into(),
        source: log,
    })
}

/// As much of a change as one snapshot holds.
#[derive(Default)]
struct Part {
    fingerprints: BTreeMap<String, Fingerprint>,
    files: Vec<ManifestEntry>,
    bytes: u64,
}

/// Never empty.
fn split<'a>(change: &Change, paths: impl Iterator<Item = &'a str>) -> Vec<Part> {
    let (mut parts, mut part) = (Vec::new(), Part::default());
    for path in paths {
        let edit = &change.edits[path];
        let file = edit
            .file
            .as_ref()
            .filter(|it| fits_snapshot(path, it.bytes));
        let bytes = file.map_or(0, |file| file.bytes);
        if part.fingerprints.len() == MAX_SNAPSHOT_FILES || part.bytes + bytes > MAX_SNAPSHOT_BYTES
        {
            parts.push(std::mem::take(&mut part));
        }
        part.bytes += bytes;
        part.fingerprints
            .insert(path.to_owned(), edit.fingerprint.clone());
        part.files.extend(file.map(|file| ManifestEntry {
            path: path.to_owned(),
            sha256: file.sha256.clone(),
            bytes,
        }));
    }
    parts.push(part);
    parts
}

/// For each part, its findings in batches that fit a record: at least one batch, perhaps empty.
/// A finding on no changed path goes with the first part.
fn share_out(findings: Vec<Finding>, parts: &[Part]) -> Vec<Vec<Vec<Finding>>> {
    let numbered = parts.iter().enumerate();
    let paths =
        numbered.flat_map(|(at, part)| part.fingerprints.keys().map(move |path| (path, at)));
    let part_of: HashMap<&String, usize> = paths.collect();
    let mut shares = vec![(Vec::new(), Vec::new(), 0); parts.len()];
    for finding in findings {
        let at = finding.place.as_ref().and_then(|it| part_of.get(&it.path));
        let (full, batch, bytes) = &mut shares[at.copied().unwrap_or_default()];
        let size = finding.written_size();
        if *bytes + size > FINDINGS_BYTES {
            full.push(std::mem::take(batch));
            *bytes = 0;
        }
        *bytes += size;
        batch.push(finding);
    }
    let close = |(mut full, last, _): (Vec<_>, _, _)| {
        full.push(last);
        full
    };
    shares.into_iter().map(close).collect()
}

fn has_place_in(finding: &Finding, snapshot: &Snapshot) -> bool {
    finding.place.as_ref().is_some_and(|place| {
        let files = snapshot.files();
        files
            .binary_search_by(|it| it.path.cmp(&place.path))
            .is_ok()
            && place.lines.is_none_or(|(_, last)| last <= LAST_LINE)
    })
}

fn shorten(finding: &mut Finding) {
    let optional = [
        &mut finding.title,
        &mut finding.suggested_fix,
        &mut finding.behaviour,
    ];
    let required = [&mut finding.evidence, &mut finding.limitations];
    for text in optional.into_iter().flatten().chain(required) {
        *text = shortened(std::mem::take(text));
    }
}

fn shortened(mut text: String) -> String {
    if text.len() > TEXT_BYTES {
        // Cut in two, a token would no longer be known for one.
        text = crate::mask::tokens(&text).into_owned();
        text.truncate(text.floor_char_boundary(TEXT_BYTES));
        text += " [cut here: the raw log has the rest]";
    }
    text
}
