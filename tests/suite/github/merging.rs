//! When the bot merges: drafts, forks, queues and a base that moves.

use countersign_kit::github::{
    ACTIONS_BOT, ADMIN, Access, Check, GitHub, Method, Phase, Protection, PullRequest,
};

use super::{A, AUTO, B, Site, assert_has, events, review};

#[test]
fn a_draft_is_judged_and_merges_once_it_is_ready() {
    let site = Site::new(AUTO);
    let pull = site.passing(A);
    pull.edit(|pull| pull.draft = true);
    assert_eq!(site.sync()["pull_requests"][0]["held"], "it is a draft");
    assert_eq!(
        (pull.is_merged(), site.status(A)),
        (false, "success".into())
    );
    pull.edit(|pull| pull.draft = false);
    site.sync();
    assert!(pull.is_merged());
}

#[test]
fn a_fork_has_only_the_evidence_that_a_writer_gives_it() {
    let site = Site::new(AUTO);
    site.edit(A, "total = 1\n");
    let block = format!("```worker-result\n{}\n```", site.clean(A).json);
    let fork = site.repo.fork("sam");
    fork.push(&site.work, &[A]);
    let pull = fork.open_pull_with(A, |pull| pull.body.clone_from(&block));
    pull.comment("sam", &block);
    assert_eq!(site.sync()["pull_requests"][0]["verdict"], "wait");

    site.repo.user("alice", Access::Write);
    pull.comment("alice", &block);
    let summary = site.sync();
    assert!(pull.is_merged(), "{summary}");
    assert_eq!(
        (events(&summary), site.passes()),
        (vec!["landed".into()], vec![true, false])
    );
    site.assert_at_rest();
}

fn queued() -> (Site, PullRequest) {
    let mut site = Site::new(AUTO);
    site.token = site.repo.user("lander", Access::Write);
    let rules = Protection {
        merge_queue: true,
        bypass: vec!["lander".into()],
        ..Protection::requiring(&["countersign", "test"])
    };
    site.repo.protect("main", rules);
    let pull = site.passing(A);
    site.repo.add_check(A, Check::passed("test"));
    let summary = site.sync();
    assert_eq!(site.repo.queue().len(), 1, "{summary}");
    assert_eq!(
        (events(&summary), site.passes()),
        (vec![], vec![false, false])
    );
    site.sync();
    (site, pull)
}

#[test]
fn what_the_queue_threw_out_goes_back_only_when_somebody_asks() {
    let (site, pull) = queued();
    let commit = site.repo.queue()[0].commit.clone();
    assert_eq!(site.status(&commit), "success");
    site.assert_at_rest();
    site.repo.add_check(&commit, Check::failed("test"));
    site.repo.run_queue();
    site.sync();
    assert_has(&pull.comments()[0].body, "taken out of the merge queue");
    site.assert_at_rest();
    site.run(&["sync", "--retry"]).exits(0);
    assert_eq!(site.repo.queue().len(), 1);
}

#[test]
fn only_what_was_tested_against_the_present_base_merges_and_one_branch_is_updated_at_a_time() {
    let site = Site::new(AUTO);
    let pulls = [site.passing(A), site.passing(B)];
    let test = |pull: &PullRequest| drop(site.repo.add_check(&pull.head(), Check::passed("test")));
    pulls.iter().for_each(test);
    let heads = pulls.each_ref().map(PullRequest::head);
    site.repo.commit("main", &[("other.py", "x = 1\n")]);
    site.sync();
    site.sync();
    assert_ne!(pulls[0].head(), heads[0]);
    assert_eq!((pulls[0].is_merged(), &pulls[1].head()), (false, &heads[1]));

    test(&pulls[0]);
    site.sync();
    assert_eq!(pulls.each_ref().map(PullRequest::is_merged), [true, false]);
    assert_ne!(pulls[1].head(), heads[1]);
    test(&pulls[1]);
    site.sync();
    assert_eq!(site.passes(), [true, true]);
}

#[test]
fn a_harness_commit_on_the_base_calls_for_no_new_test() {
    let site = Site::new(AUTO);
    let pull = site.passing(A);
    let head = site.repo.add_check(A, Check::passed("test")).commit;
    site.repo
        .commit("main", &[(super::LOG, "# Event log\n\nA note.\n")]);
    site.sync();
    assert_eq!((pull.is_merged(), pull.head()), (true, head));
}

#[test]
fn a_base_that_moves_at_the_last_moment_stops_the_merge() {
    let site = Site::new(AUTO);
    let pull = site.passing(A);
    site.repo.add_check(A, Check::passed("test"));
    let repo = site.repo.clone();
    site.github.once(
        Phase::Before,
        "GET /repos/acme/widgets/pulls/1",
        move || {
            repo.commit("main", &[("other.py", "x = 1\n")]);
        },
    );
    site.sync();
    assert_eq!(site.repo.file("main", "other.py"), "x = 1\n");
    assert!(!pull.is_merged());
}

