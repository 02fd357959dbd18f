//! A project on a forge, with a harness, and the steps that scenarios share.

use std::process::Command;

use serde_json::Value;

use super::{Host, Seen};
use crate::{RecordBuilder, Run, Sandbox, WorkTree, eventually};

/// The bot merges what the reviewer `alice` has reported on.
pub const AUTO_MERGE: &str = "[reviewers.alice]\nrequired = true\n\n[merge]\nauto = true\n";

pub struct Story<H> {
    pub work: WorkTree,
    pub host: H,
}

pub fn branch(id: &str) -> String {
    format!("agent/{id}")
}

/// For what a server does in its own time.
#[track_caller]
pub fn until(what: &str, has_happened: impl FnMut() -> bool) {
    assert!(eventually(has_happened), "gave up waiting until {what}");
}

impl<H: Host> Story<H> {
    /// The features F-1 and F-2 are active.
    pub fn new(sandbox: &Sandbox, policy: &str) -> Self {
        let work = sandbox.repo("widgets");
        work.add_harness(&["F-1", "F-2"]);
        work.commit("Add the policy", &[("countersign.toml", policy)]);
        let host = H::new(&work);
        Self { work, host }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.work.countersign_command(args);
        command.envs(self.host.env());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Commits `text` as the file `ID.py` on the feature's branch, and starts alice's record of it.
    pub fn edit(&self, id: &str, text: &str) -> RecordBuilder {
        self.work
            .commit_on(&branch(id), &[(&format!("{id}.py"), text)]);
        self.work.record(&branch(id), "alice")
    }

    /// Pushes the branch with its evidence.
    pub fn push(&self, id: &str) {
        let evidence = "refs/countersign/open/*:refs/countersign/open/*";
        self.work.git(&[
            "push",
            "-q",
            "origin",
            &format!("+{}", branch(id)),
            evidence,
        ]);
    }

    /// A pull request with a clean record. Returns its number.
    pub fn reviewed(&self, id: &str) -> u64 {
        self.edit(id, "total = 1\n").attach(&branch(id));
        self.open(id)
    }

    pub fn open(&self, id: &str) -> u64 {
        self.push(id);
        self.host.open_pull(&branch(id))
    }

    /// A sweep that has no error.
    #[track_caller]
    pub fn sync(&self) -> Synced {
        Synced(self.run(&["sync", "--format", "json"]).exits(0).json())
    }

    #[track_caller]
    pub fn pull(&self, number: u64) -> Seen {
        let mut pulls = self.host.pulls().into_iter();
        pulls.find(|pull| pull.number == number).unwrap()
    }

    /// The forge's refs that match, with their commits.
    pub fn refs(&self, pattern: &str) -> String {
        self.work.git(&["ls-remote", "origin", pattern])
    }

    /// The pull request's head, as the forge has it.
    pub fn head(&self, number: u64) -> String {
        let listed = self.refs(&format!("refs/pull/{number}/head"));
        listed.split('\t').next().unwrap().to_owned()
    }

    /// Pushes, and waits until the pull request has the new head.
    pub fn update(&self, id: &str, number: u64) {
        self.push(id);
        let head = self.work.rev(&branch(id));
        until("the head has moved", || self.head(number) == head);
    }

    /// The state that the bot shows on the pull request now.
    pub fn shown(&self, number: u64) -> String {
        let mut states = self.host.verdicts(&self.head(number));
        states.pop().unwrap_or_default()
    }

    /// The text of the bot's one comment.
    #[track_caller]
    pub fn comment(&self, number: u64) -> String {
        let mut comments = self.host.own_comments(number);
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments.remove(0).1
    }

    /// The features that the forge's `main` has as done, once for each time that it logged them.
    #[track_caller]
    pub fn completed(&self) -> Vec<String> {
        self.work.git(&["fetch", "-q", "origin", "main"]);
        let file = |name| {
            self.work
                .git(&["show", &format!("origin/main:.EnjoyHarness/{name}")])
        };
        let (log, state) = (file("EVENT_LOG.md"), file("GLOBAL_STATE.md"));
        let list: Value = serde_json::from_str(&file("feature_list.json")).unwrap();
        let mut completed = Vec::new();
        for feature in list["features"].as_array().unwrap() {
            let id = feature["id"].as_str().unwrap();
            let events = log
                .lines()
                .filter(|line| line.contains("FEATURE_COMPLETE") && line.contains(id));
            completed.extend(events.map(|_| id.to_owned()));
            let is_logged = completed.iter().any(|done| done == id);
            assert_eq!(feature["passes"], is_logged, "{id}:\n{log}");
            assert_eq!(state.contains(id), !is_logged, "{id}:\n{state}");
        }
        completed
    }
}

/// What `sync` printed.
#[derive(Debug)]
pub struct Synced(pub Value);

impl Synced {
    #[track_caller]
    pub fn pull(&self, number: u64) -> &Value {
        let mut pulls = self.0["pull_requests"].as_array().unwrap().iter();
        let found = pulls.find(|pull| pull["number"] == number);
        found.unwrap_or_else(|| panic!("no #{number} in {:#}", self.0))
    }

    /// The verdict, then each reason's code, with spaces between.
    #[track_caller]
    pub fn verdict(&self, number: u64) -> String {
        let pull = self.pull(number);
        let codes = pull["reasons"]
            .as_array()
            .unwrap()
            .iter()
            .map(|reason| &reason["code"]);
        let words = [&pull["verdict"]]
            .into_iter()
            .chain(codes)
            .filter_map(Value::as_str);
        words.collect::<Vec<_>>().join(" ")
    }

    /// All that it did, to any pull request.
    pub fn did(&self) -> Vec<&str> {
        let pulls = self.0["pull_requests"].as_array().unwrap().iter();
        let deeds = pulls.flat_map(|pull| pull["did"].as_array().unwrap());
        deeds.filter_map(Value::as_str).collect()
    }

    #[track_caller]
    pub fn did_nothing(&self) {
        assert!(self.did().is_empty(), "{:#}", self.0);
    }
}
