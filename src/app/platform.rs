//! What `serve` needs of a forge, beyond the [`Forge`] of each repository.

use anyhow::Result;
use http::HeaderMap;
use jiff::Timestamp;

use crate::forge::Forge;
use crate::gate::speech;
use crate::report::MARKER;

pub trait Platform: Send + Sync {
    /// Reads a delivery whose signature is good. It makes no request.
    fn hear(&self, headers: &HeaderMap, body: &[u8]) -> Result<Heard>;

    /// Lists the repositories to look after.
    fn repositories(&self) -> Result<Survey>;

    fn connect(&self, repository: &Repository) -> Result<Connection>;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repository {
    /// Repositories of one account share a rate limit. On GitHub it is the installation's id.
    pub account: u64,
    /// `owner/name`
    pub name: String,
}

/// A delivery says only where to look.
#[derive(Debug, PartialEq, Eq)]
pub enum Heard {
    Nothing,
    /// The list of repositories may have changed.
    Repositories,
    Change {
        repository: Repository,
        subjects: Vec<Subject>,
        /// A person asked for the run.
        insist: bool,
    },
}

/// In the order in which they are served.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Everything,
    Pull(u64),
    /// The pull requests from this branch.
    Branch(String),
    /// The pull requests with this head.
    Commit(String),
}

#[derive(Default)]
pub struct Survey {
    pub repositories: Vec<Repository>,
    /// One for each account whose repositories could not be listed.
    pub errors: Vec<anyhow::Error>,
}

pub struct Connection {
    pub forge: Box<dyn Forge>,
    pub installed_at: Option<Timestamp>,
}

/// Whether this `action` on a comment calls for a run. An edit may have taken away what mattered.
pub(super) fn comment_matters(action: &str, body: Option<&str>) -> bool {
    let speaks_to_us = |body: &str| body.starts_with(MARKER) || speech(body).is_some();
    action == "edited" || body.is_some_and(speaks_to_us)
}
