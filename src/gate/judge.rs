//! From facts to a judgement: the order in which the rules run.

use super::evidence::Read;
use super::rounds::Rounds;
use super::sheet::Sheet;
use super::sift::{Sifted, other_task};
use super::{
    Change, ChangeSummary, Code, Decision, Evidence, Facts, Item, Judgement, Origin, Policy,
    Reason, TooMuch, Verdict, WaiverView, checks, coverage, findings, guarded, memory, quorum,
    waivers,
};
use crate::contract::Status;
use crate::review::{self, Entry, GapKind, Standing, Trust};

pub fn judge(facts: &Facts<'_>) -> Judgement {
    let mut sheet = Sheet::default();
    if !is_gated(facts) {
        let message = "This is not a subagent's branch, so it is not gated.";
        let next =
            "Nothing is needed. To gate it, add it to `branches` under [gate] in the policy.";
        sheet.raise(Reason::new(Code::NotGated, "", message.into(), next));
        return conclude(sheet, &[], facts.policy, Some(facts.change));
    }

    for read in &facts.evidence.records {
        if let Some(task) = other_task(read, facts) {
            sheet.gap(
                GapKind::OutOfScope,
                format!("{} is about another task, {task}.", read.item.name),
            );
        }
    }
    let records: Vec<_> = Sifted::all(facts).collect();
    waivers::grant(facts, &mut sheet);
    let entries = judge_each(
        &records,
        facts.evidence,
        facts.policy,
        Some(facts.change),
        &mut sheet,
    );
    guarded::judge(facts, &mut sheet);
    memory::judge(&records, facts, &mut sheet);
    coverage::judge(&records, facts, &mut sheet);
    let due_reviewers = coverage::judge_reviewers(&records, facts, &mut sheet);
    checks::judge_change(&records, facts, &mut sheet);
    let quorum = quorum::judge(&records, facts, &mut sheet);
    waivers::report_unused(&mut sheet);
    if sheet.waivers.iter().any(WaiverView::is_self_reported) {
        let message = "It rests on an unsigned waiver.";
        let next = "Nothing is needed. To have waivers signed, list keys under [maintainers] in the policy.";
        sheet.raise(Reason::new(Code::SelfReported, "", message.into(), next));
    }
    Judgement {
        quorum,
        due_reviewers,
        ..conclude(sheet, &entries, facts.policy, Some(facts.change))
    }
}

/// The review of some records with no repository, and what they alone would make of a change.
pub fn judge_records(mut items: Vec<Item>, policy: &Policy) -> Result<Judgement, TooMuch> {
    items.sort_by(|a, b| (&a.id, &a.name).cmp(&(&b.id, &b.name)));
    items.dedup_by(|a, b| (&a.id, &a.name) == (&b.id, &b.name));
    let evidence = Evidence::read(items)?;
    let records: Vec<_> = evidence
        .records
        .iter()
        .map(|read| Sifted::alone(read, policy))
        .collect();
    let mut sheet = Sheet::default();
    let entries = judge_each(&records, &evidence, policy, None, &mut sheet);
    if records.is_empty() && evidence.quarantined.is_empty() {
        sheet.raise(Reason::new(
            Code::NoEvidence,
            "",
            "There is no record.".into(),
            "Name a worker-result file.",
        ));
    }
    Ok(conclude(sheet, &entries, policy, None))
}

fn is_gated(facts: &Facts<'_>) -> bool {
    facts.policy.gates_name(&facts.change.subject.branch)
        || facts.harness.active.contains(&facts.harness.id)
        || facts.carries_gated_work
        || facts.evidence.items().next().is_some()
        || !facts.remembered.is_empty()
        || quorum::is_requested(facts)
}

