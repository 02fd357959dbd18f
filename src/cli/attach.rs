//! `countersign attach`

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Exit;
use super::output::{self, Format};
use super::target::{self, Base, Delivery};
use crate::flow::attach::{checked_logs, item_from_file, seal};
use crate::flow::signing::Signer;
use crate::gate::{Evidence, Item};

/// Add records, RESULT.md, ballots or waivers to a change's evidence
#[derive(clap::Args)]
#[command(
    after_help = "A signature in FILE.sig is attached with FILE. If any file is invalid, none is attached.

Examples:
  countersign attach review.json --branch agent/FEAT-001
  countersign attach review.json --branch agent/FEAT-001 --sign ~/.ssh/reviewer --push"
)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The change [default: the branch checked out]
    #[arg(long)]
    branch: Option<String>,
    #[command(flatten)]
    base: Base,
    /// Where the records' raw logs are, to be checked against their hashes [default: beside each record, if there]
    #[arg(long, value_name = "DIR")]
    artifacts_root: Option<PathBuf>,
    #[command(flatten)]
    delivery: Delivery,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    let keeper = args.base.keeper(&repo)?;
    let request = || target::request(&keeper, args.branch.as_deref());
    let signer = Signer::find(args.delivery.sign.as_deref())?;
    let sealed = args
        .files
        .iter()
        .map(|file| seal(item_from_file(file)?, signer.as_ref()));
    let items: Vec<Item> = sealed.collect::<Result<_>>()?;

    let read = Evidence::read(items.clone())?;
    let mut faults: Vec<String> = read
        .quarantined
        .iter()
        .map(|bad| format!("{}: {}", bad.item.name, bad.body))
        .collect();
    let mut logs = Vec::new();
    for record in &read.records {
        let beside = Path::new(&record.item.name).parent();
        let has_logs = |dir: &&Path| {
            record
                .body
                .artifacts
                .iter()
                .all(|log| dir.join(log).is_file())
        };
        if let Some(root) = args.artifacts_root.as_deref().or(beside.filter(has_logs)) {
            match checked_logs(&record.body, root) {
                Ok(found) => logs.extend(
                    found
                        .into_iter()
                        .filter(|_| keeper.policy.gate.publish_logs),
                ),
                Err(fault) => faults.push(format!("{}: {fault:#}", record.item.name)),
            }
        }
    }
    if !faults.is_empty() {
        output::error(&anyhow::anyhow!(
            "nothing was attached\n{}",
            faults.join("\n")
        ));
        return Ok(Exit::Block);
    }

    let case = keeper.gather(request()?)?;
    let added = args.delivery.deliver(&repo, &case, &items, &logs)?;
    let judgement = keeper.judge(request()?)?.judgement;
    let branch = &case.change.subject.branch;
    match args.format {
        Format::Json => output::print_json(&json!({
            "branch": branch,
            "attached": items.iter().map(|item| json!({"file": item.name, "id": item.id})).collect::<Vec<_>>(),
            "changed": added,
            "verdict": judgement.verdict.decision(),
            "reasons": judgement.verdict.reasons(),
        }))?,
        Format::Text => {
            let ids: Vec<&str> = items.iter().map(Item::short_id).collect();
            let verb = if added {
                "Attached"
            } else {
                "Already attached:"
            };
            target::print_outcome(
                &format!("{verb} {} to {branch}.", ids.join(", ")),
                &judgement,
            )?;
        }
    }
    Ok(Exit::Done)
}
