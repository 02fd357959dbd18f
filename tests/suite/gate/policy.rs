//! What `countersign.toml` changes.

use countersign_kit::GOOD_RESULT;

use super::*;

#[test]
fn a_mistake_is_an_error_that_points_at_its_line() {
    let key = sandbox().key("ada").public;
    let twice = format!(
        "[reviewers.ada]\nkey = \"{key}\"\n[reviewers.bob]\nkey = \"{key} other comment\"\n"
    );
    for (policy, place, words) in [
        ("# Ours\n[gate]\nblock_on = \"low\"\n", "3:1", "block_at"),
        ("[gates]\n", "1:2", "unknown field"),
        ("[gate]\nblock_at = \"dire\"\n", "2:12", "critical"),
        ("[gate]\nignore = [\"!src\"]\n", "2:10", "match nothing"),
        ("[merge]\nauto = true\n", "2:1", "required"),
        ("[harness]\nsubagents = \"../x\"\n", "2:1", "plain path"),
        (
            "[reviewers.ada]\nkey = \"~/.ssh/id.pub\"\n",
            "2:7",
            ".pub file",
        ),
        (
            "[quorum]\nmode = \"2-of-2\"\nroster = [\"a\", \"a\"]\n",
            "3:1",
            "2 different",
        ),
        (&twice, "4:1", "also the key of ada"),
    ] {
        check(&project(policy))
            .exits(3)
            .says(&format!("countersign.toml:{place}:"))
            .says(words);
    }
}

#[test]
fn a_policy_saved_on_windows_or_in_capitals_reads_the_same() {
    let repo = project(
        "\u{feff}[gate]\r\nblock_at = \"Medium \"\r\n[reviewers.ada]\r\nmax_severity = 'HIGH'\r\n",
    );
    repo.record(BRANCH, "ada")
        .with_confirmed("src/cart.py:20", "medium", "Wrong.")
        .attach(BRANCH);
    expect(check(&repo), "block", &["CONFIRMED_FINDING"]);
}

#[test]
fn the_policy_names_the_gated_branches() {
    let repo = project("[gate]\nbranches = [\"bots/*\"]\n");
    repo.commit_on("bots/one", &[("one.txt", "x\n")]);
    expect(check(&repo), "pass", &["NOT_GATED"]);
    expect(check_branch(&repo, "bots/one"), "wait", &["NO_EVIDENCE"]);
}

#[test]
fn ignored_paths_need_no_review_but_cannot_hide_a_guarded_one() {
    let repo = project("[gate]\nignore = [\"docs/\", \"*.toml\"]\n");
    repo.record(BRANCH, "ada").attach(BRANCH);
    repo.commit_on(BRANCH, &[("docs/deep/page.md", "x\n")]);
    expect(check(&repo), "pass", &[]);
    repo.commit_on("agent/docs", &[("docs/page.md", "x\n")]);
    expect(check_branch(&repo, "agent/docs"), "pass", &[]);
    repo.commit_on("agent/docs", &[("countersign.toml", "")]);
    expect(
        check_branch(&repo, "agent/docs"),
        "wait",
        &["GUARDED_CHANGE", "NO_EVIDENCE"],
    );
}

#[test]
fn the_author_never_stands_in_for_a_required_reviewer() {
    let repo = project("[reviewers.ada]\nrequired = true\n");
    repo.add_harness(&["FEAT-1"]);
    repo.write(".subharness/FEAT-1/RESULT.md", GOOD_RESULT);
    expect(check(&repo), "wait", &["REVIEWER_MISSING"]);
    repo.write(
        ".subharness/FEAT-1/ada.json",
        repo.record(BRANCH, "ada").json.to_string(),
    );
    repo.record(BRANCH, "bob").attach(BRANCH);
    let run = expect(check(&repo), "wait", &["REVIEWER_MISSING"]);
    assert_eq!(run.json()["due_reviewers"], serde_json::json!(["ada"]));
    repo.record(BRANCH, "Ada").attach(BRANCH);
    expect(check(&repo), "pass", &[]);
}

#[test]
fn a_required_check_must_have_passed_on_the_present_content() {
    let repo = project("[checks]\nrequired = [\"make test\"]\n");
    repo.record(BRANCH, "ada").attach(BRANCH);
    expect(check(&repo), "pass", &[]);
    repo.commit_on(BRANCH, &[("new.py", "x\n")]);
    repo.record(BRANCH, "bob")
        .with(|it| it["checks"] = serde_json::json!([]))
        .attach(BRANCH);
    expect(check(&repo), "wait", &["CHECK_MISSING"]);
}

#[test]
fn a_reviewers_severity_can_be_capped() {
    let repo = project("[reviewers.lint]\nmax_severity = \"medium\"\n");
    repo.record(BRANCH, "lint")
        .with_confirmed("src/cart.py:20", "critical", "Unused.")
        .attach(BRANCH);
    assert_eq!(
        expect(check(&repo), "pass", &[]).json()["findings"][0]["severity"],
        "medium"
    );
}

#[test]
fn report_only_tells_the_verdict_and_stops_nothing() {
    let report = check(&project("[gate]\nreport_only = true\n"))
        .exits(0)
        .json();
    assert_eq!(
        (&report["verdict"], &report["report_only"]),
        (&"wait".into(), &true.into())
    );
}
