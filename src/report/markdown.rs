//! The outline as GitHub's Markdown.

use super::fit::{self, Length, Room, Shown, VISIBLE_TOKENS};
use super::outline::{Entry, Kind, Outline, Section};
use super::text::{Block, Item, Line, Span, Tone};
use super::{Links, defuse};
use crate::contract::Rank;
use crate::gate::{Decision, Judgement};
use crate::review::clip;

/// The first line of the review comment. No text from a record can hold it.
pub const MARKER: &str = "<!-- countersign:review -->";

/// GitHub takes 65,536 characters. The rest is left for what a forge appends.
pub const COMMENT_BYTES: usize = 60_000;

/// GitHub drops a summary of more than 1 MiB.
const SUMMARY_BYTES: usize = 1_000_000;

/// The whole review, however long.
pub fn markdown(judgement: &Judgement, links: &Links) -> String {
    Page { bytes: None }.render(judgement, links)
}

/// The pull request comment: the marker, then as much of the review as fits.
pub fn comment(judgement: &Judgement, links: &Links) -> String {
    let page = Page::within(COMMENT_BYTES - MARKER.len() - 1);
    format!("{MARKER}\n{}", page.render(judgement, links))
}

pub fn job_summary(judgement: &Judgement, links: &Links) -> String {
    let mut links = links.clone();
    links.full_review = None;
    Page::within(SUMMARY_BYTES).render(judgement, &links)
}

#[derive(Clone, Copy)]
pub(super) struct Page {
    bytes: Option<usize>,
}

impl Page {
    pub fn within(bytes: usize) -> Self {
        Self { bytes: Some(bytes) }
    }

    fn render(self, judgement: &Judgement, links: &Links) -> String {
        let outline = Outline::new(judgement, links);
        let plan = self.plan(&outline);
        let part = |wanted: fn(Kind) -> bool| {
            let mut out = String::new();
            let sections = outline.sections.iter().zip(&plan);
            for (section, plan) in sections.filter(|(section, _)| wanted(section.kind)) {
                self.section(&mut out, &outline, section, plan);
            }
            out
        };
        [
            headline(&outline),
            part(|kind| kind == Kind::Reasons),
            self.context(&outline),
            part(|kind| kind != Kind::Reasons && !kind.is_closing() && !kind.is_aside()),
            RULE.to_owned(),
            part(Kind::is_closing),
            part(Kind::is_aside),
        ]
        .concat()
    }

    pub fn plan(self, outline: &Outline) -> Vec<Vec<Shown>> {
        // A count of all of a section is at least as long as a count of any part.
        let mut frame = headline(outline) + &self.context(outline) + RULE;
        let mut notes = 0;
        for section in &outline.sections {
            let all = fit::sum_up(section.entries.iter(), true).unwrap_or_default();
            frame.push_str(&heading(section.kind));
            if section.entries.iter().any(Entry::may_fold) {
                frame.extend([&open_fold(section.kind, &all), CLOSE_FOLD]);
            }
            notes += left_out_note(outline, section.kind, &all).len() + 2;
        }
        let room = Room {
            tokens: VISIBLE_TOKENS.saturating_sub(fit::tokens(&frame) + NOTE_TOKENS),
            bytes: (self.bytes).map(|bytes| bytes.saturating_sub(frame.len() + notes)),
        };
        fit::fit(outline, room, |item, shown| self.item(item, shown))
    }

    fn context(self, outline: &Outline) -> String {
        match self.lines(&outline.context) {
            lines if lines.is_empty() => lines,
            lines => format!("\n{lines}\n"),
        }
    }

    fn section(self, out: &mut String, outline: &Outline, section: &Section, plan: &[Shown]) {
        let those = |wanted: fn(&Shown) -> bool| {
            let entries = section.entries.iter().zip(plan);
            entries.filter(move |(_, shown)| wanted(shown))
        };
        let list = |out: &mut String, wanted| {
            for (entry, &shown) in those(wanted) {
                out.push_str(&self.item(&outline.item(entry), shown));
            }
        };
        let is_visible: fn(&Shown) -> bool = |shown| matches!(shown, Shown::Visible(_));
        let is_folded: fn(&Shown) -> bool = |shown| matches!(shown, Shown::Folded(_));
        let any_visible = plan.iter().any(is_visible);
        out.push_str(&heading(section.kind));
        if any_visible {
            out.push('\n');
            list(out, is_visible);
        }
        let unseen = those(|shown| !matches!(shown, Shown::Visible(_)));
        let unseen = fit::sum_up(unseen.map(|(entry, _)| entry), any_visible);
        let left_out = those(|shown| *shown == Shown::LeftOut).map(|(entry, _)| entry);
        let left_out = fit::sum_up(left_out, plan.iter().any(|s| *s != Shown::LeftOut));
        let note = left_out.map(|sum| left_out_note(outline, section.kind, &sum));
        match unseen.filter(|_| plan.iter().any(is_folded)) {
            Some(unseen) => {
                out.push_str(&open_fold(section.kind, &unseen));
                list(out, is_folded);
                out.extend(note);
                out.push_str(CLOSE_FOLD);
            }
            None => out.extend(note),
        }
    }

