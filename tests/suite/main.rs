//! Every test that needs only Rust and git, in one binary so that it links once.

mod app;
mod contract;
mod doctor;
mod double;
mod gate;
mod github;
mod hooks;
mod land;
mod manual;
mod pitfalls;
mod purity;
mod record;
mod review;
mod scenarios;
mod usage;

use countersign_kit::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_countersign"))
}
