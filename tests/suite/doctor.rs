//! `countersign doctor`

use countersign_kit::github::{ADMIN, Access, Method, Protection};
use countersign_kit::scenarios::{AUTO_MERGE, OnGitHub, Story};
use countersign_kit::{Run, WorkTree, manual};
use serde_json::Value;

use crate::sandbox;

const GATE: &str = ".github/workflows/countersign.yml";

fn set_up() -> WorkTree {
    let repo = sandbox().repo("shop");
    repo.countersign(&["init", "--uses", "acme/countersign@v1"])
        .exits(0);
    repo
}

fn hosted(policy: &str) -> Story<OnGitHub> {
    Story::new(&sandbox(), policy)
}

/// Each check that is not ok, as its level and topic. Every one of them must have a remedy.
#[track_caller]
fn faults(run: Run) -> Vec<String> {
    let report = run.json();
    let checks = report["checks"].as_array().unwrap().iter();
    let fault = |check: &Value| {
        assert!(check["remedy"].is_string(), "{check}");
        ["level", "topic"]
            .map(|key| check[key].as_str().unwrap())
            .join(" ")
    };
    checks
        .filter(|check| check["level"] != "ok")
        .map(fault)
        .collect()
}

#[test]
fn what_init_sets_up_is_healthy_and_no_forge_is_needed() {
    let json = ["doctor", "--format", "json"];
    assert_eq!(
        faults(set_up().countersign(&json).exits(0)),
        ["skipped token"]
    );
    assert_eq!(
        faults(sandbox().repo("plain").countersign(&json).exits(0)),
        ["warning hooks", "skipped workflow", "skipped token"]
    );
}

#[test]
fn a_policy_that_is_broken_uncommitted_or_weak_is_told_of() {
    let repo = set_up();
    let doctor = || repo.countersign(&["doctor"]);
    repo.write("countersign.toml", AUTO_MERGE);
    doctor().exits(0).says("is not the one in force");
    repo.commit("Require alice", &[("countersign.toml", AUTO_MERGE)]);
    repo.write(
        "countersign.toml",
        format!("\u{feff}{}", AUTO_MERGE.replace('\n', "\r\n")),
    );
    let run = doctor().exits(0).says("alice has no key");
    assert!(!run.stdout.contains("in force"), "{}", run.stdout);
    repo.commit(
        "Break it",
        &[("countersign.toml", "[merge]\natuo = true\n")],
    );
    doctor().exits(1).says("atuo").says("commit it to main");
}

#[test]
fn a_missing_hook_is_a_problem_that_its_remedy_mends() {
    let repo = set_up();
    std::fs::remove_file(repo.path(".git/hooks/pre-push")).unwrap();
    let run = repo.countersign(&["doctor"]).exits(1);
    run.says("pre-push hook is missing")
        .says("`countersign hooks install`");
    repo.countersign(&["hooks", "install"]).exits(0);
    repo.countersign(&["doctor"]).exits(0);
}

#[test]
fn each_fault_in_the_workflow_is_named() {
    let repo = set_up();
    let sound = repo.read(GATE);
    let checkout = "    steps:\n      - uses: actions/checkout@v5\n        with: {ref: \"${{ github.head_ref }}\"}\n";
    for (old, new, code, words) in [
        (
            "  status:\n",
            "  pull_request:\n",
            1,
            "can switch the gate off",
        ),
        ("    steps:\n", checkout, 1, "beside a token that can write"),
        ("Judge pull requests", "countersign", 1, "like the status"),
        (
            "statuses: write",
            "statuses: read",
            1,
            "add `statuses: write`",
        ),
        ("jobs:", "jobs: [", 1, "Mend the YAML"),
        ("acme/", "NO_HOME_YET/", 0, "is a placeholder"),
        (
            "Countersign wake",
            "Other",
            0,
            "not woken when a pull request",
        ),
        ("  schedule:\n    - cron:", "  #", 0, "has no schedule"),
        ("progress: false", "progress: true", 0, "do not take turns"),
        ("\n", "\r\n", 0, "countersign.yml runs the gate"),
        (
            "# Judges",
            "\u{feff}# Judges",
            0,
            "countersign.yml runs the gate",
        ),
    ] {
        assert!(sound.contains(old), "{old}");
        repo.commit("Edit the workflow", &[(GATE, &sound.replace(old, new))]);
        repo.countersign(&["doctor"]).exits(code).says(words);
    }
    repo.commit(
        "Add CI",
        &[(".github/workflows/ci.yaml", "name: Tests\non: [push]\n")],
    );
    repo.countersign(&["doctor"])
        .says("the workflow \"Tests\" ends");
}

