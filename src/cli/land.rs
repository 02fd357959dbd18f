//! `countersign land`

use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Exit;
use super::output::{self, Format};
use super::target::{self, Base};
use crate::flow::land::{self, Entry, Options, Outcome, Progress, Wanted};
use crate::report::defuse;

/// Merge the changes that pass, update the harness and clean up
#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 if all landed, now or before; else 1 if one is blocked, 2 if one has to wait,
and 3 if one could not be tried. It is safe to repeat, and finishes a run that was stopped.

Examples:
  countersign land agent/FEAT-001
  countersign land FEAT-001 FEAT-002 --dry-run
  countersign land --all --format json"
)]
pub struct Args {
    /// Branches, or the ids of features
    #[arg(value_name = "BRANCH|FEATURE", required_unless_present = "all")]
    names: Vec<String>,
    /// Every open change that passes
    #[arg(long, conflicts_with_all = ["names", "feature"])]
    all: bool,
    /// The entry to mark as done, by its whole id, name or description [default: the subagent's id]
    #[arg(long, value_name = "TEXT")]
    feature: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave the subagent's branch, folder and work tree in place
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    base: Base,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(mut args: Args) -> Result<Exit> {
    let wanted = match (args.feature, args.names.len()) {
        (None, 0) => Wanted::All,
        (None, _) => Wanted::Named(args.names),
        (Some(feature), 1) => Wanted::Feature {
            name: args.names.remove(0),
            feature,
        },
        (Some(_), _) => bail!("--feature selects the entry of one change: land them one at a time"),
    };
    let repo = target::repo()?;
    let options = Options {
        dry_run: args.dry_run,
        keep: args.keep,
    };
    let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::with_template(
        "{bar:20} {pos}/{len} {elapsed} {wide_msg}",
    )?);
    let summary = land::land(&repo, &args.base.name(&repo)?, &wanted, &options, &|it| {
        show(&bar, it)
    })?;
    bar.finish_and_clear();
    match args.format {
        Format::Json => output::print_json(&summary)?,
        Format::Text => output::print(&land::report(&summary))?,
    }
    Ok(summary.changes.iter().map(exit).max().unwrap_or(Exit::Done))
}

fn exit(entry: &Entry) -> Exit {
    match entry.outcome {
        Outcome::Landed | Outcome::WouldLand | Outcome::AlreadyLanded => Exit::Done,
        Outcome::Refused => entry.verdict.into(),
        Outcome::Error => Exit::CouldNotRun,
    }
}

fn show(bar: &ProgressBar, progress: Progress<'_>) {
    match progress {
        Progress::Waiting => output::note("Waiting for another landing to end."),
        _ if bar.is_hidden() => {}
        Progress::Building { name, left } => {
            let total = bar.length().unwrap_or(0).max(left as u64);
            bar.set_length(total);
            bar.set_position(total - left as u64);
            bar.set_message(defuse::line(name));
        }
        Progress::Checking { command } => {
            bar.enable_steady_tick(Duration::from_millis(500));
            bar.set_message(defuse::line(command));
        }
    }
}
