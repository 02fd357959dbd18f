//! A commit's statuses, which are all the checks that Gitea has. Pure.

use globset::Glob;

use super::wire::{Status, account};
use crate::forge::{CONTEXT, Check, Posted, WAKE_WORKFLOW};
use crate::gate::CheckState;

pub fn ours(statuses: &[Status]) -> impl Iterator<Item = &Status> {
    statuses.iter().filter(|status| status.context == CONTEXT)
}

/// Our verdict, unless another account has posted over it. `statuses` has the newest first.
pub fn signal(statuses: &[Status], viewer: &str) -> Option<Posted> {
    let is_own = |status: &&Status| account(status.creator.as_ref()).login == viewer;
    ours(statuses).next().filter(is_own).map(Status::posted)
}

pub fn checks(statuses: &[Status]) -> Vec<Check> {
    let check = |status: &Status| Check {
        name: status.context.clone(),
        source: String::new(),
        attempt: status.id,
        started: Some(status.created_at),
        finished: None,
        // Gitea stores any word at all, and counts a warning as a failure.
        state: match status.status.as_str() {
            "success" => CheckState::Passed,
            "skipped" => CheckState::Skipped,
            "failure" | "error" | "warning" => CheckState::Failed,
            _ => CheckState::Running,
        },
    };
    statuses
        .iter()
        .filter(|status| !is_our_own(&status.context))
        .map(check)
        .collect()
}

/// Gitea Actions names a job's status `WORKFLOW / JOB (EVENT)`, and we must not wait for ourselves.
fn is_our_own(context: &str) -> bool {
    let workflow = context
        .split_once(" / ")
        .map_or(context, |(workflow, _)| workflow);
    workflow.eq_ignore_ascii_case(CONTEXT) || workflow == WAKE_WORKFLOW
}

pub fn matches(pattern: &str, name: &str) -> bool {
    pattern == name || Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

/// The checks that match a pattern. One that matches nothing yet stands for the missing check.
pub fn required(patterns: &[String], statuses: &[Status]) -> Vec<String> {
    let mut names: Vec<&str> = statuses
        .iter()
        .map(|status| status.context.as_str())
        .collect();
    names.push(CONTEXT);
    names.sort_unstable();
    names.dedup();
    let mut required = Vec::new();
    for pattern in patterns {
        let before = required.len();
        required.extend(names.iter().filter(|name| matches(pattern, name)));
        if required.len() == before {
            required.push(pattern.as_str());
        }
    }
    required.retain(|name| !is_our_own(name));
    required.sort_unstable();
    required.dedup();
    required.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn statuses(all: &[(&str, &str)]) -> Vec<Status> {
        let status = |(context, word): &(&str, &str)| json!({"id": 1, "context": context, "status": word, "description": "", "created_at": "2026-01-01T09:00:00+09:00"});
        serde_json::from_value(all.iter().map(status).collect()).unwrap()
    }

    #[test]
    fn a_required_pattern_names_its_matches_or_else_itself() {
        let present = statuses(&[("CI / a/b (push)", "success"), ("lint", "success")]);
        let of = |patterns: &[&str]| {
            required(
                &patterns.iter().map(|&it| it.into()).collect::<Vec<_>>(),
                &present,
            )
        };
        assert_eq!(
            of(&["CI / *", "deploy*", "countersign"]),
            ["CI / a/b (push)", "deploy*"]
        );
        assert_eq!(of(&["*"]), ["CI / a/b (push)", "lint"]);
        assert_eq!(of(&["counter*", "[broken"]), ["[broken"]);
    }

    #[test]
    fn only_success_passes_and_our_own_jobs_are_left_out() {
        let all = statuses(&[
            (
                "Countersign / Judge pull requests (pull_request_target)",
                "pending",
            ),
            ("countersign", "failure"),
            ("a", "warning"),
            ("b", "whatever"),
            ("countersign-docs / build (push)", "success"),
        ]);
        let states: Vec<_> = checks(&all).iter().map(|check| check.state).collect();
        assert_eq!(
            states,
            [CheckState::Failed, CheckState::Running, CheckState::Passed]
        );
    }
}
