//! Keys, and where a record goes.

use super::*;

fn keyed() -> WorkTree {
    let keys = sandbox();
    let table = |name| {
        let key = keys.key(name).public;
        format!(
            "[reviewers.{name}]\nrequired = true\nkey = '{key}'\ncommand = '''touch ~/{name}; {CLEAN} '''\n"
        )
    };
    project(&["ada", "bo"].map(table).concat())
}

#[test]
fn each_key_records_for_its_own_reviewer() {
    let repo = keyed();
    let (ada, bo) = (repo.sandbox.key("ada"), repo.sandbox.key("bo"));
    let run = record(&repo, &["--sign", &ada.path]).exits(2);
    assert!(
        change(&run)["left_out"][0]
            .as_str()
            .unwrap()
            .contains("key of bo")
    );
    assert_eq!(verdict(&repo), "wait REVIEWER_MISSING");
    let mut command = repo.countersign_command(&["record", "--all"]);
    Run::of(command.env("COUNTERSIGN_SIGNING_KEY", repo.read(&bo.path))).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn the_wrong_key_is_refused_before_the_review_is_paid_for() {
    let repo = keyed();
    let bo = repo.sandbox.key("bo");
    record(&repo, &["--reviewer", "ada"])
        .exits(3)
        .says("--sign");
    record(&repo, &["--reviewer", "ada", "--sign", &bo.path])
        .exits(3)
        .says("key of ada");
    record(&repo, &["--reviewer", "ada", "--sign", "README.md"])
        .exits(3)
        .says("not an OpenSSH key");
    let other = ["--reviewer", "cy", "--command", CLEAN, "--sign", &bo.path];
    record(&repo, &other)
        .exits(3)
        .says("the key of bo, not of cy");
    assert!(!repo.path("../home/ada").exists() && !has_evidence(&repo));
}

#[test]
fn output_writes_signed_files_and_attaches_nothing() {
    let repo = keyed();
    for name in ["ada", "bo"] {
        let key = repo.sandbox.key(name);
        record(
            &repo,
            &[
                "--reviewer",
                name,
                "--sign",
                &key.path,
                "--output",
                "../out",
            ],
        )
        .exits(0);
    }
    assert!(!has_evidence(&repo));
    let attach = format!("countersign attach ../out/*.json --branch {BRANCH}");
    Run::of(repo.command("sh").args(["-c", &attach])).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn a_push_that_fails_can_be_repeated_without_a_second_review() {
    let repo = project("");
    repo.git(&["remote", "add", "origin", "../origin.git"]);
    let command = format!("echo >> ~/reviews; {CLEAN}");
    review(&repo, &command, &["--push"])
        .exits(3)
        .says("attached here, but not pushed");
    repo.git(&["init", "-q", "--bare", "../origin.git"]);
    review(&repo, &command, &["--push", "--if-due"]).exits(0);
    assert!(
        repo.git(&["ls-remote", "origin"])
            .contains("refs/countersign/open/")
    );
    assert_eq!(repo.read("../home/reviews"), "\n");
}

#[test]
fn a_partial_or_bare_clone_will_do() {
    let repo = project("");
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let address = format!("file://{}", repo.root.display());
    repo.git(&[
        "clone",
        "-q",
        "--bare",
        "--filter=blob:none",
        &address,
        "../bare.git",
    ]);
    let check = "test -f README.md && git diff main HEAD | grep -q total";
    review(&repo.sandbox.dir("bare.git"), CLEAN, &["--check", check]).exits(0);
}
