//! The part of an envelope that is fixed before anyone votes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::json::Node;
use crate::contract::read::{LeadingDot, read_record};
use crate::contract::snapshot::{read_artifact_manifest, read_snapshot};
use crate::contract::terms::{Distinct, Read, hash, is_unknown};
use crate::contract::{ManifestEntry, Record, Route, Snapshot};

pub(super) const MAX_ID: usize = 128;
pub(super) const MAX_PROSE: usize = 4096;

pub(in crate::contract) struct Header {
    pub target: Target,
    pub target_sha256: String,
    pub mode: Mode,
    pub roster: Vec<Seat>,
    pub policy_sha256: String,
    pub gate: Record,
    pub evidence: Vec<ManifestEntry>,
}

pub(in crate::contract) struct Target {
    task_id: String,
    goal: String,
    pub base_commit: String,
    pub snapshot: Snapshot,
    pub acceptance_criteria: Vec<String>,
    required_checks: Vec<String>,
    pub artifacts: Vec<ManifestEntry>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    #[serde(rename = "consensus_2_of_2")]
    TwoOfTwo,
    #[serde(rename = "quorum_2_of_3")]
    TwoOfThree,
}

#[derive(Serialize)]
pub(in crate::contract) struct Seat {
    #[serde(rename = "reviewer_id")]
    pub id: String,
    pub requested: Route,
}

impl Mode {
    pub(super) fn seats(self) -> usize {
        match self {
            Self::TwoOfTwo => 2,
            Self::TwoOfThree => 3,
        }
    }
}

impl Header {
    pub(super) fn read(root: Node<'_>) -> Read<Self> {
        let object = root.object()?;
        let version = object.get("schema_version")?;
        version.require(version.as_integer() == Some(1), "1")?;
        let target = Target::read(object.get("target")?)?;
        let [mode, roster, authors] =
            (object.get("policy")?).exactly(["mode", "roster", "author_ids"])?;
        let mode = mode.word("\"consensus_2_of_2\" or \"quorum_2_of_3\"")?;
        let authors = authors.set(0, 16)?;
        let roster = read_roster(roster, mode, &authors)?;
        let policy = json!({"mode": mode, "roster": roster, "author_ids": authors});
        Ok(Self {
            target_sha256: read_hash(object.get("target_sha256")?, &target.to_json())?,
            policy_sha256: read_hash(object.get("policy_sha256")?, &policy)?,
            gate: target.read_in_scope(object.get("gate_record")?)?,
            evidence: read_artifact_manifest(object.get("evidence_artifacts")?)?,
            target,
            mode,
            roster,
        })
    }

    pub(super) fn required_checks(&self) -> Vec<&str> {
        let commands = self.target.required_checks.iter();
        commands.map(String::as_str).collect()
    }
}

impl Target {
    fn read(node: Node<'_>) -> Read<Self> {
        let [task_id, goal, commit, state, criteria, checks, artifacts] = node.exactly([
            "task_id",
            "goal",
            "base_commit",
            "snapshot",
            "acceptance_criteria",
            "required_checks",
            "artifacts",
        ])?;
        let snapshot = read_snapshot(state, commit)?;
        state.require(snapshot != Snapshot::NotCreated, "a captured snapshot")?;
        Ok(Self {
            task_id: task_id.text_up_to(MAX_ID)?,
            goal: goal.text_up_to(MAX_PROSE)?,
            base_commit: commit.text()?,
            snapshot,
            acceptance_criteria: criteria.set(1, 64)?,
            required_checks: checks.set(1, 32)?,
            artifacts: read_artifact_manifest(artifacts)?,
        })
    }

    fn to_json(&self) -> Value {
        json!({
            "task_id": self.task_id,
            "goal": self.goal,
            "base_commit": self.base_commit,
            "snapshot": self.snapshot.to_json(),
            "acceptance_criteria": self.acceptance_criteria,
            "required_checks": self.required_checks,
            "artifacts": self.artifacts,
        })
    }

    /// A record that meets the contract and is about this target.
    pub(super) fn read_in_scope(&self, node: Node<'_>) -> Read<Record> {
        let object = node.object()?;
        let record = read_record(&object, LeadingDot::Refused)?;
        for (key, is_same) in [
            ("task_id", record.task_id == self.task_id),
            ("goal", record.goal == self.goal),
            ("base_commit", record.base_commit == self.base_commit),
            ("snapshot", record.snapshot == self.snapshot),
        ] {
            if !is_same {
                let problem = format!("it is not the target's {key}");
                let remedy = "use a record that was made for this target";
                return Err(object.get(key)?.fault(problem, remedy));
            }
        }
        Ok(record)
    }
}

fn read_roster(node: Node<'_>, mode: Mode, authors: &[String]) -> Read<Vec<Seat>> {
    let mut ids = Distinct::default();
    let read_seat = |seat: Node<'_>| {
        let [name, requested] = seat.exactly(["reviewer_id", "requested"])?;
        let id = ids.admit(name, name.text_up_to(MAX_ID)?)?;
        name.require(!authors.contains(&id), "a reviewer who is not an author")?;
        let requested = read_known_route(requested)?;
        Ok(Seat { id, requested })
    };
    let seats = node.items_between(mode.seats(), mode.seats())?;
    seats.into_iter().map(read_seat).collect()
}

pub(super) fn read_known_route(node: Node<'_>) -> Read<Route> {
    let [provider, model] = node.exactly(["provider", "model"])?.map(|part| {
        let name = part.text_up_to(MAX_ID)?;
        part.require(!is_unknown(&name), "the real name")?;
        Ok(name)
    });
    Ok(Route {
        provider: provider?,
        model: model?,
    })
}

fn read_hash(node: Node<'_>, of: &Value) -> Read<String> {
    let expected = hash(of);
    if node.is(&expected) {
        return Ok(expected);
    }
    let problem = format!("the hash of its canonical JSON is {expected}, not this");
    Err(node.fault(problem, "undo the edit, or hash it anew and vote again"))
}
