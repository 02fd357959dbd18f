//! The worker-result and quorum formats, and their validation. Pure.

mod extension;
mod record;
mod severity;

pub use extension::{Content, Extension, Fingerprint, Role, Subject};
pub use record::{
    Check, Finding, ManifestEntry, Observed, Outcome, Place, Record, Route, Snapshot, Status,
    Usage, Verification,
};
pub use severity::{Rank, Severity};
