//! HTTP to one API: tokens, pacing, redirects, pages, and which requests may be sent again.

use std::sync::{Arc, LazyLock};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::header::{ACCEPT, AUTHORIZATION, LINK, LOCATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use jiff::Timestamp;
use octocrab::Octocrab;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;

use super::{Failure, retry};

const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// A rate limit that lasts longer is the caller's to sit out.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
const LARGEST_REPLY: usize = 256 << 20;

/// Its one worker notices connections that the server closes between our calls.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build()
});

fn runtime() -> Result<&'static Runtime> {
    (RUNTIME.as_ref()).map_err(|error| anyhow!("cannot start a network thread: {error}"))
}

/// Where tokens come from.
pub trait Tokens: Send + Sync {
    fn token(&self) -> Result<SecretString>;

    /// The forge has turned this token down. Returns whether asking again gives another.
    fn refused(&self, _token: &SecretString) -> bool {
        false
    }
}

impl Tokens for SecretString {
    fn token(&self) -> Result<SecretString> {
        Ok(self.clone())
    }
}

/// What a request does, whatever its method: a GraphQL query is a POST that only reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
}

/// Holds requests back, to stay within a rate limit.
pub trait Pace: Send + Sync {
    /// Called before each attempt. It may block, or give the request up.
    fn before(&self, kind: Kind, method: &Method, path: &str) -> Result<()>;

    /// The forge has asked for a pause, which `before` has to keep.
    fn limited(&self, wait: Duration);
}

/// A pool of connections to one API, cheap to clone. It follows the proxy variables and trusts
/// the system's certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
#[derive(Clone)]
pub struct Http {
    octocrab: Octocrab,
    api: Url,
}

impl Http {
    /// `timeout` bounds each request as a whole.
    pub fn new(api: &Url, timeout: Duration) -> Result<Self> {
        let _entered = runtime()?.enter();
        let mut client = reqwest::Client::builder()
            .timeout(timeout)
            .redirect(reqwest::redirect::Policy::none());
        if api.scheme() == "http" {
            // Loading certificates takes milliseconds, and fails on a system that has none.
            client = client.tls_certs_only([]);
        }
        let agent = concat!("countersign/", env!("CARGO_PKG_VERSION"));
        let octocrab = Octocrab::builder()
            .base_uri(api.origin().ascii_serialization())?
            .add_header(USER_AGENT, agent.into())
            .add_header(ACCEPT, "application/vnd.github+json".into())
            .build_with_reqwest(client.build().context("cannot set up HTTPS")?)?;
        Ok(Self {
            octocrab,
            api: api.clone(),
        })
    }

    fn send(&self, request: &Request<'_>, token: &SecretString) -> Result<Reply> {
        ensure!(
            request.url.origin() == self.api.origin(),
            "the token is for {}, so it is not sent on to {}",
            self.api.origin().ascii_serialization(),
            request.url.origin().ascii_serialization(),
        );
        let mut builder = http::Request::builder()
            .method(&request.method)
            .uri(request.url.as_str());
        if !token.expose_secret().is_empty() {
            let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
                .context("the token holds a character that no token has")?;
            bearer.set_sensitive(true);
            builder = builder.header(AUTHORIZATION, bearer);
        }
        let request = self.octocrab.build_request(builder, request.body)?;
        runtime()?.block_on(async {
            let response = self.octocrab.send(request).await;
            let (head, body) = response.map_err(|error| unanswered(&error))?.into_parts();
            let body = Limited::new(body, LARGEST_REPLY).collect().await;
            Ok(Reply {
                status: head.status,
                headers: head.headers,
                body: body.map_err(|error| unsure(&*error))?.to_bytes().into(),
            })
        })
    }
}

/// A certificate that is not trusted stays so, however often the request is sent.
fn unanswered(error: &octocrab::Error) -> anyhow::Error {
    match unsure(error) {
        Failure::Unsure(why) if why.contains("certificate") => anyhow!(
            "{why}; if a private authority signed it, name that authority's file in SSL_CERT_FILE"
        ),
        failure => failure.into(),
    }
}

/// The innermost cause says it best; octocrab's own layers add only backtraces.
fn unsure(mut error: &(dyn std::error::Error + 'static)) -> Failure {
    while let Some(cause) = error.source() {
        error = cause;
    }
    Failure::Unsure(format!("no answer: {error}"))
}

struct Request<'a> {
    kind: Kind,
    method: Method,
    url: Url,
    body: Option<&'a Value>,
    graphql: bool,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .context("the forge's answer is not what its API promises")
    }

    fn failure(&self, graphql: bool) -> Option<Failure> {
        let now = Timestamp::now().as_second();
        retry::failure(self.status, &self.headers, &self.body, now).or_else(|| {
            #[derive(serde::Deserialize, serde::Serialize)]
            struct Errors {
                #[serde(default)]
                errors: Value,
            }
            match graphql.then(|| self.json::<Errors>())? {
                Ok(errors) => {
                    retry::graphql_failure(&serde_json::json!(errors), &self.headers, now)
                }
                Err(error) => Some(Failure::Unsure(error.to_string())),
            }
        })
    }

    /// Only 307 and 308 ask for a write to be sent again as it was.
    fn redirect(&self, kind: Kind) -> Option<&str> {
        let follow = match self.status.as_u16() {
            301 | 302 => kind == Kind::Read,
            status => matches!(status, 307 | 308),
        };
        self.headers.get(LOCATION).filter(|_| follow)?.to_str().ok()
    }

    fn next_page(&self) -> Option<&str> {
        let mut links = self.headers.get(LINK)?.to_str().ok()?.split('<');
        links.find_map(|link| {
            let (url, relation) = link.split_once('>')?;
            relation.contains("rel=\"next\"").then_some(url)
        })
    }
}

