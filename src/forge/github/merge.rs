//! GitHub's three ways to merge: directly, through a queue, and later for a stack.

use std::thread::sleep;

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use crate::forge::rest::PAUSES;
use crate::forge::{Failure, Merge, MergeOutcome, Queue};

#[derive(Deserialize)]
struct Standing {
    node_id: String,
    merged: bool,
    mergeable_state: String,
    head: End,
    base: End,
    stack: Option<Stack>,
}

#[derive(Deserialize)]
struct End {
    sha: String,
    #[serde(rename = "ref")]
    branch: String,
}

#[derive(Deserialize)]
struct Stack {
    base: Target,
}

#[derive(Deserialize)]
struct Target {
    #[serde(rename = "ref")]
    branch: String,
}

#[derive(Deserialize)]
struct Later {
    status: String,
    #[serde(default)]
    details: Value,
}

impl GitHub {
    pub(super) fn merge_or_queue(&self, merge: &Merge<'_>) -> Result<MergeOutcome> {
        let pull = &merge.pull.outline;
        let standing = self.settled_standing(pull.number)?;
        if standing.merged {
            return Ok(MergeOutcome::Merged);
        }
        if standing.head.sha != pull.head || standing.base.branch != pull.base {
            return Ok(MergeOutcome::Moved);
        }
        let queued = merge.pull.queue != Queue::None;
        if let Some(obstacle) = obstacle(&standing, queued) {
            return Ok(obstacle);
        }
        // No request can pin the base, so it is read once more at the last moment.
        if !queued && self.tip(&pull.base)? != merge.base_commit {
            return Ok(MergeOutcome::Moved);
        }
        let sent = if standing.stack.is_some() {
            self.merge_later(merge)
        } else if queued {
            let input = json!({"pullRequestId": standing.node_id, "expectedHeadOid": pull.head});
            self.mutate("Enqueue", input)
        } else {
            let route = format!("/pulls/{}/merge", pull.number);
            self.rest
                .write(Method::PUT, &route, request(merge))
                .map(drop)
        };
        // Whatever the answer was, only the pull request itself says that it is merged.
        if self.standing(pull.number)?.merged {
            return Ok(MergeOutcome::Merged);
        }
        sent.map(|()| MergeOutcome::Queued)
            .or_else(|error| match Failure::refusal(&error) {
                Some((409, _)) => Ok(MergeOutcome::Moved),
                Some((403 | 404, words)) => Ok(MergeOutcome::Refused(words.to_owned())),
                Some((405, words)) if is_about_the_method(words) => {
                    Ok(MergeOutcome::Refused(words.to_owned()))
                }
                Some((400 | 405 | 422, words)) => Ok(MergeOutcome::Held(words.to_owned())),
                _ => Err(error),
            })
    }

    fn standing(&self, number: u64) -> Result<Standing> {
        self.rest.get(&format!("/pulls/{number}"))
    }

    /// "blocked" gets a second look, because the status that we have just set may not count yet.
    fn settled_standing(&self, number: u64) -> Result<Standing> {
        let mut standing = self.standing(number)?;
        for (look, pause) in PAUSES.into_iter().enumerate() {
            match standing.mergeable_state.as_str() {
                "unknown" if !standing.merged => sleep(pause),
                "blocked" if look == 0 => sleep(pause),
                _ => break,
            }
            standing = self.standing(number)?;
        }
        Ok(standing)
    }

    fn tip(&self, branch: &str) -> Result<String> {
        let variables = json!({"branch": format!("refs/heads/{branch}")});
        self.part("Tip", variables, "/ref/target/oid")
    }

    fn merge_later(&self, merge: &Merge<'_>) -> Result<()> {
        let route = format!("/pulls/{}/merge-async", merge.pull.outline.number);
        let mut later: Later = self
            .rest
            .write(Method::PUT, &route, request(merge))?
            .json()?;
        let ticket = later.details["uuid"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        for pause in PAUSES {
            if later.status != "pending" {
                break;
            }
            sleep(pause);
            later = self.rest.get(&format!("{route}/{ticket}"))?;
        }
        if later.status == "failed" {
            let message = later.details["message"]
                .as_str()
                .unwrap_or("the merge failed")
                .to_owned();
            return Err(Failure::Refused {
                status: 405,
                message,
            }
            .into());
        }
        Ok(())
    }
}

/// An administrator's token could merge past protection, so GitHub's "blocked" is obeyed here.
fn obstacle(standing: &Standing, queued: bool) -> Option<MergeOutcome> {
    let held = |why: &str| Some(MergeOutcome::Held(why.to_owned()));
    if standing
        .stack
        .as_ref()
        .is_some_and(|stack| stack.base.branch != standing.base.branch)
    {
        return held("merging it would also merge the pull requests below it in its stack");
    }
    match standing.mergeable_state.as_str() {
        "clean" | "unstable" | "has_hooks" => None,
        // A branch with a queue is always blocked to direct merges; the queue applies the rules.
        "blocked" | "behind" if queued => None,
        "behind" => Some(MergeOutcome::Behind),
        "blocked" => held("the base branch's protection rules are not met"),
        "dirty" => held("it conflicts with the base branch"),
        "draft" => held("it is a draft"),
        _ => held("GitHub has not worked out yet whether it can be merged"),
    }
}

/// GitHub gives one status for what passes by itself and for what only a person can mend.
fn is_about_the_method(words: &str) -> bool {
    [
        "not allowed",
        "can't be rebased",
        "must not contain merge commits",
    ]
    .iter()
    .any(|phrase| words.contains(phrase))
}

fn request(merge: &Merge<'_>) -> Value {
    let method = merge.method.on_a_forge();
    json!({"sha": merge.pull.outline.head, "merge_method": method, "commit_message": merge.message})
}
