//! Ballots and waivers: the small documents that reviewers and maintainers sign.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{ItemKind, Vote};
use crate::contract::Subject;
use crate::digest::short_id;

/// The version of both formats. Each has its own key for it, so neither can pass for the other.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub enum Format {
    #[default]
    #[serde(rename = "1")]
    One,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ballot {
    pub countersign_ballot: Format,
    pub subject: Subject,
    /// See `roster_digest`.
    pub roster: String,
    pub reviewer: String,
    pub vote: Vote,
    pub reason: String,
    /// The ids of the reviewer's own records on this content.
    pub records: Vec<String>,
    /// The concerns that this reviewer holds to be answered.
    pub resolves: Vec<String>,
    pub cast_at: Timestamp,
}

impl Ballot {
    /// A request for changes is a concern, which others can name only once it has been made.
    pub fn concern(&self) -> Option<String> {
        let id = || short_id(&[&self.reviewer, &self.reason, &self.cast_at.to_string()]);
        (self.vote == Vote::RequestChanges).then(id)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub countersign_waiver: Format,
    pub subject: Subject,
    /// The findings and reasons that it lifts.
    pub ids: Vec<String>,
    pub reason: String,
    /// A claim; with a signature, the policy's name for the key is used.
    pub by: String,
}

/// What a JSON file is meant to be. Anything unclear is a record, to be quarantined as one.
pub fn kind_of(bytes: &[u8]) -> ItemKind {
    #[derive(Default, Deserialize)]
    struct Marks {
        countersign_ballot: Option<IgnoredAny>,
        countersign_waiver: Option<IgnoredAny>,
    }
    let marks: Marks = serde_json::from_slice(bytes).unwrap_or_default();
    match (marks.countersign_ballot, marks.countersign_waiver) {
        (Some(_), None) => ItemKind::Ballot,
        (None, Some(_)) => ItemKind::Waiver,
        _ => ItemKind::Record,
    }
}
