//! The outline as terminal text. It carries styles, which the printer drops when they are unwanted.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::fit::{self, Shown};
use super::markdown::{COMMENT_BYTES, Page};
use super::outline::{Entry, Kind, Outline, Section};
use super::text::{Block, Line, Span, Tone};
use super::{Links, defuse};
use crate::contract::Rank;
use crate::gate::{Decision, Judgement};
use crate::review::clip;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// The whole review.
pub fn terminal(judgement: &Judgement) -> String {
    let links = Links::default();
    let outline = Outline::new(judgement, &links);
    let mut screen = Screen::headed(&outline, usize::MAX);
    for section in &outline.sections {
        screen.heading(section);
        if section.kind == Kind::Outside {
            let sum = fit::sum_up(section.entries.iter(), false).unwrap_or_default();
            screen.note(&format!("{sum}, listed by --format markdown"));
            continue;
        }
        for (position, entry) in section.entries.iter().enumerate() {
            screen.entry(&outline, entry, position, true);
        }
    }
    screen.out
}

/// What the comment shows unfolded: for a hook, which interrupts someone.
pub fn terminal_brief(judgement: &Judgement) -> String {
    const SPAN_CHARS: usize = 750;
    let links = Links::default();
    let outline = Outline::new(judgement, &links);
    let plan = Page::within(COMMENT_BYTES).plan(&outline);
    let mut screen = Screen::headed(&outline, SPAN_CHARS);
    let sections = outline.sections.iter().zip(&plan);
    for (section, plan) in sections.filter(|(s, _)| !s.kind.is_aside() && s.kind != Kind::Usage) {
        let those = |visible: bool| {
            let entries = section.entries.iter().zip(plan);
            let wanted = move |shown: &Shown| matches!(shown, Shown::Visible(_)) == visible;
            entries.filter_map(move |(entry, shown)| wanted(shown).then_some(entry))
        };
        screen.heading(section);
        for (position, entry) in those(true).enumerate() {
            screen.entry(&outline, entry, position, false);
        }
        if let Some(sum) = fit::sum_up(those(false), those(true).next().is_some()) {
            screen.note(&format!("… {sum}"));
        }
    }
    if screen.shortened || plan.iter().flatten().any(|s| *s == Shown::LeftOut) {
        let command = outline.full_review_command();
        screen.note(&format!("The full review: {command}"));
    }
    screen.out
}

struct Screen {
    out: String,
    span_chars: usize,
    /// Something has been left out.
    shortened: bool,
}

impl Screen {
    fn headed(outline: &Outline, span_chars: usize) -> Self {
        let mut screen = Self {
            out: String::new(),
            span_chars,
            shortened: false,
        };
        let verdict = Tone::Verdict(outline.judgement.verdict.decision());
        screen.line("", &Line::new().badge(verdict, &outline.headline));
        for line in &outline.context {
            screen.line("", line);
        }
        screen
    }

    fn heading(&mut self, section: &Section) {
        self.out.push('\n');
        if let Some(title) = section.kind.title() {
            self.styled(BOLD.underline(), title);
            self.out.push('\n');
        }
    }

    fn note(&mut self, note: &str) {
        self.shortened = true;
        self.line("  ", &Line::quiet().text(note));
    }

    fn entry(&mut self, outline: &Outline, entry: &Entry, position: usize, in_full: bool) {
        let item = outline.item(entry);
        if position > 0 && entry.topic.finding().is_some() {
            self.out.push('\n');
        }
        self.line("  ", &item.head);
        if item.full.is_empty() || !in_full {
            self.shortened |= !item.full.is_empty();
            item.brief.iter().for_each(|line| self.line("    ", line));
            return;
        }
        for block in &item.full {
            match block {
                Block::Line(line) => self.line("    ", line),
                Block::Words(words) => self.words(words),
            }
        }
    }

    /// Behind a bar, so that a reviewer's lines cannot pose as ours.
    fn words(&mut self, words: &str) {
        for line in defuse::terminal(words.trim()).lines() {
            self.styled(DIM, "    │");
            self.out.extend([" ", line, "\n"]);
        }
    }

    fn line(&mut self, indent: &str, line: &Line) {
        let plain = if line.quiet { DIM } else { Style::new() };
        let mut gap = indent;
        let start = self.out.len();
        for span in &line.spans {
            let (style, text) = match span {
                Span::Dot => (DIM, "·"),
                Span::Text(text) => (plain, &**text),
                Span::Strong(text) => (BOLD, &**text),
                Span::Badge(tone, text) => (colour(*tone), &**text),
                Span::Code(text) if line.quiet => (plain, &**text),
                Span::Code(text) | Span::Command(text) | Span::Place { label: text, .. } => {
                    (AnsiColor::Cyan.on_default(), &**text)
                }
            };
            let text = defuse::line(&clip(text, self.span_chars));
            if !text.is_empty() {
                self.out.push_str(gap);
                self.styled(style, &text);
                gap = " ";
            }
        }
        if self.out.len() > start {
            self.out.push('\n');
        }
    }

    fn styled(&mut self, style: Style, text: &str) {
        // Writing to a string cannot fail.
        let _ = write!(self.out, "{style}{text}{style:#}");
    }
}

pub(super) fn colour(tone: Tone) -> Style {
    let colour = match tone {
        Tone::Verdict(Decision::Pass) => AnsiColor::Green,
        Tone::Verdict(Decision::Block) | Tone::Rank(Rank::Critical | Rank::High) => AnsiColor::Red,
        Tone::Verdict(Decision::Wait) | Tone::Rank(Rank::Medium) => AnsiColor::Yellow,
        Tone::Rank(Rank::Low | Rank::Info) => AnsiColor::Blue,
        Tone::Unranked => AnsiColor::Magenta,
    };
    colour.on_default().bold()
}
