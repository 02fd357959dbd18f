//! What a reviewer is given, and what is written down of its answer.

use super::*;

fn message(model: &str) -> Value {
    let text = json!({"findings": []}).to_string();
    json!({
        "type": "message", "model": model, "stop_reason": "end_turn",
        "content": [{"type": "text", "text": text}], "usage": {"input_tokens": 90, "output_tokens": 10},
    })
}

#[test]
fn one_command_goes_from_a_branch_to_a_record_that_validates() {
    let repo = project("");
    repo.git(&["switch", "-q", BRANCH]);
    let command = replay(&repo, message("claude-sonnet-4-5-20250929"));
    let run = review(
        &repo,
        &command,
        &["--model", "sonnet", "--check", "echo fine"],
    )
    .exits(0);
    let record = &records(&repo, &run)[0];
    assert_eq!(
        record["requested"],
        json!({"provider": "anthropic", "model": "sonnet"})
    );
    assert_eq!(record["observed"]["model"], "claude-sonnet-4-5-20250929");
    assert_eq!(record["usage"]["tokens"], 100);
    assert_eq!(verdict(&repo), "pass");
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");

    let file = repo.sandbox.path("record.json");
    std::fs::write(&file, record.to_string()).unwrap();
    let roots = [
        "--source-root",
        ".",
        "--artifacts-root",
        ".git/countersign/logs",
    ];
    repo.countersign(&[&["validate", file.to_str().unwrap()], &roots[..]].concat())
        .exits(0);

    let schema = repo.countersign(&["schema", "record"]).exits(0).json();
    jsonschema::validate(&schema, record).unwrap();
}

#[test]
fn another_model_is_no_verified_route() {
    let repo = project("");
    let command = replay(&repo, message("claude-haiku-4-5"));
    let run = review(&repo, &command, &["--model", "sonnet"]).exits(0);
    let record = &records(&repo, &run)[0];
    assert_eq!(record["observed"]["verification"], "unknown");
    assert_eq!(record["countersign"]["observed_model"], "claude-haiku-4-5");
    repo.countersign(&["check", BRANCH])
        .says("sonnet was asked for, but claude-haiku-4-5 answered");
}

