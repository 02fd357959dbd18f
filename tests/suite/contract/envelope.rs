//! The rules of a quorum envelope, and its decisions.

use countersign::contract::quorum::quorum;

use super::*;

pub const REVIEWERS: [&str; 3] = ["ada", "bob", "cy"];

fn ballot(name: &str, commit: &str) -> Value {
    json!({
        "reviewer_id": name,
        "vote": "APPROVE",
        "reason": "It reads well.",
        "record": record(name, commit),
        "independence": {"phase": "independent", "peer_results_seen": [], "source": format!("{name}.log")},
        "concerns": [],
    })
}

/// Two of three reviewers approve. `edits` are made before the hashes are taken.
pub fn envelope(commit: &str, edits: &Value) -> Value {
    let seat = |name| json!({"reviewer_id": name, "requested": {"provider": name, "model": "m"}});
    let gate = record("gate", commit);
    let unsealed = json!({
        "schema_version": 1,
        "target": {
            "task_id": gate["task_id"],
            "goal": gate["goal"],
            "base_commit": commit,
            "snapshot": gate["snapshot"],
            "acceptance_criteria": ["a() is \"right\"\u{7f}\u{1}é"],
            "required_checks": ["test"],
            "artifacts": [entry("change.patch", "change.patch")],
        },
        "policy": {"mode": "quorum_2_of_3", "roster": REVIEWERS.map(seat), "author_ids": ["al"]},
        "gate_record": gate,
        "ballots": [ballot("ada", commit), ballot("bob", commit)],
        "resolutions": [],
        "evidence_artifacts": logs(&["ada", "bob", "gate"]),
    });
    let mut envelope = edited(unsealed, edits);
    for part in ["target", "policy"] {
        let (key, digest) = (format!("{part}_sha256"), hash(&envelope[part]));
        for ballot in envelope["ballots"].as_array_mut().into_iter().flatten() {
            ballot
                .as_object_mut()
                .unwrap()
                .entry(&key)
                .or_insert(json!(digest));
        }
        envelope
            .as_object_mut()
            .unwrap()
            .entry(key)
            .or_insert(json!(digest));
    }
    envelope
}

/// Each artifact holds its own name.
fn logs(names: &[&str]) -> Vec<Value> {
    let paths = names.iter().map(|name| format!("{name}.log"));
    paths.map(|path| entry(&path, &path)).collect()
}

pub fn concern(severity: &str, confirmed: bool) -> Value {
    json!({
        "id": "c1",
        "severity": severity,
        "evidence_artifact": "bob.log",
        "parent_confirmed": confirmed,
        "confirmation_artifact": confirmed.then_some("bob.log"),
    })
}

/// The edits by which bob raises a concern that he and ada resolve, then `more`.
fn resolved(more: Value) -> Value {
    let evidence =
        ["ada", "bob"].map(|id| json!({"reviewer_id": id, "artifact": format!("{id}.log")}));
    let resolution =
        json!({"concern_id": "c1", "reviewed_by": ["ada", "bob"], "evidence": evidence});
    let edits = json!({"/ballots/1/concerns": [concern("noncritical", true)], "/resolutions": [resolution]});
    with(edits, more)
}

fn with(mut edits: Value, more: Value) -> Value {
    edits
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    edits
}

/// The edits that seat bob on another route, and have it answer.
fn bob_on(provider: &str, model: &str) -> Value {
    let route = json!({"provider": provider, "model": model});
    json!({
        "/policy/roster/1/requested": route,
        "/ballots/1/record/requested": route,
        "/ballots/1/record/observed/provider": provider,
        "/ballots/1/record/observed/model": model,
    })
}

fn report(edits: &Value) -> Value {
    json!(quorum(
        envelope(COMMIT, edits).to_string().as_bytes(),
        &NO_ROOTS
    ))
}

#[track_caller]
fn assert_refused_at(edits: &Value, path: &str) {
    let report = report(edits);
    assert_eq!(report["decision"], "INVALID", "{edits}");
    let issue = report["issues"][0].as_str().unwrap();
    assert!(issue.contains(&format!(" {path}: ")), "{edits}: {issue}");
    assert_eq!(
        (&report["approvals"], report.get("mode")),
        (&json!(0), None)
    );
}

#[test]
fn an_acceptance_without_roots_is_only_the_policys() {
    let report = report(&json!({}));
    let got = ["decision", "policy_decision", "outcome"].map(|key| report[key].as_str().unwrap());
    assert_eq!(got, ["BLOCKED", "ACCEPT", "SKIP"]);
    assert_eq!(report["eligible_reviewers"], json!(["ada", "bob"]));
    assert_eq!(report["required_checks"], json!({"test": "PASS"}));
}

