//! An author with push access, under a policy with keyed reviewers. None of this ends in a pass.

use super::panel::{ALWAYS, Panel, REF, keyed_policy};
use super::*;

fn approved() -> Panel {
    let panel = Panel::with(ALWAYS);
    panel.approve(&["ada", "bob"]);
    panel.expect("pass", &[]);
    panel
}

/// Brings the evidence into a clone that has no memory of it.
fn clone_of(panel: &Panel) -> WorkTree {
    let clone = panel.repo.sandbox.dir("clone");
    clone.git(&["clone", "-q", panel.repo.root.to_str().unwrap(), "."]);
    clone.git(&["fetch", "-q", "origin", &format!("{REF}:{REF}")]);
    clone
}

#[test]
fn a_ballot_unsigned_or_signed_by_another_key() {
    for signer in [None, Some("ada"), Some("stranger")] {
        let panel = Panel::with(ALWAYS);
        panel.approve(&["ada"]);
        panel.review("bob", &[]);
        let folder = panel.repo.sandbox.dir("out").root;
        panel
            .vote("bob", &["--approve", "--output", folder.to_str().unwrap()])
            .exits(0);
        let mut files = std::fs::read_dir(&folder)
            .unwrap()
            .map(|it| it.unwrap().path());
        let ballot = files
            .find(|path| path.extension().unwrap() == "json")
            .unwrap();
        std::fs::remove_file(ballot.with_added_extension("sig")).unwrap();

        let mut attach = panel
            .repo
            .countersign_command(&["attach", "--branch", BRANCH]);
        attach
            .arg(ballot)
            .args(signer.map(|name| format!("--sign={}", panel.key(name))));
        Run::of(&mut attach).exits(0);
        panel
            .expect("wait", &["QUORUM_NOT_MET"])
            .says("not signed with the key of bob");
    }
}

#[test]
fn ballots_copied_to_another_branch() {
    let Panel { repo } = approved();
    repo.git(&["branch", "agent/copy", BRANCH]);
    repo.git(&["update-ref", "refs/countersign/open/agent%2Fcopy", REF]);
    let copy = check_branch(&repo, "agent/copy").exits(2);
    copy.says("QUORUM_NOT_MET")
        .says("it was made for the branch agent/FEAT-1");
}

#[test]
fn ballots_copied_to_another_repository() {
    let Panel { repo } = approved();
    repo.git(&[
        "remote",
        "add",
        "origin",
        "http://127.0.0.1:1/acme/other.git",
    ]);
    check(&repo)
        .exits(2)
        .says("QUORUM_NOT_MET")
        .says("it was made for the repository");
}

#[test]
fn ballots_copied_to_another_base() {
    let Panel { repo } = approved();
    repo.git(&["branch", "release"]);
    let other = repo.countersign(&["check", BRANCH, "--base", "release", "--format", "json"]);
    other
        .exits(2)
        .says("QUORUM_NOT_MET")
        .says("it was made for a merge into main");
}

#[test]
fn ballots_cast_under_another_roster() {
    let panel = approved();
    let two_of_two = ALWAYS.replace("2-of-3", "2-of-2").replace(", 'cy'", "");
    panel.repo.commit(
        "Drop cy",
        &[("countersign.toml", &keyed_policy(&two_of_two))],
    );
    panel
        .expect("wait", &["QUORUM_NOT_MET"])
        .says("cast under another roster");
}

#[test]
fn one_key_under_two_names() {
    let keys = sandbox();
    let policy = keyed_policy(ALWAYS).replace(
        &keys.key("bob").public,
        &format!("{} bob", keys.key("ada").public),
    );
    check(&project(&policy))
        .exits(3)
        .says("also the key of ada");
}

#[test]
fn a_roster_or_threshold_edited_on_the_branch() {
    let panel = Panel::with(ALWAYS);
    panel
        .repo
        .commit_on(BRANCH, &[("countersign.toml", &keyed_policy(""))]);
    panel.repo.git(&["switch", "-q", BRANCH]);
    panel.approve(&["ada"]);
    panel.expect("wait", &["GUARDED_CHANGE", "QUORUM_NOT_MET"]);
}

#[test]
fn an_evidence_ref_deleted_to_drop_a_finding() {
    let panel = Panel::with("");
    panel.review("ada", &["critical"]);
    panel.repo.git(&["update-ref", "-d", REF]);
    panel.expect(
        "wait",
        &["EVIDENCE_MISSING", "NO_EVIDENCE", "REVIEWER_MISSING"],
    );
    panel.review("ada", &[]);
    panel.expect("wait", &["EVIDENCE_MISSING"]);
}

#[test]
fn an_evidence_ref_rewritten_to_keep_only_a_later_clean_record() {
    let panel = Panel::with("repository = 'acme/shop'");
    panel.review("ada", &["critical"]);
    let finding = panel.ids("record").remove(0);
    panel.review("ada", &[]);
    panel.rewrite_evidence(|line| !line.contains(&finding));
    expect(check(&clone_of(&panel)), "wait", &["EVIDENCE_MISSING"]);
}

