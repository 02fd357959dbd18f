//! A run that reads the forge before a merge, and writes to it afterwards.

use countersign_kit::Run;
use countersign_kit::github::{ADMIN, Check, Fault, Method, Phase};

use super::{A, AUTO, Site, assert_has, events, review};

const SQUASH: &str = "method = 'squash'\n";

/// At the next request that matches, `work` happens and another run goes from start to end.
fn overtake(site: &Site, pattern: &str, work: impl FnOnce() + Send + 'static) {
    let mut other = site.command(&["sync"]);
    site.github.once(Phase::Before, pattern, move || {
        work();
        Run::of(&mut other).exits(0);
    });
}

#[test]
fn a_verdict_from_before_the_merge_gives_way_to_the_pass() {
    let site = Site::new(&format!("{AUTO}{SQUASH}[checks]\nrequired = ['test']\n"));
    let pull = site.passing(A);
    let (repo, head) = (site.repo.clone(), pull.head());
    overtake(&site, "GET /info/refs", move || {
        repo.add_check(&head, Check::passed("test"));
    });
    site.sync();
    assert!(pull.is_merged());
    assert_eq!(site.status(A), "pending");

    assert_eq!(events(&site.sync()), [""; 0]);
    assert_eq!(site.status(A), "success");
    assert_has(&review(&pull), "Passed");
    site.assert_at_rest();
}

#[test]
fn a_second_pull_request_for_a_head_that_was_just_merged_is_closed() {
    let site = Site::new(&format!("{AUTO}{SQUASH}"));
    site.repo.configure(|it| it.actions_may_open_pulls = true);
    site.edit(A, "total = 1\n");
    site.push(A, site.clean(A));
    overtake(&site, "POST /pulls", || {});
    site.sync();
    let pulls = site.repo.pulls();
    let states = pulls
        .iter()
        .map(|it| (it.is_open(), it.merge_commit().is_some()));
    assert_eq!(Vec::from_iter(states), [(false, true), (false, false)]);
    assert_eq!((&*site.status(A), site.logged("FEAT-1 |")), ("success", 1));
    site.assert_at_rest();
}

#[test]
fn closing_a_second_pull_request_takes_no_evidence_from_the_merged_one() {
    let site = Site::new("");
    site.passing(A).merge(ADMIN, Method::Squash);
    site.github.advance(5);
    site.repo.open_pull(A).close();
    assert_eq!(events(&site.sync()), ["landed"]);
    assert_eq!(site.repo.refs("refs/countersign/open/"), [""; 0]);
    site.assert_at_rest();
}

#[test]
fn the_status_of_an_open_pull_request_is_not_restored_to_a_merged_ones_pass() {
    let site = Site::new(&format!("{AUTO}{SQUASH}"));
    site.repo.git(&["branch", "release", "main"]);
    site.repo.commit("release", &[("VERSION", "1\n")]);
    site.passing(A);
    site.sync();
    site.repo.open_pull_with(A, |it| it.base = "release".into());
    site.sync();
    site.assert_at_rest();
    assert_eq!(site.status(A), "pending");
}

#[test]
fn nothing_is_merged_while_its_review_cannot_be_posted() {
    let site = Site::new(AUTO);
    let pull = site.passing(A);
    site.github.intercept(|request, _| {
        request
            .matches("POST /comments")
            .then_some(Fault::Status(500))
    });
    site.run(&["sync"]).exits(3);
    assert!(!pull.is_merged());
    site.github.stop_intercepting();
    assert_eq!(events(&site.sync()), ["landed"]);
}
