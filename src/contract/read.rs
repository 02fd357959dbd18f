//! From JSON to a [`Record`], rule by rule.

use foldhash::HashSet;

use super::json::{Document, Node, excerpt};
use super::read_extras::{read_extension, read_finding};
use super::snapshot::{read_artifact_path, read_snapshot};
use super::terms::{Distinct, Object, Read, UNKNOWN, is_unknown};
use super::{
    Check, Extension, Invalid, Observed, Outcome, Place, Record, Route, Snapshot, Status, Usage,
};

/// The largest integer that every JSON reader holds exactly.
const MAX_SAFE_NUMBER: u64 = (1 << 53) - 1;

impl Record {
    /// Reads a record for the gate: it meets the contract, and its `countersign` key is understood.
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let document = Document::parse(bytes)?;
        let record = document.root().object().and_then(|object| {
            let mut record = read_record(&object, LeadingDot::Accepted)?;
            read_extension(&object, &mut record)?;
            Ok(record)
        });
        record.map_err(|fault| document.explain(fault))
    }
}

/// Whether a `file_line` may open with `./`. The format's own validator refuses it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LeadingDot {
    Accepted,
    Refused,
}

/// The contract alone, to which `countersign` is an extra key like any other.
pub(super) fn read_record(object: &Object<'_>, dot: LeadingDot) -> Read<Record> {
    let task_id = object.get("task_id")?.text()?;
    let goal = object.get("goal")?.text()?;
    let base_commit = object.get("base_commit")?;
    let snapshot = read_snapshot(object.get("snapshot")?, base_commit)?;
    let artifacts = read_artifacts(object.get("artifacts")?)?;
    let declared = Declared::new(&artifacts);
    let requested = read_route(&object.get("requested")?.object()?)?;
    let open_questions = object.get("open_questions")?.each(Node::text)?;
    let reason = object.optional("reason").and_then(Node::as_text);
    let is_explained = reason.is_some() || !open_questions.is_empty();
    let mut commands = Distinct::default();
    Ok(Record {
        task_id,
        goal,
        base_commit: base_commit.text()?,
        observed: read_observed(object.get("observed")?, &requested, &declared)?,
        status: read_status(object.get("status")?, is_explained)?,
        findings: (object.get("findings")?)
            .each(|node| read_finding(node, |place| read_place(place, &snapshot, dot).map(Some)))?,
        checks: (object.get("checks")?).each(|node| read_check(node, &declared, &mut commands))?,
        usage: read_usage(object.get("usage")?, &declared)?,
        extension: Extension::default(),
        snapshot,
        requested,
        reason,
        open_questions,
        artifacts,
    })
}

/// The artifacts that one record lists.
pub(super) struct Declared<'a>(HashSet<&'a str>);

impl<'a> Declared<'a> {
    pub fn new(artifacts: &'a [String]) -> Self {
        Self(artifacts.iter().map(String::as_str).collect())
    }

    pub fn path(&self, node: Node<'_>) -> Read<String> {
        let wanted = "a path that the record lists under `artifacts`";
        node.string(wanted, |path| self.0.contains(path))
    }

    fn pointer(&self, node: Node<'_>) -> Read<String> {
        let wanted = "a path that the record lists under `artifacts`, which `#` may follow";
        node.string(wanted, |pointer| {
            let path = pointer.split_once('#').map_or(pointer, |(path, _)| path);
            self.0.contains(path)
        })
    }
}

fn read_artifacts(node: Node<'_>) -> Read<Vec<String>> {
    let mut paths = Distinct::default();
    node.each(|item| paths.admit(item, read_artifact_path(item)?))
}

fn read_route(object: &Object<'_>) -> Read<Route> {
    Ok(Route {
        provider: object.get("provider")?.text()?,
        model: object.get("model")?.text()?,
    })
}

