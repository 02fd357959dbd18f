//! Git's smart HTTP protocol, by `git http-backend`, behind GitHub's access and branch rules.

use std::process::Command;

use super::http::{Refusal, Reply, Request};
use super::server::Shared;
use super::state::{Caller, Level, Repository, fed};

/// The rules that git itself has to apply, since only it has the pushed commits.
pub(super) const UPDATE_HOOK: &str = r#"#!/bin/sh
ref=$1 old=$2 new=$3
listed() { case " $1 " in *" $ref "*) true ;; *) false ;; esac; }
refuse() {
  printf 'error: GH013: Repository rule violations found for %s.\n- %s\n' "$ref" "$1" >&2
  exit 1
}
listed "$PROTECTED" || exit 0
listed "$CLOSED" && refuse 'Changes must be made through a pull request.'
git merge-base --is-ancestor "$old" "$new" 2>/dev/null || refuse 'Cannot force-push to or delete this branch.'
if listed "$SIGNED"; then
  git cat-file commit "$new" | grep -q '^gpgsig' || refuse 'Commits must have verified signatures.'
fi
"#;

/// The repository's name, and the rest of the path.
pub(super) fn split(path: &str) -> Option<(&str, &'static str)> {
    ["/info/refs", "/git-upload-pack", "/git-receive-pack"]
        .into_iter()
        .find_map(|service| {
            let name = path.strip_suffix(service)?.strip_prefix('/')?;
            let name = name.strip_suffix(".git").unwrap_or(name);
            (name.matches('/').count() == 1).then_some((name, service))
        })
}

pub(super) fn serve(shared: &Shared, request: &Request, body: &[u8]) -> Result<Reply, Refusal> {
    let (name, service) = split(&request.path).ok_or_else(Refusal::not_found)?;
    let pushing = request.is_write() || request.param("service") == Some("git-receive-pack");
    let level = if pushing { Level::Write } else { Level::Read };
    let mut world = shared.world();
    let Ok(caller) = world.authenticate(request) else {
        return Ok(challenge());
    };
    let allowed = world
        .visible(&caller, name)
        .and_then(|repo| caller.need(repo, "contents", level).map(|()| repo));
    let repo = match allowed {
        Ok(repo) => repo,
        Err(_) if caller.is_anonymous() => return Ok(challenge()),
        Err(refusal) => return Err(refusal),
    };
    let mut backend = backend(repo, &caller, request, service);
    backend.env("CONTENT_LENGTH", body.len().to_string());
    if !request.is_write() {
        drop(world);
        return Ok(from_cgi(&fed(&mut backend, body).stdout));
    }
    apply_rules(&mut backend, repo, &caller.login);
    let output = fed(&mut backend, body);
    world.repo(name).notice_pushes(&caller.login);
    world.follow_forks();
    Ok(from_cgi(&output.stdout))
}

fn challenge() -> Reply {
    Reply::empty(401).with("www-authenticate", "Basic realm=\"GitHub\"")
}

fn backend(repo: &Repository, caller: &Caller, request: &Request, service: &str) -> Command {
    let mut backend = repo.bare.command(&["http-backend"]);
    let header = |name| request.header(name).unwrap_or_default();
    let query = request.param("service").unwrap_or_default();
    backend
        .env("GIT_PROJECT_ROOT", &repo.bare.path)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("PATH_INFO", service)
        .env("QUERY_STRING", format!("service={query}"))
        .env("REQUEST_METHOD", &request.method)
        .env("REMOTE_USER", &caller.login)
        .env("CONTENT_TYPE", header("content-type"))
        .env("HTTP_CONTENT_ENCODING", header("content-encoding"))
        .env("GIT_PROTOCOL", header("git-protocol"));
    backend
}

fn apply_rules(backend: &mut Command, repo: &Repository, login: &str) {
    let binding: Vec<_> = (repo.protections.iter())
        .filter(|(_, rules)| rules.binds(login))
        .collect();
    if binding.is_empty() {
        return;
    }
    let list = |applies: fn(&super::Protection) -> bool| {
        let branches = binding.iter().filter(|(_, rules)| applies(rules));
        let refs: Vec<_> = branches
            .map(|(name, _)| format!("refs/heads/{name}"))
            .collect();
        refs.join(" ")
    };
    backend
        .env("GIT_CONFIG_COUNT", "1")
        .env("GIT_CONFIG_KEY_0", "core.hooksPath")
        .env("GIT_CONFIG_VALUE_0", repo.site.hooks())
        .env("PROTECTED", list(|_| true))
        .env("CLOSED", list(super::Protection::refuses_commits))
        .env("SIGNED", list(|rules| rules.signed_commits));
}

fn from_cgi(output: &[u8]) -> Reply {
    let Some(end) = output.windows(4).position(|bytes| bytes == b"\r\n\r\n") else {
        return Reply::empty(500);
    };
    let mut reply = Reply::empty(200);
    reply.body = output[end + 4..].to_vec();
    for line in String::from_utf8_lossy(&output[..end]).lines() {
        match line.split_once(": ").unwrap() {
            ("Status", status) => reply.status = status[..3].parse().unwrap(),
            (name, value) => reply = reply.with(name, value),
        }
    }
    reply
}
