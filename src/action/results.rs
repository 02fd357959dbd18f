//! A run's summary as a step's log, outputs and job summary. Pure.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::flow::sync::{Did, PullSummary, Summary};
use crate::report::{self, Links, defuse};

/// GitHub drops a summary of more than 1 MiB.
const SUMMARY_BYTES: usize = 1 << 20;
/// What the reviews leave for the list of pull requests.
const LIST_BYTES: usize = 40_000;
/// A job's outputs may hold 1 MB between them.
const MOST_REASONS: usize = 5;
/// GitHub refuses a larger matrix. The rest are due in the next run.
const MOST_JOBS: usize = 256;

/// `focus` is the pull request that the event was about. Only its findings become annotations,
/// since an annotation names a file but no pull request.
pub fn log(summary: &Summary, focus: Option<&PullSummary>) -> String {
    let judgement = focus.and_then(|pull| pull.judgement.as_ref());
    summary.text() + &judgement.map(report::workflow_commands).unwrap_or_default()
}

pub fn outputs(summary: &Summary, focus: Option<&PullSummary>) -> [(&'static str, String); 5] {
    let merged: Vec<_> = summary.that(Did::Merged).map(|pull| pull.number).collect();
    let pulls: Value = summary.pulls.values().map(brief).collect();
    [
        ("verdict", focus.map(PullSummary::word).unwrap_or_default()),
        ("pull-requests", pulls.to_string()),
        ("merged", json!(merged).to_string()),
        ("events", json!(summary.events).to_string()),
        ("due", json!(due(summary)).to_string()),
    ]
}

fn brief(pull: &PullSummary) -> Value {
    let reasons = pull.reasons.iter().take(MOST_REASONS);
    let reasons = reasons.map(|it| json!({"code": it.code, "message": crate::review::clip(&defuse::line(&it.message), 200)}));
    json!({
        "number": pull.number,
        "branch": pull.branch,
        "head": pull.head,
        "verdict": pull.word(),
        "reasons": reasons.collect::<Value>(),
        "did": pull.did,
    })
}

/// For each reviewer, the rows of its job's matrix.
fn due(summary: &Summary) -> BTreeMap<&str, Vec<Value>> {
    let mut due = BTreeMap::<_, Vec<_>>::new();
    for pull in summary.pulls.values() {
        for reviewer in &pull.due_reviewers {
            let jobs = due.entry(reviewer.as_str()).or_default();
            if jobs.len() < MOST_JOBS {
                jobs.push(json!({"number": pull.number, "branch": pull.branch, "head": pull.head, "base": pull.base}));
            }
        }
    }
    due
}

/// Every pull request on a line, then the whole review of each whose comment links here.
pub fn job_summary(summary: &Summary, focus: Option<&PullSummary>, links: &Links) -> String {
    let mut page = String::from("## Countersign\n\n");
    let remarks = summary.errors.iter().chain(&summary.notes);
    let remarks = remarks.map(|remark| format!("- **{}**\n", defuse::markdown(remark)));
    let pulls = summary.pulls.values().map(|pull| {
        format!(
            "- {}: {}\n",
            heading(pull),
            defuse::markdown(&pull.outcome())
        )
    });
    let mut lines = remarks.chain(pulls).peekable();
    if lines.peek().is_none() {
        page.push_str("No pull request is open.\n");
    }
    while let Some(line) = lines.next_if(|line| page.len() + line.len() < LIST_BYTES) {
        page.push_str(&line);
    }
    if lines.peek().is_some() {
        page.push_str(&format!("- and {} more, in the log\n", lines.count()));
    }
    let others = summary
        .that(Did::Commented)
        .filter(|pull| Some(pull.number) != focus.map(|focus| focus.number));
    for pull in focus.into_iter().chain(others) {
        let Some(judgement) = &pull.judgement else {
            continue;
        };
        let section = |body: &str| format!("\n---\n\n## {}\n\n{body}\n", heading(pull));
        let whole = section(&report::job_summary(judgement, links));
        let pointer =
            section("There is no room for this review here. `countersign check --fetch` shows it.");
        let fitting = [whole, pointer]
            .into_iter()
            .find(|it| page.len() + it.len() < SUMMARY_BYTES);
        page.extend(fitting);
    }
    page
}

fn heading(pull: &PullSummary) -> String {
    format!(
        "[#{}]({}) {}",
        pull.number,
        pull.url,
        defuse::code(&pull.branch)
    )
}
