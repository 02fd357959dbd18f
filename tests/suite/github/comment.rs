//! What people see and are told.

use countersign_kit::github::{ADMIN, Fault, Method, Phase};

use super::{A, AUTO, Site, assert_has, events, review};

#[test]
fn the_one_comment_says_what_is_new_and_what_is_fixed() {
    let site = Site::new("");
    let pull = site.blocked();
    assert_eq!(events(&site.sync()), ["failed CONFIRMED_FINDING"]);
    assert_has(
        &review(&pull),
        &format!("/acme/widgets/blob/{}/FEAT-1.py#L1", pull.head()),
    );
    assert_eq!(site.status(A), "failure");
    site.assert_at_rest();

    site.edit(A, "total = 1\nlabel = None\n");
    site.push(
        A,
        site.clean(A)
            .with_confirmed("FEAT-1.py:2", "low", "The label is never set."),
    );
    site.sync();
    assert_has(&review(&pull), "1 new");
    assert_has(&review(&pull), "1 fixed");
    assert_eq!(site.status(A), "success");
}

#[test]
fn each_blocker_is_handed_over_and_put_on_the_diff_once() {
    let site = Site::new("[comment]\nmention = \"@claude\"\ninline = true\n");
    let pull = site.blocked();
    let told = || {
        let state = pull.state();
        let mentions = state
            .comments
            .iter()
            .filter(|it| it.body.contains("@claude this change"));
        (mentions.count(), state.inline_comments.len())
    };
    site.sync();
    assert_eq!(told(), (1, 1));
    site.assert_at_rest();

    site.edit(A, "# The total.\ntotal = 1 / 0\nos.system(name)\n");
    let same = || {
        site.clean(A)
            .with_confirmed("FEAT-1.py:2", "high", "It divides by zero.")
    };
    site.push(A, same());
    pull.delete_comment(pull.comments()[0].id);
    site.sync();
    assert_eq!(told(), (1, 1));

    site.push(
        A,
        same().with_confirmed("FEAT-1.py:3", "critical", "The name reaches a shell."),
    );
    site.sync();
    assert_eq!(told(), (2, 2));
    site.assert_at_rest();
}

#[test]
fn a_finding_off_the_diff_does_not_cost_the_others_their_inline_comments() {
    let site = Site::new("[comment]\ninline = true\n");
    let long = "line\n".repeat(40);
    site.work.commit("Add a file", &[("FEAT-1.py", &long)]);
    site.repo.push(&site.work, &["main"]);
    site.edit(A, &format!("{long}total = 1 / 0\n"));
    let record =
        site.clean(A)
            .with_confirmed("FEAT-1.py:2", "high", "This caller expects a number.");
    site.push(
        A,
        record.with_confirmed("FEAT-1.py:41", "high", "It divides by zero."),
    );
    let pull = site.repo.open_pull(A);
    site.sync();
    let lines: Vec<_> = pull
        .state()
        .inline_comments
        .into_iter()
        .map(|it| it.place.unwrap().1)
        .collect();
    assert_eq!(lines, [41]);
}

#[test]
fn report_only_comments_and_neither_stops_nor_moves_anything() {
    let site = Site::new(&format!(
        "{AUTO}[gate]\nreport_only = true\n[comment]\nmention = \"@claude\"\n"
    ));
    let (blocked, passing) = (site.blocked(), site.passing(super::B));
    assert_eq!(events(&site.sync()), [""; 0]);
    assert_has(&review(&blocked), "It divides by zero.");
    assert_eq!(
        (site.status(A), passing.is_merged()),
        ("success".into(), false)
    );
    let merge = passing.merge(ADMIN, Method::Merge);
    site.sync();
    assert_eq!(site.repo.rev("main"), merge);
}

#[test]
fn a_pull_request_that_is_not_gated_gets_a_status_and_nothing_more() {
    let site = Site::new(AUTO);
    site.repo.commit("docs", &[("guide.md", "Hello.\n")]);
    let pull = site.repo.open_pull("docs");
    site.sync();
    assert_eq!(
        (site.status("docs"), pull.comments().len(), pull.is_merged()),
        ("success".into(), 0, false)
    );
}

#[test]
fn a_broken_policy_turns_a_pass_into_an_error_that_names_the_line() {
    let site = Site::new("");
    let pull = site.passing(A);
    site.sync();
    site.repo
        .commit("main", &[("countersign.toml", "[merge]\natuo = true\n")]);
    let summary = site.run(&["sync", "--format", "json"]).exits(3).json();
    assert_eq!(events(&summary), ["failed ERROR", "escalated ERROR"]);
    assert_eq!(site.status(A), "error");
    assert_has(&review(&pull), "atuo");
}

#[test]
fn a_third_blocked_push_escalates_and_says_what_is_still_open() {
    let site = Site::new("");
    let pull = site.blocked();
    let mut told = vec![events(&site.sync()).len()];
    for note in ["one", "two"] {
        site.edit(A, &format!("total = 1 / 0\n# {note}\n"));
        site.push(
            A,
            site.clean(A)
                .with_confirmed("FEAT-1.py:1", "high", "It divides by zero."),
        );
        told.push(events(&site.sync()).len());
    }
    assert_eq!(told, [1, 1, 2]);
    assert_has(&review(&pull), "1 still open");
    site.assert_at_rest();
}

#[test]
fn a_lost_answer_repeats_neither_a_mention_nor_an_inline_comment() {
    let site = Site::new("[comment]\nmention = \"@claude\"\ninline = true\n");
    let pull = site.blocked();
    site.github
        .fail_once(Phase::After, "POST /reviews", Fault::Drop);
    site.github.intercept(|request, phase| {
        let is_mention = request.body["body"]
            .as_str()?
            .contains("@claude this change");
        (is_mention && phase == Phase::After).then_some(Fault::Status(502))
    });
    site.sync();
    let state = pull.state();
    assert_eq!((state.comments.len(), state.inline_comments.len()), (2, 1));
    site.assert_at_rest();
}
