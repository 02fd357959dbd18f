//! The repository's settings and rules, and what the token may do.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use crate::forge::inspection::{is_denied, those, visible};
use crate::forge::rest::{encoded, found};
use crate::forge::{CONTEXT, Inspection, Kind, Lack, Product, Protection};
use crate::gate::policy::MergeMethod;

const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

#[derive(Deserialize)]
struct Repository {
    archived: bool,
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
    allow_rebase_merge: Option<bool>,
    #[serde(default)]
    permissions: Permissions,
}

/// An account's role. An App's token is shown as having none.
#[derive(Default, Deserialize)]
struct Permissions {
    pull: bool,
    push: bool,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    parameters: Value,
}

impl GitHub {
    pub(super) fn inspection(&self, base: &str) -> Result<Inspection> {
        let repository: Repository = self.rest.get("")?;
        let name = encoded(base);
        let rules: Vec<Vec<Rule>> =
            found(self.pages(&format!("/rules/branches/{name}?per_page=100")))?.unwrap_or_default();
        let rules: Vec<Rule> = rules.into_iter().flatten().collect();
        let branch: Option<Value> = visible(self.rest.get(&format!("/branches/{name}")))?;
        let summary = branch.as_ref().map(|branch| &branch["protection"]);
        let classic = match summary.filter(|summary| summary["enabled"] == true) {
            Some(_) => visible(self.rest.get(&format!("/branches/{name}/protection")))?,
            None => Some(Value::Null),
        };
        Ok(Inspection {
            product: Product::GitHub,
            archived: repository.archived,
            methods: methods(&repository, &rules, classic.as_ref()),
            lacks: self.lacks(&repository.permissions, base)?,
            protection: summary.map(|summary| protection(&rules, summary, classic.as_ref())),
        })
    }

    fn lacks(&self, role: &Permissions, base: &str) -> Result<Vec<Lack>> {
        let only_reads = role.pull && !role.push;
        let no_ref = self
            .rest
            .address
            .route(&format!("/git/refs/countersign/{NO_COMMIT}"));
        let push = self
            .rest
            .client
            .call(Kind::Write, Method::DELETE, &no_ref, None);
        let status = json!({"state": "pending", "context": CONTEXT});
        let status = self
            .rest
            .write(Method::POST, &format!("/statuses/{NO_COMMIT}"), status);
        let into_itself = json!({"head": base, "base": base, "title": CONTEXT});
        let pull = self.rest.open_pull(into_itself);
        // A workflow that may not open pull requests is told so only if it may comment on them.
        let by_setting = pull
            .as_ref()
            .is_err_and(|error| format!("{error:#}").contains("not permitted to create"));
        Ok(those([
            (is_denied(push)? || only_reads, Lack::Push),
            (is_denied(status)? || only_reads, Lack::Status),
            (is_denied(pull)? && !by_setting, Lack::Comment),
        ]))
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn of_kind<'a>(rules: &'a [Rule], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    rules
        .iter()
        .filter(move |rule| rule.kind == kind)
        .map(|rule| &rule.parameters)
}

/// Any reader sees the `summary` of classic protection, but only an administrator the whole.
fn protection(rules: &[Rule], summary: &Value, classic: Option<&Value>) -> Protection {
    let has = |kind| of_kind(rules, kind).next().is_some();
    let checking = || of_kind(rules, "required_status_checks");
    let in_rules = checking().flat_map(|rule| list(&rule["required_status_checks"]));
    let in_classic = list(&summary["required_status_checks"]["contexts"]);
    let required: Vec<_> = in_rules
        .map(|check| &check["context"])
        .chain(in_classic)
        .filter_map(Value::as_str)
        .collect();
    // GitHub ignores the flag while no check is required.
    let is_strict = |rule: &Value| {
        rule["strict_required_status_checks_policy"] == true
            && list(&rule["required_status_checks"]).next().is_some()
    };
    let is_classic_strict = |classic: &Value| {
        classic["required_status_checks"]["strict"] == true && !required.is_empty()
    };
    Protection {
        requires_us: required
            .iter()
            .any(|name| name.eq_ignore_ascii_case(CONTEXT)),
        strict: checking()
            .any(is_strict)
            .then_some(true)
            .or(classic.map(is_classic_strict)),
        queue: has("merge_queue"),
        refuses_commits: !required.is_empty()
            || has("pull_request")
            || has("merge_queue")
            || classic.is_some_and(|classic| classic["required_pull_request_reviews"].is_object()),
    }
}

fn methods(
    repository: &Repository,
    rules: &[Rule],
    classic: Option<&Value>,
) -> Option<Vec<MergeMethod>> {
    let linear = of_kind(rules, "required_linear_history").next().is_some()
        || classic.is_some_and(|classic| classic["required_linear_history"]["enabled"] == true);
    let by_rules = |name: &str| {
        let mut lists = of_kind(rules, "pull_request")
            .filter_map(|rule| rule["allowed_merge_methods"].as_array());
        lists.all(|allowed| allowed.iter().any(|one| one == name))
    };
    Some(those([
        (
            repository.allow_merge_commit? && !linear && by_rules("merge"),
            MergeMethod::Merge,
        ),
        (
            repository.allow_squash_merge? && by_rules("squash"),
            MergeMethod::Squash,
        ),
        (
            repository.allow_rebase_merge? && by_rules("rebase"),
            MergeMethod::Rebase,
        ),
    ]))
}
