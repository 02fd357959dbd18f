//! `pre-receive`, with a client that skips its own hooks.

use super::*;

const EVIDENCE: &str = "'refs/countersign/*:refs/countersign/*'";

fn client_and_server() -> (WorkTree, WorkTree) {
    let repo = sandbox().repo("shop");
    add_changes(&repo);
    let server = repo.sandbox.dir("origin.git");
    server.git(&["init", "-q", "--bare", "--template="]);
    install(&server).says("pre-receive");
    repo.git(&["remote", "add", "origin", "../origin.git"]);
    repo.git(&["push", "-q", "-u", "origin", "main"]);
    (repo, server)
}

#[test]
fn a_blocked_change_is_refused_however_it_was_merged() {
    let (repo, server) = client_and_server();
    let start = repo.rev("main");
    let together = format!("git push origin agent/bad:main {EVIDENCE}");
    refused(&repo, &together).says(FINDING);
    shell(&repo, &format!("git push origin agent/bad {EVIDENCE}")).exits(0);
    for merge in [
        "agent/bad",
        "--no-ff -m Tidy agent/bad",
        "--no-ff -m Tidy agent/bad~1",
        "agent/good agent/bad",
        "--squash agent/bad; git commit --no-edit",
    ] {
        shell(&repo, &format!("git merge {merge}")).exits(0);
        repo.commit("On top", &[("top.md", "Top\n")]);
        refused(&repo, "git push --no-verify origin main").says(FINDING);
        assert_eq!(server.rev("main"), start);
        repo.git(&["reset", "-q", "--hard", &start]);
    }
}

#[test]
fn landed_changes_are_accepted_once_their_evidence_comes_along() {
    let (repo, server) = client_and_server();
    install(&repo);
    repo.git(&["merge", "--no-ff", GOOD]);
    for name in ["second", "third"] {
        add_passing(&repo, &format!("agent/{name}"), name);
    }
    repo.git(&["merge", "agent/second"]);
    repo.git(&["merge", "agent/third"]);
    let run = refused(&repo, "git push origin main").says("Waiting");
    let (_, advice) = run.stderr.split_once("along, run: ").unwrap();
    shell(&repo, advice.lines().next().unwrap()).exits(0);
    assert_eq!(server.rev("main"), repo.rev("main"));
}

#[test]
fn the_bases_own_commits_pass_though_an_agent_started_from_them() {
    let (repo, server) = client_and_server();
    repo.commit("Mine", &[("mine.md", "Mine\n")]);
    repo.commit_on("agent/next", &[("next.py", "1\n")]);
    repo.git(&["push", "-q", "origin", "agent/next"]);
    repo.git(&["push", "-q", "origin", "main"]);
    assert_eq!(server.rev("main"), repo.rev("main"));
}
