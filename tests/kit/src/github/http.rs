//! Requests, replies, and the record of both.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// Still percent-encoded, and without an Enterprise Server's prefix.
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// `Null` when there is none, or it is not JSON.
    pub body: Value,
    pub(super) door: Door,
    /// Finding this out means parsing a GraphQL document, and it is asked often.
    pub(super) mutates: OnceLock<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Door {
    Rest,
    GraphQl,
    Git,
    /// A release's file.
    Download,
    /// Outside an Enterprise Server's API.
    Web,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// REST or GraphQL, as against git's own protocol.
    pub fn is_api(&self) -> bool {
        !matches!(self.door, Door::Git | Door::Download)
    }

    /// The text of a GraphQL request.
    pub fn graphql(&self) -> Option<&str> {
        self.body["query"]
            .as_str()
            .filter(|_| self.door == Door::GraphQl)
    }

    /// Whether it asks to change a repository. Minting a token does not.
    pub fn is_write(&self) -> bool {
        match self.door {
            Door::Git => self.path.ends_with("/git-receive-pack"),
            Door::GraphQl => *self.mutates.get_or_init(|| {
                let mutates = |text| super::graphql::mutates(text, self.text("operationName"));
                self.graphql().is_some_and(mutates)
            }),
            Door::Download => false,
            Door::Rest | Door::Web => self.method != "GET" && self.path.starts_with("/repos/"),
        }
    }

    /// Whether `METHOD path`, followed by a GraphQL operation's name, holds each word of
    /// `pattern`: `"PUT /merge"`, `"POST /comments"`, `"graphql Commit"`, `"POST receive-pack"`.
    pub fn matches(&self, pattern: &str) -> bool {
        let line = self.line();
        pattern.split_whitespace().all(|word| line.contains(word))
    }

    fn line(&self) -> String {
        let operation = self.text("operationName").unwrap_or_default();
        let line = format!("{} {} {operation}", self.method, self.path);
        line.trim_end().to_owned()
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.body[key].as_str()
    }

    pub(super) fn required(&self, key: &str) -> Result<&str, Refusal> {
        let missing = || {
            Refusal::new(
                422,
                format!("Invalid request.\n\n\"{key}\" wasn't supplied."),
            )
        };
        self.text(key).ok_or_else(missing)
    }
}

/// A request and what became of it.
#[derive(Debug, Clone)]
pub struct Exchange {
    pub request: Request,
    /// 0 when the connection was dropped.
    pub status: u16,
    pub arrived: Instant,
}

impl std::ops::Deref for Exchange {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

impl std::fmt::Display for Exchange {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} -> {}", self.line(), self.status)
    }
}

pub(super) struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self {
            body: body.to_string().into_bytes(),
            ..Self::empty(status)
        }
        .with("content-type", "application/json; charset=utf-8")
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }
}

/// GitHub says no.
#[derive(Debug)]
pub(super) struct Refusal {
    pub status: u16,
    pub message: String,
    /// The cause of a "Validation Failed".
    pub detail: Option<String>,
    /// The permission that would have been enough.
    pub accepted: Option<String>,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            detail: None,
            accepted: None,
        }
    }

    pub fn not_found() -> Self {
        Self::new(404, "Not Found")
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self {
            detail: Some(detail.into()),
            ..Self::new(422, "Validation Failed")
        }
    }

    pub fn unless_within(what: &str, text: &str, limit: usize) -> Result<(), Self> {
        if text.chars().count() <= limit {
            return Ok(());
        }
        let detail = format!("{what} is too long (maximum is {limit} characters)");
        Err(Self::invalid(detail))
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let mut body = json!({
            "message": refusal.message,
            "documentation_url": "https://docs.github.com/rest",
            "status": refusal.status.to_string(),
        });
        if let Some(detail) = refusal.detail {
            body["errors"] = json!([{"code": "custom", "message": detail}]);
        }
        let reply = Self::json(refusal.status, body);
        match refusal.accepted {
            Some(permission) => reply.with("x-accepted-github-permissions", permission),
            None => reply,
        }
    }
}
