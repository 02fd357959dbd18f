//! Pull requests, their labels and their merges.

use serde_json::json;

use super::{Call, Served, unserved};
use crate::github::http::{Refusal, Reply};
use crate::github::shapes;
use crate::github::state::{MergeRequest, Method, Pull, PullState};

pub fn list(call: Call) -> Served {
    call.need("pull_requests")?;
    let (repo, param) = (&*call.repo, |name| call.request.param(name));
    let wanted = |pull: &&Pull| {
        let holder = pull.fork.as_deref().unwrap_or(&repo.name);
        let label = format!("{}:{}", holder.split('/').next().unwrap(), pull.branch);
        let state = param("state").unwrap_or("open");
        (state == "all" || (state == "open") == pull.is_open())
            && param("base").is_none_or(|base| base == pull.base)
            // GitHub ignores a `head` that names no owner.
            && param("head").is_none_or(|head| head == label || !head.contains(':'))
    };
    let mut pulls: Vec<&Pull> = repo.pulls.iter().filter(wanted).collect();
    let by_update = param("sort") == Some("updated");
    if by_update {
        pulls.sort_by_key(|pull| pull.updated_at);
    }
    if param("direction").map_or(!by_update, |direction| direction == "desc") {
        pulls.reverse();
    }
    call.list(pulls, |pull| shapes::pull(repo, pull))
}

fn shown(call: &Call, status: u16, number: u64) -> Served {
    let pull = shapes::full_pull(call.repo, call.repo.pull(number)?);
    Ok(Reply::json(status, pull))
}

pub fn get(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    shown(&call, 200, number)
}

// Only the benchmark's peer asks for the next four, and they hold no more than it reads.

pub fn as_issue(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let issue = shapes::issue(call.repo, call.repo.pull(number)?);
    Ok(Reply::json(200, issue))
}

pub fn commits(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let (bare, pull) = (&call.repo.bare, call.repo.pull(number)?);
    call.list(bare.commits(&pull.base_commit, &pull.head), |id| {
        let facts = bare.describe(&id).unwrap();
        let parents = Vec::from_iter(facts.parents.iter().map(|id| json!({ "sha": id })));
        let commit = json!({"message": facts.message, "tree": {"sha": facts.tree}});
        json!({"sha": id, "commit": commit, "parents": parents})
    })
}

pub fn files(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let (bare, pull) = (&call.repo.bare, call.repo.pull(number)?);
    let range = format!("{}...{}", pull.base_commit, pull.head);
    let diff = bare.ask(&["diff", &range]).unwrap_or_default();
    let paths = bare.changed_paths(&pull.base_commit, &pull.head);
    call.list(
        paths.iter().zip(diff.split("\ndiff --git ")),
        |(path, part)| {
            let patch = part.find("@@").map(|start| &part[start..]);
            json!({"filename": path, "status": "modified", "patch": patch})
        },
    )
}

pub fn requested(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    call.repo.pull(number)?;
    Ok(Reply::json(200, json!({"users": [], "teams": []})))
}

/// From a branch of this repository; a test opens a fork's through its handle.
pub fn create(call: Call) -> Served {
    call.need("pull_requests")?;
    let (request, own) = (call.request, format!("{}:", call.repo.owner()));
    let head = request.required("head")?;
    let branch = head.strip_prefix(&own).unwrap_or(head);
    let tip = call.repo.tip(branch);
    let pull = Pull {
        author: call.caller.login.clone(),
        title: request.required("title")?.to_owned(),
        body: request.text("body").unwrap_or_default().to_owned(),
        draft: request.body["draft"] == true,
        branch: branch.to_owned(),
        head: tip
            .ok_or_else(|| Refusal::invalid("head is invalid"))?
            .to_owned(),
        base: request.required("base")?.to_owned(),
        ..Pull::default()
    };
    let number = call.repo.open_pull(pull)?;
    shown(&call, 201, number)
}

pub fn edit(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    call.repo.edit_pull(number, &call.caller.login, |pull| {
        let texts = [
            ("title", &mut pull.title),
            ("body", &mut pull.body),
            ("base", &mut pull.base),
        ];
        for (key, field) in texts {
            if let Some(text) = call.request.text(key) {
                text.clone_into(field);
            }
        }
        match call.request.text("state") {
            Some("open") => pull.state = PullState::Open,
            Some("closed") if pull.is_open() => pull.state = PullState::Closed,
            _ => {}
        }
    })?;
    shown(&call, 200, number)
}

pub fn is_merged(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let merged = call.repo.pull(number)?.merge_commit();
    merged
        .map(|_| Reply::empty(204))
        .ok_or_else(Refusal::not_found)
}

fn merge_request(call: &Call, number: u64) -> Result<MergeRequest, Refusal> {
    let text = |key| call.request.text(key).map(str::to_owned);
    let method = Method::named(call.request.text("merge_method").unwrap_or("merge"));
    let method = method.ok_or_else(|| Refusal::invalid("merge_method is invalid"))?;
    Ok(MergeRequest {
        head: text("sha"),
        title: text("commit_title"),
        message: text("commit_message"),
        ..MergeRequest::new(number, call.caller.clone(), method)
    })
}

pub fn merge(call: Call, number: u64) -> Served {
    let request = merge_request(&call, number)?;
    let commit = call.repo.merge_alone(&request)?;
    let message = "Pull Request successfully merged";
    Ok(Reply::json(
        200,
        json!({"merged": true, "sha": commit, "message": message}),
    ))
}

pub fn merge_async(call: Call, number: u64) -> Served {
    if call.repo.site.enterprise {
        return Err(unserved());
    }
    let request = merge_request(&call, number)?;
    let action = call.request.text("merge_action").unwrap_or("default");
    let (status, body) = call.repo.merge_async(request, action)?;
    Ok(Reply::json(status, body))
}

pub fn merge_result(call: Call, number: u64, uuid: &str) -> Served {
    call.need("contents")?;
    let mut merges = call.repo.async_merges.iter();
    let merge = merges.find(|merge| merge.uuid == uuid && merge.request.number == number);
    Ok(Reply::json(
        200,
        merge.ok_or_else(Refusal::not_found)?.reply(),
    ))
}

pub fn update_branch(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let expected = call.request.text("expected_head_sha");
    call.repo.update_branch(number, expected, call.caller)?;
    let url = shapes::pull_web_url(call.repo, number);
    Ok(Reply::json(
        202,
        json!({"message": "Updating pull request branch.", "url": url}),
    ))
}

fn change_labels(call: Call, number: u64, change: impl FnOnce(&mut Vec<String>)) -> Served {
    call.need("pull_requests")?;
    (call.repo).edit_pull(number, &call.caller.login, |pull| change(&mut pull.labels))?;
    Ok(Reply::json(
        200,
        shapes::labels(call.repo, call.repo.pull(number)?),
    ))
}

pub fn add_labels(call: Call, number: u64) -> Served {
    let names = serde_json::from_value::<Vec<String>>(call.request.body["labels"].clone());
    let mut names = names.map_err(|_| Refusal::invalid("labels is invalid"))?;
    change_labels(call, number, |labels| {
        names.retain(|name| !labels.contains(name));
        labels.extend(names);
    })
}

pub fn remove_label(call: Call, number: u64, name: &str) -> Served {
    if !call
        .repo
        .pull(number)?
        .labels
        .iter()
        .any(|label| label == name)
    {
        return Err(Refusal::new(404, "Label does not exist"));
    }
    change_labels(call, number, |labels| labels.retain(|label| label != name))
}
