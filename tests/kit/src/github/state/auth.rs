//! Who is calling, and what they may do.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use super::{Access, Repository, World};
use crate::github::http::{Refusal, Request};
use crate::github::{ACTIONS_BOT, APP_BOT};

pub const APP_ID: u64 = 4242;
pub const APP_PERMISSIONS: &[&str] = &[
    "actions:read",
    "checks:write",
    "contents:write",
    "issues:read",
    "merge_queues:read",
    "metadata:read",
    "pull_requests:write",
    "statuses:write",
];

/// Made once for each test process, so that no key is kept in the repository.
static APP_KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

/// In PKCS#1, the form that GitHub hands out.
pub fn app_key_pem() -> String {
    const PKCS8_HEADER: usize = 26;
    let pkcs8: Pkcs8V1Der = APP_KEY.as_der().unwrap();
    let lines = pkcs8.as_ref()[PKCS8_HEADER..].chunks(48);
    let body: String = lines
        .map(|line| BASE64_STANDARD.encode(line) + "\n")
        .collect();
    let label = "RSA PRIVATE KEY";
    format!("-----BEGIN {label}-----\n{body}-----END {label}-----\n")
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Read,
    Write,
}

pub type Permissions = BTreeMap<String, Level>;

/// From words such as `contents:write`.
pub fn permissions(words: &[&str]) -> Permissions {
    let parse = |word: &&str| {
        let (scope, level) = word.split_once(':').unwrap();
        (
            scope.replace('-', "_"),
            serde_json::from_value(level.into()).unwrap(),
        )
    };
    words.iter().map(parse).collect()
}

#[derive(Debug, Clone)]
pub struct Caller {
    pub login: String,
    pub identity: Identity,
}

#[derive(Debug, Clone)]
pub enum Identity {
    Anonymous,
    User,
    /// The App itself, by its JWT.
    App,
    /// A workflow's token or the App's.
    Installation {
        id: Option<u64>,
        repositories: Vec<String>,
        permissions: Permissions,
        expires: Option<Timestamp>,
    },
}

impl Caller {
    pub fn user(login: &str) -> Self {
        Self {
            login: login.to_owned(),
            identity: Identity::User,
        }
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self.identity, Identity::Anonymous)
    }

    pub fn is_user(&self) -> bool {
        matches!(self.identity, Identity::User)
    }

    pub fn sees(&self, repo: &Repository) -> bool {
        !repo.settings.private
            || match &self.identity {
                Identity::User => repo.access(&self.login).is_some(),
                Identity::Installation { repositories, .. } => repositories.contains(&repo.name),
                Identity::Anonymous | Identity::App => false,
            }
    }

    pub fn may(&self, repo: &Repository, scope: &str, level: Level) -> bool {
        let public = !repo.settings.private && level == Level::Read && scope != "administration";
        public
            || match &self.identity {
                Identity::Anonymous | Identity::App => false,
                Identity::User => access_needed(scope, level)
                    .is_some_and(|needed| repo.access(&self.login) >= Some(needed)),
                Identity::Installation {
                    repositories,
                    permissions,
                    ..
                } => {
                    let held = permissions.get(scope) >= Some(&level) || scope == "metadata";
                    held && repositories.contains(&repo.name)
                }
            }
    }

    pub fn need(&self, repo: &Repository, scope: &str, level: Level) -> Result<(), Refusal> {
        if repo.settings.archived && level == Level::Write {
            return Err(Refusal::new(
                403,
                "Repository was archived so is read-only.",
            ));
        }
        if self.may(repo, scope, level) {
            return Ok(());
        }
        let holder = match self.identity {
            Identity::Anonymous => return Err(Refusal::new(401, "Requires authentication")),
            Identity::User => "personal access token",
            _ => "integration",
        };
        Err(Refusal {
            accepted: Some(format!("{scope}={level:?}").to_lowercase()),
            ..Refusal::new(403, format!("Resource not accessible by {holder}"))
        })
    }
}

