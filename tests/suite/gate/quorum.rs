//! Honest voting.

use super::panel::{ALWAYS, MAINTAINER, Panel};
use super::*;

#[test]
fn two_providers_pass_it_and_the_review_shows_each_ballot() {
    let panel = Panel::with(ALWAYS);
    panel.approve(&["ada"]);
    panel
        .expect("wait", &["QUORUM_NOT_MET"])
        .says("Get a vote from bob or cy");
    panel.approve(&["cy"]);
    let quorum = &panel.expect("pass", &[]).json()["quorum"];
    assert_eq!(
        (&quorum["approvals"], &quorum["absent"]),
        (&json!(2), &json!(["bob"]))
    );
    let comment = panel
        .repo
        .countersign(&["check", BRANCH, "--format", "markdown"]);
    assert_eq!(
        comment.stdout.matches("As I see it").count(),
        2,
        "{}",
        comment.stdout
    );
}

#[test]
fn two_of_two_needs_both() {
    let panel = Panel::with("[quorum]\nmode = '2-of-2'\nroster = ['ada', 'bob']\nalways = true\n");
    panel.approve(&["ada"]);
    panel.review("cy", &[]);
    panel
        .vote("cy", &["--approve"])
        .exits(3)
        .says("not on the roster");
    panel.expect("wait", &["QUORUM_NOT_MET"]);
    panel.approve(&["bob"]);
    panel.expect("pass", &[]);
}

#[test]
fn while_it_is_off_no_vote_is_shown_or_counted() {
    let panel = Panel::with(&ALWAYS.replace("always = true", "paths = ['billing']"));
    panel.review("ada", &[]);
    panel
        .vote("ada", &["--request-changes"])
        .exits(0)
        .says("once quorum is switched on");
    assert!(!panel.expect("pass", &[]).stdout.contains("As I see it"));

    panel
        .repo
        .commit_on(BRANCH, &[("billing/tax.py", "rate = 0\n")]);
    panel.review("ada", &[]);
    panel
        .expect("wait", &["QUORUM_NOT_MET"])
        .says("the path billing/tax.py");
}

#[test]
fn votes_survive_a_rebase_or_a_merge_from_main_and_die_with_any_edit() {
    let panel = Panel::with(ALWAYS);
    let repo = &panel.repo;
    panel.approve(&["ada", "bob"]);
    for (line, update) in [(2, "rebase"), (5, "merge")] {
        repo.commit("Edit the top", &[(FILE, &source(&[(line, "more\nlines")]))]);
        repo.on_branch(BRANCH, || drop(repo.git(&[update, "-q", "main"])));
        panel.expect("pass", &[]);
    }
    repo.commit_on(BRANCH, &[("old.txt", "old \n")]);
    panel.review("ada", &[]);
    panel
        .expect("wait", &["QUORUM_NOT_MET"])
        .says("the change was edited after it");
}

#[test]
fn a_split_asks_the_third_and_the_concern_stands_until_two_providers_resolve_it() {
    let panel = Panel::with(ALWAYS);
    panel.approve(&["ada"]);
    panel.review("bob", &[]);
    panel.vote("bob", &["--request-changes"]).exits(0);
    let split = panel.expect("wait", &["QUORUM_CONCERN", "QUORUM_NOT_MET"]);
    let concern = reason_id(
        &split.says("a third review is needed, from cy"),
        "QUORUM_CONCERN",
    );

    panel
        .vote("bob", &["--approve"])
        .exits(2)
        .says(&format!("--resolve {concern}"));
    panel.approve(&["cy"]);
    panel.expect("wait", &["QUORUM_CONCERN"]);
    panel
        .vote("cy", &["--approve", "--resolve", "00000000"])
        .exits(3)
        .says("no concern");
    panel
        .vote("cy", &["--approve", "--resolve", &concern])
        .exits(0);
    panel.expect("wait", &["QUORUM_CONCERN"]);
    panel
        .vote("ada", &["--approve", "--resolve", &concern])
        .exits(0);
    panel.expect("pass", &[]);
}

