//! Merging a pull request, and committing through the API.

use serde_json::{Value, json};

use super::checks::Standing;
use super::{Caller, Level, Method, Pull, PullState, Repository};
use crate::github::http::Refusal;
use crate::github::webhooks::uuid;

#[derive(Debug, Clone)]
pub struct MergeRequest {
    pub number: u64,
    pub caller: Caller,
    pub method: Method,
    pub head: Option<String>,
    pub title: Option<String>,
    pub message: Option<String>,
}

impl MergeRequest {
    pub fn new(number: u64, caller: Caller, method: Method) -> Self {
        Self {
            number,
            caller,
            method,
            head: None,
            title: None,
            message: None,
        }
    }
}

pub struct AsyncMerge {
    pub uuid: String,
    pub request: MergeRequest,
    pub action: String,
    /// None while it is pending.
    pub result: Option<Value>,
}

impl AsyncMerge {
    pub fn reply(&self) -> Value {
        self.result.clone().unwrap_or_else(|| {
            json!({"status": "pending", "details": {
                "message": "Merge request is in progress.",
                "uuid": self.uuid,
                "merge_method": self.request.method.name(),
                "merge_action": self.action,
                "expected_head_sha": self.request.head,
            }})
        })
    }
}

fn cannot(message: impl Into<String>) -> Refusal {
    Refusal::new(405, message)
}

impl Repository {
    pub fn base_tip<'a>(&'a self, pull: &'a Pull) -> &'a str {
        self.tip(&pull.base).unwrap_or(&pull.base_commit)
    }

    /// None while GitHub is computing it, and once the pull request is closed.
    pub fn mergeable(&self, pull: &Pull) -> Option<bool> {
        let known = pull.is_open() && !self.settings.computing_mergeability;
        known.then(|| {
            self.bare
                .merged_tree(self.base_tip(pull), &pull.head)
                .is_some()
        })
    }

