//! Commit statuses and check runs.

use serde_json::{Value, json};

use super::{Call, Served, page};
use crate::github::http::{Refusal, Reply};
use crate::github::shapes;
use crate::github::state::{Check, Status};

fn commit(call: &Call, name: &str) -> Result<String, Refusal> {
    call.repo.resolve(name).ok_or_else(Refusal::not_found)
}

pub fn create_status(call: Call, commit: &str) -> Served {
    call.need("statuses")?;
    let text = |key| call.request.text(key).map(str::to_owned);
    let status = call.repo.add_status(Status {
        commit: commit.to_owned(),
        context: text("context").unwrap_or("default".to_owned()),
        state: call.request.required("state")?.to_owned(),
        description: text("description"),
        target_url: text("target_url"),
        creator: call.caller.login.clone(),
        ..Status::default()
    })?;
    Ok(Reply::json(201, shapes::status(call.repo, &status)))
}

pub fn status_history(call: Call, name: &str) -> Served {
    call.need("statuses")?;
    let commit = commit(&call, name)?;
    let newest_first = call.repo.status_history(&commit).rev();
    call.list(newest_first, |status| shapes::status(call.repo, status))
}

pub fn combined_status(call: Call, name: &str) -> Served {
    call.need("statuses")?;
    let (repo, commit) = (&*call.repo, commit(&call, name)?);
    let statuses = repo.latest_statuses(&commit);
    let any = |state| statuses.iter().any(|status| status.state == state);
    let state = match () {
        () if any("error") || any("failure") => "failure",
        () if any("pending") || statuses.is_empty() => "pending",
        () => "success",
    };
    let url = format!("{}/commits/{commit}", repo.api_url());
    let wrap = |statuses, total| {
        json!({
            "state": state,
            "sha": commit,
            "total_count": total,
            "statuses": statuses,
            "repository": shapes::repository(repo),
            "commit_url": url,
            "url": format!("{url}/status"),
        })
    };
    page(
        &repo.site,
        call.request,
        statuses,
        |status| shapes::status(repo, status),
        wrap,
    )
}

pub fn list(call: Call, name: &str) -> Served {
    call.need("checks")?;
    let (repo, commit) = (&*call.repo, commit(&call, name)?);
    let passes = |filter, value: &str| call.request.param(filter).is_none_or(|only| only == value);
    let mut checks = match call.request.param("filter") {
        Some("all") => repo.all_checks(&commit).collect(),
        _ => repo.latest_checks(&commit),
    };
    checks.retain(|check| {
        passes("check_name", &check.name)
            && passes("status", &check.status)
            && passes("app_id", &shapes::app_id(&check.app).to_string())
    });
    checks.reverse();
    let wrap = |runs, total| json!({"total_count": total, "check_runs": runs});
    page(
        &repo.site,
        call.request,
        checks,
        |check| shapes::check(repo, check),
        wrap,
    )
}

pub fn create(call: Call) -> Served {
    call.need("checks")?;
    let check = Check {
        name: call.request.required("name")?.to_owned(),
        commit: call.request.required("head_sha")?.to_owned(),
        status: "queued".to_owned(),
        app: call.caller.login.replace("[bot]", ""),
        ..Check::default()
    };
    save(call, check, 201)
}

pub fn update(call: Call, id: u64) -> Served {
    call.need("checks")?;
    let check = call.repo.checks.iter().find(|check| check.id == id);
    let check = check.ok_or_else(Refusal::not_found)?.clone();
    if call.caller.login != format!("{}[bot]", check.app) {
        return Err(Refusal::new(
            403,
            "Invalid app_id - check run can only be modified by the GitHub App that created it.",
        ));
    }
    save(call, check, 200)
}

fn save(call: Call, mut check: Check, status: u16) -> Served {
    let (body, output) = (&call.request.body, &call.request.body["output"]);
    check_limits(body)?;
    let texts = [
        (&body["conclusion"], &mut check.conclusion),
        (&body["external_id"], &mut check.external_id),
        (&body["details_url"], &mut check.details_url),
        (&output["title"], &mut check.title),
        (&output["summary"], &mut check.summary),
        (&output["text"], &mut check.text),
    ];
    for (given, field) in texts {
        if let Some(text) = given.as_str() {
            *field = Some(text.to_owned());
        }
    }
    match (call.request.text("status"), &check.conclusion) {
        (_, Some(_)) => check.status = "completed".to_owned(),
        (Some("completed"), None) => return Err(Refusal::invalid("conclusion is missing")),
        (Some(given), None) => check.status = given.to_owned(),
        (None, None) => {}
    }
    check
        .annotations
        .extend_from_slice(items(&output["annotations"]));
    if body["actions"].is_array() {
        check.actions = items(&body["actions"]).to_vec();
    }
    let check = call.repo.save_check(check)?;
    Ok(Reply::json(status, shapes::check(call.repo, &check)))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn check_limits(body: &Value) -> Result<(), Refusal> {
    let within = |object: &Value, limits: &[(&str, usize)]| {
        limits.iter().try_for_each(|(key, limit)| {
            Refusal::unless_within(key, object[key].as_str().unwrap_or_default(), *limit)
        })
    };
    let (annotations, actions) = (
        items(&body["output"]["annotations"]),
        items(&body["actions"]),
    );
    if annotations.len() > 50 || actions.len() > 3 {
        return Err(Refusal::invalid(
            "No more than 50 annotations and 3 actions are allowed",
        ));
    }
    within(&body["output"], &[("summary", 65_535), ("text", 65_535)])?;
    for annotation in annotations {
        within(annotation, &[("title", 255), ("message", 65_535)])?;
    }
    let limits = [("label", 20), ("description", 40), ("identifier", 20)];
    actions
        .iter()
        .try_for_each(|action| within(action, &limits))
}
