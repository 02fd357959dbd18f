//! The merge queue. It moves only when a test turns it, so "queued" can be told from "merged".

use serde_json::json;

use super::checks::Standing;
use super::{Caller, MergeRequest, QueueEntry, Repository};
use crate::github::http::Refusal;

impl Repository {
    pub fn enqueue(&mut self, request: &MergeRequest) -> Result<(), Refusal> {
        let pull = self.check_ready(request)?;
        if !self.rules(&pull.base).merge_queue {
            return Err(Refusal::new(422, "The base branch has no merge queue"));
        }
        if self
            .queue
            .iter()
            .any(|entry| entry.number == request.number)
        {
            return Err(Refusal::new(422, "Pull request is already in the queue"));
        }
        self.build_entry(request.number, &request.caller.login)?;
        self.announce(request.number, "enqueued", &request.caller.login);
        Ok(())
    }

    fn build_entry(&mut self, number: u64, enqueuer: &str) -> Result<(), Refusal> {
        let pull = self.pull(number)?.clone();
        let parent = self
            .queue
            .last()
            .map_or(self.base_tip(&pull), |ahead| &ahead.commit);
        let request = MergeRequest::new(number, Caller::user(enqueuer), self.settings.methods[0]);
        let commit = self.build_merge(parent, &pull, &request);
        let entry = QueueEntry {
            number,
            branch: format!("gh-readonly-queue/{}/pr-{number}-{parent}", pull.base),
            commit: commit.ok_or_else(|| Refusal::new(422, "Pull request has merge conflicts"))?,
            parent: parent.to_owned(),
            enqueuer: enqueuer.to_owned(),
        };
        self.queue.push(entry.clone());
        self.move_branch(&entry.branch, &entry.commit, enqueuer);
        self.emit("merge_group", enqueuer, || {
            json!({"action": "checks_requested", "merge_group": {
                "head_sha": entry.commit,
                "head_ref": format!("refs/heads/{}", entry.branch),
                "base_sha": entry.parent,
                "base_ref": format!("refs/heads/{}", pull.base),
            }})
        });
        Ok(())
    }

    pub fn dequeue(&mut self, number: u64) {
        let Some(at) = self.queue.iter().position(|entry| entry.number == number) else {
            return;
        };
        let entry = self.queue.remove(at);
        self.drop_branch(&entry);
        self.announce(number, "dequeued", &entry.enqueuer);
    }

    fn drop_branch(&mut self, entry: &QueueEntry) {
        let name = format!("refs/heads/{}", entry.branch);
        self.bare.git(&["update-ref", "-d", &name]);
        self.refs.remove(&name);
    }

    /// Merges the entries at the front whose required checks have passed, and drops failed ones.
    pub fn run_queue(&mut self) {
        while let Some(front) = self.queue.first().cloned() {
            let pull = self.pull(front.number).unwrap().clone();
            if self.base_tip(&pull) != front.parent {
                self.rebuild_queue();
                continue;
            }
            match self.unmet_check(&pull.base, &front.commit) {
                None => self.complete_merge(&pull, &front.commit, &front.enqueuer),
                Some((Standing::Failure, _)) => self.dequeue(front.number),
                Some(_) => return,
            }
        }
    }

    fn rebuild_queue(&mut self) {
        for entry in std::mem::take(&mut self.queue) {
            self.drop_branch(&entry);
            if self.build_entry(entry.number, &entry.enqueuer).is_err() {
                self.announce(entry.number, "dequeued", &entry.enqueuer);
            }
        }
    }
}
