//! `countersign record`

mod args;
mod progress;
mod summary;

use anyhow::{Context, Result, bail};

pub use args::Args;

use super::Exit;
use super::output::{self, Format};
use super::target::{self, REMOTE};
use crate::flow::attach::{attach, write_to_folder};
use crate::flow::check::{Gatekeeper, Request};
use crate::flow::record::{self, Job, Launched};
use crate::flow::signing::Signer;
use crate::flow::vote::implied_ballot;
use crate::gate::Item;
use crate::repo::evidence;
use crate::shell;
use progress::Progress;
use summary::{ChangeSummary, Summary};

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    let keeper = args.base.keeper(&repo)?;
    let signer = Signer::find(args.delivery.sign.as_deref())?;
    let order = args.order(signer.as_ref())?;
    let mut summary = Summary::new(record::logs_root(&repo)?);
    let mut jobs = Vec::new();
    for request in requests(&args, &keeper)? {
        let branch = request.branch.clone();
        match record::plan(&keeper, request, &order) {
            Ok(job) => jobs.push(job),
            Err(error) if args.all => summary.add(branch, Err(error)),
            Err(error) => return Err(error),
        }
    }

    let _deferred = shell::defer_interrupts()?;
    let (idle, busy): (Vec<&Job>, _) = jobs.iter().partition(|job| job.reviewers.is_empty());
    let mut finish = |job: &Job, launched: Result<Option<Launched>>| {
        let delivered = launched.and_then(|it| deliver(&args, &keeper, job, it, signer.as_ref()));
        summary.add(job.branch().to_owned(), delivered);
    };
    idle.into_iter().for_each(|job| finish(job, Ok(None)));
    let progress = Progress::of(&busy);
    let tell = |event| progress.show(event);
    record::launch_all(&keeper, &busy, args.jobs, &tell, |job, launched| {
        finish(job, launched.map(Some));
    });
    drop(progress);

    match args.format {
        Format::Json => output::print_json(&summary)?,
        Format::Text => summary.print()?,
    }
    if shell::interrupted() {
        bail!("interrupted: what had finished is kept, and the rest is still due");
    }
    if args.delivery.push {
        let keys: Vec<&str> = jobs
            .iter()
            .map(|it| it.case.evidence_key.as_str())
            .collect();
        evidence::push(&repo, REMOTE, &keys).context(
            "the records are attached here, but not pushed: run this again with --if-due",
        )?;
    }
    Ok(summary.exit())
}

fn requests(args: &Args, keeper: &Gatekeeper<'_>) -> Result<Vec<Request>> {
    if args.all {
        let open = keeper.open_changes()?.into_iter();
        return Ok(open
            .map(|(branch, head)| Request::new(branch, head))
            .collect());
    }
    let request = match (&args.branch, &args.head) {
        (Some(branch), Some(head)) => {
            let commit = keeper.repo.resolve(head)?;
            let missing = || format!("there is no commit {head} here: fetch it first");
            Request::new(branch, commit.with_context(missing)?)
        }
        (branch, _) => target::request(keeper, branch.as_deref())?,
    };
    Ok(vec![request])
}

/// Attaches or writes a job's records, and judges the change with them.
fn deliver(
    args: &Args,
    keeper: &Gatekeeper<'_>,
    job: &Job,
    launched: Option<Launched>,
    signer: Option<&Signer>,
) -> Result<ChangeSummary> {
    let reports = launched.map(|it| record::seal_reports(keeper, job, it, signer));
    let mut reports = reports.transpose()?.unwrap_or_default();
    let mut items: Vec<Item> = reports.iter().flat_map(|it| it.items.clone()).collect();
    let logs: Vec<_> = reports
        .iter_mut()
        .flat_map(|it| it.logs.drain(..))
        .collect();
    let store = |items: &[Item], logs: &[Vec<u8>]| match &args.output {
        Some(folder) => {
            (items.iter()).try_for_each(|item| write_to_folder(folder, &item.id, item).map(drop))
        }
        None if items.is_empty() => Ok(()),
        None => attach(keeper.repo, &job.case, items, logs).map(drop),
    };
    let judge = |items: &[Item]| {
        keeper.judge(Request {
            extra: items
                .iter()
                .filter(|_| args.output.is_some())
                .cloned()
                .collect(),
            ..Request::new(job.branch(), job.case.head)
        })
    };
    store(&items, &logs)?;
    let mut checked = judge(&items)?;
    if let Some(signer) = signer.filter(|_| args.vote)
        && let Some(ballot) = implied_ballot(&checked, &keeper.policy, signer)?
    {
        store(std::slice::from_ref(&ballot), &[])?;
        items.push(ballot);
        checked = judge(&items)?;
    }
    Ok(ChangeSummary::new(job, &reports, &checked.judgement))
}
