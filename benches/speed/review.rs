//! `review`, as the findings grow.

use std::time::Duration;

use countersign_kit::reviews::crowd;

use crate::Bench;
use crate::measure::{Job, command};
use crate::table::{self, Figure, Goal};

const MOST_TIME: Figure = Figure::Time(Duration::from_secs(2));
const MOST_MEMORY: Figure = Figure::Memory { kib: 300 << 10 };

pub fn run(bench: &Bench) {
    let small = bench.timer.time(&review(bench, 30, 5, "text"));
    table::alone("`review`, 30 findings", small);
    for (place, files) in [("200 files", 200), ("one file", 1)] {
        let work = format!("`review`, 100,000 findings in {place}");
        let [large, tenth] = [100_000, 10_000].map(|count| review(bench, count, files, "json"));
        let [time, of_tenth] = bench.timer.race([&large, &tenth]);
        table::within(&format!("{work}, as JSON"), time, MOST_TIME);
        let goal = Goal::AtMostTimes(12.0);
        table::beside("the same", time, "itself at 10,000", of_tenth, goal);
        table::within("the same, memory", bench.timer.memory(&large), MOST_MEMORY);
    }
    for format in ["text", "markdown", "sarif"] {
        let time = bench.timer.time(&review(bench, 100_000, 200, format));
        let work = format!("`review --format {format}`, 100,000 findings in 200 files");
        table::within(&work, time, MOST_TIME);
    }
}

/// Ten reviewers' records, in which two report each defect.
fn review(bench: &Bench, findings: usize, files: usize, format: &'static str) -> Job<'static> {
    let folder = bench.sandbox.dir(format!("{findings}-{files}"));
    let names = Vec::from_iter((0..10).map(|reviewer| format!("{reviewer}.json")));
    if !folder.path(&names[0]).exists() {
        for (name, record) in names.iter().zip(crowd(findings, files)) {
            folder.write(name, record.to_string());
        }
    }
    let line = format!("countersign review --format {format} {}", names.join(" "));
    Job::new(
        move || command(&folder, &line),
        move |run| {
            // The high findings are unverified, so the verdict is to wait.
            let review = run.exits(2).stdout;
            let count = |words| review.matches(words).count();
            match format {
                "markdown" => assert!(count("src/part0.rs") > 0 && count(" more") > 0),
                "sarif" => assert!(count("\"startLine\"") >= findings / 2),
                _ => assert!(count("is read") >= findings),
            }
        },
    )
}
