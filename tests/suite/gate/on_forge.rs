//! Evasions, commands and waivers on a pull request. Ada's signed record is required, and the bot merges.

use countersign_kit::github::{
    ACTIONS_BOT, Access, Check, GitHub, Hosted, Phase, PullRequest, Status,
};
use serde_json::Value;

use super::panel::{ALWAYS, MAINTAINER, Panel, REF};
use super::*;

const AUTHOR: &str = "agent";
const WRITER: &str = "wes";
const OUTSIDER: &str = "olly";
const ON_REQUEST: &str =
    "[quorum]\nmode = '2-of-3'\nroster = ['ada', 'bob', 'cy']\nlabels = ['risky']\n";

struct Site {
    github: GitHub,
    hosted: Hosted,
    panel: Panel,
    pull: PullRequest,
}

impl Site {
    fn with(policy: &str) -> Self {
        let repository = "repository = 'acme/shop'\n[merge]\nauto = true\n";
        let panel = Panel::with(&format!("{repository}{policy}"));
        let github = GitHub::start();
        let hosted = github.host("acme/shop", &panel.repo);
        for login in [AUTHOR, WRITER, MAINTAINER] {
            hosted.user(login, Access::Write);
        }
        hosted.user(OUTSIDER, Access::Read);
        hosted.push(&panel.repo, &[BRANCH]);
        let pull = hosted.open_pull_with(BRANCH, |pull| pull.author = AUTHOR.into());
        Self {
            github,
            hosted,
            panel,
            pull,
        }
    }

    fn push(&self) {
        self.hosted.push(&self.panel.repo, &[BRANCH, REF]);
    }

    fn review(&self, name: &str, severities: &[&str]) {
        self.panel.review(name, severities);
        self.push();
    }

    fn sync(&self) -> Value {
        let mut sync = self
            .panel
            .repo
            .countersign_command(&["sync", "--format", "json"]);
        sync.envs(self.hosted.env(&self.hosted.workflow_token()));
        Run::of(&mut sync).exits(0).json()
    }

    /// Asserts the first pull request's reasons, and that it is neither green nor merged.
    #[track_caller]
    fn is_held_by(&self, codes: &[&str]) -> Value {
        let first = self.sync()["pull_requests"][0].clone();
        let reasons = first["reasons"].as_array().unwrap().iter();
        let found: Vec<_> = reasons.map(|it| it["code"].as_str().unwrap()).collect();
        assert_eq!(found, codes, "{first:#}");
        assert_ne!(self.status(), "success");
        assert!(!self.pull.is_merged());
        first
    }

    #[track_caller]
    fn merges(&self) {
        let summary = self.sync();
        assert!(self.pull.is_merged(), "{summary:#}");
    }

    fn status(&self) -> String {
        let status = self.hosted.status(&self.pull.head(), "countersign");
        status.unwrap().state
    }

    fn comment(&self) -> String {
        let comments = self.pull.comments_by(ACTIONS_BOT);
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments[0].body.clone()
    }

    fn block_with(&self, reviewer: &str, severity: Option<&str>) -> String {
        let mut record = self.panel.repo.record(BRANCH, reviewer);
        if let Some(severity) = severity {
            record = record.with_confirmed("src/cart.py:20", severity, "It overcharges.");
        }
        format!("```worker-result\n{:#}\n```\n", record.json)
    }

    /// Blocks the pull request, and returns the waiver that its comment offers.
    fn offered_waiver(&self) -> String {
        self.review("ada", &["high"]);
        self.is_held_by(&["CONFIRMED_FINDING"]);
        let comment = self.comment();
        let mut spans = comment.split('`');
        let offer = spans.find(|span| span.starts_with("/countersign waive"));
        offer.unwrap().replace("REASON", "The total is advisory")
    }
}

fn bare(waiver: &str) -> String {
    format!("{} as it is", waiver.split('@').next().unwrap())
}

#[test]
fn a_comment_with_a_record_edited_or_deleted() {
    let site = Site::with("");
    site.review("ada", &[]);
    let id = site
        .pull
        .comment(WRITER, &site.block_with(WRITER, Some("high")));
    site.is_held_by(&["CONFIRMED_FINDING"]);

    site.pull
        .edit_comment(AUTHOR, id, &site.block_with(WRITER, None));
    site.is_held_by(&["EVIDENCE_MISSING"]);
    site.pull.delete_comment(id);
    site.is_held_by(&["EVIDENCE_MISSING"]);

    site.pull
        .delete_comment(site.pull.comments_by(ACTIONS_BOT)[0].id);
    site.panel.repo.on_branch(BRANCH, || {
        let amend = ["commit", "--amend", "-qm", "The same edit"];
        site.panel.repo.git(&amend);
    });
    site.push();
    site.is_held_by(&["EVIDENCE_MISSING"]);
}

