//! From branches to pull requests, by `propose` and by `sync`.

use countersign_kit::github::{Access, Fault, Phase};
use countersign_kit::{GOOD_RESULT, Run};

use super::{A, B, Site, assert_has};

fn as_person() -> Site {
    let mut site = Site::new("");
    site.token = site.repo.user("paul", Access::Write);
    site
}

#[test]
fn propose_carries_the_result_along_and_is_safe_to_repeat() {
    let site = as_person();
    site.edit(A, "total = 1\n");
    site.edit(B, "total = 2\n");
    site.work.write(".subharness/FEAT-1/RESULT.md", GOOD_RESULT);
    site.run(&["propose", "--all"])
        .exits(0)
        .says("/acme/widgets/pull/2");
    let summary = site.sync();
    assert_eq!(
        summary["pull_requests"][0]["reasons"][0]["code"],
        "SELF_REPORTED"
    );
    assert_eq!(summary["pull_requests"][1]["verdict"], "wait");
    site.github.take_exchanges();
    site.run(&["propose", A, B]).exits(0).says("Up to date");
    assert_eq!(site.github.take_writes(), [""; 0]);
}

#[test]
fn new_evidence_edits_the_description_so_that_the_gate_wakes() {
    let site = as_person();
    site.edit(A, "total = 1\n");
    site.clean(A).attach(A);
    site.run(&["propose", A, "--draft"]).exits(0);
    let pull = site.repo.pull(1);
    pull.edit(|pull| pull.body = format!("My words.\r\n{}\r\nMore.", pull.body));
    let before = pull.state();
    site.work.record(A, "bob").attach(A);
    site.run(&["propose", A]).exits(0);
    let after = pull.state().body;
    assert!(
        before.draft && after != before.body && after.len() == before.body.len(),
        "{after}"
    );
}

#[test]
fn a_rebased_or_deleted_branch_is_pushed_but_never_over_the_commits_of_others() {
    let site = as_person();
    site.edit(A, "total = 1\n");
    site.run(&["propose", A]).exits(0);
    site.work.on_branch(A, || {
        drop(site.work.git(&["commit", "--amend", "-qm", "Reworded"]))
    });
    site.run(&["propose", A]).exits(0);
    assert_eq!(site.repo.rev(A), site.work.rev(A));

    site.repo.git(&["branch", "-D", A]);
    site.run(&["propose", A]).exits(0);
    assert_eq!(site.repo.rev(A), site.work.rev(A));

    let theirs = site.repo.commit(A, &[("theirs.py", "x = 1\n")]);
    site.work.git(&["fetch", "-q", "origin"]);
    site.run(&["propose", A])
        .exits(3)
        .says("pull their commits first");
    assert_eq!(site.repo.rev(A), theirs);
}

#[test]
fn a_lost_answer_makes_no_second_pull_request() {
    let site = as_person();
    site.edit(A, "total = 1\n");
    site.github
        .fail_once(Phase::After, "POST /repos/acme/widgets/pulls", Fault::Drop);
    site.run(&["propose", A]).exits(0).says("/pull/1");
    assert_eq!(site.repo.pulls().len(), 1);
}

#[test]
fn without_a_good_token_nothing_is_pushed() {
    let site = as_person();
    site.edit(A, "total = 1\n");
    let with = |token| Run::of(site.command(&["propose", A]).env("GITHUB_TOKEN", token)).exits(3);
    with("").says("set GITHUB_TOKEN");
    with("wrong").says("wrong or has expired");
    assert_eq!(site.repo.refs("refs/heads/agent"), [""; 0]);
}

#[test]
fn sync_opens_what_is_missing_if_it_may_but_not_what_was_closed_or_abandoned() {
    let site = Site::new("");
    site.repo.commit(A, &[("a.py", "a = 1\n")]);
    site.repo.commit("docs", &[("guide.md", "Hello.\n")]);
    site.work.on_branch("agent/old", || {
        let mut commit = site.work.command("git");
        commit
            .args(["commit", "--allow-empty", "-m", "Old"])
            .env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
        Run::of(&mut commit).exits(0);
    });
    site.repo.push(&site.work, &["agent/old"]);
    assert_has(&site.sync()["notes"].to_string(), "countersign propose");

    site.repo
        .configure(|settings| settings.actions_may_open_pulls = true);
    site.sync();
    let branches: Vec<_> = site
        .repo
        .pulls()
        .into_iter()
        .map(|pull| pull.branch)
        .collect();
    assert_eq!(
        (branches, site.status(A)),
        (vec![A.to_owned()], "pending".into())
    );
    site.repo.pull(1).close();
    site.assert_at_rest();
}
