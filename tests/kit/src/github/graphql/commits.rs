//! `Commit`, with its statuses and check runs.

use serde_json::{Value, json};

use super::value::{Out, Resolved, actor, allows, connection, object, plain, unserved};
use super::{View, repository};
use crate::github::shapes;
use crate::github::state::{Check, Standing, Status, number_for};

pub fn commit(view: View<'_>, id: String) -> Out<'_> {
    let repo = view.repo;
    object("Commit", move |field, args| {
        let facts = || repo.bare.describe(&id).unwrap();
        match field {
            "oid" => plain(&id),
            "url" => plain(format!("{}/commit/{id}", repo.web_url())),
            "message" => plain(facts().message),
            "messageHeadline" => plain(facts().message.lines().next()),
            "committedDate" => plain(facts().time),
            "tree" => plain(json!({"oid": facts().tree})),
            "parents" => connection("CommitConnection", facts().parents, args, |id| {
                commit(view, id)
            }),
            "status" => statuses(view, &id),
            "statusCheckRollup" => rollup(view, &id),
            "checkSuites" => suites(view, &id, args),
            "associatedPullRequests" => repository::pull_requests(view, args, |pull| {
                pull.head == id || pull.merge_commit() == Some(&id)
            }),
            _ => unserved(),
        }
    })
}

/// Null when the commit has none.
fn statuses<'a>(view: View<'a>, commit: &str) -> Resolved<'a> {
    view.need("statuses")?;
    let latest = view.repo.latest_statuses(commit);
    if latest.is_empty() {
        return plain(());
    }
    Ok(object("Status", move |field, args| match field {
        "contexts" => Ok(Out::List(
            latest.iter().map(|it| status(view, it)).collect(),
        )),
        "context" => {
            let found = latest.iter().find(|it| args["name"] == it.context);
            Ok(found.map(|it| status(view, it)).into())
        }
        _ => unserved(),
    }))
}

/// Null when nothing has reported on the commit.
pub fn rollup<'a>(view: View<'a>, commit: &str) -> Resolved<'a> {
    let repo = view.repo;
    let (statuses, checks) = (repo.latest_statuses(commit), repo.latest_checks(commit));
    let Some(worst) = repo.standings(commit).iter().map(|(_, it)| *it).max() else {
        return plain(());
    };
    Ok(object(
        "StatusCheckRollup",
        move |field, args| match field {
            "state" => plain(match worst {
                Standing::Success => "SUCCESS",
                Standing::Pending => "PENDING",
                Standing::Failure => "FAILURE",
            }),
            "contexts" => {
                for (scope, empty) in [
                    ("checks", checks.is_empty()),
                    ("statuses", statuses.is_empty()),
                ] {
                    if !empty {
                        view.need(scope)?;
                    }
                }
                let checks = checks.iter().map(|it| check(view, it));
                let all = checks.chain(statuses.iter().map(|it| status(view, it)));
                connection("StatusCheckRollupContextConnection", all, args, |it| it)
            }
            _ => unserved(),
        },
    ))
}

fn is_required<'a>(view: View, name: &str, args: &Value) -> Resolved<'a> {
    let pull = view
        .repo
        .pull(args["pullRequestNumber"].as_u64().unwrap_or_default())?;
    let required = view.repo.rules(&pull.base).required_checks;
    plain(required.iter().any(|each| each.eq_ignore_ascii_case(name)))
}

fn status<'a>(view: View<'a>, status: &'a Status) -> Out<'a> {
    object("StatusContext", move |field, args| match field {
        "context" => plain(&status.context),
        "state" => plain(status.state.to_uppercase()),
        "description" => plain(&status.description),
        "targetUrl" => plain(&status.target_url),
        "createdAt" | "updatedAt" => plain(status.created_at),
        "creator" => plain(actor(&status.creator)),
        "isRequired" => is_required(view, &status.context, args),
        _ => unserved(),
    })
}

fn check<'a>(view: View<'a>, check: &'a Check) -> Out<'a> {
    object("CheckRun", move |field, args| match field {
        "id" => plain(format!("CR_{}", check.id)),
        "databaseId" => plain(check.id),
        "name" => plain(&check.name),
        "status" => plain(check.status.to_uppercase()),
        "conclusion" => plain(check.conclusion.as_deref().map(str::to_uppercase)),
        "startedAt" => plain(check.started_at),
        "completedAt" => plain(check.completed_at),
        "title" => plain(&check.title),
        "summary" => plain(&check.summary),
        "text" => plain(&check.text),
        "externalId" => plain(&check.external_id),
        "detailsUrl" => plain(&check.details_url),
        "isRequired" => is_required(view, &check.name, args),
        "checkSuite" => Ok(suite(view, check)),
        _ => unserved(),
    })
}

fn suites<'a>(view: View<'a>, commit: &str, args: &Value) -> Resolved<'a> {
    view.need("checks")?;
    let app = args["filterBy"]["appId"].as_u64();
    let wanted = |check: &&Check| app.is_none_or(|app| app == shapes::app_id(&check.app));
    let mut members: Vec<&Check> = view.repo.all_checks(commit).filter(wanted).collect();
    members.sort_by_key(|check| check.suite);
    members.dedup_by_key(|check| check.suite);
    connection("CheckSuiteConnection", members, args, |member| {
        suite(view, member)
    })
}

fn suite<'a>(view: View<'a>, member: &'a Check) -> Out<'a> {
    object("CheckSuite", move |field, args| match field {
        "databaseId" => plain(member.suite),
        "app" => plain(json!({
            "__typename": "App",
            "databaseId": shapes::app_id(&member.app),
            "slug": member.app,
            "name": member.app,
        })),
        "checkRuns" => {
            let filter = &args["filterBy"];
            let mut runs = match filter["checkType"] == "ALL" {
                true => view.repo.all_checks(&member.commit).collect(),
                false => view.repo.latest_checks(&member.commit),
            };
            runs.retain(|run| run.suite == member.suite && allows(&filter["checkName"], &run.name));
            connection("CheckRunConnection", runs, args, |run| check(view, run))
        }
        "workflowRun" => {
            let Some(workflow) = &member.workflow else {
                return plain(());
            };
            view.need("actions")?;
            plain(json!({
                "__typename": "WorkflowRun",
                "databaseId": member.suite,
                "event": "pull_request",
                "runNumber": member.run + 1,
                "workflow": {"__typename": "Workflow", "databaseId": number_for(workflow), "name": workflow},
            }))
        }
        _ => unserved(),
    })
}
