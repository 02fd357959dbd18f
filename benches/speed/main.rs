//! Times each command beside its peer, and prints the table in docs/performance.md.
//!
//! `cargo bench -- [--fastest] [SUBJECT...]`; `COUNTERSIGN_BIN` names another binary to measure.

mod check;
mod contract;
mod danger;
mod evidence;
mod forge;
mod hooks;
mod land;
mod measure;
mod project;
mod review;
mod setup;
mod status;
mod table;

use std::process::ExitCode;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use countersign_kit::Sandbox;

use measure::Timer;

type Subject = (&'static str, fn(&Bench));

const SUBJECTS: [Subject; 9] = [
    ("contract", contract::run),
    ("check", check::run),
    ("status", status::run),
    ("hooks", hooks::run),
    ("land", land::run),
    ("review", review::run),
    ("forge", forge::run),
    ("evidence", evidence::run),
    ("setup", setup::run),
];

#[derive(Parser)]
struct Args {
    /// What to time [default: everything]
    #[arg(value_parser = PossibleValuesParser::new(SUBJECTS.map(|(name, _)| name)))]
    subjects: Vec<String>,
    /// Report the fastest run instead of the median, as suits a busy machine
    #[arg(long)]
    fastest: bool,
    /// Given by the run that started this one in a network namespace
    #[arg(long, hide = true)]
    loopback_only: bool,
    /// Given by `cargo bench`, and not by `cargo test --benches`
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    sandbox: Sandbox,
    timer: Timer,
    danger: Option<danger::Danger>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if !args.bench {
        return ExitCode::SUCCESS;
    }
    if !args.loopback_only
        && let Some(exit) = danger::rerun_without_network("--loopback-only")
    {
        return exit;
    }
    table::print_head();
    for (name, run) in SUBJECTS {
        if args.subjects.is_empty() || args.subjects.iter().any(|it| it == name) {
            run(&Bench {
                sandbox: Sandbox::for_measuring(env!("CARGO_BIN_EXE_countersign")),
                timer: Timer::new(args.fastest),
                danger: args.loopback_only.then(danger::Danger::find).flatten(),
            });
        }
    }
    ExitCode::SUCCESS
}
