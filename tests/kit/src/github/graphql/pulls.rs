//! `PullRequest`, and what hangs from it.

use serde_json::{Value, json};

use super::repository::{reference, repository};
use super::value::{Out, Resolved, actor, allows, connection, object, plain, unserved};
use super::{View, commits};
use crate::github::shapes;
use crate::github::state::{Comment, Happening, Pull, PullState, QueueEntry, Review, TimelineItem};

pub fn state(pull: &Pull) -> &'static str {
    match pull.state {
        PullState::Open => "OPEN",
        PullState::Closed => "CLOSED",
        PullState::Merged { .. } => "MERGED",
    }
}

pub fn pull<'a>(view: View<'a>, pull: &'a Pull) -> Out<'a> {
    let repo = view.repo;
    object("PullRequest", move |field, args| match field {
        "id" => plain(format!("PR_{}", pull.id)),
        "fullDatabaseId" => plain(pull.id.to_string()),
        "number" => plain(pull.number),
        "url" => plain(shapes::pull_web_url(repo, pull.number)),
        "title" => plain(&pull.title),
        "body" => plain(&pull.body),
        "state" => plain(state(pull)),
        "isDraft" => plain(pull.draft),
        "closed" => plain(!pull.is_open()),
        "createdAt" => plain(pull.created_at),
        "updatedAt" => plain(pull.updated_at),
        "closedAt" => plain(pull.closed_at),
        "editor" => plain(pull.edited.as_ref().map(|(login, _)| actor(login))),
        "lastEditedAt" => plain(pull.edited.as_ref().map(|(_, at)| at)),
        "repository" | "baseRepository" => Ok(repository(view)),
        "baseRefName" => plain(&pull.base),
        "baseRefOid" => plain(&pull.base_commit),
        "baseRef" => Ok(reference(view, &pull.base)),
        "headRefName" => plain(&pull.branch),
        "headRefOid" => plain(&pull.head),
        "isCrossRepository" => plain(pull.fork.is_some()),
        "headRef" if pull.fork.is_none() => Ok(reference(view, &pull.branch)),
        "headRepository" => match &pull.fork {
            Some(name) => plain(json!({"__typename": "Repository", "nameWithOwner": name})),
            None => Ok(repository(view)),
        },
        "headRepositoryOwner" => plain(
            pull.fork
                .as_ref()
                .unwrap_or(&repo.name)
                .split('/')
                .next()
                .map(actor),
        ),
        "changedFiles" => plain(repo.bare.changed_paths(&pull.base_commit, &pull.head).len()),
        "statusCheckRollup" => commits::rollup(view, &pull.head),
        _ => authorship(view, &pull.author, field)
            .or_else(|| merging(view, pull, field))
            .unwrap_or_else(|| lists(view, pull, field, args)),
    })
}

fn authorship<'a>(view: View, author: &str, field: &str) -> Option<Resolved<'a>> {
    Some(match field {
        "author" => plain(actor(author)),
        "authorAssociation" => plain(view.repo.association(author)),
        "viewerDidAuthor" => plain(author == view.caller.login),
        _ => return None,
    })
}

fn merging<'a>(view: View<'a>, pull: &'a Pull, field: &str) -> Option<Resolved<'a>> {
    let repo = view.repo;
    let entry = repo.queue.iter().find(|entry| entry.number == pull.number);
    Some(match field {
        "merged" => plain(pull.merge_commit().is_some()),
        "mergedAt" => plain(pull.merged_at()),
        "mergedBy" => plain(pull.merged_by().map(actor)),
        "mergeCommit" => Ok((pull.merge_commit()).map(|id| commits::commit(view, id.to_owned())).into()),
        "mergeable" => plain(match repo.mergeable(pull) {
            Some(true) => "MERGEABLE",
            Some(false) => "CONFLICTING",
            None => "UNKNOWN",
        }),
        "mergeStateStatus" => plain(repo.merge_state(pull)),
        "reviewDecision" => plain(repo.review_decision(pull)),
        "autoMergeRequest" => plain(()),
        "isMergeQueueEnabled" => plain(repo.rules(&pull.base).merge_queue),
        "isInMergeQueue" => plain(entry.is_some()),
        "mergeQueue" => Ok(queue(view, &pull.base)),
        "mergeQueueEntry" => Ok(entry.map(|entry| queue_entry(view, entry)).into()),
        "stack" => plain(repo.stack(pull).map(|stack| {
            json!({"size": stack.len(), "number": stack[0], "baseRefName": repo.pull(stack[0]).unwrap().base})
        })),
        "stackEntry" => plain(repo.stack(pull).map(|stack| {
            json!({"position": stack.iter().position(|number| *number == pull.number).unwrap() + 1})
        })),
        _ => return None,
    })
}

