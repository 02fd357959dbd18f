//! Completing a feature, as git objects: the one function behind `land`, the hook and `sync`.

use anyhow::Result;
use gix::bstr::BStr;
use jiff::ZonedDateTime;
use jiff::civil::DateTime;

use super::failure::Failure;
use super::message::landings_of;
use crate::flow::check::Checked;
use crate::gate::policy::HarnessPolicy;
use crate::gate::{Code, Decision, Policy, WaiverView};
use crate::harness::log::{Kind, Line};
use crate::harness::{self, Completion, Event, EventKind, Files, Part, Refusal};
use crate::repo::{Leaf, ObjectId, Repo};
use crate::report;

/// A judged change, as far as its landing goes.
#[derive(Debug, Clone)]
pub struct Landing {
    /// The subagent.
    pub id: String,
    /// The entry's whole id, name or description, where `id` does not select it.
    pub feature: Option<String>,
    /// `None` for a feature that has no branch.
    pub branch: Option<String>,
    pub head: ObjectId,
    pub base: String,
    pub pull_request: Option<u64>,
    pub waivers: Vec<WaiverView>,
    /// Why the gate did not pass it. Such a change is logged as a warning, and completes nothing.
    pub past_gate: Option<String>,
    /// What the event log shows. The same time gives the same bytes.
    pub time: DateTime,
    pub(super) is_gated: bool,
    /// A subagent has reported on it, so it is meant as a feature even if the harness knows of none.
    pub(super) has_result: bool,
}

impl Landing {
    /// `checked` is a judgement against the base as it was before the merge.
    pub fn of(checked: &Checked) -> Self {
        let Checked { case, judgement } = checked;
        let passes = judgement.verdict.decision() == Decision::Pass;
        Self {
            id: case.harness.id.clone(),
            feature: None,
            branch: Some(case.change.subject.branch.clone()),
            head: case.head,
            base: case.change.subject.base.clone(),
            pull_request: case.forge.as_ref().map(|forge| forge.number),
            waivers: judgement.waivers.clone(),
            past_gate: (!passes).then(|| report::headline(judgement)),
            time: ZonedDateTime::now().datetime(),
            is_gated: !judgement.verdict.has(Code::NotGated),
            has_result: !case.evidence.results.is_empty(),
        }
    }

    pub(super) fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or(&self.id)
    }

    /// Whether the harness has a say. Any other change simply merges.
    pub(super) fn is_feature(&self, files: &Files) -> bool {
        let is_meant = || self.is_gated && (self.has_result || files.know(&self.id));
        self.feature.is_some() || (files.exist() && is_meant())
    }

    /// Whether the log shows it, which is all the record that an untracked harness has.
    pub(super) fn is_logged(&self, files: &Files) -> bool {
        let kinds = [Kind::Complete].into_iter();
        let warned = self.past_gate.as_ref().map(|_| harness::PAST_GATE);
        kinds.chain(warned).any(|kind| {
            let line = Line {
                kind,
                id: &self.id,
                head: &self.head.to_string(),
                details: "",
            };
            line.is_in(files.event_log.as_deref().unwrap_or_default())
        })
    }

    /// The commit in the history of `tip` that ended this landing.
    pub(super) fn commit_in(&self, repo: &Repo, tip: ObjectId) -> Result<Option<ObjectId>> {
        let mut landings = landings_of(repo, tip, self.head)?.into_iter();
        let own = landings.find(|landed| landed.is_of(&self.id));
        Ok(own.map(|landed| landed.commit))
    }

    /// What the landing makes of the harness.
    pub(super) fn edit(&self, layout: &HarnessPolicy, files: &Files) -> Result<Edit, Refusal> {
        let change = Completion {
            id: &self.id,
            feature: self.feature.as_deref(),
            branch: self.branch.as_deref(),
            head: &self.head.to_string(),
            waivers: &self.waivers,
            time: self.time,
        };
        let id = &self.id;
        if let Some(why) = &self.past_gate {
            return Ok(Edit {
                files: harness::warn_past_gate(layout, files, &change, why),
                subject: format!("Log that {id} was merged past the gate"),
                description: None,
            });
        }
        let done = harness::complete(layout, files, &change)?;
        let subject = match &done.description {
            Some(description) => format!("Complete {id}: {description}"),
            None => format!("Complete {id}"),
        };
        Ok(Edit {
            files: done.files,
            subject,
            description: done.description,
        })
    }

    pub(super) fn event(&self, kind: EventKind) -> Event {
        let (branch, head) = (self.branch.as_deref(), self.head.to_string());
        Event {
            pull_request: self.pull_request,
            ..Event::new(kind, &self.id, branch, &head, &self.base)
        }
    }

    /// What follows once `commit` is on the base branch. A merge past the gate needs a person.
    pub fn closing_event(&self, commit: ObjectId, description: Option<String>) -> Event {
        let kind = match self.past_gate {
            Some(_) => EventKind::Escalated,
            None => EventKind::Landed,
        };
        Event {
            commit: Some(commit.to_string()),
            description,
            code: (self.past_gate.as_ref()).map(|_| harness::PAST_GATE_CODE.to_owned()),
            message: self.past_gate.clone(),
            ..self.event(kind)
        }
    }

    /// The subagent's folder, which leaves the tree when its feature is complete.
    pub(super) fn folder(&self, layout: &HarnessPolicy) -> Option<String> {
        layout.folder(&self.id).filter(|_| self.past_gate.is_none())
    }
}

