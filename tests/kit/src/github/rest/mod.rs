//! The REST API: routing, and what all routes share.

mod apps;
mod checks;
mod comments;
mod pulls;
mod repos;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::http::{Refusal, Reply, Request};
use super::state::{Caller, Level, Repository, Site, World};

type Served = Result<Reply, Refusal>;

/// A request about one repository.
struct Call<'a> {
    repo: &'a mut Repository,
    caller: &'a Caller,
    request: &'a Request,
}

impl Call<'_> {
    /// Read access to the scope for a GET, else write access.
    fn need(&self, scope: &str) -> Result<(), Refusal> {
        let reading = self.request.method == "GET";
        let level = if reading { Level::Read } else { Level::Write };
        self.caller.need(self.repo, scope, level)
    }

    fn list<T>(&self, items: impl IntoIterator<Item = T>, shape: impl Fn(T) -> Value) -> Served {
        page(&self.repo.site, self.request, items, shape, |page, _| page)
    }
}

pub(super) fn serve(world: &mut World, caller: &Caller, request: &Request) -> Served {
    let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let path: Vec<String> = request.path.split('/').skip(1).map(decoded).collect();
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    let reply = match path.as_slice() {
        ["repos", owner, name, rest @ ..] if rest != ["installation"] => {
            let name = format!("{owner}/{name}");
            world.visible(caller, &name)?;
            let repo = world.repo(&name);
            route(
                Call {
                    repo,
                    caller,
                    request,
                },
                rest,
            )
        }
        path => apps::route(world, caller, request, path),
    }?;
    Ok(conditional(request, reply))
}

fn route(call: Call, path: &[&str]) -> Served {
    match (call.request.method.as_str(), path) {
        ("GET", []) => repos::get(call),
        ("GET", ["collaborators", login, "permission"]) => repos::permission(call, login),
        ("GET", ["rules", "branches", branch @ ..]) => repos::rules(call, &branch.join("/")),
        ("GET", ["branches", branch @ .., "protection"]) => {
            repos::protection(call, &branch.join("/"))
        }
        ("GET", ["branches", branch @ ..]) => repos::branch(call, &branch.join("/")),
        ("DELETE", ["git", "refs", name @ ..]) => repos::delete_ref(call, &name.join("/")),

        ("GET", ["issues", n, "comments"]) => comments::list(call, number(n)?),
        ("POST", ["issues", n, "comments"]) => comments::create(call, number(n)?),
        ("PATCH", ["issues" | "pulls", "comments", id]) => comments::edit(call, number(id)?),
        ("DELETE", ["issues" | "pulls", "comments", id]) => comments::delete(call, number(id)?),
        ("GET", ["pulls", n, "comments"]) => comments::list_inline(call, number(n)?),
        ("GET", ["pulls", n, "reviews"]) => comments::list_reviews(call, number(n)?),
        ("POST", ["pulls", n, "reviews"]) => comments::create_review(call, number(n)?),

        ("GET", ["pulls"]) => pulls::list(call),
        ("POST", ["pulls"]) => pulls::create(call),
        ("GET", ["pulls", n]) => pulls::get(call, number(n)?),
        ("GET", ["issues", n]) => pulls::as_issue(call, number(n)?),
        ("GET", ["pulls", n, "commits"]) => pulls::commits(call, number(n)?),
        ("GET", ["pulls", n, "files"]) => pulls::files(call, number(n)?),
        ("GET", ["pulls", n, "requested_reviewers"]) => pulls::requested(call, number(n)?),
        ("PATCH", ["pulls", n]) => pulls::edit(call, number(n)?),
        ("GET", ["pulls", n, "merge"]) => pulls::is_merged(call, number(n)?),
        ("PUT", ["pulls", n, "merge"]) => pulls::merge(call, number(n)?),
        ("PUT", ["pulls", n, "merge-async"]) => pulls::merge_async(call, number(n)?),
        ("GET", ["pulls", n, "merge-async", uuid]) => pulls::merge_result(call, number(n)?, uuid),
        ("PUT", ["pulls", n, "update-branch"]) => pulls::update_branch(call, number(n)?),
        ("POST", ["issues", n, "labels"]) => pulls::add_labels(call, number(n)?),
        ("DELETE", ["issues", n, "labels", name]) => pulls::remove_label(call, number(n)?, name),

        ("POST", ["statuses", commit]) => checks::create_status(call, commit),
        ("GET", ["commits", name, "statuses"]) => checks::status_history(call, name),
        ("GET", ["commits", name, "status"]) => checks::combined_status(call, name),
        ("GET", ["commits", name, "check-runs"]) => checks::list(call, name),
        ("POST", ["check-runs"]) => checks::create(call),
        ("PATCH", ["check-runs", id]) => checks::update(call, number(id)?),
        _ => Err(unserved()),
    }
}

fn unserved() -> Refusal {
    Refusal::new(404, "Not Found (the double does not serve this route)")
}

fn number(text: &str) -> Result<u64, Refusal> {
    text.parse().map_err(|_| Refusal::not_found())
}

/// One page of `items`. `wrap` gets it as a JSON array, with the count of all items.
fn page<T>(
    site: &Site,
    request: &Request,
    items: impl IntoIterator<Item = T>,
    shape: impl Fn(T) -> Value,
    wrap: impl FnOnce(Value, usize) -> Value,
) -> Served {
    let param = |name| {
        request
            .param(name)
            .and_then(|text| text.parse::<usize>().ok())
    };
    let size = param("per_page").unwrap_or(30).clamp(1, 100);
    let this = param("page").unwrap_or(1).max(1);
    let items: Vec<T> = items.into_iter().collect();
    let (total, last) = (items.len(), items.len().div_ceil(size));
    let shown = items.into_iter().skip((this - 1) * size).take(size);
    let reply = Reply::json(200, wrap(shown.map(shape).collect(), total));
    let link = |(relation, page): (&str, usize)| {
        let mut query = request.query.clone();
        query.insert("page".to_owned(), page.to_string());
        let mut encoder = form_urlencoded::Serializer::new(String::new());
        let query = encoder.extend_pairs(query).finish();
        format!(
            "<{}{}?{query}>; rel=\"{relation}\"",
            site.api(),
            request.path
        )
    };
    let earlier = (this > 1).then_some([("prev", this - 1), ("first", 1)]);
    let later = (this < last).then_some([("next", this + 1), ("last", last)]);
    let links: Vec<String> = earlier
        .into_iter()
        .chain(later)
        .flatten()
        .map(link)
        .collect();
    Ok(match links.is_empty() {
        true => reply,
        false => reply.with("link", links.join(", ")),
    })
}

fn conditional(request: &Request, reply: Reply) -> Reply {
    if request.method != "GET" || reply.status != 200 {
        return reply;
    }
    let etag = format!("W/\"{}\"", hex::encode(Sha256::digest(&reply.body)));
    let unchanged = request.header("if-none-match") == Some(&etag);
    (if unchanged { Reply::empty(304) } else { reply }).with("etag", etag)
}
