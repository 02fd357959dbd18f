//! Who may write. Gitea has no one request that says so: only an administrator may ask for an
//! account's role, and the answer leaves out teams with per-section permissions.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;

use super::{Gitea, wire};
use crate::forge::Failure;
use crate::forge::inspection::visible;
use crate::forge::rest::{can_write, encoded, found};

#[derive(Deserialize)]
pub struct Team {
    id: u64,
    units_map: Option<HashMap<String, String>>,
}

impl Team {
    fn writes(&self) -> bool {
        let role = self
            .units_map
            .as_ref()
            .and_then(|units| units.get("repo.code"));
        role.is_some_and(|role| can_write(role))
    }
}

impl Gitea {
    pub(super) fn is_writer(&self, login: &str) -> Result<bool> {
        // These are the writers, and the members of the repository's other teams.
        let assignable: Vec<wire::User> = self.unpaged("/assignees")?;
        if !assignable
            .iter()
            .any(|user| user.login.eq_ignore_ascii_case(login))
        {
            return Ok(false);
        }
        let teams = self.teams()?;
        if teams.iter().all(Team::writes) {
            return Ok(true);
        }
        let memberships = teams
            .iter()
            .filter(|team| team.writes())
            .map(|team| self.is_member(team, login));
        let mut hidden = None;
        for answer in memberships.chain(std::iter::once_with(|| self.rest.has_writing_role(login)))
        {
            match answer {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(error) if matches!(Failure::refusal(&error), Some((403, _))) => {
                    hidden = Some(error)
                }
                Err(error) => return Err(error),
            }
        }
        hidden.map_or(Ok(false), |error| {
            Err(error.context(format!(
                "cannot tell whether {login} may write here: add the token's account to the \
                 organisation's owners, and give the token the scope read:organization"
            )))
        })
    }

    /// Whether `is_writer` has an answer for any account at all.
    pub(super) fn knows_every_writer(&self) -> Result<bool> {
        let (teams, viewer) = (self.teams()?, self.viewer()?);
        if teams.iter().all(Team::writes) {
            return Ok(true);
        }
        // Only an owner of the organisation sees every team.
        for team in teams.iter().filter(|team| team.writes()) {
            if visible(self.is_member(team, &viewer))?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A person's repository has none.
    fn teams(&self) -> Result<Vec<Team>> {
        match self.unpaged("/teams") {
            Err(error) if matches!(Failure::refusal(&error), Some((405, _))) => Ok(Vec::new()),
            other => other,
        }
    }

    fn is_member(&self, team: &Team, login: &str) -> Result<bool> {
        // To an account outside the organisation, Gitea says of the team that it is not there.
        let route = format!("/teams/{}", team.id);
        if found(self.rest.client.get::<Team>(&route))?.is_none() {
            let message = "the organisation's teams are hidden from outsiders".to_owned();
            return Err(Failure::Refused {
                status: 403,
                message,
            }
            .into());
        }
        let route = format!("{route}/members/{}", encoded(login));
        Ok(found(self.rest.client.get::<wire::User>(&route))?.is_some())
    }
}
