//! Real parts for the tests and benchmarks: sealed git repositories, records and keys.

mod records;

mod sandbox;

pub use records::{RecordBuilder, finding};
pub use sandbox::{GOOD_RESULT, Run, Sandbox, WorkTree};
