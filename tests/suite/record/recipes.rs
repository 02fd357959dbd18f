//! Each agent's recipe, for a shell and for a workflow. No agent is started: a script of the same
//! name checks its arguments and replays an answer.

#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use countersign::reviewers::PRESETS;
use countersign_kit::manual;

use super::*;

const PAGE: &str = concat!(
    include_str!("../../../docs/records.md"),
    include_str!("../../../docs/recipes.md"),
);

/// The lines of `sh` with which a tool checks how it was called, and what it then prints.
fn stand_in(tool: &str, answer: &Value) -> (&'static str, String) {
    let text = answer.to_string();
    match tool {
        "claude" => (
            r#"has '--model sonnet '; has '--tools Read,Grep,Glob '; has '--json-schema {"'; reads_diff"#,
            json!({"type": "result", "subtype": "success", "structured_output": answer}).to_string(),
        ),
        "codex" => (
            r#"has '--sandbox read-only '; grep -q open_questions "$8"; reads_diff"#,
            format!(
                "{}\n{}",
                json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
                json!({"type": "turn.completed"})
            ),
        ),
        "gemini" => (
            r#"has '-m gemini-'; grep -q run_shell_command "$8"; reads_diff"#,
            json!({"response": format!("```json\n{text}\n```"), "stats": {}}).to_string(),
        ),
        _ => (
            r#"if [ "$1" = run ]; then
                 has '-m openrouter/qwen/'; reads_diff; echo "$OPENCODE_CONFIG_CONTENT" | grep -q deny
                 echo '{"type":"step_start","sessionID":"ses_1"}'; exit
               fi
               has 'export ses_1'"#,
            json!({"info": {}, "messages": [{
                "info": {"role": "assistant", "finish": "stop"}, "parts": [{"type": "text", "text": text}],
            }]})
            .to_string(),
        ),
    }
}

/// A shell in which every agent is a stand-in that gives `answer`, and only if it has its key.
fn shell(repo: &WorkTree, answer: &Value, script: &str) -> std::process::Command {
    let bin = repo.sandbox.dir("bin");
    for preset in &PRESETS {
        let (checks, output) = stand_in(preset.name, answer);
        let script = format!(
            "#!/bin/sh\nset -eu\nargs=\"$* \"\n\
             has() {{ case $args in *\"$1\"*) ;; *) echo \"no $1\" >&2; exit 9;; esac; }}\n\
             reads_diff() {{ grep -q '^+total = 1'; }}\n\
             test \"${}\"\n{checks}\n{}\n",
            preset.secret,
            replay(repo, output),
        );
        bin.write(preset.name, script);
        std::fs::set_permissions(bin.path(preset.name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut command = repo.command("sh");
    command.args([
        "-ec",
        &format!("PATH='{}':$PATH\n{script}", bin.root.display()),
    ]);
    command.envs(PRESETS.iter().map(|preset| (preset.secret, "a key")));
    command
}

fn block_with(words: &str) -> String {
    let mut blocks = manual::blocks(PAGE, "sh").into_iter();
    blocks.find(|block| block.contains(words)).unwrap()
}

#[test]
fn three_commands_lead_to_the_first_merged_review() {
    let repo = sandbox().repo("shop");
    repo.commit_on(BRANCH, &[(FILE, &source("total = 1"))]);
    let script = block_with("countersign init");
    assert_eq!(script.lines().count(), 3);
    Run::of(&mut shell(&repo, &json!({"findings": []}), &script)).exits(0);
    assert_eq!(repo.read(FILE), source("total = 1"));
}

#[test]
fn every_agent_reviews_from_a_shell() {
    let repo = project("");
    repo.git(&["switch", "-q", BRANCH]);
    let answer = json!({"findings": [defect(FILE, 5)]});
    let run = Run::of(&mut shell(
        &repo,
        &answer,
        &block_with("--reviewer opencode"),
    ))
    .exits(0);
    for preset in &PRESETS {
        assert!(
            run.stdout.contains(&format!("{}: 1 finding", preset.name)),
            "{}",
            run.text()
        );
        assert!(
            PAGE.contains(preset.command),
            "the page lacks {}",
            preset.command
        );
    }
}

#[test]
fn every_agent_reviews_from_its_workflow_step() {
    let repo = project("");
    let all = [
        "init",
        "--no-hooks",
        "--reviewer",
        "claude,codex,gemini,opencode",
    ];
    repo.countersign(&all).exits(0);
    let workflow = repo.read(".github/workflows/countersign-review.yml");
    let folded = |rest: &str| {
        let lines = rest
            .lines()
            .take_while(|line| line.starts_with("          "));
        lines.collect::<String>()
    };
    let steps: Vec<String> = workflow.split("run: >-\n").skip(1).map(folded).collect();
    assert_eq!(steps.len(), PRESETS.len());
    let script = steps.join("\n") + "\ncountersign attach ../records/*.json --branch \"$BRANCH\"";
    let head = repo.rev(BRANCH);
    let variables = [
        ("BRANCH", BRANCH),
        ("HEAD", &head),
        ("BASE", "main"),
        ("RUNNER_TEMP", ".."),
    ];
    let mut job = shell(&repo, &json!({"findings": []}), &script);
    Run::of(job.envs(variables).env("COUNTERSIGN_SIGNING_KEY", "")).exits(0);
    assert_eq!(verdict(&repo), "pass");
}

#[test]
fn an_agent_that_is_not_installed_leaves_no_record() {
    let repo = project("[reviewers.codex]\ntool = 'codex'\n");
    let only_git = "mkdir ../bin; ln -s \"$(command -v git)\" ../bin";
    Run::of(repo.command("sh").args(["-ec", only_git])).exits(0);
    let mut record = repo.countersign_command(&["record", "--all"]);
    Run::of(record.env("PATH", repo.path("../bin")))
        .exits(2)
        .says("codex is not on PATH: install it with `npm install");
    assert!(!has_evidence(&repo));
}
