//! A repository's settings, people, branches and rules.

use serde_json::{Value, json};

use super::{Call, Served};
use crate::github::http::{Refusal, Reply};
use crate::github::shapes::{self, extended};
use crate::github::state::{Access, Protection};

pub fn get(call: Call) -> Served {
    let mut repo = shapes::repository(call.repo);
    // An installation's token is shown as holding none, whatever it may do.
    let access = (call.repo.access(&call.caller.login)).filter(|_| call.caller.is_user());
    let has = |needed| access >= Some(needed);
    repo["permissions"] = json!({
        "admin": has(Access::Admin),
        "maintain": has(Access::Maintain),
        "push": has(Access::Write),
        "triage": has(Access::Triage),
        "pull": has(Access::Read),
    });
    Ok(Reply::json(200, repo))
}

pub fn permission(call: Call, login: &str) -> Served {
    call.need("metadata")?;
    let (permission, role) = match call.repo.access(login) {
        None => ("none", ""),
        Some(Access::Read) => ("read", "read"),
        Some(Access::Triage) => ("read", "triage"),
        Some(Access::Write) => ("write", "write"),
        Some(Access::Maintain) => ("write", "maintain"),
        Some(Access::Admin) => ("admin", "admin"),
    };
    let user = extended(
        shapes::user(&call.repo.site, login),
        json!({"role_name": role}),
    );
    Ok(Reply::json(
        200,
        json!({"permission": permission, "role_name": role, "user": user}),
    ))
}

pub fn rules(call: Call, branch: &str) -> Served {
    call.need("metadata")?;
    let source = json!({"ruleset_source_type": "Repository", "ruleset_source": call.repo.name, "ruleset_id": 1});
    call.list(call.repo.ruleset(branch), |rule| {
        extended(rule, source.clone())
    })
}

fn classic<'a>(call: &'a Call, branch: &str) -> Option<&'a Protection> {
    call.repo
        .protections
        .get(branch)
        .filter(|rules| rules.classic)
}

fn required_checks(rules: &Protection) -> Value {
    let check = |name| json!({"context": name, "app_id": null});
    let checks: Vec<Value> = rules.required_checks.iter().map(check).collect();
    json!({"contexts": rules.required_checks, "checks": checks})
}

pub fn protection(call: Call, branch: &str) -> Served {
    call.need("administration")?;
    let rules = classic(&call, branch).ok_or_else(|| Refusal::new(404, "Branch not protected"))?;
    let mut body = json!({
        "required_status_checks": extended(required_checks(rules), json!({"strict": rules.strict})),
        "required_linear_history": {"enabled": rules.linear_history},
        "required_signatures": {"enabled": rules.signed_commits, "url": call.repo.api_url()},
        "allow_force_pushes": {"enabled": false},
        "allow_deletions": {"enabled": false},
    });
    if rules.needs_pull_request() {
        body["required_pull_request_reviews"] = json!({
            "required_approving_review_count": rules.approvals,
            "dismiss_stale_reviews": false,
            "require_code_owner_reviews": false,
        });
    }
    Ok(Reply::json(200, body))
}

pub fn branch(call: Call, branch: &str) -> Served {
    call.need("contents")?;
    let repo = &*call.repo;
    let tip = repo
        .tip(branch)
        .ok_or_else(|| Refusal::new(404, "Branch not found"))?;
    let facts = repo.bare.describe(tip).unwrap();
    let url = format!("{}/commits/{tip}", repo.api_url());
    let linked = |id: &String| json!({"sha": id, "url": url});
    let rules = classic(&call, branch);
    Ok(Reply::json(
        200,
        json!({
            "name": branch,
            "protected": repo.protections.contains_key(branch),
            "protection": {
                "enabled": rules.is_some(),
                "required_status_checks": required_checks(rules.unwrap_or(&Protection::default())),
            },
            "protection_url": url,
            "_links": {"self": url, "html": repo.web_url()},
            "commit": {
                "sha": tip,
                "node_id": format!("C_{tip}"),
                "url": url,
                "html_url": url,
                "comments_url": url,
                "author": null,
                "committer": null,
                "parents": facts.parents.iter().map(linked).collect::<Value>(),
                "commit": {
                    "message": facts.message,
                    "tree": linked(&facts.tree),
                    "url": url,
                    "author": null,
                    "committer": null,
                    "comment_count": 0,
                },
            },
        }),
    ))
}

pub fn delete_ref(call: Call, name: &str) -> Served {
    call.need("contents")?;
    call.repo
        .delete_ref(&format!("refs/{name}"), &call.caller.login)?;
    Ok(Reply::empty(204))
}