#[test]
fn a_finding_blocks_until_the_same_reviewer_has_seen_a_fix() {
    let repo = project("");
    let command = replay(&repo, json!({"findings": [defect(FILE, 5)]}));
    review(&repo, &command, &[]).exits(0);
    review(&repo, CLEAN, &[]).exits(0);
    assert_eq!(verdict(&repo), "block CONFIRMED_FINDING");
    repo.commit_on(BRANCH, &[(FILE, &source("total = 2"))]);
    review(&repo, CLEAN, &[]).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn findings_with_no_place_in_the_snapshot_are_kept() {
    let repo = project("");
    let findings = json!([
        defect("README.md", 1), defect("/etc/app.conf", 1), defect(FILE, 4_000_000_000),
        {"severity": "low", "evidence": "Nothing tests this."},
    ]);
    let run = review(&repo, &replay(&repo, json!({"findings": findings})), &[]).exits(0);
    let record = &records(&repo, &run)[0];
    assert_eq!(
        record["findings"].as_array().unwrap().len()
            + record["countersign"]["unplaced_findings"]
                .as_array()
                .unwrap()
                .len(),
        4
    );
    assert!(verdict(&repo).starts_with("block CONFIRMED_FINDING"));
}

#[test]
fn a_path_in_the_temporary_checkout_is_a_path_in_the_repository() {
    let repo = project("");
    let command =
        r#"printf '{"findings": [{"file": "%s/src/cart.py", "line": 5, "title": "T"}]}' "$PWD""#;
    let run = review(&repo, command, &[]).exits(0);
    assert_eq!(
        records(&repo, &run)[0]["findings"][0]["file_line"],
        "src/cart.py:5"
    );
}

#[test]
fn what_a_snapshot_cannot_hold_is_reviewed_all_the_same() {
    let repo = project("");
    repo.on_branch(BRANCH, || {
        repo.git(&["checkout", "main", "--", FILE]);
        repo.git(&["rm", "-q", "README.md"]);
        repo.commit("Configure", &[(".env.example", "A=1\n")]);
    });
    let run = review(&repo, CLEAN, &[]).exits(0);
    assert_eq!(records(&repo, &run)[0]["snapshot"]["state"], "not_created");
    assert_eq!(verdict(&repo), "pass");
    repo.commit_on(BRANCH, &[(".env.example", "A=2\n")]);
    assert_eq!(verdict(&repo), "wait STALE_EVIDENCE");
}

#[test]
fn the_prompt_holds_every_edit_that_needs_a_review_and_no_other() {
    let repo = project("[gate]\nignore = ['*.lock']\n");
    repo.commit_on(
        BRANCH,
        &[
            ("deps.lock", "pinned\n"),
            (".gitattributes", "*.py -diff\n"),
        ],
    );
    repo.commit("Move on", &[("later.txt", "only on main\n")]);
    repo.git(&["switch", "-q", BRANCH]);
    review(&repo, &format!("cat > ~/prompt; {CLEAN}"), &[]).exits(0);
    let prompt = repo.read("../home/prompt");
    assert!(prompt.contains("-five\n+total = 1\n"), "{prompt}");
    assert!(prompt.contains("\"open_questions\""));
    assert!(!prompt.contains("pinned") && !prompt.contains("only on main"));
}

#[test]
fn uncommitted_work_is_not_what_gets_reviewed() {
    for path in [FILE, "untracked.py"] {
        let repo = project("");
        repo.git(&["switch", "-q", BRANCH]);
        repo.write(path, "draft\n");
        review(&repo, CLEAN, &["--check", "! grep -rq draft src *.py"])
            .exits(0)
            .says(&format!("{path} is not committed"));
        assert_eq!(repo.read(path), "draft\n");
    }
}

#[test]
fn a_clean_work_tree_lends_its_ignored_dependencies() {
    let repo = project("");
    repo.commit_on(BRANCH, &[(".gitignore", "deps/\n")]);
    repo.git(&["worktree", "add", "-q", "../own", BRANCH]);
    repo.write("../own/deps/library", "");
    repo.write("../own/.subharness/FEAT-1/notes.txt", "");
    review(&repo, CLEAN, &["--check", "test -f deps/library"]).exits(0);
}

#[test]
fn secrets_reach_only_those_who_need_them() {
    let repo = project("");
    let dump =
        |name: &str| format!("env > ~/{name}; echo '{{\"findings\": [], \"diagnostics\": []}}'");
    for (name, kind) in [("model", "findings"), ("analyser", "rdjson")] {
        let (command, check) = (dump(name), dump("check"));
        let args = [
            "record",
            BRANCH,
            "--reviewer",
            name,
            "--kind",
            kind,
            "--command",
            &command,
            "--check",
            &check,
        ];
        let secrets = [
            ("GITHUB_TOKEN", "forge-secret"),
            ("ANTHROPIC_API_KEY", "provider-secret"),
        ];
        Run::of(repo.countersign_command(&args).envs(secrets)).exits(0);
    }
    for name in ["model", "analyser", "check"] {
        let seen = repo.read(&format!("../home/{name}"));
        assert!(!seen.contains("forge-secret"), "{name}");
        assert_eq!(seen.contains("provider-secret"), name == "model", "{name}");
    }
}

#[test]
fn raw_logs_and_tokens_stay_out_of_the_evidence() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    for (policy, published) in [("", false), ("[gate]\npublish_logs = true\n", true)] {
        let repo = project(policy);
        let answer =
            json!({"findings": [{"severity": "low", "evidence": format!("It holds {token}.")}]});
        let command = format!("echo private-thought >&2; {}", replay(&repo, answer));
        review(&repo, &command, &[]).exits(0);
        let stored = repo.git(&["log", "-p", "--text", "--glob=refs/countersign"]);
        assert!(stored.contains("It holds") && !stored.contains(&token));
        assert_eq!(stored.contains("private-thought"), published);
    }
}

