//! The shapes that `queries.graphql` asks for.

use jiff::Timestamp;
use serde::Deserialize;

use super::checks::Context;
use crate::forge::{self, Account, PullState};

#[derive(Deserialize)]
pub struct Login {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Named {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Oid {
    pub oid: String,
}

#[derive(Deserialize)]
pub struct Nodes<T> {
    pub nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    page_info: PageInfo,
    pub nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl<T> Page<T> {
    /// The cursor for the next page, if there is one.
    pub fn next(&self) -> Option<String> {
        let info = &self.page_info;
        (info.has_next_page).then(|| info.end_cursor.clone().unwrap_or_default())
    }
}

#[derive(Deserialize)]
pub struct Root<T> {
    pub viewer: Login,
    pub repository: Overview<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview<T> {
    pub name_with_owner: String,
    /// Absent in an empty repository.
    pub default_branch_ref: Option<Named>,
    pub closed: Page<Outline>,
    #[serde(flatten)]
    pub asked: T,
}

#[derive(Deserialize)]
pub struct Open {
    pub pulls: Page<Pull>,
    pub ended: Nodes<Thread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub number: u64,
    pub merged_at: Option<Timestamp>,
    pub merged_by: Option<Actor>,
    pub comments: Nodes<Comment>,
    pub latest: Nodes<PullCommit<Head>>,
}

#[derive(Deserialize)]
pub struct One {
    pub pull: Pull,
    pub open: Page<Outline>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    pub number: u64,
    is_cross_repository: bool,
    head_ref_name: String,
    pub head_ref_oid: String,
    base_ref_name: String,
    base_ref_oid: String,
    state: String,
    closed_at: Option<Timestamp>,
    merge_commit: Option<Oid>,
    last: Nodes<PullCommit<Signalled>>,
}

impl From<Outline> for forge::Outline {
    fn from(wire: Outline) -> Self {
        let at = wire.closed_at.unwrap_or_default();
        let state = match wire.state.as_str() {
            "OPEN" => PullState::Open,
            "MERGED" => PullState::Merged {
                at,
                // One that was merged by a push of its head may have no commit of its own.
                commit: wire
                    .merge_commit
                    .map_or_else(|| wire.head_ref_oid.clone(), |commit| commit.oid),
            },
            _ => PullState::Closed { at },
        };
        Self {
            number: wire.number,
            state,
            from_fork: wire.is_cross_repository,
            branch: wire.head_ref_name,
            head: wire.head_ref_oid,
            base: wire.base_ref_name,
            base_commit: wire.base_ref_oid,
            has_our_status: wire
                .last
                .nodes
                .into_iter()
                .any(|node| node.commit.description().is_some()),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    #[serde(flatten)]
    pub outline: Outline,
    pub is_draft: bool,
    pub body: String,
    pub author: Option<Actor>,
    pub review_decision: Option<String>,
    pub is_merge_queue_enabled: bool,
    pub merge_queue_entry: Option<QueueEntry>,
    pub base_ref: Option<BaseRef>,
    pub labels: Page<Named>,
    pub events: Page<Event>,
    pub comments: Page<Comment>,
    pub earlier: Nodes<PullCommit<Signalled>>,
    pub latest: Nodes<PullCommit<Head>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MergeState {
    pub number: u64,
    pub merge_state_status: String,
}

#[derive(Deserialize)]
pub struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

/// GraphQL leaves `[bot]` off an App's login, where it could be taken for a person's.
pub fn account(actor: Option<&Actor>) -> Account {
    let Some(Actor { kind, login }) = actor else {
        return Account::default();
    };
    let is_app = kind == "Bot";
    let suffix = if is_app && !login.ends_with("[bot]") {
        "[bot]"
    } else {
        ""
    };
    Account {
        login: format!("{login}{suffix}"),
        is_app,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueEntry {
    pub position: u64,
    pub head_commit: Option<Oid>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BaseRef {
    pub ref_update_rule: Option<ClassicRule>,
    pub rules: Option<Page<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClassicRule {
    pub required_status_check_contexts: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Rule {
    pub parameters: Option<RuleParameters>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleParameters {
    #[serde(default)]
    pub required_status_checks: Vec<RequiredCheck>,
}

#[derive(Deserialize)]
pub struct RequiredCheck {
    pub context: String,
}

/// A label's removal, a reopening, a force-push or a change of base. Only the last two have `created_at`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub actor: Option<Actor>,
    pub label: Option<Named>,
    pub created_at: Option<Timestamp>,
    pub reopened_at: Option<Timestamp>,
    pub before_commit: Option<Signalled>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub full_database_id: String,
    pub body: String,
    pub created_at: Timestamp,
    pub last_edited_at: Option<Timestamp>,
    pub viewer_did_author: bool,
    pub author: Option<Actor>,
    pub editor: Option<Actor>,
}

#[derive(Deserialize)]
pub struct PullCommit<T> {
    pub commit: T,
}

#[derive(Deserialize)]
pub struct Signalled {
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Status {
    context: Option<Described>,
}

#[derive(Deserialize)]
struct Described {
    description: Option<String>,
}

impl Signalled {
    pub fn description(self) -> Option<String> {
        self.status?.context?.description
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub oid: String,
    pub status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
pub struct Rollup {
    pub contexts: Page<Context>,
}
