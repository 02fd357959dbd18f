//! Registers an App by GitHub's manifest flow: a page on loopback sends the browser to GitHub,
//! which sends it back with a code that buys the App's credentials, once.

use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::Router;
use axum::extract::{Query, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use http::{Method, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pulldown_cmark_escape::escape_html;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::mpsc;
use url::Url;

use super::events::EVENTS;
use crate::app::listener;
use crate::forge::{Address, Client, Http, Kind};
use crate::repo::Git;

const KEY_FILE: &str = "countersign-app.pem";
const ENV_FILE: &str = "countersign-app.env";
/// GitHub's code lasts no longer.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const TIMEOUT: Duration = Duration::from_secs(30);
/// For the last reply to reach the browser.
const LINGER: Duration = Duration::from_millis(200);

pub struct Request {
    pub api: Url,
    /// Where GitHub will reach `serve`.
    pub public_url: Url,
    pub name: Option<String>,
    pub organization: Option<String>,
    pub listen: SocketAddr,
    pub output: PathBuf,
}

#[derive(Serialize)]
pub struct Registered {
    pub app_id: u64,
    pub key_file: PathBuf,
    pub env_file: PathBuf,
    pub install_url: String,
}

struct Flow {
    client: Client,
    /// Known only to whoever ran the command, and to GitHub once they have been there.
    state: String,
    page: String,
    api: Url,
    output: PathBuf,
    done: mpsc::Sender<Registered>,
}

/// `show` is given the address to open in a browser.
pub fn run(request: Request, show: impl FnOnce(&str)) -> Result<Registered> {
    let output = prepare(&request.output)?;
    let client = Client::new(
        Http::new(&request.api, TIMEOUT)?,
        Arc::new(SecretString::default()),
    );
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|error| anyhow!("no randomness: {error}"))?;
    let state = hex::encode(random);
    listener::runtime()?.block_on(async {
        let socket = listener::bind(request.listen).await?;
        let here = format!("http://{}", socket.local_addr()?);
        let page = page(
            &form_address(&request, &state)?,
            &manifest(&request, &here)?,
        )?;
        show(&format!("{here}/?state={state}"));
        let (done, mut registered) = mpsc::channel(1);
        let api = request.api;
        let flow = Flow {
            client,
            state,
            page,
            api,
            output,
            done,
        };
        let router = Router::new()
            .route("/", get(visit))
            .with_state(Arc::new(flow));
        tokio::spawn(listener::accept(socket, router));
        let Ok(Some(registered)) = tokio::time::timeout(LONGEST_WAIT, registered.recv()).await
        else {
            bail!("no App was registered within an hour: run the command again");
        };
        tokio::time::sleep(LINGER).await;
        Ok(registered)
    })
}

/// GitHub shows the key once, so whatever could keep it from being saved is found out first.
fn prepare(output: &Path) -> Result<PathBuf> {
    let usable = fs::create_dir_all(output).and_then(|()| NamedTempFile::new_in(output));
    usable.with_context(|| {
        format!(
            "cannot write in {}: name another folder with --output",
            output.display()
        )
    })?;
    for path in [KEY_FILE, ENV_FILE].map(|name| output.join(name)) {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} is there already: move it, or name another folder with --output",
            path.display()
        );
    }
    // It exits with 1 only in a work tree where the file could be committed.
    for name in [KEY_FILE, ENV_FILE] {
        let ignored = Git::new(output, "check-ignore")
            .args(["--quiet", name])
            .output();
        ensure!(
            !ignored.is_ok_and(|answer| answer.status.code() == Some(1)),
            "{} is in a git repository, where the App's key could be committed: name a folder outside it with --output",
            std::path::absolute(output)?.display()
        );
    }
    Ok(std::path::absolute(output)?)
}

fn manifest(request: &Request, here: &str) -> Result<Value> {
    let public = &request.public_url;
    ensure!(
        matches!(public.scheme(), "http" | "https") && public.query().is_none(),
        "--url must start with https:// or http://, and have no query"
    );
    let root = public
        .as_str()
        .trim_end_matches('/')
        .trim_end_matches("/webhook");
    let mut manifest = json!({
        "url": root,
        "description": "A merge gate for the work of coding agents",
        "hook_attributes": {"url": format!("{root}/webhook"), "active": true},
        "redirect_url": format!("{here}/"),
        "public": false,
        "default_events": EVENTS,
        "default_permissions": {
            "actions": "read",
            "checks": "write",
            "contents": "write",
            "issues": "read",
            "merge_queues": "read",
            "metadata": "read",
            "pull_requests": "write",
            "statuses": "read",
        },
    });
    if let Some(name) = &request.name {
        manifest["name"] = name.as_str().into();
    }
    Ok(manifest)
}

