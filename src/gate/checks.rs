//! Checks: those that records ran, and those that a forge reports.

use std::collections::BTreeSet;

use super::policy::Skipped;
use super::rounds::Rounds;
use super::sheet::Sheet;
use super::sift::Sifted;
use super::{CheckState, Code, Facts, ForgeFacts, Policy, Reason};
use crate::contract::Outcome;
use crate::review::{GapKind, Standing, Trust};

/// A failed check holds, however stale, until a record that is trusted no less replaces it.
pub(super) fn judge_record(
    sifted: &Sifted<'_>,
    standing: Standing,
    rounds: &Rounds<'_>,
    sheet: &mut Sheet,
) {
    for check in &sifted.record.checks {
        let command = &check.command;
        match check.outcome {
            Outcome::Pass => {}
            Outcome::Fail => {
                let failure = format!("The check `{command}` failed in {}", sifted.label());
                let trusted = |by: &Sifted<'_>| match sifted.who.shown.trust {
                    Trust::Key => by.who.line == sifted.who.line && by.who.speaks_for(&sifted.who),
                    trust => by.who.shown.trust >= trust,
                };
                let may_replace = |by: &Sifted<'_>| trusted(by) && rounds.leads_to_head(by, sifted);
                if let Some(by) = rounds.replacement(sifted.item, may_replace) {
                    sheet.gap(
                        GapKind::FailedCheck,
                        format!("{failure}; {} replaces it.", by.label()),
                    );
                    continue;
                }
                let next = format!(
                    "Make it pass, then record again with that check ({}).",
                    rounds.command_to_replace(sifted.item)
                );
                let about = format!("{} {command}", sifted.item.id);
                let reason = Reason::new(Code::CheckFailed, &about, format!("{failure}."), next);
                if sheet.raise_from(sifted.item, reason) {
                    sheet.failed_checks.insert(command.clone());
                } else {
                    sheet.gap(GapKind::FailedCheck, format!("{failure}; it was waived."));
                }
            }
            Outcome::Skip | Outcome::Blocked if standing == Standing::Fresh => {
                let why = check.reason.as_deref().unwrap_or_default();
                let message = format!(
                    "The check `{command}` did not run in {}: {why}",
                    sifted.label()
                );
                sheet.gap(GapKind::SkippedCheck, message);
            }
            Outcome::Skip | Outcome::Blocked => {}
        }
    }
}

pub(super) fn judge_change(records: &[Sifted<'_>], facts: &Facts<'_>, sheet: &mut Sheet) {
    match facts.forge {
        Some(forge) => judge_forge(forge, facts.policy, sheet),
        None => require_from_records(records, facts, sheet),
    }
    let in_records = records
        .iter()
        .any(|sifted| sifted.fresh && !sifted.record.checks.is_empty());
    if !in_records && facts.forge.is_none_or(|forge| forge.checks.is_empty()) {
        sheet.gap(GapKind::NoChecks, "No check has run on this change.".into());
    }
}

fn require_from_records(records: &[Sifted<'_>], facts: &Facts<'_>, sheet: &mut Sheet) {
    let keyed = facts
        .policy
        .reviewers
        .values()
        .any(|reviewer| reviewer.key.is_some());
    let least = if keyed { Trust::Key } else { Trust::Claimed };
    let is_present = |sifted: &Sifted<'_>| match sifted.subject() {
        Some(subject) => subject.content == facts.change.subject.content,
        None => {
            sifted.fresh
                && facts
                    .change
                    .reviewable(facts.policy)
                    .all(|path| sifted.paths.contains(path))
        }
    };
    let passed: BTreeSet<&str> = records
        .iter()
        .filter(|sifted| sifted.vouches && sifted.who.shown.trust >= least && is_present(sifted))
        .flat_map(|sifted| &sifted.record.checks)
        .filter(|check| check.outcome == Outcome::Pass)
        .map(|check| check.command.as_str())
        .collect();
    for name in facts
        .policy
        .checks
        .required
        .iter()
        .filter(|name| !passed.contains(name.as_str()))
    {
        let record = if keyed { "signed record" } else { "record" };
        sheet.raise(Reason::new(
            Code::CheckMissing,
            name,
            format!("No {record} shows the required check `{name}` passing on this content."),
            "Run it with `countersign record --check`, or merge through a pull request if the forge runs it.",
        ));
    }
}

fn judge_forge(forge: &ForgeFacts, policy: &Policy, sheet: &mut Sheet) {
    let required: BTreeSet<&String> = policy
        .checks
        .required
        .iter()
        .chain(&forge.required_checks)
        .collect();
    for check in &forge.checks {
        let name = &check.name;
        let raise = |code, what: &str, next: &str| {
            Reason::new(code, name, format!("The check `{name}` {what}."), next)
        };
        match check.state {
            CheckState::Passed => {}
            CheckState::Failed => {
                if sheet.raise(raise(
                    Code::CheckFailed,
                    "failed",
                    "Make it pass, or run it again.",
                )) {
                    sheet.failed_checks.insert(name.clone());
                }
            }
            CheckState::Running => {
                sheet.raise(raise(
                    Code::CheckRunning,
                    "is still running",
                    "Wait for it to finish.",
                ));
            }
            CheckState::Skipped if !required.iter().any(|it| it.eq_ignore_ascii_case(name)) => {}
            CheckState::Skipped if policy.checks.skipped == Skipped::Pass => sheet.gap(
                GapKind::SkippedCheck,
                format!("The required check `{name}` was skipped, which the policy allows."),
            ),
            CheckState::Skipped => {
                let next = "Have it run, or set `skipped = \"pass\"` under [checks] in the policy.";
                sheet.raise(raise(
                    Code::CheckSkipped,
                    "is required, and was skipped",
                    next,
                ));
            }
        }
    }
    let is_absent = |name: &&String| {
        !forge
            .checks
            .iter()
            .any(|check| check.name.eq_ignore_ascii_case(name))
    };
    for name in required.into_iter().filter(is_absent) {
        sheet.raise(Reason::new(
            Code::CheckMissing,
            name,
            format!("The required check `{name}` has not reported."),
            "Wait for it to start; if it never does, look at its name and its workflow's filters.",
        ));
    }
}
