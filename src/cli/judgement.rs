//! Prints a judgement in the form that `--format` asks for.

use super::output;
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
