//! What git cannot tell or do: pull requests, comments, checks, statuses and the merge.
//!
//! Every call blocks. A write is sent once: after [`Failure::Unsure`], read before writing again.

mod address;
mod client;
mod failure;
mod gitea;
mod github;
mod inspection;
mod model;
mod rest;
mod retry;
mod signal;

use anyhow::Result;

pub use address::{Address, Remote};
pub use client::{Client, Http, Kind, Pace, Reply, Tokens};
pub use failure::{Failure, Postponed};
pub use gitea::Gitea;
pub use github::{GitHub, Reporting};
pub use inspection::{Inspection, Lack, Product, Protection};
pub use model::{
    Account, Check, ClosedPage, FileCommit, InlineComment, Merge, MergeOutcome, NewPull, Outline,
    Pull, PullComment, PullState, Queue, View,
};
pub use signal::{CONTEXT, Posted, Signal, SignalState};

/// The name of the workflow whose only job is to wake ours. Its runs are not checks to wait for.
pub const WAKE_WORKFLOW: &str = "Countersign wake";

/// Which pull requests to read in full.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// Every open one.
    #[default]
    All,
    /// This one, whatever its state.
    Pull(u64),
}

/// One repository on a forge.
pub trait Forge: Send + Sync {
    /// Where the repository is, and the credentials that git needs for it.
    fn remote(&self) -> Result<Remote>;

    /// The settings, the rules for `base` and what the token may do. It changes nothing.
    fn inspect(&self, base: &str) -> Result<Inspection>;

    /// The present state. Every list in it is whole, but for `View::closed`.
    fn read(&self, scope: Scope) -> Result<View>;

    /// The page of closed pull requests that follows `ClosedPage::next`.
    fn closed(&self, after: &str) -> Result<ClosedPage>;

    fn can_write(&self, login: &str) -> Result<bool>;

    /// Everything ever posted on a commit under our name, newest first.
    fn signals(&self, commit: &str) -> Result<Vec<Posted>>;

    /// Descriptions on earlier heads that cost too much to put in `Pull::earlier_descriptions`.
    fn earlier_descriptions(&self, _number: u64) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Open pull requests that the forge's own rules hold back, if it can tell of many at once.
    fn held_back(&self) -> Result<Vec<u64>> {
        Ok(Vec::new())
    }

    /// Shows a verdict on a commit, in place of `present`.
    fn signal(&self, commit: &str, signal: &Signal, present: Option<&Posted>) -> Result<()>;

    /// Returns the new comment's id.
    fn comment(&self, number: u64, body: &str) -> Result<u64>;

    fn edit_comment(&self, id: u64, body: &str) -> Result<()>;

    /// A comment that is already gone is no error.
    fn delete_comment(&self, id: u64) -> Result<()>;

    /// The comments on the diff, as their author's login and their text.
    fn inline_comments(&self, number: u64) -> Result<Vec<(String, String)>>;

    fn comment_inline(&self, pull: &Outline, comments: &[InlineComment]) -> Result<()>;

    /// Returns the new pull request's number.
    fn open(&self, pull: &NewPull<'_>) -> Result<u64>;

    /// Replaces the pull request's description.
    fn describe(&self, number: u64, description: &str) -> Result<()>;

    fn retarget(&self, number: u64, base: &str) -> Result<()>;

    fn close(&self, number: u64) -> Result<()>;

    /// Merges or queues, only at the given head and only if the forge's own rules are met.
    fn merge(&self, merge: &Merge<'_>) -> Result<MergeOutcome>;

    /// Merges the base into the pull request's branch, unless its head has moved.
    fn update_branch(&self, pull: &Outline) -> Result<()>;

    /// Has the forge make, and sign, a commit. It is refused if the branch has moved.
    fn commit(&self, commit: &FileCommit<'_>) -> Result<()>;
}
