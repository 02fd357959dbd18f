//! Whether all of the change has been reviewed, and by whom it has to be.

use std::collections::BTreeSet;

use super::sheet::Sheet;
use super::sift::Sifted;
use super::verdict::listed;
use super::{Code, Facts, ItemKind, Reason};
use crate::harness;
use crate::review::GapKind;

/// The changed paths that need a review and that none of `records` lists.
pub(super) fn unreviewed<'a, 'r>(
    records: impl Iterator<Item = &'r Sifted<'r>>,
    facts: &Facts<'a>,
) -> Vec<&'a str> {
    let reviewed: BTreeSet<&str> = records
        .flat_map(|sifted| sifted.paths.iter().copied())
        .collect();
    let paths = facts.change.reviewable(facts.policy);
    paths.filter(|path| !reviewed.contains(path)).collect()
}

pub(super) fn judge(records: &[Sifted<'_>], facts: &Facts<'_>, sheet: &mut Sheet) {
    let has_good_result = judge_results(facts, sheet);
    let fresh = || {
        records
            .iter()
            .filter(|sifted| sifted.fresh && sifted.vouches)
    };
    let missed = unreviewed(fresh(), facts);
    let branch = &facts.change.subject.branch;
    let next = format!(
        "Review it: `countersign record {branch}{}`.",
        facts.push_flag()
    );
    let ever_attached = facts
        .evidence
        .items()
        .any(|item| item.kind == ItemKind::Record);
    let needs_none = missed.is_empty()
        && facts
            .change
            .edits
            .keys()
            .any(|path| facts.policy.gate.ignore.matches(path));

    if !ever_attached && has_good_result && facts.harness.active.contains(&facts.harness.id) {
        sheet.raise(self_reported(
            "The only evidence is the subagent's own RESULT.md.",
        ));
    } else if records.is_empty() && !needs_none {
        let message = if ever_attached {
            "No usable record is attached."
        } else {
            "No record is attached."
        };
        sheet.raise(Reason::new(Code::NoEvidence, "", message.into(), next));
    } else if missed.is_empty() {
        if !unreviewed(fresh().filter(|sifted| !sifted.is_self_reported()), facts).is_empty() {
            sheet.raise(self_reported(
                "Only the author's own records cover some of the change.",
            ));
        }
    } else if records.iter().all(|sifted| !sifted.fresh) {
        let message = "The change was edited after its last review.";
        sheet.raise(Reason::new(Code::StaleEvidence, "", message.into(), next));
    } else {
        let message = format!("No fresh record covers {}.", listed(&missed));
        sheet.gap(GapKind::Unreviewed, message.clone());
        sheet.raise(Reason::new(Code::UnreviewedFiles, "", message, next));
    }
}

fn self_reported(message: &str) -> Reason {
    let next = "Nothing is needed. To ask for more, mark a reviewer `required` in the policy.";
    Reason::new(Code::SelfReported, "", message.into(), next)
}

/// Whether there is a RESULT.md, and none that stands as bad.
fn judge_results(facts: &Facts<'_>, sheet: &mut Sheet) -> bool {
    let mut good = !facts.evidence.results.is_empty();
    for result in &facts.evidence.results {
        if let Err(fault) = harness::check_result(&result.bytes) {
            let message = format!("{}: {fault}", result.name);
            let next = "Finish the work, then affirm all three markers in RESULT.md.";
            good &= !sheet.raise(Reason::new(
                Code::ResultValidationFailed,
                &result.id,
                message,
                next,
            ));
        }
    }
    good
}

/// Waits for the required reviewers. Returns all of the policy's that have yet to report.
pub(super) fn judge_reviewers(
    records: &[Sifted<'_>],
    facts: &Facts<'_>,
    sheet: &mut Sheet,
) -> Vec<String> {
    let mut due = Vec::new();
    for (name, reviewer) in &facts.policy.reviewers {
        let reports = || records.iter().filter(|sifted| sifted.is_report_by(name));
        let missed = unreviewed(reports(), facts);
        // After a revert an old report is fresh again, yet cannot answer what was found since.
        let last_report = reports()
            .map(|sifted| sifted.record.extension.recorded_at)
            .max()
            .flatten();
        let overtaken = last_report.is_some()
            && records.iter().any(|it| {
                it.who.is(name) && !it.fresh && it.record.extension.recorded_at > last_report
            });
        if missed.is_empty() && !overtaken {
            continue;
        }
        due.push(name.clone());
        if !reviewer.required || missed.is_empty() {
            continue;
        }
        let what = match reports().next() {
            Some(_) => listed(&missed),
            None => "the present content".to_owned(),
        };
        let signed = if reviewer.key.is_some() {
            " --sign KEY"
        } else {
            ""
        };
        sheet.raise(Reason::new(
            Code::ReviewerMissing,
            name,
            format!("The required reviewer {name} has not reported on {what}."),
            format!(
                "Run `countersign record {} --reviewer {name}{signed}{}`.",
                facts.change.subject.branch,
                facts.push_flag()
            ),
        ));
    }
    due
}