fn form_address(request: &Request, state: &str) -> Result<Url> {
    let mut url = Address::server_of(&request.api)?;
    let owner = request
        .organization
        .iter()
        .flat_map(|name| ["organizations", name]);
    (url.path_segments_mut()
        .ok()
        .context("--api-url has no host")?)
    .pop_if_empty()
    .extend(owner.chain(["settings", "apps", "new"]));
    url.query_pairs_mut().append_pair("state", state);
    Ok(url)
}

fn page(action: &Url, manifest: &Value) -> Result<String> {
    let (mut target, mut text) = (String::new(), String::new());
    escape_html(&mut target, action.as_str())?;
    escape_html(&mut text, &format!("{manifest:#}"))?;
    Ok(format!(
        "<!doctype html>\n<meta charset=\"utf-8\">\n<title>Register Countersign</title>\n\
         <h1>Register Countersign</h1>\n<form method=\"post\" action=\"{target}\">\n\
         <input type=\"hidden\" name=\"manifest\" value=\"{text}\">\n\
         <button>Continue to GitHub</button>\n</form>\n<pre>{text}</pre>\n"
    ))
}

#[derive(Deserialize)]
struct Visit {
    #[serde(default)]
    state: String,
    code: Option<String>,
}

async fn visit(State(flow): State<Arc<Flow>>, Query(visit): Query<Visit>) -> Response {
    if visit.state != flow.state {
        return (
            StatusCode::FORBIDDEN,
            "Open the address that the command printed.\n",
        )
            .into_response();
    }
    let Some(code) = visit.code else {
        return Html(flow.page.clone()).into_response();
    };
    let done = flow.done.clone();
    let converted = tokio::task::spawn_blocking(move || flow.convert(&code)).await;
    match converted.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(registered) => {
            let onwards = Redirect::to(&registered.install_url).into_response();
            // It is closed only when the command is ending anyway.
            let _ = done.send(registered).await;
            onwards
        }
        Err(error) => {
            let words = format!(
                "The App's credentials were not saved: {error:#}\nReload this page to try again.\n"
            );
            (StatusCode::BAD_GATEWAY, words).into_response()
        }
    }
}

impl Flow {
    fn convert(&self, code: &str) -> Result<Registered> {
        #[derive(Deserialize)]
        struct Credentials {
            id: u64,
            html_url: String,
            pem: String,
            webhook_secret: Option<String>,
        }
        let route = format!(
            "/app-manifests/{}/conversions",
            utf8_percent_encode(code, NON_ALPHANUMERIC)
        );
        let app: Credentials = self
            .client
            .call(Kind::Write, Method::POST, &route, None)?
            .json()?;
        let key_file = self.save(KEY_FILE, &app.pem)?;
        // Quoted only if need be, because `docker run --env-file` would take quotes as part of the value.
        let variables = format!(
            "GITHUB_API_URL={}\nCOUNTERSIGN_APP_ID={}\nCOUNTERSIGN_PRIVATE_KEY_FILE={}\nCOUNTERSIGN_WEBHOOK_SECRET={}\n",
            self.api.as_str().trim_end_matches('/'),
            app.id,
            shlex::try_quote(&key_file.to_string_lossy())?,
            app.webhook_secret.unwrap_or_default(),
        );
        Ok(Registered {
            app_id: app.id,
            env_file: self.save(ENV_FILE, &variables)?,
            key_file,
            install_url: format!("{}/installations/new", app.html_url.parse::<Url>()?),
        })
    }

    /// A temporary file is readable by its owner alone from the start.
    fn save(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.output.join(name);
        let mut file = NamedTempFile::new_in(&self.output)?;
        file.write_all(text.as_bytes())?;
        file.persist_noclobber(&path)?.sync_all()?;
        Ok(path)
    }
}
