//! Findings, judged one by one, so that how the review groups them can never change a verdict.

use std::collections::HashMap;

use super::rounds::Later;
use super::sheet::Sheet;
use super::sift::Sifted;
use super::{Code, Policy, Reason};
use crate::contract::{Finding, Outcome, Rank, Severity};
use crate::digest::short_id;
use crate::parallel::Load;
use crate::review::{self, FindingState, Raised};

pub(super) fn judge<'a>(
    sifted: &Sifted<'a>,
    later: &Later<'_, '_>,
    policy: &Policy,
    sheet: &mut Sheet,
) -> Vec<Raised<'a>> {
    let analyser = sifted.record.extension.analyser;
    let cap = sifted
        .who
        .listed
        .and_then(|(_, reviewer)| reviewer.max_severity);
    let findings = sifted.record.all_findings().zip(ids(sifted)).enumerate();
    findings
        .map(|(index, (finding, id))| {
            let mut raised = Raised {
                index,
                id,
                finding,
                severity: capped(&finding.severity, cap),
                confirmed: analyser || is_confirmed(finding, sifted),
                state: FindingState::Open,
            };
            let is_veto = raised.confirmed && raised.severity == Severity::Ranked(Rank::Critical);
            let path = finding.place.as_ref().map(|place| place.path.as_str());
            // An analyser says the same of the same bytes, so its word after any edit is final.
            if later.answers(path, is_veto && !analyser) {
                raised.state = FindingState::Earlier;
            } else if sheet.waive(&raised.id, || describe(&raised, sifted)) {
                raised.state = FindingState::Waived;
            } else if let Some(reason) = reason(&raised, sifted, policy) {
                sheet.raise_from(sifted.item, reason);
                sheet.vetoes.extend(is_veto.then(|| raised.id.clone()));
                raised.state = FindingState::Holds;
            }
            raised
        })
        .collect()
}

/// An id for each finding, from its reviewer, file and words. Line numbers play no part, but for
/// telling apart the repeats of one sentence in one file.
fn ids(sifted: &Sifted<'_>) -> Vec<String> {
    let findings: Vec<&Finding> = sifted.record.all_findings().collect();
    let line = &sifted.who.line;
    let id = |finding: &&Finding| {
        let path = finding.place.as_ref().map_or("", |place| &place.path);
        let words = finding
            .evidence
            .replace(|c: char| c.is_ascii_digit() || c.is_whitespace(), "");
        short_id(&[line, path, &words])
    };
    let mut ids: Vec<String> = Load::Findings(findings.len()).map(&findings, id);
    let mut top_down: Vec<usize> = (0..findings.len()).collect();
    top_down.sort_by_key(|&index| {
        let finding = findings[index];
        (
            finding.place.as_ref().map(|place| place.lines),
            finding.severity.as_str(),
            &finding.evidence,
        )
    });
    let mut repeats = HashMap::<String, u32>::with_capacity(ids.len());
    for index in top_down {
        let count = repeats.entry(ids[index].clone()).or_default();
        if *count > 0 {
            ids[index] = short_id(&[&ids[index], &count.to_string()]);
        }
        *count += 1;
    }
    ids
}

fn capped(severity: &Severity, cap: Option<Rank>) -> Severity {
    match (severity, cap) {
        (Severity::Ranked(rank), Some(cap)) => Severity::Ranked(cap.min(*rank)),
        (Severity::Unranked(_), Some(cap)) => Severity::Ranked(cap),
        (_, None) => severity.clone(),
    }
}

fn is_confirmed(finding: &Finding, sifted: &Sifted<'_>) -> bool {
    let says_so = |confidence: &String| confidence.trim().eq_ignore_ascii_case("confirmed");
    let failed = |command: &String| {
        let mut checks = sifted.record.checks.iter();
        checks.any(|check| check.command == *command && check.outcome == Outcome::Fail)
    };
    finding.confidence.as_ref().is_some_and(says_so) || finding.check.as_ref().is_some_and(failed)
}

fn reason(raised: &Raised<'_>, sifted: &Sifted<'_>, policy: &Policy) -> Option<Reason> {
    if raised.finding.outside_change {
        return None;
    }
    let reviewer = &sifted.who.shown.name;
    let (code, next) = match raised.severity {
        Severity::Ranked(rank) if rank < policy.gate.block_at => return None,
        Severity::Unranked(_) => (
            Code::UnrankedSeverity,
            "Decide how bad it is: have it fixed, or waive it.".to_owned(),
        ),
        _ if raised.confirmed => (
            Code::ConfirmedFinding,
            format!("Fix it, then have {reviewer} review again."),
        ),
        _ => (
            Code::UnverifiedFinding,
            format!("Fix it and have {reviewer} review again, or ask a maintainer to waive it."),
        ),
    };
    Some(Reason {
        id: Some(raised.id.clone()),
        ..Reason::new(code, "", describe(raised, sifted), next)
    })
}

fn describe(raised: &Raised<'_>, sifted: &Sifted<'_>) -> String {
    let place = raised.finding.place.as_ref();
    format!(
        "{} {} finding by {}{}: {}",
        if raised.confirmed {
            "Confirmed"
        } else {
            "Unverified"
        },
        raised.severity,
        sifted.who.shown.name,
        place
            .map(|place| format!(" at {place}"))
            .unwrap_or_default(),
        review::summary(raised.finding),
    )
}
