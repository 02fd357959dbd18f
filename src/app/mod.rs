//! `sync` behind a webhook.
//!
//! The listener turns deliveries into subjects on the board, the sweeper adds every repository
//! now and then, the watcher adds pull requests with new evidence, and workers run `sync` on what
//! the queue hands out. Nothing is stored but a cache.

mod board;
mod budget;
pub mod gitea;
pub mod github;
mod listener;
mod metrics;
mod pacer;
mod platform;
mod queue;
mod store;
mod sweeper;
mod watcher;
mod webhook;
mod worker;

use std::fmt::Display;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::Router;
use axum::routing::{get, post};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use secrecy::SecretString;

pub use pacer::Pacer;
pub use platform::{Connection, Heard, Platform, Repository, Subject, Survey};

use self::board::Board;
use self::store::Store;

/// Container runtimes kill after ten seconds. A run that is cut short is finished by the next.
const GRACE: Duration = Duration::from_secs(8);

pub struct Settings {
    pub listen: SocketAddr,
    pub secret: SecretString,
    pub workers: usize,
    /// `None` fits the interval to the number of repositories.
    pub sweep_every: Option<Duration>,
    pub watch_every: Duration,
    pub cache_dir: PathBuf,
    pub cache_bytes: u64,
}

struct Service {
    platform: Box<dyn Platform>,
    secret: SecretString,
    board: Board,
    store: Store,
}

/// Serves until SIGTERM or SIGINT.
pub fn serve(platform: Box<dyn Platform>, settings: Settings) -> Result<()> {
    let service = Arc::new(Service {
        platform,
        secret: settings.secret,
        board: Board::default(),
        store: Store::open(&settings.cache_dir, settings.cache_bytes)?,
    });
    listener::runtime()?.block_on(async {
        let socket = listener::bind(settings.listen).await?;
        let stop = listener::stop_signal()?;
        log_as_json();
        let address = socket.local_addr()?.to_string();
        tracing::info!(address, version = env!("CARGO_PKG_VERSION"), "listening");

        // The channel closes when the last worker has gone.
        let (working, mut all_gone) = tokio::sync::mpsc::channel::<()>(1);
        for working in vec![working; settings.workers] {
            let service = service.clone();
            thread::spawn(move || {
                let _working = working;
                worker::run(&service);
            });
        }
        let swept = service.clone();
        thread::spawn(move || sweeper::run(&swept, settings.sweep_every));
        let watched = service.clone();
        thread::spawn(move || watcher::run(&watched, settings.watch_every));

        tokio::select! {
            () = listener::accept(socket, router(service.clone())) => {}
            () = stop => {}
        }
        service.board.close();
        tracing::info!("stopping");
        let finished = tokio::time::timeout(GRACE, all_gone.recv()).await.is_ok();
        tracing::info!(finished, "stopped");
        Ok(())
    })
}

fn router(service: Arc<Service>) -> Router {
    let metrics = async || {
        let text = metrics::render().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        text.map(|text| ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text))
    };
    Router::new()
        .route("/webhook", post(webhook::receive))
        .route("/healthz", get("ok\n"))
        .route("/metrics", get(metrics))
        .fallback((StatusCode::NOT_FOUND, "deliveries go to /webhook\n"))
        .with_state(service)
}

fn log_as_json() {
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_target(false)
        .with_writer(std::io::stderr)
        .init();
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(error = loggable(panic), "panic")
    }));
}

/// A fault that one repository brings out must not stop the others.
fn survive_a_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("it panicked, which is a bug in Countersign")))
}

/// Git and the forge can put anything in an error.
fn loggable(text: &impl Display) -> String {
    crate::mask::tokens(&format!("{text:#}")).into_owned()
}

/// What is behind our locks stays usable after a panic elsewhere.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
