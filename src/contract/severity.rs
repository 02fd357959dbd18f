//! How bad a finding is, from the many words that reviewers use.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Rank {
    Info,
    Low,
    Medium,
    High,
    Critical,
}

impl Rank {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Severity {
    Ranked(Rank),
    /// A word that we do not know. It may mean "fatal", so the gate waits.
    Unranked(String),
}

impl Default for Severity {
    fn default() -> Self {
        Self::Ranked(Rank::Medium)
    }
}

impl Severity {
    pub fn from_word(word: &str) -> Self {
        let rank = match word.trim().to_lowercase().as_str() {
            "critical" | "blocker" | "blocking" | "fatal" | "showstopper" | "p0" | "0" | "致命"
            | "严重" | "阻塞" | "阻断" | "紧急" => Rank::Critical,
            "high" | "major" | "error" | "important" | "severe" | "serious" | "p1" | "1" | "高"
            | "高危" | "重要" | "主要" | "错误" => Rank::High,
            "medium" | "moderate" | "warning" | "warn" | "normal" | "p2" | "2" | "中" | "中等"
            | "中危" | "一般" | "警告" => Rank::Medium,
            "low" | "minor" | "note" | "trivial" | "p3" | "3" | "低" | "低危" | "轻微" | "次要" => {
                Rank::Low
            }
            "info" | "information" | "informational" | "nit" | "nitpick" | "suggestion"
            | "style" | "hint" | "none" | "提示" | "建议" | "信息" => Rank::Info,
            _ => return Self::Unranked(word.to_owned()),
        };
        Self::Ranked(rank)
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Ranked(rank) => rank.as_str(),
            Self::Unranked(word) => word,
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
