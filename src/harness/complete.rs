//! Completing a feature: the one edit that `land`, the hook and `sync` all make.

use jiff::civil::DateTime;

use super::log::{Kind, Line};
use super::refusal::{Refusal, RefusalCode};
use super::{features, state};
use crate::gate::WaiverView;
use crate::gate::policy::HarnessPolicy;

pub const PAST_GATE_CODE: &str = "MERGED_PAST_GATE";
pub const PAST_GATE: Kind = Kind::Warning(PAST_GATE_CODE);

/// One of the three files that a landing edits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Part {
    FeatureList,
    State,
    EventLog,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::FeatureList, Self::State, Self::EventLog];

    /// `None` in a layout without this file.
    pub fn path(self, policy: &HarnessPolicy) -> Option<&str> {
        let path = match self {
            Self::FeatureList => &policy.feature_list,
            Self::State => &policy.state,
            Self::EventLog => &policy.event_log,
        };
        (!path.is_empty()).then_some(path)
    }

    /// The parts that the layout has, each with its path.
    pub fn paths(policy: &HarnessPolicy) -> impl Iterator<Item = (Self, &str)> {
        let parts = Self::ALL.into_iter();
        parts.filter_map(|part| Some((part, part.path(policy)?)))
    }

    pub fn at(policy: &HarnessPolicy, path: &str) -> Option<Self> {
        let mut parts = Self::ALL.into_iter();
        parts.find(|part| part.path(policy) == Some(path))
    }

    /// Whether the layout has this file even while it is missing. A policy that moves the list
    /// and is silent about this file does not ask for it.
    fn is_expected(self, policy: &HarnessPolicy) -> bool {
        let usual = HarnessPolicy::default();
        let path = self.path(policy);
        path.is_some() && (path != self.path(&usual) || policy.feature_list == usual.feature_list)
    }
}

/// The harness's bytes. `None` is a file that does not exist.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Files {
    pub feature_list: Option<Vec<u8>>,
    pub state: Option<Vec<u8>>,
    pub event_log: Option<Vec<u8>>,
    /// The JSON Schema that the policy names.
    pub schema: Option<Vec<u8>>,
}

impl Files {
    pub fn get(&self, part: Part) -> Option<&[u8]> {
        match part {
            Part::FeatureList => self.feature_list.as_deref(),
            Part::State => self.state.as_deref(),
            Part::EventLog => self.event_log.as_deref(),
        }
    }

    pub fn set(&mut self, part: Part, bytes: Option<Vec<u8>>) {
        match part {
            Part::FeatureList => self.feature_list = bytes,
            Part::State => self.state = bytes,
            Part::EventLog => self.event_log = bytes,
        }
    }

    /// Whether there is a harness at all.
    pub fn exist(&self) -> bool {
        self.feature_list.is_some() || self.state.is_some()
    }

    pub fn active(&self) -> Vec<String> {
        state::active_subagents(self.state.as_deref().unwrap_or_default())
    }

    /// Whether `id` is a feature's: active, or in the list, or perhaps in a list that is broken.
    pub fn know(&self, id: &str) -> bool {
        let list = self.feature_list.as_deref();
        self.active().iter().any(|active| active == id)
            || list.is_some_and(|list| features::lists(list, id))
    }

    /// The log with `line` at its end; `None` where the layout keeps no log.
    pub fn log_with(&self, policy: &HarnessPolicy, line: Line, time: DateTime) -> Option<Vec<u8>> {
        let log = self.event_log.as_deref();
        let kept = log.is_some() || (self.exist() && Part::EventLog.is_expected(policy));
        kept.then(|| line.append_to(log.unwrap_or_default(), time))
    }
}

/// The change whose feature is to be completed.
#[derive(Debug, Clone, Copy)]
pub struct Completion<'a> {
    /// The subagent.
    pub id: &'a str,
    /// The entry's whole id, name or description, where `id` does not select it.
    pub feature: Option<&'a str>,
    /// `None` for a feature that has no branch.
    pub branch: Option<&'a str>,
    pub head: &'a str,
    pub waivers: &'a [WaiverView],
    pub time: DateTime,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Completed {
    pub files: Files,
    pub description: Option<String>,
}

/// Marks the feature as done, takes the subagent off the active list and logs FEATURE_COMPLETE.
pub fn complete(
    policy: &HarnessPolicy,
    files: &Files,
    change: &Completion,
) -> Result<Completed, Refusal> {
    let (list, description) =
        mark_done(policy, files, change).map_err(|why| why.in_file(&policy.feature_list))?;
    let state = deactivate(policy, files, change.id).map_err(|why| why.in_file(&policy.state))?;
    let mut details = match change.branch {
        Some(branch) => format!("merged {branch}"),
        None => "no branch to merge".to_owned(),
    };
    for WaiverView { id, by, reason, .. } in change.waivers {
        details += &format!("; {id} waived by {}: {reason}", by.name);
    }
    let line = Line {
        kind: Kind::Complete,
        id: change.id,
        head: change.head,
        details: &details,
    };
    let files = Files {
        feature_list: Some(list),
        state,
        event_log: files.log_with(policy, line, change.time),
        schema: files.schema.clone(),
    };
    Ok(Completed { files, description })
}

/// Logs that the change was merged although the gate did not pass it. Nothing else changes.
pub fn warn_past_gate(
    policy: &HarnessPolicy,
    files: &Files,
    change: &Completion,
    why: &str,
) -> Files {
    let branch = change.branch.unwrap_or(change.id);
    let line = Line {
        kind: PAST_GATE,
        id: change.id,
        head: change.head,
        details: &format!("{branch} was merged without a pass: {why}"),
    };
    Files {
        event_log: files.log_with(policy, line, change.time),
        ..files.clone()
    }
}

fn mark_done(
    policy: &HarnessPolicy,
    files: &Files,
    change: &Completion,
) -> Result<(Vec<u8>, Option<String>), Refusal> {
    let Some(list) = &files.feature_list else {
        let next = "Add it, or name the list with `harness.feature_list` in the policy.";
        let problem = "there is no such file".to_owned();
        return Err(Refusal::new(RefusalCode::FeatureNotFound, problem, next));
    };
    let (list, description) = features::mark_done(list, change.id, change.feature)?;
    if let Some(path) = &policy.schema {
        let schema = files.schema.as_deref().ok_or_else(|| {
            let next = "Add it, or correct `harness.schema` in the policy.";
            Refusal::invalid(format!("its schema {path} is missing"), next)
        })?;
        features::check_schema(&list, schema, path)?;
    }
    Ok((list, description))
}

fn deactivate(policy: &HarnessPolicy, files: &Files, id: &str) -> Result<Option<Vec<u8>>, Refusal> {
    let not_active = |problem, next| Err(Refusal::new(RefusalCode::NotActive, problem, next));
    match &files.state {
        Some(state) if files.active().iter().any(|active| active == id) => {
            Ok(Some(state::without(state, |active| active == id)))
        }
        Some(_) => not_active(
            format!("{id:?} is not in `active_subagents`"),
            "If the subagent is yours, list it: `active_subagents: [ID]`.",
        ),
        None if Part::State.is_expected(policy) => not_active(
            "there is no such file".to_owned(),
            "Add it, or set `harness.state = \"\"` in the policy.",
        ),
        None => Ok(None),
    }
}