fn read_observed(node: Node<'_>, requested: &Route, declared: &Declared<'_>) -> Read<Observed> {
    let object = node.object()?;
    let verification = object.get("verification")?;
    let says_unknown = |word: &str| word.eq_ignore_ascii_case(UNKNOWN);
    if verification
        .as_str()
        .is_some_and(|word| says_unknown(&word))
    {
        for key in ["provider", "model", "source"] {
            let wanted = "\"unknown\", as the route is not verified";
            object.get(key)?.string(wanted, says_unknown)?;
        }
        return Ok(Observed::Unverified);
    }
    let verification =
        verification.word("\"runtime_metadata\", \"provider_response\" or \"unknown\"")?;
    let route = read_route(&object)?;
    if !requested.is_answered_by(&route) {
        let show = |route: &Route| excerpt(&format!("{}/{}", route.provider, route.model));
        let problem = if is_unknown(&route.provider) || is_unknown(&route.model) {
            "an unknown provider or model cannot be verified".to_owned()
        } else {
            format!("{} is not the requested {}", show(&route), show(requested))
        };
        return Err(node.fault(problem, "set all four keys to \"unknown\""));
    }
    Ok(Observed::Verified {
        route,
        verification,
        source: declared.pointer(object.get("source")?)?,
    })
}

fn read_status(node: Node<'_>, is_explained: bool) -> Read<Status> {
    let status = node.word("\"completed\", \"blocked\" or \"failed\"")?;
    if status == Status::Completed || is_explained {
        return Ok(status);
    }
    let problem = "the record does not say why it is not completed";
    Err(node.fault(problem, "add a `reason` or an open question"))
}

fn read_place(node: Node<'_>, snapshot: &Snapshot, dot: LeadingDot) -> Read<Place> {
    let text = node.as_str().unwrap_or_default();
    let is_plain = dot == LeadingDot::Accepted || !text.starts_with("./");
    node.require(is_plain, "the path without `./`")?;
    let place = Place::parse_among(&text, snapshot.files());
    place.ok_or_else(|| node.expected("one of the snapshot's paths and a line, as in \"a.rs:10\""))
}

fn read_check(node: Node<'_>, declared: &Declared<'_>, commands: &mut Distinct) -> Read<Check> {
    let object = node.object()?;
    let command = object.get("command")?;
    let command = commands.admit(command, command.text()?)?;
    let outcome = (object.get("outcome")?).word("\"PASS\", \"FAIL\", \"SKIP\" or \"BLOCKED\"")?;
    let code = object.get("exit_code")?;
    let exit_code = code.as_integer();
    match outcome {
        Outcome::Pass => code.require(exit_code == Some(0), "0 for a check that passed"),
        Outcome::Fail => code.require(exit_code.is_some(), "the command's exit code, an integer"),
        Outcome::Skip | Outcome::Blocked => code.require(code.is_null(), "null, as it did not run"),
    }?;
    let (raw_artifact, reason) = if exit_code.is_some() {
        let log = declared.path(object.get("raw_artifact")?)?;
        (Some(log), object.optional("reason").and_then(Node::as_text))
    } else {
        let log = object.optional("raw_artifact");
        let log = log.map(|log| declared.pointer(log)).transpose()?;
        (log, Some(object.get("reason")?.text()?))
    };
    Ok(Check {
        command,
        outcome,
        exit_code,
        raw_artifact,
        reason,
    })
}

fn read_usage(node: Node<'_>, declared: &Declared<'_>) -> Read<Option<Usage>> {
    if node.is(UNKNOWN) {
        return Ok(None);
    }
    let object = node
        .object()
        .map_err(|_| node.expected("an object or \"unknown\""))?;
    let known = |key| Ok(Some(object.get(key)?).filter(|value| !value.is_null()));
    let count = |node: Node<'_>| node.integer_up_to(MAX_SAFE_NUMBER);
    Ok(Some(Usage {
        duration_ms: known("duration_ms")?.map(read_amount).transpose()?,
        tokens: known("tokens")?.map(count).transpose()?,
        cost_usd: known("cost_usd")?.map(read_amount).transpose()?,
        method: object.get("method")?.text()?,
        source: declared.pointer(object.get("source")?)?,
    }))
}

fn read_amount(node: Node<'_>) -> Read<f64> {
    let amount = node.decode().ok();
    let amount = amount.filter(|amount| (0.0..=MAX_SAFE_NUMBER as f64).contains(amount));
    amount.ok_or_else(|| node.expected(&format!("null or a number from 0 to {MAX_SAFE_NUMBER}")))
}
