//! Whether a workflow runs the gate, safely and whenever it should.

use globset::Glob;
use yaml_rust2::{Yaml, YamlLoader};

use super::{Finding, Level, Topic};
use crate::action::workflow::{DEFAULT_USES, is_ours, name_of};
use crate::forge::{CONTEXT, Product, WAKE_WORKFLOW};

pub const FOLDERS: [&str; 2] = [".github/workflows", ".gitea/workflows"];

const PERMISSIONS: [(&str, &str); 5] = [
    ("actions", "read"),
    ("checks", "read"),
    ("contents", "write"),
    ("pull-requests", "write"),
    ("statuses", "write"),
];

/// These events run a workflow file that the branch itself can rewrite.
const FROM_THE_BRANCH: [&str; 3] = ["pull_request", "pull_request_review", "merge_group"];

struct Workflow<'a> {
    path: &'a str,
    name: String,
    yaml: Yaml,
}

/// The step that keeps pull requests up to date, in its place.
struct Gate<'a> {
    workflow: &'a Workflow<'a>,
    id: &'a str,
    job: &'a Yaml,
    step: &'a Yaml,
}

/// `files` has each workflow's path and text on the base branch. `product` is `None` when no
/// forge has answered.
pub fn examine(base: &str, files: &[(String, String)], product: Option<Product>) -> Vec<Finding> {
    let (mut workflows, mut findings) = (Vec::new(), Vec::new());
    for (path, text) in files {
        match YamlLoader::load_from_str(text.trim_start_matches('\u{feff}')) {
            Ok(documents) => workflows.extend(documents.into_iter().next().map(|yaml| Workflow {
                path,
                name: name_of(path, text),
                yaml,
            })),
            Err(error) if text.to_lowercase().contains(CONTEXT) => {
                let (line, column, what) = (
                    error.marker().line(),
                    error.marker().col() + 1,
                    error.info(),
                );
                findings.push(Topic::Workflow.problem(
                    format!("{path}:{line}:{column}: {what}"),
                    "Mend the YAML there; until then it does not run.",
                ));
            }
            Err(_) => {}
        }
    }
    for gate in workflows.iter().flat_map(Workflow::gates) {
        let mut faults = gate.dangers();
        faults.extend(gate.placeholder(product));
        if product != Some(Product::Gitea) && !gate.workflow.path.starts_with(".gitea") {
            faults.extend(gate.permissions());
            faults.extend(gate.sleepers(&workflows));
        }
        faults.extend(gate.timing());
        if faults.is_empty() {
            faults.push(Topic::Workflow.ok(format!("{} runs the gate.", gate.workflow.path)));
        }
        findings.extend(faults);
    }
    if findings.is_empty() {
        findings.push(Topic::Workflow.finding(
            if product.is_some() { Level::Warning } else { Level::Skipped },
            format!("No workflow on {base} runs the gate."),
            format!("For pull requests, run `countersign init` and commit its workflows to {base}, unless `countersign serve` looks after them."),
        ));
    }
    findings
}

/// The strings of a scalar or a list, or the keys of a mapping.
fn words(yaml: &Yaml) -> Vec<&str> {
    match yaml {
        Yaml::Array(items) => items.iter().filter_map(Yaml::as_str).collect(),
        Yaml::Hash(entries) => entries.keys().filter_map(Yaml::as_str).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

fn text(yaml: &Yaml) -> &str {
    yaml.as_str().unwrap_or_default()
}

fn steps(job: &Yaml) -> impl Iterator<Item = &Yaml> {
    job["steps"].as_vec().into_iter().flatten()
}

fn syncs(step: &Yaml) -> bool {
    let (uses, with) = (text(&step["uses"]).to_lowercase(), &step["with"]);
    let is_our_action =
        uses.contains(CONTEXT) || uses.starts_with("./") && text(&step["id"]) == CONTEXT;
    let is_plain = matches!(&*text(&with["mode"]).to_lowercase(), "" | "sync")
        && with["records"].is_badvalue();
    let run = text(&step["run"]);
    is_our_action && is_plain
        || run.contains("countersign sync")
        || run.contains("countersign action")
}

impl Workflow<'_> {
    fn runs_on(&self, event: &str) -> bool {
        words(&self.yaml["on"]).contains(&event)
    }

    fn gates(&self) -> impl Iterator<Item = Gate<'_>> {
        let jobs = self.yaml["jobs"].as_hash().into_iter().flatten();
        jobs.filter_map(|(id, job)| {
            let step = steps(job).find(|step| syncs(step))?;
            Some(Gate {
                workflow: self,
                id: text(id),
                job,
                step,
            })
        })
    }
}

