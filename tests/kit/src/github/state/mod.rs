//! What GitHub knows, and the rules by which it changes.

mod auth;
mod bare;
mod checks;
mod merging;
mod model;
mod pulls;
mod queue;
mod repository;
mod site;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use auth::{APP_ID, Caller, Identity, Level, Permissions, app_key_pem, permissions};
pub(super) use bare::fed;
pub(super) use checks::Standing;
pub(super) use merging::MergeRequest;
pub use model::*;
pub(super) use repository::Repository;
pub(super) use site::{Site, number_for};

use self::auth::{APP_PERMISSIONS, Budget};
use super::http::Refusal;

pub(super) struct World {
    pub site: Arc<Site>,
    pub repos: BTreeMap<String, Repository>,
    pub tokens: BTreeMap<String, Caller>,
    pub budgets: BTreeMap<(String, &'static str), Budget>,
    /// In seconds, for installation tokens.
    pub token_lifetime: i64,
    pub app_permissions: Permissions,
    /// Manifests that somebody has approved, by their one-time code.
    pub manifests: BTreeMap<String, serde_json::Value>,
}

impl World {
    pub fn new(site: Arc<Site>) -> Self {
        Self {
            site,
            repos: BTreeMap::new(),
            tokens: BTreeMap::new(),
            budgets: BTreeMap::new(),
            token_lifetime: 3600,
            app_permissions: permissions(APP_PERMISSIONS),
            manifests: BTreeMap::new(),
        }
    }

    /// One that is known to exist.
    pub fn repo(&mut self, name: &str) -> &mut Repository {
        self.repos.get_mut(name).unwrap()
    }

    /// A repository that the caller may not see does not exist.
    pub fn visible(&self, caller: &Caller, name: &str) -> Result<&Repository, Refusal> {
        let repo = self.repos.get(name).filter(|repo| caller.sees(repo));
        repo.ok_or_else(Refusal::not_found)
    }

    /// Brings pushes to forks into the pull requests that were opened from them.
    pub fn follow_forks(&mut self) {
        let forks = self.repos.values().filter_map(|fork| {
            let parent = fork.parent.clone()?;
            Some((
                parent,
                fork.name.clone(),
                fork.bare.path.clone(),
                fork.refs.clone(),
            ))
        });
        for (parent, name, path, refs) in forks.collect::<Vec<_>>() {
            self.repo(&parent).follow_fork(&name, &path, &refs);
        }
    }
}
