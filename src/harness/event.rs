//! What the policy's commands read on standard input, and the Action gives as outputs.

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// A subagent's failure that comes this often needs a person.
const RECURRING: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Landed,
    Failed,
    Escalated,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub version: u32,
    pub event: EventKind,
    /// The subagent.
    pub id: String,
    /// `None` for a feature that has no branch.
    pub branch: Option<String>,
    pub head: String,
    pub base: String,
    pub pull_request: Option<u64>,
    /// After a landing: the commit of the base branch that ends it.
    pub commit: Option<String>,
    /// After a landing: the feature's description.
    pub description: Option<String>,
    /// After a failure: its code, what is wrong, and the files in conflict.
    pub code: Option<String>,
    pub message: Option<String>,
    pub files: Vec<String>,
}

impl Event {
    /// An event with nothing yet about its outcome.
    pub fn new(event: EventKind, id: &str, branch: Option<&str>, head: &str, base: &str) -> Self {
        Self {
            version: VERSION,
            event,
            id: id.to_owned(),
            branch: branch.map(str::to_owned),
            head: head.to_owned(),
            base: base.to_owned(),
            pull_request: None,
            commit: None,
            description: None,
            code: None,
            message: None,
            files: Vec::new(),
        }
    }

    /// The escalation that follows this failure, if any. `failures` counts the subagent's distinct
    /// failures, this one included.
    pub fn escalation(&self, needs_person: bool, failures: usize) -> Option<Self> {
        (needs_person || failures >= RECURRING).then(|| Self {
            event: EventKind::Escalated,
            ..self.clone()
        })
    }
}