#[test]
fn untrusted_runs_nothing_of_the_change() {
    let repo = project("[checks]\ncommands = ['touch ~/ran']\n");
    repo.commit_on(BRANCH, &[("agent-settings.json", "{}")]);
    repo.git(&["switch", "-q", BRANCH]);
    let command = format!("test ! -e agent-settings.json && grep -q '+total = 1' && {CLEAN}");
    review(&repo, &command, &["--untrusted"]).exits(0);
    assert!(!repo.path("../home/ran").exists());

    // An analyser would find the base branch clean.
    let analyser = r#"echo '{"diagnostics": []}'"#;
    review(&repo, analyser, &["--untrusted", "--kind", "rdjson"])
        .exits(3)
        .says("without --untrusted");
    review(&repo, analyser, &["--untrusted"]).exits(2);
}

#[test]
fn saved_output_is_read_as_people_save_it() {
    let repo = project("");
    let text = format!("{:#}", json!({"findings": [defect(FILE, 5)]}));
    repo.write(
        "../saved.json",
        format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")),
    );
    let run = record(&repo, &["--reviewer", "ada", "--from", "../saved.json"]).exits(0);
    assert_eq!(
        records(&repo, &run)[0]["findings"][0]["file_line"],
        "src/cart.py:5"
    );

    let input = std::fs::File::open(repo.path("../saved.json")).unwrap();
    let mut piped =
        repo.countersign_command(&["record", BRANCH, "--reviewer", "bo", "--from", "-"]);
    Run::of(piped.stdin(input)).exits(0).says("bo: 1 finding");
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let repo = project("");
    repo.write("../prose.txt", "Looks good to me.");
    repo.write("../wide.json", b"\xff\xfe{\0}\0");
    for (args, words) in [
        (&[][..], "names no command to run"),
        (&["--reviewer", "claud"], "name one of claude, codex"),
        (&["--reviewer", " ", "--command", "true"], "it is blank"),
        (
            &["--reviewer", "checks", "--command", "true"],
            "another name",
        ),
        (
            &["--reviewer", "a", "--reviewer", "b", "--command", "true"],
            "name only one",
        ),
        (
            &["--reviewer", "a", "--from", "../absent"],
            "cannot read ../absent",
        ),
        (&["--reviewer", "a", "--from", "../prose.txt"], "--kind"),
        (
            &["--reviewer", "a", "--from", "../wide.json"],
            "save it as UTF-8",
        ),
        (
            &["--check", "true", "--replaces", "0123abcd"],
            "no record 0123abcd",
        ),
        (&["--check", "true", "--head", "absent"], "no commit absent"),
        (&["--check", "true", "--head", "main"], "changes nothing"),
    ] {
        record(&repo, args).exits(3).says(words);
    }
    assert!(!has_evidence(&repo));
}

#[test]
fn the_schemas_tell_a_good_document_from_a_bad_one() {
    let dir = sandbox().dir("anywhere");
    let accepts = |name, document: Value| {
        jsonschema::is_valid(
            &dir.countersign(&["schema", name]).exits(0).json(),
            &document,
        )
    };
    assert!(accepts(
        "findings",
        json!({"findings": [], "open_questions": []})
    ));
    assert!(!accepts(
        "findings",
        json!({"findings": [{}], "open_questions": []})
    ));
    assert!(accepts(
        "policy",
        json!({"reviewers": {"a": {"tool": "codex"}}})
    ));
    assert!(!accepts(
        "policy",
        json!({"reviewers": {"a": {"tool": "vim"}}})
    ));
    assert!(!accepts("record", json!({})));
}
