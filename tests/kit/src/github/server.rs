//! The listener: it sorts requests by door, applies faults and keeps the record.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{env, panic, process, thread};

use axum::body::{Body, to_bytes};
use axum::extract::{self, State};
use axum::http::request::Parts;
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::faults::{Answer, Interceptor, Phase, budget_spent};
use super::http::{Door, Exchange, Refusal, Reply, Request};
use super::state::{Site, World};
use super::{graphql, rest, transport};

/// The variable that names a folder in which to log every API exchange, one JSON object a line.
pub const EXCHANGE_LOG: &str = "COUNTERSIGN_EXCHANGE_LOG";

pub(super) struct Shared {
    pub site: Arc<Site>,
    pub world: Mutex<World>,
    pub exchanges: Mutex<Vec<Exchange>>,
    pub interceptors: Mutex<Vec<Arc<Interceptor>>>,
    pub downloads: Mutex<BTreeMap<String, Vec<u8>>>,
    pub log: Mutex<Option<File>>,
}

/// A failed assertion in one thread should not be buried under poisoned locks in the others.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Serves until the returned sender is dropped.
pub(super) fn start(enterprise: bool) -> (Arc<Shared>, oneshot::Sender<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let site = Arc::new(Site::new(listener.local_addr().unwrap(), enterprise));
    let shared = Arc::new(Shared {
        world: Mutex::new(World::new(site.clone())),
        site,
        exchanges: Mutex::default(),
        interceptors: Mutex::default(),
        downloads: Mutex::default(),
        log: Mutex::default(),
    });
    if let Some(folder) = env::var_os(EXCHANGE_LOG) {
        shared.log_to(Path::new(&folder));
    }
    let router = axum::Router::new()
        .fallback(handle)
        .with_state(shared.clone());
    let (stop, stopped) = oneshot::channel();
    thread::spawn(move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            tokio::spawn(axum::serve(listener, router).into_future());
            stopped.await.ok();
        });
    });
    (shared, stop)
}

async fn handle(State(shared): State<Arc<Shared>>, request: extract::Request) -> Response {
    let (parts, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        drop_connection()
    };
    let answer = tokio::task::spawn_blocking(move || shared.exchange(&parts, &body));
    match answer.await {
        Ok(Answer::Reply(reply)) => {
            let mut response = Response::builder().status(reply.status);
            for (name, value) in reply.headers {
                response = response.header(name, value);
            }
            response.body(Body::from(reply.body)).unwrap()
        }
        Ok(Answer::DropAfter(silence)) => {
            tokio::time::sleep(silence).await;
            drop_connection()
        }
        Err(_) => drop_connection(),
    }
}

/// A handler has no other way to close its socket without a reply. This unwinds without printing.
fn drop_connection() -> ! {
    panic::resume_unwind(Box::new(()))
}

