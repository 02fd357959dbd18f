//! The script by itself: with no program to start, or with no reason to start it.

use std::{env, fs};

use super::*;

/// Runs with a `PATH` on which there is no `countersign`.
fn bare_path(script: &str) -> String {
    let path = env::var_os("PATH").unwrap();
    let others = env::split_paths(&path).filter(|dir| !dir.join("countersign").exists());
    let path = env::join_paths(others).unwrap();
    format!("PATH='{}'; {script}", path.display())
}

#[test]
fn the_program_that_installed_the_hooks_need_not_be_on_the_path() {
    refused(&project(), &bare_path("git merge agent/bad")).says(FINDING);
}

#[test]
fn with_no_program_only_gated_work_is_refused() {
    let repo = sandbox().repo("shop");
    repo.add_harness(&["FEAT-1"]);
    let origin = add_origin(&repo);
    add_changes(&repo);
    add_passing(&repo, "fix/reviewed", "fix.py");
    repo.commit_on("FEAT-1-branch", &[("feature.py", "1\n")]);
    repo.commit_on("notes", &[("notes.md", "Notes\n")]);
    install(&repo);
    repo.git(&["config", "countersign.hooks.program", "gone"]);

    for script in [
        "git merge agent/good",
        "git merge --squash fix/reviewed",
        "git merge --no-ff FEAT-1-branch",
        "git update-ref refs/heads/main agent/bad",
        "git push origin agent/bad:main",
    ] {
        refused(&repo, &bare_path(script)).says("the countersign program is missing");
    }
    repo.git(&["push", "-q", "origin", BAD]);
    origin.git(&["update-ref", "refs/heads/main", BAD]);
    let ordinary = "git commit -q --allow-empty -m One; git merge -q notes; git gc -q; \
                    git pull -q --no-rebase; git push -q; \
                    git switch -q notes; git merge -q agent/good; git switch -q main";
    assert_eq!(shell(&repo, &bare_path(ordinary)).exits(0).stderr, "");

    repo.commit(
        "Try it out",
        &[("countersign.toml", "[gate]\nreport_only = true\n")],
    );
    shell(&repo, &bare_path("git merge agent/good")).exits(0);
}

#[test]
fn work_on_another_branch_never_starts_the_program() {
    let repo = project();
    let spy = repo.sandbox.dir("spy");
    spy.write("countersign", "#!/bin/sh\necho \"$2\" >> \"$0.log\"\n");
    shell(&spy, "chmod +x countersign").exits(0);
    let spied = |script| shell(&repo, &format!("PATH=$PWD/../spy:$PATH; {script}")).exits(0);
    spied("git switch -q agent/good; git commit --allow-empty -m One; git tag v1; git reset HEAD~");
    assert!(!fs::exists(spy.path("countersign.log")).unwrap());
    spied("git switch -q main; git commit --allow-empty -m Two");
    assert_eq!(spy.read("countersign.log"), "reference-transaction\n");
}