fn lists<'a>(view: View<'a>, pull: &'a Pull, field: &str, args: &Value) -> Resolved<'a> {
    let reviews = |all: Vec<&'a Review>| {
        let wanted = all
            .into_iter()
            .filter(|it| allows(&args["states"], &it.state));
        connection("PullRequestReviewConnection", wanted, args, |it| {
            review(view, it)
        })
    };
    match field {
        "labels" => connection("LabelConnection", &pull.labels, args, |name| {
            label(name).into()
        }),
        "comments" => connection("IssueCommentConnection", &pull.comments, args, |it| {
            comment(view, pull, it)
        }),
        "reviews" => reviews(pull.reviews.iter().collect()),
        "latestReviews" | "latestOpinionatedReviews" => reviews(pull.standing_reviews()),
        "timelineItems" => {
            let wanted = |item: &&TimelineItem| allows(&args["itemTypes"], names(&item.what).1);
            let items = pull.timeline.iter().filter(wanted);
            connection("PullRequestTimelineItemsConnection", items, args, |it| {
                timeline_item(view, it)
            })
        }
        "commits" => {
            let ids = view.repo.bare.commits(&pull.base_commit, &pull.head);
            connection("PullRequestCommitConnection", ids, args, |id| {
                object("PullRequestCommit", move |field, _| match field {
                    "commit" => Ok(commits::commit(view, id.clone())),
                    _ => unserved(),
                })
            })
        }
        _ => unserved(),
    }
}

fn label(name: &str) -> Value {
    json!({"__typename": "Label", "name": name})
}

fn comment<'a>(view: View<'a>, pull: &'a Pull, comment: &'a Comment) -> Out<'a> {
    object("IssueComment", move |field, _| match field {
        "id" => plain(format!("IC_{}", comment.id)),
        "databaseId" => plain(comment.id),
        "fullDatabaseId" => plain(comment.id.to_string()),
        "url" => plain(shapes::comment_web_url(view.repo, pull.number, comment)),
        "body" => plain(&comment.body),
        "createdAt" => plain(comment.created_at),
        "updatedAt" => plain(comment.updated_at),
        "editor" => plain(comment.editor.as_deref().map(actor)),
        "lastEditedAt" => plain(comment.editor.as_ref().map(|_| comment.updated_at)),
        "isMinimized" => plain(false),
        _ => authorship(view, &comment.author, field).unwrap_or_else(unserved),
    })
}

fn review<'a>(view: View<'a>, review: &'a Review) -> Out<'a> {
    object("PullRequestReview", move |field, _| match field {
        "fullDatabaseId" => plain(review.id.to_string()),
        "state" => plain(&review.state),
        "body" => plain(&review.body),
        "submittedAt" | "createdAt" => plain(review.submitted_at),
        "commit" => Ok(commits::commit(view, review.commit.clone())),
        "authorCanPushToRepository" => {
            plain(view.repo.access(&review.author) >= Some(crate::github::Access::Write))
        }
        _ => authorship(view, &review.author, field).unwrap_or_else(unserved),
    })
}

/// The type's name, and its name in `itemTypes`.
fn names(what: &Happening) -> (&'static str, &'static str) {
    match what {
        Happening::Labeled(_) => ("LabeledEvent", "LABELED_EVENT"),
        Happening::Unlabeled(_) => ("UnlabeledEvent", "UNLABELED_EVENT"),
        Happening::ForcePushed { .. } => ("HeadRefForcePushedEvent", "HEAD_REF_FORCE_PUSHED_EVENT"),
        Happening::BaseChanged { .. } => ("BaseRefChangedEvent", "BASE_REF_CHANGED_EVENT"),
        Happening::Reopened => ("ReopenedEvent", "REOPENED_EVENT"),
    }
}

fn timeline_item<'a>(view: View<'a>, item: &'a TimelineItem) -> Out<'a> {
    object(names(&item.what).0, move |field, _| {
        match (field, &item.what) {
            ("actor", _) => plain(actor(&item.actor)),
            ("createdAt", _) => plain(item.at),
            ("label", Happening::Labeled(name) | Happening::Unlabeled(name)) => plain(label(name)),
            ("beforeCommit", Happening::ForcePushed { before: id, .. })
            | ("afterCommit", Happening::ForcePushed { after: id, .. }) => {
                Ok(commits::commit(view, id.clone()))
            }
            ("previousRefName", Happening::BaseChanged { from: name, .. })
            | ("currentRefName", Happening::BaseChanged { to: name, .. }) => plain(name),
            _ => unserved(),
        }
    })
}

pub fn queue<'a>(view: View<'a>, branch: &str) -> Out<'a> {
    let queue = object("MergeQueue", move |field, args| match field {
        "entries" => connection("MergeQueueEntryConnection", &view.repo.queue, args, |it| {
            queue_entry(view, it)
        }),
        _ => unserved(),
    });
    view.repo.rules(branch).merge_queue.then_some(queue).into()
}

pub fn queue_entry<'a>(view: View<'a>, entry: &'a QueueEntry) -> Out<'a> {
    object("MergeQueueEntry", move |field, _| match field {
        "id" => plain(format!("MQE_{}", entry.commit)),
        "position" => plain(view.repo.queue.iter().position(|it| it == entry).unwrap() + 1),
        "state" => plain("AWAITING_CHECKS"),
        "enqueuer" => plain(actor(&entry.enqueuer)),
        "headCommit" => Ok(commits::commit(view, entry.commit.clone())),
        "baseCommit" => Ok(commits::commit(view, entry.parent.clone())),
        "pullRequest" => Ok(pull(view, view.repo.pull(entry.number)?)),
        _ => unserved(),
    })
}