    /// One entry of a list.
    pub fn item(self, item: &Item, shown: Shown) -> String {
        let (head, brief) = (self.line(&item.head), self.lines(&item.brief));
        let short = match brief.is_empty() {
            true => format!("- {head}\n"),
            false => format!("- {head}<br>{brief}\n"),
        };
        let full = || prefixed(&self.blocks(&item.full), "  ");
        match shown {
            _ if item.full.is_empty() => short,
            Shown::Visible(Length::Full) => {
                let (label, full) = (item.fold, full());
                format!("{short}  <details><summary>{label}</summary>\n\n{full}\n  </details>\n")
            }
            Shown::Folded(Length::Full) => format!("- {head}\n\n{}\n", full()),
            _ => short,
        }
    }

    pub fn blocks(self, blocks: &[Block]) -> String {
        let block = |block: &Block| match block {
            Block::Line(line) => self.line(line) + "\n",
            Block::Words(words) => {
                let chars = self.bytes.map_or(usize::MAX, |bytes| bytes / 8);
                prefixed(&defuse::markdown_block(&clip(words, chars)), "> ")
            }
        };
        blocks.iter().map(block).collect::<Vec<_>>().join("\n")
    }

    pub fn lines(self, lines: &[Line]) -> String {
        let lines = lines.iter().map(|line| self.line(line));
        let lines: Vec<String> = lines.filter(|line| !line.is_empty()).collect();
        lines.join("<br>")
    }

    pub fn line(self, line: &Line) -> String {
        let spans = line.spans.iter().filter_map(|span| self.span(span));
        let text = spans.collect::<Vec<_>>().join(" ");
        if line.quiet && !text.is_empty() {
            format!("<sub>{text}</sub>")
        } else {
            text
        }
    }

    fn span(self, span: &Span) -> Option<String> {
        let chars = self.bytes.map_or(usize::MAX, |bytes| bytes / 80);
        let defused = |text: &str, defuse: fn(&str) -> String| {
            (!text.trim().is_empty()).then(|| defuse(&clip(text, chars)))
        };
        let prose = |text: &str| defused(text, defuse::markdown);
        let code = |text: &str| defused(text, defuse::code);
        Some(match span {
            Span::Text(text) => prose(text)?,
            Span::Strong(text) => format!("**{}**", prose(text)?),
            Span::Code(text) => code(text)?,
            Span::Command(command) => format!("`{command}`"),
            Span::Badge(tone, text) => format!("{} **{}**", mark(*tone), prose(text)?),
            Span::Place { label, url } => match url {
                Some(url) => format!("[{}]({url})", code(label)?),
                None => code(label)?,
            },
            Span::Dot => "·".to_owned(),
        })
    }
}

const RULE: &str = "\n---\n";
const CLOSE_FOLD: &str = "\n</details>\n";

/// For the note on what is left out, which is visible only in a section with nothing folded.
const NOTE_TOKENS: usize = 60;

fn headline(outline: &Outline) -> String {
    let mark = mark(Tone::Verdict(outline.judgement.verdict.decision()));
    format!("## {mark} {}\n", outline.headline)
}

fn heading(kind: Kind) -> String {
    match kind.title() {
        Some(title) if !kind.is_aside() => format!("\n#### {title}\n"),
        _ => String::new(),
    }
}

fn named(kind: Kind, sum: &str) -> String {
    match kind.title() {
        Some(title) if kind.is_aside() => format!("{title}: {sum}"),
        _ if sum.contains("more") => sum.to_owned(),
        _ => format!("{sum} in all"),
    }
}

fn open_fold(kind: Kind, sum: &str) -> String {
    format!("\n<details><summary>{}</summary>\n\n", named(kind, sum))
}

fn left_out_note(outline: &Outline, kind: Kind, sum: &str) -> String {
    let command = defuse::code(&outline.full_review_command());
    let whole = match &outline.links.full_review {
        Some(url) => format!("[the full review]({url}) or run {command}"),
        None => command,
    };
    format!(
        "\n**{}** did not fit here: see {whole}.\n",
        named(kind, sum)
    )
}

fn prefixed(text: &str, prefix: &str) -> String {
    let mut out = String::with_capacity(text.len() + 16);
    for line in text.lines() {
        let prefix = if line.is_empty() {
            prefix.trim_end()
        } else {
            prefix
        };
        out.extend([prefix, line, "\n"]);
    }
    out
}

fn mark(tone: Tone) -> &'static str {
    match tone {
        Tone::Verdict(Decision::Pass) => "✅",
        Tone::Verdict(Decision::Wait) => "⏳",
        Tone::Verdict(Decision::Block) => "⛔",
        Tone::Rank(Rank::Critical) => "🔴",
        Tone::Rank(Rank::High) => "🟠",
        Tone::Rank(Rank::Medium) => "🟡",
        Tone::Rank(Rank::Low) => "🔵",
        Tone::Rank(Rank::Info) => "⚪",
        Tone::Unranked => "❓",
    }
}
