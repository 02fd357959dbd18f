//! Where the reviewers of one finding differ. No side wins: each is shown.

use serde::Serialize;

use super::{Merged, Source, summary};

#[derive(Debug, Clone, Serialize)]
pub struct Disagreement {
    /// The finding's id.
    pub finding: String,
    pub place: Option<String>,
    pub kind: DisagreementKind,
    pub positions: Vec<Position>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DisagreementKind {
    /// One says that what another reports is no defect.
    Contradiction,
    Severity,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub reviewer: String,
    pub severity: String,
    pub confirmed: bool,
    /// Why it is no defect, from a reviewer who says so.
    pub objection: Option<String>,
}

impl Disagreement {
    pub(super) fn within(merged: &Merged) -> Option<Self> {
        let kind = if merged.sources().any(|source| source.dissents) {
            DisagreementKind::Contradiction
        } else if merged.sources().any(|s| s.severity != merged.severity) {
            DisagreementKind::Severity
        } else {
            return None;
        };
        let mut positions: Vec<Position> = merged.sources().map(Position::of).collect();
        positions.sort();
        positions.dedup();
        positions.sort_by_key(|position| position.objection.is_some());
        Some(Self {
            finding: merged.id.clone(),
            place: merged.place().map(ToString::to_string),
            kind,
            positions,
        })
    }
}

impl Position {
    fn of(source: &Source) -> Self {
        Self {
            reviewer: source.name(),
            severity: source.severity.to_string(),
            confirmed: source.confirmed,
            objection: source.dissents.then(|| summary(&source.said)),
        }
    }
}
