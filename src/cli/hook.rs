//! `countersign hook`

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};

use anyhow::Result;

use super::output::{self, Format};
use super::{Exit, target};
use crate::hook::{self, Hook, Outcome};
use crate::repo::Repo;
use crate::report::{self, defuse};

/// Act as one of git's hooks; the installed scripts and hook managers run this
#[derive(clap::Args)]
#[command(
    after_help = "Takes the hook's arguments and standard input as git gives them.
Exits 0 to let git go on, 1 for block and 2 for wait.

Examples:
  countersign hook pre-merge-commit
  countersign hook pre-push -- origin"
)]
pub struct Args {
    name: Hook,
    /// What git passed to the hook
    arguments: Vec<OsString>,
    /// With json, each verdict is printed as `check` prints it
    #[arg(long, value_enum, default_value_t, env = "COUNTERSIGN_HOOK_FORMAT")]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let repo = target::repo()?;
    let is_prepared = args.arguments.first().is_some_and(|it| it == "prepared");
    let outcome = match args.name {
        Hook::ReferenceTransaction if !is_prepared => return Ok(Exit::Done),
        Hook::ReferenceTransaction => before_update(&repo, &input()?)?,
        Hook::PreMergeCommit => hook::before_merge_commit(&repo)?,
        Hook::PrePush => hook::before_push(&repo, &input()?)?,
        Hook::PreReceive => hook::before_receive(&repo, &input()?)?,
        Hook::PostMerge | Hook::PostCommit => return complete(&repo),
    };
    tell(&outcome, args.name, args.format)?;
    let stopping = outcome.rulings.iter().filter(|ruling| ruling.stops());
    let worst = stopping.map(|it| it.judgement.verdict.decision()).max();
    Ok(worst.map_or(Exit::Done, Exit::from))
}

fn input() -> Result<String> {
    let mut bytes = Vec::new();
    // Someone is trying the command by hand, and would be left waiting.
    if !io::stdin().is_terminal() {
        io::stdin().read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn before_update(repo: &Repo, input: &str) -> Result<Outcome> {
    hook::before_update(repo, input).map_err(|error| {
        match hook::restore_after_failure(repo, input) {
            Some(command) => anyhow::anyhow!("{error:#}\n{}", how_to_restore(&command)),
            None => error,
        }
    })
}

fn how_to_restore(command: &str) -> String {
    format!("To restore your work tree, run: {command}")
}

fn complete(repo: &Repo) -> Result<Exit> {
    for report in hook::complete(repo)? {
        output::note(defuse::terminal(&report).trim_end());
    }
    Ok(Exit::Done)
}

fn tell(outcome: &Outcome, hook: Hook, format: Format) -> Result<()> {
    for ruling in &outcome.rulings {
        match format {
            Format::Json => output::print_json(&report::json(&ruling.judgement))?,
            Format::Text if ruling.objects() => {
                output::note(&report::terminal_brief(&ruling.judgement));
            }
            Format::Text => {}
        }
    }
    if format == Format::Json || !outcome.is_refusal() {
        return Ok(());
    }
    let base = &outcome.base;
    let next = match (hook, &outcome.restore) {
        (_, Some(command)) => how_to_restore(command),
        (Hook::PreReceive, _) => format!(
            "The server goes by the evidence that it has. To send yours along, run: \
             git push origin {base} 'refs/countersign/*:refs/countersign/*'"
        ),
        _ => "Your work tree is as it was.".into(),
    };
    let text = format!("countersign: {base} has not moved. {next}");
    output::note(&defuse::terminal(&text));
    Ok(())
}
