//! The JSON of REST replies and webhooks, with every field that GitHub's description requires.

use serde_json::{Value, json};

use super::state::{
    APP_ID, Check, Comment, Method, Permissions, Pull, Repository, Review, Site, Status, number_for,
};

pub const APP_SLUG: &str = "countersign";
const ACTIONS_APP_ID: u64 = 15_368;
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// Adds `NAME_url` for each of the names.
fn with_urls(mut object: Value, base: &str, names: &str) -> Value {
    for name in names.split_whitespace() {
        object[format!("{name}_url")] = format!("{base}/{name}").into();
    }
    object
}

pub fn extended(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

pub fn user(site: &Site, login: &str) -> Value {
    let name = login.replace("[bot]", "%5Bbot%5D");
    let url = format!("{}/users/{name}", site.api());
    let user = json!({
        "login": login,
        "id": number_for(login),
        "node_id": format!("U_{}", number_for(login)),
        "type": if login.ends_with("[bot]") { "Bot" } else { "User" },
        "site_admin": false,
        "gravatar_id": "",
        "url": url,
        "html_url": format!("{}/{name}", site.url),
    });
    let names = "avatar events followers following gists organizations received_events repos starred subscriptions";
    with_urls(user, &url, names)
}

pub fn repository(repo: &Repository) -> Value {
    let (settings, web) = (&repo.settings, repo.web_url());
    let mut object = json!({
        "id": repo.id,
        "node_id": format!("R_{}", repo.id),
        "name": repo.name.split('/').nth(1),
        "full_name": repo.name,
        "owner": user(&repo.site, repo.owner()),
        "private": settings.private,
        "archived": settings.archived,
        "fork": repo.parent.is_some(),
        "default_branch": settings.default_branch,
        "delete_branch_on_merge": settings.delete_branch_on_merge,
        "allow_merge_commit": settings.methods.contains(&Method::Merge),
        "allow_squash_merge": settings.methods.contains(&Method::Squash),
        "allow_rebase_merge": settings.methods.contains(&Method::Rebase),
        "url": repo.api_url(),
        "html_url": web,
        "clone_url": format!("{web}.git"),
    });
    let dull = [
        (
            "description homepage language license mirror_url",
            Value::Null,
        ),
        ("created_at updated_at pushed_at", LONG_AGO.into()),
        ("git_url ssh_url svn_url", web.into()),
        (
            "disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki",
            false.into(),
        ),
        (
            "forks forks_count network_count open_issues open_issues_count size stargazers_count \
          subscribers_count watchers watchers_count",
            0.into(),
        ),
    ];
    for (keys, value) in dull {
        for key in keys.split_whitespace() {
            object[key] = value.clone();
        }
    }
    let names = "archive assignees blobs branches collaborators comments commits compare contents \
        contributors deployments downloads events forks git_commits git_refs git_tags hooks \
        issue_comment issue_events issues keys labels languages merges milestones notifications \
        pulls releases stargazers statuses subscribers subscription tags teams trees";
    with_urls(object, &repo.api_url(), names)
}

pub fn labels(repo: &Repository, pull: &Pull) -> Value {
    let label = |name: &String| {
        json!({
            "id": number_for(name),
            "node_id": format!("LA_{}", number_for(name)),
            "url": format!("{}/labels/{}", repo.api_url(), number_for(name)),
            "name": name,
            "description": "",
            "color": "ededed",
            "default": false,
            "archived_at": null,
            "archived_by": null,
        })
    };
    pull.labels.iter().map(label).collect()
}

fn links(url: &str, names: &[&str]) -> Value {
    let link = |name: &&str| (name.to_string(), json!({ "href": url }));
    names.iter().map(link).collect()
}

pub fn pull_web_url(repo: &Repository, number: u64) -> String {
    format!("{}/pull/{number}", repo.web_url())
}

fn pull_url(repo: &Repository, number: u64) -> String {
    format!("{}/pulls/{number}", repo.api_url())
}

fn side(repo: &Repository, fork: Option<&str>, branch: &str, commit: &str) -> Value {
    let name = fork.unwrap_or(&repo.name);
    let owner = name.split('/').next().unwrap();
    let mut holder = repository(repo);
    if fork.is_some() {
        let owner = user(&repo.site, owner);
        let own = json!({"id": number_for(name), "full_name": name, "fork": true, "owner": owner});
        holder = extended(holder, own);
    }
    json!({
        "label": format!("{owner}:{branch}"),
        "ref": branch,
        "sha": commit,
        "repo": holder,
        "user": user(&repo.site, owner),
    })
}

fn conversation(repo: &Repository, pull: &Pull) -> Value {
    json!({
        "id": pull.id,
        "node_id": format!("PR_{}", pull.id),
        "number": pull.number,
        "url": pull_url(repo, pull.number),
        "html_url": pull_web_url(repo, pull.number),
        "state": if pull.is_open() { "open" } else { "closed" },
        "title": pull.title,
        "body": (!pull.body.is_empty()).then_some(&pull.body),
        "user": user(&repo.site, &pull.author),
        "author_association": repo.association(&pull.author),
        "labels": labels(repo, pull),
        "draft": pull.draft,
        "locked": false,
        "assignee": null,
        "milestone": null,
        "created_at": pull.created_at,
        "updated_at": pull.updated_at,
        "closed_at": pull.closed_at,
    })
}

pub fn issue(repo: &Repository, pull: &Pull) -> Value {
    let link = json!({"pull_request": {"url": pull_url(repo, pull.number)}});
    extended(conversation(repo, pull), link)
}

/// As in lists and webhooks.
pub fn pull(repo: &Repository, pull: &Pull) -> Value {
    let url = pull_url(repo, pull.number);
    let linked = [
        "self",
        "html",
        "issue",
        "comments",
        "commits",
        "statuses",
        "review_comment",
        "review_comments",
    ];
    let mut more = json!({
        "head": side(repo, pull.fork.as_deref(), &pull.branch, &pull.head),
        "base": side(repo, None, &pull.base, &pull.base_commit),
        "merged_at": pull.merged_at(),
        "merge_commit_sha": pull.merge_commit(),
        "auto_merge": null,
        "_links": links(&url, &linked),
    });
    if let Some(stack) = repo.stack(pull) {
        let bottom = repo.pull(stack[0]).unwrap();
        more["stack"] = json!({
            "id": bottom.id,
            "number": bottom.number,
            "size": stack.len(),
            "position": stack.iter().position(|number| *number == pull.number).unwrap() + 1,
            "base": {"ref": bottom.base, "sha": repo.base_tip(bottom)},
        });
    }
    let names = "comments commits diff patch issue review_comment review_comments statuses";
    with_urls(extended(conversation(repo, pull), more), &url, names)
}

/// Lines are not counted: `additions` and `deletions` are 0.
pub fn full_pull(repo: &Repository, one: &Pull) -> Value {
    let more = json!({
        "merged": one.merge_commit().is_some(),
        "merged_by": one.merged_by().map(|login| user(&repo.site, login)),
        "mergeable": repo.mergeable(one),
        "mergeable_state": repo.merge_state(one).to_lowercase(),
        "maintainer_can_modify": false,
        "comments": one.comments.len(),
        "review_comments": one.inline_comments.len(),
        "commits": repo.bare.commits(&one.base_commit, &one.head).len(),
        "changed_files": repo.bare.changed_paths(&one.base_commit, &one.head).len(),
        "additions": 0,
        "deletions": 0,
    });
    extended(pull(repo, one), more)
}

pub fn comment_web_url(repo: &Repository, number: u64, comment: &Comment) -> String {
    format!("{}#issuecomment-{}", pull_web_url(repo, number), comment.id)
}

pub fn comment(repo: &Repository, number: u64, comment: &Comment) -> Value {
    let url = format!("{}/issues/comments/{}", repo.api_url(), comment.id);
    let common = json!({
        "id": comment.id,
        "node_id": format!("IC_{}", comment.id),
        "url": url,
        "html_url": comment_web_url(repo, number, comment),
        "body": comment.body,
        "user": user(&repo.site, &comment.author),
        "author_association": repo.association(&comment.author),
        "created_at": comment.created_at,
        "updated_at": comment.updated_at,
    });
    let more = match &comment.place {
        None => json!({"issue_url": format!("{}/issues/{number}", repo.api_url())}),
        Some((path, line, commit)) => json!({
            "path": path,
            "line": line,
            "side": "RIGHT",
            "diff_hunk": "",
            "commit_id": commit,
            "original_commit_id": commit,
            "pull_request_review_id": comment.review,
            "pull_request_url": pull_url(repo, number),
            "_links": links(&url, &["self", "html", "pull_request"]),
        }),
    };
    extended(common, more)
}

pub fn review(repo: &Repository, number: u64, review: &Review) -> Value {
    let web = format!(
        "{}#pullrequestreview-{}",
        pull_web_url(repo, number),
        review.id
    );
    json!({
        "id": review.id,
        "node_id": format!("PRR_{}", review.id),
        "user": user(&repo.site, &review.author),
        "author_association": repo.association(&review.author),
        "state": review.state,
        "body": review.body,
        "commit_id": review.commit,
        "submitted_at": review.submitted_at,
        "html_url": web,
        "pull_request_url": pull_url(repo, number),
        "_links": links(&web, &["html", "pull_request"]),
    })
}

pub fn status(repo: &Repository, status: &Status) -> Value {
    json!({
        "id": status.id,
        "node_id": format!("SC_{}", status.id),
        "url": format!("{}/statuses/{}", repo.api_url(), status.commit),
        "context": status.context,
        "state": status.state,
        "description": status.description,
        "target_url": status.target_url,
        "avatar_url": null,
        "creator": user(&repo.site, &status.creator),
        "created_at": status.created_at,
        "updated_at": status.created_at,
    })
}

pub fn app_id(slug: &str) -> u64 {
    match slug {
        APP_SLUG => APP_ID,
        "github-actions" => ACTIONS_APP_ID,
        other => number_for(other),
    }
}

pub fn app(site: &Site, slug: &str, permissions: &Permissions) -> Value {
    let url = format!("{}/apps/{slug}", site.url);
    json!({
        "id": app_id(slug),
        "node_id": format!("A_{}", app_id(slug)),
        "slug": slug,
        "name": slug,
        "owner": user(site, super::ADMIN),
        "description": "",
        "external_url": url,
        "html_url": url,
        "permissions": permissions,
        "events": [],
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
    })
}

pub fn installation(repo: &Repository, permissions: &Permissions) -> Value {
    let id = repo.installation.unwrap();
    let url = format!("{}/app/installations/{id}", repo.site.api());
    // The description wants an account to have the fields of both a user and an enterprise.
    let enterprise = json!({"name": repo.owner(), "slug": repo.owner(), "created_at": LONG_AGO, "updated_at": LONG_AGO});
    let installation = json!({
        "id": id,
        "app_id": APP_ID,
        "app_slug": APP_SLUG,
        "account": extended(user(&repo.site, repo.owner()), enterprise),
        "target_id": number_for(repo.owner()),
        "target_type": "Organization",
        "repository_selection": "selected",
        "permissions": permissions,
        "events": [],
        "single_file_name": null,
        "suspended_by": null,
        "suspended_at": null,
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
    });
    with_urls(installation, &url, "access_tokens html repositories")
}

/// GitHub lists no pull request from a fork here.
pub fn pulls_at(repo: &Repository, commit: &str) -> Value {
    let holder = json!({"id": repo.id, "url": repo.api_url(), "name": repo.name.split('/').nth(1)});
    let minimal = |pull: &Pull| {
        json!({
            "id": pull.id,
            "number": pull.number,
            "url": pull_url(repo, pull.number),
            "head": {"ref": pull.branch, "sha": pull.head, "repo": holder},
            "base": {"ref": pull.base, "sha": pull.base_commit, "repo": holder},
        })
    };
    let here = |pull: &&Pull| pull.is_open() && pull.fork.is_none() && pull.head == commit;
    repo.pulls.iter().filter(here).map(minimal).collect()
}

pub fn check(repo: &Repository, check: &Check) -> Value {
    let url = format!("{}/check-runs/{}", repo.api_url(), check.id);
    json!({
        "id": check.id,
        "node_id": format!("CR_{}", check.id),
        "url": url,
        "html_url": format!("{}/runs/{}", repo.web_url(), check.id),
        "details_url": check.details_url,
        "head_sha": check.commit,
        "name": check.name,
        "status": check.status,
        "conclusion": check.conclusion,
        "external_id": check.external_id,
        "started_at": check.started_at,
        "completed_at": check.completed_at,
        "check_suite": {"id": check.suite},
        "app": app(&repo.site, &check.app, &Permissions::new()),
        "pull_requests": pulls_at(repo, &check.commit),
        "output": {
            "title": check.title,
            "summary": check.summary,
            "text": check.text,
            "annotations_count": check.annotations.len(),
            "annotations_url": format!("{url}/annotations"),
        },
    })
}
