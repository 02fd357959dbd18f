//! The findings of all records, merged and ranked. Pure.

mod disagreement;
pub mod duplicates;
mod finding;
mod input;
mod json;
mod progress;
mod ranking;
mod records;
mod theme;
mod words;

use serde::Serialize;

pub use disagreement::{Disagreement, DisagreementKind, Position};
pub use finding::{Merged, Scope, Source, weight};
pub use input::{Entry, FindingState, Gap, GapKind, Raised, Reviewer, Standing, Trust};
pub use progress::{Age, Fixed, Progress};
pub use records::{RecordSummary, Remark, Usage, UsageTotal};
pub use theme::Theme;
pub use words::{clip, summary};

/// The merged review. Its text comes from records, so a report must defuse it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Review {
    /// Open findings, then waived ones, then those outside the change; each part worst first.
    pub findings: Vec<Merged>,
    /// `None` until a reviewer has reported on two versions of the change.
    pub since_last_push: Option<Progress>,
    pub disagreements: Vec<Disagreement>,
    pub open_questions: Vec<Remark>,
    pub fixes: Vec<Fix>,
    pub themes: Vec<Theme>,
    pub gaps: Vec<Gap>,
    pub records: Vec<RecordSummary>,
    pub usage: Usage,
    /// The steps or skills that reviewers recommend.
    pub recommended: Vec<Remark>,
}

/// A reviewer's own suggestion for an open finding.
#[derive(Debug, Clone, Serialize)]
pub struct Fix {
    /// The finding's id.
    pub finding: String,
    pub place: Option<String>,
    pub reviewer: String,
    pub text: Option<String>,
    /// A pointer to a proposed patch, which is never applied.
    pub patch: Option<String>,
}

/// Merges what the gate has sifted. The order of `entries` and `gaps` does not matter.
pub fn merge(entries: &[Entry<'_>], mut gaps: Vec<Gap>) -> Review {
    let mut entries: Vec<&Entry> = entries.iter().collect();
    entries.sort_by_cached_key(|entry| {
        let ids: Vec<&str> = entry.findings.iter().map(|raised| &*raised.id).collect();
        let recorded_at = entry.record.extension.recorded_at;
        (entry.reviewer, recorded_at, entry.name, ids)
    });
    gaps.sort();
    gaps.dedup();

    let mut findings = ranking::present(&entries);
    let since_last_push = progress::compare(&entries, &mut findings);
    let themes = theme::find(&mut findings);
    let open = || findings.iter().filter(|f| f.scope == Scope::Open);
    Review {
        since_last_push,
        disagreements: open().filter_map(Disagreement::within).collect(),
        open_questions: records::remarks(&entries, |record| &record.open_questions),
        fixes: open().filter_map(fix).collect(),
        themes,
        gaps,
        records: entries
            .iter()
            .map(|entry| RecordSummary::of(entry))
            .collect(),
        usage: Usage::of(&entries),
        recommended: records::remarks(&entries, |record| record.extension.next_step.as_slice()),
        findings,
    }
}

/// One fix for each finding; the other reviewers' stay with their own words.
fn fix(merged: &Merged) -> Option<Fix> {
    let suggests = |source: &&Source| {
        !source.dissents && (source.said.suggested_fix.is_some() || source.said.patch.is_some())
    };
    let source = merged.sources().find(suggests)?;
    Some(Fix {
        finding: merged.id.clone(),
        place: source.said.place.as_ref().map(ToString::to_string),
        reviewer: source.name(),
        text: source.said.suggested_fix.clone(),
        patch: source.said.patch.clone(),
    })
}