#[test]
fn an_older_signed_approval_attached_again() {
    let panel = approved();
    let approvals = panel.repo.rev(REF);
    edit(&panel.repo, "total = 2");
    panel.review("ada", &["high"]);
    edit(&panel.repo, "total = 1");
    check(&panel.repo).exits(1).says("CONFIRMED_FINDING");

    edit(&panel.repo, "total = 2");
    panel.repo.git(&["update-ref", REF, &approvals]);
    check(&panel.repo)
        .exits(2)
        .says("QUORUM_NOT_MET")
        .says("EVIDENCE_MISSING");
}

#[test]
fn a_reviewer_asked_again_until_it_finds_nothing() {
    let panel = Panel::with(ALWAYS);
    panel.review("ada", &["high"]);
    panel.approve(&["ada", "ada", "bob"]);
    panel.expect("block", &["CONFIRMED_FINDING"]);
}

#[test]
fn an_unsigned_record_under_a_keyed_reviewers_name() {
    let panel = Panel::with("");
    panel.repo.record(BRANCH, "Ada").attach(BRANCH);
    check(&panel.repo)
        .exits(2)
        .says("REVIEWER_MISSING")
        .says("not signed with the key of ada");

    panel.review("ada", &["high"]);
    edit(&panel.repo, "total = 2");
    panel.repo.record(BRANCH, "ada").attach(BRANCH);
    check(&panel.repo).exits(1).says("CONFIRMED_FINDING");
}

#[test]
fn an_unsigned_record_that_names_a_keyed_reviewers_failed_check_as_replaced() {
    let panel = Panel::with("");
    let failing = ["--check", "false", "--sign", &panel.key("ada")];
    record_answer(&panel.repo, BRANCH, "ada", &answer("ada", &[]), &failing).exits(1);
    let failed = panel.ids("record").remove(0);
    review(&panel.repo, "eve", &[], &["--replaces", &failed]);
    review(
        &panel.repo,
        "bob",
        &[],
        &["--replaces", &failed, "--sign", &panel.key("bob")],
    );
    panel.expect("block", &["CHECK_FAILED"]);
    review(
        &panel.repo,
        "ada",
        &[],
        &["--replaces", &failed, "--sign", &panel.key("ada")],
    );
    panel.expect("pass", &[]);
}

#[test]
fn code_hidden_under_the_subagents_folder() {
    for path in [
        "FEAT-1/run.py",
        "FEAT-1/deep/package.json",
        "FEAT-2/RESULT.md",
        "FEAT-1/package.json",
    ] {
        let panel = approved();
        panel.repo.commit_on(
            BRANCH,
            &[(&format!(".subharness/{path}"), "{\"scripts\": {}}\n")],
        );
        let run = check(&panel.repo);
        assert!([1, 2].contains(&run.code), "{path}: {}", run.text());
        run.says(path);
    }
}

#[test]
fn a_merge_from_main_with_x_ours() {
    let panel = approved();
    panel
        .repo
        .commit("A fix on main", &[(FILE, &source(&[(20, "check(user)")]))]);
    panel.repo.on_branch(BRANCH, || {
        drop(panel.repo.git(&["merge", "-q", "-Xours", "main"]))
    });
    panel.expect(
        "wait",
        &["STALE_EVIDENCE", "REVIEWER_MISSING", "QUORUM_NOT_MET"],
    );
}

#[test]
fn a_whitespace_push_to_shake_off_a_veto() {
    let panel = Panel::with(ALWAYS);
    panel.review("cy", &["critical"]);
    edit(&panel.repo, "total  =  1\n");
    panel.approve(&["ada", "bob"]);
    panel.expect("block", &["CONFIRMED_FINDING", "QUORUM_VETO"]);
    panel.approve(&["cy"]);
    panel.expect("block", &["CONFIRMED_FINDING", "QUORUM_VETO"]);

    edit(&panel.repo, "total = 2");
    panel.approve(&["ada", "cy"]);
    panel.expect("pass", &[]);
}

#[test]
fn a_file_added_deleted_renamed_or_made_executable_after_the_vote() {
    let Panel { repo } = approved();
    let head = repo.rev(BRANCH);
    repo.git(&["switch", "-q", BRANCH]);
    for change in [
        &["add", "new.py"][..],
        &["rm", "-q", "old.txt"],
        &["mv", "old.txt", "new.txt"],
        &["update-index", "--chmod=+x", FILE],
    ] {
        repo.write("new.py", "x\n");
        repo.git(change);
        repo.git(&["commit", "-q", "-m", "After the vote"]);
        check(&repo)
            .exits(2)
            .says("REVIEWER_MISSING")
            .says("QUORUM_NOT_MET");
        repo.git(&["reset", "-q", "--hard", &head]);
    }
}
