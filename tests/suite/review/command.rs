//! `countersign review`, in a folder that is no repository.

use std::fs::File;
use std::process::Stdio;

use countersign_kit::{Run, WorkTree, finding, record_of, reviews};
use serde_json::{Value, json};

use crate::sandbox;

/// Two reviewers who report one defect, and one who reports another too.
fn folder() -> WorkTree {
    let folder = sandbox().dir("records");
    let mut race = finding(
        "cart.py:12",
        "high",
        "`total` is read before the cart lock is taken.",
    );
    race["confidence"] = json!("confirmed");
    let again = finding(
        "cart.py:13",
        "low",
        "The cart lock is taken after `total` is read.",
    );
    let typo = finding("cart.py:90", "low", "The message misspells receipt.");
    folder.write("a.json", record_of("ada", vec![race]).to_string());
    folder.write("b.json", record_of("bob", vec![typo, again]).to_string());
    folder
}

fn review(folder: &WorkTree, args: &[&str]) -> Run {
    folder.countersign(&[&["review", "--format", "json"], args].concat())
}

fn sources(finding: &Value) -> Vec<String> {
    let sources = finding["sources"].as_array().unwrap().iter();
    let source = |it: &Value| format!("{}#{}", it["record"].as_str().unwrap(), it["index"]);
    sources.map(source).collect()
}

#[test]
fn duplicates_are_one_finding_with_the_highest_severity() {
    let run = review(&folder(), &["a.json", "b.json"]).exits(1);
    let report = run.json();
    assert_eq!(run.codes(), ["CONFIRMED_FINDING"]);
    let [race, typo] = &report["findings"].as_array().unwrap()[..] else {
        panic!("{report:#}");
    };
    assert_eq!(
        (&race["severity"], &race["confirmed"]),
        (&json!("high"), &json!(true))
    );
    assert_eq!(sources(race), ["a.json#0", "b.json#1"]);
    assert_eq!(sources(typo), ["b.json#0"]);
    assert_eq!(report["disagreements"][0]["kind"], "severity");
}

#[test]
fn every_format_gives_the_findings_and_the_same_exit_code() {
    let folder = folder();
    for format in ["text", "markdown", "json", "sarif"] {
        let run = folder.countersign(&["review", "a.json", "b.json", "--format", format]);
        run.exits(1)
            .says("Blocked: 1 confirmed finding")
            .says("misspells receipt");
    }
    folder
        .countersign(&["review", "b.json"])
        .exits(0)
        .says("Passed: 2 findings, none blocking");
}

#[test]
fn a_bad_record_is_quarantined_and_the_rest_are_read() {
    let folder = folder();
    let cut = folder.read("a.json")[..200].to_owned();
    for (name, content) in [
        ("cut.json", &*cut),
        ("empty.json", ""),
        ("RESULT.md", "# Done\n"),
    ] {
        folder.write(name, content);
        let run = review(&folder, &[name, "b.json"])
            .exits(1)
            .says(&format!("{name} is quarantined"));
        assert_eq!(run.codes(), ["RECORD_QUARANTINED"]);
        assert_eq!(run.json()["findings"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_missing_file_is_no_verdict() {
    let run = review(&folder(), &["b.json", "gone.json"]);
    assert_eq!(run.exits(3).says("cannot read gone.json").stdout, "");
}

#[test]
fn neither_order_nor_a_repeated_name_nor_the_way_a_file_was_saved_matters() {
    let folder = folder();
    let expected = review(&folder, &["a.json", "b.json"]).stdout;
    assert_eq!(
        review(&folder, &["b.json", "a.json", "b.json"]).stdout,
        expected
    );
    let record: Value = serde_json::from_str(&folder.read("b.json")).unwrap();
    folder.write(
        "b.json",
        format!("\u{feff}{record:#}\n").replace('\n', "\r\n"),
    );
    assert_eq!(review(&folder, &["a.json", "b.json"]).stdout, expected);
}

#[test]
fn a_record_can_come_from_standard_input() {
    let folder = folder();
    let mut command = folder.countersign_command(&["review", "-"]);
    command.stdin(File::open(folder.path("a.json")).unwrap());
    Run::of(&mut command).exits(1).says("cart.py:12");
}

#[test]
fn a_policy_can_cap_a_reviewer() {
    let folder = folder();
    folder.write("cap.toml", "[reviewers.ada]\nmax_severity = \"medium\"\n");
    let run = review(&folder, &["a.json", "--policy", "cap.toml"]).exits(0);
    assert_eq!(run.json()["findings"][0]["severity"], "medium");
    folder.write("cap.toml", "[gaet]\n");
    review(&folder, &["a.json", "--policy", "cap.toml"])
        .exits(3)
        .says("cap.toml");
}

#[test]
fn colour_is_for_a_terminal_unless_the_environment_says_otherwise() {
    let folder = folder();
    let is_coloured = |names: &[&str]| {
        let mut command = folder.countersign_command(&["review", "a.json"]);
        command.envs(names.iter().map(|name| (name, "1")));
        Run::of(&mut command).exits(1).stdout.contains('\u{1b}')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_leaves_the_verdict_as_it_is() {
    let folder = sandbox().dir("records");
    folder.write("a.json", reviews::crowd(500, 1)[0].to_string());
    for format in ["text", "markdown", "json", "sarif"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.countersign_command(&["review", "a.json", "--format", format]);
        let run = Run::of(command.stdout(Stdio::from(writer))).exits(2);
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn a_review_that_is_large_enough_for_threads_is_the_same_on_any_number_of_them() {
    let folder = sandbox().dir("records");
    let mut records = reviews::crowd(4400, 7);
    records[0]["padding"] = json!(" ".repeat(2 << 20));
    records[1]["status"] = json!("finished");
    let names = Vec::from_iter((0..records.len()).map(|number| format!("{number}.json")));
    for (name, record) in names.iter().zip(&records) {
        folder.write(name, record.to_string());
    }
    let [one, four] = ["1", "4"].map(|threads| {
        let mut command = folder.countersign_command(&["review", "--format", "json"]);
        Run::of(command.args(&names).env("RAYON_NUM_THREADS", threads)).exits(1)
    });
    assert!(one.stdout == four.stdout);
    assert_eq!(four.stdout.matches("\"source_reviewer\"").count(), 3960);
    four.says("1.json is quarantined");
}