/// An API and a source of tokens for it. It must not be called from an async task.
#[derive(Clone)]
pub struct Client {
    http: Http,
    tokens: Arc<dyn Tokens>,
    pace: Option<Arc<dyn Pace>>,
}

impl Client {
    /// With an empty token, requests go out without credentials.
    pub fn new(http: Http, tokens: Arc<dyn Tokens>) -> Self {
        Self {
            http,
            tokens,
            pace: None,
        }
    }

    pub fn paced(mut self, pace: Arc<dyn Pace>) -> Self {
        self.pace = Some(pace);
        self
    }

    pub fn token(&self) -> Result<SecretString> {
        self.tokens.token()
    }

    /// `route` starts with a slash and is already percent-encoded.
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.call(Kind::Read, Method::GET, route, None)?.json()
    }

    /// Each page of a list.
    pub fn pages<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        let mut request = self.request(Kind::Read, Method::GET, route, None)?;
        let mut pages = Vec::new();
        loop {
            let reply = self.send(&mut request)?;
            pages.push(reply.json()?);
            let Some(next) = reply.next_page() else {
                return Ok(pages);
            };
            ensure!(pages.len() < 1000, "{route} has more than 1,000 pages");
            request.url = request.url.join(next)?;
        }
    }

    pub fn write(&self, method: Method, route: &str, body: &Value) -> Result<Reply> {
        self.call(Kind::Write, method, route, Some(body))
    }

    /// Any request. `Kind::Read` promises that sending it twice does no harm.
    pub fn call(
        &self,
        kind: Kind,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<Reply> {
        self.send(&mut self.request(kind, method, route, body)?)
    }

    /// The `data` of a GraphQL request that had no errors at all.
    pub fn graphql<T: DeserializeOwned>(&self, kind: Kind, url: &Url, body: &Value) -> Result<T> {
        #[derive(serde::Deserialize)]
        struct Answer<T> {
            data: T,
        }
        let reply = self.send(&mut Request {
            kind,
            method: Method::POST,
            url: url.clone(),
            body: Some(body),
            graphql: true,
        })?;
        Ok(reply.json::<Answer<T>>()?.data)
    }

    fn request<'a>(
        &self,
        kind: Kind,
        method: Method,
        route: &str,
        body: Option<&'a Value>,
    ) -> Result<Request<'a>> {
        let api = self.http.api.as_str().trim_end_matches('/');
        Ok(Request {
            kind,
            method,
            url: format!("{api}{route}").parse()?,
            body,
            graphql: false,
        })
    }

    fn send(&self, request: &mut Request<'_>) -> Result<Reply> {
        let what = format!("{} {}", request.method, request.url.path());
        self.send_until_settled(request).context(what)
    }

    fn send_until_settled(&self, request: &mut Request<'_>) -> Result<Reply> {
        for attempt in 1..=TRIES {
            if let Some(pace) = &self.pace {
                pace.before(request.kind, &request.method, request.url.path())?;
            }
            let token = self.tokens.token()?;
            let failure = match self.http.send(request, &token) {
                Ok(reply) => {
                    if let Some(location) = reply.redirect(request.kind) {
                        request.url = request.url.join(location)?;
                        continue;
                    }
                    match reply.failure(request.graphql) {
                        Some(failure) => failure,
                        None => {
                            self.pause_if_spent(&reply);
                            return Ok(reply);
                        }
                    }
                }
                Err(error) => error.downcast::<Failure>()?,
            };
            match self.pause_after(&failure, request.kind, &token, attempt) {
                Some(pause) if attempt < TRIES => sleep(pause),
                _ => return Err(failure.into()),
            }
        }
        bail!("too many redirects")
    }

    /// The reply that uses up the hour's budget says so, which saves being refused.
    fn pause_if_spent(&self, reply: &Reply) {
        let wait = retry::named_wait(&reply.headers, Timestamp::now().as_second());
        if let Some((pace, wait)) = self.pace.as_ref().zip(wait) {
            pace.limited(wait);
        }
    }

    /// A write goes out again only when the forge has said that it did nothing.
    fn pause_after(
        &self,
        failure: &Failure,
        kind: Kind,
        token: &SecretString,
        attempt: u32,
    ) -> Option<Duration> {
        match *failure {
            Failure::Unsure(_) => (kind == Kind::Read).then(|| FIRST_PAUSE * attempt * attempt),
            Failure::RateLimited(wait) => match &self.pace {
                Some(pace) => {
                    pace.limited(wait);
                    Some(Duration::ZERO)
                }
                None => (wait <= LONGEST_WAIT).then_some(wait),
            },
            Failure::Refused { status, .. } => {
                (status == 401 && self.tokens.refused(token)).then_some(Duration::ZERO)
            }
        }
    }
}
