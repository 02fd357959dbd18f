//! What `quorum` reports on an envelope.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::envelope::{Envelope, Header, Mode};
use super::json::Document;
use super::tally::{Ruling, THRESHOLD, Tally, Veto};
use super::validation::{Disk, Statuses};
use super::{Invalid, Outcome};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Decision {
    Invalid,
    RequestChanges,
    Blocked,
    NeedsReview,
    Accept,
}

#[derive(Debug, Serialize)]
pub struct QuorumReport {
    schema_version: u8,
    pub decision: Decision,
    /// What the ballots decided, when only a missing root keeps it from standing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_decision: Option<Decision>,
    pub reasons: Vec<&'static str>,
    #[serde(flatten)]
    pub statuses: Statuses,
    pub vetoes: Vec<String>,
    pub threshold: usize,
    pub approvals: usize,
    pub eligible_reviewers: BTreeSet<String>,
    pub recommend_third_review: bool,
    #[serde(flatten)]
    pub tallies: Option<Tallies>,
    proof_scope: &'static str,
}

/// What is known only of an envelope that breaks no rule.
#[derive(Debug, Serialize)]
pub struct Tallies {
    mode: Mode,
    target_sha256: String,
    policy_sha256: String,
    acceptance_criteria_count: usize,
    pub approval_providers: usize,
    pub ineligible_reviewers: BTreeSet<String>,
    pub unresolved_concerns: BTreeSet<String>,
    pub required_checks: BTreeMap<String, Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub third_reviewer: Option<String>,
}

pub fn quorum(bytes: &[u8], disk: &impl Disk) -> QuorumReport {
    let document = match Document::parse(bytes) {
        Ok(document) => document,
        Err(invalid) => return QuorumReport::invalid(&invalid, &BTreeSet::new()),
    };
    match Envelope::read(document.root()) {
        Ok(Envelope { header, tally }) => QuorumReport::counted(header, tally, disk),
        Err(broken) => QuorumReport::invalid(&document.explain(broken.fault), &broken.vetoes),
    }
}

impl QuorumReport {
    fn invalid(invalid: &Invalid, vetoes: &BTreeSet<Veto>) -> Self {
        let statuses = Statuses::broken(invalid);
        Self::new(Decision::Invalid, "invalid_envelope", statuses, vetoes)
    }

    fn counted(header: Header, tally: Tally, disk: &impl Disk) -> Self {
        let (decision, outcome, reason) = wording(tally.ruling);
        let target = &header.target;
        let source = disk.source(&target.base_commit, &target.snapshot);
        let artifacts = disk.artifacts_match(&[&target.artifacts, &header.evidence]);
        let statuses = Statuses::after_disk(outcome, source, artifacts);
        let report = Self {
            approvals: tally.approvals,
            eligible_reviewers: tally.eligible,
            recommend_third_review: tally.third_review.is_some(),
            tallies: Some(Tallies {
                mode: header.mode,
                acceptance_criteria_count: target.acceptance_criteria.len(),
                target_sha256: header.target_sha256,
                policy_sha256: header.policy_sha256,
                approval_providers: tally.approval_providers,
                ineligible_reviewers: tally.ineligible,
                unresolved_concerns: tally.unresolved_concerns,
                required_checks: tally.required_checks,
                third_reviewer: tally.third_review,
            }),
            ..Self::new(decision, reason, statuses, &tally.vetoes)
        };
        report.overruled_by_disk()
    }

    fn new(
        decision: Decision,
        reason: &'static str,
        statuses: Statuses,
        vetoes: &BTreeSet<Veto>,
    ) -> Self {
        Self {
            schema_version: 1,
            decision,
            policy_decision: None,
            reasons: vec![reason],
            statuses,
            vetoes: vetoes.iter().map(Veto::to_string).collect(),
            threshold: THRESHOLD,
            approvals: 0,
            eligible_reviewers: BTreeSet::new(),
            recommend_third_review: false,
            tallies: None,
            proof_scope: "launcher_record_consistency_only",
        }
    }

    fn overruled_by_disk(mut self) -> Self {
        let statuses = &mut self.statuses;
        if [statuses.source_status, statuses.artifact_status].contains(&Outcome::Fail) {
            statuses.contract_status = Outcome::Fail;
            self.decision = Decision::Invalid;
            self.reasons.push("local_verification_failed");
        } else if statuses.outcome == Outcome::Skip {
            self.policy_decision = Some(self.decision);
            self.decision = Decision::Blocked;
            self.reasons.push("local_verification_missing");
        }
        self
    }
}

fn wording(ruling: Ruling) -> (Decision, Outcome, &'static str) {
    let blocked = |reason| (Decision::Blocked, Outcome::Blocked, reason);
    match ruling {
        Ruling::Vetoed => (Decision::RequestChanges, Outcome::Fail, "evidence_veto"),
        Ruling::DuplicateRoute => blocked("duplicate_observed_route"),
        Ruling::EvidenceUnavailable => blocked("required_evidence_unavailable"),
        Ruling::UnresolvedConcerns => (
            Decision::NeedsReview,
            Outcome::Blocked,
            "unresolved_concerns",
        ),
        Ruling::TooFewProviders => blocked("fixed_cross_provider_threshold_not_met"),
        Ruling::Accepted => (
            Decision::Accept,
            Outcome::Pass,
            "fixed_cross_provider_threshold_met",
        ),
    }
}
