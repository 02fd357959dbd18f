//! `countersign action`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::connection::Connection;
use super::sync::{exit, pull_number};
use super::{Exit, output};
use crate::action::{self, Event, Runner};
use crate::flow::sync::{self, Cache, Options};

/// Run as a step of a GitHub workflow; action.yml calls this
#[derive(clap::Args)]
#[command(
    after_help = "It is `sync` with a runner's event, outputs, annotations and job summary.

Example:
  countersign action --mode plan"
)]
pub struct Args {
    #[arg(
        long,
        env = "COUNTERSIGN_MODE",
        value_enum,
        ignore_case = true,
        default_value = "sync"
    )]
    mode: Mode,
    /// Record files, or folders of them, to attach first; one path a line
    #[arg(
        long,
        env = "COUNTERSIGN_RECORDS",
        value_name = "PATHS",
        default_value = ""
    )]
    records: String,
    /// The pull request that the verdict output is about [default: the event's]
    #[arg(long, env = "COUNTERSIGN_PULL_REQUEST", value_name = "PR")]
    pull_request: Option<String>,
    /// Open a pull request for each subagent branch that has none
    #[arg(long, env = "COUNTERSIGN_OPEN_PULL_REQUESTS", default_value = "true", action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new())]
    open_pull_requests: bool,
    /// The workflow run to link to
    #[arg(long, env = "GITHUB_RUN_ID", hide = true)]
    run_id: Option<u64>,
    #[arg(long, env = "GITHUB_WORKSPACE", default_value = ".", hide = true)]
    workspace: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// Bring every open pull request up to date
    Sync,
    /// Judge them, and write nothing
    Plan,
    /// Fill the workspace for a reviewer job
    Prepare,
}

pub fn run(args: Args) -> Result<Exit> {
    let forge = args.connection.open()?;
    ensure!(
        args.mode == Mode::Sync || args.records.trim().is_empty(),
        "records are attached only in the mode sync"
    );
    if args.mode == Mode::Prepare {
        action::prepare(&args.workspace, &forge.remote()?)?;
        return Ok(Exit::Done);
    }
    let (runner, event) = (Runner::from_env(), Event::from_env()?);
    event.check_ref()?;
    let named = args.pull_request.filter(|number| !number.trim().is_empty());
    let named = named
        .map(|number| pull_number(&number))
        .transpose()
        .map_err(anyhow::Error::msg)?;
    let paths = args
        .records
        .lines()
        .map(str::trim)
        .filter(|path| !path.is_empty());
    // A run that waits for its turn can be dropped for a later one, so each does everything.
    let options = Options {
        dry_run: args.mode == Mode::Plan,
        open_missing: args.open_pull_requests,
        insist: event.is_by_hand(),
        records: action::records(paths.map(Path::new))?,
        records_for: named.or(event.pull_request()),
        workflow_run: args.run_id,
        keep_judgements: true,
        ..Options::default()
    };
    let summary = sync::run_and_report(&*forge, &Cache::temporary()?, &options)?;
    let focus = match options.records_for {
        Some(number) => summary.pulls.get(&number),
        None => summary
            .pulls
            .values()
            .find(|pull| Some(&*pull.head) == event.commit()),
    };
    output::print(&action::log(&summary, focus))?;
    runner.set_outputs(&action::outputs(&summary, focus))?;
    runner.add_summary(&action::job_summary(
        &summary,
        focus,
        &forge.remote()?.links,
    ))?;
    Ok(exit(&summary))
}
