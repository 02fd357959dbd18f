//! `snapshot`, `validate` and `quorum` on real folders.

use std::fs;

use countersign_kit::{Run, WorkTree};

use super::envelope::{concern, envelope};
use super::*;
use crate::sandbox;

const ROOTS: [&str; 4] = ["--source-root", ".", "--artifacts-root", "logs"];

/// A repository with the source, the logs, and `record.json`.
fn project(init: &[&str]) -> WorkTree {
    let repo = sandbox().dir("project");
    repo.git(&[&["init", "-q", "--template="], init].concat());
    repo.commit("Start", &[("src/a.rs", SOURCE)]);
    for name in ["ada.log", "bob.log", "gate.log", "change.patch"] {
        repo.write(&format!("logs/{name}"), name);
    }
    repo.write(
        "record.json",
        format!("{:#}", record("ada", &repo.rev("HEAD"))),
    );
    repo
}

fn run(repo: &WorkTree, command: &[&str]) -> Run {
    repo.countersign(&[command, &ROOTS].concat())
}

/// The contract, source and artifact statuses, and the exit code.
fn statuses(repo: &WorkTree, command: &str, file: &str) -> String {
    let run = run(repo, &[command, file, "--format", "json"]);
    let report = run.json();
    let words = ["contract_status", "source_status", "artifact_status"]
        .map(|key| report[key].as_str().unwrap());
    format!("{} {}", words.join(" "), run.code)
}

fn validated(repo: &WorkTree) -> String {
    statuses(repo, "validate", "record.json")
}

