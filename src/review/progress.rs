//! What is fixed, still open and new since the last push.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use serde::Serialize;

use super::duplicates::{self, Candidate};
use super::{
    Entry, FindingState, Merged, Raised, Scope, Source, Standing, ranking, summary, weight,
};
use crate::contract::{Finding, Status};

#[derive(Debug, Clone, Serialize)]
pub struct Progress {
    pub new: usize,
    pub still_open: usize,
    pub fixed: Vec<Fixed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Age {
    New,
    StillOpen,
}

/// A finding that its reviewers no longer report.
#[derive(Debug, Clone, Serialize)]
pub struct Fixed {
    pub id: String,
    pub severity: String,
    pub place: Option<String>,
    pub summary: String,
    pub reviewers: Vec<String>,
}

/// Gives each open finding its age and its earlier ids.
pub(super) fn compare(entries: &[&Entry], findings: &mut [Merged]) -> Option<Progress> {
    let (previous, older) = earlier_rounds(entries);
    if previous.is_empty() {
        return None;
    }
    let previous_ids = ids(previous.iter().flat_map(|entry| &entry.findings));
    for merged in findings.iter_mut().filter(|f| f.scope == Scope::Open) {
        let known = |source: &Source| source.origin.stale || previous_ids.contains(&*source.id);
        let still_open = merged.sources().any(known);
        merged.age = Some(if still_open { Age::StillOpen } else { Age::New });
    }

    let raised = entries.iter().flat_map(|entry| &entry.findings);
    let present_ids = ids(raised.filter(|raised| raised.state != FindingState::Earlier));
    let mut gone = ranking::merge_where(&previous, Scope::Open, |r| !r.finding.outside_change);
    gone.retain(|earlier| !earlier.sources().any(|s| present_ids.contains(&*s.id)));
    ranking::name_after_first_raised(entries, &mut gone);
    let mut fixed = without_reworded(gone, findings);
    fixed.sort_by_key(|merged| Reverse(weight(&merged.severity)));

    // A wording from two pushes ago may be the one that an inline comment was posted under.
    let is_lost =
        |raised: &Raised| !present_ids.contains(&*raised.id) && !previous_ids.contains(&*raised.id);
    let lost = ranking::merge_where(&older, Scope::Open, is_lost);
    for (before, after) in successors(&lost, findings) {
        inherit_ids(&mut findings[after], &lost[before]);
    }

    let aged = |age| findings.iter().filter(|f| f.age == Some(age)).count();
    Some(Progress {
        new: aged(Age::New),
        still_open: aged(Age::StillOpen),
        fixed: fixed.iter().map(Fixed::of).collect(),
    })
}

fn ids<'a>(raised: impl Iterator<Item = &'a Raised<'a>>) -> HashSet<&'a str> {
    raised.map(|raised| &*raised.id).collect()
}

/// Finished records of earlier content: each reviewer's last such round, and the rounds before it.
fn earlier_rounds<'a>(entries: &[&'a Entry<'a>]) -> (Vec<&'a Entry<'a>>, Vec<&'a Entry<'a>>) {
    let content = |entry: &'a Entry| {
        let subject = entry.record.extension.subject.as_ref();
        subject.map(|subject| &*subject.content.exact)
    };
    let fresh = entries.iter().filter(|e| e.standing == Standing::Fresh);
    let present: HashSet<&str> = fresh.filter_map(|entry| content(entry)).collect();
    let mut replaced: Vec<&Entry> = entries.to_vec();
    replaced.retain(|entry| {
        entry.standing == Standing::Replaced
            && entry.record.status == Status::Completed
            && content(entry).is_none_or(|content| !present.contains(content))
    });
    replaced.sort_by_key(|entry| entry.record.extension.recorded_at);
    let rounds = replaced.iter().map(|e| (&e.reviewer.name, content(e)));
    let latest: BTreeMap<_, _> = rounds.collect();
    let is_latest = |entry: &&'a Entry| latest[&entry.reviewer.name] == content(entry);
    replaced.iter().copied().partition(is_latest)
}

/// Drops the findings of `gone` that live on in other words, and marks their successors.
fn without_reworded(gone: Vec<Merged>, findings: &mut [Merged]) -> Vec<Merged> {
    let mut lives_on = vec![false; gone.len()];
    for (before, after) in successors(&gone, findings) {
        lives_on[before] = true;
        let successor = &mut findings[after];
        successor.age = successor.age.and(Some(Age::StillOpen));
        inherit_ids(successor, &gone[before]);
    }
    let fates = gone.into_iter().zip(lives_on);
    fates.filter(|fate| !fate.1).map(|fate| fate.0).collect()
}

fn inherit_ids(successor: &mut Merged, earlier: &Merged) {
    let others = earlier.sources().map(|source| &source.id);
    let others: BTreeSet<&String> = others.filter(|id| **id != earlier.id).collect();
    successor.earlier_ids.push(earlier.id.clone());
    successor.earlier_ids.extend(others.into_iter().cloned());
}

/// Pairs the index of an earlier finding with that of a present one which tells of the same defect.
fn successors(earlier: &[Merged], present: &[Merged]) -> Vec<(usize, usize)> {
    if earlier.is_empty() {
        return Vec::new();
    }
    let on_change = present
        .iter()
        .take_while(|f| f.scope != Scope::OutsideChange);
    let words: Vec<Finding> = earlier.iter().chain(on_change).map(without_lines).collect();
    let candidate = |(index, finding)| Candidate {
        reviewer: usize::from(index < earlier.len()),
        finding,
    };
    let candidates: Vec<Candidate> = words.iter().enumerate().map(candidate).collect();
    let mut pairs = Vec::new();
    for group in duplicates::group(&candidates) {
        let (before, after) = group.split_at(group.partition_point(|&i| i < earlier.len()));
        let after = after.iter().map(|index| index - earlier.len());
        pairs.extend(before.iter().copied().zip(after.cycle()));
    }
    pairs
}

/// A push moves lines, so they say nothing about which finding is which.
fn without_lines(merged: &Merged) -> Finding {
    let mut finding = merged.lead.said.clone();
    if let Some(place) = &mut finding.place {
        place.lines = None;
    }
    finding
}

impl Fixed {
    fn of(merged: &Merged) -> Self {
        Self {
            id: merged.id.clone(),
            severity: merged.severity.to_string(),
            place: merged.place().map(ToString::to_string),
            summary: summary(&merged.lead.said),
            reviewers: merged.reviewers(),
        }
    }
}
