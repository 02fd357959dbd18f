//! The harness update that follows a merge, and the ways by which it reaches the base branch.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use countersign_kit::github::{
    ADMIN, Access, Check, Fault, Method, Phase, Protection, PullRequest,
};
use countersign_kit::{GOOD_RESULT, Run};

use super::{A, AUTO, B, LOG, Site, assert_has, events, review};

const FOLLOW_UP: &str = "countersign/harness/main";
const LIST: &str = ".EnjoyHarness/feature_list.json";

#[test]
fn the_bot_merges_by_each_method_and_completes_the_feature_once() {
    for (method, commits) in [("merge", 4), ("squash", 2), ("rebase", 3)] {
        let site = Site::new(&format!("{AUTO}method = \"{method}\"\n"));
        let start = site.repo.rev("main");
        site.edit(A, "total = 0\n");
        let pull = site.passing(A);
        let summary = site.sync();
        assert!(pull.is_merged(), "{summary}");
        assert_eq!(events(&summary), ["landed"]);
        assert_eq!(summary["events"][0]["commit"], site.repo.rev("main"));
        assert_eq!(
            site.repo
                .git(&["rev-list", "--count", &format!("{start}..main")]),
            commits.to_string()
        );
        assert_eq!(
            (site.passes(), site.logged("FEATURE_COMPLETE")),
            (vec![true, false], 1)
        );
        assert_eq!(site.repo.refs("refs/countersign/open/"), [""; 0]);
        assert_eq!(site.repo.refs("refs/countersign/archive/").len(), 1);
        site.assert_at_rest();
    }
}

#[test]
fn a_merge_is_judged_by_the_policy_from_before_all_its_commits() {
    for method in Method::ALL {
        let site = Site::new("[reviewers.bob]\nrequired = true\n");
        site.work.commit_on(
            A,
            &[("countersign.toml", "[gate]\nignore = [\"*.toml\"]\n")],
        );
        let pull = site.passing(A);
        pull.merge(ADMIN, method);
        assert_eq!(
            events(&site.sync()),
            ["escalated MERGED_PAST_GATE"],
            "{method:?}"
        );
        assert_eq!(
            (site.passes(), site.logged("MERGED_PAST_GATE")),
            (vec![false, false], 1)
        );
    }
}

#[test]
fn a_main_that_wants_signatures_gets_a_commit_made_by_the_forge() {
    let site = Site::new("");
    site.work
        .commit_on(A, &[(".subharness/FEAT-1/RESULT.md", GOOD_RESULT)]);
    site.passing(A).merge(ADMIN, Method::Merge);
    site.repo.protect(
        "main",
        Protection {
            signed_commits: true,
            ..Protection::default()
        },
    );
    let summary = site.sync();
    assert_eq!(events(&summary), ["landed"]);
    assert_eq!(summary["events"][0]["commit"], site.repo.rev("main"));
    assert_eq!(site.passes(), [true, false]);
    assert_eq!(site.repo.git(&["ls-tree", "main", ".subharness"]), "");
    site.assert_at_rest();
}

fn protected(policy: &str, checks: &[&str]) -> Site {
    let site = Site::new(policy);
    site.repo.protect("main", Protection::requiring(checks));
    site.repo
        .configure(|settings| settings.actions_may_open_pulls = true);
    site
}

#[test]
fn a_main_that_takes_no_commit_gets_a_follow_up_which_the_bot_merges() {
    let site = protected(&format!("{AUTO}method = \"squash\"\n"), &["countersign"]);
    site.repo
        .configure(|settings| settings.delete_branch_on_merge = true);
    site.passing(A);
    let summary = site.sync();
    assert_eq!(events(&summary), ["landed"]);
    assert_eq!(summary["events"][0]["commit"], site.repo.rev("main"));
    assert_eq!(summary["events"][0]["description"], "Build FEAT-1");
    let pulls = site.repo.pulls();
    assert_eq!((pulls.len(), &*pulls[1].branch), (2, FOLLOW_UP));
    assert_eq!(
        (site.passes(), site.logged("FEATURE_COMPLETE")),
        (vec![true, false], 1)
    );
    site.assert_at_rest();
}

#[test]
fn one_follow_up_gathers_every_merge_and_is_rewritten_when_it_holds_anything_else() {
    let site = protected("", &["countersign", "test"]);
    let (first, second) = (site.passing(A), site.passing(B));
    let open = || {
        site.repo
            .pulls()
            .into_iter()
            .filter(|pull| pull.is_open() && pull.branch == FOLLOW_UP)
            .collect::<Vec<_>>()
    };
    for pull in [first, second] {
        site.repo.add_check(&pull.head(), Check::passed("test"));
        site.github.advance(5);
        pull.merge(ADMIN, Method::Squash);
        site.sync();
        assert_eq!(
            (open().len(), site.status(FOLLOW_UP)),
            (1, "success".into())
        );
    }
    site.assert_at_rest();

    let tree = || site.repo.git(&["log", "-1", "--format=%T", FOLLOW_UP]);
    let due = tree();
    let padded = site.repo.commit(FOLLOW_UP, &[("extra.py", "import os\n")]);
    site.run(&["sync", "--dry-run"])
        .exits(3)
        .says("does not hold the one that is due");
    site.sync();
    assert!(site.repo.status(&padded, "countersign").is_none());
    assert_eq!(tree(), due);

    site.repo
        .pull(open()[0].number)
        .merge(ADMIN, Method::Squash);
    assert_eq!(events(&site.sync()), ["landed", "landed"]);
    assert_eq!(
        (site.passes(), site.logged("FEATURE_COMPLETE")),
        (vec![true, true], 2)
    );
    assert_eq!(site.repo.refs("refs/heads/countersign/"), [""; 0]);
    site.assert_at_rest();
}

