//! A commit's statuses and check runs: which are ours, and what the others say.

use jiff::Timestamp;
use serde::Deserialize;

use super::Reporting;
use super::signal::{Run, Status};
use super::wire::{Actor, account};
use crate::forge::{CONTEXT, Check, Posted, WAKE_WORKFLOW};
use crate::gate::CheckState;

#[derive(Deserialize)]
#[serde(tag = "__typename")]
pub enum Context {
    StatusContext(StatusContext),
    CheckRun(CheckRun),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusContext {
    #[serde(flatten)]
    status: Status,
    creator: Option<Actor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckRun {
    database_id: u64,
    name: String,
    status: String,
    conclusion: Option<String>,
    started_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
    title: Option<String>,
    external_id: Option<String>,
    check_suite: Suite,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    app: Option<App>,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct App {
    database_id: u64,
}

#[derive(Deserialize)]
struct WorkflowRun {
    event: String,
    workflow: Workflow,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Workflow {
    database_id: u64,
    name: String,
}

/// The checks of others, and our own present signal. What only bears our name is neither.
pub fn sort_out(
    contexts: Vec<Context>,
    reporting: Reporting,
    viewer: &str,
) -> (Vec<Check>, Option<Posted>) {
    let (mut checks, mut own) = (Vec::new(), Vec::new());
    for context in contexts {
        match context {
            Context::StatusContext(context) if context.status.is_named_like_ours() => {
                let creator = account(context.creator.as_ref()).login;
                if reporting == Reporting::Status && creator.eq_ignore_ascii_case(viewer) {
                    own.push(context.status.posted());
                }
            }
            Context::StatusContext(context) => checks.push(of_status(context.status)),
            Context::CheckRun(run) if run.name.eq_ignore_ascii_case(CONTEXT) => {
                if run
                    .app()
                    .is_some_and(|app_id| reporting == Reporting::CheckRun { app_id })
                {
                    own.push(run.posted());
                }
            }
            Context::CheckRun(run) if run.is_of_our_workflows() => {}
            Context::CheckRun(run) => checks.push(run.check()),
        }
    }
    let newest = own.into_iter().max_by(|a, b| a.run.cmp(&b.run));
    (checks, newest)
}

/// The checks of others among a commit's statuses, which are given newest first.
pub fn of_statuses(statuses: Vec<Status>) -> impl Iterator<Item = Check> {
    let others = statuses.into_iter().filter(|it| !it.is_named_like_ours());
    let attempt = |(status, attempt)| Check {
        attempt,
        ..of_status(status)
    };
    others.rev().zip(0..).map(attempt)
}

pub fn is_status(check: &Check) -> bool {
    check.source.is_empty()
}

fn of_status(status: Status) -> Check {
    Check {
        state: match status.state.to_ascii_lowercase().as_str() {
            "success" => CheckState::Passed,
            "failure" | "error" => CheckState::Failed,
            _ => CheckState::Running,
        },
        name: status.context,
        source: String::new(),
        attempt: 0,
        started: Some(status.created_at),
        finished: None,
    }
}

impl CheckRun {
    fn app(&self) -> Option<u64> {
        Some(self.check_suite.app.as_ref()?.database_id)
    }

    /// Waiting for our own jobs would be waiting for ourselves.
    fn is_of_our_workflows(&self) -> bool {
        let run = self.check_suite.workflow_run.as_ref();
        run.is_some_and(|run| {
            run.workflow.name == WAKE_WORKFLOW || run.workflow.name.eq_ignore_ascii_case(CONTEXT)
        })
    }

    fn posted(self) -> Posted {
        let run = Run {
            id: self.database_id,
            conclusion: self.conclusion,
            external_id: self.external_id,
            started_at: self.started_at,
        };
        run.posted(self.title)
    }

    fn check(self) -> Check {
        let finished = self
            .conclusion
            .as_deref()
            .filter(|_| self.status == "COMPLETED");
        let workflow = self.check_suite.workflow_run.as_ref();
        let workflow = workflow.map(|run| (run.workflow.database_id, &run.event));
        Check {
            state: match finished {
                Some("SUCCESS" | "NEUTRAL") => CheckState::Passed,
                Some("SKIPPED") => CheckState::Skipped,
                Some("FAILURE" | "TIMED_OUT" | "CANCELLED" | "STARTUP_FAILURE") => {
                    CheckState::Failed
                }
                _ => CheckState::Running,
            },
            source: format!("{:?} {workflow:?}", self.app()),
            attempt: self.database_id,
            started: self.started_at,
            finished: self.completed_at,
            name: self.name,
        }
    }
}
