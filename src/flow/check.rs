//! Gathering the facts about a change and having the gate judge them: the one path to a verdict.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::gather::{self, Gathered};
use crate::contract::{Content, Subject};
use crate::gate::policy::{FILE_NAME, PolicyError};
use crate::gate::{
    self, Change, Evidence, Facts, ForgeFacts, HarnessFacts, Item, Judgement, Policy,
};
use crate::harness;
use crate::repo::{Comparison, ObjectId, Repo, WorkTree, evidence};

/// Judges changes against one tip of one base branch, by the policy at that tip.
pub struct Gatekeeper<'r> {
    pub repo: &'r Repo,
    pub base: String,
    pub tip: ObjectId,
    pub policy: Policy,
    /// The ids in `active_subagents`.
    pub active: Vec<String>,
    pub work_trees: Vec<WorkTree>,
    repository: OnceCell<String>,
    gated_heads: OnceCell<Vec<(String, ObjectId)>>,
    remote_refs: OnceCell<Vec<(String, ObjectId)>>,
}

pub struct Request {
    pub branch: String,
    pub head: ObjectId,
    /// The subagent, when the caller knows better than the branch's name.
    pub id: Option<String>,
    pub forge: Option<ForgeFacts>,
    /// Evidence that is not attached, or not yet.
    pub extra: Vec<Item>,
}

impl Request {
    pub fn new(branch: impl Into<String>, head: ObjectId) -> Self {
        Self {
            branch: branch.into(),
            head,
            id: None,
            forge: None,
            extra: Vec::new(),
        }
    }

    /// What its evidence ref is named after. A fork's branch never borrows one of ours.
    pub fn evidence_key(&self) -> String {
        match &self.forge {
            Some(forge) if forge.from_fork => evidence::fork_key(forge.number),
            _ => self.branch.clone(),
        }
    }
}

/// All that was gathered about a change.
pub struct Case {
    pub change: Change,
    pub head: ObjectId,
    pub harness: HarnessFacts,
    pub evidence: Evidence,
    pub evidence_key: String,
    /// The paths in the subagent's folder that the branch committed as evidence.
    pub committed_evidence: Vec<String>,
    pub forge: Option<ForgeFacts>,
    matched: BTreeMap<String, BTreeSet<String>>,
    carries_gated_work: bool,
    authors: Vec<String>,
    remembered: BTreeSet<String>,
}

impl Case {
    pub fn facts<'a>(&'a self, policy: &'a Policy) -> Facts<'a> {
        Facts {
            change: &self.change,
            policy,
            evidence: &self.evidence,
            matched: &self.matched,
            harness: &self.harness,
            carries_gated_work: self.carries_gated_work,
            authors: &self.authors,
            forge: self.forge.as_ref(),
            remembered: &self.remembered,
        }
    }
}

pub struct Checked {
    pub case: Case,
    pub judgement: Judgement,
}

impl<'r> Gatekeeper<'r> {
    /// For the present tip of the named base branch, or of the one that the repository suggests.
    pub fn open(repo: &'r Repo, base: Option<&str>) -> Result<Self> {
        let (base, tip) = repo.base_and_tip(base)?;
        Self::at(repo, &base, tip)
    }

    pub fn at(repo: &'r Repo, base: &str, tip: ObjectId) -> Result<Self> {
        let mut keeper = Self {
            repo,
            base: base.to_owned(),
            tip,
            policy: read_policy(repo, tip)
                .with_context(|| format!("the policy on {base} cannot be used"))?,
            active: Vec::new(),
            work_trees: repo.work_trees()?,
            repository: OnceCell::new(),
            gated_heads: OnceCell::new(),
            remote_refs: OnceCell::new(),
        };
        let state = keeper.harness_file(&keeper.policy.harness.state)?;
        keeper.active = harness::active_subagents(&state.unwrap_or_default());
        Ok(keeper)
    }

    pub fn work_tree_of(&self, branch: &str) -> Option<&WorkTree> {
        self.work_trees
            .iter()
            .find(|tree| tree.branch.as_deref() == Some(branch))
    }

    /// The work tree that holds the harness.
    pub fn home(&self) -> Option<&Path> {
        Some(&WorkTree::home(&self.work_trees, &self.base)?.path)
    }

