//! A stateful stand-in for GitHub on loopback: REST, GraphQL, git over HTTP and webhooks.
//!
//! ```text
//! let github = GitHub::start();
//! let repo = github.host("acme/widgets", &work);
//! repo.push(&work, &["agent/x"]);
//! let pull = repo.open_pull("agent/x");
//! // ... run the binary with github.api_url() and repo.workflow_token() ...
//! assert_eq!(pull.comments().len(), 1);
//! ```
//!
//! `state` holds what GitHub knows and its rules. `rest`, `graphql` and `transport` are the three
//! ways in for the product, and `handles` is the way in for a test.

mod faults;
mod graphql;
mod handles;
mod http;
mod rest;
mod server;
mod shapes;
mod state;
mod transport;
mod webhooks;

pub use faults::{Fault, Phase};
pub use handles::{App, GitHub, Hosted, PullRequest};
pub use http::{Exchange, Request};
pub use server::EXCHANGE_LOG;
pub use state::{
    Access, Check, Comment, Happening, Method, Protection, Pull, PullState, QueueEntry, Review,
    Settings, Status, TimelineItem,
};
pub use webhooks::{Delivery, sign};

/// The administrator of every hosted repository.
pub const ADMIN: &str = "maria";
/// Who a workflow's token acts as.
pub const ACTIONS_BOT: &str = "github-actions[bot]";
/// Who the App's installation tokens act as.
pub const APP_BOT: &str = "countersign[bot]";
