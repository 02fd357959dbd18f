//! A finding's JSON form. `severity`, `confirmed` and each source's `record` and `index` are fixed.

use serde::{Serialize, Serializer};

use super::{Age, FindingState, Merged, Scope, Source, Trust};
use crate::contract::Place;

#[derive(Serialize)]
struct MergedJson<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    earlier_ids: &'a [String],
    severity: &'a str,
    confirmed: bool,
    holds: bool,
    scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    since_last_push: Option<Age>,
    path: Option<&'a str>,
    line: Option<u32>,
    end_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    evidence: &'a str,
    limitations: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    behaviour: Option<&'a str>,
    reviewers: Vec<String>,
    sources: Vec<&'a Source>,
}

impl Serialize for Merged {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let said = &self.lead.said;
        let lines = self.place().and_then(|place| place.lines);
        MergedJson {
            id: &self.id,
            earlier_ids: &self.earlier_ids,
            severity: self.severity.as_str(),
            confirmed: self.confirmed,
            holds: self.holds,
            scope: self.scope,
            since_last_push: self.age,
            path: self.place().map(|place| &*place.path),
            line: lines.map(|lines| lines.0),
            end_line: lines.map(|lines| lines.1),
            title: said.title.as_deref(),
            evidence: &said.evidence,
            limitations: &said.limitations,
            behaviour: self.behaviour(),
            reviewers: self.reviewers(),
            sources: self.sources().collect(),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct SourceJson<'a> {
    record: &'a str,
    index: usize,
    id: &'a str,
    reviewer: &'a str,
    trust: Trust,
    source_reviewer: &'a str,
    state: FindingState,
    stale: bool,
    severity: &'a str,
    confirmed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dissents: bool,
    place: Option<String>,
    evidence: &'a str,
    limitations: &'a str,
    #[serde(flatten)]
    extras: Extras<'a>,
}

/// The keys that a reviewer may leave out.
struct Extras<'a>(&'a Source);

impl Serialize for Extras<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let said = &self.0.said;
        let extras = [
            ("title", &said.title),
            ("severity_original", &said.severity_original),
            ("confidence", &said.confidence),
            ("rule", &said.rule),
            ("behaviour", &said.behaviour),
            ("check", &said.check),
            ("suggested_fix", &said.suggested_fix),
            ("patch", &said.patch),
            ("artifact", &said.artifact),
            ("commit", &self.0.origin.commit),
        ];
        serializer.collect_map(extras.into_iter().filter(|(_, value)| value.is_some()))
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SourceJson {
            record: &self.origin.record,
            index: self.index,
            id: &self.id,
            reviewer: &self.origin.reviewer.name,
            trust: self.origin.reviewer.trust,
            source_reviewer: &self.said.source_reviewer,
            state: self.state,
            stale: self.origin.stale,
            severity: self.severity.as_str(),
            confirmed: self.confirmed,
            dissents: self.dissents,
            place: self.said.place.as_ref().map(Place::to_string),
            evidence: &self.said.evidence,
            limitations: &self.said.limitations,
            extras: Extras(self),
        }
        .serialize(serializer)
    }
}