impl Gate<'_> {
    /// The job's own, or else the workflow's.
    fn setting(&self, key: &str) -> &Yaml {
        Some(&self.job[key])
            .filter(|own| !own.is_badvalue())
            .unwrap_or(&self.workflow.yaml[key])
    }

    fn fault(&self, level: Level, what: &str, remedy: impl Into<String>) -> Finding {
        Topic::Workflow.finding(level, format!("{}: {what}", self.workflow.path), remedy)
    }

    fn dangers(&self) -> Vec<Finding> {
        let events = FROM_THE_BRANCH
            .iter()
            .filter(|event| self.workflow.runs_on(event));
        let rewritable = events.map(|event| {
            let what = format!("on `{event}` a branch runs its own copy of this file, so it can switch the gate off.");
            self.fault(Level::Problem, &what, format!("Remove `{event}`, and wake the gate as `countersign init` does."))
        });
        let is_of_the_pull = |name: &str| {
            ["head", "refs/pull/"]
                .iter()
                .any(|word| name.contains(word))
        };
        let checks_out = steps(self.job).any(|step| {
            text(&step["uses"]).contains("actions/checkout")
                && is_of_the_pull(text(&step["with"]["ref"]))
        });
        let checkout = checks_out.then(|| {
            let what = "it checks out a pull request's code beside a token that can write.";
            self.fault(
                Level::Problem,
                what,
                "Remove that step: the gate fetches what it needs.",
            )
        });
        let name = self.job["name"].as_str().unwrap_or(self.id);
        let twin = name.eq_ignore_ascii_case(CONTEXT).then(|| {
            let what = format!("the job is named `{name}` like the status, so its own success can meet branch protection.");
            self.fault(Level::Problem, &what, "Give the job another `name`.")
        });
        rewritable.chain(checkout).chain(twin).collect()
    }

    fn placeholder(&self, product: Option<Product>) -> Option<Finding> {
        let owner = |uses: &'_ str| uses.split('/').next().map(str::to_owned);
        let uses = text(&self.step["uses"]);
        (owner(uses) == owner(DEFAULT_USES)).then(|| {
            self.fault(
                if product.is_some() { Level::Problem } else { Level::Warning },
                &format!("`{uses}` is a placeholder, which no forge can fetch."),
                "In each Countersign workflow, write where your copy of the action is: OWNER/NAME@VERSION.",
            )
        })
    }

    fn permissions(&self) -> Option<Finding> {
        let given = self.setting("permissions");
        if !self.step["with"]["token"].is_badvalue() || text(given) == "write-all" {
            return None;
        }
        let is_missing =
            |(scope, level): &&(&str, &str)| ![*level, "write"].contains(&text(&given[*scope]));
        let missing: Vec<_> = PERMISSIONS
            .iter()
            .filter(is_missing)
            .map(|(scope, level)| format!("`{scope}: {level}`"))
            .collect();
        let (level, what) = match given {
            Yaml::BadValue => (
                Level::Warning,
                "it names no permissions, and the default ones may only read.",
            ),
            _ => (
                Level::Problem,
                "its token lacks permissions that the gate needs.",
            ),
        };
        (!missing.is_empty()).then(|| {
            self.fault(
                level,
                what,
                format!("Under the job's `permissions`, add {}.", missing.join(", ")),
            )
        })
    }

    /// The workflows that end without the gate hearing of it.
    fn sleepers(&self, all: &[Workflow<'_>]) -> Vec<Finding> {
        let patterns = words(&self.workflow.yaml["on"]["workflow_run"]["workflows"]);
        let wakes = |name: &str| {
            let mut globs = patterns
                .iter()
                .filter_map(|pattern| Glob::new(pattern).ok());
            patterns.contains(&name) || globs.any(|glob| glob.compile_matcher().is_match(name))
        };
        let is_a_check = |other: &&Workflow<'_>| {
            !is_ours(&other.name)
                && other.gates().next().is_none()
                && (other.runs_on("pull_request") || other.runs_on("push"))
        };
        let unheard = all
            .iter()
            .filter(is_a_check)
            .filter(|other| !wakes(&other.name))
            .map(|other| {
                let what = format!(
                    "the gate is not woken when the workflow \"{}\" ends.",
                    other.name
                );
                self.fault(
                    Level::Warning,
                    &what,
                    "Add that name to `workflows` under `workflow_run`.",
                )
            });
        let has_waker = wakes(WAKE_WORKFLOW) && all.iter().any(|other| other.name == WAKE_WORKFLOW);
        let deaf = (!has_waker && !self.workflow.runs_on("pull_request_target")).then(|| {
            let what = "the gate is not woken when a pull request is opened or pushed to.";
            self.fault(Level::Warning, what, format!("Restore the workflow \"{WAKE_WORKFLOW}\" that `countersign init` writes, and list it under `workflow_run`."))
        });
        deaf.into_iter().chain(unheard).collect()
    }

    fn timing(&self) -> Vec<Finding> {
        let concurrency = self.setting("concurrency");
        let unscheduled = (!self.workflow.runs_on("schedule")).then(|| {
            self.fault(
                Level::Warning,
                "it has no schedule, so a missed event is not made up for.",
                "Add `schedule` under `on`.",
            )
        });
        let racing = (concurrency.is_badvalue()
            || concurrency["cancel-in-progress"].as_bool() == Some(true))
        .then(|| {
            let remedy =
                "Give the job `concurrency: {group: countersign, cancel-in-progress: false}`.";
            self.fault(Level::Warning, "its runs do not take turns.", remedy)
        });
        unscheduled.into_iter().chain(racing).collect()
    }
}
