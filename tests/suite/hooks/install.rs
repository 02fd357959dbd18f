//! Installing and removing the hooks, beside those that a user has.

use countersign_kit::manual;

use super::*;

/// Every name, link, mode and byte that an installation could touch.
fn everything(repo: &WorkTree) -> String {
    let script = "find . | grep -Ev '^./.git/(objects|logs|refs|index|ORIG_HEAD)' | sort | \
        while read -r it; do echo \"$it\"; [ ! -x \"$it\" ] || echo runs; \
        if [ -L \"$it\" ]; then readlink \"$it\"; elif [ -f \"$it\" ]; then cat \"$it\"; fi; done";
    shell(repo, script).exits(0).stdout
}

fn add_hook(repo: &WorkTree, path: &str, body: &str) {
    repo.write(path, format!("#!/bin/sh\n{body}\n"));
    shell(repo, &format!("chmod +x {path}")).exits(0);
}

#[test]
fn uninstalling_leaves_no_trace() {
    for setup in [
        "git branch -m stable",
        "git init -q; cp .git/config .git/hooks/pre-push; ln -s ../../README.md .git/hooks/post-merge",
        "git config core.hooksPath .githooks/",
        "git config countersign.base main; mkdir .git/hooks",
    ] {
        let repo = sandbox().repo("shop");
        shell(&repo, setup).exits(0);
        let before = everything(&repo);
        install(&repo);
        let installed = everything(&repo);
        assert_ne!(installed, before);
        install(&repo);
        assert_eq!(everything(&repo), installed, "{setup}");
        for words in ["Removed", "no Countersign hooks"] {
            repo.countersign(&["hooks", "uninstall"])
                .exits(0)
                .says(words);
            assert_eq!(everything(&repo), before, "{setup}");
        }
    }
}

#[test]
fn a_hook_that_was_there_still_gets_its_name_input_and_say() {
    let repo = sandbox().repo("shop");
    add_origin(&repo);
    add_changes(&repo);
    // As husky's do, it finds the real work by its own name and place.
    add_hook(
        &repo,
        ".git/hooks/pre-push",
        r#". "$(dirname "$0")/shared""#,
    );
    let shared = r#"echo "${0##*/} $1 $(wc -l)"; [ ! -e "${0%/*}/../closed" ]"#;
    repo.write(".git/hooks/shared", shared);
    add_hook(
        &repo,
        ".git/hooks/reference-transaction",
        "echo $1 $(cat) >> .git/seen",
    );
    install(&repo).says("still run: reference-transaction, pre-push");

    let many = "for n in 1 2 3 4 5 6; do git tag v$n; done; git push --tags origin agent/good:main";
    let push = shell(&repo, many).exits(0);
    let words: Vec<_> = push.stdout.split_whitespace().collect();
    assert_eq!(words, ["pre-push", "origin", "7"]);
    let (zero, tip) = ("0".repeat(40), repo.rev("main"));
    assert!(
        repo.read(".git/seen")
            .contains(&format!("committed {zero} {tip} refs/tags/v1\n"))
    );
    refused(&repo, "git merge agent/bad").says(FINDING);
    repo.write(".git/closed", "");
    refused(&repo, "git push origin agent/good");
}

#[test]
fn a_hook_written_over_ours_loses_nothing() {
    let repo = sandbox().repo("shop");
    add_hook(&repo, ".git/hooks/post-commit", "echo first");
    install(&repo);
    add_hook(&repo, ".git/hooks/post-commit", "echo second");
    let commit = repo.try_git(&["commit", "-q", "--allow-empty", "-m", "One"]);
    assert!(
        commit.stderr.ends_with("Now both run.\nsecond\n"),
        "{commit:?}"
    );
    repo.countersign(&["hooks", "uninstall"]).exits(0);
    assert!(repo.read(".git/hooks/post-commit").contains("second"));
    assert!(
        repo.read(".git/hooks/post-commit.replaced-1")
            .contains("first")
    );
}

#[test]
fn the_hooks_go_where_core_hooks_path_says() {
    let repo = sandbox().repo("shop");
    add_changes(&repo);
    repo.git(&["config", "core.hooksPath", ".githooks"]);
    install(&repo.sandbox.dir("shop/src")).says("Commit them");
    refused(&repo, "git merge agent/bad").says(FINDING);
    shell(&repo, "git add .githooks; git commit -m Hooks").exits(0);
    assert!(!install(&repo).stdout.contains("Commit them"));

    repo.git(&["config", "core.hooksPath", "/dev/null"]);
    repo.countersign(&["hooks", "install"])
        .exits(3)
        .says("no folder");
}

#[test]
fn a_folder_that_all_repositories_use_is_changed_only_on_request() {
    let repo = sandbox().repo("shop");
    add_changes(&repo);
    repo.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
    repo.countersign(&["hooks", "install"])
        .exits(3)
        .says("--shared");
    assert!(!repo.sandbox.path("home/hooks").exists());
    let run = repo.countersign(&["hooks", "install", "--shared", "--format", "json"]);
    assert_eq!(run.exits(0).json()["base"], "main");
    let elsewhere =
        "cd ..; git clone -q shop copy; git init -q new; cd new; git commit -qm One --allow-empty";
    assert_eq!(shell(&repo, elsewhere).exits(0).stderr, "");
    refused(&repo, "git merge agent/bad").says(FINDING);
}

#[test]
fn a_named_base_is_guarded_in_place_of_the_usual_one() {
    let repo = project();
    repo.countersign(&["hooks", "install", "--base", "next"])
        .exits(3)
        .says("no branch next");
    repo.git(&["branch", "next"]);
    repo.countersign(&["hooks", "install", "--base", "next"])
        .exits(0);
    refused(&repo, "git branch -f next agent/bad").says("next has not moved");
    repo.git(&["merge", BAD]);
}

#[test]
fn the_manuals_recipe_runs() {
    let repo = sandbox().repo("shop");
    repo.commit_on("agent/FEAT-001", &[("cart.py", "total = 1\n")]);
    let page = include_str!("../../../docs/hooks.md");
    let run = refused(&repo, &manual::blocks(page, "sh")[0]);
    // Commit ids differ from run to run.
    let shown = &manual::blocks(page, "text")[0];
    for line in shown.lines().filter(|line| !line.contains(" into main")) {
        assert!(run.stderr.contains(line), "{line}\n{}", run.stderr);
    }
}
