//! The plain data that a test reads and writes.

use jiff::Timestamp;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Triage,
    Write,
    Maintain,
    Admin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Merge,
    Squash,
    Rebase,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Merge, Self::Squash, Self::Rebase];

    pub fn name(self) -> &'static str {
        match self {
            Self::Merge => "merge",
            Self::Squash => "squash",
            Self::Rebase => "rebase",
        }
    }

    pub(in crate::github) fn named(name: &str) -> Option<Self> {
        let named = |method: &Self| method.name().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(named)
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub default_branch: String,
    pub private: bool,
    pub archived: bool,
    pub methods: Vec<Method>,
    pub delete_branch_on_merge: bool,
    /// "Allow GitHub Actions to create and approve pull requests".
    pub actions_may_open_pulls: bool,
    /// Leaves `mergeable` unknown, as GitHub does while it computes.
    pub computing_mergeability: bool,
    /// Leaves asynchronous merges pending until `Hosted::finish_merges`.
    pub slow_merges: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            default_branch: "main".to_owned(),
            private: true,
            archived: false,
            methods: Method::ALL.to_vec(),
            delete_branch_on_merge: false,
            actions_may_open_pulls: false,
            computing_mergeability: false,
            slow_merges: false,
        }
    }
}

/// A branch's rules. Any protection forbids force-pushes and deletion.
#[derive(Debug, Clone, Default)]
pub struct Protection {
    /// Shown as classic branch protection, not as a ruleset.
    pub classic: bool,
    pub required_checks: Vec<String>,
    /// A branch must be up to date before it merges.
    pub strict: bool,
    pub pull_requests_only: bool,
    pub approvals: usize,
    /// Applied to pushes. Commits made through the API are signed.
    pub signed_commits: bool,
    pub linear_history: bool,
    pub merge_queue: bool,
    /// A rule that neither a check nor a review shows, and that is not met.
    pub awaits_deployment: bool,
    /// Logins that may push and commit regardless.
    pub bypass: Vec<String>,
}

impl Protection {
    pub fn requiring(checks: &[&str]) -> Self {
        Self {
            required_checks: checks.iter().map(|name| (*name).to_owned()).collect(),
            ..Self::default()
        }
    }

    pub(in crate::github) fn binds(&self, login: &str) -> bool {
        !self.bypass.iter().any(|exempt| exempt == login)
    }

    pub(in crate::github) fn needs_pull_request(&self) -> bool {
        self.pull_requests_only || self.approvals > 0
    }

    /// A commit that was made a moment ago has passed no checks.
    pub(in crate::github) fn refuses_commits(&self) -> bool {
        self.needs_pull_request() || self.merge_queue || !self.required_checks.is_empty()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum PullState {
    #[default]
    Open,
    Closed,
    Merged {
        commit: String,
        by: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Pull {
    pub id: u64,
    pub number: u64,
    pub author: String,
    pub title: String,
    pub body: String,
    pub draft: bool,
    pub labels: Vec<String>,
    pub state: PullState,
    pub branch: String,
    pub head: String,
    /// The full name of the fork that holds the branch.
    pub fork: Option<String>,
    pub base: String,
    /// The base's tip when the pull request was last pushed to; GitHub does not keep it current.
    pub base_commit: String,
    /// The number of the pull request below this one in a stack.
    pub stacked_on: Option<u64>,
    /// Who last edited the description, and when.
    pub edited: Option<(String, Timestamp)>,
    pub comments: Vec<Comment>,
    pub inline_comments: Vec<Comment>,
    pub reviews: Vec<Review>,
    pub timeline: Vec<TimelineItem>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub closed_at: Option<Timestamp>,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == PullState::Open
    }

    pub fn merge_commit(&self) -> Option<&str> {
        self.merged().map(|(commit, _)| commit)
    }

    pub fn merged_by(&self) -> Option<&str> {
        self.merged().map(|(_, by)| by)
    }

    fn merged(&self) -> Option<(&str, &str)> {
        match &self.state {
            PullState::Merged { commit, by } => Some((commit, by)),
            _ => None,
        }
    }

    pub(in crate::github) fn merged_at(&self) -> Option<Timestamp> {
        self.merged().and(self.closed_at)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct TimelineItem {
    pub actor: String,
    pub at: Timestamp,
    pub what: Happening,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Happening {
    Labeled(String),
    Unlabeled(String),
    ForcePushed { before: String, after: String },
    BaseChanged { from: String, to: String },
    Reopened,
}

impl Pull {
    pub(super) fn note(&mut self, actor: &str, what: Happening) {
        self.timeline.push(TimelineItem {
            actor: actor.to_owned(),
            at: self.updated_at,
            what,
        });
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub editor: Option<String>,
    /// For an inline comment: the path, the line and the commit.
    pub place: Option<(String, u64, String)>,
    /// The review that an inline comment belongs to.
    pub review: Option<u64>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Review {
    pub id: u64,
    pub author: String,
    /// `APPROVED`, `CHANGES_REQUESTED`, `COMMENTED` or `DISMISSED`.
    pub state: String,
    pub body: String,
    pub commit: String,
    pub submitted_at: Timestamp,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Status {
    pub id: u64,
    pub commit: String,
    pub context: String,
    /// `error`, `failure`, `pending` or `success`.
    pub state: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
    pub creator: String,
    pub created_at: Timestamp,
}

/// A check run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Check {
    pub id: u64,
    pub commit: String,
    pub name: String,
    /// `queued`, `in_progress` or `completed`.
    pub status: String,
    pub conclusion: Option<String>,
    /// The App's slug.
    pub app: String,
    pub workflow: Option<String>,
    /// Each run of a workflow on one commit has a suite of its own.
    pub run: u64,
    pub suite: u64,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub text: Option<String>,
    pub external_id: Option<String>,
    pub details_url: Option<String>,
    pub annotations: Vec<Value>,
    /// The buttons.
    pub actions: Vec<Value>,
    pub started_at: Timestamp,
    pub completed_at: Option<Timestamp>,
}

impl Check {
    /// A job of the workflow "CI".
    pub fn running(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            status: "in_progress".to_owned(),
            app: "github-actions".to_owned(),
            workflow: Some("CI".to_owned()),
            ..Self::default()
        }
    }

    pub fn concluded(name: &str, conclusion: &str) -> Self {
        Self {
            status: "completed".to_owned(),
            conclusion: Some(conclusion.to_owned()),
            ..Self::running(name)
        }
    }

    pub fn passed(name: &str) -> Self {
        Self::concluded(name, "success")
    }

    pub fn failed(name: &str) -> Self {
        Self::concluded(name, "failure")
    }

    pub fn in_workflow(self, workflow: &str) -> Self {
        Self {
            workflow: Some(workflow.to_owned()),
            ..self
        }
    }

    pub fn in_run(self, run: u64) -> Self {
        Self { run, ..self }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct QueueEntry {
    pub number: u64,
    /// `gh-readonly-queue/...`
    pub branch: String,
    pub commit: String,
    /// What the commit was built on: the base's tip, or the entry ahead.
    pub parent: String,
    pub enqueuer: String,
}
