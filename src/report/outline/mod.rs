//! What a review says, section by section, and how much each entry matters.

mod context;
mod finding;
mod topic;

use std::collections::BTreeSet;

pub(super) use finding::item as finding_item;
pub(super) use topic::Topic;

use super::Links;
use super::text::{Item, Line};
use super::verdict::{self, Cause};
use crate::contract::Rank;
use crate::gate::{Decision, Judgement};
use crate::review::{Gap, GapKind, Merged, Scope, Standing, weight};

pub(super) struct Outline<'a> {
    pub judgement: &'a Judgement,
    pub links: &'a Links,
    pub headline: String,
    /// What the last push did, the change and its reviewers.
    pub context: Vec<Line>,
    /// None is empty.
    pub sections: Vec<Section<'a>>,
}

pub(super) struct Section<'a> {
    pub kind: Kind,
    pub entries: Vec<Entry<'a>>,
}

pub(super) struct Entry<'a> {
    pub topic: Topic<'a>,
    pub urgency: Urgency,
    /// A theme's later places, or more gaps of one kind, which would crowd out other entries.
    pub repeats: bool,
}

impl Entry<'_> {
    pub fn may_fold(&self) -> bool {
        self.urgency != Urgency::Always
    }
}

/// In the order in which room is given out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    /// Critical findings and errors: never folded, whatever that costs in tokens.
    Always,
    Decisive,
    Notable,
    Minor,
    /// Never shown unfolded.
    Aside,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Reasons,
    Confirmed,
    Unverified,
    Disagreements,
    Questions,
    Fixes,
    Themes,
    Gaps,
    Quorum,
    Waivers,
    Waived,
    Fixed,
    Outside,
    Records,
    Usage,
    Next,
}

impl Kind {
    /// The reasons stand under the headline, and the closing entries name themselves.
    pub fn title(self) -> Option<&'static str> {
        Some(match self {
            Self::Reasons | Self::Usage | Self::Next => return None,
            Self::Confirmed => "Confirmed findings",
            Self::Unverified => "Unverified risks",
            Self::Disagreements => "Disagreements",
            Self::Questions => "Open questions",
            Self::Fixes => "Minimal fixes",
            Self::Themes => "Repeated themes, to follow up",
            Self::Gaps => "Validation gaps",
            Self::Quorum => "Quorum",
            Self::Waivers => "Waivers",
            Self::Waived => "Waived findings",
            Self::Fixed => "Fixed since the last push",
            Self::Outside => "Analyser findings outside the change",
            Self::Records => "Records",
        })
    }

    pub fn is_closing(self) -> bool {
        matches!(self, Self::Usage | Self::Next)
    }

    pub fn is_aside(self) -> bool {
        matches!(
            self,
            Self::Waived | Self::Fixed | Self::Outside | Self::Records
        )
    }
}

impl<'a> Outline<'a> {
    pub fn new(judgement: &'a Judgement, links: &'a Links) -> Self {
        let causes = verdict::causes(judgement);
        let mut outline = Self {
            judgement,
            links,
            headline: verdict::headline_of(judgement, &causes),
            context: context::lines(judgement),
            sections: Vec::new(),
        };
        let next = verdict::next_step_of(judgement, &causes, links.are_on_a_forge());
        outline.add(Kind::Reasons, reasons(causes));
        outline.add_review();
        outline.add_decisions();
        outline.add_asides();
        outline.add_ending(next);
        outline
    }

    pub fn item(&self, entry: &Entry) -> Item {
        entry.topic.item(self.judgement, self.links)
    }

    /// Where to read what a short form leaves out.
    pub fn full_review_command(&self) -> String {
        match &self.judgement.change {
            Some(change) if change.branch.len() < 200 => {
                format!("countersign check {}", verdict::argument(&change.branch))
            }
            Some(_) => "countersign check".to_owned(),
            None => "countersign review".to_owned(),
        }
    }

    fn add(&mut self, kind: Kind, entries: impl IntoIterator<Item = Entry<'a>>) {
        let entries: Vec<Entry> = entries.into_iter().collect();
        if !entries.is_empty() {
            self.sections.push(Section { kind, entries });
        }
    }

    fn add_all(
        &mut self,
        kind: Kind,
        urgency: Urgency,
        topics: impl IntoIterator<Item = Topic<'a>>,
    ) {
        self.add(kind, topics.into_iter().map(|topic| topic.at(urgency)));
    }

    fn findings(&self, scope: Scope) -> impl Iterator<Item = &'a Merged> + use<'a> {
        let findings = self.judgement.review.findings.iter();
        findings.filter(move |merged| merged.scope == scope)
    }

