//! Git tells a hook which commits are moving; the gate needs to know whose they are.

use std::collections::HashMap;

use anyhow::Result;

use super::updates::Update;
use crate::flow::check::Gatekeeper;
use crate::gate::Item;
use crate::repo::evidence::{self, Open};
use crate::repo::{ObjectId, Repo};

pub struct Names<'r> {
    repo: &'r Repo,
    /// Local, fetched and pushed branches, the base aside.
    tips: Vec<(String, ObjectId)>,
    open: Vec<Open>,
    /// Evidence that a server has, but not in its open refs.
    delivered: Vec<Open>,
    typed: HashMap<ObjectId, String>,
}

/// The commits that `git merge` is merging, each with the name that it was given.
pub fn merge_heads(repo: &Repo) -> Vec<(ObjectId, String)> {
    let head = |(key, name): (std::ffi::OsString, std::ffi::OsString)| {
        let commit = repo.known_commit(key.to_str()?.strip_prefix("GITHEAD_")?)?;
        Some((commit, name.to_string_lossy().into_owned()))
    };
    let mut heads: Vec<_> = std::env::vars_os().filter_map(head).collect();
    heads.sort_by(|a, b| a.1.cmp(&b.1));
    heads
}

impl<'r> Names<'r> {
    pub fn read(repo: &'r Repo, base: &str) -> Result<Self> {
        let mut tips = repo.refs("refs/heads/")?;
        let without_remote =
            |(name, tip): (String, _)| Some((name.split_once('/')?.1.to_owned(), tip));
        let remote = repo.refs("refs/remotes/")?.into_iter();
        tips.extend(remote.filter_map(without_remote));
        let fetched = super::upstream::just_fetched(repo).into_iter();
        tips.extend(fetched.map(|it| (it.branch, it.tip)));
        tips.retain(|(name, _)| name != base);
        Ok(Self {
            repo,
            tips,
            open: evidence::list(repo)?,
            delivered: Vec::new(),
            typed: merge_heads(repo).into_iter().collect(),
        })
    }

    /// Adds what a server cannot see in its open refs: all that comes in this push, and what a
    /// client archived on landing a change that `old`, the server's base, does not have yet.
    pub fn add_push(&mut self, updates: &[Update<'_>], base: &str, old: ObjectId) -> Result<()> {
        let archived = self.repo.refs(evidence::ARCHIVE)?.into_iter();
        let archived = archived.map(|(name, tip)| (format!("{}{name}", evidence::ARCHIVE), tip));
        let pushed = updates.iter().map(|it| (it.name.to_owned(), it.new));
        for (name, tip) in archived.chain(pushed) {
            if let Some(branch) = name.strip_prefix("refs/heads/").filter(|it| *it != base) {
                self.tips.push((branch.to_owned(), tip));
            } else if let Some(found) = evidence::describe(self.repo, &name, tip)? {
                let is_spent = name.starts_with(evidence::ARCHIVE) && self.landed(&found, old)?;
                self.delivered.extend((!is_spent).then_some(found));
            }
        }
        Ok(())
    }

    fn landed(&self, evidence: &Open, base: ObjectId) -> Result<bool> {
        for &head in &evidence.heads {
            if !self.repo.has_commit(head) || !self.repo.is_ancestor(head, base)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn delivered_evidence(&self, branch: &str) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for found in self.delivered.iter().filter(|it| it.branch == branch) {
            items.extend(evidence::read_at(self.repo, found.commit)?);
        }
        Ok(items)
    }

    /// Each branch with its tip, and with each head that evidence was attached to.
    fn heads(&self) -> impl Iterator<Item = (&str, ObjectId)> {
        let attached = self.open.iter().chain(&self.delivered);
        let attached = attached.flat_map(|it| it.heads.iter().map(|&head| (&*it.branch, head)));
        let tips = self.tips.iter().map(|(name, tip)| (name.as_str(), *tip));
        tips.chain(attached)
    }

    pub fn all_heads(&self) -> impl Iterator<Item = ObjectId> {
        let heads = self.heads().map(|(_, head)| head);
        heads.filter(|&head| self.repo.has_commit(head))
    }

    /// The branches that are, or were when evidence was attached, at this commit.
    pub fn at(&self, commit: ObjectId) -> impl Iterator<Item = &str> {
        let here = self.heads().filter(move |(_, head)| *head == commit);
        here.map(|(name, _)| name)
    }

    pub fn has_evidence(&self, branch: &str) -> bool {
        let mut all = self.open.iter().chain(&self.delivered);
        all.any(|it| it.branch == branch)
    }

    pub fn is_gated(&self, keeper: &Gatekeeper<'_>, branch: &str) -> bool {
        keeper.gates_branch(branch) || self.has_evidence(branch)
    }

    /// Of several names for one commit, the one to judge it under. The gate sees the others too.
    pub fn best_at(&self, keeper: &Gatekeeper<'_>, commit: ObjectId) -> Option<&str> {
        let typed = self.typed.get(&commit).map_or("", String::as_str);
        self.at(commit).max_by_key(|name| {
            (
                self.is_gated(keeper, name),
                typed == *name,
                self.has_evidence(name),
            )
        })
    }

    /// The gated branch that `commit` is an earlier state of. A commit that an ungated branch has
    /// on its own account is where an agent started from, not its work.
    pub fn owner(&self, keeper: &Gatekeeper<'_>, commit: ObjectId) -> Result<Option<&str>> {
        let mut holders = Vec::new();
        for (name, head) in self.heads().filter(|(_, head)| self.repo.has_commit(*head)) {
            if self.repo.is_ancestor(commit, head)? {
                holders.push((name, head));
            }
        }
        let (gated, ungated): (Vec<_>, Vec<_>) =
            (holders.into_iter()).partition(|(name, _)| self.is_gated(keeper, name));
        let Some(&(name, head)) = gated.iter().max_by_key(|it| self.has_evidence(it.0)) else {
            return Ok(None);
        };
        for (_, other) in ungated {
            if !self.repo.is_ancestor(head, other)? {
                return Ok(None);
            }
        }
        Ok(Some(name))
    }
}

/// The branch in the subject that git gives a merge of one.
pub fn in_merge_message(message: &str) -> Option<&str> {
    let subject = message.lines().next()?;
    let (kind, rest) = subject.strip_prefix("Merge ")?.split_once(" '")?;
    let name = rest.split(' ').next()?.strip_suffix('\'')?;
    match kind {
        "branch" => Some(name),
        "remote-tracking branch" => Some(name.split_once('/')?.1),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::in_merge_message;

    #[test]
    fn a_merge_message_names_its_branch() {
        for (message, branch) in [
            ("Merge branch 'agent/x'\n\nBody", Some("agent/x")),
            ("Merge branch 'agent/it's' into trunk", Some("agent/it's")),
            ("Merge remote-tracking branch 'origin/a/x'", Some("a/x")),
            ("Merge tag 'v1'", None),
            ("Fix the merge", None),
        ] {
            assert_eq!(in_merge_message(message), branch);
        }
    }
}
