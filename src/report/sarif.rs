//! The review as a SARIF 2.1.0 log, for code scanning and editors.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::links::{encode_path, is_repository_path};
use super::verdict;
use crate::contract::{Place, Rank};
use crate::gate::Judgement;
use crate::review::{Age, GapKind, Merged, Scope, weight};

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    invocations: [Value; 1],
    properties: Value,
    #[serde(serialize_with = "results")]
    results: &'a [Merged],
}

/// One result for each merged finding. The verdict is in the run's properties.
pub fn sarif(judgement: &Judgement) -> impl Serialize {
    let findings = &judgement.review.findings;
    let rules: BTreeSet<&str> = findings.iter().map(rule).collect();
    let rules: Vec<Value> = rules.iter().map(|id| json!({ "id": id })).collect();
    let run = Run {
        tool: json!({"driver": {
            "name": "Countersign",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules,
        }}),
        invocations: [invocation(judgement)],
        properties: json!({
            "verdict": judgement.verdict.decision(),
            "headline": verdict::headline(judgement),
        }),
        results: findings,
    };
    Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [run],
    }
}

/// Gaps are notifications, so that a review which could not be read does not look like a clean one.
fn invocation(judgement: &Judgement) -> Value {
    let is_error = |kind| {
        matches!(
            kind,
            GapKind::Quarantined | GapKind::Unfinished | GapKind::ScannerError
        )
    };
    let gaps = &judgement.review.gaps;
    let notifications = gaps.iter().map(|gap| {
        let level = if is_error(gap.kind) {
            "error"
        } else {
            "warning"
        };
        json!({"level": level, "message": message(&gap.message)})
    });
    json!({
        "executionSuccessful": !gaps.iter().any(|gap| is_error(gap.kind)),
        "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
    })
}

/// Each is built as it is written, which keeps a large review out of memory.
fn results<S: Serializer>(findings: &&[Merged], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.iter().map(result))
}

fn rule(merged: &Merged) -> &str {
    let named = merged.sources().find_map(|s| s.said.rule.as_deref());
    named.unwrap_or("review")
}

fn result(merged: &Merged) -> Value {
    let said = &merged.lead.said;
    let level = match weight(&merged.severity).0 {
        Rank::Critical | Rank::High => "error",
        Rank::Medium => "warning",
        Rank::Low | Rank::Info => "note",
    };
    let text = match &said.title {
        Some(title) if !said.evidence.starts_with(title) => format!("{title}\n{}", said.evidence),
        _ => said.evidence.clone(),
    };
    let mut result = json!({
        "ruleId": rule(merged),
        "level": level,
        "message": message(&text),
        "locations": Vec::from_iter(merged.place().and_then(location)),
        "partialFingerprints": {"countersign/v1": merged.id},
        "properties": {
            "severity": merged.severity.as_str(),
            "confirmed": merged.confirmed,
            "scope": merged.scope,
            "reviewers": merged.reviewers(),
            "limitations": said.limitations,
        },
    });
    if let Some(age) = merged.age {
        result["baselineState"] = json!(if age == Age::New { "new" } else { "unchanged" });
    }
    if merged.scope == Scope::Waived {
        result["suppressions"] = json!([{"kind": "external", "status": "accepted"}]);
    }
    result
}

/// SARIF reads `[text](target)` in a message as a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

fn location(place: &Place) -> Option<Value> {
    let uri = is_repository_path(&place.path).then(|| encode_path(&place.path))?;
    let mut physical = json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}});
    if let Some((first, last)) = place.lines {
        physical["region"] = json!({"startLine": first, "endLine": last});
    }
    Some(json!({ "physicalLocation": physical }))
}
