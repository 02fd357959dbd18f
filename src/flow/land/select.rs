//! From what the user named to the changes to land, in their order.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::{Entry, Failure, Outcome, is_completed};
use crate::flow::check::Gatekeeper;
use crate::harness::{self, Files};
use crate::repo::{ObjectId, evidence};

pub enum Wanted {
    /// Every open change.
    All,
    /// Branches or feature ids.
    Named(Vec<String>),
    /// One of them, with the entry of the feature list that it completes.
    Feature {
        name: String,
        feature: String,
    },
    Merged(Vec<Merge>),
}

/// A change that git itself has merged.
pub struct Merge {
    pub branch: String,
    pub head: ObjectId,
    /// The base's tip just before it.
    pub onto: ObjectId,
}

pub(super) struct Candidate {
    pub id: String,
    /// `None` for a feature that has no branch.
    pub branch: Option<String>,
    pub head: ObjectId,
    pub feature: Option<String>,
    pub chosen: Chosen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Chosen {
    ByName,
    AsOpen,
    AsMergedOnto(ObjectId),
}

impl Candidate {
    fn new(keeper: &Gatekeeper<'_>, branch: String, head: ObjectId, chosen: Chosen) -> Self {
        Self {
            id: keeper.subagent_id(&branch),
            branch: Some(branch),
            head,
            feature: None,
            chosen,
        }
    }

    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or(&self.id)
    }
}

/// The changes to try, and an entry for each name that needs no try.
pub(super) fn select(
    keeper: &Gatekeeper<'_>,
    files: &Files,
    wanted: &Wanted,
) -> Result<(Vec<Candidate>, Vec<Entry>)> {
    let (names, feature) = match wanted {
        Wanted::All => return Ok((open(keeper)?, Vec::new())),
        Wanted::Merged(merges) => {
            let merged = |it: &Merge| {
                Candidate::new(
                    keeper,
                    it.branch.clone(),
                    it.head,
                    Chosen::AsMergedOnto(it.onto),
                )
            };
            return Ok((merges.iter().map(merged).collect(), Vec::new()));
        }
        Wanted::Named(names) => (&names[..], None),
        Wanted::Feature { name, feature } => (std::slice::from_ref(name), Some(feature)),
    };
    let (mut candidates, mut entries) = (Vec::<Candidate>::new(), Vec::new());
    for name in names {
        match find(keeper, files, name) {
            Ok(Some(found)) if candidates.iter().any(|it| it.name() == found.name()) => {}
            Ok(Some(found)) => candidates.push(Candidate {
                feature: feature.cloned().or(found.feature),
                ..found
            }),
            Ok(None) => entries.push(Entry::new(name, None, Outcome::AlreadyLanded, Vec::new())),
            Err(error) => entries.push(Entry::new(
                name,
                None,
                Outcome::Error,
                vec![Failure::from(&error)],
            )),
        }
    }
    Ok((candidates, entries))
}

/// By name, except that a change comes after those that it is built on.
fn open(keeper: &Gatekeeper<'_>) -> Result<Vec<Candidate>> {
    let changes = keeper.open_changes()?;
    let heads: HashSet<_> = changes.iter().map(|(_, head)| *head).collect();
    let mut ranked = Vec::new();
    for (branch, head) in changes {
        let commits = keeper.repo.commits_beyond(head, &[keeper.tip])?;
        let depth = commits.iter().filter(|it| heads.contains(*it)).count();
        ranked.push((depth, Candidate::new(keeper, branch, head, Chosen::AsOpen)));
    }
    ranked.sort_by_key(|(depth, _)| *depth);
    Ok(ranked.into_iter().map(|(_, it)| it).collect())
}

