//! The App's JWT, and the installation tokens that it buys. They live in memory only.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use http::Method;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::locked;
use crate::forge::{Client, Failure, Kind, Tokens};

/// Git is handed a token once, and may take minutes over a fetch.
const RENEW_AHEAD: SignedDuration = SignedDuration::from_mins(10);
const LONGEST_LIFE: SignedDuration = SignedDuration::from_hours(1);

pub struct AppKey {
    pub app_id: u64,
    key: EncodingKey,
}

impl AppKey {
    /// Reads PKCS#1, as GitHub hands it out, or PKCS#8.
    pub fn read(app_id: u64, path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        // An error that named it would put the key in a log.
        ensure!(
            !file.contains("PRIVATE KEY"),
            "COUNTERSIGN_PRIVATE_KEY_FILE takes a file's path, not the key itself"
        );
        let pem = std::fs::read(path)
            .with_context(|| format!("cannot read the App's private key, {file}"))?;
        let key = EncodingKey::from_rsa_pem(&pem).map(|key| Self { app_id, key });
        key.ok().filter(|key| key.token().is_ok()).with_context(|| {
            format!(
                "{file} is not an unencrypted RSA private key in PEM form, saved as ASCII or UTF-8: \
                 use the file from the App's settings page as it was downloaded"
            )
        })
    }
}

impl Tokens for AppKey {
    fn token(&self) -> Result<SecretString> {
        // GitHub allows ten minutes. A minute at each end is left for a clock that is off.
        let now = Timestamp::now().as_second();
        let claims = json!({"iss": self.app_id.to_string(), "iat": now - 60, "exp": now + 9 * 60});
        Ok(jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)?.into())
    }
}

pub struct InstallationTokens {
    app: Client,
    installation: u64,
    scope: Value,
    /// The token, and when to replace it.
    held: Mutex<Option<(SecretString, Timestamp)>>,
}

impl InstallationTokens {
    /// `name` is without its owner.
    pub fn for_repository(app: Client, installation: u64, name: &str) -> Self {
        Self::new(app, installation, json!({ "repositories": [name] }))
    }

    /// They can list the installation's repositories, and read nothing in them.
    pub fn for_listing(app: Client, installation: u64) -> Self {
        Self::new(
            app,
            installation,
            json!({"permissions": {"metadata": "read"}}),
        )
    }

    fn new(app: Client, installation: u64, scope: Value) -> Self {
        Self {
            app,
            installation,
            scope,
            held: Mutex::default(),
        }
    }

    fn mint(&self) -> Result<(SecretString, Timestamp)> {
        #[derive(Deserialize)]
        struct Minted {
            token: String,
            expires_at: Timestamp,
        }
        let route = format!("/app/installations/{}/access_tokens", self.installation);
        let reply = self
            .app
            .call(Kind::Read, Method::POST, &route, Some(&self.scope));
        let minted: Minted = reply.map_err(as_lack_of_credentials)?.json()?;
        let now = Timestamp::now();
        Ok((
            minted.token.into(),
            now + time_in_use(minted.expires_at.duration_since(now)),
        ))
    }
}

/// Else a 404 here would read as the answer to the request that wanted the token.
fn as_lack_of_credentials(error: anyhow::Error) -> anyhow::Error {
    let Some((status, words)) = Failure::refusal(&error) else {
        return error;
    };
    let message = format!(
        "GitHub answered {status} when asked for a token, so the App may be uninstalled or suspended here: {words}"
    );
    Failure::Refused {
        status: 401,
        message,
    }
    .into()
}

fn time_in_use(life: SignedDuration) -> SignedDuration {
    let life = life.min(LONGEST_LIFE);
    (life - RENEW_AHEAD).max(life / 2)
}

impl Tokens for InstallationTokens {
    fn token(&self) -> Result<SecretString> {
        let mut held = locked(&self.held);
        let fresh = held
            .take()
            .filter(|(_, renew_at)| Timestamp::now() < *renew_at);
        let fresh = fresh.map_or_else(|| self.mint(), Ok)?;
        Ok(held.insert(fresh).0.clone())
    }

    fn refused(&self, _token: &SecretString) -> bool {
        *locked(&self.held) = None;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_replaced_well_before_it_expires() {
        let minutes = |life| time_in_use(SignedDuration::from_mins(life)).as_mins();
        assert_eq!([60, 10, 600].map(minutes), [50, 5, 50]);
    }
}
