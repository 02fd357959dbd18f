//! Records as another launcher would write them, made without any of the product's code.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::WorkTree;

pub struct RecordBuilder {
    pub json: Value,
    repo: WorkTree,
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// An unverified finding. Set `["confidence"] = "confirmed"` to confirm it.
pub fn finding(file_line: &str, severity: &str, evidence: &str) -> Value {
    json!({
        "file_line": file_line,
        "severity": severity,
        "evidence": evidence,
        "limitations": "Read, not run.",
        "source_reviewer": "reviewer",
    })
}

fn snapshot(base: &str, files: &[Value]) -> Value {
    let digest = sha256(json!({"base_commit": base, "files": files}).to_string());
    json!({"state": "captured", "sha256": digest, "files": files})
}

/// A record of no repository, whose snapshot lists the files that its findings name.
pub fn record_of(reviewer: &str, mut findings: Vec<Value>) -> Value {
    let places = findings.iter().map(|it| it["file_line"].as_str().unwrap());
    let named = places.map(|place| place.split(':').next().unwrap());
    let paths: BTreeSet<&str> = named.chain(["README.md"]).collect();
    let entry = |path| json!({"bytes": 0, "path": path, "sha256": sha256("")});
    let (base, files) = (
        "0a".repeat(20),
        Vec::from_iter(paths.into_iter().map(entry)),
    );
    let unknown = "unknown";
    let mut record = json!({
        "task_id": "review",
        "goal": "Review the change",
        "base_commit": base,
        "snapshot": snapshot(&base, &files),
        "requested": {"provider": "acme", "model": "acme-1"},
        "observed": {"provider": unknown, "model": unknown, "source": unknown, "verification": unknown},
        "status": "completed",
        "checks": [],
        "artifacts": [],
        "open_questions": [],
        "usage": unknown,
        "countersign": {"reviewer": reviewer},
    });
    for finding in &mut findings {
        finding["source_reviewer"] = reviewer.into();
    }
    record["findings"] = Value::Array(findings);
    record
}

impl WorkTree {
    /// A clean, completed record by `reviewer` of the files that `branch` changes against `main`.
    pub fn record(&self, branch: &str, reviewer: &str) -> RecordBuilder {
        let base = self.git(&["merge-base", "main", branch]);
        let diff = [
            "diff",
            "--name-only",
            "-z",
            "--no-renames",
            "--diff-filter=d",
        ];
        let names = self.git(&[&diff[..], &[&base, branch]].concat());
        let mut paths: Vec<&str> = names.split_terminator('\0').collect();
        paths.sort_unstable();
        let entry = |path: &&str| {
            let mut git = self.command("git");
            git.args(["cat-file", "blob", &format!("{branch}:{path}")]);
            let content = git.output().unwrap().stdout;
            json!({"bytes": content.len(), "path": path, "sha256": sha256(&content)})
        };
        let files: Vec<Value> = paths.iter().map(entry).collect();
        let model = format!("{reviewer}-1");
        let json = json!({
            "task_id": branch.rsplit('/').next(),
            "goal": "Review the change",
            "base_commit": base,
            "snapshot": snapshot(&base, &files),
            "requested": {"provider": reviewer, "model": model},
            "observed": {
                "provider": reviewer,
                "model": model,
                "source": "meta.json#model",
                "verification": "runtime_metadata",
            },
            "status": "completed",
            "findings": [],
            "checks": [
                {"command": "make test", "outcome": "PASS", "exit_code": 0, "raw_artifact": "test.log"},
            ],
            "artifacts": ["meta.json", "test.log"],
            "open_questions": [],
            "usage": "unknown",
            "countersign": {"reviewer": reviewer},
        });
        RecordBuilder {
            json,
            repo: self.clone(),
        }
    }
}

impl RecordBuilder {
    pub fn with_finding(mut self, mut finding: Value) -> Self {
        finding["source_reviewer"] = self.json["countersign"]["reviewer"].clone();
        self.json["findings"].as_array_mut().unwrap().push(finding);
        self
    }

    pub fn with_confirmed(self, file_line: &str, severity: &str, evidence: &str) -> Self {
        let mut confirmed = finding(file_line, severity, evidence);
        confirmed["confidence"] = "confirmed".into();
        self.with_finding(confirmed)
    }

    pub fn with(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.json);
        self
    }

    /// Saves it outside the repository and returns its path.
    pub fn save(&self) -> String {
        let text = format!("{:#}\n", self.json);
        let folder = self.repo.sandbox.dir("records");
        let path = folder.path(format!("{}.json", &sha256(&text)[..8]));
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn attach(&self, branch: &str) {
        let args = ["attach", &self.save(), "--branch", branch];
        self.repo.countersign(&args).exits(0);
    }
}
