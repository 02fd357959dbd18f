//! `countersign serve`

use std::env;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::value_parser;
use secrecy::SecretString;
use url::Url;

use super::{Exit, connection};
use crate::app::gitea::GiteaAccount;
use crate::app::github::{AppKey, GitHubApp};
use crate::app::{self, Platform, Settings};
use crate::forge::Gitea;

const SECRET: &str = "COUNTERSIGN_WEBHOOK_SECRET";

#[derive(clap::Args)]
pub struct Api {
    /// The forge's API; for an Enterprise Server, https://HOST/api/v3; for Gitea, https://HOST/api/v1
    #[arg(
        long,
        value_name = "URL",
        env = "GITHUB_API_URL",
        default_value = "https://api.github.com"
    )]
    pub api_url: Url,
}

/// Run as a GitHub App or a Gitea bot: keep pull requests up to date as webhooks arrive
#[derive(clap::Args)]
#[command(
    after_help = "The webhook's secret is read from COUNTERSIGN_WEBHOOK_SECRET; `countersign register` makes an App.
On Gitea it acts as the account of GITEA_TOKEN.
It answers at /webhook, /healthz and /metrics, logs JSON to standard error, and stops on SIGTERM.

Examples:
  countersign serve
  countersign serve --listen 0.0.0.0:8080 --replicas 2
  countersign serve --api-url https://git.example.com/api/v3"
)]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = socket_address)]
    listen: SocketAddr,
    #[command(flatten)]
    api: Api,
    /// The number on the App's settings page
    #[arg(long, value_name = "ID", env = "COUNTERSIGN_APP_ID", value_parser = |id: &str| id.trim().parse::<u64>())]
    app_id: Option<u64>,
    /// The App's private key
    #[arg(
        long,
        value_name = "FILE",
        env = "COUNTERSIGN_PRIVATE_KEY_FILE",
        hide_env_values = true
    )]
    private_key_file: Option<PathBuf>,
    /// How many repositories to work on at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..=64))]
    workers: u8,
    /// How many processes serve this App; each keeps to its share of the rate limits
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=16))]
    replicas: u8,
    /// Seconds between sweeps [default: 600, or 20 for each repository of the largest installation]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    sweep_every: Option<u32>,
    /// Seconds between looks for pushed records and ballots, of which no webhook tells
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    watch_every: u32,
    /// Seconds after which a request to the API is given up
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// Where to keep partial copies of the repositories [default: ~/.cache/countersign/serve]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// The size to keep the cache within, between runs
    #[arg(long, value_name = "MIB", default_value_t = 2048)]
    cache_size: u32,
}

pub fn run(args: Args) -> Result<Exit> {
    let seconds = |count: u32| Duration::from_secs(count.into());
    let secret = secret()?;
    let platform = platform(&args, seconds(args.timeout))?;
    let settings = Settings {
        listen: args.listen,
        secret,
        workers: args.workers.into(),
        sweep_every: args.sweep_every.map(seconds),
        watch_every: seconds(args.watch_every),
        cache_dir: args.cache_dir.map_or_else(usual_cache_dir, Ok)?,
        cache_bytes: u64::from(args.cache_size) << 20,
    };
    app::serve(platform, settings)?;
    Ok(Exit::Done)
}

fn platform(args: &Args, timeout: Duration) -> Result<Box<dyn Platform>> {
    let api = &args.api.api_url;
    if Gitea::is_at(api) {
        let client = connection::client(api, timeout)?;
        return Ok(Box::new(GiteaAccount::new(api, client)?));
    }
    let unset = |name| {
        format!(
            "{name} is not set: take it from the App's settings, or make an App with `countersign register`"
        )
    };
    let app_id = args.app_id.with_context(|| unset("COUNTERSIGN_APP_ID"))?;
    let key_file = args
        .private_key_file
        .as_ref()
        .with_context(|| unset("COUNTERSIGN_PRIVATE_KEY_FILE"))?;
    let key = AppKey::read(app_id, key_file)?;
    Ok(Box::new(GitHubApp::new(
        api,
        key,
        timeout,
        args.replicas.into(),
    )?))
}

/// It has no option, since arguments show in the process list. One read from a file ends in a newline.
fn secret() -> Result<SecretString> {
    let secret = env::var(SECRET)
        .ok()
        .filter(|secret| !secret.trim().is_empty());
    let secret = secret.with_context(|| {
        format!("{SECRET} is not set: give it the webhook's secret, without which anybody could send deliveries. `countersign register` saves it in countersign-app.env")
    })?;
    Ok(secret.trim_end_matches(['\r', '\n']).into())
}

fn socket_address(text: &str) -> Result<SocketAddr> {
    let found = text.to_socket_addrs().ok().and_then(|mut all| all.next());
    found.context("write a host and a port, such as 127.0.0.1:8080")
}

fn usual_cache_dir() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute());
    let caches = chosen.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(caches
        .context("there is no home folder: give --cache-dir")?
        .join("countersign/serve"))
}
