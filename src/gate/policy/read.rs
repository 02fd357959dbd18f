//! Reading a policy, and the rules that span more than one key.

use std::collections::HashMap;
use std::ops::Range;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use toml::de::{DeTable, DeValue};

use super::{FILE_NAME, Policy};

#[derive(Debug, thiserror::Error)]
#[error("{FILE_NAME}:{line}:{column}: {message}")]
pub struct PolicyError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl PolicyError {
    pub fn not_one_file() -> Self {
        let message =
            "it must be one regular file: not a link, a folder, or two that differ in case";
        error_at("", 0, message)
    }
}

/// A broken rule, and the keys that lead to the place.
struct Fault(Vec<String>, String);

fn fault(keys: &[&str], message: impl Into<String>) -> Result<(), Fault> {
    let keys = keys.iter().map(|&key| key.to_owned()).collect();
    Err(Fault(keys, message.into()))
}

impl Policy {
    pub fn parse(bytes: &[u8]) -> Result<Self, PolicyError> {
        let text = str::from_utf8(bytes)
            .map_err(|error| {
                let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
                error_at(&before, before.len(), "not UTF-8: save the file as UTF-8")
            })?
            .trim_start_matches('\u{feff}');
        let policy: Self = toml::from_str(text).map_err(|error| {
            error_at(
                text,
                error.span().unwrap_or_default().start,
                error.message(),
            )
        })?;
        match policy.check_rules() {
            Ok(()) => Ok(policy),
            Err(Fault(keys, message)) => {
                let start = span_of(text, &keys).unwrap_or_default().start;
                Err(error_at(text, start, &message))
            }
        }
    }

    fn check_rules(&self) -> Result<(), Fault> {
        self.check_identities()?;
        self.check_roster()?;
        self.check_harness_paths()?;
        if self.merge.auto && !self.requires_something() {
            return fault(
                &["merge", "auto"],
                "the bot does not merge on the author's word: \
                 mark a reviewer `required = true`, or list `required` under [checks]",
            );
        }
        Ok(())
    }

    fn check_identities(&self) -> Result<(), Fault> {
        let reviewers = self.reviewers.iter().filter_map(|(name, reviewer)| {
            Some((["reviewers", name.as_str(), "key"], reviewer.key.as_ref()?))
        });
        let maintainers = self.maintainers.iter();
        let maintainers = maintainers.map(|(name, key)| (["maintainers", name.as_str(), ""], key));
        let mut holders = HashMap::new();
        for (keys, key) in reviewers.chain(maintainers) {
            if let Some(first) = holders.insert(&key.0, keys[1]) {
                let message = format!("this is also the key of {first}: give each name its own");
                return fault(&keys, message);
            }
        }
        let mut names = HashMap::new();
        for name in self.reviewers.keys() {
            if let Some(twin) = names.insert(name.to_lowercase(), name) {
                let message = format!("{name} and {twin} differ only in letter case: rename one");
                return fault(&["reviewers", name], message);
            }
        }
        Ok(())
    }

    fn check_roster(&self) -> Result<(), Fault> {
        let Some(quorum) = &self.quorum else {
            return Ok(());
        };
        let at = ["quorum", "roster"];
        let size = quorum.mode.roster_size();
        let mut distinct = quorum.roster.clone();
        distinct.sort();
        distinct.dedup();
        if quorum.roster.len() != size || distinct.len() != size {
            return fault(&at, format!("this mode needs {size} different reviewers"));
        }
        let mut providers = Vec::new();
        for name in &quorum.roster {
            let Some(reviewer) = self.reviewers.get(name) else {
                return fault(&at, format!("{name} is unknown: add [reviewers.{name}]"));
            };
            let (Some(_), Some(provider)) = (&reviewer.key, &reviewer.provider) else {
                let message = format!("{name} votes, so it needs a `key` and a `provider`");
                return fault(&["reviewers", name], message);
            };
            providers.push(provider.trim().to_lowercase());
        }
        if providers.iter().all(|provider| *provider == providers[0]) {
            return fault(&at, "approvals must come from two providers: add a second");
        }
        Ok(())
    }

    fn check_harness_paths(&self) -> Result<(), Fault> {
        let harness = &self.harness;
        let unless_empty = |path: &'_ String| Some(path.clone()).filter(|path| !path.is_empty());
        for (key, path) in [
            ("feature_list", Some(harness.feature_list.clone())),
            ("subagents", Some(harness.subagents.clone())),
            ("state", unless_empty(&harness.state)),
            ("event_log", unless_empty(&harness.event_log)),
            ("schema", harness.schema.clone()),
            ("status_file", harness.status_file.clone()),
        ] {
            if path.is_some_and(|path| !stays_inside(&path)) {
                return fault(
                    &["harness", key],
                    "write a plain path from the repository's root, such as `tasks/list.json`, \
                     with no `.`, `..`, `.git`, backslash, or slash at either end",
                );
            }
        }
        Ok(())
    }
}

/// One of a fixed set of words.
pub(super) fn in_any_case<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    value: D,
) -> Result<T, D::Error> {
    let word = String::deserialize(value)?.trim().to_lowercase();
    T::deserialize(toml::Value::String(word)).map_err(|error| D::Error::custom(error.message()))
}

fn stays_inside(path: &str) -> bool {
    !path.contains(['\\', ':'])
        && path
            .split('/')
            .all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}

/// Where the deepest of `keys` that the document has is written.
fn span_of(text: &str, keys: &[String]) -> Option<Range<usize>> {
    let document = DeTable::parse(text).ok()?;
    let mut table = document.get_ref();
    let mut span = None;
    for wanted in keys {
        let Some((key, value)) = table.iter().find(|(key, _)| key.get_ref() == wanted) else {
            break;
        };
        span = Some(key.span());
        match value.get_ref() {
            DeValue::Table(inner) => table = inner,
            _ => break,
        }
    }
    span
}

fn error_at(text: &str, offset: usize, message: &str) -> PolicyError {
    let before = text.get(..offset).unwrap_or(text);
    let line = before.rsplit('\n').next().unwrap_or_default();
    PolicyError {
        line: before.matches('\n').count() + 1,
        column: line.chars().count() + 1,
        message: message.trim().to_owned(),
    }
}
