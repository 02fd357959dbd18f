//! Which of an analyser's findings count against a change. Pure.

use std::collections::HashMap;
use std::path::Path;

use crate::contract::{Finding, Place};
use crate::gate::{Change, Edit, Policy};
use crate::reviewers::{Cause, Failure, Reading};

/// Marks what is known to lie outside the change; a finding that cannot be placed counts.
/// `exists` says whether the head has a path.
pub fn confine(
    reading: &mut Reading,
    change: &Change,
    policy: &Policy,
    exists: impl Fn(&str) -> bool,
) {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for path in change.reviewable(policy) {
        let edit = &change.edits[path];
        by_name
            .entry(file_name(path))
            .or_default()
            .push((path, edit));
    }
    let is_outside = |place: &Place| {
        let namesakes = by_name.get(file_name(&place.path));
        !namesakes.into_iter().flatten().any(|&(path, edit)| {
            let is_same_file =
                path == place.path || (may_name(&place.path, path) && !exists(&place.path));
            is_same_file && touches(edit, place)
        })
    };
    for finding in &mut reading.findings {
        finding.outside_change = finding.place.as_ref().is_some_and(is_outside);
    }

    let is_error_on_change = |finding: &Finding| {
        !finding.outside_change && finding.severity_original.as_deref() == Some("error")
    };
    if reading.stopped_at_errors && !reading.findings.iter().any(is_error_on_change) {
        let detail = "it stopped at errors on lines that the change did not touch";
        let stopped = Failure::new(Cause::Error, detail);
        reading.failure.get_or_insert(stopped);
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// An analyser that ran in a subfolder, or on another machine, names a file by a shorter or longer path.
fn may_name(reported: &str, changed: &str) -> bool {
    let reported = reported.replace('\\', "/");
    let (reported, changed) = (
        Path::new(reported.trim_start_matches("../")),
        Path::new(changed),
    );
    reported.ends_with(changed) || changed.ends_with(reported)
}

fn touches(edit: &Edit, place: &Place) -> bool {
    place.lines.is_none_or(|(first, last)| {
        let next = edit.lines.partition_point(|&(_, end)| end < first);
        edit.lines
            .get(next)
            .is_some_and(|&(start, _)| start <= last)
    })
}
