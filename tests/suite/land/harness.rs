//! The harness wherever and however it is kept.

use countersign_kit::GOOD_RESULT;
use countersign_kit::subagents::{LIST, LOG, STATE};

use super::*;

#[test]
fn an_ignored_harness_is_edited_in_place_and_never_committed() {
    let repo = sandbox().repo("shop");
    repo.add_harness(&["FEAT-1"]);
    repo.sh("git rm -qr --cached .EnjoyHarness; echo .EnjoyHarness >>.gitignore; git commit -qam Ignore");
    repo.finish("FEAT-1", &[("a.py", "")]);
    for _ in 0..2 {
        land(&repo, &["FEAT-1"]).exits(0);
    }
    assert!(repo.read(LIST).contains("true") && repo.read(STATE).contains("[]"));
    assert_eq!(repo.logged("FEATURE_COMPLETE"), 1);
    assert_eq!(repo.git(&["ls-tree", "main", ".EnjoyHarness"]), "");
    repo.assert_tidy();
}

#[test]
fn uncommitted_edits_are_kept_and_prevent_nothing() {
    let repo = project(&["FEAT-1"]);
    repo.finish("FEAT-1", &[(LOG, "# Event log\n\nfrom the branch\n")]);
    repo.write(STATE, "# State\n\nactive_subagents: [FEAT-1, FEAT-7]\n");
    repo.git(&["add", STATE]);
    repo.write(
        STATE,
        "# State\n\nactive_subagents: [FEAT-1, FEAT-7, FEAT-8]\n",
    );
    repo.write(LOG, "# Event log\n\nfrom the desk\n");
    land(&repo, &[ONE])
        .exits(0)
        .says("Still active: FEAT-7, FEAT-8");
    assert_eq!(
        [repo.logged("from the desk"), repo.logged("from the branch")],
        [1, 1]
    );
    repo.assert_landed(&["FEAT-1"]);
    repo.assert_tidy();
}

#[test]
fn a_change_that_is_no_feature_commits_none_of_those_edits() {
    let repo = project(&["FEAT-1"]);
    repo.commit_on("topic", &[(LOG, "# Event log\n\nfrom the branch\n")]);
    repo.write(LOG, "# Event log\n\nfrom the desk!!\n");
    land(&repo, &["topic"]).exits(0);
    assert_eq!(
        repo.rev(&format!("main:{LOG}")),
        repo.rev(&format!("topic:{LOG}"))
    );
    assert_eq!(
        [repo.logged("from the desk"), repo.logged("from the branch")],
        [1, 1]
    );
    assert_eq!(repo.sh("git status --porcelain"), format!(" M {LOG}\n"));
}

#[test]
fn what_branches_and_running_agents_append_to_the_log_all_stays() {
    let ids = ["A-1", "A-2", "A-3"];
    let repo = project(&ids);
    for id in ids {
        repo.finish(id, &[(LOG, &format!("# Event log\n\n{id} was here\n"))]);
    }
    add_hook(
        &repo,
        "reference-transaction",
        &format!("[ $1 != committed ] || echo meanwhile >>{LOG}"),
    );
    land(&repo, &["--all"]).exits(0);
    assert_eq!([repo.logged("was here"), repo.logged("meanwhile")], [3, 1]);
    assert_eq!(
        repo.sh(&format!("git show main:{LOG} | grep -c 'was here'")),
        "3\n"
    );
    repo.assert_landed(&ids);
}

#[test]
fn evidence_that_the_branch_committed_leaves_the_tree() {
    let repo = project(&["FEAT-1"]);
    repo.sh("rm -r .subharness");
    repo.commit_on(ONE, &[(".subharness/FEAT-1/RESULT.md", GOOD_RESULT)]);
    land(&repo, &[ONE]).exits(0);
    assert_eq!(repo.git(&["ls-tree", "main", ".subharness"]), "");
    repo.assert_landed(&["FEAT-1"]);
}

#[test]
fn another_layout_has_a_schema_a_status_file_and_no_state() {
    let repo = sandbox().repo("shop");
    let policy = "[harness]\nfeature_list = 'prd.json'\nstate = ''\nevent_log = 'progress.txt'\n\
        subagents = 'agents'\nschema = 'schema.json'\nstatus_file = 'STATUS.md'\n";
    let list = r#"{"userStories": [{"id": "US-1", "passes": false}]}"#;
    repo.commit(
        "Plan",
        &[
            ("countersign.toml", policy),
            ("prd.json", list),
            ("schema.json", "{}"),
            (".gitignore", "agents\n"),
        ],
    );
    repo.commit_on("agent/US-1", &[("a.py", "")]);
    repo.write("agents/US-1/RESULT.md", GOOD_RESULT);
    refused(&repo, &["US-1"], 2, "NOT_FINISHED");
    repo.write("progress.txt", "");
    repo.write("agents/US-1/STATUS.md", "status: COMPLETED\nclean: false\n");
    land(&repo, &["US-1"]).exits(1).says("NOT_CLEAN");
    repo.write("agents/US-1/STATUS.md", "status: COMPLETED\nclean: true\n");
    repo.write("schema.json", r#"{"required": ["project"]}"#);
    land(&repo, &["US-1"])
        .exits(1)
        .says("JSON_VALIDATION_FAILED");
    repo.write("schema.json", "{}");
    land(&repo, &["US-1"]).exits(0);
    assert_eq!(
        repo.git(&["show", "main:prd.json"]),
        list.replace("false", "true")
    );
    assert_eq!(
        repo.read("progress.txt")
            .matches("FEATURE_COMPLETE")
            .count(),
        1
    );
    repo.sh("test ! -e agents/US-1; test ! -e .EnjoyHarness");
}

#[test]
fn an_entry_without_an_id_is_named_by_its_text() {
    let repo = project(&["FEAT-1"]);
    let list = r#"[{"description": "Export", "passes": false}, {"description": "Import", "passes": false}]"#;
    repo.write(LIST, list);
    refused(&repo, &[ONE], 1, "FEATURE_NOT_FOUND");
    land(&repo, &[ONE, "--feature", "Export"]).exits(0);
    assert_eq!(repo.read(LIST), list.replacen("false", "true", 1));
}

#[test]
fn the_base_need_not_be_checked_out_here_or_at_all() {
    let repo = project(&["FEAT-1", "FEAT-2"]);
    repo.sh("git switch -qc topic");
    land(&repo, &[ONE]).exits(0);
    assert_eq!(repo.sh("git status --porcelain; ls"), "README.md\n");
    repo.sh("git worktree add -q ../base main; mv .subharness ../base");
    land(&repo, &["FEAT-2"]).exits(0);
    let base = repo.sandbox.dir("base");
    base.assert_landed(&["FEAT-1", "FEAT-2"]);
    assert_eq!(base.git(&["status", "--porcelain"]), "");
}
