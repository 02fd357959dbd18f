//! The gate, through `check`: a base case and one change to it.

mod attach;
mod evasion;
mod freshness;
mod on_forge;
mod panel;
mod policy;
mod properties;
mod quorum;
mod replacing;
mod rules;
mod stored;
mod table;
mod waivers;

use countersign_kit::{Run, WorkTree};
use serde_json::json;

use crate::sandbox;

const BRANCH: &str = "agent/FEAT-1";
const FILE: &str = "src/cart.py";

/// Thirty numbered lines, with some of them rewritten.
fn source(edits: &[(usize, &str)]) -> String {
    let line = |number| match edits.iter().find(|(at, _)| *at == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("line {number}\n"),
    };
    (1..=30).map(line).collect()
}

/// A repository whose subagent branch edits line 20 of one file.
fn project(policy: &str) -> WorkTree {
    let repo = sandbox().repo("shop");
    repo.commit(
        "Add the cart",
        &[(FILE, &source(&[])), ("old.txt", "old\n")],
    );
    if !policy.is_empty() {
        repo.commit("Add the policy", &[("countersign.toml", policy)]);
    }
    edit(&repo, "total = 1");
    repo
}

fn edit(repo: &WorkTree, line_20: &str) {
    repo.commit_on(BRANCH, &[(FILE, &source(&[(20, line_20)]))]);
}

fn check(repo: &WorkTree) -> Run {
    check_branch(repo, BRANCH)
}

fn check_branch(repo: &WorkTree, branch: &str) -> Run {
    repo.countersign(&["check", branch, "--format", "json"])
}

/// Asserts the verdict, its exit code and exactly these reason codes.
#[track_caller]
fn expect(run: Run, verdict: &str, codes: &[&str]) -> Run {
    let exit = ["pass", "block", "wait"]
        .iter()
        .position(|it| *it == verdict)
        .unwrap();
    let run = run.exits(exit as i32);
    assert_eq!(run.json()["verdict"], verdict);
    assert_eq!(run.codes(), codes, "{}", run.stdout);
    run
}

#[track_caller]
fn gaps(run: &Run) -> Vec<String> {
    let report = run.json();
    let gaps = report["gaps"].as_array().unwrap().iter();
    gaps.map(|gap| gap["kind"].as_str().unwrap().to_owned())
        .collect()
}
/// The id of the first reason with this code.
#[track_caller]
fn reason_id(run: &Run, code: &str) -> String {
    let report = run.json();
    let reason = report["reasons"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["code"] == code);
    reason.unwrap()["id"].as_str().unwrap().to_owned()
}

/// An opencode export in which a model of `provider` confirms a finding of each severity.
fn answer(provider: &str, severities: &[&str]) -> String {
    let finding = |severity| {
        json!({
            "file": FILE,
            "line": 20,
            "severity": severity,
            "confidence": "confirmed",
            "evidence": "The total is wrong.",
        })
    };
    let findings: Vec<_> = severities.iter().map(finding).collect();
    let message = json!({
        "info": {"role": "assistant", "providerID": provider, "modelID": "m-1", "finish": "stop"},
        "parts": [{"type": "text", "text": json!({"findings": findings}).to_string()}],
    });
    json!({"info": {}, "messages": [message]}).to_string()
}

/// Runs `record` on a saved answer, with a check that passes.
fn record_answer(
    repo: &WorkTree,
    branch: &str,
    reviewer: &str,
    answer: &str,
    more: &[&str],
) -> Run {
    repo.sandbox.dir("answers").write("answer.json", answer);
    let from = repo.sandbox.path("answers/answer.json");
    let from = ["--from", from.to_str().unwrap(), "--check", "true"];
    repo.countersign(&[&["record", branch, "--reviewer", reviewer], &from[..], more].concat())
}

/// Each reviewer runs on the provider of its own name.
#[track_caller]
fn review(repo: &WorkTree, reviewer: &str, severities: &[&str], more: &[&str]) {
    record_answer(repo, BRANCH, reviewer, &answer(reviewer, severities), more).exits(0);
}
