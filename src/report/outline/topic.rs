//! The wording of each kind of entry. An entry is put into words only when it is shown.

use super::{Entry, Urgency, finding};
use crate::contract::Status;
use crate::gate::{Actor, BallotView, Decision, Judgement, QuorumView, Vote, WaiverView};
use crate::report::Links;
use crate::report::text::{
    Block, Item, Line, Span, Tone, count, gist, identity, listing, thousands,
};
use crate::report::verdict::{Cause, argument, is_finding};
use crate::review::{
    Disagreement, Fix, Fixed, Gap, Merged, Position, RecordSummary, Remark, Standing, Theme,
    UsageTotal,
};

const GIST_CHARS: usize = 280;

pub(in crate::report) enum Topic<'a> {
    Cause { cause: Cause<'a>, advise: bool },
    Finding(&'a Merged),
    Disagreement(&'a Disagreement),
    Question(&'a Remark),
    Fix(&'a Fix),
    Theme(&'a Theme),
    Gap(&'a Gap),
    Tally(&'a QuorumView),
    Ballot(&'a BallotView),
    Waiver(&'a WaiverView),
    Fixed(&'a Fixed),
    Record(&'a RecordSummary),
    Usage(&'static str, &'a UsageTotal),
    Step(String),
    Recommended(&'a Remark),
}

impl<'a> Topic<'a> {
    pub(super) fn at(self, urgency: Urgency) -> Entry<'a> {
        Entry {
            topic: self,
            urgency,
            repeats: false,
        }
    }

    pub fn finding(&self) -> Option<&'a Merged> {
        match self {
            Self::Finding(merged) => Some(merged),
            _ => None,
        }
    }

    pub fn item(&self, judgement: &Judgement, links: &Links) -> Item {
        match self {
            Self::Cause { cause, advise } => reason(cause, *advise, judgement),
            Self::Finding(merged) => finding::item(merged, judgement, links),
            Self::Disagreement(differing) => disagreement(differing),
            Self::Question(question) => said_by(question, "asks"),
            Self::Fix(suggested) => fix(suggested),
            Self::Theme(repeated) => theme(repeated),
            Self::Gap(gap) => Line::new().text(&gap.message).into_item(),
            Self::Tally(quorum) => tally(quorum),
            Self::Ballot(cast) => ballot(cast),
            Self::Waiver(given) => waiver(given),
            Self::Fixed(gone) => fixed(gone),
            Self::Record(summary) => record(summary),
            Self::Usage(role, total) => usage(role, total),
            Self::Step(step) => next_step(step, judgement, links),
            Self::Recommended(step) => said_by(step, "recommends"),
        }
    }
}

fn reason(cause: &Cause, advise: bool, judgement: &Judgement) -> Item {
    let reason = cause.reason;
    let can_waive = cause.findings.is_empty() && judgement.change.is_some();
    let id = reason.id.as_ref().filter(|_| can_waive);
    let who = format!("{}:", cause.who());
    let head = Line::new().badge(Tone::Verdict(reason.effect), who);
    let head = head.text(cause.why()).field(id, Line::code);
    let advice = Line::new().text(cause.next()).code(reason.code.to_string());
    Item {
        brief: Vec::from_iter(advise.then_some(advice)),
        ..head.into_item()
    }
}

fn next_step(step: &str, judgement: &Judgement, links: &Links) -> Item {
    Item {
        brief: Vec::from_iter(how_to_waive(judgement, links)),
        ..Line::new().strong("Next step:").text(step).into_item()
    }
}

/// Only for what a maintainer's judgement can settle: missing evidence is there to be supplied.
fn how_to_waive(judgement: &Judgement, links: &Links) -> Option<Line> {
    const MOST_IDS: usize = 6;
    let change = judgement.change.as_ref()?;
    let reasons = judgement.verdict.reasons().iter();
    let open_to_judgement = reasons.filter(|it| is_finding(it.code) || it.who == Actor::Maintainer);
    let ids = open_to_judgement.filter_map(|reason| reason.id.as_deref());
    let ids = match Vec::from_iter(ids.take(MOST_IDS + 1)) {
        ids if ids.is_empty() => return None,
        ids if ids.len() > MOST_IDS => "ID".to_owned(),
        ids => ids.join(","),
    };
    Some(if links.are_on_a_forge() {
        let command = format!("/countersign waive {ids}@{} REASON", change.content);
        (Line::quiet().text("To accept it as it is, a maintainer comments"))
            .span(Span::Command(command))
    } else {
        let branch = argument(&change.branch);
        (Line::quiet().text("To accept it as it is, a maintainer runs")).code(format!(
            "countersign waive {ids} --branch {branch} --reason REASON"
        ))
    })
}

/// `head`, then a reviewer's text: its start, with the whole in a fold when there is more.
fn quoting(head: Line, text: &str) -> Item {
    let (start, is_all) = gist(text, GIST_CHARS);
    Item {
        head,
        brief: vec![Line::new().text(start)],
        full: Vec::from_iter((!is_all).then(|| Block::Words(text.to_owned()))),
        fold: "In full",
    }
}

fn said_by(remark: &Remark, verb: &str) -> Item {
    let verb = match remark.reviewers.len() {
        1 => verb,
        _ => verb.trim_end_matches('s'),
    };
    let head = Line::new().strong(listing(&remark.reviewers, 4));
    let head = head.text(format!("{verb}:"));
    match gist(&remark.text, GIST_CHARS) {
        (text, true) => head.text(text).into_item(),
        _ => quoting(head, &remark.text),
    }
}

/// The finding that an entry of another section is about.
fn about(place: Option<&String>, id: &str) -> Line {
    Line::new().field(place, Line::code).dot().code(id)
}

fn disagreement(disagreement: &Disagreement) -> Item {
    let stance = |position: &Position| {
        let proof = if position.confirmed {
            " (confirmed)"
        } else {
            ""
        };
        match &position.objection {
            Some(objection) => format!("{} disputes it: {objection}", position.reviewer),
            None => format!("{} says {}{proof}", position.reviewer, position.severity),
        }
    };
    let stances: Vec<String> = disagreement.positions.iter().map(stance).collect();
    let head = about(disagreement.place.as_ref(), &disagreement.finding);
    quoting(head, &stances.join("; "))
}

fn fix(fix: &Fix) -> Item {
    let head = about(fix.place.as_ref(), &fix.finding).dot();
    let head = head.text(format!("from {}", listing([&fix.reviewer], 1)));
    let head = head.field(fix.patch.as_ref(), |line, patch| {
        line.text("proposed patch").code(patch)
    });
    match &fix.text {
        Some(text) => quoting(head, text),
        None => head.into_item(),
    }
}

fn theme(theme: &Theme) -> Item {
    const PLACES: usize = 3;
    let head = Line::new().strong(count(theme.findings.len(), "place"));
    let head = head.field(theme.rule.as_ref(), Line::code);
    let all = (theme.places.len() > PLACES).then(|| Block::Words(theme.places.join(", ")));
    Item {
        head: head.dot().text(&theme.summary),
        brief: vec![Line::quiet().text(listing(&theme.places, PLACES))],
        full: Vec::from_iter(all),
        fold: "Every place",
    }
}

fn tally(quorum: &QuorumView) -> Item {
    let approvals = format!("{} of 2 approvals", quorum.approvals);
    let rule = format!("{}, switched on by {}", quorum.mode, quorum.switched_on_by);
    let absent = Some(&quorum.absent).filter(|absent| !absent.is_empty());
    let head = Line::new().strong(approvals).dot().text(rule);
    head.field(absent, |line, absent| {
        line.text(format!("no ballot that counts from {}", listing(absent, 3)))
    })
    .into_item()
}

fn ballot(ballot: &BallotView) -> Item {
    let (effect, vote) = match ballot.vote {
        Vote::Approve => (Decision::Pass, "approves"),
        Vote::RequestChanges => (Decision::Block, "requests changes"),
        Vote::Abstain => (Decision::Wait, "abstains"),
    };
    let who = listing([&ballot.reviewer], 1);
    let head = match ballot.not_counted {
        None => Line::new().badge(Tone::Verdict(effect), format!("{who} {vote}")),
        Some(_) => Line::new().text(format!("{who} {vote}")),
    };
    let head = head
        .field(ballot.provider.as_ref(), Line::text)
        .field(ballot.not_counted.as_ref(), |line, why| {
            line.strong("not counted:").text(why)
        });
    quoting(head, &ballot.reason)
}

fn waiver(waiver: &WaiverView) -> Item {
    let head = Line::new().strong(identity(&waiver.by)).text("waived");
    let head = head.code(&waiver.id).dot();
    let head = head.text(gist(&waiver.lifted, GIST_CHARS).0);
    quoting(head, &format!("Reason: {}", waiver.reason))
}

fn fixed(fixed: &Fixed) -> Item {
    let head = Line::new().text(&fixed.severity);
    let head = head.field(fixed.place.as_ref(), Line::code).dot();
    let head = head.text(listing(&fixed.reviewers, 4)).dot();
    quoting(head.code(&fixed.id), &fixed.summary)
}

fn record(record: &RecordSummary) -> Item {
    let route = match &record.observed_route {
        Some(route) => format!("metadata says {}/{}", route.provider, route.model),
        None => "route unknown".to_owned(),
    };
    let checks = (record.checks_passed > 0).then(|| count(record.checks_passed, "check"));
    (Line::new().strong(identity(&record.reviewer)))
        .dot()
        .code(&record.record)
        .tag(record.standing == Standing::Stale, "stale")
        .tag(record.status != Status::Completed, "did not finish")
        .dot()
        .text(route)
        .dot()
        .text(count(record.findings, "finding"))
        .field(checks, |line, checks| line.text(format!("{checks} passed")))
        .into_item()
}

fn usage(role: &str, total: &UsageTotal) -> Item {
    let figures = [
        total.tokens.map(|sum| format!("{} tokens", thousands(sum))),
        total.cost_usd.map(dollars),
        total.duration_ms.map(duration),
    ];
    let figures: Vec<String> = figures.into_iter().flatten().collect();
    let (figures, records) = (figures.join(", "), count(total.records, "record"));
    let sums = match total.incomplete {
        _ if figures.is_empty() => format!("unknown ({records})"),
        0 => format!("{figures} ({records})"),
        lacking => format!("at least {figures} ({records}, {lacking} without full figures)"),
    };
    let head = Line::new().strong(format!("Usage, {role}:"));
    head.text(sums).into_item()
}

fn dollars(usd: f64) -> String {
    let decimals = if usd > 0.0 && usd < 0.1 { 4 } else { 2 };
    format!("${usd:.decimals$}")
}

fn duration(milliseconds: f64) -> String {
    match (milliseconds / 1000.0).round() as u64 {
        ..10 => format!("{:.1} s", milliseconds / 1000.0),
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
