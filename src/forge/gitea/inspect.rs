//! The repository's settings and rules, and what the token may do.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Gitea, statuses, wire};
use crate::forge::inspection::{is_denied, those, visible};
use crate::forge::rest::encoded;
use crate::forge::{CONTEXT, Inspection, Lack, Product, Protection};
use crate::gate::policy::MergeMethod;

#[derive(Deserialize)]
struct Repository {
    archived: bool,
    allow_merge_commits: bool,
    allow_squash_merge: bool,
    allow_rebase: bool,
}

#[derive(Deserialize)]
struct Rule {
    block_on_outdated_branch: bool,
}

impl Gitea {
    pub(super) fn inspection(&self, base: &str) -> Result<Inspection> {
        let repository: Repository = self.rest.get("")?;
        // Neither route takes a list, so nothing is written.
        let is_closed = |route| is_denied(self.rest.write(Method::POST, route, json!([])));
        let only_reads = is_closed("/statuses/0")?;
        Ok(Inspection {
            product: Product::Gitea,
            archived: repository.archived,
            methods: Some(those([
                (repository.allow_merge_commits, MergeMethod::Merge),
                (repository.allow_squash_merge, MergeMethod::Squash),
                (repository.allow_rebase, MergeMethod::Rebase),
            ])),
            lacks: those([
                (only_reads, Lack::Push),
                (only_reads, Lack::Status),
                (is_closed("/issues/0/comments")?, Lack::Comment),
                (!self.knows_every_writer()?, Lack::Teams),
            ]),
            protection: self
                .branch(base)?
                .map(|branch| self.protection(&branch))
                .transpose()?,
        })
    }

    fn protection(&self, branch: &wire::Branch) -> Result<Protection> {
        // The rule's name, like the rule, is shown only to an administrator.
        let rule = match branch.effective_branch_protection_name.as_str() {
            "" => None,
            name => visible(
                self.rest
                    .get::<Rule>(&format!("/branch_protections/{}", encoded(name))),
            )?,
        };
        let mut patterns = branch.required_patterns().iter();
        Ok(Protection {
            requires_us: patterns.any(|pattern| statuses::matches(pattern, CONTEXT)),
            strict: if branch.protected {
                rule.map(|rule| rule.block_on_outdated_branch)
            } else {
                Some(false)
            },
            queue: false,
            refuses_commits: branch.protected && !branch.user_can_push,
        })
    }
}
