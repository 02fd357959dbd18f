//! `countersign doctor`

use anyhow::{Context, Result, anyhow};

use super::Exit;
use super::connection::Connection;
use super::output::{self, Format};
use super::target::{self, Base};
use crate::doctor::Level;
use crate::flow::doctor::diagnose;

/// Check the policy, hooks, workflow, token, permissions and branch protection, and say how to mend each
#[derive(clap::Args)]
#[command(
    after_help = "It changes nothing. The forge is asked when there is a token, which should be the one that the gate runs with.
Exits 0 with at most warnings, 1 with a problem, and 3 if the forge could not be asked.

Examples:
  countersign doctor
  countersign doctor --local --format json"
)]
pub struct Args {
    /// Do not ask the forge
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    base: Base,
    #[command(flatten)]
    connection: Connection,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    let (base, tip) = args.base.tip(&repo)?;
    let forge = match args.local {
        true => Err(anyhow!("leave out --local")),
        false if args.connection.names_a_repository() => {
            let unusable = "cannot ask the forge, which --local leaves out";
            Ok(args.connection.open().context(unusable)?)
        }
        false => args.connection.open(),
    };
    let diagnosis = diagnose(&repo, &base, tip, forge)?;
    match args.format {
        Format::Json => output::print_json(&diagnosis)?,
        Format::Text => output::print(&diagnosis.text())?,
    }
    Ok(match diagnosis.level {
        Level::Error => Exit::CouldNotRun,
        Level::Problem => Exit::Block,
        Level::Warning | Level::Skipped | Level::Ok => Exit::Done,
    })
}
