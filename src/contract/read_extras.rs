//! Reading what travels in extra keys: a finding's details, and the record's `countersign` key.

use serde::de::DeserializeOwned;

use super::invalid::without_position;
use super::json::{Node, excerpt};
use super::terms::{Object, Read};
use super::{Extension, Finding, Place, Record, Severity};

/// The version of the `countersign` key. A release that adds a key to it raises this.
pub(super) const FORMAT: i64 = 1;

const KEYS: [&str; 15] = [
    "format",
    "reviewer",
    "role",
    "analyser",
    "exit_code",
    "subject",
    "recorded_at",
    "fingerprints",
    "unplaced_findings",
    "replaces",
    "follows",
    "observed_provider",
    "observed_model",
    "artifact_sha256",
    "next_step",
];

/// An extra key of the wrong type is ignored, as the contract says.
pub(super) fn read_finding(
    node: Node<'_>,
    read_place: impl FnOnce(Node<'_>) -> Read<Option<Place>>,
) -> Read<Finding> {
    let object = node.object()?;
    let extra = |keys: &[&str]| keys.iter().find_map(|key| object.optional(key)?.as_text());
    let place = read_place(object.get("file_line")?)?;
    let word = object.get("severity")?.text()?;
    let severity = Severity::from_word(&word);
    let own_word = (!word.eq_ignore_ascii_case(severity.as_str())).then_some(word);
    Ok(Finding {
        place,
        severity,
        evidence: object.get("evidence")?.text()?,
        limitations: object.get("limitations")?.text()?,
        source_reviewer: object.get("source_reviewer")?.text()?,
        title: extra(&["title", "summary"]),
        severity_original: extra(&["severity_original"]).or(own_word),
        confidence: ["confidence", "confidence_score"]
            .iter()
            .find_map(|key| text_or_number(object.optional(key)?)),
        suggested_fix: extra(&["suggested_fix", "fix", "minimal_fix", "suggestion"]),
        rule: extra(&["rule", "rule_id"]),
        behaviour: extra(&["behaviour", "behavior", "affected_behavior"]),
        check: extra(&["check"]),
        artifact: extra(&["artifact", "raw_artifact"]),
        patch: extra(&["patch"]),
        outside_change: (object.optional("outside_change")).is_some_and(|it| it.raw() == "true"),
    })
}

fn text_or_number(node: Node<'_>) -> Option<String> {
    let number = || node.decode::<f64>().ok().map(|_| node.raw().to_owned());
    node.as_text().or_else(number)
}

/// Anything here that is not understood is refused: it could be hiding a finding.
pub(super) fn read_extension(object: &Object<'_>, record: &mut Record) -> Read<()> {
    if let Some(node) = object.optional("countersign") {
        record.extension = read_keys(&node.object()?)?;
    }
    if !record.extension.analyser {
        let unplaced = &mut record.extension.unplaced_findings;
        for finding in record.findings.iter_mut().chain(unplaced) {
            finding.outside_change = false;
        }
    }
    Ok(())
}

fn read_keys(object: &Object<'_>) -> Read<Extension> {
    object.optional("format").map_or(Ok(()), check_format)?;
    object.refuse_keys_but(&KEYS)?;
    let text = |key| object.optional(key).map(Node::text).transpose();
    let any_place = |node: Node<'_>| Ok(Place::parse(&node.text()?));
    let unplaced = (object.optional("unplaced_findings"))
        .map(|list| list.each(|node| read_finding(node, any_place)));
    let analyser = object.optional("analyser").map(Node::boolean);
    Ok(Extension {
        reviewer: text("reviewer")?,
        role: decoded(object, "role")?,
        analyser: analyser.transpose()?.unwrap_or_default(),
        exit_code: decoded(object, "exit_code")?,
        subject: decoded(object, "subject")?,
        recorded_at: decoded(object, "recorded_at")?,
        fingerprints: decoded(object, "fingerprints")?,
        unplaced_findings: unplaced.transpose()?.unwrap_or_default(),
        replaces: decoded(object, "replaces")?,
        follows: decoded(object, "follows")?,
        observed_provider: text("observed_provider")?,
        observed_model: text("observed_model")?,
        artifact_sha256: decoded(object, "artifact_sha256")?,
        next_step: text("next_step")?,
    })
}

fn check_format(node: Node<'_>) -> Read<()> {
    match node.as_integer() {
        Some(FORMAT) => Ok(()),
        Some(newer) if newer > FORMAT => {
            let problem = format!("format {newer} is newer than this release reads");
            Err(node.fault(problem, "upgrade Countersign"))
        }
        _ => Err(node.expected(&FORMAT.to_string())),
    }
}

fn decoded<T: DeserializeOwned + Default>(object: &Object<'_>, key: &str) -> Read<T> {
    let Some(node) = object.optional(key) else {
        return Ok(T::default());
    };
    node.decode().map_err(|error| {
        let remedy = "write it as `countersign schema record` describes";
        node.fault(excerpt(&without_position(&error)), remedy)
    })
}