#[test]
fn a_token_that_cannot_open_the_follow_up_says_which_branch_holds_it() {
    let site = Site::new("");
    site.passing(A).merge(ADMIN, Method::Merge);
    site.repo
        .protect("main", Protection::requiring(&["countersign"]));
    site.run(&["sync"])
        .exits(3)
        .says("open one from countersign/harness/main");
    assert_has(&site.repo.file(FOLLOW_UP, LOG), "FEATURE_COMPLETE");
    site.repo.open_pull(FOLLOW_UP);
    site.sync();
    assert_eq!(site.status(FOLLOW_UP), "success");
}

#[test]
fn a_broken_feature_list_is_told_of_once_and_the_update_follows_its_repair() {
    let site = Site::new("");
    let (pull, list) = (site.passing(A), site.repo.file("main", LIST));
    site.sync();
    site.repo.commit("main", &[(LIST, "{")]);
    pull.merge(ADMIN, Method::Merge);
    assert_eq!(
        events(&site.sync()),
        [
            "failed JSON_VALIDATION_FAILED",
            "escalated JSON_VALIDATION_FAILED"
        ]
    );
    assert_has(&review(&pull), "the harness is not updated");
    site.assert_at_rest();

    site.repo.commit("main", &[(LIST, &list)]);
    assert_eq!(events(&site.sync()), ["landed"]);
    assert_eq!(site.passes(), [true, false]);
    assert!(!review(&pull).contains("the harness is not updated"));
}

#[test]
fn closing_archives_the_evidence_and_reopening_brings_it_back() {
    let site = Site::new("");
    let pull = site.blocked();
    site.sync();
    pull.close();
    site.sync();
    assert_eq!(site.repo.refs("refs/countersign/open/"), [""; 0]);
    site.assert_at_rest();
    pull.reopen();
    assert_eq!(
        site.sync()["pull_requests"][0]["reasons"][0]["code"],
        "CONFIRMED_FINDING"
    );
    site.assert_at_rest();
}

#[test]
fn evidence_that_is_brought_back_is_not_taken_for_its_archived_twin() {
    let site = Site::new("");
    let pull = site.blocked();
    let sync_at_one_time = || {
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|it| (it, "@1700000000 +0000"));
        Run::of(site.command(&["sync", "--format", "json"]).envs(dates)).exits(0)
    };
    for _ in 0..2 {
        pull.close();
        sync_at_one_time();
        pull.reopen();
        sync_at_one_time().says("CONFIRMED_FINDING");
    }
}

#[test]
fn evidence_for_later_work_under_the_same_name_is_left_open() {
    let site = Site::new("");
    site.blocked().close();
    site.edit(A, "total = 2\n");
    site.push(A, site.clean(A));
    site.sync();
    assert_eq!(site.repo.refs("refs/countersign/open/").len(), 1);
}

#[test]
fn the_follow_up_goes_through_a_queue_that_also_wants_signatures() {
    let mut site = Site::new(AUTO);
    site.token = site.repo.user("lander", Access::Write);
    let rules = Protection {
        merge_queue: true,
        signed_commits: true,
        ..Protection::requiring(&["countersign"])
    };
    site.repo.protect("main", rules);
    site.passing(A);
    for number in [1, 2] {
        assert_eq!(events(&site.sync()), [""; 0]);
        assert_eq!(site.repo.queue()[0].number, number);
        site.sync();
        site.repo.run_queue();
    }
    assert_eq!(events(&site.sync()), ["landed"]);
    assert_eq!(
        (site.passes(), site.logged("FEATURE_COMPLETE")),
        (vec![true, false], 1)
    );
    site.assert_at_rest();
}

#[test]
fn a_merge_with_no_evidence_escalates_once_though_the_warning_needs_a_follow_up() {
    let site = protected("", &["countersign"]);
    site.repo.commit(A, &[("a.py", "a = 1\n")]);
    site.repo.open_pull(A).merge(ADMIN, Method::Merge);
    assert_eq!(events(&site.sync()), ["escalated MERGED_PAST_GATE"]);
    site.assert_at_rest();
    site.repo.pull(2).merge(ADMIN, Method::Squash);
    assert_eq!(events(&site.sync()), [""; 0]);
    assert_eq!(site.logged("MERGED_PAST_GATE"), 1);
    site.assert_at_rest();
}

