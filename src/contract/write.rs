//! A record as it is written. The same types give its JSON Schema; their comments are its text.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::{Value, json};

use super::read_extras::FORMAT;
use super::terms::UNKNOWN;
use super::{
    Check, Extension, Finding, Fingerprint, ManifestEntry, Observed, Place, Record, Role, Route,
    Snapshot, Status, Subject, Usage, Verification,
};

impl Record {
    pub fn to_json(&self) -> Value {
        json!(RecordJson::from(self))
    }

    /// The shape of a record. Rules that span keys, such as hashes and pointers, are `validate`'s.
    pub fn schema() -> Schema {
        schemars::schema_for!(RecordJson)
    }
}

impl Finding {
    /// The bytes that it takes in a record, before indentation.
    pub fn written_size(&self) -> usize {
        json!(FindingJson::from(self)).to_string().len()
    }
}

impl Snapshot {
    pub fn to_json(&self) -> Value {
        json!(SnapshotJson::from(self))
    }
}

/// What one worker did and found.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "WorkerResult")]
struct RecordJson<'a> {
    task_id: &'a str,
    goal: &'a str,
    /// The commit at HEAD when the snapshot was taken, or "unknown".
    base_commit: &'a str,
    snapshot: SnapshotJson<'a>,
    requested: &'a Route,
    observed: ObservedJson<'a>,
    status: Status,
    /// Why the work is blocked or failed, unless an open question says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    open_questions: &'a [String],
    /// The raw files that other keys point to, relative to the artifacts folder.
    artifacts: &'a [String],
    findings: Vec<FindingJson<'a>>,
    checks: &'a [Check],
    usage: OrUnknown<&'a Usage>,
    countersign: Option<ExtensionJson<'a>>,
}

/// The files that were reviewed, as `countersign snapshot` prints them.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "Snapshot")]
enum SnapshotJson<'a> {
    NotCreated {
        sha256: Unknown,
        files: [(); 0],
    },
    Captured {
        sha256: &'a str,
        #[schemars(length(min = 1, max = 256))]
        files: &'a [ManifestEntry],
    },
}

/// The route that the metadata names, or "unknown" in all four keys.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Observed")]
struct ObservedJson<'a> {
    provider: &'a str,
    model: &'a str,
    verification: OrUnknown<Verification>,
    /// The artifact that holds the metadata; `#` and a place in it may follow.
    source: &'a str,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum OrUnknown<T> {
    Known(T),
    Unknown(Unknown),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Unknown {
    Unknown,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
struct FindingJson<'a> {
    /// A path in the snapshot, with a line or lines: "a.rs:10", "a.rs:10-20".
    file_line: String,
    /// critical, high, medium, low or info.
    severity: &'a str,
    evidence: &'a str,
    /// What was not checked.
    limitations: &'a str,
    source_reviewer: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    /// The reviewer's own word for the severity.
    #[serde(skip_serializing_if = "Option::is_none")]
    severity_original: Option<&'a str>,
    /// "confirmed" when the reviewer has shown the defect; else any word or number.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["string", "number", "null"]))]
    confidence: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suggested_fix: Option<&'a str>,
    /// The analyser rule that fired.
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a str>,
    /// What a user of the code would notice.
    #[serde(skip_serializing_if = "Option::is_none")]
    behaviour: Option<&'a str>,
    /// The command of a check in this record that shows the defect.
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<&'a str>,
    /// The artifact that holds the finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    artifact: Option<&'a str>,
    /// The artifact that holds a proposed patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<&'a str>,
    /// An analyser's finding on lines that the change did not touch.
    #[serde(skip_serializing_if = "Option::is_none")]
    outside_change: Option<bool>,
}

/// What the gate needs and the contract has no room for.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Countersign")]
struct ExtensionJson<'a> {
    #[schemars(range(min = 1, max = FORMAT))]
    format: Option<i64>,
    /// The name that the policy knows the reviewer by.
    #[serde(skip_serializing_if = "Option::is_none")]
    reviewer: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// The findings come from a static analyser.
    #[serde(skip_serializing_if = "Option::is_none")]
    analyser: Option<bool>,
    /// What the reviewer's command exited with.
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<&'a Subject>,
    /// An RFC 3339 time.
    #[serde(skip_serializing_if = "Option::is_none")]
    recorded_at: Option<String>,
    /// The edits that were reviewed, by path.
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprints: Option<&'a BTreeMap<String, Fingerprint>>,
    /// Findings whose `file_line` is outside the snapshot, or "unknown".
    #[serde(skip_serializing_if = "Option::is_none")]
    unplaced_findings: Option<Vec<FindingJson<'a>>>,
    /// Ids of evidence whose failed checks or broken format this record clears.
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<&'a [String]>,
    /// Ids of this reviewer's earlier records on the same content.
    #[serde(skip_serializing_if = "Option::is_none")]
    follows: Option<&'a [String]>,
    /// The provider that the metadata named, when the route is not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    observed_provider: Option<&'a str>,
    /// The model that the metadata named, when the route is not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    observed_model: Option<&'a str>,
    /// SHA-256 of each artifact, by path.
    #[serde(skip_serializing_if = "Option::is_none")]
    artifact_sha256: Option<&'a BTreeMap<String, String>>,
    /// The skill or step that the worker recommends next.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_step: Option<&'a str>,
}

