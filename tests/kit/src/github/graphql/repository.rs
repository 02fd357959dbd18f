//! `Repository`, `Ref` and the rules.

use serde_json::{Value, json};

use super::value::{Failure, Out, Resolved, actor, allows, connection, object, plain, unserved};
use super::{View, commits, pulls};
use crate::github::state::{Method, Pull};

pub fn repository(view: View<'_>) -> Out<'_> {
    let (repo, settings) = (view.repo, &view.repo.settings);
    object("Repository", move |field, args| match field {
        "id" => plain(format!("R_{}", repo.id)),
        "databaseId" => plain(repo.id),
        "name" => plain(repo.name.split('/').nth(1)),
        "nameWithOwner" => plain(&repo.name),
        "owner" => plain(actor(repo.owner())),
        "url" => plain(repo.web_url()),
        "isPrivate" => plain(settings.private),
        "isArchived" => plain(settings.archived),
        "isFork" => plain(repo.parent.is_some()),
        "isEmpty" => plain(repo.refs.is_empty()),
        "deleteBranchOnMerge" => plain(settings.delete_branch_on_merge),
        "mergeCommitAllowed" => plain(settings.methods.contains(&Method::Merge)),
        "squashMergeAllowed" => plain(settings.methods.contains(&Method::Squash)),
        "rebaseMergeAllowed" => plain(settings.methods.contains(&Method::Rebase)),
        "viewerPermission" => {
            let access = repo
                .access(&view.caller.login)
                .filter(|_| view.caller.is_user());
            plain(access.map(|access| format!("{access:?}").to_uppercase()))
        }
        "defaultBranchRef" => Ok(reference(view, &settings.default_branch)),
        "ref" => Ok(reference(
            view,
            args["qualifiedName"].as_str().unwrap_or_default(),
        )),
        "refs" => {
            let prefix = args["refPrefix"].as_str().unwrap_or_default();
            let names = repo.refs.keys().filter(|name| name.starts_with(prefix));
            connection("RefConnection", names, args, |name| reference(view, name))
        }
        "object" => {
            view.need("contents")?;
            let name = args["oid"].as_str().or(args["expression"].as_str());
            let id = name.and_then(|name| repo.resolve(name));
            Ok(id.map(|id| commits::commit(view, id)).into())
        }
        "pullRequest" => {
            view.need("pull_requests")?;
            let number = args["number"].as_u64().unwrap_or_default();
            let missing =
                |_| Failure::not_found(format!("a PullRequest with the number of {number}"));
            Ok(pulls::pull(view, repo.pull(number).map_err(missing)?))
        }
        "pullRequests" => pull_requests(view, args, |_| true),
        "mergeQueue" => {
            let branch = args["branch"].as_str().unwrap_or(&settings.default_branch);
            Ok(pulls::queue(view, branch))
        }
        _ => unserved(),
    })
}

pub fn pull_requests<'a>(
    view: View<'a>,
    args: &Value,
    wanted: impl Fn(&Pull) -> bool,
) -> Resolved<'a> {
    view.need("pull_requests")?;
    let selected = |pull: &&Pull| {
        wanted(pull)
            && allows(&args["states"], pulls::state(pull))
            && allows(&args["headRefName"], &pull.branch)
            && allows(&args["baseRefName"], &pull.base)
    };
    let mut selected: Vec<&Pull> = view.repo.pulls.iter().filter(selected).collect();
    if args["orderBy"]["field"] == "UPDATED_AT" {
        selected.sort_by_key(|pull| pull.updated_at);
    }
    if args["orderBy"]["direction"] == "DESC" {
        selected.reverse();
    }
    connection("PullRequestConnection", selected, args, |pull| {
        pulls::pull(view, pull)
    })
}

/// By its full name, or a branch's short one. Null if there is none.
pub fn reference<'a>(view: View<'a>, name: &str) -> Out<'a> {
    let repo = view.repo;
    let found = (repo.refs.get_key_value(&format!("refs/heads/{name}")))
        .or_else(|| repo.refs.get_key_value(name));
    let Some((full, tip)) = found else {
        return None.into();
    };
    let name = full.splitn(3, '/').nth(2).unwrap_or_default();
    object("Ref", move |field, args| match field {
        "id" => plain(format!("REF_{}_{full}", repo.id)),
        "name" => plain(name),
        "prefix" => plain(full.strip_suffix(name)),
        "target" => Ok(commits::commit(view, tip.clone())),
        "associatedPullRequests" => pull_requests(view, args, |pull| {
            pull.fork.is_none() && pull.branch == name
        }),
        "rules" => connection("RepositoryRuleConnection", repo.ruleset(name), args, |it| {
            rule(&it).into()
        }),
        "refUpdateRule" => plain(classic_rule(view, name, "RefUpdateRule")),
        "branchProtectionRule" => {
            view.need("administration")?;
            plain(classic_rule(view, name, "BranchProtectionRule"))
        }
        _ => unserved(),
    })
}

fn classic_rule(view: View, branch: &str, type_name: &str) -> Option<Value> {
    let rules = view
        .repo
        .protections
        .get(branch)
        .filter(|rules| rules.classic)?;
    Some(json!({
        "__typename": type_name,
        "pattern": branch,
        "allowsDeletions": false,
        "allowsForcePushes": false,
        "requiredApprovingReviewCount": rules.approvals,
        "requiredStatusCheckContexts": rules.required_checks,
        "requiresStatusChecks": !rules.required_checks.is_empty(),
        "requiresStrictStatusChecks": rules.strict,
        "requiresLinearHistory": rules.linear_history,
        "requiresSignatures": rules.signed_commits,
        "requiresCommitSignatures": rules.signed_commits,
        "viewerCanPush": view.repo.check_direct_commit(branch, view.caller).is_ok(),
    }))
}

/// From the REST form of the rule.
fn rule(rule: &Value) -> Value {
    let (kind, given) = (rule["type"].as_str().unwrap(), &rule["parameters"]);
    let each = |key: &str| given[key].as_array().unwrap().iter();
    let parameters = match kind {
        "required_status_checks" => json!({
            "__typename": "RequiredStatusChecksParameters",
            "strictRequiredStatusChecksPolicy": given["strict_required_status_checks_policy"],
            "requiredStatusChecks": each("required_status_checks")
                .map(|check| json!({"context": check["context"], "integrationId": check["integration_id"]}))
                .collect::<Value>(),
        }),
        "pull_request" => json!({
            "__typename": "PullRequestParameters",
            "requiredApprovingReviewCount": given["required_approving_review_count"],
            "allowedMergeMethods": each("allowed_merge_methods")
                .map(|method| method.as_str().unwrap().to_uppercase())
                .collect::<Value>(),
        }),
        _ => Value::Null,
    };
    json!({"__typename": "RepositoryRule", "type": kind.to_uppercase(), "parameters": parameters})
}
