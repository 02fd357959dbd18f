//! The harness update after a plain `git merge`.

use serde_json::Value;

use super::*;

const LOG: &str = ".EnjoyHarness/EVENT_LOG.md";

/// Each feature has a passing branch `agent/ID` from the present `main`.
fn add_features(repo: &WorkTree, ids: &[&str]) {
    for id in ids {
        add_passing(repo, &format!("agent/{id}"), &format!("{id}.py"));
    }
}

/// How often the committed log says that the feature is complete. The other two files agree.
#[track_caller]
fn completions(repo: &WorkTree, id: &str) -> usize {
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    let event = format!("FEATURE_COMPLETE | {id} |");
    let count = repo.read(LOG).matches(&event).count();
    let list: Value = serde_json::from_str(&repo.read(".EnjoyHarness/feature_list.json")).unwrap();
    let mut features = list["features"].as_array().unwrap().iter();
    let feature = features.find(|it| it["id"] == id).unwrap();
    assert_eq!(feature["passes"], count > 0, "{id}");
    let state = repo.read(".EnjoyHarness/GLOBAL_STATE.md");
    assert_eq!(state.contains(id), count == 0, "{id}");
    count
}

#[test]
fn every_way_to_merge_completes_the_feature_exactly_once() {
    let ids = ["F1", "F2", "F3", "F4", "F5", "F6", "F7", "F8"];
    let repo = sandbox().repo("shop");
    repo.add_harness(&ids);
    add_origin(&repo);
    repo.commit_on("agent/F8", &[(LOG, "# Event log\n\nF8 has started\n")]);
    add_features(&repo, &ids);
    install(&repo);
    let resolve = format!(
        "git merge agent/F8 && exit 9; sed '/^[<=>]/d' {LOG} > ../log; cp ../log {LOG}; \
         git commit -a --no-edit"
    );
    for (script, landed) in [
        ("git merge --ff-only agent/F1", &["F1"][..]),
        ("git merge --no-verify agent/F2", &["F2"]),
        ("git merge --squash agent/F3; git commit -m Squash", &["F3"]),
        ("git merge --no-commit agent/F4; git commit -m M", &["F4"]),
        ("git merge agent/F5 agent/F6", &["F5", "F6"]),
        ("git pull --no-rebase . agent/F7", &["F7"]),
        (&resolve, &["F8"]),
    ] {
        assert_eq!(completions(&repo, landed[0]), 0);
        let run = shell(&repo, script).exits(0);
        for id in landed {
            assert_eq!(completions(&repo, id), 1, "{script}: {}", run.text());
        }
    }
    let tip = repo.rev("main");
    let again = "git merge agent/F1 agent/F8; countersign land --all || true; git push";
    shell(&repo, again).exits(0);
    assert_eq!(repo.rev("main"), tip);
    assert_eq!(ids.map(|id| completions(&repo, id)), [1; 8]);
}

#[test]
fn a_merge_that_leaves_the_code_out_completes_nothing() {
    let repo = sandbox().repo("shop");
    repo.add_harness(&["F1"]);
    add_features(&repo, &["F1"]);
    install(&repo);
    shell(&repo, "git merge -s ours agent/F1").says("left out agent/F1's edit of F1.py");
    assert_eq!(completions(&repo, "F1"), 0);
    repo.countersign(&["land", "agent/F1"]).exits(0);
    assert_eq!(completions(&repo, "F1"), 1);
}

#[test]
fn the_update_waits_while_it_would_get_in_gits_way() {
    let repo = sandbox().repo("shop");
    repo.add_harness(&["F1", "F2"]);
    add_features(&repo, &["F1", "F2"]);
    repo.commit("Mine", &[("mine.md", "Mine\n")]);
    install(&repo);
    let rebases =
        "git rebase agent/F1; git rebase --force-rebase HEAD~; git commit --allow-empty -m A";
    shell(&repo, rebases).exits(0);
    assert_eq!(completions(&repo, "F1"), 1);

    let merge = format!("echo Mine >> {LOG}; git merge --autostash agent/F2");
    shell(&repo, &merge).exits(0).says("Applied autostash");
    repo.git(&["commit", "-am", "Log"]);
    assert_eq!(completions(&repo, "F2"), 1);
}

#[test]
fn a_feature_that_the_harness_refuses_is_foreseen_and_can_be_completed_later() {
    let (repo, state) = (sandbox().repo("shop"), ".EnjoyHarness/GLOBAL_STATE.md");
    repo.add_harness(&["F1"]);
    repo.commit("Forget it", &[(state, "active_subagents: []\n")]);
    add_features(&repo, &["F1"]);
    install(&repo);
    repo.countersign(&["status", "--format", "json"])
        .says("NOT_ACTIVE");
    shell(&repo, "git merge --no-ff agent/F1")
        .exits(0)
        .says("run `countersign land agent/F1`");
    repo.write(state, "active_subagents: [F1]\n");
    repo.countersign(&["land", "agent/F1"]).exits(0);
    assert_eq!(completions(&repo, "F1"), 1);
}

#[test]
fn without_a_harness_land_cleans_up_after_a_plain_merge() {
    let repo = project();
    shell(&repo, "git merge --no-ff agent/good").exits(0);
    repo.countersign(&["land", GOOD])
        .exits(0)
        .says("Clean-up: done");
}

#[test]
fn a_change_whose_checks_failed_when_merged_does_not_get_in_by_plain_git() {
    let repo = sandbox().repo("shop");
    let policy = "[checks]\ncommands = ['! ls F1.py F2.py']\n";
    repo.commit("Add the policy", &[("countersign.toml", policy)]);
    add_features(&repo, &["F1", "F2"]);
    install(&repo);
    repo.countersign(&["land", "--all"])
        .exits(1)
        .says("make the checks pass");
    repo.countersign(&["status", "--format", "json"])
        .says("MERGED_CHECK_FAILED");
    refused(&repo, "git merge agent/F2").says("The checks failed");
    shell(&repo, "git rm -q F1.py; git commit -qm Mend").exits(0);
    repo.countersign(&["land", "agent/F2"]).exits(0);
}

#[test]
fn a_squash_that_is_undone_completes_nothing_and_one_that_is_touched_up_does() {
    for (undo, expected) in [("git restore -SW .", 0), ("true", 1)] {
        let repo = sandbox().repo("shop");
        repo.commit("Start", &[("F1.py", "total = 0\n")]);
        repo.add_harness(&["F1"]);
        add_features(&repo, &["F1"]);
        install(&repo);
        let script =
            format!("git merge --squash agent/F1; {undo}; echo mine >> F1.py; git commit -am Mine");
        shell(&repo, &script).exits(0);
        assert_eq!(completions(&repo, "F1"), expected, "{undo}");
    }
}
