//! The extra key `countersign`: what the gate needs to know and the contract has no room for.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finding;
use crate::digest::Parts;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extension {
    /// The name that the policy knows the reviewer by.
    pub reviewer: Option<String>,
    pub role: Role,
    /// The findings come from a static analyser, which confirms them.
    pub analyser: bool,
    /// What the reviewer's command exited with, if it ran here and exited by itself.
    pub exit_code: Option<i32>,
    pub subject: Option<Subject>,
    pub recorded_at: Option<Timestamp>,
    /// The edits that this record reviewed. A large change is split over several records.
    pub fingerprints: Option<BTreeMap<String, Fingerprint>>,
    /// Findings with no place in the snapshot.
    pub unplaced_findings: Vec<Finding>,
    /// Ids of evidence whose failed checks or broken format this record clears.
    pub replaces: Vec<String>,
    /// Ids of this reviewer's earlier records on the same content, which must not go missing.
    pub follows: Vec<String>,
    /// What the metadata named, when that is not a verified route: half of one, or another model.
    pub observed_provider: Option<String>,
    pub observed_model: Option<String>,
    /// SHA-256 of each raw log, by artifact path. The logs themselves stay where they were made.
    pub artifact_sha256: BTreeMap<String, String>,
    /// The skill or step that the worker recommends next.
    pub next_step: Option<String>,
}

/// Whose usage a record counts as.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Worker,
    Parent,
}

/// What a record, ballot or waiver is about. A signature covers it, so none can be reused elsewhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    pub repository: String,
    pub base: String,
    pub branch: String,
    /// The commit that was looked at. A rebase changes it and leaves `content` as it was.
    pub head: String,
    pub content: Content,
}

/// One path's edit: its modes and its diff with context, without line numbers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Fingerprint(pub String);

/// The whole of a change's edits.
#[derive(Debug, Clone, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Content {
    /// A hash of every path's fingerprint.
    pub exact: String,
    /// The same with whitespace left out, which tells a fix from a mere push.
    pub substance: String,
}

/// `substance` is aligned without whitespace, so a rebase can move it while the edit stays the same.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.exact == other.exact
    }
}

impl Content {
    /// `edits` gives each path, in order, with its fingerprint and the hash of its substance, if any.
    pub fn of<'a>(
        edits: impl IntoIterator<Item = (&'a str, &'a Fingerprint, Option<&'a str>)>,
    ) -> Self {
        let (mut exact, mut substance) = (Parts::default(), Parts::default());
        for (path, fingerprint, meaning) in edits {
            exact.add(path).add(&fingerprint.0);
            if let Some(meaning) = meaning {
                substance.add(path).add(meaning);
            }
        }
        Self {
            exact: exact.finish(),
            substance: substance.finish(),
        }
    }
}
