//! GitHub and GitHub Enterprise Server: GraphQL to read, REST to write.

mod checks;
mod merge;
mod read;
mod signal;
mod wire;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::{
    Address, Client, ClosedPage, Failure, FileCommit, Forge, InlineComment, Kind, Merge,
    MergeOutcome, NewPull, Outline, Posted, Remote, Reply, Scope, Signal, View,
};

const DOCUMENT: &str = include_str!("queries.graphql");

/// How the verdict is shown on a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reporting {
    Status,
    /// Only an App can make these.
    CheckRun {
        app_id: u64,
    },
}

pub struct GitHub {
    client: Client,
    address: Address,
    reporting: Reporting,
}

impl GitHub {
    /// The `identifier` that the re-run button of our check run sends back.
    pub const RERUN: &str = "rerun";

    pub fn new(client: Client, address: Address, reporting: Reporting) -> Self {
        Self {
            client,
            address,
            reporting,
        }
    }

    fn get<T: DeserializeOwned>(&self, rest: &str) -> Result<T> {
        self.client.get(&self.address.route(rest))
    }

    fn pages<T: DeserializeOwned>(&self, rest: &str) -> Result<Vec<T>> {
        self.client.pages(&self.address.route(rest))
    }

    fn write(&self, method: Method, rest: &str, body: Value) -> Result<Reply> {
        self.client.write(method, &self.address.route(rest), &body)
    }

    fn query<T: DeserializeOwned>(&self, operation: &str, mut variables: Value) -> Result<T> {
        variables["owner"] = self.address.owner.as_str().into();
        variables["name"] = self.address.name.as_str().into();
        self.graphql(Kind::Read, operation, variables)
    }

    fn mutate(&self, operation: &str, input: Value) -> Result<()> {
        let _: IgnoredAny = self.graphql(Kind::Write, operation, json!({ "input": input }))?;
        Ok(())
    }

    fn graphql<T: DeserializeOwned>(
        &self,
        kind: Kind,
        operation: &str,
        variables: Value,
    ) -> Result<T> {
        let body = json!({"query": DOCUMENT, "operationName": operation, "variables": variables});
        self.client.graphql(kind, &self.address.graphql, &body)
    }
}

/// `None` for what is not there.
fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(Failure::refusal(&error), Some((404, _))) => Ok(None),
        other => other.map(Some),
    }
}

impl Forge for GitHub {
    fn remote(&self) -> Result<Remote> {
        Ok(self.address.remote(self.client.token()?))
    }

    fn read(&self, scope: Scope) -> Result<View> {
        match scope {
            Scope::All => self.read_open(),
            Scope::Pull(number) => self.read_one(number),
        }
    }

    fn closed(&self, after: &str) -> Result<ClosedPage> {
        self.read_closed(after)
    }

    fn can_write(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let login = utf8_percent_encode(login, NON_ALPHANUMERIC);
        let access = found(self.get::<Access>(&format!("/collaborators/{login}/permission")))?;
        Ok(access.is_some_and(|access| matches!(&*access.permission, "admin" | "write")))
    }

    fn signals(&self, commit: &str) -> Result<Vec<Posted>> {
        match self.reporting {
            Reporting::Status => self.statuses(commit),
            Reporting::CheckRun { app_id } => self.check_runs(commit, app_id),
        }
    }

    fn earlier_descriptions(&self, number: u64) -> Result<Vec<String>> {
        match self.reporting {
            Reporting::Status => Ok(Vec::new()),
            Reporting::CheckRun { app_id } => self.earlier_titles(number, app_id),
        }
    }

    fn signal(&self, commit: &str, signal: &Signal, present: Option<&Posted>) -> Result<()> {
        match self.reporting {
            Reporting::Status => self.post_status(commit, signal),
            Reporting::CheckRun { .. } => self.post_check_run(commit, signal, present),
        }
    }

    fn comment(&self, number: u64, body: &str) -> Result<u64> {
        let route = format!("/issues/{number}/comments");
        let reply = self.write(Method::POST, &route, json!({ "body": body }))?;
        Ok(reply.json::<wire::Created>()?.id)
    }

    fn edit_comment(&self, id: u64, body: &str) -> Result<()> {
        let route = format!("/issues/comments/{id}");
        self.write(Method::PATCH, &route, json!({ "body": body }))
            .map(drop)
    }

    fn delete_comment(&self, id: u64) -> Result<()> {
        let route = self.address.route(&format!("/issues/comments/{id}"));
        found(self.client.call(Kind::Write, Method::DELETE, &route, None)).map(drop)
    }

    fn inline_comments(&self, number: u64) -> Result<Vec<(String, String)>> {
        #[derive(Deserialize)]
        struct Inline {
            user: Option<wire::Login>,
            body: String,
        }
        let pages: Vec<Vec<Inline>> =
            self.pages(&format!("/pulls/{number}/comments?per_page=100"))?;
        let comments = pages.into_iter().flatten();
        Ok(comments
            .filter_map(|comment| Some((comment.user?.login, comment.body)))
            .collect())
    }

    fn comment_inline(&self, pull: &Outline, comments: &[InlineComment]) -> Result<()> {
        let wire = |comment: &InlineComment| json!({"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.body});
        let review = json!({
            "commit_id": pull.head,
            "event": "COMMENT",
            "body": "New findings on this change.",
            "comments": comments.iter().map(wire).collect::<Vec<_>>(),
        });
        self.write(
            Method::POST,
            &format!("/pulls/{}/reviews", pull.number),
            review,
        )
        .map(drop)
    }

    fn open(&self, pull: &NewPull<'_>) -> Result<u64> {
        #[derive(Deserialize)]
        struct Opened {
            number: u64,
        }
        let body = json!({
            "head": pull.branch,
            "base": pull.base,
            "title": pull.title,
            "body": pull.description,
            "draft": pull.draft,
        });
        Ok(self
            .write(Method::POST, "/pulls", body)?
            .json::<Opened>()?
            .number)
    }

    fn describe(&self, number: u64, description: &str) -> Result<()> {
        let route = format!("/pulls/{number}");
        self.write(Method::PATCH, &route, json!({ "body": description }))
            .map(drop)
    }

    fn retarget(&self, number: u64, base: &str) -> Result<()> {
        self.write(
            Method::PATCH,
            &format!("/pulls/{number}"),
            json!({ "base": base }),
        )
        .map(drop)
    }

    fn merge(&self, merge: &Merge<'_>) -> Result<MergeOutcome> {
        self.merge_or_queue(merge)
    }

    fn update_branch(&self, pull: &Outline) -> Result<()> {
        let route = format!("/pulls/{}/update-branch", pull.number);
        self.write(Method::PUT, &route, json!({"expected_head_sha": pull.head}))
            .map(drop)
    }

    fn commit(&self, commit: &FileCommit<'_>) -> Result<()> {
        let (headline, body) = commit
            .message
            .split_once('\n')
            .unwrap_or((commit.message, ""));
        let addition = |(path, bytes): &(String, Vec<u8>)| json!({"path": path, "contents": BASE64_STANDARD.encode(bytes)});
        let repository = format!("{}/{}", self.address.owner, self.address.name);
        let input = json!({
            "branch": {"repositoryNameWithOwner": repository, "branchName": commit.branch},
            "expectedHeadOid": commit.parent,
            "message": {"headline": headline, "body": body.trim()},
            "fileChanges": {
                "additions": commit.files.iter().map(addition).collect::<Value>(),
                "deletions": commit.deletions.iter().map(|path| json!({"path": path})).collect::<Value>(),
            },
        });
        self.mutate("Commit", input)
    }
}