#[test]
fn a_bad_value_is_refused_where_it_stands() {
    let not_created = json!({"state": "not_created", "sha256": "unknown", "files": []});
    let other_files = snapshot(COMMIT, &[entry("src/a.rs", "other")]);
    for (pointer, value) in [
        ("/extra", json!(1)),
        ("/schema_version", json!(1.0)),
        ("/target/task_id", json!("é".repeat(129))),
        ("/target/snapshot", not_created),
        ("/target/acceptance_criteria", json!([])),
        ("/target/acceptance_criteria/0", json!("x".repeat(2049))),
        ("/target/required_checks", json!([])),
        ("/target/artifacts/0/path", json!("a#b")),
        ("/target_sha256", json!(sha256("other"))),
        ("/policy_sha256", json!(sha256("other"))),
        ("/policy/mode", json!("majority")),
        ("/policy/roster", json!([])),
        ("/policy/roster/2/reviewer_id", json!("al")),
        ("/policy/roster/2/reviewer_id", json!("ada")),
        ("/policy/roster/2/requested/model", json!(" Unknown")),
        ("/gate_record/task_id", json!("T-2")),
        ("/ballots/0/target_sha256", json!(sha256("other"))),
        ("/ballots/0/policy_sha256", json!(sha256("other"))),
        ("/ballots/0/vote", json!("approve")),
        ("/ballots/0/reason", json!("x".repeat(4097))),
        ("/ballots/0/record/goal", json!("Another")),
        ("/ballots/0/record/snapshot", other_files),
        (
            "/ballots/0/record/requested",
            json!({"provider": "ada", "model": "M"}),
        ),
        ("/ballots/0/record/requested/effort", json!("high")),
        ("/ballots/0/independence/phase", json!("blind")),
        ("/ballots/0/independence/peer_results_seen", json!(["bob"])),
        ("/ballots/0/independence/source", json!("bob.log")),
        ("/ballots/1/reviewer_id", json!("ada")),
        ("/ballots/1/reviewer_id", json!("eve")),
        ("/ballots/1/concerns/0/extra", json!(1)),
        ("/ballots/1/concerns/0/severity", json!("high")),
        ("/ballots/1/concerns/0/evidence_artifact", json!("ada.log")),
        ("/ballots/1/concerns/0/confirmation_artifact", json!(null)),
        ("/resolutions/0/concern_id", json!("c2")),
        ("/resolutions/0/reviewed_by", json!(["ada"])),
        ("/resolutions/0/reviewed_by", json!(["ada", "bob", "cy"])),
        ("/resolutions/0/evidence", json!([])),
        ("/resolutions/0/evidence/1/reviewer_id", json!("ada")),
        ("/resolutions/0/evidence/1/artifact", json!("ada.log")),
        ("/evidence_artifacts", json!(logs(&["ada", "gate"]))),
        (
            "/evidence_artifacts",
            json!(logs(&["ada", "bob", "cy", "gate"])),
        ),
    ] {
        assert_refused_at(&resolved(json!({pointer: value})), &path_of(pointer));
    }
}

#[test]
fn rules_that_span_keys_hold() {
    let peers = "$.ballots[0].independence.peer_results_seen";
    let informed = |seen| json!({"/ballots/0/independence/phase": "informed", "/ballots/0/independence/peer_results_seen": [seen]});
    let replayed = json!({
        "/policy/roster/1/requested/provider": "ada",
        "/ballots/1/record": record("ada", COMMIT),
    });
    let twice = resolved(json!({}))["/resolutions"][0].clone();
    let open = concern("noncritical", false);
    for (edits, path) in [
        (
            json!({"/ballots/0/vote": "REQUEST_CHANGES"}),
            "$.ballots[0].concerns",
        ),
        (
            json!({"/ballots/1/concerns": [open, open]}),
            "$.ballots[1].concerns[1].id",
        ),
        (
            json!({"/target/artifacts": logs(&["ada"])}),
            "$.evidence_artifacts",
        ),
        (
            json!({"/gate_record": record("gate", &"f".repeat(40))}),
            "$.gate_record.base_commit",
        ),
        (informed("ada"), peers),
        (informed("eve"), peers),
        (replayed, "$.ballots[1].record"),
        (
            resolved(json!({"/ballots/1/concerns/0/parent_confirmed": false})),
            "$.ballots[1].concerns[0].confirmation_artifact",
        ),
        (
            resolved(json!({"/ballots/1/concerns/0/severity": "critical"})),
            "$.resolutions[0].concern_id",
        ),
        (
            resolved(json!({"/resolutions/-": twice})),
            "$.resolutions[1].concern_id",
        ),
        (resolved(informed("bob")), "$.resolutions[0].reviewed_by"),
        (resolved(bob_on("ada", "n")), "$.resolutions[0].reviewed_by"),
    ] {
        assert_refused_at(&edits, path);
    }
}

