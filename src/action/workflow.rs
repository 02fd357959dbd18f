//! The workflow files that `init` writes. Pure.

use anyhow::{Result, ensure};

use crate::forge::WAKE_WORKFLOW;
use crate::reviewers::Preset;

/// The project has no public home yet. No account can have this owner's name, so nobody else's
/// code can ever answer to it.
pub const DEFAULT_USES: &str = concat!("NO_HOME_YET/countersign@v", env!("CARGO_PKG_VERSION"));

pub const GATE_PATH: &str = ".github/workflows/countersign.yml";
const WAKE_PATH: &str = ".github/workflows/countersign-wake.yml";
const REVIEW_PATH: &str = ".github/workflows/countersign-review.yml";

const OWN_NAMES: [&str; 3] = ["Countersign", WAKE_WORKFLOW, REVIEW_WORKFLOW];
const REVIEW_WORKFLOW: &str = "Countersign review";

const WRITE_PERMISSIONS: &str = "    permissions:
      actions: read # which workflow a check belongs to
      checks: read # other checks
      contents: write # evidence, the merge and the harness commit
      pull-requests: write # the review comment
      statuses: write # the verdict";

/// An action in the repository itself needs the default branch checked out first.
const CHECKOUT: &str =
    "      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
";

pub struct Setup<'a> {
    /// `owner/name@ref`, or `./path` for a copy of the action in the repository.
    pub uses: &'a str,
    /// The `name_of` each workflow that the repository has.
    pub ci_workflows: &'a [String],
    pub reviewers: &'a [&'a Preset],
}

/// Each file's path and text.
pub fn files(setup: &Setup<'_>) -> Result<Vec<(&'static str, String)>> {
    let gate = include_str!("templates/gate.yml").replace("@WORKFLOWS@", &wakers(setup));
    let mut files = vec![
        (GATE_PATH, gate),
        (WAKE_PATH, include_str!("templates/wake.yml").to_owned()),
    ];
    if !setup.reviewers.is_empty() {
        files.push((REVIEW_PATH, review(setup.reviewers)));
    }
    let step = step(setup.uses)?;
    for (_, text) in &mut files {
        *text = text
            .replace("@COUNTERSIGN@", &step)
            .replace("@WRITE_PERMISSIONS@", WRITE_PERMISSIONS)
            .replace("@WAKE@", WAKE_WORKFLOW)
            .replace("@REVIEW@", REVIEW_WORKFLOW);
    }
    Ok(files)
}

/// Whether this is the name of one of the workflows in `files`.
pub fn is_ours(name: &str) -> bool {
    OWN_NAMES.contains(&name)
}

/// What GitHub calls a workflow: its top-level `name`, or else its path.
pub fn name_of(path: &str, text: &str) -> String {
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    let value = lines.find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim_end().trim_matches(['"', '\'']) == "name").then(|| value.trim())
    });
    let name = value.and_then(scalar).filter(|name| !name.is_empty());
    name.unwrap_or_else(|| path.to_owned())
}

/// Whether this is someone else's workflow that names the event `pull_request`.
pub fn tests_pulls(text: &str) -> bool {
    let code = text.lines().filter_map(|line| line.split('#').next());
    let mut words = code.flat_map(|line| line.split(|it: char| " \t:,[]{}'\"".contains(it)));
    !is_ours(&name_of("", text)) && words.any(|word| word == "pull_request")
}

/// The action that a workflow of ours runs.
pub fn action_in(text: &str) -> Option<&str> {
    let (before, _) = text.split_once("id: countersign")?;
    let (_, value) = before.rsplit_once("uses:")?;
    Some(value.split_whitespace().next()?.trim_matches(['"', '\'']))
}

/// A YAML scalar on one line, which may be quoted and may end in a comment.
fn scalar(value: &str) -> Option<String> {
    if value.starts_with('"') {
        return serde_json::Deserializer::from_str(value)
            .into_iter()
            .next()?
            .ok();
    }
    if let Some(quoted) = value.strip_prefix('\'') {
        let marked = quoted.replace("''", "\0");
        return Some(marked.split_once('\'')?.0.replace('\0', "'"));
    }
    Some(value.split(" #").next()?.trim_end().to_owned())
}

