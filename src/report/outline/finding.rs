//! A finding in words: where, who, the gist, and each reviewer's own account.

use crate::gate::Judgement;
use crate::report::Links;
use crate::report::text::{Block, Item, Line, Span, count, gist, listing, trust};
use crate::review::{Age, Merged, Source, clip};

const GIST_CHARS: usize = 280;
const CRITICAL_GIST_CHARS: usize = 600;
const LIMITS_CHARS: usize = 160;
const TITLE_CHARS: usize = 160;

pub(in crate::report) fn item(merged: &Merged, judgement: &Judgement, links: &Links) -> Item {
    let lead = &merged.lead;
    let chars = if merged.is_critical() {
        CRITICAL_GIST_CHARS
    } else {
        GIST_CHARS
    };
    let (start, is_all) = gist(&lead.said.evidence, chars);
    let (title, is_whole_title) = gist(title(lead).unwrap_or_default(), TITLE_CHARS);
    let mut item = head(merged, judgement, links).into_item();
    item.brief = vec![Line::new().strong(title), Line::new().text(start)];

    let limits_are_short = gist(&lead.said.limitations, LIMITS_CHARS).1;
    if !merged.others.is_empty() {
        item.fold = "Each reviewer's own words";
        for source in merged.sources() {
            item.full
                .push(Block::Line(byline(source, judgement, links)));
            item.full.extend(account(source, merged));
        }
        item.full.extend(waiver(merged, judgement).map(Block::Line));
    } else if is_all && is_whole_title && limits_are_short {
        item.brief.push(small_print(lead));
    } else {
        item.fold = "Evidence and limits";
        item.full = account(lead, merged);
    }
    item
}

fn head(merged: &Merged, judgement: &Judgement, links: &Links) -> Line {
    let theme = merged.theme.and_then(|at| judgement.review.themes.get(at));
    let alike = theme.map(|theme| count(theme.findings.len() - 1, "other"));
    let affects = merged.behaviour().map(|behaviour| clip(behaviour, 80));
    let mut line = (Line::new().severity(&merged.severity))
        .field(place(&merged.lead, judgement, links), Line::span)
        .field(affects, |line, what| line.text(format!("affects {what}")))
        .dot()
        .text(listing(merged.reviewers(), 4))
        .dot()
        .code(&merged.id);
    if let Some(earlier) = merged.earlier_ids.first() {
        line = line.text("was").code(earlier);
    }
    line.tag(merged.age == Some(Age::New), "new")
        .tag(merged.age == Some(Age::StillOpen), "still open")
        .tag(merged.is_stale(), "on earlier content")
        .tag(merged.sources().any(|source| source.dissents), "disputed")
        .field(alike, |line, alike| line.text(format!("{alike} like it")))
}

/// Linked at the commit whose lines it counts.
fn place(source: &Source, judgement: &Judgement, links: &Links) -> Option<Span> {
    let place = source.said.place.as_ref()?;
    let commit = if source.origin.stale {
        source.origin.commit.as_ref()
    } else {
        judgement.change.as_ref().map(|change| &change.head)
    };
    Some(Span::Place {
        label: place.to_string(),
        url: commit.and_then(|commit| links.lines(commit, place)),
    })
}

/// The title, unless the evidence opens with it.
fn title(source: &Source) -> Option<&str> {
    let title = source.said.title.as_deref()?.trim();
    (!source.said.evidence.trim_start().starts_with(title)).then_some(title)
}

fn byline(source: &Source, judgement: &Judgement, links: &Links) -> Line {
    let stance = match (source.dissents, source.confirmed) {
        (true, _) => "disputes it".to_owned(),
        (false, true) => format!("{}, confirmed", source.severity),
        (false, false) => format!("{}, unverified", source.severity),
    };
    (Line::new().strong(source.name()))
        .text(format!("({})", trust(source.origin.reviewer.trust)))
        .dot()
        .text(stance)
        .field(place(source, judgement, links), Line::span)
        .dot()
        .code(&source.id)
        .tag(source.origin.stale, "on earlier content")
}

fn account(source: &Source, merged: &Merged) -> Vec<Block> {
    let title = title(source).map(|title| Block::Line(Line::new().strong(title)));
    let mut blocks = Vec::from_iter(title);
    blocks.push(Block::Words(source.said.evidence.clone()));
    // A lone reviewer's fix is under "Minimal fixes".
    if let Some(fix) = (source.said.suggested_fix.as_ref()).filter(|_| !merged.others.is_empty()) {
        blocks.push(Block::Words(format!("Suggested fix:\n{fix}")));
    }
    blocks.push(Block::Line(small_print(source)));
    blocks
}

/// How far to trust the evidence, and where to find more.
fn small_print(source: &Source) -> Line {
    let said = &source.said;
    let labelled =
        |label: &'static str| move |line: Line, value: &str| line.text(label).code(value);
    let worded =
        |label: &'static str| move |line: Line, value: &str| line.text(format!("{label} {value}"));
    let limits = Some(said.limitations.trim()).filter(|limits| !limits.is_empty());
    let confidence = said.confidence.as_deref();
    let confidence = confidence.filter(|word| !word.eq_ignore_ascii_case("confirmed"));
    let own_word = (said.severity_original.as_deref()).unwrap_or(said.severity.as_str());
    let own_word = Some(own_word).filter(|w| !w.eq_ignore_ascii_case(source.severity.as_str()));
    let raw = match &said.artifact {
        Some(pointer) => Some(pointer.clone()),
        None if source.origin.artifacts.is_empty() => None,
        None => Some(source.origin.artifacts.join(", ")),
    };
    Line::quiet()
        .field(limits, worded("Limits:"))
        .field(confidence, worded("Confidence:"))
        .field(own_word, worded("Reported as:"))
        .field(said.rule.as_deref(), labelled("Rule:"))
        .field(said.check.as_deref(), labelled("Shown by:"))
        .field(said.patch.as_deref(), labelled("Proposed patch:"))
        .field(raw.as_deref(), labelled("Raw:"))
}

/// The gate judges each reviewer's finding by itself, so a waiver has to name them all.
fn waiver(merged: &Merged, judgement: &Judgement) -> Option<Line> {
    let ids = merged.holding_ids();
    let worth_saying = judgement.change.is_some() && !ids.is_empty() && ids != [&merged.id];
    worth_saying.then(|| Line::quiet().text("A waiver must name").code(ids.join(",")))
}
