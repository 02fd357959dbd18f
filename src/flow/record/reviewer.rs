//! Who reviews and how: the command line over the policy, and the policy over a preset. Pure.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::gate::Policy;
use crate::gate::policy::{FILE_NAME, ReviewerPolicy};
use crate::reviewers::{Kind, PRESETS, Preset, Tool};
use crate::shell::DEFAULT_LIMIT;

/// The name on a record that holds checks and no review.
pub const CHECKS_ONLY: &str = "checks";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Command(String),
    /// What the reviewer printed on some earlier run.
    Saved(Vec<u8>),
}

/// What the command line says of a reviewer.
#[derive(Debug, Default)]
pub struct Overrides {
    pub source: Option<Source>,
    pub kind: Option<Kind>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub timeout: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct Reviewer {
    pub name: String,
    /// `None` for the record that only holds checks.
    pub source: Option<Source>,
    /// `None` leaves it to be told from the output.
    pub kind: Option<Kind>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub limit: Duration,
    /// Whether the key at hand signs its records.
    pub signs: bool,
}

impl Reviewer {
    pub fn named(name: &str, policy: &Policy, given: &Overrides) -> Result<Self> {
        let unlisted = ReviewerPolicy::default();
        let (name, listed) = policy.reviewer(name).unwrap_or((name, &unlisted));
        let has_command = given.source.is_some() || listed.command.is_some();
        let preset = (listed.tool.map(Tool::preset))
            .or_else(|| Preset::named(name).filter(|_| !has_command));
        let (source, kind) = match &given.source {
            Some(source) => (source.clone(), None),
            None => {
                let command = (listed.command.as_deref())
                    .or(preset.map(|preset| preset.command))
                    .with_context(|| no_command(name, policy))?;
                let kind = listed.kind.or(preset.map(|preset| preset.kind));
                (Source::Command(command.to_owned()), kind)
            }
        };
        let pick = |given: &Option<String>, listed: &Option<String>, preset: Option<&str>| {
            let chosen = given.as_deref().or(listed.as_deref()).or(preset);
            chosen.map(str::to_owned)
        };
        Ok(Self {
            name: name.to_owned(),
            source: Some(source),
            kind: given.kind.or(kind),
            provider: pick(
                &given.provider,
                &listed.provider,
                preset.map(|it| it.provider),
            ),
            model: pick(&given.model, &listed.model, preset.map(|it| it.model)),
            limit: limit(given.timeout.or(listed.timeout)),
            signs: false,
        })
    }

    pub fn checks_only() -> Self {
        Self {
            name: CHECKS_ONLY.to_owned(),
            source: None,
            kind: None,
            provider: None,
            model: None,
            limit: DEFAULT_LIMIT,
            signs: false,
        }
    }

    /// The agent whose own command line this reviewer runs.
    pub fn preset(&self) -> Option<&'static Preset> {
        let is_run =
            |it: &&Preset| matches!(&self.source, Some(Source::Command(own)) if own == it.command);
        PRESETS.iter().find(is_run)
    }

    pub fn runs_a_command(&self) -> bool {
        matches!(self.source, Some(Source::Command(_)))
    }

    /// A command of unknown kind may be an agent, so it gets the prompt and the providers' keys.
    pub fn may_be_a_model(&self) -> bool {
        self.runs_a_command() && !self.kind.is_some_and(Kind::is_analyser)
    }
}

pub fn limit(seconds: Option<u64>) -> Duration {
    seconds.map_or(DEFAULT_LIMIT, Duration::from_secs)
}

fn no_command(name: &str, policy: &Policy) -> String {
    let listed = policy.reviewers.iter().filter(|(_, it)| it.is_runnable());
    let mut known: Vec<&str> = listed.map(|(name, _)| name.as_str()).collect();
    known.extend(PRESETS.iter().map(|preset| preset.name));
    known.sort_unstable();
    known.dedup();
    format!(
        "there is no command for the reviewer {name}: pass --command or --from, give it a \
         `command` in {FILE_NAME} on the base branch, or name one of {}",
        known.join(", ")
    )
}