impl Shared {
    pub fn world(&self) -> MutexGuard<'_, World> {
        locked(&self.world)
    }

    pub fn log_to(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        let name = format!("{}-{}.jsonl", process::id(), fastrand::u64(..));
        *locked(&self.log) = Some(File::create(folder.join(name)).unwrap());
    }

    fn exchange(&self, parts: &Parts, body: &[u8]) -> Answer {
        let arrived = Instant::now();
        let request = self.read(parts, body);
        let answer = self.intercept(&request, Phase::Before).unwrap_or_else(|| {
            let reply = self.serve(&request, body);
            self.log(&request, &reply);
            let fault = self.intercept(&request, Phase::After);
            fault.unwrap_or(Answer::Reply(reply))
        });
        let status = match &answer {
            Answer::Reply(reply) => reply.status,
            Answer::DropAfter(_) => 0,
        };
        locked(&self.exchanges).push(Exchange {
            request,
            status,
            arrived,
        });
        answer
    }

    fn read(&self, parts: &Parts, body: &[u8]) -> Request {
        let (door, path) = self.door(parts.uri.path());
        let query = parts.uri.query().unwrap_or_default();
        let headers = parts.headers.iter().map(|(name, value)| {
            let value = String::from_utf8_lossy(value.as_bytes());
            (name.to_string(), value.into_owned())
        });
        Request {
            method: parts.method.to_string(),
            path: path.to_owned(),
            query: form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
            headers: headers.collect(),
            body: serde_json::from_slice(body).unwrap_or_default(),
            door,
            mutates: Default::default(),
        }
    }

    fn door<'a>(&self, path: &'a str) -> (Door, &'a str) {
        if transport::split(path).is_some() {
            return (Door::Git, path);
        }
        match (self.site.enterprise, path) {
            _ if path.contains("/releases/download/") => (Door::Download, path),
            (false, "/graphql") | (true, "/api/graphql") => (Door::GraphQl, "/graphql"),
            (false, _) => (Door::Rest, path),
            (true, _) => match path.strip_prefix("/api/v3") {
                Some(rest) => (Door::Rest, rest),
                None => (Door::Web, path),
            },
        }
    }

    /// Callbacks run without the lock, so that they can change the repository under the client.
    fn intercept(&self, request: &Request, phase: Phase) -> Option<Answer> {
        let interceptors = locked(&self.interceptors).clone();
        let fault = interceptors.iter().find_map(|each| each(request, phase))?;
        Some(fault.answer(&mut self.world(), request))
    }

    fn serve(&self, request: &Request, body: &[u8]) -> Reply {
        let served = match request.door {
            Door::Git => transport::serve(self, request, body),
            Door::Download => {
                let body = locked(&self.downloads).get(&request.path).cloned();
                let reply = body.map(|body| Reply {
                    body,
                    ..Reply::empty(200)
                });
                reply.ok_or_else(Refusal::not_found)
            }
            Door::Web => Err(Refusal::not_found()),
            _ if !body.is_empty() && request.body.is_null() => {
                Err(Refusal::new(400, "Problems parsing JSON"))
            }
            Door::Rest | Door::GraphQl => api(&mut self.world(), request),
        };
        served.unwrap_or_else(Reply::from)
    }

    fn log(&self, request: &Request, reply: &Reply) {
        if let Some(log) = locked(&self.log).as_mut()
            && request.is_api()
        {
            let line = json!({
                "agent": request.header("user-agent"),
                "method": request.method,
                "path": request.path,
                "query": request.query,
                "request": request.body,
                "status": reply.status,
                "reply": serde_json::from_slice::<Value>(&reply.body).unwrap_or_default(),
            });
            log.write_all(format!("{line}\n").as_bytes()).unwrap();
        }
    }
}

fn api(world: &mut World, request: &Request) -> Result<Reply, Refusal> {
    if request.header("user-agent").is_none() {
        let message = "Request forbidden by administrative rules. Please make sure your request has a User-Agent header";
        return Err(Refusal::new(403, message));
    }
    let caller = world.authenticate(request)?;
    let resource = match request.door {
        Door::GraphQl => "graphql",
        _ => "core",
    };
    let reply = if world.budget(&caller, resource).remaining() == 0 {
        budget_spent(request)
    } else {
        let (reply, cost) = match request.door {
            Door::GraphQl => graphql::serve(world, &caller, request)?,
            _ => {
                let reply = rest::serve(world, &caller, request).unwrap_or_else(Reply::from);
                let cost = u64::from(reply.status != 304);
                (reply, cost)
            }
        };
        world.budget(&caller, resource).used += cost;
        reply
    };
    world.follow_forks();
    if world.site.enterprise {
        return Ok(reply);
    }
    let budget = world.budget(&caller, resource);
    Ok(reply
        .with("x-ratelimit-limit", budget.limit)
        .with("x-ratelimit-remaining", budget.remaining())
        .with("x-ratelimit-used", budget.used)
        .with("x-ratelimit-reset", budget.resets.as_second())
        .with("x-ratelimit-resource", resource))
}
