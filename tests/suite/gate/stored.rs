//! What an earlier version stored still opens. The files under `format-1` must never be edited.

use std::fs;

use super::*;

#[test]
fn evidence_and_a_policy_in_format_1_give_the_same_verdict() {
    let repo = project(include_str!("format-1/policy.toml"));
    repo.on_branch(BRANCH, || {
        repo.git(&["rm", "-q", "old.txt"]);
        repo.commit("Add a logo", &[("logo.bin", "\0")]);
    });
    let store = repo.sandbox.dir("store");
    let stored = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/suite/gate/format-1/evidence"
    );
    for entry in fs::read_dir(stored).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), store.path(entry.file_name())).unwrap();
    }
    store.git(&["init", "-q"]);
    store.git(&["add", "."]);
    store.git(&["commit", "-q", "-m", "Attach evidence"]);
    repo.git(&["fetch", "-q", "../store", &format!("HEAD:{}", panel::REF)]);

    let report = expect(check(&repo), "pass", &[]).json();
    assert_eq!(report["quorum"]["approvals"], 2);
    assert_eq!(report["waivers"][0]["id"], "1cdbba7b");
    assert_eq!(report["change"]["content"], "5be2e62235c60bfb");
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let repo = project("");
    let store = repo.sandbox.repo("store");
    store.commit("Attach evidence", &[("FORMAT-2", "")]);
    repo.git(&["fetch", "-q", "../store", &format!("HEAD:{}", panel::REF)]);
    check(&repo).exits(3).says("FORMAT-2").says("upgrade");
}
