//! What started the workflow. It only says which pull request the outputs are about.

use std::{env, fs};

use anyhow::{Context, Result, bail};
use serde_json::Value;

pub struct Event {
    name: String,
    payload: Value,
}

impl Event {
    pub fn from_env() -> Result<Self> {
        let read = |path| Ok(serde_json::from_slice(&fs::read(path)?)?);
        let path = env::var_os("GITHUB_EVENT_PATH").filter(|path| !path.is_empty());
        let payload: Result<Value> = path.map_or(Ok(Value::Null), read);
        Ok(Self {
            name: env::var("GITHUB_EVENT_NAME").unwrap_or_default(),
            payload: payload.context("cannot read the event that GITHUB_EVENT_PATH names")?,
        })
    }

    pub fn is_by_hand(&self) -> bool {
        self.name == "workflow_dispatch"
    }

    /// A run started by hand takes its workflow file from whichever branch was picked.
    pub fn check_ref(&self) -> Result<()> {
        let default = self.payload["repository"]["default_branch"].as_str();
        match (self.payload["ref"].as_str(), default) {
            (Some(picked), Some(default))
                if self.is_by_hand() && picked.trim_start_matches("refs/heads/") != default =>
            {
                bail!("this workflow was started on {picked}: start it on {default}")
            }
            _ => Ok(()),
        }
    }

    pub fn pull_request(&self) -> Option<u64> {
        let issue = &self.payload["issue"];
        let commented_on = issue["number"]
            .as_u64()
            .filter(|_| issue["pull_request"].is_object());
        self.payload["pull_request"]["number"]
            .as_u64()
            .or(commented_on)
    }

    /// An event about a commit lists no pull request from a fork, so the commit has to find it.
    pub fn commit(&self) -> Option<&str> {
        let places = [
            "/workflow_run/head_sha",
            "/check_suite/head_sha",
            "/check_run/head_sha",
            "/sha",
            "/after",
        ];
        places
            .iter()
            .find_map(|place| self.payload.pointer(place)?.as_str())
    }
}
