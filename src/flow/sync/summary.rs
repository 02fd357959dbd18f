//! What a run found and did.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::gate::{Decision, Judgement, Reason};
use crate::harness::Event;
use crate::repo::ObjectId;
use crate::report::defuse;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    #[serde(rename = "pull_requests", serialize_with = "values")]
    pub pulls: BTreeMap<u64, PullSummary>,
    /// Those that are new in this run.
    pub events: Vec<Event>,
    /// What was left undone for a reason that is no error.
    pub notes: Vec<String>,
    /// What went wrong, apart from any one open pull request.
    pub errors: Vec<String>,
    /// How long it is until comments and merges that were held back can be made.
    #[serde(skip)]
    pub postponed: Option<Duration>,
}

#[derive(Debug, Default, Serialize)]
pub struct PullSummary {
    pub number: u64,
    pub branch: String,
    pub head: String,
    pub base: String,
    pub url: String,
    /// `None` after an error, and for one that was not open.
    pub verdict: Option<Decision>,
    pub headline: String,
    pub reasons: Vec<Reason>,
    /// The reviewers to run on it; none for a fork or a draft.
    pub due_reviewers: Vec<String>,
    /// Why the bot has not merged it, although the policy and the verdict allow that.
    pub held: Option<String>,
    pub did: Vec<Did>,
    pub error: Option<String>,
    /// What the verdict rests on, if the pull request is gated.
    #[serde(skip)]
    pub evidence: Option<EvidenceRef>,
    /// Only with `Options::keep_judgements`.
    #[serde(skip)]
    pub judgement: Option<Judgement>,
}

/// An evidence ref as a run saw it.
#[derive(Debug, Clone)]
pub struct EvidenceRef {
    pub name: String,
    pub tip: Option<ObjectId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Did {
    Opened,
    AttachedRecords,
    Commented,
    SetStatus,
    UpdatedBranch,
    Retargeted,
    Closed,
    Queued,
    Merged,
    UpdatedHarness,
    ArchivedEvidence,
}

impl Did {
    pub fn words(self) -> &'static str {
        match self {
            Self::Opened => "opened it",
            Self::AttachedRecords => "attached records",
            Self::Commented => "wrote the comment",
            Self::SetStatus => "set the status",
            Self::UpdatedBranch => "updated its branch",
            Self::Retargeted => "changed its base",
            Self::Closed => "closed it, as its head was already merged",
            Self::Queued => "queued it",
            Self::Merged => "merged it",
            Self::UpdatedHarness => "updated the harness",
            Self::ArchivedEvidence => "archived its evidence",
        }
    }
}

impl PullSummary {
    /// The verdict, or `error`; empty for one that was not judged.
    pub fn word(&self) -> String {
        match (self.verdict, &self.error) {
            (_, Some(_)) => "error".into(),
            (verdict, None) => verdict
                .map(|verdict| verdict.to_string())
                .unwrap_or_default(),
        }
    }

    /// What was found and done, in a sentence or three.
    pub fn outcome(&self) -> String {
        let did: Vec<_> = self.did.iter().map(|did| did.words()).collect();
        let sentences = [
            Some(self.headline.clone()).filter(|headline| !headline.is_empty()),
            (!did.is_empty()).then(|| format!("Countersign {}", did.join(", "))),
            self.held.as_ref().map(|why| format!("Not merged: {why}")),
        ];
        let sentences = sentences
            .iter()
            .flatten()
            .map(|it| format!("{}.", it.trim_end_matches('.')));
        sentences.collect::<Vec<_>>().join(" ")
    }
}

impl Summary {
    /// For a terminal or a log.
    pub fn text(&self) -> String {
        let pulls = self
            .pulls
            .values()
            .map(|pull| format!("#{} {}: {}", pull.number, pull.branch, pull.outcome()));
        let errors = self.errors.iter().map(|error| format!("Error: {error}"));
        let lines = pulls.chain(self.notes.iter().cloned()).chain(errors);
        let text: String = lines.map(|line| defuse::line(&line) + "\n").collect();
        if text.is_empty() {
            "No pull request is open.\n".into()
        } else {
            text
        }
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty() || self.pulls.values().any(|pull| pull.error.is_some())
    }

    pub fn that(&self, did: Did) -> impl Iterator<Item = &PullSummary> {
        self.pulls
            .values()
            .filter(move |pull| pull.did.contains(&did))
    }
}

fn values<S: Serializer>(pulls: &BTreeMap<u64, PullSummary>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(pulls.values())
}