    fn add_review(&mut self) {
        let review = &self.judgement.review;
        for (kind, confirmed) in [(Kind::Confirmed, true), (Kind::Unverified, false)] {
            let mut themes_met = BTreeSet::new();
            let open = self.findings(Scope::Open);
            let entries = open.filter(|f| f.confirmed == confirmed).map(|merged| {
                let urgency = finding_urgency(merged);
                let theme = merged.theme.map(|theme| (theme, urgency));
                Entry {
                    repeats: theme.is_some_and(|theme| !themes_met.insert(theme)),
                    ..Topic::Finding(merged).at(urgency)
                }
            });
            self.add(kind, entries);
        }
        let disagreements = review.disagreements.iter().map(Topic::Disagreement);
        self.add_all(Kind::Disagreements, Urgency::Notable, disagreements);
        let questions = review.open_questions.iter().map(Topic::Question);
        self.add_all(Kind::Questions, Urgency::Notable, questions);
        let fixes = review.fixes.iter().map(Topic::Fix);
        self.add_all(Kind::Fixes, Urgency::Notable, fixes);
        let themes = review.themes.iter().map(Topic::Theme);
        self.add_all(Kind::Themes, Urgency::Notable, themes);
        let kinds = review.gaps.chunk_by(|a, b| a.kind == b.kind);
        self.add(Kind::Gaps, kinds.flat_map(gaps_of_one_kind));
    }

    /// What people and keys decided. A roster has three members at most.
    fn add_decisions(&mut self) {
        let judgement = self.judgement;
        if let Some(quorum) = &judgement.quorum {
            let ballots = quorum.ballots.iter().map(Topic::Ballot);
            let topics = [Topic::Tally(quorum)].into_iter().chain(ballots);
            self.add(Kind::Quorum, first_few_always(topics, 4));
        }
        let waivers = judgement.waivers.iter().map(Topic::Waiver);
        self.add(Kind::Waivers, first_few_always(waivers, 3));
    }

    fn add_asides(&mut self) {
        let review = &self.judgement.review;
        let waived = self.findings(Scope::Waived).map(Topic::Finding);
        self.add_all(Kind::Waived, Urgency::Aside, waived);
        let fixed = review.since_last_push.iter().flat_map(|since| &since.fixed);
        self.add_all(Kind::Fixed, Urgency::Aside, fixed.map(Topic::Fixed));
        let outside = self.findings(Scope::OutsideChange).map(Topic::Finding);
        self.add_all(Kind::Outside, Urgency::Aside, outside);
        let records = review.records.iter();
        let records = records.filter(|record| record.standing != Standing::Replaced);
        self.add_all(Kind::Records, Urgency::Aside, records.map(Topic::Record));
    }

    fn add_ending(&mut self, next: String) {
        let judgement = self.judgement;
        let usage = &judgement.review.usage;
        let totals = [("parent", &usage.parent), ("workers", &usage.workers)];
        if totals.iter().any(|(_, total)| total.is_known()) {
            let totals = totals.into_iter().filter(|(_, total)| total.records > 0);
            let totals = totals.map(|(role, total)| Topic::Usage(role, total));
            self.add_all(Kind::Usage, Urgency::Always, totals);
        }
        let recommended = judgement.review.recommended.iter().map(Topic::Recommended);
        let steps = [Topic::Step(next)].into_iter().chain(recommended);
        self.add(Kind::Next, first_few_always(steps, 1));
    }
}

fn gaps_of_one_kind(gaps: &[Gap]) -> impl Iterator<Item = Entry<'_>> {
    const ENOUGH: usize = 3;
    gaps.iter()
        .enumerate()
        .map(|(position, gap)| match gap.kind {
            // The other errors are among the reasons for as long as they count.
            GapKind::ScannerError => Topic::Gap(gap).at(Urgency::Always),
            _ => Entry {
                repeats: position >= ENOUGH,
                ..Topic::Gap(gap).at(Urgency::Notable)
            },
        })
}

fn finding_urgency(merged: &Merged) -> Urgency {
    match weight(&merged.severity).0 {
        Rank::Critical => Urgency::Always,
        Rank::High => Urgency::Decisive,
        _ if merged.holds => Urgency::Decisive,
        Rank::Medium => Urgency::Notable,
        Rank::Low | Rank::Info => Urgency::Minor,
    }
}

fn first_few_always<'a>(
    topics: impl Iterator<Item = Topic<'a>>,
    few: usize,
) -> impl Iterator<Item = Entry<'a>> {
    topics.enumerate().map(move |(position, topic)| {
        if position < few {
            topic.at(Urgency::Always)
        } else {
            topic.at(Urgency::Decisive)
        }
    })
}

/// Every error is shown, and the first of each kind of wait. Advice is given once.
fn reasons(causes: Vec<Cause<'_>>) -> Vec<Entry<'_>> {
    let (mut codes, mut advice) = (BTreeSet::new(), BTreeSet::new());
    let mut entries = Vec::new();
    for cause in causes {
        let urgent = codes.insert(cause.reason.code) || cause.reason.effect == Decision::Block;
        let advise = advice.insert((cause.reason.code, cause.next().to_owned()));
        let urgency = if urgent {
            Urgency::Always
        } else {
            Urgency::Decisive
        };
        entries.push(Topic::Cause { cause, advise }.at(urgency));
    }
    entries
}
