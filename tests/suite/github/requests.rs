//! What a run costs of the rate limit.

use countersign_kit::github::{Check, Method, Protection};

use super::{A, AUTO, B, Site, assert_has, review};

#[test]
fn an_event_costs_three_requests_however_many_findings_files_and_earlier_merges() {
    let site = Site::new("");
    site.passing(B).merge("maria", Method::Squash);
    site.sync();
    let names: Vec<_> = (0..200)
        .map(|number| format!("src/part{number}.py"))
        .collect();
    let files: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), "total = 1\n"))
        .collect();
    site.work.commit_on(A, &files);
    let add = |record: countersign_kit::RecordBuilder, name| {
        record.with_confirmed(&format!("{name}:1"), "high", &format!("{name} is wrong."))
    };
    site.push(A, names.iter().fold(site.clean(A), add));
    site.repo.open_pull(A);
    site.github.take_exchanges();
    site.run(&["sync", "2"]).exits(0);
    let exchanges = site.github.take_exchanges();
    let (api, git): (Vec<_>, Vec<_>) = exchanges.iter().partition(|it| it.is_api());
    let versions: Vec<_> = api
        .iter()
        .map(|it| it.header("x-github-api-version"))
        .collect();
    assert_eq!(versions, [Some("2022-11-28"); 3]);
    assert!(
        git.len() <= 6,
        "one fetch for commits and one for files, but {} requests",
        git.len()
    );
}

#[test]
fn a_sweep_of_a_hundred_unchanged_pull_requests_costs_two_requests() {
    let site = Site::new("");
    let head = site.repo.commit("work", &[("guide.md", "Hello.\n")]);
    for number in 0..100 {
        let branch = format!("agent/{number}");
        site.repo.git(&["branch", &branch, &head]);
        site.repo.open_pull(&branch);
    }
    site.sync();
    site.github.take_exchanges();
    site.sync();
    assert_eq!(site.github.take_requests().len(), 2);

    site.passing(A);
    site.run(&["sync", "101"]).exits(0);
    assert_eq!(site.status(A), "success");
}

#[test]
fn an_event_that_turns_the_status_green_costs_four_requests() {
    let site = Site::new("");
    site.passing(A);
    site.repo.add_check(A, Check::running("test"));
    site.sync();
    site.repo.add_check(A, Check::passed("test"));
    site.github.take_exchanges();
    site.run(&["action"]).exits(0);
    assert_eq!(
        (site.github.take_requests().len(), site.status(A)),
        (4, "success".into())
    );
    site.assert_at_rest();
}

#[test]
fn what_protection_holds_back_costs_one_request_between_them_until_it_is_let_through() {
    let site = Site::new(AUTO);
    let rules = Protection {
        awaits_deployment: true,
        ..Protection::default()
    };
    site.repo.protect("main", rules);
    let pulls = [site.passing(A), site.passing(B)];
    site.sync();
    assert_has(&review(&pulls[1]), "protection rules are not met");
    site.github.take_exchanges();
    assert_has(
        &site.sync()["pull_requests"][1]["held"].to_string(),
        "protection",
    );
    assert_eq!(site.github.take_requests().len(), 2);
    site.repo.unprotect("main");
    site.sync();
    assert_eq!(site.passes(), [true, true]);
}
