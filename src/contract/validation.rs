//! What `validate` reports on a record, and what it and `quorum` ask of the disk.

use serde::Serialize;

use super::json::Document;
use super::read::{LeadingDot, read_record};
use super::read_extras::read_extension;
use super::{Invalid, ManifestEntry, Outcome, Record, Snapshot};

/// What a check against the disk found wrong; `None` when its root was not given.
pub type Mismatches = Option<Vec<String>>;

/// The files that a document speaks of.
pub trait Disk {
    /// Whether the source root holds the snapshot, with `base_commit` at `HEAD`.
    fn source(&self, base_commit: &str, snapshot: &Snapshot) -> Mismatches;
    /// Whether the artifacts root holds a regular file at each path.
    fn artifacts_present(&self, paths: &[String]) -> Mismatches;
    /// Whether the artifacts root matches each manifest.
    fn artifacts_match(&self, manifests: &[&[ManifestEntry]]) -> Mismatches;
}

/// The part of a report that both commands have.
#[derive(Debug, Serialize)]
pub struct Statuses {
    pub contract_status: Outcome,
    pub outcome: Outcome,
    pub source_status: Outcome,
    pub artifact_status: Outcome,
    pub issues: Vec<String>,
}

impl Statuses {
    pub(super) fn broken(invalid: &Invalid) -> Self {
        Self {
            contract_status: Outcome::Fail,
            outcome: Outcome::Fail,
            source_status: Outcome::Skip,
            artifact_status: Outcome::Skip,
            issues: vec![invalid.to_string()],
        }
    }

    pub(super) fn after_disk(own: Outcome, source: Mismatches, artifacts: Mismatches) -> Self {
        let statuses = [&source, &artifacts].map(|found| match found.as_deref() {
            None => Outcome::Skip,
            Some([]) => Outcome::Pass,
            Some(_) => Outcome::Fail,
        });
        let outcome = match own {
            _ if statuses.contains(&Outcome::Fail) => Outcome::Fail,
            Outcome::Pass if statuses.contains(&Outcome::Skip) => Outcome::Skip,
            own => own,
        };
        let [source_status, artifact_status] = statuses;
        Self {
            contract_status: Outcome::Pass,
            outcome,
            source_status,
            artifact_status,
            issues: source.into_iter().chain(artifacts).flatten().collect(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct RecordReport {
    #[serde(flatten)]
    pub statuses: Statuses,
    pub checks: CheckCounts,
    proof_scope: &'static str,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub struct CheckCounts {
    pub pass: usize,
    pub fail: usize,
    pub skip: usize,
    pub blocked: usize,
}

pub fn validate(bytes: &[u8], disk: &impl Disk) -> RecordReport {
    let (statuses, checks) = match read(bytes) {
        Ok((record, gate_objection)) => {
            let source = disk.source(&record.base_commit, &record.snapshot);
            let artifacts = disk.artifacts_present(&record.artifacts);
            let mut statuses = Statuses::after_disk(record.own_outcome(), source, artifacts);
            let warn = |invalid| format!("{invalid} (the gate would quarantine this record)");
            statuses.issues.extend(gate_objection.map(warn));
            (statuses, CheckCounts::of(&record))
        }
        Err(invalid) => (Statuses::broken(&invalid), CheckCounts::default()),
    };
    RecordReport {
        statuses,
        checks,
        proof_scope: "record_consistency_only",
    }
}

/// The record, and what is wrong with its `countersign` key, which the contract ignores.
fn read(bytes: &[u8]) -> Result<(Record, Option<Invalid>), Invalid> {
    let document = Document::parse(bytes)?;
    let explain = |fault| document.explain(fault);
    let object = document.root().object().map_err(explain)?;
    let mut record = read_record(&object, LeadingDot::Refused).map_err(explain)?;
    let objection = read_extension(&object, &mut record).err().map(explain);
    Ok((record, objection))
}

impl CheckCounts {
    fn of(record: &Record) -> Self {
        let count = |outcome| {
            record
                .checks
                .iter()
                .filter(|it| it.outcome == outcome)
                .count()
        };
        Self {
            pass: count(Outcome::Pass),
            fail: count(Outcome::Fail),
            skip: count(Outcome::Skip),
            blocked: count(Outcome::Blocked),
        }
    }
}
