//! Repositories of every make.

use super::*;

fn made_by(init: &str, name: &str) -> WorkTree {
    let repo = sandbox().dir(name);
    repo.sh(init);
    repo.add_harness(&["FEAT-1"]);
    repo.finish(
        "FEAT-1",
        &[("src/FEAT-1.py", ""), ("文档/说 明.md", "你好\n")],
    );
    repo.commit("Move on", &[("other/file", "other\n")]);
    repo
}

fn lands(repo: &WorkTree) {
    land(repo, &["FEAT-1"]).exits(0);
    repo.assert_landed(&["FEAT-1"]);
    repo.assert_tidy();
}

#[test]
fn every_format_of_objects_refs_and_index() {
    let has_reftable = sandbox()
        .dir("new")
        .try_git(&["init", "--ref-format=reftable"])
        .code
        == 0;
    let inits = [
        "git init --object-format=sha256",
        "git init; git config core.splitIndex true",
        "git init; git config feature.manyFiles true",
        "git init; git config core.autocrlf true",
    ];
    for init in inits
        .into_iter()
        .chain(has_reftable.then_some("git init --ref-format=reftable"))
    {
        let repo = made_by(init, "我的 项目");
        lands(&repo);
        assert_eq!(repo.read("文档/说 明.md").trim(), "你好");
    }
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    let repo = made_by("git init", "shop");
    repo.sh("git config advice.sparseIndexExpanded false
        git sparse-checkout set --sparse-index src .EnjoyHarness .subharness");
    lands(&repo);
    assert_eq!(repo.sh("ls; ls src"), "src\nFEAT-1.py\n");
}

fn cloned(options: &str) -> WorkTree {
    let origin = made_by("git init; git config uploadpack.allowFilter true", "origin");
    origin.sh(&format!(
        "git clone -q {options} \"file://$PWD\" ../clone; cp -R .subharness ../clone"
    ));
    origin.sandbox.dir("clone")
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    lands(&cloned("--filter=blob:none"));
}

#[test]
fn a_shallow_clone_names_the_cause_or_works() {
    let repo = cloned("--depth=1 --no-single-branch");
    refused(&repo, &["FEAT-1"], 3, "git fetch --unshallow");
    repo.git(&["fetch", "-q", "--deepen=1"]);
    lands(&repo);
}

#[test]
fn a_bare_repository_has_only_its_branch_to_move() {
    let repo = made_by("git init", "shop");
    repo.record(ONE, "ada").attach(ONE);
    repo.sh("git clone -q --mirror . ../bare.git");
    let bare = repo.sandbox.dir("bare.git");
    land(&bare, &["--all"]).exits(0);
    assert!(
        bare.git(&["show", "main:.EnjoyHarness/feature_list.json"])
            .contains("true")
    );
}

#[test]
fn a_run_from_a_subfolder_is_the_same() {
    let repo = made_by("git init", "shop");
    land(&repo.sandbox.dir("shop/other"), &[ONE]).exits(0);
    repo.assert_landed(&["FEAT-1"]);
    repo.assert_tidy();
}