#[test]
fn the_last_of_more_than_a_hundred_checks_and_comments_count() {
    let site = Site::new(AUTO);
    let pull = site.passing(A);
    for number in 0..120 {
        site.repo
            .add_check(A, Check::passed(&format!("shard {number}")));
        pull.comment(ADMIN, "Looks fine.");
        pull.edit(|pull| pull.labels = vec![format!("round {number}")]);
    }
    site.repo.add_check(A, Check::failed("shard last"));
    site.sync();
    assert_has(&review(&pull), "shard last");
    site.assert_at_rest();
    site.repo.add_check(A, Check::passed("shard last"));
    site.sync();
    assert!(pull.is_merged());
}

#[test]
fn the_whole_road_works_on_an_enterprise_server() {
    let site = Site::on(GitHub::enterprise(), AUTO);
    site.passing(A);
    site.sync();
    assert_eq!(site.passes(), [true, false]);
}

#[test]
fn a_check_that_is_run_again_counts_by_its_newest_attempt() {
    let site = Site::new(AUTO);
    let pull = site.passing(A);
    site.repo.add_check(A, Check::passed("test"));
    site.repo
        .add_check(A, Check::passed("Wake").in_workflow("Other"));
    site.repo
        .add_check(A, Check::running("Wake").in_workflow("Countersign wake"));
    for (attempt, status) in [
        (Check::running("test"), "pending"),
        (Check::concluded("test", "cancelled"), "failure"),
        (Check::passed("test").in_run(2), "success"),
    ] {
        assert!(!pull.is_merged());
        site.repo.add_check(A, attempt);
        site.sync();
        assert_eq!(site.status(A), status);
    }
    assert!(pull.is_merged());
}

#[test]
fn a_method_that_is_not_allowed_is_told_of_once() {
    let site = Site::new(AUTO);
    site.repo
        .configure(|settings| settings.methods = vec![Method::Squash]);
    let pull = site.passing(A);
    assert_eq!(
        events(&site.sync()),
        ["failed MERGE_REFUSED", "escalated MERGE_REFUSED"]
    );
    assert_has(&review(&pull), "not allowed");
    site.assert_at_rest();
    site.repo.commit(
        "main",
        &[("countersign.toml", &format!("{AUTO}method = \"squash\"\n"))],
    );
    site.run(&["sync", "--retry"]).exits(0);
    assert_eq!(site.passes(), [true, false]);
    assert!(!review(&pull).contains("not allowed"));
}

#[test]
fn strict_protection_has_a_branch_updated_even_for_a_harness_commit() {
    let site = Site::new(AUTO);
    let rules = Protection {
        strict: true,
        bypass: vec![ACTIONS_BOT.into()],
        ..Protection::requiring(&["countersign", "test"])
    };
    site.repo.protect("main", rules);
    let pull = site.passing(A);
    let head = site.repo.add_check(A, Check::passed("test")).commit;
    site.repo
        .commit("main", &[(super::LOG, "# Event log\n\nA note.\n")]);
    site.sync();
    assert!(pull.head() != head && !pull.is_merged());
    site.repo.add_check(A, Check::passed("test"));
    site.sync();
    assert_eq!(site.passes(), [true, false]);
}

#[test]
fn a_finding_that_arrives_in_the_queue_fails_its_commit_and_those_behind() {
    let (site, _) = queued();
    site.passing(B);
    site.repo.add_check(B, Check::passed("test"));
    site.sync();
    let late = site.work.record(A, "bob");
    site.push(
        A,
        late.with_confirmed("FEAT-1.py:1", "high", "The total is wrong."),
    );
    site.run(&["sync", "1"]).exits(0);
    let queue = site.repo.queue();
    let states: Vec<_> = queue.iter().map(|it| site.status(&it.commit)).collect();
    assert_eq!(states, ["failure", "failure"]);
}

#[test]
fn nothing_merges_before_the_ci_that_the_base_has_for_pull_requests_starts() {
    let site = Site::new(AUTO);
    let ci = "name: CI\non: [push, pull_request]\n";
    site.work
        .commit("Add CI", &[(".github/workflows/ci.yml", ci)]);
    site.repo.push(&site.work, &["main"]);
    let pull = site.passing(A);
    assert_has(&site.sync().to_string(), "checks have not started");
    assert!(!pull.is_merged());
    site.repo.add_check(A, Check::passed("test"));
    site.sync();
    assert!(pull.is_merged());
}
