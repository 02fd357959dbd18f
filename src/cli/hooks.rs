//! `countersign hooks`

use std::fmt::Display;

use anyhow::Result;
use serde::Serialize;

use super::output::{self, Format};
use super::{Exit, target};
use crate::hook::setup::{self, Options};
use crate::report::defuse;

/// Install or remove the git hooks that guard the base branch
#[derive(clap::Args)]
#[command(after_help = "Examples:
  countersign hooks install
  countersign hooks install --base stable
  countersign hooks uninstall")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install the hooks, keeping those that are there; in a bare repository, the server's hook
    #[command(after_help = "Examples:
  countersign hooks install
  countersign hooks install --base stable")]
    Install {
        /// The branch to guard [default: `git config countersign.base`, else the default branch]
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
        /// Install even though core.hooksPath names a folder that all your repositories use
        #[arg(long)]
        shared: bool,
    },
    /// Remove the hooks, and put back those that were there
    #[command(after_help = "Examples:
  countersign hooks uninstall")]
    Uninstall,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    match args.action {
        Action::Install { base, shared } => {
            print(
                &setup::install(&repo, &Options { base, shared })?,
                args.format,
            )?;
        }
        Action::Uninstall => print(&setup::uninstall(&repo)?, args.format)?,
    }
    Ok(Exit::Done)
}

fn print(report: &(impl Display + Serialize), format: Format) -> Result<()> {
    match format {
        Format::Text => output::print(&defuse::terminal(&report.to_string())),
        Format::Json => output::print_json(report),
    }
}
