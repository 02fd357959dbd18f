//! `countersign waive`

use anyhow::{Result, ensure};
use serde_json::json;

use super::Exit;
use super::output::{self, Format};
use super::target::{self, Base, Delivery};
use crate::flow::signing::Signer;
use crate::flow::vote::waiver;

/// Lift a finding or reason for a change's present content, as a maintainer
#[derive(clap::Args)]
#[command(after_help = "Any other edit of the change ends the waiver.

Examples:
  countersign waive 3fa9c1d2 --branch agent/FEAT-001 --reason 'The input is never empty'
  countersign waive 3fa9c1d2,07be41aa --reason 'Accepted risk' --sign ~/.ssh/id_ed25519 --push")]
pub struct Args {
    /// The ids that `countersign check` shows
    #[arg(required = true, value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
    /// The change [default: the branch checked out]
    #[arg(long)]
    branch: Option<String>,
    /// Why; it stays in the review, the landing commit and the event log
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    base: Base,
    #[command(flatten)]
    delivery: Delivery,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    ensure!(!args.reason.trim().is_empty(), "a waiver needs a --reason");
    let repo = target::repo()?;
    let keeper = args.base.keeper(&repo)?;
    let request = || target::request(&keeper, args.branch.as_deref());
    let signer = Signer::find(args.delivery.sign.as_deref())?;
    let checked = keeper.judge(request()?)?;
    let by = repo.config("user.name").unwrap_or("the owner".into());
    let ids: Vec<String> = args.ids.iter().map(|id| id.trim().to_lowercase()).collect();
    let item = waiver(
        &checked,
        &keeper.policy,
        ids.clone(),
        args.reason,
        by,
        signer.as_ref(),
    )?;
    args.delivery.deliver(&repo, &checked.case, &[item], &[])?;

    let judgement = keeper.judge(request()?)?.judgement;
    match args.format {
        Format::Json => output::print_json(&json!({
            "waivers": judgement.waivers,
            "verdict": judgement.verdict.decision(),
            "reasons": judgement.verdict.reasons(),
        }))?,
        Format::Text => target::print_outcome(&format!("Waived {}.", ids.join(", ")), &judgement)?,
    }
    Ok(Exit::Done)
}