#[test]
fn a_dissenter_can_change_its_mind_and_a_maintainer_can_waive_its_concern() {
    for waived in [false, true] {
        let panel = Panel::with(ALWAYS);
        panel.review("bob", &[]);
        panel.vote("bob", &["--request-changes"]).exits(0);
        panel.review("ada", &[]);
        let concern = reason_id(&check(&panel.repo), "QUORUM_CONCERN");
        if waived {
            panel.approve(&["ada", "cy"]);
            panel.waive(&concern, MAINTAINER).exits(0);
        } else {
            for name in ["bob", "ada"] {
                panel
                    .vote(name, &["--approve", "--resolve", &concern])
                    .exits(0);
            }
        }
        assert_eq!(
            panel.expect("pass", &[]).json()["waivers"][0].is_object(),
            waived
        );
    }
}

#[test]
fn no_majority_overrides_a_critical_finding_or_a_failed_required_check() {
    let panel = Panel::with(ALWAYS);
    panel.approve(&["ada", "bob"]);
    panel.review("cy", &["critical"]);
    panel.expect("block", &["CONFIRMED_FINDING", "QUORUM_VETO"]);

    let panel = Panel::with(&format!("[checks]\nrequired = ['false']\n{ALWAYS}"));
    panel.approve(&["ada", "bob"]);
    panel
        .repo
        .countersign(&["record", BRANCH, "--check", "false"])
        .exits(1);
    panel.expect("block", &["QUORUM_VETO", "CHECK_FAILED", "CHECK_MISSING"]);
}

#[test]
fn vote_says_at_once_why_a_ballot_does_not_count() {
    let refused = |why: &str, prepare: &dyn Fn(&Panel)| {
        let panel = Panel::with(ALWAYS);
        panel.approve(&["ada"]);
        prepare(&panel);
        panel.vote("bob", &["--approve"]).exits(2).says(why);
        check(&panel.repo).exits(2).says("QUORUM_NOT_MET").says(why);
    };
    let signed = |panel: &Panel, record: countersign_kit::RecordBuilder| {
        let args = [
            "attach",
            &record.save(),
            "--branch",
            BRANCH,
            "--sign",
            &panel.key("bob"),
        ];
        panel.repo.countersign(&args).exits(0);
    };
    let edited = |key: &'static str, value: serde_json::Value| {
        move |panel: &Panel| {
            signed(
                panel,
                panel
                    .repo
                    .record(BRANCH, "bob")
                    .with(|it| it[key] = value.clone()),
            )
        }
    };
    refused("does not rest on a signed, completed record", &|_| {});
    let unknown = json!({"provider": "unknown", "model": "unknown", "source": "unknown", "verification": "unknown"});
    refused(
        "no verified provider and model",
        &edited("observed", unknown),
    );
    refused("no check has passed", &edited("checks", json!([])));
    refused(
        "leaves questions open",
        &edited("open_questions", json!(["Is it safe?"])),
    );
    let skipped = json!([{"command": "make test", "outcome": "SKIP", "exit_code": null, "raw_artifact": null, "reason": "No time"}]);
    refused("did not pass in its record", &edited("checks", skipped));
    refused("not its provider on the roster", &|panel| {
        signed(panel, panel.repo.record(BRANCH, "ada"))
    });
    refused("does not cover new.py", &|panel| {
        panel.review("bob", &[]);
        panel.repo.commit_on(BRANCH, &[("new.py", "x\n")]);
    });
    refused("authors do not vote", &|panel| {
        let amend = [
            "commit",
            "-q",
            "--amend",
            "--no-edit",
            "--author",
            "Bob <bob@example.com>",
        ];
        panel
            .repo
            .on_branch(BRANCH, || drop(panel.repo.git(&amend)));
        panel.review("bob", &[]);
    });
}

