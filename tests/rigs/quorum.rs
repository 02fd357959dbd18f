//! The manual's quorum page, with OpenSSH and stand-ins for the agents.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use countersign_kit::manual::blocks;
use countersign_kit::{Run, Sandbox, WorkTree};
use serde_json::json;

const BRANCH: &str = "agent/FEAT-001";

fn project() -> WorkTree {
    let repo = Sandbox::new(env!("CARGO_BIN_EXE_countersign")).repo("shop");
    repo.commit_on(BRANCH, &[("cart.py", "total = 1\n")]);
    repo
}

fn stand_in(repo: &WorkTree, name: &str, script: &str) {
    let bin = repo.sandbox.dir("bin");
    bin.write(name, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(bin.path(name), Permissions::from_mode(0o755)).unwrap();
}

fn shell(repo: &WorkTree, script: &str) -> Run {
    let script = format!("PATH=$PWD/../bin:$PATH\n{script}");
    Run::of(repo.command("sh").args(["-ec", &script]))
}

#[test]
fn the_page_sets_up_a_roster_passes_a_change_and_verifies_its_ballots() {
    let repo = project();
    let claude = json!({
        "type": "result",
        "subtype": "success",
        "structured_output": {"findings": []},
        "modelUsage": {"claude-sonnet-4-5": {"provider": "firstParty", "inputTokens": 9, "outputTokens": 9}},
    });
    let opencode = json!({"info": {}, "messages": [{
        "info": {"role": "assistant", "providerID": "openai", "modelID": "gpt-5", "finish": "stop"},
        "parts": [{"type": "text", "text": "{\"findings\": []}"}],
    }]});
    let started = json!({"sessionID": "ses_1"});
    stand_in(&repo, "claude", &format!("printf %s '{claude}'"));
    stand_in(
        &repo,
        "opencode",
        &format!("case $1 in run) echo '{started}' ;; *) printf %s '{opencode}' ;; esac"),
    );
    stand_in(&repo, "make", "true");

    let page = blocks(include_str!("../../docs/quorum.md"), "sh").concat();
    shell(&repo, &page)
        .exits(0)
        .says("Good \"countersign\" signature for claude")
        .says("Good \"countersign\" signature for gpt");
    let report = repo
        .countersign(&["check", BRANCH, "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(report["quorum"]["approvals"], 2);
}

#[test]
fn each_kind_of_key_signs_from_its_file_from_the_agent_and_through_ssh_keygen() {
    for kind in ["ed25519", "ecdsa", "rsa"] {
        for (way, sign) in [
            ("file", "countersign attach \"$record\" --sign ../key"),
            (
                "agent",
                "ssh-agent sh -ec 'ssh-add -q ../key; rm ../key; countersign attach \"$0\" --sign ../key.pub' \"$record\"",
            ),
            (
                "ssh-keygen",
                "ssh-keygen -Y sign -n countersign -f ../key \"$record\"; countersign attach \"$record\"",
            ),
        ] {
            let repo = project();
            shell(&repo, &format!("ssh-keygen -q -t {kind} -N '' -f ../key")).exits(0);
            let policy = format!(
                "[reviewers.ada]\nrequired = true\nkey = '{}'\n",
                repo.read("../key.pub").trim()
            );
            repo.commit("Add the policy", &[("countersign.toml", &policy)]);
            let record = repo.record(BRANCH, "ada").save();
            repo.git(&["switch", "-q", BRANCH]);
            shell(&repo, &format!("record={record}\n{sign}")).exits(0);
            let check = repo.countersign(&["check"]);
            assert_eq!(check.code, 0, "{kind} by {way}: {}", check.text());
        }
    }
}
