//! The merged review and its reports.

mod command;
mod comment;
mod judged;
mod properties;
mod text;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
