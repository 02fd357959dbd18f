//! A repository's REST routes, and the writes that GitHub and Gitea spell alike.

use std::time::Duration;

use anyhow::Result;
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Address, CONTEXT, Client, Failure, Kind, Reply, Signal, SignalState};

/// Between looks at something that the forge is still working out.
pub const PAUSES: [Duration; 4] = [
    Duration::from_millis(300),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];

pub struct Rest {
    pub client: Client,
    pub address: Address,
}

/// `None` for what is not there.
pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(Failure::refusal(&error), Some((404, _))) => Ok(None),
        other => other.map(Some),
    }
}

/// A name as one part of a route.
pub fn encoded(name: &str) -> PercentEncode<'_> {
    utf8_percent_encode(name, NON_ALPHANUMERIC)
}

impl Rest {
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.client.get(&self.address.route(route))
    }

    pub fn write(&self, method: Method, route: &str, body: Value) -> Result<Reply> {
        self.client.write(method, &self.address.route(route), &body)
    }

    /// Whether the account's role, as a collaborator, lets it write.
    pub fn has_writing_role(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Role {
            permission: String,
        }
        let route = format!("/collaborators/{}/permission", encoded(login));
        let role = found(self.get::<Role>(&route))?;
        Ok(role.is_some_and(|role| can_write(&role.permission)))
    }

    pub fn comment(&self, number: u64, body: &str) -> Result<u64> {
        #[derive(Deserialize)]
        struct Created {
            id: u64,
        }
        let route = format!("/issues/{number}/comments");
        let reply = self.write(Method::POST, &route, json!({ "body": body }))?;
        Ok(reply.json::<Created>()?.id)
    }

    pub fn edit_comment(&self, id: u64, body: &str) -> Result<()> {
        let route = format!("/issues/comments/{id}");
        self.write(Method::PATCH, &route, json!({ "body": body }))
            .map(drop)
    }

    pub fn delete_comment(&self, id: u64) -> Result<()> {
        let route = self.address.route(&format!("/issues/comments/{id}"));
        found(self.client.call(Kind::Write, Method::DELETE, &route, None)).map(drop)
    }

    pub fn open_pull(&self, fields: Value) -> Result<u64> {
        #[derive(Deserialize)]
        struct Opened {
            number: u64,
        }
        let reply = self.write(Method::POST, "/pulls", fields)?;
        Ok(reply.json::<Opened>()?.number)
    }

    pub fn edit_pull(&self, number: u64, fields: Value) -> Result<()> {
        self.write(Method::PATCH, &format!("/pulls/{number}"), fields)
            .map(drop)
    }

    pub fn review(&self, number: u64, commit: &str, comments: Vec<Value>) -> Result<()> {
        let review = json!({
            "commit_id": commit,
            "event": "COMMENT",
            "body": "New findings on this change.",
            "comments": comments,
        });
        self.write(Method::POST, &format!("/pulls/{number}/reviews"), review)
            .map(drop)
    }

    pub fn post_status(&self, commit: &str, signal: &Signal) -> Result<()> {
        let status = json!({
            "context": CONTEXT,
            "state": match signal.state {
                SignalState::Success => "success",
                SignalState::Running | SignalState::Waiting => "pending",
                SignalState::Failure => "failure",
                SignalState::Error => "error",
            },
            "description": signal.description,
            "target_url": signal.link,
        });
        self.write(Method::POST, &format!("/statuses/{commit}"), status)
            .map(drop)
    }
}

pub fn can_write(role: &str) -> bool {
    matches!(role, "write" | "admin" | "owner")
}

/// The reverse of what `post_status` sends.
pub fn status_state(word: &str) -> SignalState {
    match word.to_ascii_lowercase().as_str() {
        "success" => SignalState::Success,
        "pending" => SignalState::Running,
        "failure" => SignalState::Failure,
        _ => SignalState::Error,
    }
}
