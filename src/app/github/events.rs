//! From a webhook's payload to where to look. Pure.
//!
//! Our own comments and check runs wake us like anybody's. That run changes nothing, unless another
//! replica wrote at the same moment, and then it puts things right.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::app::platform::comment_matters;
use crate::app::{Heard, Repository, Subject};

/// The events that the App subscribes to.
pub const EVENTS: [&str; 8] = [
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "pull_request_review",
    "push",
    "status",
];

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    installation: Option<Id>,
    repository: Option<Source>,
    pull_request: Option<Numbered>,
    issue: Option<Issue>,
    comment: Option<Comment>,
    #[serde(alias = "check_suite")]
    check_run: Option<Check>,
    sha: Option<String>,
    #[serde(rename = "ref")]
    pushed: Option<String>,
    #[serde(default)]
    created: bool,
    #[serde(default)]
    deleted: bool,
}

#[derive(Deserialize)]
struct Id {
    id: u64,
}

#[derive(Deserialize)]
struct Source {
    id: Option<u64>,
    full_name: String,
    #[serde(default)]
    archived: bool,
}

#[derive(Deserialize)]
struct Numbered {
    number: u64,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    body: Option<String>,
}

#[derive(Deserialize)]
struct Check {
    head_sha: String,
    #[serde(default)]
    pull_requests: Vec<CheckedPull>,
}

#[derive(Deserialize)]
struct CheckedPull {
    number: u64,
    base: Option<Base>,
}

#[derive(Deserialize)]
struct Base {
    repo: Option<Id>,
}

pub fn hear(event: &str, body: &[u8]) -> Result<Heard> {
    if !EVENTS.contains(&event) {
        serde_json::from_slice::<IgnoredAny>(body)?;
        return Ok(match event {
            "installation" | "installation_repositories" => Heard::Repositories,
            _ => Heard::Nothing,
        });
    }
    let payload: Payload = serde_json::from_slice(body)?;
    let (Some(installation), Some(source)) = (&payload.installation, &payload.repository) else {
        return Ok(Heard::Nothing);
    };
    let subjects = payload
        .subjects(event, source)
        .with_context(|| format!("it lacks what a {event} event has"))?;
    if subjects.is_empty() || source.archived {
        return Ok(Heard::Nothing);
    }
    Ok(Heard::Change {
        repository: Repository {
            account: installation.id,
            name: source.full_name.clone(),
        },
        subjects,
        // GitHub sends these only to the App that made the check.
        insist: matches!(&*payload.action, "rerequested" | "requested_action"),
    })
}

impl Payload {
    fn subjects(&self, event: &str, source: &Source) -> Option<Vec<Subject>> {
        let subject = match (event, self.action.as_str()) {
            (
                "pull_request",
                "assigned"
                | "unassigned"
                | "review_requested"
                | "review_request_removed"
                | "milestoned"
                | "demilestoned"
                | "locked"
                | "unlocked",
            )
            | ("check_suite", "requested") => None,
            ("pull_request" | "pull_request_review", _) => {
                Some(Subject::Pull(self.pull_request.as_ref()?.number))
            }
            ("issue_comment", action) => {
                let (issue, body) = (self.issue.as_ref()?, self.comment.as_ref()?.body.as_deref());
                let matters = comment_matters(action, body);
                (issue.pull_request.is_some() && matters).then_some(Subject::Pull(issue.number))
            }
            ("check_run" | "check_suite", _) => {
                return Some(self.check_run.as_ref()?.subjects(source));
            }
            ("status", _) => Some(Subject::Commit(self.sha.clone()?)),
            ("push", _) => match self.pushed.as_ref()?.strip_prefix("refs/heads/") {
                Some(_) if self.created => Some(Subject::Everything),
                Some(branch) if !self.deleted => Some(Subject::Branch(branch.to_owned())),
                _ => None,
            },
            _ => Some(Subject::Everything),
        };
        Some(subject.into_iter().collect())
    }
}

impl Check {
    /// GitHub's list leaves out pull requests from forks, and has those that go to other repositories.
    fn subjects(&self, source: &Source) -> Vec<Subject> {
        let base = |pull: &CheckedPull| Some(pull.base.as_ref()?.repo.as_ref()?.id);
        let here = self
            .pull_requests
            .iter()
            .filter(|pull| base(pull) == source.id);
        let pulls: Vec<_> = here.map(|pull| Subject::Pull(pull.number)).collect();
        if pulls.is_empty() {
            return vec![Subject::Commit(self.head_sha.clone())];
        }
        pulls
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::report::MARKER;

    fn heard(event: &str, mut payload: Value) -> String {
        payload["installation"] = json!({"id": 1});
        payload["repository"] = json!({"id": 9, "full_name": "acme/widgets"});
        match hear(event, payload.to_string().as_bytes()) {
            Ok(Heard::Change {
                subjects, insist, ..
            }) => format!("{subjects:?}{}", if insist { "!" } else { "" }),
            Ok(other) => format!("{other:?}"),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_check_names_its_pull_requests_here_or_else_its_commit() {
        let check = |action: &str, repo: u64| {
            let pulls = json!([{"number": 4, "base": {"repo": {"id": repo}}}]);
            json!({"action": action, "check_run": {"head_sha": "abc", "pull_requests": pulls}})
        };
        assert_eq!(heard("check_run", check("completed", 9)), "[Pull(4)]");
        assert_eq!(heard("check_run", check("rerequested", 9)), "[Pull(4)]!");
        assert_eq!(
            heard("check_run", check("completed", 8)),
            r#"[Commit("abc")]"#
        );
        assert_eq!(
            heard("check_run", json!({})),
            "it lacks what a check_run event has"
        );
    }

    #[test]
    fn small_talk_is_ignored_but_any_edit_counts() {
        let comment = |action: &str, body: &str| {
            let issue = json!({"number": 4, "pull_request": {}});
            heard(
                "issue_comment",
                json!({"action": action, "issue": issue, "comment": {"body": body}}),
            )
        };
        assert_eq!(comment("created", "Nice work."), "Nothing");
        assert_eq!(comment("edited", "Nice work."), "[Pull(4)]");
        assert_eq!(comment("created", "/quorum"), "[Pull(4)]");
        assert_eq!(comment("deleted", MARKER), "[Pull(4)]");
    }

    #[test]
    fn only_a_push_to_a_branch_counts() {
        assert_eq!(
            heard("push", json!({"ref": "refs/heads/a/b"})),
            r#"[Branch("a/b")]"#
        );
        assert_eq!(
            heard("push", json!({"ref": "refs/heads/a", "created": true})),
            "[Everything]"
        );
        assert_eq!(
            heard("push", json!({"ref": "refs/heads/a", "deleted": true})),
            "Nothing"
        );
        assert_eq!(
            heard("push", json!({"ref": "refs/tags/v1", "created": true})),
            "Nothing"
        );
    }
}
