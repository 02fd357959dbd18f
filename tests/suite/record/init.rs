//! `init`: safe to repeat, and never over the user's own work.

use super::*;

const GATE: &str = ".github/workflows/countersign.yml";
const REVIEW: &str = ".github/workflows/countersign-review.yml";

fn init(repo: &WorkTree, args: &[&str]) -> Run {
    repo.countersign(&[&["init", "--format", "json"], args].concat())
}

fn states(run: &Run) -> String {
    let report = run.json();
    let files = report["files"].as_array().unwrap().iter();
    let states: Vec<_> = files.map(|file| file["state"].as_str().unwrap()).collect();
    states.join(" ")
}

#[test]
fn it_commits_its_own_files_once_and_gates_the_next_merge() {
    let repo = sandbox().repo("shop");
    repo.commit("Add CI", &[(".github/workflows/ci.yaml", "name: Tests\n")]);
    repo.commit_on(BRANCH, &[(FILE, "x\n")]);
    repo.write("staged.txt", "mine\n");
    repo.git(&["add", "staged.txt"]);
    let args = [
        "--reviewer",
        "claude",
        "--reviewer",
        "Codex",
        "--check",
        r#"test "a\b" != 'c'"#,
    ];
    assert_eq!(
        states(&init(&repo, &args).exits(0)),
        "created created created created"
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "A  staged.txt");
    assert!(repo.read(GATE).contains(r#""Tests""#));
    assert_eq!(
        verdict(&repo),
        "wait NO_EVIDENCE REVIEWER_MISSING REVIEWER_MISSING"
    );

    let tip = repo.rev("main");
    let again = init(&repo, &args).exits(0);
    assert_eq!(states(&again), "unchanged unchanged unchanged unchanged");
    assert!(!again.stdout.contains("once they are committed") && !again.stdout.contains("Add "));
    repo.git(&["commit", "-q", "-m", "Mine"]);
    assert_ne!(repo.try_git(&["merge", BRANCH]).code, 0);
    assert_eq!(repo.rev("main~"), tip);
}

#[test]
fn a_reviewer_is_added_after_every_byte_of_the_users_policy() {
    let policy = "\u{feff}# Ours\r\n[gate]\r\nblock_at   = 'low' # strict";
    let repo = project(policy);
    init(&repo, &["--uses", "acme/countersign@v1"]).exits(0);
    let run = init(&repo, &["--reviewer", "gemini"]).exits(0);
    assert_eq!(states(&run), "updated unchanged unchanged created");
    run.says("GEMINI_API_KEY");
    let added = repo
        .read("countersign.toml")
        .strip_prefix(policy)
        .unwrap()
        .to_owned();
    assert!(
        added.starts_with("\r\n\r\n[reviewers.gemini]\r\n")
            && added.ends_with("required = true\r\n")
    );
    assert!(repo.read(REVIEW).contains("uses: acme/countersign@v1"));
}

#[test]
fn an_edited_workflow_is_kept_and_new_line_ends_are_no_edit() {
    let repo = project("");
    init(&repo, &["--reviewer", "claude"]).exits(0);
    let edited = repo.read(GATE).replace("ubuntu-latest", "self-hosted");
    repo.commit(
        "Edit",
        &[
            (GATE, &edited),
            (REVIEW, &repo.read(REVIEW).replace('\n', "\r\n")),
        ],
    );
    let run = init(&repo, &["--reviewer", "codex"]).exits(0);
    assert_eq!(states(&run), "updated kept unchanged updated");
    assert_eq!(repo.read(GATE), edited);
    init(&repo, &["--force"]).exits(0);
    assert!(repo.read(GATE).contains("ubuntu-latest"));
}

#[test]
fn it_commits_neither_the_users_edits_nor_on_another_branch() {
    let repo = project("");
    let tips = || repo.git(&["for-each-ref"]);
    let before = tips();
    repo.write("countersign.toml", "# A draft\n");
    init(&repo, &["--reviewer", "claude"])
        .exits(0)
        .says("once they are committed on main");
    repo.git(&["checkout", "-q", "--force", BRANCH]);
    init(&repo, &["--reviewer", "codex"])
        .exits(0)
        .says("once they are committed on main");
    assert_eq!(tips(), before);
}

#[test]
fn each_part_can_be_left_out() {
    let repo = sandbox().repo("shop");
    repo.write("src/a", "");
    let below = repo.sandbox.dir("shop/src");
    init(&below, &["--no-workflows", "--no-hooks", "--no-commit"]).exits(0);
    assert_eq!(
        repo.git(&["status", "--porcelain"]),
        "?? countersign.toml\n?? src/"
    );
    assert!(!repo.path(".git/hooks").exists());
}

#[test]
fn it_can_make_a_repositorys_first_commit() {
    let repo = sandbox().dir("new");
    repo.git(&["init", "-q"]);
    init(&repo, &[]).exits(0);
    assert_eq!(repo.git(&["log", "--format=%s"]), "Set up Countersign");
}

#[test]
fn a_refusal_writes_nothing() {
    for (policy, args, words) in [
        ("[gate]\nblok_at = 'low'\n", &[][..], "countersign.toml:2:1"),
        (
            "reviewers = {}\n",
            &["--reviewer", "claude"],
            "add it yourself",
        ),
        (
            "",
            &["--reviewer", "claude", "--uses", "nowhere"],
            "names no action",
        ),
        ("", &["--reviewer", "vim"], "possible values"),
        ("", &["--base", "trunk"], "no branch trunk"),
    ] {
        let repo = project(policy);
        init(&repo, args).exits(3).says(words);
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
        assert!(!repo.path(".git/hooks").exists() && !repo.path(".github").exists());
    }
    init(&sandbox().dir("plain"), &[])
        .exits(3)
        .says("not in a git repository");
}

#[test]
fn what_the_workflows_need_is_said_once_there_is_a_remote() {
    let repo = project("");
    assert!(!init(&repo, &[]).exits(0).stdout.contains("--uses"));
    repo.git(&["remote", "add", "origin", "../origin.git"]);
    init(&repo, &[]).exits(0).says("--uses");
}
