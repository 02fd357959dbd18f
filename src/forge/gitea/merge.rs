//! The merge. Gitea applies its own rules even to an administrator, unless it is told to force.

use std::thread::sleep;

use anyhow::Result;
use http::Method;
use serde_json::json;

use super::Gitea;
use crate::forge::rest::PAUSES;
use crate::forge::{Failure, Merge, MergeOutcome};

const UNDECIDED: &str = "Gitea has not found yet that it can be merged";

impl Gitea {
    pub(super) fn merge_now(&self, merge: &Merge<'_>) -> Result<MergeOutcome> {
        let mut outcome = self.try_merge(merge)?;
        for pause in PAUSES {
            if !matches!(&outcome, MergeOutcome::Held(why) if why == UNDECIDED) {
                break;
            }
            sleep(pause);
            outcome = self.try_merge(merge)?;
        }
        Ok(outcome)
    }

    fn try_merge(&self, merge: &Merge<'_>) -> Result<MergeOutcome> {
        let judged = &merge.pull.outline;
        let present = self.pull(judged.number)?;
        if present.merged {
            return Ok(MergeOutcome::Merged);
        }
        // No request can pin the base, so it is read once more at the last moment.
        if present.base.label != judged.base || !self.has_tip(&judged.base, merge.base_commit)? {
            return Ok(MergeOutcome::Moved);
        }
        let method = merge.method.on_a_forge();
        let request = json!({"Do": method, "head_commit_id": judged.head, "MergeMessageField": merge.message});
        let sent = self.rest.write(
            Method::POST,
            &format!("/pulls/{}/merge", judged.number),
            request,
        );
        // Whatever the answer was, only the pull request itself says that it is merged.
        let after = self.pull(judged.number)?;
        match sent {
            _ if after.merged => Ok(MergeOutcome::Merged),
            Ok(_) => Ok(MergeOutcome::Held(
                "Gitea took the request, but has not merged it".into(),
            )),
            Err(_) if after.head.sha != judged.head => Ok(MergeOutcome::Moved),
            Err(error) => Failure::refusal(&error)
                .and_then(|(status, words)| outcome(status, words))
                .ok_or(error),
        }
    }
}

/// Gitea answers 405 to nearly everything, so its words have to tell the cases apart.
fn outcome(status: u16, words: &str) -> Option<MergeOutcome> {
    let says = |phrase| words.to_lowercase().contains(phrase);
    Some(match status {
        405 if says("try again later") => MergeOutcome::Held(UNDECIDED.into()),
        405 if says("is behind") => MergeOutcome::Behind,
        405 if says("user not allowed") || says("merge style") => {
            MergeOutcome::Refused(words.into())
        }
        409 if says("out of date") => MergeOutcome::Moved,
        403 | 404 | 423 => MergeOutcome::Refused(words.into()),
        405 | 409 | 422 => MergeOutcome::Held(words.into()),
        _ => return None,
    })
}
