//! A change or a report past the contract's limits is split, and nothing is lost.

use super::*;

#[test]
fn a_change_past_256_files_takes_several_records() {
    let repo = project("");
    let paths: Vec<String> = (0..520).map(|n| format!("gen/{n:03}.py")).collect();
    let files: Vec<(&str, &str)> = paths.iter().map(|path| (&**path, "x\n")).collect();
    repo.commit_on(BRANCH, &files);
    let answer =
        json!({"findings": [{"file": "gen/300.py", "line": 1, "severity": "low", "title": "T"}]});
    let run = review(&repo, &replay(&repo, answer), &["--check", "true"]).exits(0);
    let count = |record: &Value, key| record.pointer(key).unwrap().as_array().unwrap().len();
    let counts =
        |record: &Value| ["/snapshot/files", "/findings", "/checks"].map(|key| count(record, key));
    let counts: Vec<_> = records(&repo, &run).iter().map(counts).collect();
    assert_eq!(counts, [[256, 0, 1], [256, 1, 0], [9, 0, 0]]);
    assert_eq!(verdict(&repo), "pass");

    repo.commit_on(BRANCH, &[("gen/519.py", "y\n")]);
    assert_eq!(verdict(&repo), "wait UNREVIEWED_FILES");
    assert_eq!(
        report(&review(&repo, "false", &[]).exits(2))["records"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_text_too_long_for_a_record_is_cut_and_says_so() {
    let repo = project("");
    let answer = json!({"findings": [{"title": "T", "evidence": "长 ".repeat(9000)}]});
    let run = review(&repo, &replay(&repo, answer), &[]).exits(0);
    let record = &records(&repo, &run)[0];
    let evidence = record["countersign"]["unplaced_findings"][0]["evidence"]
        .as_str()
        .unwrap();
    assert!(evidence.len() < 17_000 && evidence.ends_with("the raw log has the rest]"));
}
