//! `countersign schema`

use anyhow::Result;

use super::{Exit, output};
use crate::contract::Record;
use crate::gate::Policy;
use crate::reviewers::answer;

/// Print a JSON Schema
#[derive(clap::Args)]
#[command(after_help = "Examples:
  countersign schema findings
  countersign schema policy > countersign.schema.json")]
pub struct Args {
    document: Document,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Document {
    /// A worker result
    Record,
    /// countersign.toml
    Policy,
    /// The answer that a reviewer should give
    Findings,
}

pub fn run(args: Args) -> Result<Exit> {
    output::print_json(&match args.document {
        Document::Record => Record::schema(),
        Document::Policy => schemars::schema_for!(Policy),
        Document::Findings => answer::schema(),
    })?;
    Ok(Exit::Done)
}
