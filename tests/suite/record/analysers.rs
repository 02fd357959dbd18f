//! An analyser sees the whole repository, and only what it finds on the change counts.

use super::*;

fn diagnostics(places: &[(&str, u64)]) -> Value {
    let diagnostic = |(path, line): &(&str, u64)| {
        let location = json!({"path": path, "range": {"start": {"line": line}}});
        json!({"message": "Unused name", "severity": "ERROR", "location": location})
    };
    json!({"diagnostics": places.iter().map(diagnostic).collect::<Vec<_>>()})
}

fn analyse(repo: &WorkTree, output: Value, exit_code: u8) -> Run {
    review(
        repo,
        &format!("{}; exit {exit_code}", replay(repo, output)),
        &[],
    )
}

#[test]
fn old_findings_are_kept_and_stop_nothing() {
    let repo = project("");
    repo.commit("Add a namesake", &[("cart.py", &source("five"))]);
    repo.on_branch(BRANCH, || drop(repo.git(&["merge", "-q", "main"])));
    let places = [
        (FILE, 4),
        (FILE, 6),
        ("README.md", 1),
        ("cart.py", 5),
        ("/usr/lib/os.py", 5),
    ];
    let run = analyse(&repo, diagnostics(&places), 1).exits(0);
    assert_eq!(report(&run)["findings_outside_change"], 5);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn a_finding_on_the_change_blocks_wherever_the_analyser_ran() {
    for path in [
        FILE,
        "cart.py",
        "/home/runner/work/shop/src/cart.py",
        r"D:\a\shop\src\cart.py",
        r"src\cart.py",
        "../src/cart.py",
        "",
    ] {
        let repo = project("");
        analyse(&repo, diagnostics(&[(path, 5)]), 1).exits(0);
        assert_eq!(verdict(&repo), "block CONFIRMED_FINDING", "{path}");
    }
}

#[test]
fn the_policy_can_cap_its_severity() {
    let repo = project("[reviewers.ada]\nmax_severity = 'medium'\n");
    analyse(&repo, diagnostics(&[(FILE, 5)]), 1).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn a_crash_is_told_from_a_find() {
    let repo = project("");
    analyse(&repo, diagnostics(&[]), 1).exits(2);
    let run = analyse(&repo, diagnostics(&[(FILE, 1)]), 2).exits(2);
    assert_eq!(report(&run)["findings_outside_change"], 1);
    assert!(verdict(&repo).starts_with("wait"));
}

#[test]
fn a_build_that_stops_elsewhere_has_not_seen_the_change() {
    let repo = project("");
    let span =
        json!({"is_primary": true, "file_name": "README.md", "line_start": 1, "line_end": 1});
    let error = json!({"reason": "compiler-message", "package_id": "p", "message": {"level": "error", "message": "Broken", "spans": [span]}});
    let output = format!(
        "{error}\n{}\n",
        json!({"reason": "build-finished", "success": false})
    );
    review(&repo, &format!("{}; exit 101", replay(&repo, output)), &[])
        .exits(2)
        .says("stopped at errors");
}

#[test]
fn its_exit_code_is_kept_and_a_warning_beside_a_clean_log_is_shown() {
    let repo = project("");
    let clean = replay(&repo, diagnostics(&[]));
    review(
        &repo,
        &format!("{clean}; echo 'warning: no such file' >&2"),
        &[],
    )
    .exits(0)
    .says("| warning: no such file");
    let run = analyse(&repo, diagnostics(&[(FILE, 5)]), 1);
    assert_eq!(records(&repo, &run)[0]["countersign"]["exit_code"], 1);
}

#[test]
fn saved_output_that_stops_inside_a_character_is_a_truncated_record() {
    let repo = project("");
    repo.write("../saved", &r#"{"message": "丢"#.as_bytes()[..14]);
    let args = [
        "--reviewer",
        "ada",
        "--from",
        "../saved",
        "--kind",
        "rdjsonl",
    ];
    record(&repo, &args).exits(2).says("truncated");
}
