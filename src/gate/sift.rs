//! Each record set against the change: whose it is, whether it is in scope, and whether it is fresh.

use std::collections::BTreeSet;

use super::evidence::Read;
use super::identity::Identity;
use super::{Facts, Item, Origin, Policy};
use crate::contract::{Record, Status, Subject, fold};
use crate::review::Trust;

pub(super) struct Sifted<'a> {
    pub item: &'a Item,
    pub record: &'a Record,
    pub who: Identity<'a>,
    /// All that it reviewed is as it was.
    pub fresh: bool,
    /// The paths that it reviewed.
    pub paths: BTreeSet<&'a str>,
    /// Whether it may count in the change's favour.
    pub vouches: bool,
}

impl<'a> Sifted<'a> {
    /// With no change to hold it against, a record is taken as fresh.
    pub fn alone(read: &'a Read<Record>, policy: &'a Policy) -> Self {
        Self::with_subject(read, policy, None)
    }

    fn with_subject(read: &'a Read<Record>, policy: &'a Policy, subject: Option<&Subject>) -> Self {
        let who = Identity::of(read, policy, subject);
        let paths = match &read.body.extension.fingerprints {
            Some(fingerprints) => fingerprints.keys().map(String::as_str).collect(),
            None => read
                .body
                .snapshot
                .files()
                .iter()
                .map(|file| file.path.as_str())
                .collect(),
        };
        Self {
            item: &read.item,
            record: &read.body,
            vouches: who.doubt.is_none() && read.body.status == Status::Completed,
            who,
            fresh: true,
            paths,
        }
    }

    /// The records that are about this change.
    pub fn all(facts: &Facts<'a>) -> impl Iterator<Item = Self> {
        let in_scope = facts
            .evidence
            .records
            .iter()
            .filter(|read| other_task(read, facts).is_none());
        in_scope.map(|read| Self::against(read, facts))
    }

    fn against(read: &'a Read<Record>, facts: &Facts<'a>) -> Self {
        let mut sifted = Self::with_subject(read, facts.policy, Some(&facts.change.subject));
        if let Some(fingerprints) = &read.body.extension.fingerprints {
            sifted.fresh = fingerprints.iter().all(|(path, reviewed)| {
                facts.policy.ignores(path) || facts.change.fingerprint(path) == Some(reviewed)
            });
            // A record of checks alone lists no path, and is about the whole content that they ran on.
            if let Some(subject) = sifted.subject().filter(|_| fingerprints.is_empty()) {
                sifted.fresh = subject.content == facts.change.subject.content;
            }
        } else if let Some(matched) = facts.matched.get(&read.item.id) {
            sifted.paths = matched.iter().map(String::as_str).collect();
        } else {
            sifted.fresh = false;
        }
        // A fork cannot have earned what was attached to our branches.
        sifted.vouches &=
            !(sifted.is_borrowed() && facts.forge.is_some_and(|forge| forge.from_fork));
        sifted
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(self.item.origin, Origin::Borrowed { .. })
    }

    pub fn is_self_reported(&self) -> bool {
        self.who.shown.trust == Trust::SelfReported
    }

    /// Whether it is a finished report on the present content by the policy's reviewer of this name.
    pub fn is_report_by(&self, name: &str) -> bool {
        self.fresh && self.vouches && !self.is_borrowed() && self.who.is(name)
    }

    pub fn subject(&self) -> Option<&'a Subject> {
        self.record.extension.subject.as_ref()
    }

    /// How messages name it: `record 1a2b3c4d by claude`.
    pub fn label(&self) -> String {
        format!("{} by {}", self.item.name, self.who.shown.name)
    }
}

/// The other task that a record is about, if it is not about this one.
pub(super) fn other_task<'a>(read: &'a Read<Record>, facts: &Facts<'_>) -> Option<&'a str> {
    if matches!(read.item.origin, Origin::Borrowed { .. }) {
        return None;
    }
    if let Some(subject) = &read.body.extension.subject {
        // A renamed branch keeps its records for as long as the edit is the same.
        let here = &facts.change.subject;
        let is_ours = subject.branch == here.branch || subject.content == here.content;
        return (!is_ours).then_some(&subject.branch);
    }
    // Launchers fill `task_id` freely, so only a name that is plainly a sibling's is another task.
    let task = read.body.task_id.rsplit('/').next().unwrap_or_default();
    let (theirs, ours) = (fold(task), fold(&facts.harness.id));
    let shape = |id: &str| id.replace(|c: char| c.is_ascii_digit(), "");
    let is_sibling = facts.harness.active.iter().any(|id| fold(id) == theirs)
        || (shape(&theirs) == shape(&ours) && shape(&ours) != ours && shape(&theirs) != theirs);
    (theirs != ours && is_sibling).then_some(&read.body.task_id)
}
