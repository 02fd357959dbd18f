//! `countersign completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Exit, output};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  countersign completions bash > ~/.local/share/bash-completion/completions/countersign
  countersign completions zsh > ~/.zfunc/_countersign
  countersign completions fish > ~/.config/fish/completions/countersign.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    // The generator panics if a write fails, as it would on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "countersign", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(Exit::Done)
}
