//! The hooks beside the real hook managers, and their script under shellcheck and other shells.

use countersign_kit::{Run, Sandbox, WorkTree};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const INSTALL: &str = "countersign hooks install";
const REFUSAL: &str = "main has not moved";

const PRE_COMMIT_CONFIG: &str = "\
default_install_hook_types: [pre-commit, pre-push, post-merge, post-commit]
repos:
  - repo: local
    hooks:
      - id: theirs
        name: theirs
        entry: sh -c 'echo ran >> ../theirs.log'
        language: system
        stages: [pre-push]
        pass_filenames: false
        always_run: true
";

const LEFTHOOK_CONFIG: &str = "\
pre-commit:
  jobs: [{run: 'true'}]
post-merge:
  jobs: [{run: 'true'}]
pre-push:
  jobs: [{run: echo ran >> ../theirs.log}]
";

fn shell(repo: &WorkTree, script: &str) -> Run {
    Run::of(repo.command("sh").args(["-ec", script]))
}

/// With an origin, a passing feature and an unreviewed branch.
fn project(sandbox: &Sandbox, settings: &str, text: &str) -> WorkTree {
    let repo = sandbox.repo("shop");
    repo.add_harness(&["FEAT-1"]);
    repo.commit("Add the settings", &[(settings, text)]);
    let origin = "git init -q --bare ../origin.git; git remote add origin ../origin.git; \
                  git push -qu origin main";
    shell(&repo, origin).exits(0);
    repo.commit_on("agent/unreviewed", &[("pay.py", "charge()\n")]);
    repo.commit_on("agent/FEAT-1", &[("cart.py", "total = 1\n")]);
    repo.record("agent/FEAT-1", "alpha").attach("agent/FEAT-1");
    repo
}

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_countersign"))
}

#[track_caller]
fn their_hook_runs_once_for_a_push(repo: &WorkTree) {
    let script = "rm -f ../theirs.log; echo 1 >> a; git add a; git commit -m More; git push";
    shell(repo, script).exits(0);
    assert_eq!(repo.read("../theirs.log"), "ran\n");
}

#[track_caller]
fn both_work(repo: &WorkTree) {
    their_hook_runs_once_for_a_push(repo);
    let before = repo.rev("main");
    shell(repo, "git merge agent/unreviewed").says(REFUSAL);
    shell(repo, "git push -f origin agent/unreviewed:main").says(REFUSAL);
    assert_eq!(repo.rev("main"), before);
    assert_eq!(repo.sandbox.dir("origin.git").rev("main"), before);
    repo.git(&["merge", "agent/FEAT-1"]);
    let log = repo.read(".EnjoyHarness/EVENT_LOG.md");
    assert_eq!(log.matches("FEATURE_COMPLETE").count(), 1);

    shell(repo, "countersign hooks uninstall").exits(0);
    their_hook_runs_once_for_a_push(repo);
    let traces = "grep -ril countersign .git/hooks .git/config; ls -a .git | grep kept";
    assert_eq!(shell(repo, &format!("set +e; {traces}")).stdout, "");
}

fn works_in_any_order(manager: &str, settings: &str, text: &str) {
    let theirs = format!("{manager} install");
    for order in [
        format!("{theirs}; {INSTALL}"),
        format!("{INSTALL}; {theirs}"),
        format!("{theirs}; {INSTALL}; {theirs} -f"),
    ] {
        let repo = project(&sandbox(), settings, text);
        shell(&repo, &order).exits(0);
        both_work(&repo);
    }
}

#[test]
fn beside_pre_commit() {
    works_in_any_order("pre-commit", ".pre-commit-config.yaml", PRE_COMMIT_CONFIG);
}

#[test]
fn beside_prek() {
    works_in_any_order("prek", ".pre-commit-config.yaml", PRE_COMMIT_CONFIG);
}

#[test]
fn beside_lefthook() {
    works_in_any_order("lefthook", "lefthook.yml", LEFTHOOK_CONFIG);
}

#[test]
fn after_lefthook_has_synced_by_itself() {
    let repo = project(&sandbox(), "lefthook.yml", LEFTHOOK_CONFIG);
    // Lefthook notices an edit by the file's time, in whole seconds.
    let edit = "echo 'post-commit: {jobs: [{run: pwd}]}' >> lefthook.yml; \
                touch -t 209901010000 lefthook.yml; git commit -am Edit";
    let run = shell(&repo, &format!("lefthook install; {INSTALL}; {edit}"));
    run.exits(0).says("sync hooks").says("Now both run");
    both_work(&repo);
}

#[test]
fn the_manifest_stops_a_merge_and_installs_the_rest() {
    for manager in ["pre-commit", "prek"] {
        let sandbox = sandbox();
        let source = sandbox.repo("countersign");
        let manifest = include_str!("../../.pre-commit-hooks.yaml");
        source.commit("Add the manifest", &[(".pre-commit-hooks.yaml", manifest)]);
        let settings = format!(
            "default_install_hook_types: [pre-commit, pre-merge-commit]\n\
             repos: [{{repo: '{}', rev: '{}', hooks: [id: countersign, id: countersign-install]}}]\n",
            source.root.display(),
            source.rev("HEAD"),
        );
        let repo = project(&sandbox, ".pre-commit-config.yaml", &settings);
        shell(&repo, &format!("{manager} install")).exits(0);
        let merge = shell(&repo, "git merge --no-ff agent/unreviewed").exits(1);
        merge.says("NO_EVIDENCE").says("git merge --abort");
        repo.git(&["merge", "--abort"]);
        repo.commit("Mine", &[("mine.md", "Mine\n")]);
        shell(&repo, "git reset --soft agent/unreviewed").says(REFUSAL);
    }
}

/// `sh` is dash on Debian, and bash on macOS and in Git for Windows.
#[test]
fn the_script_is_clean_and_runs_under_bash_too() {
    let repo = project(&sandbox(), "notes.md", "Notes\n");
    shell(&repo, &format!("shellcheck '{ROOT}/hooks/hook.sh'")).exits(0);
    let under_bash = "sed -i '1s|.*|#!/bin/bash --posix|' .git/hooks/*";
    shell(&repo, &format!("{INSTALL}; {under_bash}")).exits(0);
    shell(&repo, "git merge agent/unreviewed").says(REFUSAL);
    shell(&repo, "git push origin agent/unreviewed:main").says(REFUSAL);
    let ordinary = shell(&repo, "git commit -qm One --allow-empty; git push -q");
    assert_eq!(ordinary.exits(0).stderr, "");
}
