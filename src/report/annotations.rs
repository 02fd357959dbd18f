//! Findings as notes on the lines of a diff.

use std::collections::BTreeMap;

use super::defuse;
use super::links::is_repository_path;
use super::text::listing;
use crate::contract::Rank;
use crate::gate::Judgement;
use crate::review::{Merged, Scope, clip, summary, weight};

/// A runner cuts a message at 4,096 characters, and a check run's title takes 255.
const MESSAGE_CHARS: usize = 4000;
const TITLE_CHARS: usize = 250;

/// A runner shows no more than this of each level for a step.
const COMMANDS_PER_LEVEL: usize = 10;

/// Plain text, already defused and within GitHub's limits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Annotation {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    pub level: Level,
    pub title: String,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Notice,
    Warning,
    Failure,
}

impl Level {
    /// As a check run names it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Notice => "notice",
            Self::Warning => "warning",
            Self::Failure => "failure",
        }
    }

    fn command(self) -> &'static str {
        match self {
            Self::Failure => "error",
            other => other.as_str(),
        }
    }

    fn of(merged: &Merged, judgement: &Judgement) -> Self {
        if merged.holds && !judgement.report_only {
            Self::Failure
        } else if merged.holds || weight(&merged.severity).0 >= Rank::Medium {
            Self::Warning
        } else {
            Self::Notice
        }
    }
}

/// An open finding that has a place in the head.
pub(super) struct OnDiff<'a> {
    pub merged: &'a Merged,
    pub path: &'a str,
    pub lines: Option<(u32, u32)>,
}

/// Worst first, whether confirmed or not.
pub(super) fn on_diff(judgement: &Judgement) -> Vec<OnDiff<'_>> {
    let findings = judgement.review.findings.iter();
    let present = findings.filter(|merged| merged.scope == Scope::Open && !merged.is_stale());
    let mut placed: Vec<OnDiff> = present
        .filter_map(|merged| {
            let place = merged.place().filter(|p| is_repository_path(&p.path))?;
            Some(OnDiff {
                merged,
                path: &place.path,
                lines: place.lines,
            })
        })
        .collect();
    placed.sort_by_key(|on| std::cmp::Reverse((on.merged.holds, weight(&on.merged.severity))));
    placed
}

/// Worst first. A finding about a whole file is put on its first line.
pub fn annotations(judgement: &Judgement) -> impl Iterator<Item = Annotation> {
    let placed = on_diff(judgement).into_iter();
    placed.map(|placed| Annotation::of(&placed, judgement))
}

impl Annotation {
    fn of(
        &OnDiff {
            merged,
            path,
            lines,
        }: &OnDiff,
        judgement: &Judgement,
    ) -> Self {
        let said = &merged.lead.said;
        let (start_line, end_line) = lines.unwrap_or((1, 1));
        let proof = if merged.confirmed {
            "confirmed"
        } else {
            "unverified"
        };
        let title = format!("{}, {proof}: {}", merged.severity, summary(said));
        let mut message = clip(&said.evidence, MESSAGE_CHARS / 2).into_owned();
        if let Some(fix) = &said.suggested_fix {
            message.extend(["\n\nSuggested fix: ", &clip(fix, MESSAGE_CHARS / 4)]);
        }
        let (limits, reviewers) = (clip(&said.limitations, 300), listing(merged.reviewers(), 4));
        let id = &merged.id;
        message.push_str(&format!("\n\nLimits: {limits}\nFrom {reviewers} ({id})"));
        Self {
            path: defuse::terminal(path),
            start_line,
            end_line,
            level: Level::of(merged, judgement),
            title: clip(&defuse::line(&title), TITLE_CHARS).into_owned(),
            message: clip(&defuse::terminal(&message), MESSAGE_CHARS).into_owned(),
        }
    }

    fn command(&self) -> String {
        let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        format!(
            "::{} file={},line={},endLine={},title={}::{}\n",
            self.level.command(),
            property(&self.path),
            self.start_line,
            self.end_line,
            property(&self.title),
            data(&self.message),
        )
    }
}

/// The annotations that a runner will show, as lines for its standard output.
pub fn workflow_commands(judgement: &Judgement) -> String {
    let mut issued = BTreeMap::<Level, usize>::new();
    let mut placed = on_diff(judgement);
    placed.retain(|on| {
        let issued = issued.entry(Level::of(on.merged, judgement)).or_default();
        *issued += 1;
        *issued <= COMMANDS_PER_LEVEL
    });
    let annotations = placed.iter().map(|on| Annotation::of(on, judgement));
    annotations.map(|annotation| annotation.command()).collect()
}
