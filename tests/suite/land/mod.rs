//! `land`, on real repositories.

mod batches;
mod cleanup;
mod events;
mod harness;
mod histories;
mod one;
mod repositories;
#[cfg(unix)]
mod stopped;
mod user_work;

use countersign_kit::{Run, WorkTree};

use crate::sandbox;

const ONE: &str = "agent/FEAT-1";

fn project(ids: &[&str]) -> WorkTree {
    sandbox().finished(ids)
}

fn land(repo: &WorkTree, args: &[&str]) -> Run {
    repo.countersign(&[&["land"], args].concat())
}

fn set_policy(repo: &WorkTree, policy: &str) {
    repo.commit("Set the policy", &[("countersign.toml", policy)]);
}

fn add_hook(repo: &WorkTree, name: &str, script: &str) {
    repo.write(
        &format!(".git/hooks/{name}"),
        format!("#!/bin/sh\n{script}\n"),
    );
    repo.sh(&format!("chmod +x .git/hooks/{name}"));
}

/// Each change's id with its outcome, or with the code of its refusal.
fn outcomes(repo: &WorkTree, args: &[&str]) -> String {
    let report = land(repo, &[args, &["--format", "json"]].concat()).json();
    let changes = report["changes"].as_array().unwrap().iter().map(|change| {
        let outcome = change["reasons"][0]["code"]
            .as_str()
            .or(change["outcome"].as_str());
        format!("{} {}", change["id"].as_str().unwrap(), outcome.unwrap())
    });
    changes.collect::<Vec<_>>().join(", ")
}

/// The refs, the index, and every file but the event log.
fn everything(repo: &WorkTree) -> String {
    repo.sh("git for-each-ref; git ls-files --stage; \
        find . -name .git -prune -o -type f ! -name EVENT_LOG.md -exec cksum {} + | sort")
}

/// `land` exits so and names the code, and nothing but the event log changes.
#[track_caller]
fn refused(repo: &WorkTree, args: &[&str], exit: i32, code: &str) -> Run {
    let before = everything(repo);
    let run = land(repo, args).exits(exit).says(code);
    assert_eq!(everything(repo), before);
    run
}
