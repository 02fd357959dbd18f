//! Pull requests as every forge has them.

use jiff::Timestamp;

use super::Posted;
use crate::gate::CheckState;
use crate::gate::policy::MergeMethod;

/// A repository at one moment.
#[derive(Debug, Clone, Default)]
pub struct View {
    /// `owner/name`, as the forge spells it.
    pub repository: String,
    /// The login that our writes appear under.
    pub viewer: String,
    pub default_branch: String,
    /// Those in the scope that was asked for, by number.
    pub pulls: Vec<Pull>,
    /// Every open pull request, whatever the scope.
    pub open: Vec<Outline>,
    pub closed: ClosedPage,
    /// The last comments on some lately ended pull requests, if they cost no further request.
    pub ended_threads: Vec<Vec<PullComment>>,
    /// Those of them that were merged, and whose pass a slower run may have written over.
    pub overwritten: Vec<u64>,
}

/// Merged and closed pull requests, the most recently updated first.
#[derive(Debug, Clone, Default)]
pub struct ClosedPage {
    pub pulls: Vec<Outline>,
    pub next: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outline {
    pub number: u64,
    pub state: PullState,
    pub from_fork: bool,
    pub branch: String,
    pub head: String,
    pub base: String,
    /// The base's tip when the forge last looked, which may be long ago.
    pub base_commit: String,
    pub has_our_status: bool,
}

impl Outline {
    pub fn is_merged(&self) -> bool {
        matches!(self.state, PullState::Merged { .. })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum PullState {
    #[default]
    Open,
    Closed {
        at: Timestamp,
    },
    Merged {
        at: Timestamp,
        /// The last commit that the merge put on the base.
        commit: String,
    },
}

#[derive(Debug, Clone, Default)]
pub struct Pull {
    pub outline: Outline,
    pub draft: bool,
    pub author: Account,
    pub description: String,
    pub labels: Vec<String>,
    pub labels_removed_by_author: Vec<String>,
    /// The time of the last force-push or change of base.
    pub redirected_at: Option<Timestamp>,
    pub was_reopened: bool,
    /// Oldest first.
    pub comments: Vec<PullComment>,
    /// Every run on the head, ours left out.
    pub checks: Vec<Check>,
    /// What branch protection requires, ours left out.
    pub required_checks: Vec<String>,
    /// Our verdict on the head; `None` also when another account has posted over it.
    pub signal: Option<Posted>,
    /// The last descriptions posted under our name on this head and on earlier ones.
    pub earlier_descriptions: Vec<String>,
    /// Branch protection wants an approval that it does not have.
    pub awaits_review: bool,
    pub queue: Queue,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Account {
    /// An App's ends in `[bot]`. A deleted account's is empty.
    pub login: String,
    pub is_app: bool,
}

#[derive(Debug, Clone, Default)]
pub struct PullComment {
    pub id: u64,
    pub author: Account,
    pub body: String,
    pub created: Timestamp,
    pub edited_at: Option<Timestamp>,
    /// The last edit was not its author's. Gitea does not tell.
    pub edited_by_another: bool,
    /// Written by the account that we act as.
    pub own: bool,
}

#[derive(Debug, Clone)]
pub struct Check {
    pub name: String,
    /// Runs with the same name and source are attempts at one check.
    pub source: String,
    /// Higher for a later attempt.
    pub attempt: u64,
    pub started: Option<Timestamp>,
    /// A commit status has only the one time.
    pub finished: Option<Timestamp>,
    pub state: CheckState,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Queue {
    /// The base branch has no merge queue.
    #[default]
    None,
    Outside,
    Inside {
        position: u64,
        /// What the queue is testing, once it has built it.
        commit: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InlineComment {
    pub path: String,
    /// A line of the diff, at the head.
    pub line: u32,
    pub body: String,
}

pub struct NewPull<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub description: &'a str,
    pub draft: bool,
}

pub struct Merge<'a> {
    pub pull: &'a Pull,
    /// The tip of the base that the verdict was reached on.
    pub base_commit: &'a str,
    pub method: MergeMethod,
    /// The body of the merge or squash commit.
    pub message: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MergeOutcome {
    /// Read back from the forge.
    Merged,
    /// Accepted for later, which is not merged.
    Queued,
    /// The head or the base is not the one that was judged.
    Moved,
    /// The forge wants the branch brought up to date first.
    Behind,
    /// The forge's own rules are not met yet.
    Held(String),
    /// Asking again will not help.
    Refused(String),
}

pub struct FileCommit<'a> {
    pub branch: &'a str,
    pub parent: &'a str,
    pub message: &'a str,
    pub files: &'a [(String, Vec<u8>)],
    pub deletions: &'a [String],
}
