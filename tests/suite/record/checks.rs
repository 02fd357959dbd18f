//! Checks keep their true exit codes, and only a passing run clears a failed one.

use super::*;

#[test]
fn exit_codes_and_logs_are_the_true_ones() {
    let repo = project("[checks]\ncommands = ['true']\n");
    let checks = [
        "--check",
        "echo 3 failed >&2; exit 7",
        "--check",
        "true",
        "--check",
        "no-such-tool",
    ];
    let run = review(&repo, CLEAN, &checks).exits(1).says("| 3 failed");
    let record = &records(&repo, &run)[0];
    let results = record["checks"].as_array().unwrap().iter();
    let results: Vec<_> = results
        .map(|it| format!("{} {}", it["outcome"], it["exit_code"]))
        .collect();
    assert_eq!(results, [r#""PASS" 0"#, r#""FAIL" 7"#, r#""FAIL" 127"#]);
    let log = record["checks"][1]["raw_artifact"].as_str().unwrap();
    assert_eq!(
        repo.read(&format!(".git/countersign/logs/{log}")),
        "3 failed\n"
    );
}

#[test]
fn a_failed_check_holds_until_it_is_run_again_and_passes() {
    let repo = project("");
    let check = ["--check", "grep -q 'total = 2' src/cart.py"];
    review(&repo, CLEAN, &check).exits(1);
    repo.commit_on(BRANCH, &[(FILE, &source("total = 2"))]);
    review(&repo, CLEAN, &[]).exits(0);
    assert_eq!(verdict(&repo), "block CHECK_FAILED");
    review(&repo, CLEAN, &check).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn a_mistyped_check_is_replaced_by_name() {
    let repo = project("");
    let failed = report(&review(&repo, CLEAN, &["--check", "ture"]).exits(1));
    let id = &failed["records"][0].as_str().unwrap()[..8];
    record(&repo, &["--check", "true", "--replaces", id]).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn checks_alone_are_no_review() {
    let repo = project("[checks]\ncommands = ['echo >> ~/runs']\nrequired = ['echo >> ~/runs']\n");
    record(&repo, &[]).exits(0);
    assert_eq!(verdict(&repo), "wait UNREVIEWED_FILES");
    repo.countersign(&["record", "--all"])
        .exits(0)
        .says("nothing to run");
    assert_eq!(repo.read("../home/runs"), "\n");
}

#[test]
fn a_flaky_check_is_run_again_with_no_second_review() {
    let reviewer =
        |name| format!("[reviewers.{name}]\ncommand = '''echo >> ~/reviews; {CLEAN} '''\n");
    let reviewers = ["ada", "bo"].map(reviewer).concat();
    let repo = project(&format!(
        "[checks]\ncommands = ['test -e ~/calm']\n{reviewers}"
    ));
    let failed = report(&record(&repo, &[]).exits(1));
    repo.write("../home/calm", "");
    record(&repo, &[]).exits(0);
    assert_eq!(verdict(&repo), "block CHECK_FAILED CHECK_FAILED");
    record(
        &repo,
        &["--replaces", failed["records"][0].as_str().unwrap()],
    )
    .exits(0);
    assert_eq!(verdict(&repo), "pass");
    assert_eq!(repo.read("../home/reviews"), "\n\n");
}

#[test]
fn an_earlier_pass_does_not_answer_for_checks_that_were_killed() {
    let repo = project("[checks]\ncommands = ['test ! -e ~/oom || kill -9 $$']\n");
    record(&repo, &[]).exits(0);
    repo.commit_on(BRANCH, &[(FILE, &source("total = 2"))]);
    review(&repo, CLEAN, &["--no-checks"]).exits(0);
    repo.write("../home/oom", "");
    record(&repo, &[]).exits(2);
    assert_eq!(verdict(&repo), "wait WORKER_UNFINISHED");
    std::fs::remove_file(repo.path("../home/oom")).unwrap();
    review(&repo, CLEAN, &[]).exits(0);
    record(&repo, &[]).exits(0);
    assert_eq!(verdict(&repo), "pass");
}
