//! The verdict in words: whether it can merge, why not, and who must do what.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::defuse;
use super::text::{count, tally};
use crate::gate::{Actor, Code, Decision, Judgement, Reason};
use crate::review::{Merged, Scope, clip};

/// The most that a commit status takes.
const HEADLINE_CHARS: usize = 140;

/// One reason, or all those of one code that are findings.
pub(super) struct Cause<'a> {
    pub reason: &'a Reason,
    /// Empty unless it sums up findings.
    pub findings: Vec<&'a Merged>,
}

/// The reasons, worst first, with those that only repeat a finding summed up.
pub(super) fn causes(judgement: &Judgement) -> Vec<Cause<'_>> {
    let findings = &judgement.review.findings;
    let holding = findings.iter().enumerate().filter(|(_, f)| f.holds);
    let mut by_id = HashMap::<&str, Vec<usize>>::default();
    for (index, merged) in holding {
        for id in merged.holding_ids() {
            by_id.entry(id).or_default().push(index);
        }
    }
    let (mut causes, mut positions) = (Vec::new(), BTreeMap::new());
    let mut counted = HashSet::default();
    for reason in judgement.verdict.reasons() {
        let alone = Cause {
            reason,
            findings: Vec::new(),
        };
        let id = reason.id.as_deref().filter(|_| is_finding(reason.code));
        let Some(members) = id.and_then(|id| by_id.get_mut(id)) else {
            causes.push(alone);
            continue;
        };
        let uncounted = members.drain(..).filter(|&index| counted.insert(index));
        let mut members: Vec<&Merged> = uncounted.map(|index| &findings[index]).collect();
        if !members.is_empty() {
            let position = *positions.entry(reason.code).or_insert_with(|| {
                causes.push(alone);
                causes.len() - 1
            });
            causes[position].findings.append(&mut members);
        }
    }
    causes
}

pub(super) fn is_finding(code: Code) -> bool {
    noun(code).is_some()
}

fn noun(code: Code) -> Option<&'static str> {
    match code {
        Code::ConfirmedFinding => Some("confirmed finding"),
        Code::UnverifiedFinding => Some("unverified risk"),
        Code::UnrankedSeverity => Some("unranked finding"),
        _ => None,
    }
}

impl Cause<'_> {
    /// A few words, none of them from a record.
    fn label(&self) -> String {
        match noun(self.reason.code) {
            Some(noun) if !self.findings.is_empty() => count(self.findings.len(), noun),
            _ if self.reason.code == Code::SelfReported => "self-reported".to_owned(),
            _ => (self.reason.code.to_string().to_lowercase()).replace('_', " "),
        }
    }

    pub fn why(&self) -> String {
        if self.findings.is_empty() {
            return self.reason.message.clone();
        }
        let severities = self.findings.iter().map(|merged| &merged.severity);
        format!("{} ({})", self.label(), tally(severities))
    }

    /// Whether it sums up findings that were all made on earlier content.
    fn may_be_fixed(&self) -> bool {
        let mut sources = self.findings.iter().flat_map(|merged| merged.sources());
        !self.findings.is_empty() && sources.all(|source| source.origin.stale)
    }

    pub fn next(&self) -> &str {
        match self.reason.code {
            _ if self.findings.is_empty() => &self.reason.next,
            _ if self.may_be_fixed() => "The code has changed since: have it reviewed again.",
            Code::ConfirmedFinding => "Fix the code, then have the change reviewed again.",
            _ => "Fix the code and have it reviewed again, or have a maintainer waive it.",
        }
    }

    pub fn who(&self) -> &'static str {
        match self.reason.who {
            _ if self.reason.effect == Decision::Pass => "Note",
            Actor::Author => "Author",
            Actor::Reviewer => "Reviewer",
            Actor::Maintainer => "Maintainer",
            Actor::Nobody => "Pending",
        }
    }
}

/// The verdict and its causes on one line, short enough for a commit status.
pub fn headline(judgement: &Judgement) -> String {
    headline_of(judgement, &causes(judgement))
}

pub(super) fn headline_of(judgement: &Judgement, causes: &[Cause]) -> String {
    let decision = judgement.verdict.decision();
    let verdict = match (decision, judgement.report_only) {
        (Decision::Pass, false) => "Passed",
        (Decision::Wait, false) => "Waiting",
        (Decision::Block, false) => "Blocked",
        (Decision::Pass, true) => "Report only, would pass",
        (Decision::Wait, true) => "Report only, would wait",
        (Decision::Block, true) => "Report only, would block",
    };
    let deciding = causes.iter().filter(|c| c.reason.effect == decision);
    let mut labels: Vec<String> = deciding.map(Cause::label).collect();
    labels.dedup();
    if decision == Decision::Pass {
        let findings = judgement.review.findings.iter();
        match findings.filter(|f| f.scope == Scope::Open).count() {
            0 if labels.is_empty() => labels.push("no open findings".to_owned()),
            0 => {}
            open => labels.push(format!("{}, none blocking", count(open, "finding"))),
        }
        if !judgement.waivers.is_empty() {
            labels.push(count(judgement.waivers.len(), "waiver"));
        }
    }
    clip(&format!("{verdict}: {}", labels.join(", ")), HEADLINE_CHARS).into_owned()
}

/// The one thing to do now.
pub fn next_step(judgement: &Judgement) -> String {
    next_step_of(judgement, &causes(judgement), false)
}

pub(super) fn next_step_of(judgement: &Judgement, causes: &[Cause], on_forge: bool) -> String {
    let obstacles = || causes.iter().filter(|c| c.reason.effect != Decision::Pass);
    let actionable = obstacles()
        .filter(|cause| cause.reason.who != Actor::Nobody)
        .min_by_key(|cause| cause.may_be_fixed());
    match (actionable.or(obstacles().next()), &judgement.change) {
        (Some(cause), _) => cause.next().to_owned(),
        (None, None) => "Nothing in these records stands in the way of a merge.".to_owned(),
        (None, Some(_)) if on_forge || judgement.verdict.has(Code::NotGated) => {
            "It is ready to merge.".to_owned()
        }
        (None, Some(change)) => format!("Run `countersign land {}`.", argument(&change.branch)),
    }
}

/// A branch name as it can be pasted into a shell.
pub(super) fn argument(branch: &str) -> String {
    let branch = defuse::line(branch);
    shlex::try_quote(&branch).map_or_else(|_| "BRANCH".to_owned(), String::from)
}
