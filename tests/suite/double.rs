//! The GitHub double itself: other tests are only as good as its refusals.

use std::time::Duration;

use countersign_kit::WorkTree;
use countersign_kit::github::{
    ADMIN, APP_BOT, Access, App, Check, Fault, GitHub, Hosted, Method, Phase, Protection, sign,
};
use serde_json::{Value, json};

use crate::sandbox;

const R: &str = "/repos/acme/widgets";

struct Site {
    github: GitHub,
    repo: Hosted,
    work: WorkTree,
    token: String,
}

impl Site {
    /// With pull request 1, from `agent/a`.
    fn on(github: GitHub) -> Self {
        let work = sandbox().repo("work");
        let repo = github.host("acme/widgets", &work);
        repo.commit("agent/a", &[("a.txt", "a\n")]);
        repo.open_pull("agent/a");
        let token = github.app().token(&repo);
        Self {
            github,
            repo,
            work,
            token,
        }
    }

    fn new() -> Self {
        Self::on(GitHub::start())
    }

    #[track_caller]
    fn expect(&self, status: u16, method: &str, path: &str, body: Value) -> Value {
        let (got, reply) = self
            .github
            .call(&self.token, method, &format!("{R}{path}"), body);
        assert_eq!(got, status, "{method} {path}: {reply}");
        reply
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.expect(200, "GET", path, Value::Null)
    }

    fn graphql(&self, query: &str, variables: Value) -> Value {
        let body = json!({"query": query, "variables": variables});
        self.github.call(&self.token, "POST", "/graphql", body).1
    }
}

#[test]
fn git_needs_a_token_and_serves_partial_fetches_of_pull_requests() {
    let Site {
        github: _github,
        repo,
        work,
        ..
    } = Site::new();
    let stranger = work.sandbox.repo("stranger");
    let fetch = ["fetch", "--filter=blob:none", "origin", "refs/pull/1/head"];
    repo.connect(&stranger, "wrong");
    stranger.try_git(&fetch).exits(128);

    repo.connect(&stranger, &repo.user("rita", Access::Read));
    stranger.git(&fetch);
    let missing = ["rev-list", "--objects", "--missing=print", "FETCH_HEAD"];
    assert!(stranger.git(&missing).contains('?'));
    assert_eq!(stranger.git(&["show", "FETCH_HEAD:a.txt"]), "a");
    stranger
        .try_git(&["push", "origin", "HEAD:refs/heads/x"])
        .says("403");
}

#[test]
fn a_push_obeys_protection_and_moves_the_pull_request() {
    let Site {
        github: _github,
        repo,
        work,
        ..
    } = Site::new();
    work.commit("More", &[("b.txt", "b\n")]);
    let push = |refspec| work.try_git(&["push", "--force", "origin", refspec]);
    push("HEAD:refs/pull/1/head").exits(1).says("hidden ref");
    push("HEAD:agent/a").exits(0);
    assert_eq!(repo.pull(1).head(), work.rev("HEAD"));
    assert_eq!(repo.rev("refs/pull/1/head"), work.rev("HEAD"));

    repo.protect("main", Protection::requiring(&["test"]));
    push("main").exits(1).says("through a pull request");
    repo.protect(
        "main",
        Protection {
            signed_commits: true,
            ..Protection::default()
        },
    );
    push("main").exits(1).says("signatures");
    repo.protect("main", Protection::default());
    push("main").exits(0);
    assert!(repo.pull(1).is_merged());
    push("main~:main").exits(1).says("force-push");
}

#[test]
fn a_merge_is_pinned_to_the_head_and_held_by_the_rules() {
    for (method, parents) in [(Method::Merge, 2), (Method::Squash, 1), (Method::Rebase, 1)] {
        let site = Site::new();
        let (repo, head) = (&site.repo, site.repo.rev("agent/a"));
        let base = repo.commit("main", &[("b.txt", "b\n")]);
        let merge = |status, head: &str| {
            let body = json!({"sha": head, "merge_method": method.name()});
            site.expect(status, "PUT", "/pulls/1/merge", body)
        };
        repo.protect("main", Protection::requiring(&["test"]));
        merge(405, &head);
        assert_eq!(site.get("/pulls/1")["mergeable_state"], "blocked");
        repo.add_check(&head, Check::passed("test"));
        merge(409, &base);
        site.expect(404, "GET", "/pulls/1/merge", Value::Null);
        assert_eq!(merge(200, &head)["sha"], repo.rev("main"));
        site.expect(204, "GET", "/pulls/1/merge", Value::Null);
        assert_eq!(repo.rev("main^"), base);
        assert_eq!(repo.git(&["rev-parse", "main^@"]).lines().count(), parents);
        assert_eq!(
            repo.file("main", "a.txt") + &repo.file("main", "b.txt"),
            "a\nb\n"
        );
    }
}

