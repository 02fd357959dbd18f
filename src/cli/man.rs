//! `countersign man`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, Exit};

/// Write the man pages, one for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:
  countersign man ~/.local/share/man/man1")]
pub struct Args {
    /// Where to put them; it is created if need be
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<Exit> {
    fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
        .with_context(|| format!("cannot write the man pages to {}", folder.display()))?;
    Ok(Exit::Done)
}
