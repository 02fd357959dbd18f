//! The local repository: refs, objects, changes, merges and the evidence refs.

mod git;

pub use git::Git;
