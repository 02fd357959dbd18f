//! `countersign init`

use anyhow::{Context, Result};
use serde::Serialize;

use super::output::{self, Format};
use super::{Exit, target};
use crate::flow::init::{self, Draft, File, Options, State, Wanted};
use crate::hook::setup;
use crate::repo::Repo;
use crate::report::defuse;
use crate::reviewers::Tool;

/// Write and commit the policy and the workflows, and install the hooks
#[derive(clap::Args)]
#[command(
    after_help = "It is safe to repeat: it adds to a policy only what you ask for, and keeps a workflow that you have edited.

Examples:
  countersign init
  countersign init --reviewer claude --reviewer codex --check 'cargo test'
  countersign init --report-only --no-hooks --uses acme/countersign@v1"
)]
pub struct Args {
    /// An agent whose review every change needs, here and in a workflow
    #[arg(
        long = "reviewer",
        value_name = "AGENT",
        value_enum,
        ignore_case = true,
        value_delimiter = ','
    )]
    reviewers: Vec<Tool>,
    /// A shell command that `record` and `land` run on every change
    #[arg(long = "check", value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    checks: Vec<String>,
    /// Report verdicts, and stop nothing
    #[arg(long)]
    report_only: bool,
    /// The branch that changes land on [default: `git config countersign.base`, else the default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// The action that the workflows run: OWNER/NAME@VERSION, or ./PATH in this repository
    #[arg(long, value_name = "ACTION", conflicts_with = "no_workflows")]
    uses: Option<String>,
    /// Replace the workflows even if they have been edited
    #[arg(long, conflicts_with = "no_workflows")]
    force: bool,
    /// Write no GitHub workflows
    #[arg(long)]
    no_workflows: bool,
    /// Install no git hooks
    #[arg(long)]
    no_hooks: bool,
    /// Leave the files uncommitted
    #[arg(long)]
    no_commit: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Summary {
    files: Vec<File>,
    commit: Option<String>,
    /// What installing the hooks did.
    hooks: Option<String>,
    notes: Vec<String>,
    /// What was asked for and could not be done.
    errors: Vec<String>,
    next: &'static str,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    let bare =
        "a bare repository has no files: run this in a clone, and `countersign hooks install` here";
    let root = repo.work_dir().context(bare)?;
    let base = match repo.resolve("HEAD")? {
        Some(_) => {
            let base = repo.base_branch(args.base.as_deref())?;
            let missing = || format!("there is no branch {base}: name the base branch with --base");
            repo.local_or_remote_tip(&base)?.with_context(missing)?;
            base
        }
        None => args
            .base
            .clone()
            .or(repo.current_branch()?)
            .unwrap_or_default(),
    };
    let options = Options {
        policy: Wanted {
            reviewers: args.reviewers,
            checks: args.checks,
            report_only: args.report_only,
        },
        workflows: !args.no_workflows,
        has_remote: !repo.gix().remote_names().is_empty(),
        uses: args.uses,
        force: args.force,
    };
    let mut draft = init::draft(root, &options)?;
    // The policy counts only on the base branch, and the user's own edits are not ours to commit.
    let commits = !args.no_commit
        && !draft.written().is_empty()
        && repo.current_branch()?.as_ref() == Some(&base)
        && !init::has_uncommitted(&repo, &draft.written())?;
    draft.write(root)?;

    let mut errors = Vec::new();
    let commit = commits.then(|| init::commit(&repo, &draft.written()));
    let commit = attempted(commit, "the files are not committed", &mut errors);
    let hook_options = setup::Options {
        base: args.base,
        ..Default::default()
    };
    let hooks = (!args.no_hooks).then(|| setup::install(&repo, &hook_options));
    let hooks = attempted(hooks, "the hooks are not installed", &mut errors);
    let in_force = is_in_force(&repo, &base, &draft)?;
    if !in_force {
        let note = format!("The policy and the workflows count once they are committed on {base}.");
        draft.notes.insert(0, note);
    }

    let summary = Summary {
        next: match draft.policy.reviewers.values().any(|it| it.is_runnable()) {
            _ if !in_force => {
                "commit these files on the base branch, or run this where it is checked out."
            }
            true => {
                "`countersign record --all` reviews the open changes, and `countersign land --all` merges those that pass."
            }
            false => {
                "`countersign status` lists the open changes, and `countersign init --reviewer claude` adds a reviewer."
            }
        },
        files: draft.files,
        commit,
        hooks: hooks.map(|installed| installed.to_string().trim_end().to_owned()),
        notes: draft.notes,
        errors,
    };
    match args.format {
        Format::Json => output::print_json(&summary)?,
        Format::Text => summary.print()?,
    }
    Ok(match summary.errors.is_empty() {
        true => Exit::Done,
        false => Exit::CouldNotRun,
    })
}

/// One step's failure does not hold up the others.
fn attempted<T>(step: Option<Result<T>>, failure: &str, errors: &mut Vec<String>) -> Option<T> {
    let note = |error| errors.push(format!("{failure}: {error:#}"));
    step?.map_err(note).ok()
}

fn is_in_force(repo: &Repo, base: &str, draft: &Draft) -> Result<bool> {
    let Some(tip) = repo.local_or_remote_tip(base)? else {
        return Ok(false);
    };
    let paths: Vec<&str> = draft.files.iter().map(|it| it.path.as_str()).collect();
    let head = repo.resolve("HEAD")?.unwrap_or(tip);
    for path in &paths {
        let on_base = repo.leaf(tip, path)?;
        if on_base.is_none() || on_base != repo.leaf(head, path)? {
            return Ok(false);
        }
    }
    Ok(!init::has_uncommitted(repo, &paths)?)
}

impl Summary {
    fn print(&self) -> Result<()> {
        let file = |file: &File| {
            let verb = match file.state {
                State::Created => "Created",
                State::Updated => "Updated",
                State::Unchanged => "Up to date:",
                State::Kept => "Kept",
            };
            format!("{verb} {}", file.path)
        };
        let mut lines: Vec<String> = self.files.iter().map(file).collect();
        lines.extend(
            self.commit
                .iter()
                .map(|id| format!("Committed as {id:.7}.")),
        );
        lines.extend(self.hooks.clone());
        lines.push(String::new());
        lines.extend(self.notes.iter().cloned());
        lines.push(format!("Next: {}\n", self.next));
        output::print(&defuse::terminal(&lines.join("\n")))?;
        for error in &self.errors {
            output::error(&anyhow::anyhow!("{error}"));
        }
        Ok(())
    }
}
