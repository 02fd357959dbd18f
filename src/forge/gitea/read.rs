//! Reading pull requests, with a few requests for each.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result};

use super::wire::{self, account};
use super::{Gitea, page, statuses};
use crate::forge::rest::found;
use crate::forge::{ClosedPage, Pull, PullComment, Queue, Scope, View};

/// Small, because each costs a request of its own.
const CLOSED_PAGE: usize = 10;

impl Gitea {
    pub(super) fn view(&self, scope: Scope) -> Result<View> {
        let repository: wire::Repository = self.rest.get("")?;
        let viewer = self.viewer()?;
        let mut open: Vec<wire::Pull> = self.all("/pulls?state=open&sort=oldest")?;
        open.sort_by_key(|pull| pull.number);
        open.dedup_by_key(|pull| pull.number);
        let one;
        let asked = match scope {
            Scope::All => &open[..],
            Scope::Pull(number) => {
                one = [self.pull(number)?];
                &one
            }
        };
        let mut bases = HashMap::new();
        let mut pulls = Vec::new();
        for pull in asked {
            let base = match bases.entry(&pull.base.label) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.branch(&pull.base.label)?),
            };
            pulls.push(self.complete(pull, base.as_ref(), &viewer)?);
        }
        let outline = |pull: &wire::Pull| {
            let read = pulls.binary_search_by_key(&pull.number, |read| read.outline.number);
            read.map_or_else(|_| pull.outline(false), |at| pulls[at].outline.clone())
        };
        Ok(View {
            repository: repository.full_name,
            default_branch: repository.default_branch,
            open: open.iter().map(outline).collect(),
            closed: self.closed_page(1)?,
            ended_threads: Vec::new(),
            overwritten: Vec::new(),
            viewer,
            pulls,
        })
    }

    pub(super) fn viewer(&self) -> Result<String> {
        Ok(self.rest.client.get::<wire::User>("/user")?.login)
    }

    pub(super) fn closed_page(&self, number: usize) -> Result<ClosedPage> {
        let route = self
            .rest
            .address
            .route("/pulls?state=closed&sort=recentupdate");
        let seen = (number - 1) * CLOSED_PAGE;
        let (closed, has_more) =
            page::<wire::Pull>(&self.rest.client, &route, number, CLOSED_PAGE, seen)?;
        let outline = |pull: &wire::Pull| {
            let statuses = self.statuses(&pull.head.sha)?;
            Ok(pull.outline(statuses::ours(&statuses).next().is_some()))
        };
        Ok(ClosedPage {
            pulls: closed.iter().map(outline).collect::<Result<_>>()?,
            next: has_more.then(|| (number + 1).to_string()),
        })
    }

    /// Here Gitea gives the branch's present tip as the head, even if that came after the merge.
    pub(super) fn pull(&self, number: u64) -> Result<wire::Pull> {
        let mut pull: wire::Pull = self.rest.get(&format!("/pulls/{number}"))?;
        if !pull.is_open() {
            let name = format!("refs/pull/{number}/head");
            let listed: Vec<wire::Reference> = self.rest.get(&format!("/git/{name}"))?;
            let head = listed.into_iter().find(|reference| reference.name == name);
            pull.head.sha = head
                .with_context(|| format!("Gitea has lost {name}"))?
                .object
                .sha;
        }
        Ok(pull)
    }

    /// Newest first. A commit that Gitea does not have yet, or any longer, has none.
    pub(super) fn statuses(&self, commit: &str) -> Result<Vec<wire::Status>> {
        if commit.is_empty() {
            return Ok(Vec::new());
        }
        // Despite its name this order is oldest first, in which a new status shifts no page.
        let listed = found(self.all(&format!("/commits/{commit}/statuses?sort=highestindex")))?;
        let mut statuses: Vec<wire::Status> = listed.unwrap_or_default();
        statuses.sort_by_key(|status| Reverse(status.id));
        Ok(statuses)
    }

    pub(super) fn timeline(&self, number: u64) -> Result<Vec<wire::Event>> {
        self.unpaged(&format!("/issues/{number}/timeline"))
    }

    pub(super) fn reviews(&self, number: u64) -> Result<Vec<wire::Review>> {
        self.all(&format!("/pulls/{number}/reviews"))
    }

    fn complete(
        &self,
        pull: &wire::Pull,
        base: Option<&wire::Branch>,
        viewer: &str,
    ) -> Result<Pull> {
        let author = account(pull.user.as_ref());
        let comments: Vec<wire::Comment> =
            self.unpaged(&format!("/issues/{}/comments", pull.number))?;
        let mut comments: Vec<_> = comments.into_iter().map(|it| comment(it, viewer)).collect();
        comments.sort_by_key(|comment| comment.id);
        let timeline = self.timeline(pull.number)?;
        let by_author = timeline
            .iter()
            .filter(|event| account(event.user.as_ref()) == author);
        let redirects = timeline.iter().filter(|event| event.redirects());
        let all = self.statuses(&pull.head.sha)?;
        let approvals = || {
            Ok::<_, anyhow::Error>(
                self.reviews(pull.number)?
                    .iter()
                    .filter(|it| it.approves())
                    .count(),
            )
        };
        Ok(Pull {
            outline: pull.outline(statuses::ours(&all).next().is_some()),
            draft: pull.draft,
            description: pull.body.clone(),
            labels: pull
                .labels
                .iter()
                .flatten()
                .map(|label| label.name.clone())
                .collect(),
            labels_removed_by_author: by_author
                .filter_map(wire::Event::removed_label)
                .map(str::to_owned)
                .collect(),
            redirected_at: redirects.map(|event| event.created_at).max(),
            was_reopened: timeline.iter().any(wire::Event::reopens),
            comments,
            checks: statuses::checks(&all),
            required_checks: statuses::required(
                base.map_or(&[], wire::Branch::required_patterns),
                &all,
            ),
            signal: statuses::signal(&all, viewer),
            earlier_descriptions: Vec::new(),
            awaits_review: match base.map_or(0, |base| base.required_approvals) {
                0 => false,
                wanted => approvals()? < wanted,
            },
            queue: Queue::None,
            author,
        })
    }
}

fn comment(comment: wire::Comment, viewer: &str) -> PullComment {
    let author = comment.author();
    PullComment {
        id: comment.id,
        own: author.login == viewer,
        author,
        body: comment.body,
        created: comment.created_at,
        edited_at: Some(comment.updated_at).filter(|&at| at != comment.created_at),
        edited_by_another: false,
    }
}
