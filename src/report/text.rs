//! The pieces that reports are made of. Their text is untrusted until a layout defuses it.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::contract::{Rank, Severity};
use crate::gate::Decision;
use crate::review::{self, Reviewer, Trust, clip};

/// Spans are shown with a space between them.
pub(super) enum Span {
    Text(String),
    Strong(String),
    Code(String),
    /// Code made only of our own words and ids. It is to be copied, so it is not defused.
    Command(String),
    /// Strong, and coloured or marked.
    Badge(Tone, String),
    Place {
        label: String,
        url: Option<String>,
    },
    /// Sets apart the spans on either side.
    Dot,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Verdict(Decision),
    Rank(Rank),
    Unranked,
}

#[derive(Default)]
pub(super) struct Line {
    pub spans: Vec<Span>,
    /// Small print.
    pub quiet: bool,
}

pub(super) enum Block {
    Line(Line),
    /// A reviewer's own words, with their lines and code.
    Words(String),
}

/// One entry of a list.
#[derive(Default)]
pub(super) struct Item {
    pub head: Line,
    pub brief: Vec<Line>,
    /// The long form of `brief`; empty when that leaves nothing out.
    pub full: Vec<Block>,
    /// What to call `full` when it is folded.
    pub fold: &'static str,
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn quiet() -> Self {
        Self {
            spans: Vec::new(),
            quiet: true,
        }
    }

    pub fn span(mut self, span: Span) -> Self {
        self.spans.push(span);
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.span(Span::Text(text.into()))
    }

    pub fn strong(self, text: impl Into<String>) -> Self {
        self.span(Span::Strong(text.into()))
    }

    pub fn code(self, text: impl Into<String>) -> Self {
        self.span(Span::Code(text.into()))
    }

    pub fn badge(self, tone: Tone, text: impl Into<String>) -> Self {
        self.span(Span::Badge(tone, text.into()))
    }

    pub fn severity(self, severity: &Severity) -> Self {
        let tone = match severity {
            Severity::Ranked(rank) => Tone::Rank(*rank),
            Severity::Unranked(_) => Tone::Unranked,
        };
        self.badge(tone, clip(severity.as_str(), NAME_CHARS))
    }

    /// Starts a new field, unless the line is empty.
    pub fn dot(self) -> Self {
        if self.spans.is_empty() {
            self
        } else {
            self.span(Span::Dot)
        }
    }

    /// Adds a field when there is a value for it.
    pub fn field<T>(self, value: Option<T>, add: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => add(self.dot(), value),
            None => self,
        }
    }

    pub fn tag(self, applies: bool, tag: &str) -> Self {
        self.field(applies.then_some(tag), Self::text)
    }

    pub fn into_item(self) -> Item {
        Item {
            head: self,
            ..Item::default()
        }
    }
}

const NAME_CHARS: usize = 60;

/// `1 file`, `2,048 files`.
pub(super) fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", thousands(number as u64))
}

pub(super) fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `a, b, c and 4 more`.
pub(super) fn listing(names: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let mut names = names.into_iter();
    let short = |name: &str| clip(name, NAME_CHARS).into_owned();
    let shown = names.by_ref().take(most).map(|name| short(name.as_ref()));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {} more", thousands(more as u64)),
    }
}

/// `1 critical, 3 low`.
pub(super) fn tally<'a>(severities: impl IntoIterator<Item = &'a Severity>) -> String {
    let mut counts = BTreeMap::<_, u64>::new();
    for severity in severities {
        *counts.entry(Reverse(review::weight(severity))).or_default() += 1;
    }
    let part = |(Reverse((rank, unranked)), number): (Reverse<(Rank, bool)>, u64)| {
        let word = if unranked { "unranked" } else { rank.as_str() };
        format!("{} {word}", thousands(number))
    };
    counts.into_iter().map(part).collect::<Vec<_>>().join(", ")
}

pub(super) fn trust(trust: Trust) -> &'static str {
    match trust {
        Trust::SelfReported => "self-reported",
        Trust::Claimed => "claimed name",
        Trust::Login => "forge login",
        Trust::Key => "signed",
    }
}

/// The name, with how we know it.
pub(super) fn identity(reviewer: &Reviewer) -> String {
    format!("{} ({})", clip(&reviewer.name, 40), trust(reviewer.trust))
}

/// The start of a reviewer's text, before any code block, and whether that is all of it.
pub(super) fn gist(text: &str, chars: usize) -> (Cow<'_, str>, bool) {
    let text = text.trim();
    let prose = text.split("\n```").next().unwrap_or(text);
    let start = clip(prose, chars);
    let is_all = start == text && !text.contains('\n');
    (start, is_all)
}
