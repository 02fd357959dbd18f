//! One repository: its refs, and what follows when they move.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::bare::Bare;
use super::merging::AsyncMerge;
use super::{Access, Check, Protection, Pull, PullState, QueueEntry, Settings, Site, Status};
use crate::github::http::Refusal;
use crate::github::server::locked;
use crate::github::{Delivery, shapes};

pub struct Repository {
    pub site: Arc<Site>,
    pub id: u64,
    /// `owner/name`
    pub name: String,
    pub parent: Option<String>,
    pub bare: Bare,
    /// As they were when `notice_pushes` last looked.
    pub refs: BTreeMap<String, String>,
    pub settings: Settings,
    pub collaborators: BTreeMap<String, Access>,
    pub protections: BTreeMap<String, Protection>,
    pub installation: Option<u64>,
    pub pulls: Vec<Pull>,
    pub statuses: Vec<Status>,
    pub checks: Vec<Check>,
    pub queue: Vec<QueueEntry>,
    pub async_merges: Vec<AsyncMerge>,
}

impl Repository {
    pub fn new(site: Arc<Site>, name: &str, admin: &str) -> Self {
        let id = site.next_id();
        let settings = Settings::default();
        let path = site.folder.path().join(format!("{id}.git"));
        Self {
            site,
            id,
            name: name.to_owned(),
            parent: None,
            bare: Bare::create(path, &settings.default_branch),
            refs: BTreeMap::new(),
            settings,
            collaborators: BTreeMap::from([(admin.to_owned(), Access::Admin)]),
            protections: BTreeMap::new(),
            installation: None,
            pulls: Vec::new(),
            statuses: Vec::new(),
            checks: Vec::new(),
            queue: Vec::new(),
            async_merges: Vec::new(),
        }
    }

    pub fn owner(&self) -> &str {
        self.name.split('/').next().unwrap()
    }

    pub fn web_url(&self) -> String {
        format!("{}/{}", self.site.url, self.name)
    }

    pub fn api_url(&self) -> String {
        format!("{}/repos/{}", self.site.api(), self.name)
    }

    pub fn access(&self, login: &str) -> Option<Access> {
        let public = (!self.settings.private).then_some(Access::Read);
        self.collaborators.get(login).copied().or(public)
    }