/// `None` if it has landed, and its branch is gone.
fn find(keeper: &Gatekeeper<'_>, files: &Files, name: &str) -> Result<Option<Candidate>> {
    let (repo, id) = (keeper.repo, keeper.subagent_id(name));
    let named = |(branch, head): (String, ObjectId)| {
        ensure!(
            branch != keeper.base,
            "{branch} is the base branch: name a change (`countersign status` lists them)"
        );
        Ok(Some(Candidate::new(keeper, branch, head, Chosen::ByName)))
    };
    if let Some(head) = repo.branch_tip(name)? {
        return named((name.to_owned(), head));
    }
    let is_id = keeper.policy.harness.folder(name).is_some();
    if is_id && let Some(branch) = branch_of(keeper, "refs/heads/", name)? {
        return named(branch);
    }
    let is_active = keeper.active.contains(&id);
    if !is_active && (harness::log::completes(files, &id) || is_archived(keeper, name)?) {
        return Ok(None);
    }
    if is_id && let Some(branch) = branch_of(keeper, "refs/remotes/origin/", name)? {
        return named(branch);
    }
    // An id such as `1234` may also be the start of a commit's.
    let is_feature = is_id && files.exist() && (files.know(name) || repo.resolve(name)?.is_none());
    if !is_feature {
        let (branch, head) = repo.branch_named(Some(name))?;
        if repo.local_or_remote_tip(&branch)?.is_none() {
            ensure_whole(keeper, name, head)?;
        }
        return named((branch, head));
    }
    let id = if is_active { id } else { name.to_owned() };
    for folder in keeper.folders(name, &id) {
        let tree = folder.join("WORK_TREE");
        ensure!(
            !tree.exists(),
            "{} is on no branch of this repository, so {id}'s code cannot be found: \
             commit it to `agent/{id}`",
            tree.display()
        );
    }
    Ok(Some(Candidate {
        branch: None,
        head: keeper.tip,
        feature: Some(id.clone()),
        id,
        chosen: Chosen::ByName,
    }))
}

/// An earlier commit of a gated branch contains none of its heads, so the gate would not know it.
fn ensure_whole(keeper: &Gatekeeper<'_>, name: &str, commit: ObjectId) -> Result<()> {
    let (repo, heads) = (keeper.repo, keeper.gated_heads()?);
    if heads.iter().any(|(_, head)| *head == commit) || repo.is_ancestor(commit, keeper.tip)? {
        return Ok(());
    }
    for (branch, head) in heads.iter().filter(|(_, head)| repo.has_commit(*head)) {
        ensure!(
            !repo.is_ancestor(commit, *head)?,
            "{name} is an earlier commit of {branch}: land that branch"
        );
    }
    Ok(())
}

/// The subagent's branch: that of its `WORK_TREE`, else the one that is named after it.
fn branch_of(
    keeper: &Gatekeeper<'_>,
    prefix: &str,
    id: &str,
) -> Result<Option<(String, ObjectId)>> {
    let mut branches = keeper.repo.refs(prefix)?;
    branches.retain(|(name, _)| {
        *name != keeper.base && keeper.subagent_id(name).eq_ignore_ascii_case(id)
    });
    let is_its_own = |name: &str| {
        keeper
            .work_tree_of(name)
            .is_some_and(|tree| tree.path.ends_with("WORK_TREE"))
    };
    if branches.iter().any(|(name, _)| is_its_own(name)) {
        branches.retain(|(name, _)| is_its_own(name));
    }
    if let [(one, _), (other, _), ..] = &branches[..] {
        bail!("{id} has more than one branch, such as {one} and {other}: name the one to land");
    }
    Ok(branches.pop())
}

/// Whether a branch of this name has landed, going by the evidence that was put away.
fn is_archived(keeper: &Gatekeeper<'_>, name: &str) -> Result<bool> {
    let repo = keeper.repo;
    for (_, commit) in repo.refs(&evidence::archive_prefix(name))? {
        for head in evidence::heads_at(repo, commit)? {
            let is_merged = repo.has_commit(head) && repo.is_ancestor(head, keeper.tip)?;
            if is_merged || is_completed(repo, keeper.tip, head)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
