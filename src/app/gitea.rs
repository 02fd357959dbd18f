//! Countersign as an account on Gitea, which has no Apps: it looks after all that it may write to.

use std::collections::BTreeSet;
use std::sync::Mutex;

use anyhow::{Context, Result};
use http::HeaderMap;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::platform::comment_matters;
use super::{Connection, Heard, Platform, Repository, Subject, Survey, locked};
use crate::forge::{Address, Client, Failure, Gitea};

pub struct GiteaAccount {
    api: Url,
    client: Client,
    /// As last listed. An organisation's or the site's webhook tells of other repositories too.
    known: Mutex<BTreeSet<Repository>>,
}

#[derive(Deserialize)]
struct Named {
    id: u64,
    full_name: String,
}

impl From<Named> for Repository {
    /// Gitea has no rate limit for repositories to share.
    fn from(named: Named) -> Self {
        Self {
            account: named.id,
            name: named.full_name,
        }
    }
}

#[derive(Deserialize)]
struct Listed {
    #[serde(flatten)]
    named: Named,
    permissions: Permissions,
    has_pull_requests: bool,
    archived: bool,
    empty: bool,
    mirror: bool,
}

#[derive(Deserialize)]
struct Permissions {
    push: bool,
}

impl Listed {
    fn takes_merges(&self) -> bool {
        self.permissions.push
            && self.has_pull_requests
            && !(self.archived || self.empty || self.mirror)
    }
}

impl GiteaAccount {
    pub fn new(api: &Url, client: Client) -> Result<Self> {
        Address::server_of(api)?;
        Ok(Self {
            api: api.clone(),
            client,
            known: Mutex::default(),
        })
    }
}

impl Platform for GiteaAccount {
    fn hear(&self, headers: &HeaderMap, body: &[u8]) -> Result<Heard> {
        let event = headers
            .get("x-gitea-event")
            .context("it has no X-Gitea-Event header")?;
        let payload: Value = serde_json::from_slice(body)?;
        let Some(subject) = subject(event.to_str()?, &payload) else {
            return Ok(Heard::Nothing);
        };
        let repository = Named::deserialize(&payload["repository"])?.into();
        // No event tells of new access, so this may be the first news of it.
        if !locked(&self.known).contains(&repository) {
            return Ok(Heard::Repositories);
        }
        Ok(Heard::Change {
            repository,
            subjects: vec![subject],
            insist: false,
        })
    }

    fn repositories(&self) -> Result<Survey> {
        let listed = Gitea::list::<Listed>(&self.client, "/user/repos").map_err(with_remedy)?;
        let ours = listed.into_iter().filter(Listed::takes_merges);
        let known: BTreeSet<Repository> = ours.map(|listed| listed.named.into()).collect();
        locked(&self.known).clone_from(&known);
        Ok(Survey {
            repositories: known.into_iter().collect(),
            errors: Vec::new(),
        })
    }

    fn connect(&self, repository: &Repository) -> Result<Connection> {
        let address = Address::new(&self.api, &repository.name)?;
        Ok(Connection {
            forge: Box::new(Gitea::new(self.client.clone(), address)),
            installed_at: None,
        })
    }
}

fn subject(event: &str, payload: &Value) -> Option<Subject> {
    let text = |place| payload.pointer(place)?.as_str();
    let pull = |place| payload.pointer(place)?.as_u64().map(Subject::Pull);
    match event {
        "push" => Some(Subject::Branch(
            text("/ref")?.strip_prefix("refs/heads/")?.into(),
        )),
        "status" => Some(Subject::Commit(text("/sha")?.into())),
        "issue_comment" => {
            let matters = comment_matters(text("/action")?, text("/comment/body"));
            pull("/issue/number").filter(|_| matters && payload["is_pull"] == true)
        }
        // A review comes as `pull_request_approved`, `_rejected` or `_comment`.
        _ if event.starts_with("pull_request") => pull("/pull_request/number"),
        _ => None,
    }
}

fn with_remedy(error: anyhow::Error) -> anyhow::Error {
    match Failure::refusal(&error) {
        Some((401 | 403 | 404, _)) => error.context(
            "Gitea does not accept the token: check --api-url, and that GITEA_TOKEN has the scopes \
             write:repository, write:issue and read:user",
        ),
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tags_issues_and_small_talk_wake_nothing() {
        let comment = |is_pull: bool, body: &str| {
            let payload = json!({"action": "created", "is_pull": is_pull, "issue": {"number": 4}, "comment": {"body": body}});
            subject("issue_comment", &payload)
        };
        assert_eq!(comment(true, "/quorum"), Some(Subject::Pull(4)));
        assert_eq!(
            [comment(false, "/quorum"), comment(true, "Nice.")],
            [None, None]
        );
        assert_eq!(subject("push", &json!({"ref": "refs/tags/v1"})), None);
    }
}
