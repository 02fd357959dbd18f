//! From the findings of each record to one list, merged and ranked.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::duplicates::{self, Candidate};
use super::finding::Origin;
use super::{Entry, FindingState, Merged, Raised, Scope, Source, Standing, weight};
use crate::parallel::Load;

/// Every finding that is not a thing of the past, merged and ranked.
pub(super) fn present(entries: &[&Entry]) -> Vec<Merged> {
    let mut findings = Vec::new();
    for scope in [Scope::Open, Scope::Waived, Scope::OutsideChange] {
        let within = |raised: &Raised| scope_of(raised) == Some(scope);
        findings.append(&mut merge_where(entries, scope, within));
    }
    name_after_first_raised(entries, &mut findings);
    rank(&mut findings);
    findings
}

fn scope_of(raised: &Raised) -> Option<Scope> {
    match raised.state {
        FindingState::Earlier => None,
        FindingState::Waived => Some(Scope::Waived),
        FindingState::Open if raised.finding.outside_change => Some(Scope::OutsideChange),
        FindingState::Open | FindingState::Holds => Some(Scope::Open),
    }
}

pub(super) fn merge_where(
    entries: &[&Entry],
    scope: Scope,
    wanted: impl Fn(&Raised) -> bool,
) -> Vec<Merged> {
    let mut voices = BTreeMap::new();
    let (mut candidates, mut members) = (Vec::new(), Vec::new());
    for entry in entries {
        let origin = Arc::new(Origin::of(entry));
        for raised in entry.findings.iter().filter(|raised| wanted(raised)) {
            let (finding, next) = (raised.finding, voices.len());
            let voice = (&entry.reviewer.name, &finding.source_reviewer);
            let reviewer = *voices.entry(voice).or_insert(next);
            candidates.push(Candidate { reviewer, finding });
            members.push((Arc::clone(&origin), raised));
        }
    }
    let source = |&member: &usize| Source::of(&members[member].0, members[member].1);
    let merge = |group: Vec<usize>| Merged::of(group.iter().map(source).collect(), scope);
    let merged = Load::Findings(members.len()).map(duplicates::group(&candidates), merge);
    merged.into_iter().flatten().collect()
}

impl Origin {
    fn of(entry: &Entry) -> Self {
        let subject = entry.record.extension.subject.as_ref();
        Self {
            record: entry.name.to_owned(),
            reviewer: entry.reviewer.clone(),
            stale: entry.standing != Standing::Fresh,
            commit: subject.map(|subject| subject.head.clone()),
            artifacts: entry.record.artifacts.iter().take(3).cloned().collect(),
        }
    }
}

impl Source {
    fn of(origin: &Arc<Origin>, raised: &Raised) -> Self {
        Self {
            origin: Arc::clone(origin),
            index: raised.index,
            id: raised.id.clone(),
            severity: raised.severity.clone(),
            confirmed: raised.confirmed,
            state: raised.state,
            dissents: false,
            said: raised.finding.clone(),
        }
    }
}

impl Merged {
    fn of(mut sources: Vec<Source>, scope: Scope) -> Option<Self> {
        if sources.len() > 1 {
            mark_dissent(&mut sources);
            sources.sort_by_cached_key(|source| Reverse(source.concreteness()));
        }
        let severities = sources.iter().map(|source| &source.severity);
        let severity = severities.max_by_key(|severity| weight(severity))?.clone();
        let confirmed = sources.iter().any(|s| s.confirmed && !s.dissents);
        let holds = sources.iter().any(|s| s.state == FindingState::Holds);
        let lead = Box::new(sources.remove(0));
        sources.shrink_to_fit();
        Some(Self {
            id: lead.id.clone(),
            earlier_ids: Vec::new(),
            severity,
            confirmed,
            holds,
            scope,
            age: None,
            theme: None,
            lead,
            others: sources,
        })
    }
}

/// Dissent needs someone to dissent from.
fn mark_dissent(sources: &mut [Source]) {
    for source in sources.iter_mut() {
        source.dissents = duplicates::dissents(&source.said);
    }
    if sources.iter().all(|source| source.dissents) {
        for source in sources {
            source.dissents = false;
        }
    }
}

pub(super) fn name_after_first_raised(entries: &[&Entry], findings: &mut [Merged]) {
    let mut first_raised = HashMap::new();
    for entry in entries {
        let at = entry.record.extension.recorded_at;
        let when = (entry.standing == Standing::Fresh, at.is_none(), at);
        for raised in &entry.findings {
            let first = first_raised.entry(&*raised.id).or_insert(when);
            *first = when.min(*first);
        }
    }
    for merged in findings.iter_mut().filter(|f| !f.others.is_empty()) {
        let order = |s: &&Source| (s.dissents, first_raised.get(&*s.id), s.id.clone());
        if let Some(first) = merged.sources().min_by_key(order) {
            merged.id = first.id.clone();
        }
    }
}

/// Within a severity, findings that affect one behaviour stay together and agreement moves them up.
fn rank(findings: &mut Vec<Merged>) {
    let tier = |f: &Merged| {
        (
            f.scope,
            !f.confirmed,
            Reverse(weight(&f.severity)),
            !f.holds,
        )
    };
    let agreement: Vec<usize> = findings.iter().map(Merged::agreement).collect();
    let mut most_agreed = HashMap::new();
    for (finding, &agreed) in findings.iter().zip(&agreement) {
        if let Some(behaviour) = finding.behaviour() {
            let most = most_agreed.entry(behaviour).or_insert(agreed);
            *most = agreed.max(*most);
        }
    }
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_cached_key(|&index| {
        let (finding, agreed) = (&findings[index], agreement[index]);
        let behaviour = finding.behaviour();
        let together = behaviour.map_or(agreed, |behaviour| most_agreed[behaviour]);
        (
            tier(finding),
            (Reverse(together), behaviour.is_none(), behaviour),
            (Reverse(agreed), finding.place().is_none(), finding.place()),
            &finding.id,
        )
    });
    let mut unranked: Vec<Option<Merged>> = findings.drain(..).map(Some).collect();
    findings.extend(order.iter().filter_map(|&index| unranked[index].take()));
}
