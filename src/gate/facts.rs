//! What the edges gather for the gate.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Evidence, Policy};

/// All that the gate knows about a change.
pub struct Facts<'a> {
    pub change: &'a Change,
    pub policy: &'a Policy,
    pub evidence: &'a Evidence,
    /// By evidence id, the changed paths that each fresh record without fingerprints reviewed.
    pub matched: &'a BTreeMap<String, BTreeSet<String>>,
    pub harness: &'a HarnessFacts,
    /// It holds the commits of a gated branch, under another name.
    pub carries_gated_work: bool,
    /// The names and addresses on its commits.
    pub authors: &'a [String],
    pub forge: Option<&'a ForgeFacts>,
    /// `Judgement::remember` from earlier runs.
    pub remembered: &'a BTreeSet<String>,
}

impl Facts<'_> {
    /// What a suggested command needs, so that its evidence reaches whoever is judging.
    pub(super) fn push_flag(&self) -> &'static str {
        match self.forge {
            Some(forge) if !forge.from_fork => " --push",
            _ => "",
        }
    }
}

/// What only a forge knows about a pull request.
#[derive(Debug, Clone, Default)]
pub struct ForgeFacts {
    /// `owner/name`.
    pub repository: String,
    pub number: u64,
    pub author: String,
    pub from_fork: bool,
    /// The description; empty unless the author has write access.
    pub description: String,
    /// Its labels now, and those that the author removed: the author cannot switch quorum off.
    pub labels: Vec<String>,
    /// Comments by accounts with write access, other than our own review.
    pub comments: Vec<Comment>,
    /// The newest run of each check on the head, without our own.
    pub checks: Vec<ForgeCheck>,
    /// What branch protection requires, without our own.
    pub required_checks: Vec<String>,
    /// `Judgement::remember` from earlier runs. It can only make the verdict stricter.
    pub remembered: BTreeSet<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    /// Any writer can edit a comment, so an edited one no longer speaks for its account.
    pub edited: bool,
    /// It was written after we had reported on the present head, so that is what its author saw.
    pub on_present_head: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ForgeCheck {
    pub name: String,
    pub state: CheckState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckState {
    Passed,
    Skipped,
    /// Queued, running, or in a state that we do not know.
    Running,
    Failed,
}

/// What the harness says about a change.
#[derive(Debug, Clone, Default)]
pub struct HarnessFacts {
    /// The subagent id that the branch names.
    pub id: String,
    /// Every id in `active_subagents`.
    pub active: Vec<String>,
    /// What the change does to the harness that only a landing may do, a sentence each.
    pub tampering: Vec<String>,
}
