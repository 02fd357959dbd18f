//! `propose`, `sync` and `action` against the GitHub double, in what is peculiar to GitHub.

mod action;
mod comment;
mod landing;
mod merging;
mod network;
mod overtaken;
mod propose;
mod requests;
mod stacks;

use std::process::Command;

use countersign_kit::github::{ACTIONS_BOT, GitHub, Hosted, PullRequest};
use countersign_kit::{RecordBuilder, Run, WorkTree};
use serde_json::Value;

use crate::sandbox;

/// The bot merges what alice has reviewed.
const AUTO: &str = "[reviewers.alice]\nrequired = true\n[merge]\nauto = true\n";
const A: &str = "agent/FEAT-1";
const B: &str = "agent/FEAT-2";
const LOG: &str = ".EnjoyHarness/EVENT_LOG.md";

/// A hosted repository whose harness has FEAT-1 and FEAT-2 active, and a clone of it.
struct Site {
    github: GitHub,
    repo: Hosted,
    work: WorkTree,
    token: String,
}

impl Site {
    fn new(policy: &str) -> Self {
        Self::on(GitHub::start(), policy)
    }

    fn on(github: GitHub, policy: &str) -> Self {
        let work = sandbox().repo("work");
        work.add_harness(&["FEAT-1", "FEAT-2"]);
        work.commit("Add the policy", &[("countersign.toml", policy)]);
        let repo = github.host("acme/widgets", &work);
        let token = repo.workflow_token();
        Self {
            github,
            repo,
            work,
            token,
        }
    }

    /// Commits `text` to the branch's own file, such as `FEAT-1.py`.
    fn edit(&self, branch: &str, text: &str) {
        let file = format!("{}.py", branch.rsplit('/').next().unwrap());
        self.work.commit_on(branch, &[(&file, text)]);
    }

    fn clean(&self, branch: &str) -> RecordBuilder {
        self.work.record(branch, "alice")
    }

    /// Pushes the branch with this record attached.
    fn push(&self, branch: &str, record: RecordBuilder) {
        record.attach(branch);
        let evidence = format!("refs/countersign/open/{}", branch.replace('/', "%2F"));
        self.repo.push(&self.work, &[branch, &evidence]);
    }

    /// A pull request that the gate passes.
    fn passing(&self, branch: &str) -> PullRequest {
        self.edit(branch, "total = 1\n");
        self.push(branch, self.clean(branch));
        self.repo.open_pull(branch)
    }

    /// A pull request from `A` with a confirmed finding.
    fn blocked(&self) -> PullRequest {
        self.edit(A, "total = 1 / 0\n");
        self.push(
            A,
            self.clean(A)
                .with_confirmed("FEAT-1.py:1", "high", "It divides by zero."),
        );
        self.repo.open_pull(A)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.work.countersign_command(args);
        command.envs(self.repo.env(&self.token));
        command
    }

    fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    #[track_caller]
    fn sync(&self) -> Value {
        self.run(&["sync", "--format", "json"]).exits(0).json()
    }

    #[track_caller]
    fn assert_at_rest(&self) {
        self.github.take_exchanges();
        let summary = self.sync();
        assert_eq!(self.github.take_writes(), [""; 0], "{summary}");
        assert_eq!(events(&summary), [""; 0]);
    }

    #[track_caller]
    fn status(&self, rev: &str) -> String {
        self.repo.status(rev, "countersign").unwrap().state
    }

    fn passes(&self) -> Vec<bool> {
        let list: Value =
            serde_json::from_str(&self.repo.file("main", ".EnjoyHarness/feature_list.json"))
                .unwrap();
        let features = list["features"].as_array().unwrap().iter();
        features.map(|it| it["passes"] == true).collect()
    }

    fn logged(&self, words: &str) -> usize {
        self.repo.file("main", LOG).matches(words).count()
    }
}

/// The bot's one comment.
#[track_caller]
fn review(pull: &PullRequest) -> String {
    let comments = pull.comments_by(ACTIONS_BOT);
    assert_eq!(comments.len(), 1, "{comments:#?}");
    comments[0].body.clone()
}

/// Each event's kind, with its code if it has one.
fn events(summary: &Value) -> Vec<String> {
    let name = |event: &Value| {
        let words = ["event", "code"].map(|key| event[key].as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    summary["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect()
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}
