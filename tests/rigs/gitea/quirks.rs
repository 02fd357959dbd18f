//! Where Gitea differs from GitHub.

use std::sync::Arc;
use std::time::Duration;

use countersign::forge::{Address, Client, FileCommit, Forge, Gitea, Http};
use countersign_kit::scenarios::{AUTO_MERGE, Host, Person, Rules, Story, until};
use countersign_kit::{Run, manual};
use serde_json::{Value, json};

use super::host::{OnGitea, READER, WRITER};
use super::server::{BOT_SCOPES, GITEA};
use crate::sandbox;

fn story(policy: &str) -> Story<OnGitea> {
    Story::new(&sandbox(), policy)
}

#[test]
fn a_required_pattern_waits_for_a_match_on_any_page_of_statuses() {
    let story = story("");
    story.host.protect(Rules {
        required: &["CI / *"],
        ..Rules::default()
    });
    let number = story.reviewed("F-1");
    let head = story.head(number);
    story.host.set_status(
        &head,
        "Countersign / Judge (pull_request_target)",
        "pending",
    );
    for job in 0..6 {
        story
            .host
            .set_status(&head, &format!("lint {job}"), "success");
    }
    assert_eq!(story.sync().verdict(number), "wait CHECK_MISSING");
    story.host.set_status(&head, "CI / test (push)", "success");
    assert_eq!(story.sync().verdict(number), "pass");
}

#[test]
fn a_pull_request_pushed_by_a_reader_is_a_fork() {
    let story = story(AUTO_MERGE);
    story.edit("F-1", "total = 1\n").attach("agent/F-1");
    story
        .work
        .git(&["push", "-q", "origin", "refs/countersign/open/*"]);
    story.host.push_as(
        &READER,
        &story.work,
        &story.host.name,
        "agent/F-1:refs/for/main/agent/F-1",
    );
    for args in [&["sync"][..], &["sync", "1"]] {
        story.run(args).exits(0);
        assert!(story.pull(1).open);
    }
    assert_ne!(story.shown(1), "");
}

#[test]
fn an_account_that_may_not_merge_says_so_once() {
    let story = story(AUTO_MERGE);
    let rule = json!({"rule_name": "main", "enable_merge_whitelist": true, "merge_whitelist_usernames": ["owner"]});
    story
        .host
        .call(&GITEA.owner, "POST", "/branch_protections", rule);
    let number = story.reviewed("F-1");
    story.sync();
    assert!(story.comment(number).contains("not allowed to merge"));
    story.sync().did_nothing();
    assert!(story.pull(number).open);
}

/// Gitea gives the role "none" to both of these teams, and lets both be assigned.
#[test]
fn a_team_is_heard_only_if_it_may_write_and_never_on_a_guess() {
    let (mut story, owner) = (story(""), &GITEA.owner);
    let record = story.edit("F-1", "total = 1\n");
    let number = story.open("F-1");
    for account in [&*WRITER, &*READER] {
        story.host.call(
            owner,
            "DELETE",
            &format!("/collaborators/{}", account.login),
            Value::Null,
        );
    }
    owner.ok("POST", "/orgs", json!({"username": "acme"}));
    let moved = story
        .host
        .call(owner, "POST", "/transfer", json!({"new_owner": "acme"}));
    story.host.name = moved["full_name"].as_str().unwrap().into();
    let join = |team: &Value, login: &str| {
        owner.ok(
            "PUT",
            &format!("/teams/{}/members/{login}", team["id"]),
            Value::Null,
        )
    };
    let owners = owner.list("/orgs/acme/teams").remove(0);
    for (role, account) in [("write", &WRITER), ("read", &READER)] {
        let units = json!({"repo.code": role, "repo.pulls": role});
        let team = json!({"name": role, "permission": "read", "includes_all_repositories": true, "units_map": units});
        join(&owner.ok("POST", "/orgs/acme/teams", team), &account.login);
    }
    let block = format!("```worker-result\n{}\n```\n", record.json);
    story.host.comment(number, Person::Reader, &block);
    story
        .run(&["sync"])
        .exits(3)
        .says("cannot tell whether reader may write");
    story
        .run(&["doctor"])
        .says("cannot see who is in each team");

    story.host.bot = GITEA.account(
        "overseer",
        &[&BOT_SCOPES[..], &["read:organization"]].concat(),
    );
    join(&owners, "overseer");
    assert!(!story.run(&["doctor"]).stdout.contains("each team"));
    assert_eq!(story.sync().verdict(number), "wait NO_EVIDENCE");
    story.host.comment(number, Person::Writer, &block);
    assert_eq!(story.sync().verdict(number), "pass");
}

