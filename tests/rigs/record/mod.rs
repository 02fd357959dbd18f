//! `record` and `init` against samples of real output, real analysers and real workflow linters.

mod analysers;
mod apis;
mod samples;
mod workflows;

use std::path::Path;

use countersign_kit::{Run, WorkTree, manual};
use serde_json::Value;

use crate::sandbox;

const BRANCH: &str = "agent/FEAT-1";
const PAGE: &str = include_str!("../../../docs/recipes.md");

fn block_with(label: &str, words: &str) -> String {
    let mut blocks = manual::blocks(PAGE, label).into_iter();
    blocks.find(|block| block.contains(words)).unwrap()
}

fn record_command(repo: &WorkTree, args: &[&str]) -> std::process::Command {
    let fixed = ["record", BRANCH, "--format", "json", "--output", "../out"];
    repo.countersign_command(&[&fixed, args].concat())
}

/// The records of a run's first report. `validate` accepts each, with the checkout and the logs.
fn validated(repo: &WorkTree, run: &Run) -> Vec<Value> {
    let summary = run.json();
    let logs = summary["artifacts_root"].as_str().unwrap();
    let read = |id: &Value| {
        let file = format!("../out/{}.json", id.as_str().unwrap());
        let roots = ["--source-root", ".", "--artifacts-root", logs];
        let run =
            repo.countersign(&[&["validate", &file, "--format", "json"], &roots[..]].concat());
        for status in ["contract_status", "source_status", "artifact_status"] {
            assert_eq!(run.json()[status], "PASS", "{}", run.text());
        }
        serde_json::from_str(&repo.read(&file)).unwrap()
    };
    let ids = summary["changes"][0]["reports"][0]["records"].as_array();
    ids.unwrap().iter().map(read).collect()
}

fn findings(record: &Value) -> Vec<&Value> {
    let lists = [
        &record["findings"],
        &record["countersign"]["unplaced_findings"],
    ];
    lists
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn path_text(path: &Path) -> &str {
    path.to_str().unwrap()
}
