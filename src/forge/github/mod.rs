//! GitHub and GitHub Enterprise Server: GraphQL to read, REST to write.

mod checks;
mod inspect;
mod merge;
mod read;
mod signal;
mod wire;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::rest::Rest;
use super::{
    Address, Client, ClosedPage, FileCommit, Forge, InlineComment, Inspection, Kind, Merge,
    MergeOutcome, NewPull, Outline, Posted, Remote, Scope, Signal, View,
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
    rest: Rest,
    reporting: Reporting,
}

impl GitHub {
    /// The `identifier` that the re-run button of our check run sends back.
    pub const RERUN: &str = "rerun";

    pub fn new(client: Client, address: Address, reporting: Reporting) -> Self {
        Self {
            rest: Rest { client, address },
            reporting,
        }
    }

    fn pages<T: DeserializeOwned>(&self, rest: &str) -> Result<Vec<T>> {
        self.rest.client.pages(&self.rest.address.route(rest))
    }

    fn query<T: DeserializeOwned>(&self, operation: &str, mut variables: Value) -> Result<T> {
        variables["owner"] = self.rest.address.owner.as_str().into();
        variables["name"] = self.rest.address.name.as_str().into();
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
        self.rest
            .client
            .graphql(kind, &self.rest.address.graphql, &body)
    }
}

impl Forge for GitHub {
    fn remote(&self) -> Result<Remote> {
        Ok(self.rest.address.remote(self.rest.client.token()?))
    }

    fn inspect(&self, base: &str) -> Result<Inspection> {
        self.inspection(base)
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
        self.rest.has_writing_role(login)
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

    fn held_back(&self) -> Result<Vec<u64>> {
        self.read_blocked()
    }

    fn signal(&self, commit: &str, signal: &Signal, present: Option<&Posted>) -> Result<()> {
        match self.reporting {
            Reporting::Status => self.rest.post_status(commit, signal),
            Reporting::CheckRun { .. } => self.post_check_run(commit, signal, present),
        }
    }

    fn comment(&self, number: u64, body: &str) -> Result<u64> {
        self.rest.comment(number, body)
    }

    fn edit_comment(&self, id: u64, body: &str) -> Result<()> {
        self.rest.edit_comment(id, body)
    }

    fn delete_comment(&self, id: u64) -> Result<()> {
        self.rest.delete_comment(id)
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
        self.rest
            .review(pull.number, &pull.head, comments.iter().map(wire).collect())
    }

    fn open(&self, pull: &NewPull<'_>) -> Result<u64> {
        self.rest.open_pull(json!({
            "head": pull.branch,
            "base": pull.base,
            "title": pull.title,
            "body": pull.description,
            "draft": pull.draft,
        }))
    }

    fn describe(&self, number: u64, description: &str) -> Result<()> {
        self.rest.edit_pull(number, json!({ "body": description }))
    }

    fn retarget(&self, number: u64, base: &str) -> Result<()> {
        self.rest.edit_pull(number, json!({ "base": base }))
    }

    fn close(&self, number: u64) -> Result<()> {
        self.rest.edit_pull(number, json!({ "state": "closed" }))
    }

    fn merge(&self, merge: &Merge<'_>) -> Result<MergeOutcome> {
        self.merge_or_queue(merge)
    }

    fn update_branch(&self, pull: &Outline) -> Result<()> {
        let route = format!("/pulls/{}/update-branch", pull.number);
        self.rest
            .write(Method::PUT, &route, json!({"expected_head_sha": pull.head}))
            .map(drop)
    }

    fn commit(&self, commit: &FileCommit<'_>) -> Result<()> {
        let (headline, body) = commit
            .message
            .split_once('\n')
            .unwrap_or((commit.message, ""));
        let addition = |(path, bytes): &(String, Vec<u8>)| json!({"path": path, "contents": BASE64_STANDARD.encode(bytes)});
        let repository = format!("{}/{}", self.rest.address.owner, self.rest.address.name);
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
