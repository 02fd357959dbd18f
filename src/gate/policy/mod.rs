//! `countersign.toml`. The doc comments here are the descriptions in its JSON Schema.

mod globs;
mod key;
mod read;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

pub use globs::Globs;
pub use key::Key;
pub use read::PolicyError;

use crate::contract::{Rank, fold};
use crate::reviewers::{Kind, Tool};

pub const FILE_NAME: &str = "countersign.toml";

/// The branch prefixes that coding agents use.
pub const AGENT_PREFIXES: [&str; 7] = [
    "agent/",
    "subagent/",
    "claude/",
    "codex/",
    "copilot/",
    "cursor/",
    "worktree-",
];

/// Countersign's policy. It is always read from the base branch, and every key is optional.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The name that signatures are bound to. By default, `owner/name` of the remote `origin`.
    pub repository: Option<String>,
    pub gate: GatePolicy,
    pub checks: ChecksPolicy,
    /// The reviewers, by name.
    pub reviewers: BTreeMap<String, ReviewerPolicy>,
    /// The people who may sign waivers: a name and an SSH public key each.
    pub maintainers: BTreeMap<String, Key>,
    pub quorum: Option<QuorumPolicy>,
    pub merge: MergePolicy,
    pub comment: CommentPolicy,
    pub harness: HarnessPolicy,
    pub events: EventsPolicy,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GatePolicy {
    /// The branches to gate, in place of the usual agent prefixes. A branch that has evidence or
    /// names an active feature is gated whatever its name.
    pub branches: Option<Globs>,
    /// The lowest severity that stops a change.
    #[serde(deserialize_with = "read::in_any_case")]
    pub block_at: Rank,
    /// Paths that need no review.
    pub ignore: Globs,
    /// Paths that need a maintainer, besides the policy, workflows and hooks.
    pub guarded: Globs,
    /// Report the verdict, but stop nothing.
    pub report_only: bool,
    /// Keep raw logs in the evidence ref, where every reader of the repository can see them.
    pub publish_logs: bool,
}

