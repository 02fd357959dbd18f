//! Countersign as a GitHub App: its installations, and a client for each repository.

mod events;
pub mod register;
mod tokens;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use http::HeaderMap;
use jiff::Timestamp;
use serde::Deserialize;
use url::Url;

pub use self::tokens::AppKey;
use self::tokens::InstallationTokens;
use super::budget::Budget;
use super::{Connection, Heard, Pacer, Platform, Repository, Survey, locked};
use crate::forge::{Address, Client, Failure, GitHub, Http, Reporting};

/// Listing a thousand installations has to sit out a limit, or it would never get to the end.
const APP_PATIENCE: Duration = Duration::from_secs(90);

pub struct GitHubApp {
    api: Url,
    http: Http,
    app_id: u64,
    /// Acts as the App itself.
    app: Client,
    replicas: usize,
    installations: Mutex<BTreeMap<u64, Installation>>,
}

struct Installation {
    pacer: Arc<Pacer>,
    created_at: Option<Timestamp>,
    /// By repository; `None` is for listing them.
    clients: BTreeMap<Option<String>, Client>,
}

#[derive(Deserialize)]
struct Installed {
    id: u64,
    created_at: Timestamp,
    suspended_at: Option<String>,
}

/// An Enterprise Server has no rate limits unless its administrator sets them, and then it says so.
fn budget(api: &Url, replicas: usize) -> Budget {
    if api.path().trim_end_matches('/').ends_with("/api/v3") {
        Budget::default()
    } else {
        Budget::github(replicas)
    }
}

impl GitHubApp {
    /// `replicas` is how many processes share the App's rate limits.
    pub fn new(api: &Url, key: AppKey, timeout: Duration, replicas: usize) -> Result<Self> {
        Address::server_of(api)?;
        let http = Http::new(api, timeout)?;
        let pacer = Pacer::new(budget(api, replicas)).with_patience(APP_PATIENCE);
        Ok(Self {
            api: api.clone(),
            app_id: key.app_id,
            app: Client::new(http.clone(), Arc::new(key)).paced(Arc::new(pacer)),
            http,
            replicas,
            installations: Mutex::default(),
        })
    }

    fn with_installation<T>(&self, id: u64, work: impl FnOnce(&mut Installation) -> T) -> T {
        let new = || Installation {
            pacer: Arc::new(Pacer::new(budget(&self.api, self.replicas))),
            created_at: None,
            clients: BTreeMap::new(),
        };
        work(locked(&self.installations).entry(id).or_insert_with(new))
    }

    fn client(&self, id: u64, repository: Option<&str>) -> Client {
        self.with_installation(id, |Installation { pacer, clients, .. }| {
            let new = || {
                let tokens = match repository {
                    Some(name) => InstallationTokens::for_repository(self.app.clone(), id, name),
                    None => InstallationTokens::for_listing(self.app.clone(), id),
                };
                Client::new(self.http.clone(), Arc::new(tokens)).paced(pacer.clone())
            };
            clients
                .entry(repository.map(str::to_owned))
                .or_insert_with(new)
                .clone()
        })
    }

    fn repositories_of(&self, installed: &Installed) -> Result<Vec<Repository>> {
        #[derive(Deserialize)]
        struct Page {
            repositories: Vec<Listed>,
        }
        #[derive(Deserialize)]
        struct Listed {
            full_name: String,
            #[serde(default)]
            archived: bool,
        }
        let account = installed.id;
        self.with_installation(account, |known| {
            known.created_at = Some(installed.created_at)
        });
        let pages: Vec<Page> = (self.client(account, None))
            .pages("/installation/repositories?per_page=100")
            .with_context(|| format!("installation {account}"))?;
        let listed = pages.into_iter().flat_map(|page| page.repositories);
        let live = listed.filter(|listed| !listed.archived);
        Ok(live
            .map(|listed| Repository {
                account,
                name: listed.full_name,
            })
            .collect())
    }

    /// A delivery can come before the first listing has told this.
    fn installed_at(&self, id: u64, address: &Address) -> Result<Timestamp> {
        if let Some(at) = self.with_installation(id, |known| known.created_at) {
            return Ok(at);
        }
        let installed: Installed = self.app.get(&address.route("/installation"))?;
        Ok(self.with_installation(id, |known| *known.created_at.insert(installed.created_at)))
    }
}

impl Platform for GitHubApp {
    fn hear(&self, headers: &HeaderMap, body: &[u8]) -> Result<Heard> {
        let event = headers
            .get("x-github-event")
            .context("it has no X-GitHub-Event header")?;
        let heard = events::hear(event.to_str()?, body)?;
        if heard == Heard::Repositories {
            // A token keeps the permissions and repositories that it was minted with.
            locked(&self.installations)
                .values_mut()
                .for_each(|known| known.clients.clear());
        }
        Ok(heard)
    }

    fn repositories(&self) -> Result<Survey> {
        let pages: Vec<Vec<Installed>> = self
            .app
            .pages("/app/installations?per_page=100")
            .map_err(with_remedy)?;
        let active = pages
            .into_iter()
            .flatten()
            .filter(|installed| installed.suspended_at.is_none());
        let active: BTreeMap<_, _> = active.map(|installed| (installed.id, installed)).collect();
        locked(&self.installations).retain(|id, _| active.contains_key(id));
        let mut survey = Survey::default();
        for installed in active.values() {
            match self.repositories_of(installed) {
                Ok(repositories) => survey.repositories.extend(repositories),
                Err(error) => survey.errors.push(error),
            }
        }
        Ok(survey)
    }

    fn connect(&self, repository: &Repository) -> Result<Connection> {
        let address = Address::new(&self.api, &repository.name)?;
        let installed_at = Some(self.installed_at(repository.account, &address)?);
        let client = self.client(repository.account, Some(&address.name));
        let reporting = Reporting::CheckRun {
            app_id: self.app_id,
        };
        Ok(Connection {
            forge: Box::new(GitHub::new(client, address, reporting)),
            installed_at,
        })
    }
}

fn with_remedy(error: anyhow::Error) -> anyhow::Error {
    match Failure::refusal(&error) {
        Some((401 | 404, _)) => error.context(
            "GitHub does not accept the App: check COUNTERSIGN_APP_ID, its private key, --api-url and this machine's clock",
        ),
        _ => error,
    }
}
