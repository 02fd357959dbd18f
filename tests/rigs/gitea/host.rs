//! A repository on the real Gitea as a scenario's forge.

use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use countersign_kit::scenarios::{Host, Person, Rules, Seen, until};
use countersign_kit::{Server, WorkTree};
use serde_json::{Value, json};

use super::server::{Account, BOT_SCOPES, GITEA};

const SECRET: &str = "a webhook secret for tests";

pub static WRITER: LazyLock<Account> = LazyLock::new(|| GITEA.account("writer", &["all"]));
pub static READER: LazyLock<Account> = LazyLock::new(|| GITEA.account("reader", &["all"]));

pub struct OnGitea {
    /// `owner/name`
    pub name: String,
    /// Each repository has its own, since `serve` takes on all that its account can write to.
    pub bot: Account,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl OnGitea {
    #[track_caller]
    pub fn call(&self, by: &Account, method: &str, route: &str, body: Value) -> Value {
        by.ok(method, &format!("/repos/{}{route}", self.name), body)
    }

    fn list(&self, route: &str) -> Vec<Value> {
        GITEA.owner.list(&format!("/repos/{}{route}", self.name))
    }

    fn pages(&self, route: &str) -> Vec<Value> {
        GITEA.owner.pages(&format!("/repos/{}{route}", self.name))
    }

    pub fn admit(&self, account: &Account, permission: &str) {
        let route = format!("/collaborators/{}", account.login);
        self.call(
            &GITEA.owner,
            "PUT",
            &route,
            json!({ "permission": permission }),
        );
    }

    pub fn push_as(&self, account: &Account, work: &WorkTree, repository: &str, spec: &str) {
        let header = format!(
            "http.extraHeader=Authorization: {}",
            account.basic(&account.token)
        );
        // Without `.git`, the owner's credentials in the work tree's settings do not apply.
        work.git(&[
            "-c",
            &header,
            "push",
            "-q",
            &format!("{}/{repository}", GITEA.url),
            spec,
        ]);
    }

    fn open(&self, by: &Account, head: &str) -> u64 {
        let pull = json!({"head": head, "base": "main", "title": format!("Work on {head}")});
        self.call(by, "POST", "/pulls", pull)["number"]
            .as_u64()
            .unwrap()
    }
}

impl Host for OnGitea {
    fn new(work: &WorkTree) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (owner, number) = (&GITEA.owner, COUNT.fetch_add(1, Ordering::Relaxed));
        let wanted =
            json!({"name": format!("widgets-{number}"), "private": true, "default_branch": "main"});
        let made = owner.ok("POST", "/user/repos", wanted);
        let host = Self {
            name: text(&made["full_name"]),
            bot: GITEA.account(&format!("bot-{number}"), &BOT_SCOPES),
        };
        host.admit(&host.bot, "write");
        host.admit(&WRITER, "write");
        host.admit(&READER, "read");
        let url = text(&made["clone_url"]);
        work.git(&["remote", "add", "origin", &url]);
        let header = format!("Authorization: {}", owner.basic(&owner.token));
        work.git(&["config", &format!("http.{url}.extraHeader"), &header]);
        work.git(&["push", "-q", "origin", "main"]);
        until("Gitea has seen the first push", || {
            host.call(owner, "GET", "", Value::Null)["empty"] == false
        });
        host
    }

    fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("GITHUB_API_URL", format!("{}/api/v1", GITEA.url)),
            ("GITHUB_REPOSITORY", self.name.clone()),
            ("GITEA_TOKEN", self.bot.token.clone()),
        ]
    }

    fn protect(&self, rules: Rules) {
        let rule = json!({
            "rule_name": "main",
            "enable_status_check": !rules.required.is_empty(),
            "status_check_contexts": rules.required,
            "block_on_outdated_branch": rules.strict,
            "required_approvals": rules.approvals,
        });
        self.call(&GITEA.owner, "POST", "/branch_protections", rule);
    }

    fn open_pull(&self, branch: &str) -> u64 {
        self.open(&GITEA.owner, branch)
    }

    fn open_fork_pull(&self, work: &WorkTree, branch: &str) -> u64 {
        let fork = self.call(&READER, "POST", "/forks", json!({}));
        self.push_as(
            &READER,
            work,
            &text(&fork["full_name"]),
            &format!("+{branch}"),
        );
        self.open(&READER, &format!("{}:{branch}", READER.login))
    }

    fn pulls(&self) -> Vec<Seen> {
        let mut pulls: Vec<_> = (self.pages("/pulls?state=all").iter())
            .map(|pull| Seen {
                number: pull["number"].as_u64().unwrap(),
                branch: text(&pull["head"]["label"]),
                base: text(&pull["base"]["label"]),
                draft: pull["draft"] == true,
                open: pull["state"] == "open",
                merged: pull["merged"] == true,
            })
            .collect();
        pulls.sort_by_key(|pull| pull.number);
        pulls
    }

    fn retarget(&self, number: u64, base: &str) {
        self.call(
            &GITEA.owner,
            "PATCH",
            &format!("/pulls/{number}"),
            json!({ "base": base }),
        );
    }

    fn approve(&self, number: u64) {
        self.call(
            &WRITER,
            "POST",
            &format!("/pulls/{number}/reviews"),
            json!({"event": "APPROVED"}),
        );
    }

    fn merge(&self, number: u64, method: &str) {
        let route = format!("/repos/{}/pulls/{number}/merge", self.name);
        until("Gitea merges it", || {
            GITEA.owner.call("POST", &route, json!({ "Do": method })).0 == 200
        });
    }

    fn comment(&self, number: u64, by: Person, body: &str) -> u64 {
        let by = match by {
            Person::Writer => &WRITER,
            Person::Reader => &READER,
        };
        let made = self.call(
            by,
            "POST",
            &format!("/issues/{number}/comments"),
            json!({ "body": body }),
        );
        made["id"].as_u64().unwrap()
    }

    fn delete_comment(&self, _number: u64, id: u64) {
        self.call(
            &GITEA.owner,
            "DELETE",
            &format!("/issues/comments/{id}"),
            Value::Null,
        );
    }

    fn own_comments(&self, number: u64) -> Vec<(u64, String)> {
        let comments = self.list(&format!("/issues/{number}/comments")).into_iter();
        let own = comments.filter(|comment| comment["user"]["login"] == self.bot.login);
        own.map(|comment| (comment["id"].as_u64().unwrap(), text(&comment["body"])))
            .collect()
    }

    fn inline_comments(&self, number: u64) -> Vec<(String, u64)> {
        let reviews = self.list(&format!("/pulls/{number}/reviews")).into_iter();
        let comments = reviews.flat_map(|review| {
            self.list(&format!(
                "/pulls/{number}/reviews/{}/comments",
                review["id"]
            ))
        });
        comments
            .map(|comment| {
                (
                    text(&comment["path"]),
                    comment["position"].as_u64().unwrap(),
                )
            })
            .collect()
    }

    fn set_status(&self, commit: &str, context: &str, state: &str) {
        let status = json!({"context": context, "state": state});
        self.call(&GITEA.owner, "POST", &format!("/statuses/{commit}"), status);
    }

    fn verdicts(&self, commit: &str) -> Vec<String> {
        let mut statuses = self.pages(&format!("/commits/{commit}/statuses?sort=highestindex"));
        statuses.retain(|status| status["context"] == "countersign");
        statuses
            .iter()
            .map(|status| text(&status["status"]))
            .collect()
    }

    fn serve(&self, _work: &WorkTree, mut command: Command) -> Server {
        command
            .envs(self.env())
            .env("COUNTERSIGN_WEBHOOK_SECRET", SECRET);
        let server = Server::start(&mut command);
        let hook = json!({
            "type": "gitea",
            "active": true,
            "events": ["push", "pull_request", "status"],
            "config": {"url": server.webhook(), "content_type": "json", "secret": SECRET},
        });
        self.call(&GITEA.owner, "POST", "/hooks", hook);
        server
    }
}
