//! `countersign vote`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use super::Exit;
use super::output::{self, Format};
use super::target::{self, Base, Delivery};
use crate::flow::attach::{item_from_file, write_to_folder};
use crate::flow::check::Request;
use crate::flow::signing::{KEY_VARIABLE, Signer};
use crate::flow::vote::{Choice, ballot};
use crate::gate::{self, Vote};

/// Cast a reviewer's signed ballot on a change
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("vote").required(true)))]
#[command(
    after_help = "The key says who votes. Exits 2, and says why, when the ballot does not count.

Examples:
  countersign vote agent/FEAT-001 --approve --reason 'No defect found' --sign ~/.ssh/claude
  countersign vote agent/FEAT-001 --request-changes --reason 'No test for refunds' --sign ~/.ssh/qwen"
)]
pub struct Args {
    /// The change [default: the branch checked out]
    branch: Option<String>,
    /// The change may merge
    #[arg(long, group = "vote")]
    approve: bool,
    /// The change may not merge until the reason is answered
    #[arg(long, group = "vote")]
    request_changes: bool,
    /// Neither
    #[arg(long, group = "vote")]
    abstain: bool,
    /// Why; the review shows it
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    reason: String,
    /// A concern that this reviewer holds to be answered
    #[arg(long, value_name = "ID")]
    resolve: Vec<String>,
    /// A record of this reviewer's that is not attached yet
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "output")]
    record: Vec<PathBuf>,
    /// Write the ballot to this folder instead of attaching it, as a job with no write token must
    #[arg(long, value_name = "DIR", conflicts_with = "push")]
    output: Option<PathBuf>,
    #[command(flatten)]
    base: Base,
    #[command(flatten)]
    delivery: Delivery,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    let keeper = args.base.keeper(&repo)?;
    let signer = Signer::find(args.delivery.sign.as_deref())?.with_context(|| {
        format!("a ballot must be signed: pass --sign KEY, or set {KEY_VARIABLE}")
    })?;
    let mut extra = args
        .record
        .iter()
        .map(|file| item_from_file(file))
        .collect::<Result<Vec<_>>>()?;
    let with = |extra| -> Result<_> {
        Ok(Request {
            extra,
            ..target::request(&keeper, args.branch.as_deref())?
        })
    };
    let vote = match (args.approve, args.request_changes) {
        (true, _) => Vote::Approve,
        (_, true) => Vote::RequestChanges,
        _ => Vote::Abstain,
    };
    let choice = Choice {
        vote,
        reason: args.reason,
        resolves: args.resolve,
    };
    let case = keeper.gather(with(extra.clone())?)?;
    let item = ballot(&case, &keeper.policy, choice, &signer)?;
    match &args.output {
        Some(folder) => {
            write_to_folder(folder, &format!("ballot-{}", item.short_id()), &item).map(drop)?
        }
        None => args
            .delivery
            .deliver(&repo, &case, std::slice::from_ref(&item), &[])
            .map(drop)?,
    }

    extra.push(item.clone());
    let after = keeper.judge(with(extra)?)?;
    let not_counted = gate::preview_ballot(&item.id, &after.case.facts(&keeper.policy));
    match args.format {
        Format::Json => output::print_json(&json!({
            "ballot": item.id,
            "not_counted": not_counted,
            "verdict": after.judgement.verdict.decision(),
            "reasons": after.judgement.verdict.reasons(),
        }))?,
        Format::Text => {
            let done = match (&not_counted, &after.judgement.quorum) {
                (Some(why), _) => format!("The ballot is cast, but does not count: {why}."),
                (None, Some(_)) => "The ballot is cast, and counts.".to_owned(),
                (None, None) => {
                    "The ballot is cast, and will count once quorum is switched on.".to_owned()
                }
            };
            target::print_outcome(&done, &after.judgement)?;
        }
    }
    Ok(if not_counted.is_some() {
        Exit::Wait
    } else {
        Exit::Done
    })
}