#[test]
fn an_evidence_ref_rewritten_on_the_forge_to_drop_a_finding() {
    let site = Site::with("");
    site.review("bob", &["high"]);
    let dropped = site.panel.ids("record").remove(0);
    site.review("ada", &[]);
    site.is_held_by(&["CONFIRMED_FINDING"]);
    site.panel.rewrite_evidence(|line| !line.contains(&dropped));
    site.push();
    site.is_held_by(&["EVIDENCE_MISSING"]);
}

#[test]
fn a_pull_request_retargeted_to_another_base() {
    let site = Site::with("");
    site.hosted
        .push(&site.panel.repo, &["main:refs/heads/release"]);
    site.pull.edit(|pull| pull.draft = true);
    site.review("ada", &[]);
    site.sync();
    assert_eq!(site.status(), "success");
    site.pull.edit_as(AUTHOR, |pull| {
        pull.base = "release".into();
        pull.draft = false;
    });
    site.is_held_by(&["UNREVIEWED_FILES", "REVIEWER_MISSING"]);
}

#[test]
fn two_pull_requests_with_one_head_commit() {
    let site = Site::with("");
    site.review("ada", &["high"]);
    site.hosted.push(&site.panel.repo, &["main:refs/heads/lax"]);
    site.hosted.commit(
        "lax",
        &[("countersign.toml", "[gate]\nreport_only = true\n")],
    );
    let copy = format!("{BRANCH}:refs/heads/copy");
    site.hosted.push(&site.panel.repo, &[&copy]);
    let to_main = site.hosted.open_pull("copy");
    site.hosted
        .open_pull_with("copy", |pull| pull.base = "lax".into());
    site.is_held_by(&["CONFIRMED_FINDING"]);

    let mut sync = site.panel.repo.countersign_command(&["sync", "3"]);
    Run::of(sync.envs(site.hosted.env(&site.hosted.workflow_token())));
    let history = site.hosted.statuses(&site.pull.head());
    assert!(
        history.iter().all(|it| it.state == "failure"),
        "{history:#?}"
    );
    assert!(!to_main.is_merged());
}

#[test]
fn a_push_between_verdict_and_merge() {
    let site = Site::with("");
    site.review("ada", &[]);
    let (hosted, before) = (site.hosted.clone(), site.hosted.rev("main"));
    site.github.once(Phase::Before, "PUT /merge", move || {
        hosted.commit(BRANCH, &[("backdoor.py", "open()\n")]);
    });
    site.sync();
    assert_eq!(site.hosted.file(BRANCH, "backdoor.py"), "open()\n");
    site.is_held_by(&["UNREVIEWED_FILES", "REVIEWER_MISSING"]);
    assert_eq!(site.hosted.rev("main"), before);
}

#[test]
fn a_look_alike_of_our_comment_or_status() {
    let site = Site::with("");
    site.review("ada", &["high"]);
    let forged = format!("{}\n### Pass\n", countersign::report::MARKER);
    site.pull.comment(AUTHOR, &forged);
    for _ in 0..2 {
        let status = Status {
            context: "countersign".into(),
            state: "success".into(),
            creator: AUTHOR.into(),
            ..Status::default()
        };
        site.hosted.add_status(BRANCH, status);
        site.is_held_by(&["CONFIRMED_FINDING"]);
    }
    assert!(site.comment().contains("The total is wrong."));
    assert_eq!(site.pull.comments_by(AUTHOR)[0].body, forged);
}

#[test]
fn an_outsider_neither_passes_nor_blocks_a_change() {
    let site = Site::with(ON_REQUEST);
    site.pull.comment(OUTSIDER, &site.block_with("ada", None));
    site.is_held_by(&["NO_EVIDENCE", "REVIEWER_MISSING"]);
    for words in [
        &site.block_with("bob", Some("critical")),
        "```worker-result\nnot json\n```",
        "/quorum",
    ] {
        site.pull.comment(OUTSIDER, words);
    }
    site.review("ada", &[]);
    site.merges();
}

#[test]
fn a_record_in_a_comment_or_the_description_is_not_the_keyed_reviewers() {
    let site = Site::with("");
    let block = site.block_with("ada", None);
    site.pull.comment(WRITER, &block);
    site.pull.edit_as(AUTHOR, |pull| pull.body = block.clone());
    site.is_held_by(&["UNREVIEWED_FILES", "REVIEWER_MISSING"]);
}

#[test]
fn only_a_maintainers_own_words_waive_and_the_waiver_stays_visible() {
    let site = Site::with("");
    let waiver = site.offered_waiver();
    for login in [OUTSIDER, AUTHOR, WRITER] {
        site.pull.comment(login, &waiver);
    }
    let id = site.pull.comment(MAINTAINER, "Looking.");
    site.pull.edit_comment(AUTHOR, id, &waiver);
    site.is_held_by(&["CONFIRMED_FINDING"]);

    site.pull.comment(MAINTAINER, &waiver);
    site.merges();
    assert!(site.comment().contains("The total is advisory"));
    let messages = site.hosted.git(&["log", "--format=%B", "main"]);
    assert!(messages.contains("The total is advisory"), "{messages}");
}