    pub fn association(&self, login: &str) -> &'static str {
        match self.collaborators.get(login) {
            Some(_) if login == self.owner() => "OWNER",
            Some(_) => "COLLABORATOR",
            None => "NONE",
        }
    }

    pub fn tip(&self, branch: &str) -> Option<&str> {
        let tip = self.refs.get(&format!("refs/heads/{branch}"));
        tip.map(String::as_str)
    }

    /// The commit that a branch, ref or id names.
    pub fn resolve(&self, name: &str) -> Option<String> {
        if self.refs.values().any(|id| id == name) {
            return Some(name.to_owned());
        }
        let commit = format!("{name}^{{commit}}");
        (self.bare).try_git(&["rev-parse", "--verify", "--end-of-options", &commit])
    }

    pub fn rules(&self, branch: &str) -> Protection {
        self.protections.get(branch).cloned().unwrap_or_default()
    }

    /// The branch's rules as a ruleset has them, in the REST API's words.
    pub fn ruleset(&self, branch: &str) -> Vec<Value> {
        let Some(rules) = self.protections.get(branch).filter(|rules| !rules.classic) else {
            return Vec::new();
        };
        let check = |name| json!({ "context": name });
        let checks = json!({
            "required_status_checks": rules.required_checks.iter().map(check).collect::<Value>(),
            "strict_required_status_checks_policy": rules.strict,
        });
        let reviews = json!({
            "required_approving_review_count": rules.approvals,
            "allowed_merge_methods": self.settings.methods.iter().map(|method| method.name()).collect::<Value>(),
            "dismiss_stale_reviews_on_push": false,
            "require_code_owner_review": false,
            "require_last_push_approval": false,
            "required_review_thread_resolution": false,
        });
        let plain = |kind| json!({ "type": kind });
        let with = |kind, parameters| json!({"type": kind, "parameters": parameters});
        let all = [
            (true, plain("deletion")),
            (true, plain("non_fast_forward")),
            (rules.linear_history, plain("required_linear_history")),
            (rules.signed_commits, plain("required_signatures")),
            (rules.merge_queue, plain("merge_queue")),
            (rules.needs_pull_request(), with("pull_request", reviews)),
            (
                rules.strict || !rules.required_checks.is_empty(),
                with("required_status_checks", checks),
            ),
        ];
        let active = all.into_iter().filter(|(active, _)| *active);
        active.map(|(_, rule)| rule).collect()
    }

    /// Queues a delivery if the App is installed here.
    pub fn emit(&self, event: &str, sender: &str, payload: impl FnOnce() -> Value) {
        let Some(installation) = self.installation else {
            return;
        };
        let mut payload = payload();
        payload["repository"] = shapes::repository(self);
        payload["sender"] = shapes::user(&self.site, sender);
        payload["installation"] =
            json!({"id": installation, "node_id": format!("I_{installation}")});
        locked(&self.site.outbox).push(Delivery::new(event, payload));
    }

    pub fn move_branch(&mut self, branch: &str, commit: &str, actor: &str) {
        let name = format!("refs/heads/{branch}");
        self.bare.git(&["update-ref", &name, commit]);
        self.notice_pushes(actor);
    }

    pub fn delete_ref(&mut self, name: &str, actor: &str) -> Result<(), Refusal> {
        if !self.refs.contains_key(name) {
            return Err(Refusal::new(422, "Reference does not exist"));
        }
        let branch = name.strip_prefix("refs/heads/");
        if branch.is_some_and(|branch| self.protections.contains_key(branch)) {
            return Err(Refusal::new(422, "Cannot delete this protected branch"));
        }
        self.bare.git(&["update-ref", "-d", name]);
        self.notice_pushes(actor);
        Ok(())
    }

    /// Reads the refs again, and draws the consequences for each branch that has moved.
    pub fn notice_pushes(&mut self, actor: &str) {
        let before = std::mem::replace(&mut self.refs, self.bare.refs());
        let names: BTreeSet<_> = before.keys().chain(self.refs.keys()).cloned().collect();
        for name in names {
            let (old, new) = (before.get(&name), self.refs.get(&name).cloned());
            let Some(branch) = name.strip_prefix("refs/heads/") else {
                continue;
            };
            if old == new.as_ref() {
                continue;
            }
            self.emit("push", actor, || {
                let none = "0".repeat(40);
                json!({
                    "ref": name,
                    "before": old.unwrap_or(&none),
                    "after": new.as_ref().unwrap_or(&none),
                    "created": old.is_none(),
                    "deleted": new.is_none(),
                    "commits": [],
                    "pusher": {"name": actor},
                })
            });
            match new {
                Some(tip) => self.branch_moved(branch, &tip, actor),
                None => self.branch_deleted(branch, actor),
            }
        }
    }

    pub fn open_pulls(&self, wanted: impl Fn(&Pull) -> bool) -> Vec<u64> {
        let open = self
            .pulls
            .iter()
            .filter(|pull| pull.is_open() && wanted(pull));
        open.map(|pull| pull.number).collect()
    }

    fn branch_moved(&mut self, branch: &str, tip: &str, actor: &str) {
        for number in self.open_pulls(|pull| pull.fork.is_none() && pull.branch == branch) {
            self.move_head(number, tip, actor);
        }
        let aimed_here = self.open_pulls(|pull| pull.base == branch);
        if aimed_here.is_empty() {
            return;
        }
        let format = "--format=%(refname)";
        let reached = (self.bare).git(&["for-each-ref", format, "--merged", tip, "refs/pull"]);
        for number in aimed_here {
            if reached.contains(&format!("refs/pull/{number}/head")) {
                let (commit, by) = (tip.to_owned(), actor.to_owned());
                self.finish(number, PullState::Merged { commit, by }, actor);
            }
        }
    }

    fn branch_deleted(&mut self, branch: &str, actor: &str) {
        let orphaned =
            |pull: &Pull| pull.base == branch || (pull.fork.is_none() && pull.branch == branch);
        for number in self.open_pulls(orphaned) {
            self.finish(number, PullState::Closed, actor);
        }
    }

    pub fn fetch_from(&self, path: &Path, commit: &str) {
        (self.bare).git(&["fetch", "-q", path.to_str().unwrap(), commit]);
    }

    pub fn follow_fork(&mut self, fork: &str, path: &Path, refs: &BTreeMap<String, String>) {
        for number in self.open_pulls(|pull| pull.fork.as_deref() == Some(fork)) {
            let pull = self.pull(number).unwrap();
            let author = pull.author.clone();
            match refs.get(&format!("refs/heads/{}", pull.branch)) {
                Some(tip) if *tip == pull.head => {}
                Some(tip) => {
                    self.fetch_from(path, tip);
                    self.move_head(number, tip, &author);
                }
                None => self.finish(number, PullState::Closed, &author),
            }
        }
    }
}