/// What each record says, and whether it still stands.
fn judge_each<'a>(
    records: &'a [Sifted<'a>],
    evidence: &Evidence,
    policy: &Policy,
    change: Option<&'a Change>,
    sheet: &mut Sheet,
) -> Vec<Entry<'a>> {
    let rounds = Rounds::of(records, change);
    for broken in &evidence.quarantined {
        judge_quarantined(broken, &rounds, sheet);
    }
    let entry = |sifted: &'a Sifted<'a>| {
        let later = rounds.later_than(sifted);
        let standing = rounds.standing(sifted, &later);
        if standing != Standing::Replaced {
            judge_standing(sifted, sheet);
        }
        checks::judge_record(sifted, standing, &rounds, sheet);
        Entry {
            name: &sifted.item.name,
            reviewer: &sifted.who.shown,
            record: sifted.record,
            standing,
            findings: findings::judge(sifted, &later, policy, sheet),
        }
    };
    records.iter().map(entry).collect()
}

fn judge_quarantined(broken: &Read<String>, rounds: &Rounds<'_>, sheet: &mut Sheet) {
    let Read {
        item, body: why, ..
    } = broken;
    let message = format!("{} is quarantined: {why}", item.name);
    let (least, next) = match item.origin {
        Origin::Author => (Trust::SelfReported, "Correct the record.".to_owned()),
        _ => (
            Trust::Claimed,
            format!(
                "Record again in its place: {}.",
                rounds.command_to_replace(item)
            ),
        ),
    };
    if let Some(by) = rounds.replacement(item, |by| by.who.shown.trust >= least) {
        return sheet.gap(
            GapKind::Quarantined,
            format!("{message} ({} replaces it)", by.label()),
        );
    }
    sheet.gap(GapKind::Quarantined, message.clone());
    sheet.raise_from(
        item,
        Reason::new(Code::RecordQuarantined, &item.id, message, next),
    );
}

/// What is wrong with a record that nothing has replaced, its findings and checks aside.
fn judge_standing(sifted: &Sifted<'_>, sheet: &mut Sheet) {
    let (record, label) = (sifted.record, sifted.label());
    if let Some(doubt) = &sifted.who.doubt {
        sheet.gap(
            GapKind::Ignored,
            format!("{label} cannot count as a review: {doubt}."),
        );
    }
    if record.status != Status::Completed {
        let why = record.reason.as_ref().or(record.open_questions.first());
        let message = format!("{label} did not finish: {}", why.map_or("", String::as_str));
        let kind = if record.extension.analyser {
            GapKind::ScannerError
        } else {
            GapKind::Unfinished
        };
        sheet.gap(kind, message.clone());
        let next = format!("Have {} review again.", sifted.who.shown.name);
        sheet.raise(Reason::new(
            Code::WorkerUnfinished,
            &sifted.item.id,
            message,
            next,
        ));
    } else if !sifted.fresh {
        sheet.gap(
            GapKind::Stale,
            format!("{label} is stale: what it reviewed has been edited."),
        );
    } else if record.observed.route().is_none() && !record.extension.analyser {
        let message = match &record.extension.observed_model {
            Some(model) => {
                format!("{label} has no verified route; its metadata names the model {model}.")
            }
            None => format!("{label} has no verified route."),
        };
        sheet.gap(GapKind::UnknownRoute, message);
    }
}

fn conclude(
    mut sheet: Sheet,
    entries: &[Entry<'_>],
    policy: &Policy,
    change: Option<&Change>,
) -> Judgement {
    // What kind of pass it would have been is no news while it is not one.
    if sheet
        .reasons
        .iter()
        .any(|reason| reason.effect != Decision::Pass)
    {
        sheet
            .reasons
            .retain(|reason| reason.effect != Decision::Pass);
    }
    Judgement {
        verdict: Verdict::new(sheet.reasons),
        report_only: policy.gate.report_only,
        change: change.map(|change| ChangeSummary {
            branch: change.subject.branch.clone(),
            base: change.subject.base.clone(),
            head: change.subject.head.clone(),
            content: change.content_tag().to_owned(),
            files: change.edits.len(),
        }),
        review: review::merge(entries, sheet.gaps),
        quorum: None,
        waivers: sheet.waivers.into_iter().collect(),
        due_reviewers: Vec::new(),
        remember: sheet.remember,
    }
}
