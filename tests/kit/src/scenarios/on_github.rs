//! The double as a scenario's forge.

use std::process::Command;

use super::{Host, Person, Rules, Seen};
use crate::github::{ACTIONS_BOT, ADMIN, APP_BOT, Access, App, GitHub, Hosted, Method, Protection};
use crate::{Server, WorkTree};

pub struct OnGitHub {
    pub github: GitHub,
    pub repo: Hosted,
    /// A workflow's, until a test puts another here.
    pub token: String,
}

fn login(person: Person) -> &'static str {
    match person {
        Person::Writer => "writer",
        Person::Reader => "reader",
    }
}

impl Host for OnGitHub {
    fn new(work: &WorkTree) -> Self {
        let github = GitHub::start();
        let repo = github.host("acme/widgets", work);
        repo.configure(|settings| settings.actions_may_open_pulls = true);
        repo.user(login(Person::Writer), Access::Write);
        repo.user(login(Person::Reader), Access::Read);
        let token = repo.workflow_token();
        Self {
            github,
            repo,
            token,
        }
    }

    fn env(&self) -> Vec<(&'static str, String)> {
        self.repo.env(&self.token).into()
    }

    fn protect(&self, rules: Rules) {
        let protection = Protection {
            strict: rules.strict,
            approvals: rules.approvals,
            pull_requests_only: true,
            ..Protection::requiring(rules.required)
        };
        self.repo.protect("main", protection);
    }

    fn open_pull(&self, branch: &str) -> u64 {
        self.repo.open_pull(branch).number
    }

    fn open_fork_pull(&self, work: &WorkTree, branch: &str) -> u64 {
        let fork = self.repo.fork(login(Person::Reader));
        fork.push(work, &[branch]);
        fork.open_pull(branch).number
    }

    fn pulls(&self) -> Vec<Seen> {
        let seen = self.repo.pulls().into_iter().map(|pull| Seen {
            number: pull.number,
            draft: pull.draft,
            open: pull.is_open(),
            merged: pull.merge_commit().is_some(),
            branch: pull.branch,
            base: pull.base,
        });
        seen.collect()
    }

    fn retarget(&self, number: u64, base: &str) {
        self.repo.pull(number).edit(|pull| pull.base = base.into());
    }

    fn approve(&self, number: u64) {
        self.repo
            .pull(number)
            .review(login(Person::Writer), "APPROVED");
    }

    fn merge(&self, number: u64, method: &str) {
        let method = Method::ALL.into_iter().find(|one| one.name() == method);
        self.repo.pull(number).merge(ADMIN, method.unwrap());
    }

    fn comment(&self, number: u64, by: Person, body: &str) -> u64 {
        self.repo.pull(number).comment(login(by), body)
    }

    fn delete_comment(&self, number: u64, id: u64) {
        self.repo.pull(number).delete_comment(id);
    }

    fn own_comments(&self, number: u64) -> Vec<(u64, String)> {
        let comments = self.repo.pull(number).comments().into_iter();
        let own = comments.filter(|comment| [ACTIONS_BOT, APP_BOT].contains(&&*comment.author));
        own.map(|comment| (comment.id, comment.body)).collect()
    }

    fn inline_comments(&self, number: u64) -> Vec<(String, u64)> {
        let comments = self.repo.pull(number).state().inline_comments.into_iter();
        let places = comments.filter_map(|comment| comment.place);
        places.map(|(path, line, _)| (path, line)).collect()
    }

    fn set_status(&self, commit: &str, context: &str, state: &str) {
        self.repo.set_status(commit, context, state);
    }

    fn verdicts(&self, commit: &str) -> Vec<String> {
        let statuses = self.repo.statuses(commit).into_iter();
        let statuses = statuses.filter(|status| status.context == "countersign");
        let runs = self.repo.check_runs(commit).into_iter();
        let runs = runs.filter(|run| run.name == "countersign").map(|run| {
            let conclusion = run.conclusion.filter(|word| word != "action_required");
            conclusion.unwrap_or("pending".into())
        });
        statuses.map(|status| status.state).chain(runs).collect()
    }

    fn serve(&self, work: &WorkTree, mut command: Command) -> Server {
        let (app, folder) = (self.github.app(), work.sandbox.dir("app"));
        app.install(&self.repo);
        folder.write("key.pem", app.private_key());
        command
            .args(["--api-url", &self.github.api_url()])
            .env("COUNTERSIGN_APP_ID", App::ID.to_string())
            .env("COUNTERSIGN_PRIVATE_KEY_FILE", folder.path("key.pem"))
            .env("COUNTERSIGN_WEBHOOK_SECRET", App::WEBHOOK_SECRET);
        Server::start(&mut command)
    }

    fn relay(&self, server: &Server) {
        for delivery in self.github.app().take_deliveries() {
            let status = delivery.send(&server.webhook(), App::WEBHOOK_SECRET);
            assert!(matches!(status, Some(200..300)), "{status:?}");
        }
    }
}
