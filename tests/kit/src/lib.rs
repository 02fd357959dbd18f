//! Real parts for the tests and benchmarks: sealed git repositories, records and keys.

pub mod bad_day;
mod deployment;
pub mod github;
pub mod histories;
mod keys;
mod loopback;
pub mod manual;
mod records;
pub mod reviews;
mod sandbox;
pub mod scenarios;
mod server;
pub mod subagents;

pub use deployment::Deployment;
pub use keys::Key;
pub use loopback::{http_agent, http_get, without_network};
pub use records::{RecordBuilder, finding, record_of};
pub use sandbox::{GOOD_RESULT, Run, Sandbox, WorkTree, find_program};
pub use server::{Server, eventually};