/// GitHub reads these names as patterns.
fn wakers(setup: &Setup<'_>) -> String {
    let others = setup.ci_workflows.iter().map(String::as_str);
    let mut names: Vec<_> = others.filter(|name| !is_ours(name)).collect();
    names.sort_unstable();
    names.dedup();
    let quoted = [WAKE_WORKFLOW].into_iter().chain(names).map(|name| {
        let escape = |special: &str, name: String| name.replace(special, &format!("\\{special}"));
        let pattern = ["\\", "*", "?", "+", "[", "]", "!"]
            .iter()
            .fold(name.to_owned(), |name, special| escape(special, name));
        serde_json::Value::from(pattern).to_string()
    });
    format!("[{}]", quoted.collect::<Vec<_>>().join(", "))
}

fn step(uses: &str) -> Result<String> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./@".contains(&byte);
    let local = uses.starts_with("./");
    let version = uses
        .split_once('@')
        .filter(|(home, version)| home.contains('/') && !version.is_empty());
    ensure!(
        uses.bytes().all(plain) && (local || version.is_some()),
        "{uses:?} names no action: write OWNER/NAME@VERSION, or ./PATH for a copy in this repository"
    );
    let pinned = |(_, version): (_, &str)| version.len() == 40 && hex::decode(version).is_ok();
    let (before, after) = match version {
        None => (CHECKOUT, ""),
        Some(version) if pinned(version) => ("", ""),
        Some(_) => (
            "",
            " # zizmor: ignore[unpinned-uses] a commit id here is safer than a tag",
        ),
    };
    Ok(format!(
        "{before}      - uses: {uses}{after}\n        id: countersign"
    ))
}

fn review(reviewers: &[&Preset]) -> String {
    let job = |preset: &&Preset| {
        let key_secret = format!("COUNTERSIGN_KEY_{}", preset.name.to_uppercase());
        include_str!("templates/reviewer.yml")
            .replace("@NAME@", preset.name)
            .replace("@INSTALL@", preset.install)
            .replace("@SECRET@", preset.secret)
            .replace("@KEY_SECRET@", &key_secret)
    };
    let names: Vec<_> = reviewers.iter().map(|preset| preset.name).collect();
    include_str!("templates/review.yml")
        .replace(
            "@REVIEWERS@",
            &reviewers.iter().map(job).collect::<String>(),
        )
        .replace("@NEEDS@", &format!("[plan, {}]", names.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_is_known_by_its_name_however_that_is_typed() {
        for (text, name) in [
            ("name: CI\non: push\n", "CI"),
            ("\u{feff}name:   CI  # tests\r\non: push\r\n", "CI"),
            ("\"name\" : \"C# \\\"fast\\\"\" # x\n", "C# \"fast\""),
            ("on: push\nname: 'It''s: on' # x\n", "It's: on"),
            ("jobs:\n  a:\n    name: Inner\n", "ci.yml"),
        ] {
            assert_eq!(name_of("ci.yml", text), name);
        }
    }

    #[test]
    fn other_workflows_wake_the_gate_and_our_own_do_not() {
        let setup = Setup {
            uses: DEFAULT_USES,
            ci_workflows: &[
                "Countersign".into(),
                "C++".into(),
                "CI".into(),
                REVIEW_WORKFLOW.into(),
            ],
            reviewers: &[],
        };
        assert_eq!(wakers(&setup), r#"["Countersign wake", "C\\+\\+", "CI"]"#);
    }

    #[test]
    fn an_action_name_cannot_add_to_the_workflow() {
        for uses in [
            "",
            "acme/countersign",
            "countersign@v1",
            "a/b@v1\n      - run: x",
        ] {
            assert!(step(uses).is_err(), "{uses:?}");
        }
    }
}
