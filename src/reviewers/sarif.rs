//! SARIF 2.1.0.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::json::{self, Fields, Lenient, Stream};
use super::reading::rated;
use super::{Cause, Failure, Reading, Roots, place};
use crate::contract::{Finding, Place, Rank, Severity};

pub fn read(stream: &Stream, roots: &Roots) -> Reading {
    if stream.values.is_empty() || stream.cut {
        return Reading::cut_before("complete SARIF log");
    }
    let logs = stream.values.iter().filter_map(|log| Fields::of(log));
    let runs: Vec<_> = logs.filter_map(|log| log.items("runs")).flatten().collect();
    if runs.is_empty() {
        return Reading::failed(Cause::Error, "the output is no SARIF log with a run");
    }
    let mut reading = Reading {
        explains_exit_code: true,
        ..Reading::default()
    };
    for run in runs {
        let run = Fields::of(run).unwrap_or(Fields(Default::default()));
        let (results, invocations) = (run.items("results"), run.value("invocations"));
        let missing = results.is_none().then(|| "a run has no `results`".into());
        let fault = invocations.items().iter().find_map(fault).or(missing);
        let failure = fault.map(|detail| Failure::new(Cause::Error, detail));
        reading.failure = reading.failure.or(failure);
        reading.explains_exit_code &= invocations[0]["executionSuccessful"] == true;

        let (tool, artifacts) = (run.value("tool"), run.value("artifacts"));
        let run = Run {
            driver: Component::of(&tool["driver"]),
            extensions: tool["extensions"]
                .items()
                .iter()
                .map(Component::of)
                .collect(),
            artifacts: &artifacts,
            bases: &run.value("originalUriBaseIds"),
            roots,
        };
        let results = results.into_iter().flatten().map(json::parse);
        let standing = results.filter(|result| !is_dismissed(result));
        reading.findings.extend(standing.map(|r| run.finding(&r)));
    }
    reading
}

fn fault(invocation: &Value) -> Option<String> {
    let lists = [
        "toolExecutionNotifications",
        "toolConfigurationNotifications",
    ];
    let mut notifications = lists.iter().flat_map(|list| invocation[list].items());
    match notifications.find(|notification| notification["level"] == "error") {
        Some(error) => Some(error["message"]["text"].message()),
        None => (invocation["executionSuccessful"] == false)
            .then(|| "the tool says that its run did not succeed".into()),
    }
}

fn is_dismissed(result: &Value) -> bool {
    let suppressions = result["suppressions"].items();
    let contested = |s: &Value| matches!(s["status"].as_str(), Some("rejected" | "underReview"));
    matches!(result["kind"].as_str(), Some("pass" | "notApplicable"))
        || result["baselineState"] == "absent"
        || (!suppressions.is_empty() && !suppressions.iter().any(contested))
}

fn index(value: &Value) -> Option<usize> {
    usize::try_from(value.as_u64()?).ok()
}

/// The driver or an extension.
struct Component<'a> {
    description: &'a Value,
    rules_by_id: HashMap<&'a str, &'a Value>,
}

impl<'a> Component<'a> {
    fn of(description: &'a Value) -> Self {
        let rules = description["rules"].items().iter().rev();
        let rules_by_id = rules.filter_map(|rule| Some((rule["id"].as_str()?, rule)));
        Self {
            description,
            rules_by_id: rules_by_id.collect(),
        }
    }

    fn rule(&self, result: &Value) -> Option<&'a Value> {
        let position = index(&result["ruleIndex"]).or(index(&result["rule"]["index"]));
        let by_index = position.and_then(|at| self.description["rules"].get(at));
        let by_id = |id: &str| self.rules_by_id.get(id).copied();
        // A result's id may add one part to its rule's, as in `CA2101/1`.
        let id = rule_id(result);
        by_index
            .or_else(|| by_id(id?))
            .or_else(|| by_id(id?.rsplit_once('/')?.0))
    }
}

fn rule_id(result: &Value) -> Option<&str> {
    result["ruleId"].text().or(result["rule"]["id"].text())
}

struct Run<'a> {
    driver: Component<'a>,
    extensions: Vec<Component<'a>>,
    artifacts: &'a Value,
    bases: &'a Value,
    roots: &'a Roots,
}

