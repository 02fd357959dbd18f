//! The findings of all records, merged and ranked. Pure.

pub mod duplicates;
mod input;

pub use input::{Entry, FindingState, Gap, GapKind, Raised, Reviewer, Standing, Trust};

/// The merged review.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Review {
    pub gaps: Vec<Gap>,
}

/// Merges what the gate has sifted. The order of `entries` and `gaps` does not matter.
pub fn merge(_entries: &[Entry<'_>], gaps: Vec<Gap>) -> Review {
    Review { gaps }
}