#[test]
fn a_root_that_was_not_checked_is_a_skip() {
    let repo = project(&[]);
    assert_eq!(validated(&repo), "PASS PASS PASS 0");
    let run = repo.countersign(&["validate", "record.json", "--source-root", "."]);
    insta::assert_snapshot!(run.exits(2).stdout, @r"
    outcome    SKIP
    contract   PASS
    source     PASS
    artifacts  SKIP (no --artifacts-root)
    checks     1 passed, 0 failed, 0 skipped, 0 blocked
    ");
}

#[test]
fn an_error_names_the_file_the_place_and_the_remedy() {
    let repo = project(&[]);
    repo.write(
        "bad.json",
        repo.read("record.json")
            .replace("\"exit_code\": 0", "\"exit_code\": 1"),
    );
    run(&repo, &["validate", "bad.json"]).exits(1).says(
        "bad.json: line 9, column 20: $.checks[0].exit_code: found 1; write 0 for a check that passed",
    );
    run(&repo, &["validate", "absent.json"])
        .exits(3)
        .says("cannot read absent.json");
    repo.countersign(&["validate"]).exits(3);
}

#[test]
fn the_disk_fails_the_outcome_and_not_the_contract() {
    let repo = project(&[]);
    repo.write("src/a.rs", SOURCE.replace('a', "b"));
    assert_eq!(validated(&repo), "PASS FAIL PASS 1");
    run(&repo, &["validate", "record.json"]).says("src/a.rs: it has changed");
    repo.write("src/a.rs", SOURCE);
    fs::remove_file(repo.path("logs/ada.log")).unwrap();
    assert_eq!(validated(&repo), "PASS PASS FAIL 1");
    repo.commit("Move on", &[]);
    assert_eq!(validated(&repo), "PASS FAIL FAIL 1");
}

#[test]
fn head_is_found_in_every_kind_of_repository_whatever_git_variables_say() {
    for init in [
        "--object-format=sha1",
        "--object-format=sha256",
        "--ref-format=reftable",
    ] {
        let repo = project(&[init]);
        let head_in = |folder: &str, file| {
            let mut command =
                repo.countersign_command(&["snapshot", "--source-root", folder, file]);
            command
                .env("GIT_DIR", "/nowhere")
                .env("GIT_OBJECT_DIRECTORY", "/nowhere");
            Run::of(&mut command).exits(0).json()["base_commit"].clone()
        };
        repo.git(&["worktree", "add", "-q", "--detach", "../linked"]);
        let first = repo.rev("HEAD");
        assert_eq!(validated(&repo), "PASS PASS PASS 0");
        repo.commit("Move on", &[]);
        repo.git(&["pack-refs", "--all"]);
        assert_eq!(head_in("src", "a.rs"), repo.rev("HEAD"));
        assert_eq!(head_in("../linked", "src/a.rs"), first);
        repo.git(&["checkout", "-q", "--orphan", "unborn"]);
        assert_eq!(head_in(".", "src/a.rs"), "unknown");
    }
}

#[test]
fn a_snapshot_is_what_validate_expects_even_when_hashed_on_threads() {
    let folder = sandbox().dir("plain");
    let contents = ["a", "b", "c"].map(|letter| letter.repeat(700_000));
    let files = ["B", "a 中", "d/c"].into_iter().zip(&contents);
    files
        .clone()
        .for_each(|(path, content)| folder.write(path, content));
    let entries: Vec<_> = files.map(|(path, content)| entry(path, content)).collect();
    let absolute = folder.path("B");
    let run = folder.countersign(&["snapshot", "d/c", "./a 中", "B", absolute.to_str().unwrap()]);
    let expected = json!({"base_commit": "unknown", "snapshot": snapshot("unknown", &entries)});
    assert_eq!(run.exits(0).json(), expected);
}

#[test]
fn a_snapshot_refuses_what_the_contract_cannot_hold() {
    let repo = project(&[]);
    repo.write(".env", "SECRET=1");
    repo.countersign(&["snapshot", ".env"])
        .exits(1)
        .says("may hold secrets");
    repo.countersign(&["snapshot", "../x"])
        .exits(1)
        .says("not a plain relative path");
    repo.countersign(&["snapshot", "src"])
        .exits(3)
        .says("src: it is not a regular file");
}

#[cfg(unix)]
#[test]
fn links_below_a_root_do_not_match() {
    let repo = project(&[]);
    fs::hard_link(repo.path("src/a.rs"), repo.path("twin.rs")).unwrap();
    assert_eq!(validated(&repo), "PASS PASS PASS 0");
    repo.countersign(&["snapshot", "src/a.rs", "twin.rs"])
        .exits(3)
        .says("the same file as src/a.rs");
    for folder in ["src", "logs"] {
        fs::rename(repo.path(folder), repo.path(format!("real-{folder}"))).unwrap();
        std::os::unix::fs::symlink(format!("real-{folder}"), repo.path(folder)).unwrap();
    }
    assert_eq!(validated(&repo), "PASS FAIL PASS 1");
}

#[cfg(unix)]
#[test]
fn input_may_be_a_link_or_a_pipe_even_an_endless_one() {
    let repo = project(&[]);
    let shell = |script: &str| {
        Run::of(
            repo.command("sh")
                .args(["-c", script])
                .arg("sh")
                .args(ROOTS),
        )
    };
    shell("ln -s record.json link && countersign validate link \"$@\"").exits(0);
    shell("cat record.json | countersign validate /dev/stdin \"$@\"").exits(0);
    shell("cat record.json | countersign validate - \"$@\"").exits(0);
    shell("yes | countersign validate -").exits(1).says("8 MiB");
}

#[test]
fn quorum_accepts_only_while_the_files_match() {
    let repo = project(&[]);
    repo.write(
        "quorum.json",
        envelope(&repo.rev("HEAD"), &json!({})).to_string(),
    );
    assert_eq!(statuses(&repo, "quorum", "quorum.json"), "PASS PASS PASS 0");
    for name in ["bob.log", "change.patch"] {
        repo.write(&format!("logs/{name}"), name.to_uppercase());
        assert_eq!(statuses(&repo, "quorum", "quorum.json"), "FAIL PASS FAIL 1");
        repo.write(&format!("logs/{name}"), name);
    }
    repo.write("src/a.rs", "");
    assert_eq!(statuses(&repo, "quorum", "quorum.json"), "FAIL FAIL PASS 1");
}

#[test]
fn quorum_says_whom_to_ask_next() {
    let repo = project(&[]);
    let split = json!({"/ballots/1/vote": "REQUEST_CHANGES", "/ballots/1/concerns/-": concern("noncritical", false)});
    repo.write(
        "quorum.json",
        envelope(&repo.rev("HEAD"), &split).to_string(),
    );
    insta::assert_snapshot!(run(&repo, &["quorum", "quorum.json"]).exits(2).stdout, @r"
    outcome    BLOCKED
    contract   PASS
    source     PASS
    artifacts  PASS
    decision   NEEDS_REVIEW (unresolved_concerns)
    approvals  1, from 1 of the 2 providers needed
    eligible   ada, bob
    unresolved c1
    required   PASS test
    next       ask cy for a third review
    ");
}
