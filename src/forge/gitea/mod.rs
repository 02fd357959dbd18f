//! Gitea, through its REST API.

mod access;
mod inspect;
mod merge;
mod read;
mod statuses;
mod wire;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::rest::{Rest, encoded, found};
use super::{
    Address, Client, ClosedPage, Failure, FileCommit, Forge, InlineComment, Inspection, Kind,
    Merge, MergeOutcome, NewPull, Outline, Posted, Remote, Scope, Signal, View,
};
use crate::report::Links;

/// Gitea has no draft flag, but takes a title that starts so for one.
const DRAFT_PREFIX: &str = "WIP: ";

pub struct Gitea {
    rest: Rest,
}

impl Gitea {
    pub fn new(client: Client, address: Address) -> Self {
        Self {
            rest: Rest { client, address },
        }
    }

    /// No GitHub has an API at this path.
    pub fn is_at(api: &Url) -> bool {
        api.path().trim_end_matches('/').ends_with("/api/v1")
    }

    /// A whole list. Pages go by number, since Gitea's links to them name its public address,
    /// which need not be the one that the token is for.
    pub fn list<T: DeserializeOwned>(client: &Client, route: &str) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 1.. {
            let (page, has_more) = page(client, route, number, 50, all.len())?;
            all.extend(page);
            if !has_more {
                break;
            }
        }
        Ok(all)
    }

    fn all<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        Self::list(&self.rest.client, &self.rest.address.route(route))
    }

    /// For the lists that Gitea sends whole when no page is named, and as `null` when empty.
    fn unpaged<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        Ok(self.rest.get::<Option<_>>(route)?.unwrap_or_default())
    }

    fn branch(&self, name: &str) -> Result<Option<wire::Branch>> {
        found(self.rest.get(&format!("/branches/{}", encoded(name))))
    }

    fn has_tip(&self, branch: &str, commit: &str) -> Result<bool> {
        Ok(self
            .branch(branch)?
            .is_some_and(|branch| branch.commit.id == commit))
    }

    /// Gitea cannot pin a commit's parent, but refuses a file that is no longer the one named.
    fn file_change(&self, parent: &str, path: &str, bytes: Option<&[u8]>) -> Result<Value> {
        let route = format!("/contents/{}?ref={parent}", encoded(path));
        let old = found(self.rest.get::<wire::Object>(&route))?;
        let operation = match (&old, bytes) {
            (_, None) => "delete",
            (None, Some(_)) => "create",
            (Some(_), Some(_)) => "update",
        };
        Ok(json!({
            "operation": operation,
            "path": path,
            "sha": old.map(|old| old.sha),
            "content": bytes.map(|bytes| BASE64_STANDARD.encode(bytes)),
        }))
    }
}

/// A page, and whether more follow the `seen` items and these. The server may cap `size`.
fn page<T: DeserializeOwned>(
    client: &Client,
    route: &str,
    number: usize,
    size: usize,
    seen: usize,
) -> Result<(Vec<T>, bool)> {
    let joint = if route.contains('?') { '&' } else { '?' };
    let route = format!("{route}{joint}page={number}&limit={size}");
    let reply = client.call(Kind::Read, Method::GET, &route, None)?;
    let items = reply.json::<Option<Vec<T>>>()?.unwrap_or_default();
    let total = reply.headers.get("x-total-count");
    let total = total.and_then(|total| total.to_str().ok()?.parse::<usize>().ok());
    let has_more = !items.is_empty() && total.is_none_or(|total| seen + items.len() < total);
    Ok((items, has_more))
}

fn moved(branch: &str) -> anyhow::Error {
    let message = format!("{branch} has moved");
    Failure::Refused {
        status: 409,
        message,
    }
    .into()
}

impl Forge for Gitea {
    fn remote(&self) -> Result<Remote> {
        let mut remote = self.rest.address.remote(self.rest.client.token()?);
        remote.pulls = "pulls";
        remote.links = Links::gitea(&remote.web);
        Ok(remote)
    }

    fn inspect(&self, base: &str) -> Result<Inspection> {
        self.inspection(base)
    }

    fn read(&self, scope: Scope) -> Result<View> {
        self.view(scope)
    }

    fn closed(&self, after: &str) -> Result<ClosedPage> {
        self.closed_page(after.parse()?)
    }

    fn can_write(&self, login: &str) -> Result<bool> {
        self.is_writer(login)
    }

    fn signals(&self, commit: &str) -> Result<Vec<Posted>> {
        Ok(statuses::ours(&self.statuses(commit)?)
            .map(wire::Status::posted)
            .collect())
    }

    fn earlier_descriptions(&self, number: u64) -> Result<Vec<String>> {
        let mut descriptions = Vec::new();
        for commit in wire::pushed_commits(&self.timeline(number)?) {
            descriptions.extend(
                self.signals(&commit)?
                    .into_iter()
                    .map(|posted| posted.description),
            );
        }
        Ok(descriptions)
    }

    fn signal(&self, commit: &str, signal: &Signal, _present: Option<&Posted>) -> Result<()> {
        self.rest.post_status(commit, signal)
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
        let mut all = Vec::new();
        for review in self
            .reviews(number)?
            .iter()
            .filter(|review| review.comments_count > 0)
        {
            let comments: Vec<wire::Comment> =
                self.unpaged(&format!("/pulls/{number}/reviews/{}/comments", review.id))?;
            all.extend(
                comments
                    .into_iter()
                    .map(|comment| (comment.author().login, comment.body)),
            );
        }
        Ok(all)
    }

    fn comment_inline(&self, pull: &Outline, comments: &[InlineComment]) -> Result<()> {
        let wire = |comment: &InlineComment| json!({"path": comment.path, "new_position": comment.line, "body": comment.body});
        self.rest
            .review(pull.number, &pull.head, comments.iter().map(wire).collect())
    }

    fn open(&self, pull: &NewPull<'_>) -> Result<u64> {
        let prefix = if pull.draft { DRAFT_PREFIX } else { "" };
        self.rest.open_pull(json!({
            "head": pull.branch,
            "base": pull.base,
            "title": format!("{prefix}{}", pull.title),
            "body": pull.description,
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
        self.merge_now(merge)
    }

    fn update_branch(&self, pull: &Outline) -> Result<()> {
        // This request takes no expected head.
        if self.pull(pull.number)?.head.sha != pull.head {
            return Err(moved(&pull.branch));
        }
        let route = format!("/pulls/{}/update?style=merge", pull.number);
        self.rest.write(Method::POST, &route, json!({})).map(drop)
    }

    fn commit(&self, commit: &FileCommit<'_>) -> Result<()> {
        let written = commit
            .files
            .iter()
            .map(|(path, bytes)| (path, Some(&bytes[..])));
        let changes = written.chain(commit.deletions.iter().map(|path| (path, None)));
        let changes = changes.map(|(path, bytes)| self.file_change(commit.parent, path, bytes));
        let files: Vec<Value> = changes.collect::<Result<_>>()?;
        if !self.has_tip(commit.branch, commit.parent)? {
            return Err(moved(commit.branch));
        }
        let body = json!({"branch": commit.branch, "message": commit.message, "files": files});
        self.rest.write(Method::POST, "/contents", body).map(drop)
    }
}
