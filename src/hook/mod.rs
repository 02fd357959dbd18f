//! The git hooks: turning what git is about to do into changes for the gate to judge.

mod arrivals;
mod completion;
mod guard;
mod names;
mod restore;
pub mod setup;
mod staged;
mod updates;
mod upstream;

use anyhow::Result;

pub use completion::complete;
pub use guard::{Outcome, Ruling};
pub use restore::after_failure as restore_after_failure;

use crate::repo::Repo;
use guard::Guard;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Hook {
    /// Stops a merge as it begins, and any other move of the base branch
    ReferenceTransaction,
    /// Stops a true merge; for hook managers, since reference-transaction does this too
    PreMergeCommit,
    /// Updates the harness after a merge
    PostMerge,
    /// Updates the harness after a squash, or a merge that was finished by hand
    PostCommit,
    /// Stops a push to the base branch
    PrePush,
    /// The same on a server, where a client cannot skip it
    PreReceive,
}

impl Hook {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReferenceTransaction => "reference-transaction",
            Self::PreMergeCommit => "pre-merge-commit",
            Self::PostMerge => "post-merge",
            Self::PostCommit => "post-commit",
            Self::PrePush => "pre-push",
            Self::PreReceive => "pre-receive",
        }
    }
}

/// `reference-transaction`, in the state `prepared`.
pub fn before_update(repo: &Repo, input: &str) -> Result<Outcome> {
    let updates = updates::of_transaction(input);
    match Guard::for_updates(repo, &updates)? {
        // `git merge` writes this before it touches a file, so a refusal leaves nothing to undo.
        Some(guard) if matches!(&updates[..], [only] if only.name == "ORIG_HEAD") => guard.merge(),
        Some(guard) => guard.local_move(&updates),
        None => Ok(Outcome::default()),
    }
}

pub fn before_merge_commit(repo: &Repo) -> Result<Outcome> {
    Ok(Outcome {
        restore: Some("git merge --abort".into()),
        ..Guard::new(repo)?.merge()?
    })
}

pub fn before_push(repo: &Repo, input: &str) -> Result<Outcome> {
    let updates = updates::of_push(input);
    let guard = Guard::for_updates(repo, &updates)?;
    guard.map_or(Ok(Outcome::default()), |guard| guard.push(&updates))
}

pub fn before_receive(repo: &Repo, input: &str) -> Result<Outcome> {
    let updates = updates::of_transaction(input);
    let guard = Guard::for_updates(repo, &updates)?;
    guard.map_or(Ok(Outcome::default()), |guard| guard.receive(&updates))
}