#[test]
fn the_doctor_names_a_missing_scope_and_sees_strict_protection_as_an_administrator() {
    let mut story = story("");
    story.host.protect(Rules {
        required: &["counter*"],
        strict: true,
        ..Rules::default()
    });
    story.run(&["doctor"]).exits(0).says("is not shown whether");
    story.host.admit(&story.host.bot, "admin");
    story
        .run(&["doctor"])
        .exits(0)
        .says("must be up to date")
        .says("main requires");

    story.host.bot = GITEA.account("mute", &["write:repository", "read:issue", "read:user"]);
    story.host.admit(&story.host.bot, "write");
    story
        .run(&["doctor"])
        .exits(1)
        .says("Give it `write:issue`");
    story.host.admit(&story.host.bot, "read");
    story
        .run(&["doctor"])
        .exits(1)
        .says("may not set the status");

    // A token that is meant for GitHub stays at home, except in a workflow, which names it so.
    let mut sync = story.command(&["sync", "--dry-run"]);
    sync.env_remove("GITEA_TOKEN")
        .env("GITHUB_TOKEN", &story.host.bot.token);
    Run::of(&mut sync).exits(3).says("set GITEA_TOKEN");
    Run::of(sync.env("GITHUB_ACTIONS", "true")).exits(0);
}

#[test]
fn evidence_outlasts_a_reopening_and_a_merge_that_deletes_the_branch() {
    let (story, owner) = (story(""), &GITEA.owner);
    let number = story.reviewed("F-1");
    let route = format!("/pulls/{number}");
    story
        .host
        .call(owner, "PATCH", &route, json!({"state": "closed"}));
    story.sync();
    assert_eq!(story.refs("refs/countersign/open/*"), "");
    story
        .host
        .call(owner, "PATCH", &route, json!({"state": "open"}));
    assert_eq!(story.sync().verdict(number), "pass");

    let route = format!("/repos/{}{route}/merge", story.host.name);
    let squash = json!({"Do": "squash", "delete_branch_after_merge": true});
    until("Gitea merges it", || {
        owner.call("POST", &route, squash.clone()).0 == 200
    });
    assert_eq!(story.refs("refs/heads/agent/*"), "");
    story.sync();
    assert_eq!(story.completed(), ["F-1"]);
}

/// `sync` comes to this only on a base that wants signatures, which this Gitea has no key for.
#[test]
fn a_commit_through_the_api_needs_its_parent_to_be_the_tip() {
    let story = story("");
    let api = format!("{}/api/v1", GITEA.url).parse().unwrap();
    let http = Http::new(&api, Duration::from_secs(120)).unwrap();
    let token = secrecy::SecretString::from(story.host.bot.token.clone());
    let address = Address::new(&api, &story.host.name).unwrap();
    let forge = Gitea::new(Client::new(http, Arc::new(token)), address);
    let commit = FileCommit {
        branch: "main",
        parent: &story.work.rev("main"),
        message: "Update the harness",
        files: &[".EnjoyHarness/EVENT_LOG.md", "new/a b.md"]
            .map(|path| (path.into(), b"x\n".into())),
        deletions: &["README.md".into()],
    };
    forge.commit(&commit).unwrap();
    assert!(
        forge
            .commit(&commit)
            .unwrap_err()
            .to_string()
            .contains("main has moved")
    );
    story.work.git(&["fetch", "-q", "origin", "main"]);
    assert_eq!(
        story
            .work
            .git(&["diff", "--name-status", "main", "origin/main"]),
        "M\t.EnjoyHarness/EVENT_LOG.md\nD\tREADME.md\nA\tnew/a b.md"
    );
}

#[test]
fn the_manuals_set_up_runs() {
    let story = story("");
    story.edit("F-1", "total = 1\n").attach("agent/F-1");
    let script = &manual::blocks(include_str!("../../../docs/gitea.md"), "sh")[0];
    let mut shell = story.work.command("sh");
    shell.args(["-ec", script]).envs(story.host.env());
    Run::of(shell.env_remove("GITHUB_REPOSITORY")).exits(0);
    assert_eq!(story.shown(1), "success");
}