#[test]
fn a_strict_base_wants_the_branch_updated() {
    let site = Site::new();
    site.repo.commit("main", &[("b.txt", "b\n")]);
    site.repo.protect(
        "main",
        Protection {
            strict: true,
            ..Protection::default()
        },
    );
    site.expect(405, "PUT", "/pulls/1/merge", json!({}));
    let update = |status, head| {
        site.expect(
            status,
            "PUT",
            "/pulls/1/update-branch",
            json!({"expected_head_sha": head}),
        )
    };
    update(422, site.repo.rev("main"));
    update(202, site.repo.rev("agent/a"));
    site.expect(200, "PUT", "/pulls/1/merge", json!({}));
}

#[test]
fn queued_is_not_merged() {
    let site = Site::new();
    let repo = &site.repo;
    repo.protect(
        "main",
        Protection {
            merge_queue: true,
            ..Protection::requiring(&["test"])
        },
    );
    repo.add_check("agent/a", Check::passed("test"));
    site.expect(405, "PUT", "/pulls/1/merge", json!({}));
    repo.configure(|settings| settings.slow_merges = true);
    let accepted = site.expect(202, "PUT", "/pulls/1/merge-async", json!({}));
    site.expect(409, "PUT", "/pulls/1/merge-async", json!({}));
    repo.finish_merges();
    let uuid = accepted["details"]["uuid"].as_str().unwrap();
    assert_eq!(
        site.get(&format!("/pulls/1/merge-async/{uuid}"))["status"],
        "enqueued"
    );
    repo.run_queue();
    assert!(!repo.pull(1).is_merged());

    let entry = repo.queue().remove(0);
    repo.add_check(&entry.commit, Check::passed("test"));
    repo.run_queue();
    assert_eq!(repo.pull(1).state().merge_commit(), Some(&*entry.commit));
    assert_eq!(repo.rev("main"), entry.commit);
}

#[test]
fn merging_the_top_of_a_stack_merges_what_is_below() {
    let site = Site::new();
    site.repo.git(&["branch", "agent/b", "agent/a"]);
    site.repo.commit("agent/b", &[("b.txt", "b\n")]);
    site.repo.open_pull_with("agent/b", |pull| {
        pull.base = "agent/a".into();
        pull.stacked_on = Some(1);
    });
    assert_eq!(site.get("/pulls/2")["stack"]["position"], 2);
    site.expect(405, "PUT", "/pulls/1/merge", json!({}));
    site.expect(202, "PUT", "/pulls/2/merge-async", json!({}));
    assert!(site.repo.pull(1).is_merged());
    assert_eq!(site.repo.file("main", "b.txt"), "b\n");
}

#[test]
fn a_fork_feeds_its_pull_request_but_lends_no_branch() {
    let site = Site::new();
    let fork = site.repo.fork("eve");
    fork.commit("patch", &[("e.txt", "1\n")]);
    let pull = fork.open_pull("patch");
    let head = fork.commit("patch", &[("e.txt", "2\n")]);
    assert_eq!(
        (pull.head(), site.repo.rev("refs/pull/2/head")),
        (head.clone(), head)
    );
    assert!(site.repo.refs("refs/heads/patch").is_empty());
    assert_eq!(
        site.get("/pulls/2")["head"]["repo"]["full_name"],
        "eve/widgets"
    );
    assert_eq!(
        site.get("/collaborators/eve/permission")["permission"],
        "read"
    );
}

#[test]
fn comments_come_in_pages_and_have_limits() {
    let site = Site::on(GitHub::enterprise());
    for index in 0..101 {
        site.repo.pull(1).comment(ADMIN, &index.to_string());
    }
    assert_eq!(site.get("/issues/1/comments").as_array().unwrap().len(), 30);
    assert_eq!(
        site.get("/issues/1/comments?per_page=100&page=2")[0]["body"],
        "100"
    );
    let post = |status, length| {
        site.expect(
            status,
            "POST",
            "/issues/1/comments",
            json!({"body": "é".repeat(length)}),
        )
    };
    post(422, 65_537);
    let own = format!("/issues/comments/{}", post(201, 65_536)["id"]);
    site.expect(200, "PATCH", &own, json!({"body": "short"}));
    assert_eq!(site.repo.pull(1).comments_by(APP_BOT)[0].body, "short");
    site.expect(204, "DELETE", &own, Value::Null);
    site.expect(404, "DELETE", &own, Value::Null);

    let review = |status, line| {
        let comments = json!([{"path": "a.txt", "line": line, "body": "Here"}]);
        site.expect(
            status,
            "POST",
            "/pulls/1/reviews",
            json!({"event": "COMMENT", "comments": comments}),
        );
    };
    review(422, 2);
    review(200, 1);
    assert_eq!(site.get("/pulls/1/comments").as_array().unwrap().len(), 1);
    assert_eq!(site.get("/pulls/1/reviews")[0]["state"], "COMMENTED");
}

