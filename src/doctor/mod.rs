//! What is wrong with a set-up, and how to mend it. Pure: `flow::doctor` gathers the facts.

pub mod forge;
pub mod policy;
pub mod workflow;

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::report::defuse;

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Policy,
    Hooks,
    Workflow,
    Token,
    Permissions,
    Protection,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// There was nothing to look at, or no way to.
    Skipped,
    /// It works, but guards less than it could.
    Warning,
    /// It does not work.
    Problem,
    /// The look itself failed.
    Error,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub topic: Topic,
    pub level: Level,
    pub message: String,
    pub remedy: Option<String>,
}

impl Topic {
    pub fn ok(self, message: impl Into<String>) -> Finding {
        Finding {
            topic: self,
            level: Level::Ok,
            message: message.into(),
            remedy: None,
        }
    }

    pub fn warning(self, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        self.finding(Level::Warning, message, remedy)
    }

    pub fn problem(self, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        self.finding(Level::Problem, message, remedy)
    }

    pub fn finding(
        self,
        level: Level,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Finding {
        Finding {
            level,
            remedy: Some(remedy.into()),
            ..self.ok(message)
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// The worst of the checks.
    pub level: Level,
    pub checks: Vec<Finding>,
}

impl Diagnosis {
    pub fn new(mut checks: Vec<Finding>) -> Self {
        checks.sort_by_key(|check| check.topic);
        let level = checks.iter().map(|check| check.level).max();
        Self {
            level: level.unwrap_or(Level::Skipped),
            checks,
        }
    }

    /// It carries styles, which the printer drops when they are unwanted.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for check in &self.checks {
            let ((word, style), topic) = (
                check.level.look(),
                format!("{:?}", check.topic).to_lowercase(),
            );
            let _ = writeln!(
                text,
                "{style}{word:8}{style:#} {topic:12} {}",
                defuse::line(&check.message)
            );
            if let Some(remedy) = &check.remedy {
                let _ = writeln!(text, "{:21} → {}", "", defuse::line(remedy));
            }
        }
        let count = |level: Level| {
            let count = self
                .checks
                .iter()
                .filter(|check| check.level == level)
                .count();
            let plural = if count > 1 && level >= Level::Warning {
                "s"
            } else {
                ""
            };
            (count > 0).then(|| format!("{count} {}{plural}", level.look().0))
        };
        let levels = [
            Level::Error,
            Level::Problem,
            Level::Warning,
            Level::Skipped,
            Level::Ok,
        ];
        let counts: Vec<_> = levels.into_iter().filter_map(count).collect();
        format!("{text}\n{}.\n", counts.join(", "))
    }
}

impl Level {
    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Ok => ("ok", AnsiColor::Green.on_default()),
            Self::Skipped => ("skipped", Style::new().dimmed()),
            Self::Warning => ("warning", AnsiColor::Yellow.on_default()),
            Self::Problem => ("problem", AnsiColor::Red.on_default().bold()),
            Self::Error => ("error", AnsiColor::Red.on_default().bold()),
        }
    }
}