pub(super) struct Edit {
    pub files: Files,
    pub subject: String,
    pub description: Option<String>,
}

pub enum Update {
    /// There is no harness, the change is no feature, or it has been dealt with.
    Nothing,
    Committed {
        commit: ObjectId,
        message: String,
        events: Vec<Event>,
    },
    Refused {
        refusal: Refusal,
        events: Vec<Event>,
    },
}

/// Builds the commit that completes `landing` on top of `onto`, which holds its code. No ref moves.
pub fn harness_update(
    repo: &Repo,
    policy: &Policy,
    onto: ObjectId,
    landing: &Landing,
) -> Result<Update> {
    let layout = &policy.harness;
    let files = read_files(layout, |path| repo.file(onto, path))?;
    if !landing.is_feature(&files)
        || landing.is_logged(&files)
        || landing.commit_in(repo, onto)?.is_some()
    {
        return Ok(Update::Nothing);
    }
    let edit = match landing.edit(layout, &files) {
        Ok(edit) => edit,
        Err(refusal) => {
            let events = Failure::from(&refusal).events(landing, 1);
            return Ok(Update::Refused { refusal, events });
        }
    };
    let folder = landing.folder(layout);
    let tree = tree_with(repo, layout, repo.tree_of(onto)?, &edit.files, folder)?;
    let message = landing.last_message(&edit.subject);
    let commit = repo.commit_as_configured(tree, &[onto], &message)?;
    Ok(Update::Committed {
        commit,
        message,
        events: vec![landing.closing_event(commit, edit.description)],
    })
}

pub(super) fn read_files(
    layout: &HarnessPolicy,
    mut read: impl FnMut(&str) -> Result<Option<Vec<u8>>>,
) -> Result<Files> {
    let mut files = Files::default();
    for (part, path) in Part::paths(layout) {
        files.set(part, read(path)?);
    }
    files.schema = layout.schema.as_deref().map(read).transpose()?.flatten();
    Ok(files)
}

/// `tree` with the harness files that it tracks set to `files`, and without `folder`. A file that
/// it does not track is never added: a checkout would overwrite someone's ignored copy.
pub(super) fn tree_with(
    repo: &Repo,
    layout: &HarnessPolicy,
    tree: ObjectId,
    files: &Files,
    folder: Option<String>,
) -> Result<ObjectId> {
    let mut edits = Vec::new();
    for (part, path) in Part::paths(layout) {
        let tracked = repo.leaf_in(tree, path)?.filter(|leaf| leaf.is_file());
        if let Some((leaf, bytes)) = tracked.zip(files.get(part)) {
            let id = repo.write_blob(bytes)?;
            edits.extend((id != leaf.id).then_some((BStr::new(path), Some(Leaf { id, ..leaf }))));
        }
    }
    if let Some(folder) = &folder
        && repo.leaf_in(tree, folder)?.is_some()
    {
        edits.push((BStr::new(folder), None));
    }
    repo.edit_tree(tree, edits)
}
