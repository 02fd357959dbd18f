//! `countersign propose`

use anyhow::Result;
use serde_json::json;

use super::Exit;
use super::connection::Connection;
use super::output::{self, Format};
use super::target::{self, Base, REMOTE};
use crate::flow::check::Request;
use crate::flow::propose::{Proposal, Proposer};
use crate::report::{Unjudged, defuse};

/// Push branches with their evidence, and open or update their pull requests
#[derive(clap::Args)]
#[command(
    after_help = "Git pushes to origin with your own credentials; the API's token comes from GITHUB_TOKEN, GH_TOKEN or GITEA_TOKEN.
It is safe to repeat. Exits 0 whatever the verdicts, and 3 if a branch could not be proposed.

Examples:
  countersign propose agent/FEAT-001
  countersign propose --all --draft"
)]
pub struct Args {
    /// [default: the branch checked out]
    #[arg(value_name = "BRANCH")]
    branches: Vec<String>,
    /// Every open change that `status` lists
    #[arg(long, conflicts_with = "branches")]
    all: bool,
    /// Open new pull requests as drafts, which the bot does not merge
    #[arg(long)]
    draft: bool,
    #[command(flatten)]
    base: Base,
    #[command(flatten)]
    connection: Connection,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    let keeper = args.base.keeper(&repo)?;
    let named = args
        .branches
        .iter()
        .map(|branch| target::request(&keeper, Some(branch)));
    let mut requests: Vec<Request> = named.collect::<Result<_>>()?;
    if requests.is_empty() && !args.all {
        requests.push(target::request(&keeper, None)?);
    }
    let forge = args.connection.open()?;
    let proposer = Proposer::new(&*forge, &keeper, REMOTE)?;
    if args.all {
        let open = keeper
            .open_changes()?
            .into_iter()
            .filter(|(_, head)| !proposer.is_merged(*head));
        requests.extend(open.map(|(branch, head)| Request::new(branch, head)));
    }

    let (mut proposed, mut errors) = (Vec::new(), Vec::new());
    for request in requests {
        let branch = request.branch.clone();
        match proposer.propose(request, args.draft) {
            Ok(proposal) => proposed.push(proposal),
            Err(error) => {
                let error = error.context(format!("cannot propose {branch}"));
                output::error(&error);
                errors.push(Unjudged {
                    branch,
                    error: format!("{error:#}"),
                });
            }
        }
    }
    match args.format {
        Format::Json => output::print_json(&json!({"pull_requests": proposed, "errors": errors}))?,
        Format::Text if proposed.is_empty() && errors.is_empty() => {
            output::print("There is no change to propose.\n")?
        }
        Format::Text => output::print(&proposed.iter().map(line).collect::<String>())?,
    }
    Ok(if errors.is_empty() {
        Exit::Done
    } else {
        Exit::CouldNotRun
    })
}

fn line(proposal: &Proposal) -> String {
    let Proposal {
        branch,
        url,
        headline,
        ..
    } = proposal;
    let verb = if proposal.opened {
        "Opened"
    } else {
        "Up to date:"
    };
    defuse::line(&format!("{verb} {url} for {branch}. {headline}")) + "\n"
}
