//! The messages of a landing's commits, and the trailers by which it is known afterwards.

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::Landing;
use crate::gate::WaiverView;
use crate::repo::{ObjectId, Repo};
use crate::report::defuse::commit_message as inert;
use crate::review::clip;

const LANDED: &str = "Countersign-Landed: ";
const SUBAGENT: &str = "Countersign-Subagent: ";
const MERGE: &str = "Merge branch ";
const SUBJECT_CHARS: usize = 72;

impl Landing {
    /// `subject`, then what the history should remember of the verdict.
    fn message(&self, subject: &str) -> String {
        // A server reads the branch's name from a merge's subject, so that is never cut.
        let limit = if subject.starts_with(MERGE) {
            usize::MAX
        } else {
            SUBJECT_CHARS
        };
        format!("{}\n{}", clip(&inert(subject), limit), self.remarks())
    }

    /// A paragraph for each waiver, and one for a merge past the gate, each after a blank line.
    pub fn remarks(&self) -> String {
        let waived = |waiver: &WaiverView| {
            let WaiverView { id, by, reason, .. } = waiver;
            let lifted = &waiver.lifted;
            format!("{id} waived by {}: {reason} (it lifts: {lifted})", by.name)
        };
        let past_gate = (self.past_gate.iter()).map(|why| format!("Merged without a pass: {why}"));
        let paragraphs = past_gate.chain(self.waivers.iter().map(waived));
        paragraphs.map(|it| format!("\n{}\n", inert(&it))).collect()
    }

    pub(super) fn merge_subject(&self) -> String {
        format!("{MERGE}'{}' into {}", self.name(), self.base)
    }

    /// The message of a merge that a harness update follows.
    pub(super) fn merge_message(&self) -> String {
        self.message(&self.merge_subject())
    }

    /// The message of the commit that ends the landing.
    pub(super) fn last_message(&self, subject: &str) -> String {
        let (message, id) = (self.message(subject), inert(&self.id));
        format!("{message}\n{LANDED}{}\n{SUBAGENT}{id}\n", self.head)
    }
}

/// A commit that says it ends a landing. Anyone can write that, so it is no proof of a pass.
#[derive(Debug, Clone)]
pub struct Landed {
    pub commit: ObjectId,
    pub head: ObjectId,
    pub id: String,
}

impl Landed {
    pub(super) fn is_of(&self, id: &str) -> bool {
        self.id == inert(id)
    }
}

/// The landings in the history of `tip` and in none of `hidden`'s.
pub fn landed(repo: &Repo, tip: ObjectId, hidden: &[ObjectId]) -> Result<Vec<Landed>> {
    let mut found = Vec::new();
    for commit in repo.commits_beyond(tip, hidden)? {
        let object = repo.gix().find_commit(commit)?;
        // Any line counts: a forge that squashes our commit puts more text after its trailers.
        let mut lines = object.message_raw_sloppy().lines().peekable();
        while let Some(line) = lines.next() {
            let head = line.strip_prefix(LANDED.as_bytes());
            if let Some(head) = head.and_then(|hex| ObjectId::from_hex(hex.trim_ascii()).ok()) {
                let id = (lines.peek()).and_then(|line| line.strip_prefix(SUBAGENT.as_bytes()));
                let id = id.unwrap_or_default().to_str_lossy().into_owned();
                found.push(Landed { commit, head, id });
            }
        }
    }
    Ok(found)
}

/// The landings of `head` in the history of `tip`. Two empty branches can share a head.
pub(super) fn landings_of(repo: &Repo, tip: ObjectId, head: ObjectId) -> Result<Vec<Landed>> {
    let older = repo.known_commit(&head.to_string());
    let mut found = landed(repo, tip, older.as_slice())?;
    found.retain(|landed| landed.head == head);
    Ok(found)
}

/// Whether the history of `tip` has dealt with `head`: completed it, or warned of it.
pub fn is_completed(repo: &Repo, tip: ObjectId, head: ObjectId) -> Result<bool> {
    Ok(!landings_of(repo, tip, head)?.is_empty())
}
