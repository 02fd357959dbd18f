//! `validate`, `quorum` and `snapshot`.

use countersign::digest::sha256;
use countersign_kit::WorkTree;
use serde_json::{Value, json};

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::REVIEWERS;
use crate::table::{self, Goal};

const BRANCH: &str = "agent/FEAT-001";
const ROOTS: &str = "--source-root . --artifacts-root ../logs";
const PASSED: &str = "outcome    PASS";

pub fn run(bench: &Bench) {
    let (repo, _) = reviewed(bench, "small", 1, 4 << 10);
    let validate = format!("countersign validate record.json {ROOTS}");
    let quorum = format!("countersign quorum envelope.json {ROOTS}");
    repo.write("envelope.json", format!("{:#}", envelope(&repo)));
    let [git, one, three, snapshot] = bench.timer.race([
        &Job::saying(|| command(&repo, "git --version"), "git version"),
        &Job::saying(|| command(&repo, &validate), PASSED),
        &Job::saying(|| command(&repo, &quorum), PASSED),
        &Job::saying(|| command(&repo, "countersign snapshot src/0"), "captured"),
    ]);
    let (peer, goal) = ("`git --version`", Goal::AtMostTimes(3.0));
    table::beside("`validate`, one file, both roots", one, peer, git, goal);
    table::beside(
        "`quorum`, three ballots, both roots",
        three,
        peer,
        git,
        goal,
    );
    table::beside("`snapshot`, one file", snapshot, peer, git, Goal::None);

    let (repo, paths) = reviewed(bench, "large", 256, 120 << 10);
    let digest = sha256(repo.read("src/255"));
    let over_all = |line: &str| command(&repo, &format!("{line} {}", paths.join(" ")));
    let [openssl, all, snapshot] = bench.timer.race([
        &Job::saying(|| over_all("openssl dgst -sha256"), &digest),
        &Job::saying(|| command(&repo, &validate), PASSED),
        &Job::saying(|| over_all("countersign snapshot"), &digest),
    ]);
    let (peer, goal) = ("`openssl dgst -sha256`", Goal::AtMostTimes(1.0));
    table::beside("`validate`, 256 files, 30 MiB", all, peer, openssl, goal);
    let work = "`snapshot`, 256 files, 30 MiB";
    table::beside(work, snapshot, peer, openssl, Goal::None);
}

/// A work tree with new files, their paths, and `record.json` about them.
fn reviewed(bench: &Bench, name: &str, count: usize, bytes: usize) -> (WorkTree, Vec<String>) {
    let repo = bench.sandbox.repo(name);
    let paths = Vec::from_iter((0..count).map(|file| format!("src/{file}")));
    let texts = Vec::from_iter(paths.iter().map(|path| sha256(path).repeat(bytes / 64)));
    let files = paths.iter().zip(&texts).map(|(a, b)| (&**a, &**b));
    repo.commit_on(BRANCH, &Vec::from_iter(files));
    repo.git(&["checkout", BRANCH, "--", "src"]);
    repo.write("record.json", format!("{:#}", record(&repo, "gate")));
    (repo, paths)
}

/// Its one artifact is `NAME.log`.
fn record(repo: &WorkTree, name: &str) -> Value {
    let (mut record, log) = (repo.record(BRANCH, name).json, format!("{name}.log"));
    record["artifacts"] = json!([log]);
    record["checks"][0]["raw_artifact"] = json!(log);
    record["observed"]["source"] = json!(format!("{log}#model"));
    artifact(repo, &log);
    record
}

fn artifact(repo: &WorkTree, path: &str) -> Value {
    repo.sandbox.dir("logs").write(path, path);
    json!({"path": path, "sha256": sha256(path), "bytes": path.len()})
}

fn envelope(repo: &WorkTree) -> Value {
    let gate = record(repo, "gate");
    let target = json!({
        "task_id": gate["task_id"],
        "goal": gate["goal"],
        "base_commit": gate["base_commit"],
        "snapshot": gate["snapshot"],
        "acceptance_criteria": ["It works"],
        "required_checks": ["make test"],
        "artifacts": [artifact(repo, "change.patch")],
    });
    let seat = |name| json!({"reviewer_id": name, "requested": record(repo, name)["requested"]});
    let policy =
        json!({"mode": "quorum_2_of_3", "roster": REVIEWERS.map(seat), "author_ids": ["al"]});
    let [target_sha256, policy_sha256] = [&target, &policy].map(|it| sha256(it.to_string()));
    let ballot = |name| {
        let source = format!("{name}.log");
        json!({
            "reviewer_id": name,
            "vote": "APPROVE",
            "reason": "No defect found.",
            "record": record(repo, name),
            "independence": {"phase": "independent", "peer_results_seen": [], "source": source},
            "concerns": [],
            "target_sha256": target_sha256,
            "policy_sha256": policy_sha256,
        })
    };
    let log = |name| artifact(repo, &format!("{name}.log"));
    json!({
        "schema_version": 1,
        "target": target,
        "target_sha256": target_sha256,
        "policy": policy,
        "policy_sha256": policy_sha256,
        "gate_record": gate,
        "ballots": REVIEWERS.map(ballot),
        "resolutions": [],
        "evidence_artifacts": (["ada", "bob", "cy", "gate"].map(log)),
    })
}
