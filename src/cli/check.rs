//! `countersign check`

use anyhow::Result;

use super::Exit;
use super::judgement::{self, ReviewFormat};
use super::target::{self, Base, REMOTE};
use crate::repo::evidence;
use crate::report::Links;

/// Show a change's review and verdict; changes nothing
#[derive(clap::Args)]
#[command(after_help = "Exits 0 for pass, 1 for block and 2 for wait.

Examples:
  countersign check agent/FEAT-001
  countersign check --fetch --format json")]
pub struct Args {
    /// The branch to judge [default: the one checked out]
    branch: Option<String>,
    #[command(flatten)]
    base: Base,
    /// First bring in the evidence that others have pushed to origin
    #[arg(long)]
    fetch: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: ReviewFormat,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    if args.fetch {
        evidence::fetch(&repo, REMOTE)?;
    }
    let keeper = args.base.keeper(&repo)?;
    let judgement = keeper
        .judge(target::request(&keeper, args.branch.as_deref())?)?
        .judgement;
    judgement::conclude(judgement, args.format, &Links::default())
}