impl Default for GatePolicy {
    fn default() -> Self {
        Self {
            branches: None,
            block_at: Rank::High,
            ignore: Globs::default(),
            guarded: Globs::default(),
            report_only: false,
            publish_logs: false,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChecksPolicy {
    /// Checks that must have passed: on a forge, its checks by name; elsewhere, a record's by command.
    pub required: Vec<String>,
    /// Shell commands that `record` runs on the change and `land` runs on the merged result.
    pub commands: Vec<String>,
    /// What a required check counts as when the forge skipped it.
    #[serde(deserialize_with = "read::in_any_case")]
    pub skipped: Skipped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Skipped {
    #[default]
    Wait,
    Pass,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewerPolicy {
    /// No change passes until this reviewer has reported on all of it.
    pub required: bool,
    /// The reviewer's SSH public key. With one, only records that it signed count.
    pub key: Option<Key>,
    /// The forge account that posts this reviewer's records as comments.
    pub login: Option<String>,
    /// A known agent, which gives `command`, `kind`, `provider` and `model` their defaults.
    #[serde(deserialize_with = "read::in_any_case")]
    pub tool: Option<Tool>,
    /// The shell command that `record` runs.
    pub command: Option<String>,
    /// The format that the command prints.
    #[serde(deserialize_with = "read::in_any_case")]
    pub kind: Option<Kind>,
    /// The provider that the command asks for.
    pub provider: Option<String>,
    /// The model that the command asks for.
    pub model: Option<String>,
    /// Seconds after which the command is stopped and its record is a failed one.
    pub timeout: Option<u64>,
    /// A cap on the severity of this reviewer's findings.
    #[serde(deserialize_with = "read::in_any_case")]
    pub max_severity: Option<Rank>,
}

impl ReviewerPolicy {
    /// Whether the policy says how `record` runs it.
    pub fn is_runnable(&self) -> bool {
        self.command.is_some() || self.tool.is_some()
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuorumPolicy {
    #[serde(deserialize_with = "read::in_any_case")]
    pub mode: QuorumMode,
    /// Who votes: names under `reviewers`, each with a key and a provider.
    pub roster: Vec<String>,
    /// Switch quorum on for every gated change.
    #[serde(default)]
    pub always: bool,
    /// Switch it on for changes to these paths.
    #[serde(default)]
    pub paths: Globs,
    /// Switch it on for pull requests with one of these labels.
    #[serde(default)]
    pub labels: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum QuorumMode {
    #[serde(rename = "2-of-2")]
    TwoOfTwo,
    #[serde(rename = "2-of-3")]
    TwoOfThree,
}

impl QuorumMode {
    pub fn roster_size(self) -> usize {
        match self {
            Self::TwoOfTwo => 2,
            Self::TwoOfThree => 3,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MergePolicy {
    /// Let the bot merge a passing pull request. It needs a required reviewer or check.
    pub auto: bool,
    #[serde(deserialize_with = "read::in_any_case")]
    pub method: MergeMethod,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
    /// Only on a forge.
    Rebase,
    /// Only with `land`.
    FastForward,
}

impl MergeMethod {
    /// The method that a forge uses for this one, by its name there.
    pub fn on_a_forge(self) -> &'static str {
        match self {
            Self::Merge | Self::FastForward => "merge",
            Self::Squash => "squash",
            Self::Rebase => "rebase",
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommentPolicy {
    /// Whom to notify of new blockers, once each, such as `@claude`.
    pub mention: Option<String>,
    /// Also post findings as inline review comments.
    pub inline: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HarnessPolicy {
    /// The JSON task list.
    pub feature_list: String,
    /// The file that holds `active_subagents`; empty for a harness with none.
    pub state: String,
    /// The file that events are appended to; empty for a harness with none.
    pub event_log: String,
    /// The folder that holds one folder for each subagent.
    pub subagents: String,
    /// A JSON Schema that the feature list must meet.
    pub schema: Option<String>,
    /// A file in the subagent's folder that must say COMPLETED and clean.
    pub status_file: Option<String>,
}

impl Default for HarnessPolicy {
    fn default() -> Self {
        Self {
            feature_list: ".EnjoyHarness/feature_list.json".into(),
            state: ".EnjoyHarness/GLOBAL_STATE.md".into(),
            event_log: ".EnjoyHarness/EVENT_LOG.md".into(),
            subagents: ".subharness".into(),
            schema: None,
            status_file: None,
        }
    }
}

impl HarnessPolicy {
    /// A subagent's folder. An id that would lead elsewhere has none.
    pub fn folder(&self, id: &str) -> Option<String> {
        let is_plain = !matches!(id, "" | "." | "..") && !id.contains(['/', '\\']);
        is_plain.then(|| format!("{}/{id}", self.subagents))
    }

    /// Neither the harness nor a subagent's folder, to which agents write all the time.
    pub fn is_source(&self, path: &str) -> bool {
        !self.owns(path) && !std::path::Path::new(path).starts_with(&self.subagents)
    }

    /// Whether a landing edits this file.
    pub fn owns(&self, path: &str) -> bool {
        [&self.feature_list, &self.state, &self.event_log]
            .iter()
            .any(|own| *own == path)
    }
}

/// Shell commands that get an event as JSON on standard input.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EventsPolicy {
    /// After a landing.
    pub landed: Option<String>,
    /// After a refused landing.
    pub failed: Option<String>,
    /// After a failure that needs a person or keeps recurring.
    pub escalated: Option<String>,
}

impl Policy {
    /// Whether the name alone puts a branch under the gate.
    pub fn gates_name(&self, branch: &str) -> bool {
        match &self.gate.branches {
            Some(globs) => globs.matches(branch),
            None => AGENT_PREFIXES.iter().any(|prefix| {
                branch
                    .get(..prefix.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
            }),
        }
    }

    /// Whether a path needs no review. Every branch appends to the event log, which is not code.
    pub fn ignores(&self, path: &str) -> bool {
        (path == self.harness.event_log || self.gate.ignore.matches(path)) && !self.guards(path)
    }

    /// The reviewer of this name, in any letter case, with the name as the policy spells it.
    pub fn reviewer(&self, name: &str) -> Option<(&str, &ReviewerPolicy)> {
        let wanted = fold(name);
        let (name, reviewer) = self
            .reviewers
            .iter()
            .find(|(name, _)| fold(name) == wanted)?;
        Some((name, reviewer))
    }

    /// The roster member whose key this is.
    pub fn voter(&self, key: &Key) -> Option<&str> {
        let mut roster = self.quorum.as_ref()?.roster.iter().map(String::as_str);
        roster.find(|name| {
            self.reviewers
                .get(*name)
                .is_some_and(|it| it.key.as_ref() == Some(key))
        })
    }

    /// Whether anyone is known by a key.
    pub fn has_keys(&self) -> bool {
        !self.maintainers.is_empty() || self.reviewers.values().any(|r| r.key.is_some())
    }

    /// Whether a pass rests on more than what the author chose to attach.
    pub fn requires_something(&self) -> bool {
        !self.checks.required.is_empty()
            || self.reviewers.values().any(|reviewer| reviewer.required)
            || self.quorum.as_ref().is_some_and(|quorum| quorum.always)
    }
}