#[test]
fn statuses_and_check_runs_keep_their_history() {
    let site = Site::new();
    let head = site.repo.rev("agent/a");
    let status = |code, state, length| {
        let body = json!({"state": state, "context": "gate", "description": "x".repeat(length)});
        site.expect(code, "POST", &format!("/statuses/{head}"), body);
    };
    status(422, "success", 141);
    status(201, "failure", 140);
    status(201, "success", 1);
    assert_eq!(
        site.get(&format!("/commits/{head}/statuses"))[1]["state"],
        "failure"
    );
    assert_eq!(
        site.get(&format!("/commits/{head}/status"))["total_count"],
        1
    );

    site.expect(
        201,
        "POST",
        "/check-runs",
        json!({"name": "gate", "head_sha": head, "conclusion": "failure"}),
    );
    let run = site.expect(
        201,
        "POST",
        "/check-runs",
        json!({"name": "gate", "head_sha": head}),
    );
    site.expect(
        200,
        "PATCH",
        &format!("/check-runs/{}", run["id"]),
        json!({"conclusion": "success"}),
    );
    let runs = |query| site.get(&format!("/commits/{head}/check-runs{query}"));
    assert_eq!(runs("")["check_runs"][0]["conclusion"], "success");
    assert_eq!(
        (
            &runs("")["total_count"],
            &runs("?filter=all")["total_count"]
        ),
        (&json!(1), &json!(2))
    );
}

#[test]
fn a_token_does_only_what_it_was_given() {
    let mut site = Site::new();
    let classic = Protection {
        classic: true,
        approvals: 1,
        ..Protection::requiring(&["test"])
    };
    site.repo.protect("main", classic.clone());
    site.repo
        .commit("agent/b", &[(".github/workflows/x.yml", "on: push\n")]);
    let new_pull = json!({"title": "B", "head": "agent/b", "base": "main"});
    site.token = site.repo.workflow_token();
    site.expect(403, "POST", "/pulls", new_pull.clone());
    site.expect(403, "GET", "/branches/main/protection", Value::Null);
    assert_eq!(
        site.github.call(&site.token, "GET", "/user", Value::Null).0,
        403
    );
    assert_eq!(
        site.get("/branches/main")["protection"]["required_status_checks"]["contexts"][0],
        "test"
    );
    assert_eq!(site.get("/rules/branches/main"), json!([]));

    site.token = site.github.token(ADMIN);
    assert_eq!(site.get("")["permissions"]["admin"], true);
    assert_eq!(
        site.github.call(&site.token, "GET", "/user", Value::Null).1["login"],
        ADMIN
    );
    site.get("/branches/main/protection");
    site.expect(201, "POST", "/pulls", new_pull.clone());
    site.expect(422, "POST", "/pulls", new_pull);
    site.expect(
        200,
        "POST",
        "/issues/2/labels",
        json!({"labels": ["needs quorum"]}),
    );
    assert_eq!(
        site.get("/pulls?head=acme:agent/b")[0]["labels"][0]["name"],
        "needs quorum"
    );
    site.expect(
        200,
        "DELETE",
        "/issues/2/labels/needs%20quorum",
        Value::Null,
    );
    site.repo.protect(
        "main",
        Protection {
            classic: false,
            ..classic
        },
    );
    assert_eq!(
        site.get("/rules/branches/main").as_array().unwrap().len(),
        4
    );

    site.repo.unprotect("main");
    site.token = site.repo.workflow_token();
    site.expect(403, "PUT", "/pulls/2/merge", json!({}));
    site.expect(204, "DELETE", "/git/refs/heads/agent/b", Value::Null);
    assert!(!site.repo.pull(2).state().is_open());
    site.token = site.github.token("stranger");
    site.expect(404, "GET", "", Value::Null);
}

#[test]
fn the_app_mints_tokens_that_are_limited_and_expire() {
    let mut site = Site::new();
    let (github, app) = (&site.github, site.github.app());
    app.install(&github.create("acme/other"));
    let as_app = |method, path: &str, body| github.call(&app.jwt(), method, path, body);
    assert_eq!(as_app("GET", "/app", Value::Null).1["id"], App::ID);
    let id = &as_app("GET", "/app/installations", Value::Null).1[0]["id"];
    assert_eq!(
        &as_app("GET", &format!("{R}/installation"), Value::Null).1["id"],
        id
    );
    let mint = format!("/app/installations/{id}/access_tokens");
    assert_eq!(github.call(&site.token, "POST", &mint, json!({})).0, 401);
    let (_, minted) = as_app("POST", &mint, json!({"repositories": ["widgets"]}));
    site.token = minted["token"].as_str().unwrap().to_owned();
    let listed = github.call(
        &site.token,
        "GET",
        "/installation/repositories",
        Value::Null,
    );
    assert_eq!(listed.1["total_count"], 1);
    assert_eq!(
        github
            .call(&site.token, "GET", "/repos/acme/other", Value::Null)
            .0,
        404
    );
    github.advance(3601);
    site.expect(401, "GET", "", Value::Null);
}

