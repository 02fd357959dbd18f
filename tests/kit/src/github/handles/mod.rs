//! How a test starts the double, steers it and looks into it.

mod app;
mod hosted;
mod pull;

use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::oneshot;

pub use self::app::App;
pub use self::hosted::Hosted;
pub use self::pull::PullRequest;
use super::server::{self, Shared, locked};
use super::state::{Caller, Repository};
use super::{ADMIN, Exchange, Fault, Phase, Request};
use crate::WorkTree;

/// The server runs until this is dropped.
pub struct GitHub {
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

impl Drop for GitHub {
    fn drop(&mut self) {
        // Callbacks hold handles, which hold the callbacks.
        self.stop_intercepting();
    }
}

impl GitHub {
    pub fn start() -> Self {
        let (shared, _stop) = server::start(false);
        Self { shared, _stop }
    }

    /// An Enterprise Server: the API is under `/api/v3`, with no rate limits or asynchronous merges.
    pub fn enterprise() -> Self {
        let (shared, _stop) = server::start(true);
        Self { shared, _stop }
    }

    pub fn server_url(&self) -> String {
        self.shared.site.url.clone()
    }

    pub fn api_url(&self) -> String {
        self.shared.site.api()
    }

    pub fn graphql_url(&self) -> String {
        format!("{}/graphql", self.api_url().trim_end_matches("/v3"))
    }

    /// An empty private repository, which [`ADMIN`] administers.
    pub fn create(&self, name: &str) -> Hosted {
        let repo = Repository::new(self.shared.site.clone(), name, ADMIN);
        self.shared.world().repos.insert(name.to_owned(), repo);
        Hosted::new(self.shared.clone(), name)
    }

    /// A repository with the present branch of `work` as its default branch. It becomes `origin`
    /// there, with [`ADMIN`]'s credentials.
    pub fn host(&self, name: &str, work: &WorkTree) -> Hosted {
        let repo = self.create(name);
        let branch = work.git(&["branch", "--show-current"]);
        repo.configure(|settings| settings.default_branch.clone_from(&branch));
        repo.push(work, &[&branch]);
        repo.connect(work, &self.token(ADMIN));
        let tracking = format!("refs/remotes/origin/{branch}");
        work.git(&["update-ref", &tracking, "HEAD"]);
        repo
    }

    /// Serves a release's file at `/OWNER/NAME/releases/download/TAG/FILE`.
    pub fn publish(&self, path: &str, bytes: Vec<u8>) {
        locked(&self.shared.downloads).insert(path.to_owned(), bytes);
    }

    /// A person's token.
    pub fn token(&self, login: &str) -> String {
        self.shared.world().issue_token(Caller::user(login))
    }

    pub fn app(&self) -> App {
        App::new(self.shared.clone())
    }

    /// From now on only `advance` moves the clock, so that what follows bears one time.
    pub fn stop_clock(&self) {
        self.shared.site.stop_clock();
    }

    /// Moves the double's clock forward. Tokens expire and budgets reset by it.
    pub fn advance(&self, seconds: i64) {
        self.shared.site.advance(seconds);
    }

    /// Every request since the last call, git's included, in the order of their replies.
    pub fn take_exchanges(&self) -> Vec<Exchange> {
        std::mem::take(&mut locked(&self.shared.exchanges))
    }

    /// The API requests among them.
    pub fn take_requests(&self) -> Vec<String> {
        self.take(Request::is_api)
    }

    /// The writes among them, by API or by push.
    pub fn take_writes(&self) -> Vec<String> {
        self.take(Request::is_write)
    }

    fn take(&self, wanted: fn(&Request) -> bool) -> Vec<String> {
        let exchanges = self.take_exchanges().into_iter();
        exchanges
            .filter(|it| wanted(it))
            .map(|it| it.to_string())
            .collect()
    }

    /// Logs to this folder, whatever [`super::EXCHANGE_LOG`] says.
    pub fn log_to(&self, folder: &Path) {
        self.shared.log_to(folder);
    }

    /// Calls `each` before and after every request takes effect. It may use any handle.
    pub fn intercept(
        &self,
        each: impl Fn(&Request, Phase) -> Option<Fault> + Send + Sync + 'static,
    ) {
        locked(&self.shared.interceptors).push(Arc::new(each));
    }

    pub fn stop_intercepting(&self) {
        locked(&self.shared.interceptors).clear();
    }

    /// Runs `work` at the next request that [matches](Request::matches) the pattern.
    pub fn once(&self, phase: Phase, pattern: &str, work: impl FnOnce() + Send + 'static) {
        self.intercept_once(phase, pattern, || {
            work();
            None
        });
    }

    /// Fails the next request that [matches](Request::matches) the pattern.
    pub fn fail_once(&self, phase: Phase, pattern: &str, fault: Fault) {
        self.intercept_once(phase, pattern, move || Some(fault));
    }

    fn intercept_once(
        &self,
        when: Phase,
        pattern: &str,
        work: impl FnOnce() -> Option<Fault> + Send + 'static,
    ) {
        let (pattern, work) = (pattern.to_owned(), Mutex::new(Some(work)));
        self.intercept(move |request, phase| {
            let work = locked(&work).take_if(|_| phase == when && request.matches(&pattern));
            work?()
        });
    }

    /// A request of the test's own: the status and the body. The path `/graphql` is GraphQL's.
    pub fn call(&self, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let url = match path {
            "/graphql" => self.graphql_url(),
            _ => format!("{}{path}", self.api_url()),
        };
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(url)
            .header("authorization", format!("Bearer {token}"))
            .body(if body.is_null() {
                String::new()
            } else {
                body.to_string()
            });
        let mut reply = crate::http_agent().run(request.unwrap()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        (
            reply.status().as_u16(),
            serde_json::from_str(&text).unwrap_or_default(),
        )
    }
}
