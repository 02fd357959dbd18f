//! `record` and `init`, with shell commands standing in for the reviewers.

mod analysers;
mod checks;
mod endings;
mod init;
mod large;
mod many;
mod recipes;
mod reviews;
mod signing;

use countersign_kit::{Run, WorkTree};
use serde_json::{Value, json};

use crate::sandbox;

const BRANCH: &str = "agent/FEAT-1";
const FILE: &str = "src/cart.py";
const CLEAN: &str = r#"echo '{"findings": []}'"#;

fn source(line_5: &str) -> String {
    format!("one\ntwo\nthree\nfour\n{line_5}\nsix\nseven\n")
}

/// A repository on `main`, whose subagent branch edits line 5 of one file.
fn project(policy: &str) -> WorkTree {
    let repo = sandbox().repo("shop");
    let files = [(FILE, &*source("five")), ("countersign.toml", policy)];
    repo.commit("Add the cart", &files);
    repo.commit_on(BRANCH, &[(FILE, &source("total = 1"))]);
    repo
}

fn record(repo: &WorkTree, args: &[&str]) -> Run {
    repo.countersign(&[&["record", BRANCH, "--format", "json"], args].concat())
}

/// Runs `command` as the reviewer `ada`.
fn review(repo: &WorkTree, command: &str, more: &[&str]) -> Run {
    record(
        repo,
        &[&["--reviewer", "ada", "--command", command], more].concat(),
    )
}

/// A command that prints `output`, which is kept outside the repository.
fn replay(repo: &WorkTree, output: impl ToString) -> String {
    let output = output.to_string();
    let path = repo.sandbox.path(countersign::digest::sha256(&output));
    std::fs::write(&path, output).unwrap();
    format!("cat '{}'", path.display())
}

fn defect(file: &str, line: u64) -> Value {
    json!({"file": file, "line": line, "severity": "high", "confidence": "confirmed", "evidence": "The total is lost."})
}

fn change(run: &Run) -> Value {
    run.json()["changes"][0].clone()
}

fn report(run: &Run) -> Value {
    change(run)["reports"][0].clone()
}

/// The first report's records as they are kept beside their logs, each of which `validate` accepts.
fn records(repo: &WorkTree, run: &Run) -> Vec<Value> {
    let root = run.json()["artifacts_root"].as_str().unwrap().to_owned();
    let read = |id: &Value| {
        let name = format!("{:.8}.json", id.as_str().unwrap());
        let runs = std::fs::read_dir(&root).unwrap();
        let mut paths = runs.map(|run| run.unwrap().path().join(&name));
        let path = paths.find(|path| path.exists()).unwrap();
        let file = path.to_str().unwrap();
        let validated = repo.countersign(&[
            "validate",
            file,
            "--artifacts-root",
            &root,
            "--format",
            "json",
        ]);
        assert_eq!(
            validated.json()["contract_status"],
            "PASS",
            "{}",
            validated.text()
        );
        assert_eq!(validated.json()["artifact_status"], "PASS");
        serde_json::from_str(&repo.read(file)).unwrap()
    };
    report(run)["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(read)
        .collect()
}

/// The verdict and its reason codes, as `check` gives them.
fn verdict(repo: &WorkTree) -> String {
    let run = repo.countersign(&["check", BRANCH, "--format", "json"]);
    let words = [
        vec![run.json()["verdict"].as_str().unwrap().to_owned()],
        run.codes(),
    ];
    words.concat().join(" ")
}

fn has_evidence(repo: &WorkTree) -> bool {
    !repo
        .git(&["for-each-ref", "refs/countersign/open"])
        .is_empty()
}