#[test]
fn two_members_of_one_provider_are_one_approval() {
    let policy = panel::keyed_policy(ALWAYS).replace("provider = 'bob'", "provider = 'Ada'");
    let panel = Panel {
        repo: project(&policy),
    };
    panel.approve(&["ada"]);
    let other_model = answer("ada", &[]).replace("m-1", "m-2");
    record_answer(
        &panel.repo,
        BRANCH,
        "bob",
        &other_model,
        &["--sign", &panel.key("bob")],
    )
    .exits(0);
    panel.vote("bob", &["--approve"]).exits(0);
    panel
        .expect("wait", &["QUORUM_NOT_MET"])
        .says("from 1 of the 2 providers");
}

#[test]
fn record_can_cast_the_ballot_that_its_findings_imply() {
    let panel = Panel::with(ALWAYS);
    let run = |name, severities: &[&str]| {
        review(
            &panel.repo,
            name,
            severities,
            &["--vote", "--sign", &panel.key(name)],
        )
    };
    run("ada", &["low"]);
    run("bob", &["high"]);
    panel.expect(
        "block",
        &["CONFIRMED_FINDING", "QUORUM_CONCERN", "QUORUM_NOT_MET"],
    );
    edit(&panel.repo, "total = 2");
    run("ada", &[]);
    run("bob", &[]);
    panel.expect("pass", &[]);
}

#[test]
fn a_workflows_key_comes_from_its_secret() {
    let panel = Panel::with(ALWAYS);
    panel.review("ada", &[]);
    let secret = std::fs::read_to_string(panel.key("ada"))
        .unwrap()
        .replace('\n', "\r\n");
    let mut vote =
        panel
            .repo
            .countersign_command(&["vote", BRANCH, "--approve", "--reason", "Fine"]);
    Run::of(&mut vote).exits(3).says("COUNTERSIGN_SIGNING_KEY");
    Run::of(vote.env("COUNTERSIGN_SIGNING_KEY", secret))
        .exits(0)
        .says("counts");
}

#[test]
fn a_change_past_the_snapshots_limit_can_be_voted_on() {
    let panel = Panel::with(ALWAYS);
    let names: Vec<String> = (0..300)
        .map(|number| format!("generated/{number}.py"))
        .collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), "x\n")).collect();
    panel.repo.commit_on(BRANCH, &files);
    panel.approve(&["ada", "bob"]);
    assert_eq!(panel.ids("record").len(), 4);
    panel.expect("pass", &[]);
}

#[test]
fn two_members_on_one_model_spoil_a_majority() {
    let policy = panel::keyed_policy(ALWAYS).replace("provider = 'bob'", "provider = 'ada'");
    let panel = Panel {
        repo: project(&policy),
    };
    panel.approve(&["ada", "cy"]);
    let sign = ["--sign", &panel.key("bob")];
    record_answer(&panel.repo, BRANCH, "bob", &answer("ada", &[]), &sign).exits(0);
    panel.vote("bob", &["--approve"]);
    panel
        .expect("wait", &["QUORUM_NOT_MET"])
        .says("the same model");
}

#[test]
fn a_concern_raised_again_after_it_was_withdrawn_stands() {
    let panel = Panel::with(ALWAYS);
    panel.approve(&["ada"]);
    panel.review("bob", &[]);
    panel.vote("bob", &["--request-changes"]).exits(0);
    let concern = reason_id(&check(&panel.repo), "QUORUM_CONCERN");
    for name in ["bob", "ada"] {
        panel
            .vote(name, &["--approve", "--resolve", &concern])
            .exits(0);
    }
    panel.expect("pass", &[]);
    panel.vote("bob", &["--request-changes"]);
    check(&panel.repo).exits(2);
}

#[test]
fn a_concern_that_is_raised_again_in_the_same_words_needs_a_new_answer() {
    let panel = Panel::with(ALWAYS);
    panel.review("bob", &[]);
    panel.vote("bob", &["--request-changes"]).exits(0);
    let concern = reason_id(&check(&panel.repo), "QUORUM_CONCERN");
    for name in ["ada", "cy"] {
        panel.review(name, &[]);
        let resolve = ["--approve", "--resolve", &concern];
        panel.vote(name, &resolve).exits(0);
    }
    panel.expect("pass", &[]);
    panel.vote("bob", &["--request-changes"]).exits(0);
    panel.expect("wait", &["QUORUM_CONCERN"]);
}
