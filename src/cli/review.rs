//! `countersign review`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Exit;
use super::judgement::{self, ReviewFormat};
use crate::flow::attach::item_from_file;
use crate::flow::disk::read_input;
use crate::gate::{Item, ItemKind, MAX_ITEMS, Origin, Policy, TooMuch, judge_records};
use crate::report::Links;

/// Merge some records into one review; needs no repository
#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 for pass, 1 for block and 2 for wait, going by these records alone.
A file that is no valid record is quarantined, which blocks; the others are still read.

Examples:
  countersign review claude.json codex.json
  countersign review records/*.json --format sarif"
)]
pub struct Args {
    /// Worker-result records, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take severity caps, keys and `block_at` from this policy file
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: ReviewFormat,
}

pub fn run(args: Args) -> Result<Exit> {
    if args.files.len() > MAX_ITEMS {
        return Err(TooMuch::Items(args.files.len()).into());
    }
    let policy = args.policy.as_deref().map(read_policy).transpose()?;
    let records = args.files.iter().map(|file| read_record(file));
    let judgement = judge_records(records.collect::<Result<_>>()?, &policy.unwrap_or_default())?;
    judgement::conclude(judgement, args.format, &Links::default())
}

/// A ballot or a RESULT.md has no part in a review, and is quarantined rather than passed over.
fn read_record(file: &Path) -> Result<Item> {
    Ok(Item {
        kind: ItemKind::Record,
        origin: Origin::Attached,
        ..item_from_file(file)?
    })
}

fn read_policy(file: &Path) -> Result<Policy> {
    Policy::parse(&read_input(file)?).with_context(|| format!("cannot use {}", file.display()))
}
