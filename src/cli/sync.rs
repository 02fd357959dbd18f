//! `countersign sync`

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::connection::Connection;
use super::output::{self, Format};
use crate::flow::sync::{self, Cache, Options, Summary};
use crate::forge::Scope;

/// Bring pull requests up to date on the forge: comment, status, merge and harness
#[derive(clap::Args)]
#[command(
    after_help = "The token comes from GITHUB_TOKEN or GH_TOKEN, or for Gitea from GITEA_TOKEN. Exits 0 whatever the verdicts, and 3 after any error.

Examples:
  countersign sync
  countersign sync 42 --dry-run --format json"
)]
pub struct Args {
    /// A pull request's number [default: every open one]
    #[arg(value_name = "PR", value_parser = pull_number)]
    pull: Option<u64>,
    /// Judge, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not open pull requests for subagent branches that have none
    #[arg(long)]
    no_open: bool,
    /// Try again a merge that the forge refused
    #[arg(long)]
    retry: bool,
    /// Keep what is fetched in this folder, for the next run on the same repository
    #[arg(long, env = "COUNTERSIGN_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// `42` or `#42`.
pub fn pull_number(text: &str) -> Result<u64, String> {
    let number = text.trim().trim_start_matches('#').parse::<i32>().ok();
    let number = number.and_then(|number| u64::try_from(number).ok());
    number
        .filter(|&number| number > 0)
        .ok_or(format!("{text:?} is not a pull request's number"))
}

pub fn run(args: Args) -> Result<Exit> {
    let forge = args.connection.open()?;
    let options = Options {
        scope: args.pull.map_or(Scope::All, Scope::Pull),
        dry_run: args.dry_run,
        open_missing: !args.no_open,
        insist: args.retry,
        ..Options::default()
    };
    let cache = args
        .cache
        .as_deref()
        .map_or_else(Cache::temporary, Cache::open)?;
    let summary = sync::run_and_report(&*forge, &cache, &options)?;
    match args.format {
        Format::Json => output::print_json(&summary)?,
        Format::Text => output::print(&summary.text())?,
    }
    Ok(exit(&summary))
}

pub fn exit(summary: &Summary) -> Exit {
    if summary.has_errors() {
        Exit::CouldNotRun
    } else {
        Exit::Done
    }
}
