//! Where a repository is, for the API, for people and for git.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::report::Links;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub api: Url,
    pub graphql: Url,
    /// The web site, which also serves git.
    pub server: Url,
    pub owner: String,
    pub name: String,
}

impl Address {
    /// The other addresses follow from the API's, by GitHub's conventions.
    pub fn new(api: &Url, repository: &str) -> Result<Self> {
        let (graphql, server) = graphql_and_server(api)?;
        let plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let (owner, name) = (repository.trim().split_once('/'))
            .filter(|(owner, name)| plain(owner) && plain(name))
            .with_context(|| format!("{repository:?} is no repository: write it as owner/name"))?;
        Ok(Self {
            api: api.clone(),
            graphql,
            server,
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }

    pub fn server_of(api: &Url) -> Result<Url> {
        Ok(graphql_and_server(api)?.1)
    }

    /// The API's route for the repository, followed by `rest`.
    pub fn route(&self, rest: &str) -> String {
        format!("/repos/{}/{}{rest}", self.owner, self.name)
    }

    pub fn remote(&self, token: SecretString) -> Remote {
        let server = self.server.as_str().trim_end_matches('/');
        let web = format!("{server}/{}/{}", self.owner, self.name);
        Remote {
            links: Links::github(&web),
            web,
            pulls: "pull",
            token,
        }
    }
}

fn graphql_and_server(api: &Url) -> Result<(Url, Url)> {
    ensure!(
        matches!(api.scheme(), "http" | "https")
            && api.username().is_empty()
            && api.password().is_none(),
        "the API's address must start with https:// or http://, and hold no user or password"
    );
    let root = api.as_str().trim_end_matches('/');
    let prefix = ["/api/v3", "/api/v1"]
        .iter()
        .find_map(|end| root.strip_suffix(end));
    let (graphql, server) = match prefix {
        Some(server) => (format!("{server}/api/graphql"), server.to_owned()),
        None => (
            format!("{root}/graphql"),
            root.replacen("://api.", "://", 1),
        ),
    };
    Ok((graphql.parse()?, server.parse()?))
}

pub struct Remote {
    /// The repository's page.
    pub web: String,
    /// The word between that and a pull request's number.
    pub pulls: &'static str,
    pub links: Links,
    token: SecretString,
}

impl Remote {
    pub fn git_url(&self) -> String {
        format!("{}.git", self.web)
    }

    pub fn pull_url(&self, number: u64) -> String {
        format!("{}/{}/{number}", self.web, self.pulls)
    }

    /// Environment variables that make git send the token to this repository and nowhere else.
    /// Unlike a URL or an argument, they show in no process list and are never saved.
    pub fn git_env(&self) -> Vec<(String, SecretString)> {
        let basic =
            BASE64_STANDARD.encode(format!("x-access-token:{}", self.token.expose_secret()));
        let header = format!("http.{}.extraHeader", self.git_url());
        let settings = [
            // An empty value drops the headers and helpers that the user's own settings add.
            (header.as_str(), String::new()),
            (&header, format!("Authorization: Basic {basic}")),
            ("credential.helper", String::new()),
            ("http.followRedirects", "false".into()),
            // A transfer that hangs is given up after a minute.
            ("http.lowSpeedLimit", "1".into()),
            ("http.lowSpeedTime", "60".into()),
        ];
        let mut env = vec![("GIT_CONFIG_COUNT".into(), settings.len().to_string().into())];
        for (index, (key, value)) in settings.into_iter().enumerate() {
            env.push((format!("GIT_CONFIG_KEY_{index}"), key.into()));
            env.push((format!("GIT_CONFIG_VALUE_{index}"), value.into()));
        }
        env
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn derived(api: &str) -> [String; 2] {
        let address = Address::new(&api.parse().unwrap(), "acme/widgets").unwrap();
        [
            address.graphql.to_string(),
            address.remote("".into()).git_url(),
        ]
    }

    #[test]
    fn the_other_addresses_follow_from_the_api() {
        assert_eq!(
            derived("https://api.forge.example"),
            [
                "https://api.forge.example/graphql",
                "https://forge.example/acme/widgets.git"
            ]
        );
        assert_eq!(
            derived("https://git.example:8443/api/v3/"),
            [
                "https://git.example:8443/api/graphql",
                "https://git.example:8443/acme/widgets.git"
            ]
        );
    }

    #[test]
    fn a_repository_name_cannot_leave_its_route() {
        let api = "https://api.forge.example".parse().unwrap();
        for name in ["widgets", "acme/", "../x", "a/b/c", "a/b?c", "a/.."] {
            assert!(Address::new(&api, name).is_err(), "{name}");
        }
    }
}