#[test]
fn graphql_pages_and_reports_errors_beside_the_data() {
    let site = Site::new();
    for body in ["one", "two", "three"] {
        site.repo.pull(1).comment(APP_BOT, body);
    }
    let query = r#"query($after: String, $size: Int = 2) {
        repository(owner: "acme", name: "widgets") {
          missing: pullRequest(number: 9) { number }
          pullRequest(number: 1) { ...talk }
        } }
        fragment talk on PullRequest { comments(first: $size, after: $after) {
          pageInfo { hasNextPage endCursor } nodes { body author { __typename ... on Bot { login } } } } }"#;
    let first = site.graphql(query, json!({}));
    assert_eq!(first["errors"][0]["path"], json!(["repository", "missing"]));
    let comments = |reply: &Value| reply["data"]["repository"]["pullRequest"]["comments"].clone();
    assert_eq!(comments(&first)["pageInfo"]["hasNextPage"], true);
    let second = site.graphql(
        query,
        json!({"after": comments(&first)["pageInfo"]["endCursor"]}),
    );
    let last = json!([{"body": "three", "author": {"__typename": "Bot", "login": "countersign"}}]);
    assert_eq!(comments(&second)["nodes"], last);
    assert_eq!(
        site.graphql(query, json!({"size": 101}))["errors"][1]["type"],
        "EXCESSIVE_PAGINATION"
    );
}

#[test]
fn a_commit_through_graphql_is_pinned_to_the_tip() {
    let site = Site::new();
    let query = "mutation($input: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $input) { commit { oid } } }";
    let input = json!({"input": {
        "branch": {"repositoryNameWithOwner": "acme/widgets", "branchName": "main"},
        "expectedHeadOid": site.repo.rev("main"),
        "message": {"headline": "Add"},
        "fileChanges": {"additions": [{"path": "d/new.txt", "contents": "aGkK"}], "deletions": [{"path": "README.md"}]},
    }});
    site.repo.protect("main", Protection::requiring(&["test"]));
    assert_eq!(
        site.graphql(query, input.clone())["errors"][0]["type"],
        "UNPROCESSABLE"
    );
    site.repo.unprotect("main");
    let made = site.graphql(query, input.clone());
    assert_eq!(
        made["data"]["createCommitOnBranch"]["commit"]["oid"],
        site.repo.rev("main")
    );
    assert_eq!(
        site.repo.git(&["ls-tree", "-r", "--name-only", "main"]),
        "d/new.txt"
    );
    assert_eq!(
        site.graphql(query, input)["errors"][0]["type"],
        "STALE_DATA"
    );
    assert_eq!(site.github.take_writes().len(), 3);
}

#[test]
fn a_fault_comes_before_or_after_the_effect() {
    let site = Site::new();
    for (phase, comments) in [(Phase::Before, 0), (Phase::After, 1)] {
        site.github
            .fail_once(phase, "POST /comments", Fault::Status(502));
        site.expect(502, "POST", "/issues/1/comments", json!({"body": "Hello"}));
        assert_eq!(site.repo.pull(1).comments().len(), comments);
    }
    for fault in [Fault::Drop, Fault::Hang(Duration::from_millis(10))] {
        site.github.fail_once(Phase::Before, "GET", fault);
        assert_eq!(countersign_kit::http_get(&site.github.api_url()), None);
    }
    let pull = site.repo.pull(1);
    site.github
        .once(Phase::Before, "PUT /merge", move || pull.close());
    site.expect(405, "PUT", "/pulls/1/merge", json!({}));
}

#[test]
fn changes_make_deliveries_signed_as_github_documents() {
    let site = Site::new();
    site.repo.commit("agent/a", &[("a.txt", "again\n")]);
    site.repo.pull(1).comment(ADMIN, "/quorum");
    let deliveries = site.github.app().take_deliveries();
    let events: Vec<&str> = deliveries.iter().map(|it| it.event.as_str()).collect();
    assert_eq!(events, ["push", "pull_request", "issue_comment"]);
    assert_eq!(
        sign("It's a Secret to Everybody", b"Hello, World!"),
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    );
}
