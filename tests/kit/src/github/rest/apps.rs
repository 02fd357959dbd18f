//! Accounts, the App, its installations and their tokens.

use serde_json::{Value, json};

use super::{Served, number, page, unserved};
use crate::github::APP_BOT;
use crate::github::http::{Refusal, Reply, Request};
use crate::github::shapes::{self, APP_SLUG, extended};
use crate::github::state::{Caller, Identity, Permissions, Repository, World, app_key_pem};

pub fn route(world: &mut World, caller: &Caller, request: &Request, path: &[&str]) -> Served {
    let for_the_app = matches!(path, ["app", ..] | ["repos", ..]);
    if for_the_app && !matches!(caller.identity, Identity::App) {
        return Err(Refusal::new(401, "A JSON web token could not be decoded"));
    }
    match (request.method.as_str(), path) {
        ("GET", ["user"]) => user(world, caller),
        ("GET", ["app"]) => Ok(Reply::json(200, app(world))),
        ("GET", ["app", "installations"]) => installations(world, request),
        ("GET", ["repos", owner, name, "installation"]) => {
            let repo = world.repos.get(&format!("{owner}/{name}"));
            let repo = repo.filter(|repo| repo.installation.is_some());
            let repo = repo.ok_or_else(Refusal::not_found)?;
            Ok(Reply::json(
                200,
                shapes::installation(repo, &world.app_permissions),
            ))
        }
        ("POST", ["app", "installations", id, "access_tokens"]) => {
            mint(world, number(id)?, &request.body)
        }
        ("GET", ["installation", "repositories"]) => repositories(world, caller, request),
        ("POST", ["app-manifests", code, "conversions"]) => convert(world, code),
        _ => Err(unserved()),
    }
}

fn app(world: &World) -> Value {
    shapes::app(&world.site, APP_SLUG, &world.app_permissions)
}

fn user(world: &World, caller: &Caller) -> Served {
    match caller.identity {
        Identity::User => {}
        Identity::Anonymous => return Err(Refusal::new(401, "Requires authentication")),
        _ => return Err(Refusal::new(403, "Resource not accessible by integration")),
    }
    let now = world.site.now();
    let profile = json!({
        "name": null, "bio": null, "blog": null, "company": null, "email": null,
        "hireable": null, "location": null, "created_at": now, "updated_at": now,
        "followers": 0, "following": 0, "public_gists": 0, "public_repos": 0,
    });
    Ok(Reply::json(
        200,
        extended(shapes::user(&world.site, &caller.login), profile),
    ))
}

fn installations(world: &World, request: &Request) -> Served {
    let installed = world
        .repos
        .values()
        .filter(|repo| repo.installation.is_some());
    let mut one_of_each: Vec<&Repository> = installed.collect();
    one_of_each.dedup_by_key(|repo| repo.installation);
    let shape = |repo| shapes::installation(repo, &world.app_permissions);
    page(&world.site, request, one_of_each, shape, |page, _| page)
}

fn repositories(world: &World, caller: &Caller, request: &Request) -> Served {
    let Identity::Installation { repositories, .. } = &caller.identity else {
        return Err(Refusal::new(
            403,
            "You must authenticate with an installation access token.",
        ));
    };
    let repos = repositories.iter().map(|name| &world.repos[name]);
    let wrap = |page, total| json!({"total_count": total, "repositories": page});
    page(&world.site, request, repos, shapes::repository, wrap)
}

fn mint(world: &mut World, id: u64, wanted: &Value) -> Served {
    let mut repos: Vec<&Repository> = (world.repos.values())
        .filter(|repo| repo.installation == Some(id))
        .collect();
    if repos.is_empty() {
        return Err(Refusal::not_found());
    }
    if let Some(only) = (wanted["repositories"].as_array()).or(wanted["repository_ids"].as_array())
    {
        let names = |repo: &Repository| [json!(repo.name.split('/').nth(1)), json!(repo.id)];
        repos.retain(|repo| names(repo).iter().any(|name| only.contains(name)));
        if repos.len() != only.len() {
            let message = "There is at least one repository that does not exist or is not accessible to the parent installation.";
            return Err(Refusal::new(422, message));
        }
    }
    let held = &world.app_permissions;
    let permissions = serde_json::from_value::<Permissions>(wanted["permissions"].clone());
    let permissions = permissions.unwrap_or_else(|_| held.clone());
    if permissions
        .iter()
        .any(|(scope, level)| held.get(scope) < Some(level))
    {
        return Err(Refusal::new(
            422,
            "The permissions requested are not granted to this installation.",
        ));
    }
    let expires = world.site.in_seconds(world.token_lifetime);
    let identity = Identity::Installation {
        id: Some(id),
        repositories: repos.iter().map(|repo| repo.name.clone()).collect(),
        permissions: permissions.clone(),
        expires: Some(expires),
    };
    let login = APP_BOT.to_owned();
    let token = world.issue_token(Caller { login, identity });
    Ok(Reply::json(
        201,
        json!({"token": token, "expires_at": expires, "permissions": permissions}),
    ))
}

/// The App takes the permissions of the manifest. A code works once.
fn convert(world: &mut World, code: &str) -> Served {
    let manifest = world
        .manifests
        .remove(code)
        .ok_or_else(Refusal::not_found)?;
    let permissions = serde_json::from_value(manifest["default_permissions"].clone());
    world.app_permissions =
        permissions.map_err(|_| Refusal::invalid("default_permissions is invalid"))?;
    let secrets = json!({
        "name": manifest["name"].as_str().unwrap_or(APP_SLUG),
        "events": manifest["default_events"],
        "client_id": "Iv1.double",
        "client_secret": "the double's client secret",
        "webhook_secret": crate::github::App::WEBHOOK_SECRET,
        "pem": app_key_pem(),
    });
    Ok(Reply::json(201, extended(app(world), secrets)))
}
