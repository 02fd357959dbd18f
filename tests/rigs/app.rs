//! The App against GitHub's example payloads, and through more bad days than the suite has time for.

use std::panic::catch_unwind;
use std::sync::Mutex;
use std::{env, fs, thread};

use countersign_kit::github::{Delivery, GitHub};
use countersign_kit::{Deployment, Sandbox, bad_day};
use serde_json::{Value, json};

use crate::{node_modules, sandbox};

#[test]
fn every_example_payload_is_handled_or_ignored() {
    let file = node_modules().join("@octokit/webhooks-examples/api.github.com/index.json");
    let events: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let examples = events.iter().flat_map(|event| {
        let delivery =
            |example: &Value| Delivery::new(event["name"].as_str().unwrap(), example.clone());
        event["examples"].as_array().unwrap().iter().map(delivery)
    });
    let examples: Vec<_> = examples.collect();
    assert_eq!(examples.len(), 329);

    let sandbox = sandbox();
    let site = Deployment::new(&sandbox, GitHub::start());
    let repo = site.host("acme/widgets", &sandbox.repo("work"));
    for number in 1..=2 {
        repo.commit(&format!("agent/{number}"), &[("a.txt", "a\n")]);
        repo.open_pull(&format!("agent/{number}"));
    }
    // As they are, they name repositories that the double does not have.
    let server = site.serve(&[]);
    examples
        .iter()
        .for_each(|example| site.send(&server, example));
    server.kill();

    let server = site.serve(&[]);
    for mut example in examples {
        example.payload["installation"] = json!({"id": site.app.install(&repo)});
        example.payload["repository"]["full_name"] = repo.name.as_str().into();
        for place in [
            "/pull_request/number",
            "/issue/number",
            "/check_run/pull_requests/0/number",
            "/check_suite/pull_requests/0/number",
        ] {
            example
                .payload
                .pointer_mut(place)
                .map(|number| std::mem::replace(number, 2.into()));
        }
        site.send(&server, &example);
    }
    site.deliver(&[&server]);
    let log = server.log();
    assert!(
        !log.contains(r#""level":"ERROR""#) && !log.contains(r#""level":"WARN""#),
        "{log}"
    );
    for event in [
        "check_run",
        "check_suite",
        "merge_group",
        "pull_request",
        "pull_request_review",
        "push",
        "status",
    ] {
        assert!(
            log.contains(&format!(r#""event":"{event}""#)),
            "no {event} was queued"
        );
    }
}

/// `COUNTERSIGN_BAD_DAYS=0..500` chooses the seeds.
#[test]
fn bad_days_end_well() {
    let chosen = env::var("COUNTERSIGN_BAD_DAYS").unwrap_or("2..14".into());
    let (first, end) = chosen
        .split_once("..")
        .expect("a range of seeds, such as 0..500");
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let days = Mutex::new(Vec::new());
    let sandbox = || Sandbox::for_measuring(env!("CARGO_BIN_EXE_countersign"));
    let next = || seeds.lock().unwrap().next();
    let live_through_some = || {
        while let Some(seed) = next() {
            let day = catch_unwind(|| bad_day::run(&sandbox(), seed)).map_err(|_| seed);
            println!("seed {seed}: {day:?}");
            days.lock().unwrap().push(day);
        }
    };
    // A day is mostly waiting.
    let threads = 2 * thread::available_parallelism().unwrap().get();
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(live_through_some))));
    let days = days.into_inner().unwrap();
    let failed: Vec<_> = days.iter().filter_map(|day| day.err()).collect();
    let sum = |part: fn(&bad_day::Tally) -> usize| days.iter().flatten().map(part).sum::<usize>();
    let (faults, kills) = (sum(|day| day.faults), sum(|day| day.kills));
    println!("{} days, {faults} faults, {kills} kills", days.len());
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(faults > 0);
}
