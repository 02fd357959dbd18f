//! Landing: the merge, the harness update and the clean-up.

mod complete;
mod failure;
mod message;

pub use complete::{Landing, Update, harness_update};
pub use failure::failure_events;
pub use message::{Landed, is_completed, landed};

/// Holds the commit that a landing moves the base branch to, so that our hook does not judge it again.
pub const JUDGED: &str = "COUNTERSIGN_JUDGED";