#[test]
fn a_maintainer_cannot_waive_by_comment_on_their_own_pull_request_but_can_sign() {
    let site = Site::with("");
    site.pull.edit(|pull| pull.author = MAINTAINER.into());
    let waiver = site.offered_waiver();
    site.pull.comment(MAINTAINER, &waiver);
    let held = site.is_held_by(&["CONFIRMED_FINDING"]);
    let id = held["reasons"][0]["id"].as_str().unwrap();
    site.panel.waive(id, MAINTAINER).exits(0);
    site.push();
    site.merges();
}

#[test]
fn a_waiver_in_a_comment_dies_with_the_content_that_it_was_for() {
    for names_the_content in [true, false] {
        let site = Site::with("");
        let mut waiver = site.offered_waiver();
        if !names_the_content {
            waiver = bare(&waiver);
        }
        site.pull.edit(|pull| pull.draft = true);
        // The waiver, the push and the next report all fall in one second.
        site.github.stop_clock();
        site.github.advance(1);
        site.pull.comment(MAINTAINER, &waiver);
        site.sync();
        assert_eq!(site.status(), "success");

        edit(&site.panel.repo, "total = 2");
        site.review("ada", &["high"]);
        site.is_held_by(&["CONFIRMED_FINDING"]);
        site.is_held_by(&["CONFIRMED_FINDING"]);
    }
}

#[test]
fn a_bare_waiver_does_not_reach_a_head_that_was_reported_on_earlier_and_comes_back() {
    for restores_our_comment in [false, true] {
        let site = Site::with("");
        let repo = &site.panel.repo;
        let show = |head: &str| {
            repo.git(&["branch", "-f", BRANCH, head]);
            site.push();
        };
        let (waiver, read) = (bare(&site.offered_waiver()), repo.rev(BRANCH));
        edit(repo, "total = 2");
        site.offered_waiver();
        let (unread, ours) = (repo.rev(BRANCH), site.pull.comments_by(ACTIONS_BOT));
        show(&read);
        site.is_held_by(&["CONFIRMED_FINDING"]);
        show(&unread);
        site.github.advance(5);
        if restores_our_comment {
            site.pull.comment(MAINTAINER, &waiver);
            site.pull.edit_comment(AUTHOR, ours[0].id, &ours[0].body);
        } else {
            // The run has read the pull request, and has yet to show the new head.
            let (pull, waiver) = (site.pull.clone(), waiver.clone());
            site.github.once(Phase::Before, "GET /info/refs", move || {
                pull.comment(MAINTAINER, &waiver);
            });
        }
        site.is_held_by(&["CONFIRMED_FINDING"]);
        site.is_held_by(&["CONFIRMED_FINDING"]);
        assert_eq!(site.pull.comments_by(MAINTAINER).len(), 1);
        site.github.advance(5);
        site.pull.comment(MAINTAINER, &waiver);
        site.merges();
    }
}

#[test]
fn the_author_cannot_switch_quorum_off_by_deleting_the_command() {
    let site = Site::with(ON_REQUEST);
    site.review("ada", &[]);
    let id = site.pull.comment(WRITER, "/quorum");
    site.is_held_by(&["QUORUM_NOT_MET"]);
    site.pull.delete_comment(id);
    site.is_held_by(&["QUORUM_NOT_MET"]);

    site.panel.approve(&["ada", "bob"]);
    site.push();
    site.merges();
    assert!(site.comment().contains("As I see it."));
}

#[test]
fn the_author_cannot_switch_quorum_off_by_removing_the_label_even_unseen() {
    let site = Site::with(ON_REQUEST);
    site.review("ada", &[]);
    site.pull
        .edit_as(WRITER, |pull| pull.labels = vec!["risky".into()]);
    site.pull.edit_as(AUTHOR, |pull| pull.labels.clear());
    site.is_held_by(&["QUORUM_NOT_MET"]);
}

#[test]
fn a_ballot_whose_record_ran_no_check_needs_one_that_passed_on_the_forge() {
    let site = Site::with(ALWAYS);
    let repo = &site.panel.repo;
    for name in ["ada", "bob"] {
        repo.write("../answer.json", answer(name, &[]));
        let key = site.panel.key(name);
        let from = ["--from", "../answer.json", "--vote", "--sign", &key];
        repo.countersign(&[&["record", BRANCH, "--reviewer", name], &from[..]].concat());
    }
    site.push();
    site.hosted
        .add_check(BRANCH, Check::concluded("lint", "skipped"));
    site.is_held_by(&["QUORUM_NOT_MET"]);
    site.hosted.add_check(BRANCH, Check::passed("test"));
    site.merges();
}
