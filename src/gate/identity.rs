//! Who stands behind a record.

use super::evidence::Read;
use super::policy::ReviewerPolicy;
use super::{Origin, Policy};
use crate::contract::{Record, Subject, fold};
use crate::review::{Reviewer, Trust};

pub(super) struct Identity<'a> {
    pub shown: Reviewer,
    /// The records of one reviewer share this: its name, or the route that an unnamed one asked for.
    pub line: String,
    /// What its findings sign themselves as, which tells apart unnamed reviewers on one route.
    pub alias: Option<String>,
    pub login: Option<&'a str>,
    pub listed: Option<(&'a str, &'a ReviewerPolicy)>,
    /// Why it cannot speak for the reviewer that it names. What it finds still counts against the change.
    pub doubt: Option<String>,
}

impl<'a> Identity<'a> {
    pub fn of(read: &'a Read<Record>, policy: &'a Policy, subject: Option<&Subject>) -> Self {
        let record = &read.body;
        let signed = policy.reviewers.iter().find(|(_, reviewer)| {
            reviewer
                .key
                .as_ref()
                .is_some_and(|key| read.signers.contains(key))
        });
        let login = match &read.item.origin {
            Origin::Comment { login } => Some(login.as_str()),
            _ => None,
        };
        let by_login = || {
            policy
                .reviewers
                .iter()
                .find(|(_, reviewer)| posts_as(reviewer, login))
        };
        let stated = record.extension.reviewer.as_deref();
        let alias = record
            .findings
            .first()
            .map(|finding| finding.source_reviewer.as_str());
        let listed = (signed.map(|(name, reviewer)| (name.as_str(), reviewer)))
            .or_else(|| policy.reviewer(stated.or(alias)?))
            .or_else(|| {
                by_login()
                    .filter(|_| stated.is_none())
                    .map(|(name, it)| (name.as_str(), it))
            });
        let name = listed.map(|(name, _)| name).or(stated);
        let route = format!("{}/{}", record.requested.provider, record.requested.model);

        let misplaced = record
            .extension
            .subject
            .as_ref()
            .zip(subject)
            .and_then(|(own, here)| own.differs_from(here));
        let trust = match (&read.item.origin, signed) {
            (_, Some(_)) if misplaced.is_none() => Trust::Key,
            (Origin::Author, _) => Trust::SelfReported,
            (Origin::Comment { .. }, _) => Trust::Login,
            _ => Trust::Claimed,
        };
        let doubt = listed.and_then(|(name, reviewer)| match (&reviewer.key, &reviewer.login) {
            _ if trust == Trust::Key => None,
            (Some(_), _) if signed.is_some() => misplaced,
            (Some(_), _) => Some(format!("it is not signed with the key of {name}")),
            (_, Some(account)) if !posts_as(reviewer, login) => {
                Some(format!("{account} did not post it"))
            }
            _ => None,
        });
        let label = name.or(alias).unwrap_or(&route);
        Self {
            shown: Reviewer {
                name: match login.filter(|login| trust == Trust::Login && *login != label) {
                    Some(login) => format!("{label} via {login}"),
                    None => label.to_owned(),
                },
                trust,
            },
            line: fold(name.unwrap_or(&route)),
            alias: alias.filter(|_| name.is_none()).map(fold),
            login: login.filter(|_| trust == Trust::Login),
            listed,
            doubt,
        }
    }

    /// Whether this may overrule `other`, given that the two share a line.
    pub fn speaks_for(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
            one.is_none() || other.is_none() || one == other
        }
        self.doubt.is_none()
            && self.shown.trust >= other.shown.trust
            && agree(&self.alias, &other.alias)
            && agree(&self.login, &other.login)
    }

    /// Whether it stands as the policy's reviewer of this name.
    pub fn is(&self, name: &str) -> bool {
        self.doubt.is_none()
            && self.shown.trust > Trust::SelfReported
            && self.listed.is_some_and(|(listed, _)| listed == name)
    }
}

fn posts_as(reviewer: &ReviewerPolicy, login: Option<&str>) -> bool {
    let pair = reviewer.login.as_deref().zip(login);
    pair.is_some_and(|(listed, login)| listed.eq_ignore_ascii_case(login))
}

impl Subject {
    /// Why what was signed for this subject is no good for `here`, whatever the content.
    pub(super) fn differs_from(&self, here: &Self) -> Option<String> {
        if !self.repository.eq_ignore_ascii_case(&here.repository) {
            Some(format!(
                "it was made for the repository {}, not {} (`repository` in the policy gives every clone one name)",
                self.repository, here.repository
            ))
        } else if self.base != here.base {
            Some(format!("it was made for a merge into {}", self.base))
        } else if self.branch != here.branch {
            Some(format!("it was made for the branch {}", self.branch))
        } else {
            None
        }
    }
}
