//! `countersign status`

use anyhow::Result;

use super::Exit;
use super::output::{self, Format};
use super::target::{self, Base, REMOTE};
use crate::flow::status::survey;
use crate::repo::evidence;
use crate::report;

/// Show every open change: its verdict, its findings and what it waits for
#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 whatever the verdicts, and 3 if a change could not be judged.

Examples:
  countersign status
  countersign status --fetch --format json"
)]
pub struct Args {
    #[command(flatten)]
    base: Base,
    /// First bring in the evidence that others have pushed to origin
    #[arg(long)]
    fetch: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    if args.fetch {
        evidence::fetch(&repo, REMOTE)?;
    }
    let overview = survey(&args.base.keeper(&repo)?)?;
    match args.format {
        Format::Json => output::print_json(&overview)?,
        Format::Text => output::print(&report::overview(&overview))?,
    }
    Ok(if overview.errors.is_empty() {
        Exit::Done
    } else {
        Exit::CouldNotRun
    })
}
