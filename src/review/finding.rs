//! One defect, with everything that each reviewer said of it.

use std::iter;
use std::sync::Arc;

use serde::Serialize;

use super::{Age, FindingState, Reviewer};
use crate::contract::{Finding, Place, Rank, Severity};

#[derive(Debug, Clone)]
pub struct Merged {
    /// The id of the source that was raised first, so that a second reviewer does not change it.
    pub id: String,
    /// What it was called before its reviewer reworded it, the latest first.
    pub earlier_ids: Vec<String>,
    /// The highest that any source gives it.
    pub severity: Severity,
    pub confirmed: bool,
    /// Some source is a reason why the verdict is not a pass.
    pub holds: bool,
    pub scope: Scope,
    pub age: Option<Age>,
    /// The index of its theme in the review.
    pub theme: Option<usize>,
    /// The source with the most concrete evidence.
    pub lead: Box<Source>,
    pub others: Vec<Source>,
}

/// Findings merge only within one scope, so that a waived one never hides an open one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Open,
    Waived,
    OutsideChange,
}

/// One finding of one record.
#[derive(Debug, Clone)]
pub struct Source {
    pub origin: Arc<Origin>,
    pub index: usize,
    pub id: String,
    /// After the policy's cap.
    pub severity: Severity,
    pub confirmed: bool,
    pub state: FindingState,
    /// It says that what the other sources report is no defect.
    pub dissents: bool,
    pub said: Finding,
}

/// What the findings of one record have in common.
#[derive(Debug)]
pub struct Origin {
    pub record: String,
    pub reviewer: Reviewer,
    /// It reviewed earlier content, so its line numbers may not be the head's.
    pub stale: bool,
    /// The commit that it looked at, when the record says.
    pub commit: Option<String>,
    /// The first few pointers to its raw output.
    pub artifacts: Vec<String>,
}

/// Orders severities. A word that we cannot rank may mean anything, so it comes before medium.
pub fn weight(severity: &Severity) -> (Rank, bool) {
    match severity {
        Severity::Ranked(rank) => (*rank, false),
        Severity::Unranked(_) => (Rank::Medium, true),
    }
}

impl Source {
    /// The reviewer, and the name that the finding itself gives when that is another.
    pub fn name(&self) -> String {
        let (known, claimed) = (&self.origin.reviewer.name, &self.said.source_reviewer);
        if claimed.is_empty() || known.eq_ignore_ascii_case(claimed) {
            known.clone()
        } else {
            format!("{claimed} via {known}")
        }
    }

    fn voice(&self) -> (&str, &str) {
        (&self.origin.reviewer.name, &self.said.source_reviewer)
    }

    /// Higher for evidence that a reader can act on.
    pub(super) fn concreteness(&self) -> impl Ord + use<> {
        const ENOUGH: usize = 400;
        let said = &self.said;
        let is_code = |byte| matches!(byte, b'`' | b'_' | b'(' | b'=' | b'0'..=b'9');
        let words = said.evidence.split_ascii_whitespace();
        let specifics = words.filter(|word| word.bytes().any(is_code));
        (
            (!self.dissents, !self.origin.stale),
            (self.confirmed, said.check.is_some()),
            said.place.as_ref().map(|place| place.lines.is_some()),
            (specifics.take(6).count(), said.evidence.len().min(ENOUGH)),
        )
    }
}

impl Merged {
    /// The lead first.
    pub fn sources(&self) -> impl Iterator<Item = &Source> + Clone {
        iter::once(&*self.lead).chain(&self.others)
    }

    pub fn place(&self) -> Option<&Place> {
        self.lead.said.place.as_ref()
    }

    pub fn behaviour(&self) -> Option<&str> {
        self.sources().find_map(|s| s.said.behaviour.as_deref())
    }

    /// No reviewer has reported it on the present content.
    pub fn is_stale(&self) -> bool {
        self.lead.origin.stale
    }

    pub fn is_critical(&self) -> bool {
        self.severity == Severity::Ranked(Rank::Critical)
    }

    /// Those who report it, each once.
    pub fn reviewers(&self) -> Vec<String> {
        let agreeing = self.sources().filter(|source| !source.dissents);
        sorted_set(agreeing.map(Source::name))
    }

    /// The ids that a waiver must name to lift it.
    pub fn holding_ids(&self) -> Vec<&str> {
        let holding = self.sources().filter(|s| s.state == FindingState::Holds);
        sorted_set(holding.map(|source| &*source.id))
    }

    pub(super) fn agreement(&self) -> usize {
        let agreeing = self.sources().filter(|source| !source.dissents);
        sorted_set(agreeing.map(Source::voice)).len()
    }
}

fn sorted_set<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
