//! The command line: a file for each command, which parses, calls a flow and prints.

mod action;
mod attach;
mod check;
mod completions;
pub mod connection;
mod doctor;
mod hook;
mod hooks;
mod init;
pub mod judgement;
mod land;
mod man;
pub mod output;
mod propose;
mod quorum;
mod record;
mod register;
mod review;
mod schema;
mod serve;
mod snapshot;
mod status;
mod sync;
pub mod target;
mod validate;
mod vote;
mod waive;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::gate::Decision;

#[derive(Parser)]
#[command(name = "countersign", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the command that runs has its options built, which shortens every start.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Init(init::Args),
    Record(Box<record::Args>),
    Attach(attach::Args),
    Vote(vote::Args),
    Waive(waive::Args),
    Check(check::Args),
    Status(status::Args),
    Review(review::Args),
    Land(land::Args),
    Propose(propose::Args),
    Sync(sync::Args),
    Action(action::Args),
    Hooks(hooks::Args),
    Hook(hook::Args),
    Serve(serve::Args),
    Register(register::Args),
    Doctor(doctor::Args),
    Snapshot(snapshot::Args),
    Validate(validate::Args),
    Quorum(quorum::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Init(args) => init::run(args),
            Self::Record(args) => record::run(*args),
            Self::Attach(args) => attach::run(args),
            Self::Vote(args) => vote::run(args),
            Self::Waive(args) => waive::run(args),
            Self::Check(args) => check::run(args),
            Self::Status(args) => status::run(args),
            Self::Review(args) => review::run(args),
            Self::Land(args) => land::run(args),
            Self::Propose(args) => propose::run(args),
            Self::Sync(args) => sync::run(args),
            Self::Action(args) => action::run(args),
            Self::Hooks(args) => hooks::run(args),
            Self::Hook(args) => hook::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Register(args) => register::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Snapshot(args) => snapshot::run(args),
            Self::Validate(args) => validate::run(args),
            Self::Quorum(args) => quorum::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
        }
    }
}

/// The exit codes that every command shares, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done,
    Wait,
    Block,
    CouldNotRun,
}

impl From<Decision> for Exit {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Pass => Self::Done,
            Decision::Wait => Self::Wait,
            Decision::Block => Self::Block,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Block => 1,
            Exit::Wait => 2,
            Exit::CouldNotRun => 3,
        })
    }
}

/// The help or the mistake again, from a parser that knows what every command is for.
fn explain() -> Option<clap::Error> {
    let mut parser = Cli::command();
    parser.build();
    parser.try_get_matches().err()
}

pub fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => cli.command.run().unwrap_or_else(|error| {
            output::error(&error);
            Exit::CouldNotRun
        }),
        Err(usage) => {
            let usage = explain().unwrap_or(usage);
            // Nothing can be done about a closed pipe.
            let _ = usage.print();
            if usage.use_stderr() {
                Exit::CouldNotRun
            } else {
                Exit::Done
            }
        }
    };
    exit.into()
}