impl<'a> From<&'a Record> for RecordJson<'a> {
    fn from(record: &'a Record) -> Self {
        let unknown = OrUnknown::Unknown(Unknown::Unknown);
        Self {
            task_id: &record.task_id,
            goal: &record.goal,
            base_commit: &record.base_commit,
            snapshot: (&record.snapshot).into(),
            requested: &record.requested,
            observed: (&record.observed).into(),
            status: record.status,
            reason: record.reason.as_deref(),
            open_questions: &record.open_questions,
            artifacts: &record.artifacts,
            findings: record.findings.iter().map(Into::into).collect(),
            checks: &record.checks,
            usage: record.usage.as_ref().map_or(unknown, OrUnknown::Known),
            countersign: Some((&record.extension).into()),
        }
    }
}

impl<'a> From<&'a Snapshot> for SnapshotJson<'a> {
    fn from(snapshot: &'a Snapshot) -> Self {
        match snapshot {
            Snapshot::NotCreated => Self::NotCreated {
                sha256: Unknown::Unknown,
                files: [],
            },
            Snapshot::Captured { sha256, files } => Self::Captured { sha256, files },
        }
    }
}

impl<'a> From<&'a Observed> for ObservedJson<'a> {
    fn from(observed: &'a Observed) -> Self {
        match observed {
            Observed::Unverified => Self {
                provider: UNKNOWN,
                model: UNKNOWN,
                verification: OrUnknown::Unknown(Unknown::Unknown),
                source: UNKNOWN,
            },
            Observed::Verified {
                route,
                verification,
                source,
            } => Self {
                provider: &route.provider,
                model: &route.model,
                verification: OrUnknown::Known(*verification),
                source,
            },
        }
    }
}

impl<'a> From<&'a Finding> for FindingJson<'a> {
    fn from(finding: &'a Finding) -> Self {
        let place = finding.place.as_ref();
        Self {
            file_line: place.map_or_else(|| UNKNOWN.to_owned(), Place::to_string),
            severity: finding.severity.as_str(),
            evidence: &finding.evidence,
            limitations: &finding.limitations,
            source_reviewer: &finding.source_reviewer,
            title: finding.title.as_deref(),
            severity_original: finding.severity_original.as_deref(),
            confidence: finding.confidence.as_deref(),
            suggested_fix: finding.suggested_fix.as_deref(),
            rule: finding.rule.as_deref(),
            behaviour: finding.behaviour.as_deref(),
            check: finding.check.as_deref(),
            artifact: finding.artifact.as_deref(),
            patch: finding.patch.as_deref(),
            outside_change: finding.outside_change.then_some(true),
        }
    }
}

impl<'a> From<&'a Extension> for ExtensionJson<'a> {
    fn from(extension: &'a Extension) -> Self {
        let unplaced = unless_empty(&extension.unplaced_findings);
        Self {
            format: Some(FORMAT),
            reviewer: extension.reviewer.as_deref(),
            role: Some(extension.role).filter(|role| *role != Role::default()),
            analyser: extension.analyser.then_some(true),
            exit_code: extension.exit_code,
            subject: extension.subject.as_ref(),
            recorded_at: extension.recorded_at.map(|time| time.to_string()),
            fingerprints: extension.fingerprints.as_ref(),
            unplaced_findings: unplaced.map(|list| list.iter().map(Into::into).collect()),
            replaces: unless_empty(&extension.replaces),
            follows: unless_empty(&extension.follows),
            observed_provider: extension.observed_provider.as_deref(),
            observed_model: extension.observed_model.as_deref(),
            artifact_sha256: Some(&extension.artifact_sha256).filter(|hashes| !hashes.is_empty()),
            next_step: extension.next_step.as_deref(),
        }
    }
}

fn unless_empty<T>(list: &[T]) -> Option<&[T]> {
    (!list.is_empty()).then_some(list)
}
