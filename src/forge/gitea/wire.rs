//! The shapes that Gitea answers in.

use jiff::Timestamp;
use serde::Deserialize;

use crate::forge::rest::status_state;
use crate::forge::{Account, Outline, Posted, PullState};

const DELETED_USER: i64 = -1;
const ACTIONS_USER: i64 = -2;
const MOST_EARLIER_COMMITS: usize = 30;

#[derive(Deserialize)]
pub struct User {
    id: i64,
    pub login: String,
}

pub fn account(user: Option<&User>) -> Account {
    let known = user.filter(|user| user.id != DELETED_USER);
    known.map_or_else(Account::default, |user| Account {
        login: user.login.clone(),
        is_app: user.id == ACTIONS_USER,
    })
}

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
    pub default_branch: String,
}

#[derive(Deserialize)]
pub struct Object {
    pub sha: String,
}

#[derive(Deserialize)]
pub struct Reference {
    #[serde(rename = "ref")]
    pub name: String,
    pub object: Object,
}

#[derive(Deserialize)]
pub struct Branch {
    pub commit: Tip,
    pub protected: bool,
    pub effective_branch_protection_name: String,
    pub user_can_push: bool,
    pub required_approvals: usize,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Tip {
    pub id: String,
}

impl Branch {
    /// Globs over the names of statuses. A rule keeps its list while it is switched off.
    pub fn required_patterns(&self) -> &[String] {
        let patterns = self.status_check_contexts.as_deref();
        patterns
            .filter(|_| self.enable_status_check)
            .unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: u64,
    pub user: Option<User>,
    pub body: String,
    pub labels: Option<Vec<Label>>,
    pub draft: bool,
    state: String,
    pub merged: bool,
    merged_at: Option<Timestamp>,
    closed_at: Option<Timestamp>,
    merge_commit_sha: Option<String>,
    merge_base: String,
    pub head: End,
    pub base: End,
}

#[derive(Deserialize)]
pub struct End {
    /// The branch, also once it is deleted. Empty for a pull request made by a push to `refs/for/`.
    pub label: String,
    pub sha: String,
    repo_id: i64,
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn outline(&self, has_our_status: bool) -> Outline {
        let at = self.merged_at.or(self.closed_at).unwrap_or_default();
        let state = match &self.merge_commit_sha {
            _ if self.is_open() => PullState::Open,
            Some(commit) if self.merged => PullState::Merged {
                at,
                commit: commit.clone(),
            },
            _ => PullState::Closed { at },
        };
        // Any reader may push to `refs/for/`, so that is trusted no more than a fork.
        let has_branch = !self.head.label.is_empty();
        Outline {
            number: self.number,
            state,
            from_fork: self.head.repo_id != self.base.repo_id || !has_branch,
            branch: match has_branch {
                true => self.head.label.clone(),
                false => format!("pull/{}", self.number),
            },
            head: self.head.sha.clone(),
            base: self.base.label.clone(),
            // `base.sha` is the present tip, even long after a merge.
            base_commit: self.merge_base.clone(),
            has_our_status,
        }
    }
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    user: Option<User>,
    #[serde(default)]
    original_author: String,
    pub body: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Comment {
    /// A migrated comment is filed under whoever ran the migration, who did not write it.
    pub fn author(&self) -> Account {
        account(
            self.user
                .as_ref()
                .filter(|_| self.original_author.is_empty()),
        )
    }
}

/// An entry of a pull request's timeline.
#[derive(Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    kind: String,
    pub user: Option<User>,
    body: String,
    label: Option<Label>,
    pub created_at: Timestamp,
}

#[derive(Deserialize)]
struct Push {
    is_force_push: bool,
    commit_ids: Option<Vec<String>>,
}

impl Event {
    fn push(&self) -> Option<Push> {
        (self.kind == "pull_push").then(|| serde_json::from_str(&self.body).ok())?
    }

    /// A force-push, or a change of base.
    pub fn redirects(&self) -> bool {
        self.kind == "change_target_branch" || self.push().is_some_and(|push| push.is_force_push)
    }

    pub fn reopens(&self) -> bool {
        self.kind == "reopen"
    }

    pub fn removed_label(&self) -> Option<&str> {
        let label = self
            .label
            .as_ref()
            .filter(|_| self.kind == "label" && self.body.is_empty());
        label.map(|label| label.name.as_str())
    }
}

/// The latest commits that were pushed or pushed over, any of which may have been a head.
pub fn pushed_commits(timeline: &[Event]) -> Vec<String> {
    let pushes = timeline.iter().filter_map(Event::push);
    let mut commits = Vec::new();
    for commit in pushes
        .flat_map(|push| push.commit_ids.unwrap_or_default())
        .rev()
    {
        if commits.len() < MOST_EARLIER_COMMITS && !commits.contains(&commit) {
            commits.push(commit);
        }
    }
    commits
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    state: String,
    official: bool,
    dismissed: bool,
    pub comments_count: u64,
}

impl Review {
    /// Only an account's latest review is official.
    pub fn approves(&self) -> bool {
        self.state == "APPROVED" && self.official && !self.dismissed
    }
}

#[derive(Deserialize)]
pub struct Status {
    /// Counts up on each commit.
    pub id: u64,
    pub context: String,
    pub status: String,
    description: String,
    pub creator: Option<User>,
    pub created_at: Timestamp,
}

impl Status {
    pub fn posted(&self) -> Posted {
        Posted {
            state: status_state(&self.status),
            description: self.description.clone(),
            created: Some(self.created_at),
            run: None,
        }
    }
}
