//! The options that say which repository on which forge.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use secrecy::SecretString;
use url::Url;

use super::target;
use crate::forge::{Address, Client, Forge, GitHub, Gitea, Http, Reporting};

const PUBLIC_HOST: &str = "github.com";
const PUBLIC_API: &str = "https://api.github.com";

#[derive(clap::Args)]
pub struct Connection {
    /// The repository [default: the one that origin names]
    #[arg(long, env = "GITHUB_REPOSITORY", value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// The forge's API, such as https://HOST/api/v3, or https://HOST/api/v1 for Gitea [default: GitHub's, when origin is there]
    #[arg(long, env = "GITHUB_API_URL", value_name = "URL")]
    api_url: Option<Url>,
    /// Seconds after which a request to the API is given up
    #[arg(long, env = "COUNTERSIGN_TIMEOUT", value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
}

impl Connection {
    pub fn open(&self) -> Result<Box<dyn Forge>> {
        let address = self.address()?;
        let client = client(&address.api, Duration::from_secs(self.timeout))?;
        Ok(match Gitea::is_at(&address.api) {
            true => Box::new(Gitea::new(client, address)),
            false => Box::new(GitHub::new(client, address, Reporting::Status)),
        })
    }

    pub fn names_a_repository(&self) -> bool {
        self.repo.is_some()
    }

    fn address(&self) -> Result<Address> {
        if let (Some(api), Some(name)) = (&self.api_url, &self.repo) {
            return Address::new(api, name);
        }
        let local = target::repo().ok();
        let origin = local
            .as_ref()
            .and_then(|repo| repo.config("remote.origin.url"));
        let name = self
            .repo
            .clone()
            .or_else(|| local.filter(|_| origin.is_some())?.slug());
        let name = name.context(
            "cannot tell which repository: add the remote origin, or pass --repo OWNER/NAME",
        )?;
        match &self.api_url {
            Some(api) => Address::new(api, &name),
            None => Address::new(&default_api(origin.as_deref())?, &name),
        }
    }
}

/// A token for one forge must not go to another, so no other host's API is guessed.
fn default_api(origin: Option<&str>) -> Result<Url> {
    let is_public = |origin: &str| {
        let url = gix::url::parse(origin).ok();
        url.is_some_and(|url| {
            url.host()
                .is_some_and(|host| host.eq_ignore_ascii_case(PUBLIC_HOST))
        })
    };
    if !origin.is_none_or(is_public) {
        bail!("origin is not on {PUBLIC_HOST}: name its API with --api-url or GITHUB_API_URL");
    }
    Ok(PUBLIC_API.parse()?)
}

pub fn client(api: &Url, timeout: Duration) -> Result<Client> {
    Ok(Client::new(Http::new(api, timeout)?, Arc::new(token(api)?)))
}

/// Only from the environment: an argument would show in the process list.
fn token(api: &Url) -> Result<SecretString> {
    const FOR_GITEA: &str = "set GITEA_TOKEN to an access token of the bot's account";
    let (names, remedy): (&[&str], _) = match (Gitea::is_at(api), env::var_os("GITHUB_ACTIONS")) {
        (false, _) => (
            &["GITHUB_TOKEN", "GH_TOKEN"],
            "set GITHUB_TOKEN, for example to the output of `gh auth token`",
        ),
        // Only in Gitea's own workflows does that name not mean a token for GitHub.
        (true, Some(_)) => (&["GITHUB_TOKEN", "GITEA_TOKEN"], FOR_GITEA),
        (true, None) => (&["GITEA_TOKEN"], FOR_GITEA),
    };
    let values = names.iter().filter_map(|name| env::var(name).ok());
    let token = values
        .map(|value| value.trim().to_owned())
        .find(|value| !value.is_empty());
    Ok(token
        .with_context(|| format!("there is no token: {remedy}"))?
        .into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_repository_on_github_gets_its_api_by_default() {
        for origin in [
            "git@github.com:acme/widgets.git",
            "https://GitHub.com/acme/widgets",
        ] {
            assert!(default_api(Some(origin)).is_ok(), "{origin}");
        }
        for origin in [
            "https://github.com.example/acme/widgets",
            "git@git.example:github.com/x",
            "/srv/widgets.git",
        ] {
            assert!(default_api(Some(origin)).is_err(), "{origin}");
        }
    }
}