#[test]
fn the_manuals_workflow_for_gitea_is_healthy() {
    let repo = sandbox().repo("shop");
    let workflow = &manual::blocks(include_str!("../../docs/gitea.md"), "yaml")[0];
    repo.commit("Add it", &[(".gitea/workflows/countersign.yml", workflow)]);
    repo.countersign(&["doctor"])
        .exits(0)
        .says("countersign.yml runs the gate");
}

#[test]
fn a_token_that_is_wrong_or_weak_is_told_what_it_needs() {
    let mut story = hosted("");
    let repo = story.host.repo.clone();
    let without = |scope: &str| {
        let all = [
            "contents:write",
            "pull-requests:write",
            "statuses:write",
            "checks:read",
            "actions:read",
        ];
        let all = all.map(|one| {
            if one.starts_with(scope) {
                one.replace("write", "read")
            } else {
                one.into()
            }
        });
        repo.workflow_token_with(&all.each_ref().map(String::as_str))
    };
    for (token, words) in [
        ("nonsense".into(), "does not know this token"),
        (
            story.host.github.token("stranger"),
            "hidden from this token",
        ),
        (repo.user("reader", Access::Read), "may not push"),
        (without("contents"), "Give it `contents: write`"),
        (without("statuses"), "Give it `statuses: write`"),
        (without("pull-requests"), "Give it `pull-requests: write`"),
        (
            repo.workflow_token_with(&["contents:write"]),
            "may not read all",
        ),
    ] {
        story.host.token = token;
        let run = story.run(&["doctor"]).exits(1).says(words);
        assert!(!run.text().contains(&story.host.token));
    }
}

#[test]
fn a_forge_that_was_named_and_cannot_be_asked_is_no_clean_bill() {
    let story = hosted("");
    story
        .run(&["doctor", "--repo", "widgets"])
        .exits(3)
        .says("owner/name");
    Run::of(story.command(&["doctor"]).env_remove("GITHUB_TOKEN"))
        .exits(3)
        .says("set GITHUB_TOKEN");
    story
        .host
        .github
        .intercept(|_, _| Some(countersign_kit::github::Fault::Status(400)));
    story.run(&["doctor"]).exits(3).says("could not be asked");
    story.run(&["doctor", "--local"]).exits(0);
}

#[test]
fn only_strict_protection_or_a_queue_closes_the_last_race() {
    let mut story = hosted("");
    let required = Protection::requiring(&["countersign"]);
    let classic = Protection {
        classic: true,
        strict: true,
        ..required.clone()
    };
    for (rules, words) in [
        (
            required.clone(),
            "Only strict protection or a queue closes that last race, and main has neither",
        ),
        (
            Protection {
                strict: true,
                ..required.clone()
            },
            "must be up to date",
        ),
        (
            Protection {
                merge_queue: true,
                ..required
            },
            "A merge queue tests",
        ),
        (classic, "is not shown whether"),
    ] {
        story.host.repo.protect("main", rules);
        story
            .run(&["doctor"])
            .exits(0)
            .says("main requires `countersign`")
            .says(words)
            .says("starts no checks");
    }
    story.host.token = story.host.github.token(ADMIN);
    story.run(&["doctor"]).says("must be up to date");
}

#[test]
fn a_merge_method_that_the_forge_forbids_is_a_problem() {
    let mut story = hosted(AUTO_MERGE);
    story.host.token = story.host.github.token(ADMIN);
    story.run(&["doctor"]).exits(0);
    story
        .host
        .repo
        .configure(|settings| settings.methods = vec![Method::Squash]);
    story.run(&["doctor"]).exits(1).says("one of [\"squash\"]");
}