/// What a person needs. Anyone who can read may comment and open a pull request.
fn access_needed(scope: &str, level: Level) -> Option<Access> {
    match (scope, level) {
        ("administration", _) => Some(Access::Admin),
        (_, Level::Read) | ("pull_requests", _) => Some(Access::Read),
        ("checks", Level::Write) => None,
        _ => Some(Access::Write),
    }
}

/// The primary rate limit.
pub struct Budget {
    pub limit: u64,
    pub used: u64,
    pub resets: Timestamp,
}

impl Budget {
    pub fn remaining(&self) -> u64 {
        self.limit.saturating_sub(self.used)
    }
}

fn presented_token(request: &Request) -> Option<String> {
    let (scheme, value) = request.header("authorization")?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return Some(value.to_owned());
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned())
}

fn is_valid_jwt(token: &str) -> bool {
    let key = DecodingKey::from_rsa_der(APP_KEY.public_key().as_ref());
    let mut validation = Validation::new(Algorithm::RS256);
    validation.leeway = 0;
    jsonwebtoken::decode::<Value>(token, &key, &validation).is_ok_and(|jwt| {
        let now = Timestamp::now().as_second();
        let by = |claim: &str, latest| jwt.claims[claim].as_i64().is_some_and(|at| at <= latest);
        let issuer = jwt.claims["iss"].to_string().trim_matches('"').parse();
        issuer == Ok(APP_ID) && by("iat", now) && by("exp", now + 600)
    })
}

impl World {
    pub fn authenticate(&self, request: &Request) -> Result<Caller, Refusal> {
        let Some(token) = presented_token(request) else {
            return Ok(Caller {
                login: "anonymous".to_owned(),
                identity: Identity::Anonymous,
            });
        };
        let live = |caller: &&Caller| match caller.identity {
            Identity::Installation {
                expires: Some(expires),
                ..
            } => self.site.now() < expires,
            _ => true,
        };
        match self.tokens.get(&token).filter(live) {
            Some(caller) => Ok(caller.clone()),
            None if token.starts_with("eyJ") && is_valid_jwt(&token) => Ok(Caller {
                login: APP_BOT.to_owned(),
                identity: Identity::App,
            }),
            None => Err(Refusal::new(401, "Bad credentials")),
        }
    }

    /// In GitHub's present forms: an installation's token is long, with dots and dashes.
    pub fn issue_token(&mut self, caller: Caller) -> String {
        let random = |length| -> String { (0..length).map(|_| fastrand::alphanumeric()).collect() };
        let token = match caller.identity {
            Identity::User => format!("ghp_{}", random(36)),
            _ => format!(
                "ghs_{APP_ID}_eyJ{}.{}-{}.{}",
                random(36),
                random(90),
                random(90),
                random(300)
            ),
        };
        self.tokens.insert(token.clone(), caller);
        token
    }

    pub fn expire_token_of(&mut self, request: &Request) {
        let caller = presented_token(request).and_then(|token| self.tokens.get_mut(&token));
        if let Some(Identity::Installation {
            expires: Some(expires),
            ..
        }) = caller.map(|caller| &mut caller.identity)
        {
            *expires = Timestamp::UNIX_EPOCH;
        }
    }

    pub fn budget(&mut self, caller: &Caller, resource: &'static str) -> &mut Budget {
        let (holder, limit) = match &caller.identity {
            _ if self.site.enterprise => (String::new(), u64::MAX),
            Identity::Anonymous => (String::new(), 60),
            Identity::Installation { repositories, .. } if caller.login == ACTIONS_BOT => {
                (repositories.join(" "), 1000)
            }
            Identity::Installation { id, .. } => (format!("{id:?}"), 5000),
            Identity::User | Identity::App => (caller.login.clone(), 5000),
        };
        let fresh = || Budget {
            limit,
            used: 0,
            resets: self.site.in_seconds(3600),
        };
        let budget = self.budgets.entry((holder, resource)).or_insert_with(fresh);
        if budget.resets <= self.site.now() {
            *budget = fresh();
        }
        budget
    }
}
