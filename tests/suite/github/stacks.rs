//! One change on top of another.

use countersign_kit::github::PullRequest;

use super::{A, AUTO, B, Site};

/// `A`, and `B` on top of it, each reviewed against its own base.
fn stack(site: &Site, known_to_github: bool) -> [PullRequest; 2] {
    let lower = site.passing(A);
    site.work.git(&["branch", B, A]);
    site.edit(B, "total = 2\n");
    let reviewer = r#"--command=echo '{"findings":[]}'"#;
    let record = ["record", B, "--base", A, "--reviewer=alice", reviewer];
    site.work.countersign(&record).exits(0);
    site.repo
        .push(&site.work, &[B, "refs/countersign/*:refs/countersign/*"]);
    let upper = site.repo.open_pull_with(B, |pull| {
        pull.base = A.into();
        pull.stacked_on = known_to_github.then_some(lower.number);
    });
    [lower, upper]
}

#[test]
fn a_stack_merges_from_the_bottom_and_each_feature_is_completed() {
    for (method, known_to_github) in [("squash", false), ("rebase", true)] {
        let site = Site::new(&format!("{AUTO}method = \"{method}\"\n"));
        let [lower, upper] = stack(&site, known_to_github);
        lower.edit(|pull| pull.draft = true);
        site.sync();
        assert!(!upper.is_merged());
        lower.edit(|pull| pull.draft = false);
        let summary = site.sync();
        assert_eq!(site.passes(), [true, true], "{method}: {summary:#}");
        assert_eq!(upper.state().base, "main");
    }
}

#[test]
fn the_author_is_left_to_update_a_branch_unless_the_bot_merges() {
    let site = Site::new("");
    let [lower, upper] = stack(&site, false);
    let head = upper.head();
    lower.merge("maria", countersign_kit::github::Method::Squash);
    site.sync();
    assert_eq!((upper.state().base, upper.head()), ("main".into(), head));
}
