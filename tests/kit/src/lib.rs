//! Real parts for the tests and benchmarks: sealed git repositories, records and keys.

pub mod github;

pub mod bad_day;

mod deployment;

mod loopback;

mod server;

pub mod histories;

pub mod subagents;

mod keys;

pub mod manual;

mod records;

pub mod reviews;

mod sandbox;

pub mod scenarios;

pub use deployment::Deployment;

pub use loopback::{http_agent, http_get, without_network};

pub use server::{Server, eventually};

pub use keys::Key;
pub use records::{RecordBuilder, finding, record_of};
pub use sandbox::{GOOD_RESULT, Run, Sandbox, WorkTree};
