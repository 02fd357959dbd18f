//! Landing: the merge, the harness update and the clean-up.
//!
//! `select` finds the changes, `chain` builds their commits without moving anything, `checks` tests
//! the result, and `journal` makes it real under the one `lock`. `run` takes them in that order.

mod chain;
mod checks;
mod cleanup;
mod complete;
mod desk;
mod failure;
mod follow_up;
mod journal;
mod lock;
mod merging;
mod message;
mod readiness;
mod report;
mod run;
mod select;
mod summary;

pub use complete::{Landing, Update, harness_update};
pub use failure::{Failure, failure_events};
pub use message::{Landed, is_completed, landed};
pub use readiness::{failed_when_merged, holdup};
pub use report::report;
pub use run::{Options, Progress, after_merge, land};
pub use select::{Merge, Wanted};
pub use summary::{Cleaned, Entry, Outcome, Summary};

/// Holds the commit that a landing moves the base branch to, so that our hook does not judge it again.
pub const JUDGED: &str = "COUNTERSIGN_JUDGED";
