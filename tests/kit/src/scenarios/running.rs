//! The entry points beside `sync`.

use serde_json::{Value, json};

use super::{AUTO_MERGE, Host, Person, Rules, Story, until};
use crate::{Run, Sandbox};

pub fn the_action_attaches_a_record_and_merges<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, AUTO_MERGE);
    let record = story.edit("F-1", "total = 1\n").save();
    let number = story.open("F-1");
    let runner = sandbox.dir("runner");
    runner.write(
        "event.json",
        json!({"pull_request": {"number": number}}).to_string(),
    );
    runner.write("output", "");
    runner.write("summary", "");
    let mut step = runner.countersign_command(&["action"]);
    step.envs(story.host.env())
        .env("COUNTERSIGN_RECORDS", record)
        .env("GITHUB_EVENT_NAME", "pull_request_target")
        .env("GITHUB_EVENT_PATH", runner.path("event.json"))
        .env("GITHUB_OUTPUT", runner.path("output"))
        .env("GITHUB_STEP_SUMMARY", runner.path("summary"));
    Run::of(&mut step).exits(0);
    assert!(story.pull(number).merged);
    assert_eq!(story.completed(), ["F-1"]);
    let output = runner.read("output");
    assert!(
        output.contains(&format!("[{number}]")) && output.contains("landed"),
        "{output}"
    );
    assert!(runner.read("summary").contains("agent/F-1"));
    assert_eq!(story.refs("refs/countersign/open/*"), "");
}

/// The only sweep is the one at the start, so all that follows it is a delivery's doing.
pub fn webhooks_take_a_pushed_branch_to_its_merge<H: Host>(sandbox: &Sandbox) {
    let policy = "[checks]\nrequired = [\"ci\"]\n\n[merge]\nauto = true\n";
    let story = Story::<H>::new(sandbox, policy);
    let serve = ["serve", "--sweep-every", "86400"];
    let server = story
        .host
        .serve(&story.work, story.work.countersign_command(&serve));
    server.settle();
    let relay_until = |what, has_happened: &dyn Fn() -> bool| {
        until(what, || {
            story.host.relay(&server);
            has_happened()
        });
    };
    let record = story.edit("F-1", "total = 1\n");
    story.push("F-1");
    relay_until("it is opened and waits", &|| {
        !story.host.pulls().is_empty() && story.shown(1) == "pending"
    });

    story.host.set_status(&story.head(1), "ci", "failure");
    relay_until("the failed check shows", &|| story.shown(1) == "failure");
    story.host.set_status(&story.head(1), "ci", "success");
    relay_until("the passed check shows", &|| story.shown(1) == "pending");
    let block = format!("```worker-result\n{}\n```\n", record.json);
    story.host.comment(1, Person::Writer, &block);
    relay_until("the feature is complete", &|| story.completed() == ["F-1"]);
    assert!(story.pull(1).merged);
    assert_eq!(story.host.own_comments(1).len(), 1);
}

pub fn the_doctor_reads_protection_and_changes_nothing<H: Host>(sandbox: &Sandbox) {
    let story = Story::<H>::new(sandbox, "");
    let refs = story.refs("*");
    let about = |topic: &str| {
        let report = story.run(&["doctor", "--format", "json"]).exits(0).json();
        let checks = report["checks"].as_array().unwrap().iter();
        checks
            .filter(|check| check["topic"] == topic)
            .cloned()
            .collect::<Vec<Value>>()
    };
    assert_eq!(about("permissions")[0]["level"], "ok");
    let unprotected = about("protection");
    assert_eq!(
        [&unprotected[0]["level"], &unprotected[1]["level"]],
        ["warning"; 2]
    );
    let race = unprotected[1]["message"].as_str().unwrap();
    assert!(
        race.contains("Only strict protection or a queue closes"),
        "{race}"
    );

    story.host.protect(Rules {
        required: &["countersign"],
        strict: true,
        ..Rules::default()
    });
    let protected = about("protection");
    assert_eq!(protected[0]["level"], "ok");
    assert_ne!(protected[1]["level"], "warning");
    assert_eq!(story.refs("*"), refs);
    assert_eq!(story.host.pulls(), []);
}
