//! Every test that needs only Rust and git, in one binary so that it links once.

mod app;

mod contract;

mod doctor;

mod double;

mod gate;

mod github;

mod review;

mod hooks;

mod pitfalls;

mod land;

mod record;

mod scenarios;

mod manual;

mod usage;

use countersign_kit::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_countersign"))
}
