//! Prints a judgement in the form that `--format` asks for.

use super::{Exit, output};
use crate::gate::Judgement;
use crate::report::{self, Links};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ReviewFormat {
    #[default]
    Text,
    Markdown,
    Json,
    Sarif,
}

pub fn print(judgement: &Judgement, format: ReviewFormat, links: &Links) -> anyhow::Result<()> {
    match format {
        ReviewFormat::Text => output::print(&report::terminal(judgement)),
        ReviewFormat::Markdown => output::print(&report::markdown(judgement, links)),
        ReviewFormat::Json => output::print_json(&report::json(judgement)),
        ReviewFormat::Sarif => output::print_json(&report::sarif(judgement)),
    }
}

/// Prints the judgement as a command's last act, and gives the exit code for it.
pub fn conclude(judgement: Judgement, format: ReviewFormat, links: &Links) -> anyhow::Result<Exit> {
    // The process is about to end, and freeing a large review piece by piece takes a while.
    let judgement = std::mem::ManuallyDrop::new(judgement);
    print(&judgement, format, links)?;
    Ok(match judgement.report_only {
        true => Exit::Done,
        false => judgement.verdict.decision().into(),
    })
}
