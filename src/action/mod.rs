//! The GitHub Action: `sync`, with a runner's inputs and outputs.

mod event;
mod prepare;
mod results;
mod runner;
pub mod workflow;

pub use event::Event;
pub use prepare::prepare;
pub use results::{job_summary, log, outputs};
pub use runner::{Runner, records};
