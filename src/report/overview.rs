//! Every open change on one screen.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Serialize, Serializer};

use super::terminal::colour;
use super::text::Tone;
use super::{defuse, json, verdict};
use crate::gate::{Decision, Judgement};
use crate::review::{Scope, clip};

const WIDEST_REASON: usize = 90;

pub const NO_CHANGE_HINT: &str = "A branch becomes one by commits under a name such as agent/NAME, \
    or by `countersign record BRANCH`.";

#[derive(Serialize)]
pub struct Overview {
    pub base: String,
    #[serde(serialize_with = "as_reports")]
    pub changes: Vec<Judgement>,
    /// By branch, why a change that passes would not land yet.
    pub holdups: BTreeMap<String, Holdup>,
    pub errors: Vec<Unjudged>,
}

#[derive(Serialize)]
pub struct Holdup {
    pub code: String,
    pub message: String,
    pub next: String,
}

#[derive(Serialize)]
pub struct Unjudged {
    pub branch: String,
    pub error: String,
}

fn as_reports<S: Serializer>(changes: &[Judgement], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(changes.iter().map(json))
}

pub fn overview(overview: &Overview) -> String {
    let Overview {
        base,
        changes,
        holdups,
        errors,
    } = overview;
    let base = defuse::line(base);
    if changes.is_empty() && errors.is_empty() {
        return format!("No change is open against {base}. {NO_CHANGE_HINT}\n");
    }
    let rows: Vec<_> = changes
        .iter()
        .map(|it| (it.verdict.decision(), cells(it, holdups)))
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|(_, cells)| cells[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let (branches, findings) = (width(0), width(1));
    let mut out = String::new();
    // Writing to a string cannot fail.
    for (decision, [branch, found, why]) in &rows {
        let (style, word) = (colour(Tone::Verdict(*decision)), decision.to_string());
        let _ = writeln!(
            out,
            "{style}{word:5}{style:#}  {branch:branches$}  {found:findings$}  {why}"
        );
    }
    for Unjudged { branch, error } in errors {
        let _ = writeln!(
            out,
            "error  {:branches$}  {}",
            defuse::line(branch),
            defuse::line(error)
        );
    }
    let count = |decision| rows.iter().filter(|(it, _)| *it == decision).count();
    let [pass, wait, block] = [Decision::Pass, Decision::Wait, Decision::Block].map(count);
    let next = if pass > holdups.len() {
        "countersign land --all"
    } else if changes.iter().any(|it| !it.due_reviewers.is_empty()) {
        "countersign record --all"
    } else if pass > 0 {
        "countersign land BRANCH --dry-run"
    } else {
        "countersign check BRANCH"
    };
    let _ = writeln!(
        out,
        "\nAgainst {base}: {pass} passing, {wait} waiting, {block} blocked. Next: {next}"
    );
    out
}

/// The branch, its open findings, and what it waits for.
fn cells(judgement: &Judgement, holdups: &BTreeMap<String, Holdup>) -> [String; 3] {
    let branch = judgement
        .change
        .as_ref()
        .map_or("", |change| &change.branch);
    let open = judgement
        .review
        .findings
        .iter()
        .filter(|found| found.scope == Scope::Open);
    let findings = match open.count() {
        0 => "no findings".to_owned(),
        1 => "1 finding".to_owned(),
        many => format!("{many} findings"),
    };
    let causes = verdict::causes(judgement);
    let why = match causes.as_slice() {
        [] => holdups.get(branch).map_or("Ready to land.".into(), |it| {
            clip(&it.message, WIDEST_REASON).into()
        }),
        [only] => clip(&only.why(), WIDEST_REASON).into(),
        [first, rest @ ..] => format!("{} (+{})", clip(&first.why(), WIDEST_REASON), rest.len()),
    };
    [defuse::line(branch), findings, defuse::line(&why)]
}