#[test]
fn the_decision_is_the_first_row_that_applies() {
    let (met, not_met) = (
        "fixed_cross_provider_threshold_met",
        "fixed_cross_provider_threshold_not_met",
    );
    let unavailable = "required_evidence_unavailable";
    let critical = |confirmed| json!({"/ballots/1/concerns/-": concern("critical", confirmed)});
    let lint =
        json!({"command": "lint", "outcome": "FAIL", "exit_code": 1, "raw_artifact": "gate.log"});
    for (edits, reason) in [
        (with(critical(true), bob_on("ada", "m")), "evidence_veto"),
        (
            json!({"/ballots/1/record/checks/0/outcome": "FAIL"}),
            "evidence_veto",
        ),
        (
            json!({"/gate_record/checks/0/outcome": "FAIL"}),
            "evidence_veto",
        ),
        (
            with(bob_on(" ADA", "M"), json!({"/gate_record/checks": []})),
            "duplicate_observed_route",
        ),
        (
            with(critical(false), json!({"/gate_record/checks": []})),
            unavailable,
        ),
        (json!({"/gate_record/checks/-": lint}), unavailable),
        (
            json!({"/gate_record/open_questions/-": "Why?"}),
            unavailable,
        ),
        (
            json!({"/gate_record/status": "failed", "/gate_record/reason": "r"}),
            unavailable,
        ),
        (json!({"/target/required_checks/-": "lint"}), unavailable),
        (critical(false), "unresolved_concerns"),
        (bob_on("ADA", "n"), not_met),
        (json!({"/ballots/1/vote": "ABSTAIN"}), not_met),
        (
            json!({"/ballots/1/independence/phase": "informed"}),
            not_met,
        ),
        (
            json!({"/ballots/1/record/open_questions/-": "Why?"}),
            not_met,
        ),
        (json!({"/ballots/1/record/checks": []}), not_met),
        (
            resolved(json!({"/ballots/1/vote": "REQUEST_CHANGES"})),
            not_met,
        ),
        (resolved(json!({})), met),
        (
            json!({"/gate_record/observed": unverified(), "/gate_record/countersign": 1}),
            met,
        ),
        (
            json!({"/policy/mode": "consensus_2_of_2", "/policy/roster/2": GONE}),
            met,
        ),
    ] {
        assert_eq!(report(&edits)["reasons"][0], reason, "{edits}");
    }
    let no_commit = envelope("unknown", &json!({})).to_string();
    assert_eq!(
        quorum(no_commit.as_bytes(), &NO_ROOTS).reasons,
        [unavailable]
    );
}

#[test]
fn a_split_between_the_first_two_asks_for_the_third() {
    let split = |more| resolved(with(json!({"/ballots/1/vote": "REQUEST_CHANGES"}), more));
    assert_eq!(report(&split(json!({})))["third_reviewer"], "cy");
    let roster = envelope(COMMIT, &json!({}))["policy"]["roster"].clone();
    let third = json!({"/ballots/-": ballot("cy", COMMIT), "/evidence_artifacts": logs(&["ada", "bob", "cy", "gate"])});
    for more in [
        third,
        json!({"/ballots/0/vote": "ABSTAIN"}),
        json!({"/gate_record/checks/0/outcome": "FAIL"}),
        json!({"/policy/roster": [roster[2], roster[1], roster[0]]}),
        json!({"/policy/mode": "consensus_2_of_2", "/policy/roster/2": GONE}),
        json!({"/resolutions": [], "/ballots/0/independence/phase": "informed"}),
    ] {
        let report = report(&split(more.clone()));
        assert_eq!(report["contract_status"], "PASS", "{report}");
        assert_eq!(report["recommend_third_review"], false, "{more}");
    }
}

#[test]
fn breaking_an_envelope_does_not_shake_off_a_veto() {
    let (failed, confirmed) = ("required_check_failed:test", "confirmed_critical:c1");
    let vetoed = json!({
        "/gate_record/checks/0/outcome": "FAIL",
        "/ballots/1/concerns": [concern("critical", true)],
        "/resolutions": null,
    });
    let empty = json!({});
    for (more, vetoes) in [
        (
            json!({"/ballots/0/vote": 1, "/ballots/1/extra": 1}),
            vec![confirmed, failed],
        ),
        (
            json!({"/ballots/1/concerns/0/extra": 1}),
            vec![confirmed, failed],
        ),
        (
            json!({"/ballots/1/concerns/0/evidence_artifact": "x"}),
            vec![failed],
        ),
        (
            json!({"/ballots/1/concerns": vec![concern("critical", true); 33]}),
            vec![failed],
        ),
        (json!({"/ballots/1/target_sha256": "x"}), vec![failed]),
        (json!({"/ballots/1/record/task_id": "T-2"}), vec![failed]),
        (json!({"/ballots/-": empty}), vec![confirmed, failed]),
        (json!({"/evidence_artifacts": []}), vec![]),
    ] {
        let report = report(&with(vetoed.clone(), more.clone()));
        assert_eq!(
            (&report["decision"], &report["vetoes"]),
            (&json!("INVALID"), &json!(vetoes)),
            "{more}"
        );
    }
}
