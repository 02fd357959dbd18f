//! The worker-result and quorum formats, and their validation. Pure.

mod envelope;
mod extension;
mod invalid;
mod json;
mod place;
pub mod quorum;
mod read;
mod read_extras;
mod record;
mod route;
mod severity;
mod snapshot;
pub mod tally;
mod terms;
pub mod validation;
mod write;

pub use extension::{Content, Extension, Fingerprint, Role, Subject};
pub use invalid::Invalid;
pub use json::MAX_INPUT_BYTES;
pub use record::{
    Check, Finding, ManifestEntry, Observed, Outcome, Place, Record, Route, Snapshot, Status,
    Usage, Verification,
};
pub use route::route_matches;
pub use severity::{Rank, Severity};
pub use snapshot::{
    MAX_FILE_BYTES, MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_FILES, Unfit, check_file, fits_snapshot,
    is_artifact_path,
};
pub use terms::{UNKNOWN, fold, is_text, is_unknown};