    /// A harness file as it stands: in the base branch's work tree, uncommitted edits included.
    /// Another branch's work tree is asked only for a file that the base does not track.
    pub fn harness_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        if path.is_empty() {
            return Ok(None);
        }
        let on_disk = || {
            self.home()
                .map_or(Ok(None), |home| gather::read_if_there(&home.join(path)))
        };
        if self.work_tree_of(&self.base).is_some()
            && let Some(bytes) = on_disk()?
        {
            return Ok(Some(bytes));
        }
        self.repo
            .file(self.tip, path)?
            .map_or_else(on_disk, |bytes| Ok(Some(bytes)))
    }

    /// The subagent that a branch belongs to: by its `WORK_TREE`, else by its name.
    pub fn subagent_id(&self, branch: &str) -> String {
        let by_work_tree = self.work_tree_of(branch).and_then(|tree| {
            let folder = tree
                .path
                .parent()
                .filter(|_| tree.path.ends_with("WORK_TREE"))?;
            let in_harness = folder.parent()?.ends_with(&self.policy.harness.subagents);
            folder.file_name()?.to_str().filter(|_| in_harness)
        });
        by_work_tree.map_or_else(
            || gate::subagent_id(branch, &self.active, &self.policy),
            str::to_owned,
        )
    }

    /// Where the subagent may have left RESULT.md and records: at home, and in its own work tree.
    pub fn folders(&self, branch: &str, id: &str) -> Vec<PathBuf> {
        let own = self.work_tree_of(branch).map(|tree| tree.path.as_path());
        let roots: BTreeSet<&Path> = self.home().into_iter().chain(own).collect();
        let folder = |root: &Path| Some(root.join(self.policy.harness.folder(id)?));
        roots.into_iter().filter_map(folder).collect()
    }

    /// Each gated branch with its tip, and with each head that it had when evidence was attached.
    pub fn gated_heads(&self) -> Result<&[(String, ObjectId)]> {
        if let Some(known) = self.gated_heads.get() {
            return Ok(known);
        }
        let with_evidence = evidence::list(self.repo)?;
        let mut heads = self.gated_branches(&with_evidence)?;
        for open in with_evidence {
            heads.extend(open.heads.iter().map(|&head| (open.branch.clone(), head)));
        }
        Ok(self.gated_heads.get_or_init(|| heads))
    }

    /// As `REMOTE/BRANCH`. They are listed once, however many changes are judged.
    pub(super) fn remote_refs(&self) -> Result<&[(String, ObjectId)]> {
        if let Some(known) = self.remote_refs.get() {
            return Ok(known);
        }
        let refs = self.repo.refs("refs/remotes/")?;
        Ok(self.remote_refs.get_or_init(|| refs))
    }

    /// Whether a branch is gated even with no evidence.
    pub fn gates_branch(&self, name: &str) -> bool {
        self.policy.gates_name(name) || self.active.contains(&self.subagent_id(name))
    }

    fn gated_branches(&self, with_evidence: &[evidence::Open]) -> Result<Vec<(String, ObjectId)>> {
        let with_evidence: HashSet<&str> = with_evidence
            .iter()
            .map(|open| open.branch.as_str())
            .collect();
        let mut branches = self.repo.refs("refs/heads/")?;
        branches.retain(|(name, _)| {
            *name != self.base && (with_evidence.contains(name.as_str()) || self.gates_branch(name))
        });
        Ok(branches)
    }

    /// The gated branches that have commits which the base lacks, by name.
    pub fn open_changes(&self) -> Result<Vec<(String, ObjectId)>> {
        let mut open = Vec::new();
        for (branch, head) in self.gated_branches(&evidence::list(self.repo)?)? {
            // A squash leaves the commits out. Only a branch that has landed before is worth the search.
            let is_squashed = || {
                anyhow::Ok(
                    !self
                        .repo
                        .refs(&evidence::archive_prefix(&branch))?
                        .is_empty()
                        && super::land::is_completed(self.repo, self.tip, head)?,
                )
            };
            if !self.repo.is_ancestor(head, self.tip)? && !is_squashed()? {
                open.push((branch, head));
            }
        }
        Ok(open)
    }

    pub fn judge(&self, request: Request) -> Result<Checked> {
        let case = self.gather(request)?;
        let judgement = gate::judge(&case.facts(&self.policy));
        Ok(Checked { case, judgement })
    }

    pub fn gather(&self, mut request: Request) -> Result<Case> {
        let id = request
            .id
            .take()
            .unwrap_or_else(|| self.subagent_id(&request.branch));
        let mut comparison = self.repo.compare(self.tip, request.head)?;
        // Hiding the tip would give the same commits, after a second walk down the base.
        let shared = self.repo.merge_bases(self.tip, request.head)?;
        let commits = self.repo.commits_beyond(request.head, &shared)?;
        let Gathered {
            items,
            committed,
            carries_gated_work,
        } = gather::evidence(self, &mut request, &id, &mut comparison, &commits)?;
        let evidence = Evidence::read(Evidence::distinct(items))?;
        let change = self.change(&request, &comparison, &commits)?;
        let evidence_key = request.evidence_key();
        let mut remembered = request
            .forge
            .as_ref()
            .map(|forge| forge.remembered.clone())
            .unwrap_or_default();
        remembered.extend(evidence::remembered(
            self.repo,
            &evidence_key,
            &change.subject.content.exact,
        )?);
        Ok(Case {
            matched: self.match_snapshots(&evidence, &comparison, &committed)?,
            harness: self.harness_facts(id, &comparison)?,
            authors: self.authors(&commits)?,
            head: request.head,
            committed_evidence: committed,
            forge: request.forge,
            change,
            evidence,
            evidence_key,
            carries_gated_work,
            remembered,
        })
    }

    fn change(
        &self,
        request: &Request,
        comparison: &Comparison,
        commits: &[ObjectId],
    ) -> Result<Change> {
        let edits = self.repo.edits(comparison.files.iter())?;
        let reviewable = edits.iter().filter(|(path, _)| !self.policy.ignores(path));
        let content = Content::of(
            reviewable
                .map(|(path, edit)| (path.as_str(), &edit.fingerprint, edit.substance.as_deref())),
        );
        let forge_name = request.forge.as_ref().map(|forge| &forge.repository);
        let repository = match self.policy.repository.as_ref().or(forge_name) {
            Some(name) => name.clone(),
            None => self.local_name()?,
        };
        // A landing resolves those in the harness.
        let in_code = (comparison.conflicts.iter()).filter(|it| !self.policy.harness.owns(it));
        Ok(Change {
            subject: Subject {
                repository,
                base: self.base.clone(),
                branch: request.branch.clone(),
                head: request.head.to_string(),
                content,
            },
            base_commit: self.tip.to_string(),
            merge_base: comparison.merge_base.to_string(),
            commits: commits.iter().map(ObjectId::to_string).collect(),
            conflicts: in_code.cloned().collect(),
            edits,
        })
    }

    /// With no remote the first commit names the repository. That walk is long, and only signatures need it.
    fn local_name(&self) -> Result<String> {
        if let Some(known) = self.repository.get() {
            return Ok(known.clone());
        }
        let name = match self.repo.slug() {
            Some(slug) => slug,
            None if self.policy.has_keys() => self.repo.first_commit(self.tip)?.to_string(),
            None => "local".to_owned(),
        };
        Ok(self.repository.get_or_init(|| name).clone())
    }

    fn match_snapshots(
        &self,
        evidence: &Evidence,
        comparison: &Comparison,
        committed_evidence: &[String],
    ) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let is_no_code = |path: &str| {
            self.policy.ignores(path) || committed_evidence.iter().any(|it| it == path)
        };
        let mut matched = BTreeMap::new();
        for read in evidence
            .records
            .iter()
            .filter(|read| read.body.extension.fingerprints.is_none())
        {
            let paths = self.repo.reviewed_by(&read.body, comparison, is_no_code)?;
            matched.extend(paths.map(|paths| (read.item.id.clone(), paths)));
        }
        Ok(matched)
    }

    fn harness_facts(&self, id: String, comparison: &Comparison) -> Result<HarnessFacts> {
        let layout = &self.policy.harness;
        let mut tampering = Vec::new();
        for (path, change) in comparison
            .files
            .iter()
            .filter(|(path, _)| layout.owns(path))
        {
            let bytes = |leaf: Option<crate::repo::Leaf>| {
                leaf.filter(|leaf| leaf.is_file())
                    .map(|leaf| self.repo.bytes(leaf.id))
                    .transpose()
            };
            let (before, after) = (bytes(change.before)?, bytes(change.after)?);
            tampering.extend(harness::tampering(
                layout,
                path,
                before.as_deref(),
                after.as_deref(),
            ));
        }
        let mut active = self.active.clone();
        // With no state file, nothing says who is active but the feature list itself.
        if layout.state.is_empty()
            && self
                .harness_file(&layout.feature_list)?
                .is_some_and(|list| harness::lists(&list, &id))
        {
            active.push(id.clone());
        }
        Ok(HarnessFacts {
            id,
            active,
            tampering,
        })
    }

    /// Only quorum asks who they are.
    fn authors(&self, commits: &[ObjectId]) -> Result<Vec<String>> {
        let mut authors = BTreeSet::new();
        for &commit in commits.iter().filter(|_| self.policy.quorum.is_some()) {
            let info = self.repo.commit_info(commit)?;
            authors.extend([info.author_name, info.author_email]);
        }
        Ok(authors.into_iter().collect())
    }
}

/// The policy in a commit. One that is misnamed or a link would be silently ignored, so it is refused.
fn read_policy(repo: &Repo, commit: ObjectId) -> Result<Policy> {
    let root = repo.entries(repo.tree_of(commit)?)?;
    let mut alike = root
        .iter()
        .filter(|(name, _)| name.eq_ignore_ascii_case(FILE_NAME.as_bytes()));
    match (alike.next(), alike.next()) {
        (None, _) => Ok(Policy::default()),
        (Some((_, leaf)), None) if leaf.is_file() => Ok(Policy::parse(&repo.bytes(leaf.id)?)?),
        _ => Err(PolicyError::not_one_file().into()),
    }
}