#[test]
fn a_follow_up_cannot_carry_another_branchs_commits() {
    let site = Site::new("");
    site.passing(A).merge(ADMIN, Method::Merge);
    site.repo
        .protect("main", Protection::requiring(&["countersign"]));
    site.repo
        .configure(|settings| settings.actions_may_open_pulls = true);
    site.sync();
    site.edit(B, "total = 1 / 0\n");
    site.work.sh(&format!(
        "git fetch -q; git switch -q {FOLLOW_UP}; git merge -q -s ours {B}"
    ));
    site.repo.push(&site.work, &[FOLLOW_UP]);
    site.sync();
    assert_eq!(site.status(FOLLOW_UP), "success");
    assert!(
        !site
            .repo
            .git(&["rev-list", FOLLOW_UP])
            .contains(&site.work.rev(B))
    );
}

#[test]
fn the_follow_ups_pass_is_for_its_own_base_alone() {
    let site = protected(AUTO, &["countersign", "test"]);
    site.repo.git(&["branch", "release", "main"]);
    site.repo.commit("release", &[("VERSION", "1\n")]);
    let pull = site.passing(A);
    site.repo.add_check(&pull.head(), Check::passed("test"));
    site.sync();
    assert_eq!(site.status(FOLLOW_UP), "success");

    let astray = site
        .repo
        .open_pull_with(FOLLOW_UP, |it| it.base = "release".into());
    site.run(&["sync"]).exits(3);
    assert_eq!(
        (astray.is_merged(), &*site.status(FOLLOW_UP)),
        (false, "error")
    );
}

#[test]
fn a_follow_up_outlasts_any_number_of_later_pull_requests() {
    let site = protected("", &["countersign"]);
    site.passing(A).merge(ADMIN, Method::Squash);
    site.sync();
    site.repo.commit("docs/typo", &[("README.md", "Mended.\n")]);
    site.github.advance(5);
    for _ in 0..100 {
        site.repo.open_pull("docs/typo").close();
    }
    site.assert_at_rest();
    site.repo.pull(2).merge(ADMIN, Method::Squash);
    assert_eq!(site.passes(), [true, false]);
}

#[test]
fn what_happens_after_a_merge_has_no_say_in_it() {
    let judged = |before: &dyn Fn(&Site, &PullRequest), after: &dyn Fn(&Site, &PullRequest)| {
        let site = Site::new("[checks]\nrequired = ['test']\n");
        let pull = site.passing(A);
        before(&site, &pull);
        pull.merge(ADMIN, Method::Merge);
        site.github.advance(5);
        after(&site, &pull);
        events(&site.sync()).concat()
    };
    let past_the_gate = "escalated MERGED_PAST_GATE";
    let start = |site: &Site, pull: &PullRequest| {
        site.repo.add_check(&pull.head(), Check::running("test"));
    };
    let finish = |site: &Site, pull: &PullRequest| {
        let mut check = site.repo.check_runs(&pull.head()).remove(0);
        (check.status, check.conclusion) = ("completed".into(), Some("success".into()));
        site.repo.add_check(&pull.head(), check);
    };
    assert_eq!(judged(&start, &finish), past_the_gate);

    let status = |state| {
        move |site: &Site, pull: &PullRequest| site.repo.set_status(&pull.head(), "test", state)
    };
    assert_eq!(
        judged(&status("pending"), &status("success")),
        past_the_gate
    );
    assert_eq!(judged(&status("success"), &status("failure")), "landed");

    let waive = |site: &Site, pull: &PullRequest| {
        let id = countersign::digest::short_id(&["CHECK_FAILED", "test"]);
        let judged = site.run(&["check", A, "--format", "json"]).json();
        let content = judged["change"]["content"].as_str().unwrap();
        site.repo.user("max", Access::Write);
        pull.comment("max", &format!("/countersign waive {id}@{content} Flaky"));
    };
    assert_eq!(judged(&status("failure"), &waive), past_the_gate);
    let in_time = |site: &Site, pull: &PullRequest| {
        status("failure")(site, pull);
        waive(site, pull);
    };
    assert_eq!(judged(&in_time, &|_, _| {}), "landed");
}

#[test]
fn a_fetch_that_fails_while_a_merge_is_judged_loses_nothing() {
    for failing in 0..4 {
        let site = Site::new("");
        site.passing(A).merge(ADMIN, Method::Merge);
        site.repo
            .commit("main", &[("countersign.toml", "# Edited since.\n")]);
        let fetches = AtomicUsize::new(0);
        site.github.intercept(move |request, phase| {
            let is_fetch = phase == Phase::Before && request.matches("GET /info/refs");
            (is_fetch && fetches.fetch_add(1, Relaxed) == failing).then_some(Fault::Status(502))
        });
        site.run(&["sync"]);
        site.github.stop_intercepting();
        site.sync();
        assert_eq!(site.passes(), [true, false], "fetch {failing}");
    }
}
