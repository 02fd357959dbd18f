//! The evidence ref.

use std::process::Stdio;

use countersign_kit::{GOOD_RESULT, finding};

use super::*;

const REF: &str = "refs/countersign/open/agent%2FFEAT-1";

fn records(repo: &WorkTree) -> usize {
    check(repo).json()["records"].as_array().unwrap().len()
}

#[test]
fn many_attaching_at_one_moment_all_survive() {
    let repo = project("");
    let files: Vec<_> = (0..8)
        .map(|n| repo.record(BRANCH, &format!("reviewer{n}")).save())
        .collect();
    let start = |file: &String| {
        let mut attach = repo.countersign_command(&["attach", file, "--branch", BRANCH]);
        attach
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in files.iter().map(start).collect::<Vec<_>>() {
        Run::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(records(&repo), 8);
    repo.git(&["fsck", "--strict"]);
}

#[test]
fn pushes_from_two_clones_are_united() {
    let one = project("");
    let origin = one.sandbox.dir("origin.git");
    origin.git(&["clone", "-q", "--bare", one.root.to_str().unwrap(), "."]);
    one.git(&["remote", "add", "origin", origin.root.to_str().unwrap()]);
    let two = one.sandbox.dir("two");
    two.git(&["clone", "-q", origin.root.to_str().unwrap(), "."]);
    for (clone, reviewer) in [(&one, "ada"), (&two, "bob"), (&one, "cyd")] {
        let file = one.record(BRANCH, reviewer).save();
        clone
            .countersign(&["attach", &file, "--branch", BRANCH, "--push"])
            .exits(0);
    }
    assert_eq!((records(&origin), records(&one), records(&two)), (3, 3, 2));

    // Once the forge has archived the ref, a clone's copy does not bring it back.
    origin.git(&[
        "update-ref",
        "refs/countersign/archive/agent%2FFEAT-1/0",
        REF,
    ]);
    origin.git(&["update-ref", "-d", REF]);
    let file = one.record(BRANCH, "dan").save();
    two.countersign(&["attach", &file, "--branch", BRANCH, "--push"])
        .exits(0);
    assert_eq!((records(&origin), records(&two)), (1, 1));
    expect(check(&two), "pass", &[]);
}

#[test]
fn attaching_twice_writes_once_and_a_bad_file_attaches_nothing() {
    let repo = project("");
    let good = repo.record(BRANCH, "ada").save();
    let bad = repo
        .record(BRANCH, "bob")
        .with(|it| it["status"] = "done".into())
        .save();
    repo.countersign(&["attach", &good, &bad, "--branch", BRANCH])
        .exits(1)
        .says(&bad)
        .says("status");
    assert_eq!(repo.git(&["for-each-ref", "refs/countersign"]), "");
    repo.countersign(&["attach", &good, "--branch", BRANCH])
        .exits(0);
    let first = repo.rev(REF);
    repo.countersign(&["attach", &good, "--branch", BRANCH])
        .exits(0)
        .says("Already");
    assert_eq!(repo.rev(REF), first);
}

#[test]
fn the_ref_holds_no_token_no_code_and_no_log() {
    let repo = project("");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let file = repo
        .record(BRANCH, "ada")
        .with_finding(finding(FILE, "low", &format!("It holds {token}.")))
        .save();
    let logs = repo.sandbox.dir("records");
    logs.write("meta.json", "{}");
    logs.write("test.log", "private log");
    repo.countersign(&["attach", &file, "--branch", BRANCH])
        .exits(0);
    let stored = repo.git(&["log", "-p", REF]);
    assert!(stored.contains("It holds"));
    for secret in [&token, "total = 1", "private log"] {
        assert!(!stored.contains(secret), "{secret}");
    }
}

#[test]
fn logs_are_checked_against_their_hashes_and_travel_only_if_the_policy_asks() {
    let repo = project("[gate]\npublish_logs = true\n");
    // The SHA-256 of "abc".
    let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let record = repo
        .record(BRANCH, "ada")
        .with(|it| it["countersign"]["artifact_sha256"]["test.log"] = hash.into());
    let logs = repo.sandbox.dir("records");
    logs.write("meta.json", "{}");
    logs.write("test.log", "tampered");
    repo.countersign(&["attach", &record.save(), "--branch", BRANCH])
        .exits(1)
        .says("test.log is not the log");
    logs.write("test.log", "abc");
    record.attach(BRANCH);
    assert_eq!(repo.git(&["show", &format!("{REF}:{hash}.log")]), "abc");
}

#[test]
fn the_latest_result_stands_even_if_it_repeats_an_older_one() {
    let repo = project("");
    repo.add_harness(&["FEAT-1"]);
    let outside = repo.sandbox.dir("outside");
    let refused = ["RESULT_VALIDATION_FAILED", "NO_EVIDENCE"];
    for (text, verdict, codes) in [
        (GOOD_RESULT, "pass", &["SELF_REPORTED"][..]),
        ("Tests passed: no\n", "block", &refused),
        (GOOD_RESULT, "pass", &["SELF_REPORTED"]),
    ] {
        outside.write("RESULT.md", text);
        repo.countersign(&["attach", "../outside/RESULT.md", "--branch", BRANCH])
            .exits(0);
        expect(check(&repo), verdict, codes);
    }
}