impl Run<'_> {
    fn finding(&self, result: &Value) -> Finding {
        let rule = self.rule(result).unwrap_or(&Value::Null);
        let precision = |of: &Value| of["properties"]["precision"].word();
        let rank = || result["rank"].word().filter(|_| result["rank"] != -1.0);
        let mut finding = Finding {
            place: self.place(&result["locations"][0]["physicalLocation"]),
            rule: rule_id(result).or(rule["id"].text()).map(str::to_owned),
            confidence: precision(result).or_else(|| precision(rule)).or_else(rank),
            suggested_fix: result["fixes"][0]["description"]["text"].word(),
            ..rated(level(result, rule), message(&result["message"], rule))
        };
        if let Some((rank, score)) = security_severity(result).or_else(|| security_severity(rule)) {
            finding.severity = Severity::Ranked(rank);
            finding.severity_original = Some(score);
        }
        finding
    }

    fn rule(&self, result: &Value) -> Option<&Value> {
        let named = &result["rule"]["toolComponent"];
        let component = match (index(&named["index"]), named["name"].text()) {
            (Some(at), _) => Some(self.extensions.get(at)?),
            (None, Some(name)) => self
                .extensions
                .iter()
                .find(|c| c.description["name"] == name),
            (None, None) => None,
        };
        component.unwrap_or(&self.driver).rule(result)
    }

    fn place(&self, location: &Value) -> Option<Place> {
        let mut artifact = &location["artifactLocation"];
        if artifact["uri"].text().is_none() {
            artifact = &self.artifacts[index(&artifact["index"])?]["location"];
        }
        let region = &location["region"];
        let lines = place::range(
            region["startLine"].position(),
            region["endLine"].position(),
            region["endColumn"].position(),
        );
        let uri = self.resolve(artifact)?;
        if has_scheme(&uri) {
            self.roots.place(&uri, lines)
        } else {
            let path = percent_decode_str(&uri).decode_utf8_lossy();
            self.roots.place(&path, lines)
        }
    }

    /// The URI under its chain of bases. The chain is bounded, since it could be a loop.
    fn resolve(&self, artifact: &Value) -> Option<String> {
        let mut uri = artifact["uri"].text()?.to_owned();
        let mut link = artifact;
        for _ in 0..16 {
            let is_absolute = has_scheme(&uri) || uri.starts_with('/');
            let Some(id) = link["uriBaseId"].text().filter(|_| !is_absolute) else {
                break;
            };
            link = &self.bases[id];
            if let Some(base) = link["uri"].text() {
                uri = format!("{}/{uri}", base.strip_suffix('/').unwrap_or(base));
            }
        }
        Some(uri)
    }
}

fn has_scheme(uri: &str) -> bool {
    uri.contains("://")
        || uri
            .get(..6)
            .is_some_and(|s| s.eq_ignore_ascii_case("file:/"))
}

fn level(result: &Value, rule: &Value) -> Option<String> {
    let no_failure = result["kind"].text().is_some_and(|kind| kind != "fail");
    result["level"]
        .word()
        .or(no_failure.then(|| "none".into()))
        .or_else(|| rule["defaultConfiguration"]["level"].word())
}

fn security_severity(of: &Value) -> Option<(Rank, String)> {
    let text = of["properties"]["security-severity"].word()?;
    let rank = match text.trim().parse::<f64>().ok()? {
        9.0.. => Rank::Critical,
        7.0.. => Rank::High,
        4.0.. => Rank::Medium,
        score if score > 0.0 => Rank::Low,
        _ => return None,
    };
    Some((rank, text))
}

fn message(message: &Value, rule: &Value) -> Option<String> {
    let template = message["text"]
        .text()
        .or_else(|| rule["messageStrings"][message["id"].text()?]["text"].text())
        .or(message["markdown"].text())
        .or(rule["shortDescription"]["text"].text())?;
    let mut pieces = template.split('{');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let filled = piece.split_once('}').and_then(|(at, rest)| {
            Some((
                message["arguments"][at.parse::<usize>().ok()?].text()?,
                rest,
            ))
        });
        let (argument, rest) = filled.unwrap_or(("{", piece));
        text.extend([argument, rest]);
    }
    Some(text)
}