    pub fn merge_state(&self, pull: &Pull) -> &'static str {
        let passing = |(_, standing): &(&str, Standing)| *standing == Standing::Success;
        match self.mergeable(pull) {
            None => "UNKNOWN",
            Some(false) => "DIRTY",
            _ if pull.draft => "DRAFT",
            _ if self.must_catch_up(pull) => "BEHIND",
            _ if self.unmet_rule(pull).is_some() => "BLOCKED",
            _ if self.standings(&pull.head).iter().all(passing) => "CLEAN",
            _ => "UNSTABLE",
        }
    }

    fn must_catch_up(&self, pull: &Pull) -> bool {
        self.rules(&pull.base).strict && !self.bare.is_ancestor(self.base_tip(pull), &pull.head)
    }

    pub fn review_decision(&self, pull: &Pull) -> Option<&'static str> {
        let reviews = pull.standing_reviews();
        let count = |state| {
            reviews
                .iter()
                .filter(|review| review.state == state)
                .count()
        };
        match self.rules(&pull.base).approvals {
            0 => None,
            _ if count("CHANGES_REQUESTED") > 0 => Some("CHANGES_REQUESTED"),
            needed if count("APPROVED") < needed => Some("REVIEW_REQUIRED"),
            _ => Some("APPROVED"),
        }
    }

    fn unmet_rule(&self, pull: &Pull) -> Option<String> {
        if self
            .review_decision(pull)
            .is_some_and(|decision| decision != "APPROVED")
        {
            return Some(
                "Approving reviews are required by reviewers with write access.".to_owned(),
            );
        }
        if self.rules(&pull.base).awaits_deployment {
            return Some("Missing successful active production deployment.".to_owned());
        }
        let (standing, name) = self.unmet_check(&pull.base, &pull.head)?;
        let verb = if standing == Standing::Failure {
            "failing"
        } else {
            "expected"
        };
        Some(format!("Required status check \"{name}\" is {verb}."))
    }

    /// What holds for a direct merge and for the queue alike.
    pub(super) fn check_ready(&self, request: &MergeRequest) -> Result<&Pull, Refusal> {
        request.caller.need(self, "contents", Level::Write)?;
        let pull = self.pull(request.number)?;
        if request.head.as_ref().is_some_and(|head| *head != pull.head) {
            let message = "Head branch was modified. Review and try the merge again.";
            return Err(Refusal::new(409, message));
        }
        if pull.draft {
            return Err(cannot("Pull Request is still a draft"));
        }
        if self.mergeable(pull) != Some(true) {
            return Err(cannot("Pull Request is not mergeable"));
        }
        if let Some(rule) = self.unmet_rule(pull) {
            return Err(cannot(format!(
                "Repository rule violations found\n\n{rule}\n\n"
            )));
        }
        if !request.caller.may(self, "workflows", Level::Write) {
            let paths = self.bare.changed_paths(self.base_tip(pull), &pull.head);
            if let Some(path) = paths
                .iter()
                .find(|path| path.starts_with(".github/workflows/"))
            {
                return Err(Refusal::new(
                    403,
                    format!(
                        "refusing to allow a GitHub App to create or update workflow `{path}` without `workflows` permission"
                    ),
                ));
            }
        }
        Ok(pull)
    }

    /// The synchronous merge, which knows neither queues nor stacks.
    pub fn merge_alone(&mut self, request: &MergeRequest) -> Result<String, Refusal> {
        if self.stack(self.pull(request.number)?).is_some() {
            return Err(cannot(
                "A stacked pull request must be merged asynchronously",
            ));
        }
        self.merge(request)
    }

    pub fn merge(&mut self, request: &MergeRequest) -> Result<String, Refusal> {
        let pull = self.check_ready(request)?.clone();
        let rules = self.rules(&pull.base);
        if rules.merge_queue {
            return Err(cannot("Changes must be made through the merge queue"));
        }
        if self.must_catch_up(&pull) {
            return Err(cannot("Head branch is not up to date with the base branch"));
        }
        let method = request.method;
        if !self.settings.methods.contains(&method)
            || (rules.linear_history && method == Method::Merge)
        {
            return Err(cannot(format!(
                "{method:?} merges are not allowed on this repository."
            )));
        }
        let commit = self.build_merge(self.base_tip(&pull), &pull, request);
        let commit = commit.ok_or_else(|| cannot("This branch can't be rebased"))?;
        self.complete_merge(&pull, &commit, &request.caller.login);
        Ok(commit)
    }

    pub(super) fn build_merge(
        &self,
        onto: &str,
        pull: &Pull,
        request: &MergeRequest,
    ) -> Option<String> {
        let Pull {
            number,
            head,
            branch,
            ..
        } = pull;
        let (parents, title, message) = match request.method {
            Method::Rebase => return self.bare.rebase(onto, head),
            Method::Squash => (vec![onto], format!("{} (#{number})", pull.title), ""),
            Method::Merge => {
                let title = format!(
                    "Merge pull request #{number} from {}/{branch}",
                    self.owner()
                );
                (vec![onto, head.as_str()], title, pull.title.as_str())
            }
        };
        let title = request.title.clone().unwrap_or(title);
        let message = format!(
            "{title}\n\n{}",
            request.message.as_deref().unwrap_or(message)
        );
        let tree = self.bare.merged_tree(onto, head)?;
        Some(
            self.bare
                .commit(&tree, &parents, &message, &request.caller.login),
        )
    }

    pub(super) fn complete_merge(&mut self, pull: &Pull, commit: &str, actor: &str) {
        let merged = PullState::Merged {
            commit: commit.to_owned(),
            by: actor.to_owned(),
        };
        self.finish(pull.number, merged, actor);
        self.move_branch(&pull.base, commit, actor);
        let deleting = self.settings.delete_branch_on_merge && pull.fork.is_none();
        let dependent = |above: &Pull| {
            above.stacked_on == Some(pull.number) || (deleting && above.base == pull.branch)
        };
        for number in self.open_pulls(dependent) {
            let retarget = |above: &mut Pull| above.base.clone_from(&pull.base);
            self.edit_pull(number, actor, retarget).unwrap();
        }
        if deleting {
            // A protected branch stays.
            self.delete_ref(&format!("refs/heads/{}", pull.branch), actor)
                .ok();
        }
    }

    /// The status and body of the reply. The rules are checked only later.
    pub fn merge_async(
        &mut self,
        mut request: MergeRequest,
        action: &str,
    ) -> Result<(u16, Value), Refusal> {
        request.caller.need(self, "contents", Level::Write)?;
        let pull = self.pull(request.number)?;
        if let Some(commit) = pull.merge_commit() {
            return Ok((200, merged(commit)));
        }
        if self.queue.iter().any(|entry| entry.number == pull.number) {
            return Ok((200, enqueued()));
        }
        if !pull.is_open() || pull.draft {
            return Ok((400, failed("Pull request is closed or is a draft.")));
        }
        let mut pending = self
            .async_merges
            .iter()
            .filter(|merge| merge.result.is_none());
        if let Some(other) = pending.find(|merge| merge.request.number == pull.number) {
            return Ok((409, other.reply()));
        }
        request.head.get_or_insert_with(|| pull.head.clone());
        let merge = AsyncMerge {
            uuid: uuid(),
            request,
            action: action.to_owned(),
            result: None,
        };
        let reply = merge.reply();
        self.async_merges.push(merge);
        if !self.settings.slow_merges {
            self.finish_merges();
        }
        Ok((202, reply))
    }

    pub fn finish_merges(&mut self) {
        let mut merges = std::mem::take(&mut self.async_merges);
        for merge in merges.iter_mut().filter(|merge| merge.result.is_none()) {
            let result = self.merge_with_stack(&merge.request, &merge.action);
            merge.result = Some(result.unwrap_or_else(|refusal| failed(&refusal.message)));
        }
        self.async_merges = merges;
    }

    /// Merging a stacked pull request merges every open one below it.
    fn merge_with_stack(&mut self, request: &MergeRequest, action: &str) -> Result<Value, Refusal> {
        let below = self.pull(request.number)?.stacked_on;
        if let Some(number) = below.filter(|number| self.pull(*number).is_ok_and(Pull::is_open)) {
            let below = MergeRequest::new(number, request.caller.clone(), request.method);
            self.merge_with_stack(&below, action)?;
        }
        let has_queue = self.rules(&self.pull(request.number)?.base).merge_queue;
        if action == "merge_queue" || (action == "default" && has_queue) {
            return self.enqueue(request).map(|()| enqueued());
        }
        self.merge(request).map(|commit| merged(&commit))
    }

    pub fn update_branch(
        &mut self,
        number: u64,
        expected: Option<&str>,
        caller: &Caller,
    ) -> Result<(), Refusal> {
        caller.need(self, "contents", Level::Write)?;
        let pull = self.pull(number)?.clone();
        let refuse = |message| Err(Refusal::new(422, message));
        if pull.fork.is_some() {
            return Err(Refusal::new(
                403,
                "user doesn't have permission to update head repository",
            ));
        }
        if expected.is_some_and(|head| head != pull.head) || !pull.is_open() {
            return refuse("expected head sha didn't match current head ref.");
        }
        let base = self.base_tip(&pull);
        if self.bare.is_ancestor(base, &pull.head) {
            return refuse("There are no new commits on the base branch.");
        }
        let Some(tree) = self.bare.merged_tree(&pull.head, base) else {
            return refuse("merge conflict between base and head");
        };
        let message = format!("Merge branch '{}' into {}", pull.base, pull.branch);
        let commit = (self.bare).commit(&tree, &[&pull.head, base], &message, &caller.login);
        self.move_branch(&pull.branch, &commit, &caller.login);
        Ok(())
    }

    pub fn check_direct_commit(&self, branch: &str, caller: &Caller) -> Result<(), Refusal> {
        caller.need(self, "contents", Level::Write)?;
        let rules = self.rules(branch);
        if rules.binds(&caller.login) && rules.refuses_commits() {
            let message = "Repository rule violations found\n\nChanges must be made through a pull request.\n\n";
            return Err(Refusal::new(422, message));
        }
        Ok(())
    }
}

fn merged(commit: &str) -> Value {
    json!({"status": "merged", "details": {"message": "Pull request was merged.", "sha": commit}})
}

fn enqueued() -> Value {
    json!({"status": "enqueued", "details": {"message": "Pull request is in the merge queue."}})
}

fn failed(message: &str) -> Value {
    json!({"status": "failed", "details": {"message": message}})
}
