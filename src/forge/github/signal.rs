//! Our verdict on a commit, as a status or as a check run.

use anyhow::Result;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use crate::forge::rest::status_state;
use crate::forge::{CONTEXT, Posted, Signal, SignalState};
use crate::report::Annotation;

#[derive(Deserialize)]
pub struct Status {
    pub context: String,
    pub state: String,
    description: Option<String>,
    #[serde(alias = "createdAt")]
    pub created_at: Timestamp,
}

impl Status {
    pub fn is_named_like_ours(&self) -> bool {
        self.context.eq_ignore_ascii_case(CONTEXT)
    }

    pub fn posted(self) -> Posted {
        Posted {
            state: status_state(&self.state),
            description: self.description.unwrap_or_default(),
            created: Some(self.created_at),
            run: None,
        }
    }
}

#[derive(Deserialize)]
pub struct Run {
    pub id: u64,
    pub conclusion: Option<String>,
    pub external_id: Option<String>,
    pub started_at: Option<Timestamp>,
}

impl Run {
    pub fn posted(self, title: Option<String>) -> Posted {
        let detail = self.external_id.unwrap_or_default();
        let (detail, is_error) = match detail.strip_prefix(ERROR_MARK) {
            Some(detail) => (detail.to_owned(), true),
            None => (detail, false),
        };
        Posted {
            state: match self
                .conclusion
                .map(|word| word.to_ascii_lowercase())
                .as_deref()
            {
                None => SignalState::Running,
                Some("success") => SignalState::Success,
                Some("action_required") => SignalState::Waiting,
                Some("failure") if !is_error => SignalState::Failure,
                Some(_) => SignalState::Error,
            },
            description: title.unwrap_or_default(),
            created: self.started_at,
            run: Some((self.id, detail)),
        }
    }
}

/// A check run has no conclusion for "could not tell", so its external id says it.
const ERROR_MARK: &str = "error:";

impl GitHub {
    /// Newest first.
    pub(super) fn all_statuses(&self, commit: &str) -> Result<Vec<Status>> {
        let pages: Vec<Vec<Status>> =
            self.pages(&format!("/commits/{commit}/statuses?per_page=100"))?;
        Ok(pages.into_iter().flatten().collect())
    }

    pub(super) fn statuses(&self, commit: &str) -> Result<Vec<Posted>> {
        let all = self.all_statuses(commit)?.into_iter();
        let named = all.filter(Status::is_named_like_ours);
        Ok(named.map(Status::posted).collect())
    }

    pub(super) fn check_runs(&self, commit: &str, app_id: u64) -> Result<Vec<Posted>> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<Titled>,
        }
        #[derive(Deserialize)]
        struct Titled {
            #[serde(flatten)]
            run: Run,
            output: Output,
        }
        #[derive(Deserialize)]
        struct Output {
            title: Option<String>,
        }
        let filter = format!("check_name={CONTEXT}&app_id={app_id}&filter=all&per_page=100");
        let pages: Vec<Page> = self.pages(&format!("/commits/{commit}/check-runs?{filter}"))?;
        let runs = pages.into_iter().flat_map(|page| page.check_runs);
        let mut posted: Vec<_> = runs.map(|one| one.run.posted(one.output.title)).collect();
        posted.sort_by(|a, b| b.run.cmp(&a.run));
        Ok(posted)
    }

    pub(super) fn earlier_titles(&self, number: u64, app_id: u64) -> Result<Vec<String>> {
        let variables = json!({"number": number, "app": app_id});
        let pull: Value = self.part("EarlierRuns", variables, "/pullRequest")?;
        let commits = nodes(&pull["commits"]).chain(nodes(&pull["timelineItems"]));
        let suites = commits.flat_map(|node| nodes(&node["commit"]["checkSuites"]));
        let runs = suites.flat_map(|suite| nodes(&suite["checkRuns"]));
        Ok(runs
            .filter_map(|run| Some(run["title"].as_str()?.to_owned()))
            .collect())
    }

    /// A finished run is never edited, since annotations can only be added to it. A run in
    /// progress has none and is finished in place, since it would stay in progress for ever.
    pub(super) fn post_check_run(
        &self,
        commit: &str,
        signal: &Signal,
        present: Option<&Posted>,
    ) -> Result<()> {
        let mut run = check_run(signal);
        let in_progress = present.filter(|present| present.state == SignalState::Running);
        if let Some((id, _)) = in_progress.and_then(|present| present.run.as_ref()) {
            return self
                .rest
                .write(Method::PATCH, &format!("/check-runs/{id}"), run)
                .map(drop);
        }
        run["head_sha"] = commit.into();
        self.rest.write(Method::POST, "/check-runs", run).map(drop)
    }
}

fn nodes(connection: &Value) -> impl Iterator<Item = &Value> {
    connection["nodes"].as_array().into_iter().flatten()
}

fn check_run(signal: &Signal) -> Value {
    let mark = if signal.state == SignalState::Error {
        ERROR_MARK
    } else {
        ""
    };
    let mut run = json!({
        "name": CONTEXT,
        "status": "in_progress",
        "details_url": signal.link,
        "external_id": format!("{mark}{}", signal.detail()),
        "output": {"title": signal.description, "summary": signal.summary},
    });
    run["conclusion"] = match signal.state {
        SignalState::Running => return run,
        SignalState::Success => "success",
        SignalState::Waiting => "action_required",
        SignalState::Failure | SignalState::Error => "failure",
    }
    .into();
    run["status"] = "completed".into();
    run["actions"] = json!([{
        "label": "Re-run",
        "description": "Judge this pull request again",
        "identifier": GitHub::RERUN,
    }]);
    run["output"]["annotations"] = signal.annotations.iter().map(annotation).collect();
    run
}

fn annotation(annotation: &Annotation) -> Value {
    json!({
        "path": annotation.path,
        "start_line": annotation.start_line,
        "end_line": annotation.end_line,
        "annotation_level": annotation.level.as_str(),
        "title": annotation.title,
        "message": annotation.message,
    })
}
