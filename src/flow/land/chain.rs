//! The commits of a batch, each change judged against and built on the one before. No ref moves.

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;

use super::complete::{Edit, tree_with};
use super::failure::Obstacle;
use super::merging::{Joined, State, join};
use super::select::{Candidate, Chosen};
use super::{Failure, Landing, Progress, readiness};
use crate::flow::check::{Case, Checked, Gatekeeper, Request};
use crate::gate::policy::{FILE_NAME, MergeMethod};
use crate::harness::{Files, Part};
use crate::repo::{ObjectId, evidence, path_text};

pub(super) struct Step {
    pub fate: Fate,
    pub after: State,
}

pub(super) enum Fate {
    Lands(Box<Built>),
    /// `is_ours` if a landing is known to have brought it in, so that it may be cleaned up.
    AlreadyLanded {
        is_ours: bool,
    },
    Refused(Box<Landing>, Vec<Failure>),
    Error(anyhow::Error),
}

pub(super) struct Built {
    pub landing: Landing,
    pub case: Case,
    pub description: Option<String>,
    pub files_updated: Vec<String>,
    /// What the gate holds against it, where the policy only reports that.
    pub overruled: Vec<Failure>,
    /// The evidence ref as it was judged.
    evidence: Option<ObjectId>,
}

pub(super) struct Chain<'a> {
    /// Its tip follows the chain.
    pub keeper: Gatekeeper<'a>,
    pub start: State,
    candidates: &'a [Candidate],
    /// One for each of the first candidates. A change to the policy is the last.
    pub steps: Vec<Step>,
    pub progress: &'a dyn Fn(Progress<'_>),
}

impl<'a> Chain<'a> {
    pub fn build(
        keeper: Gatekeeper<'a>,
        files: Files,
        candidates: &'a [Candidate],
        progress: &'a dyn Fn(Progress<'_>),
    ) -> Result<Self> {
        let mut chain = Self {
            start: State {
                tip: keeper.tip,
                files,
            },
            keeper,
            candidates,
            steps: Vec::new(),
            progress,
        };
        chain.extend()?;
        Ok(chain)
    }

    pub fn before(&self, position: usize) -> &State {
        let earlier = self.steps[..position].last();
        earlier.map_or(&self.start, |step| &step.after)
    }

    pub fn end(&self) -> &State {
        self.before(self.steps.len())
    }

    pub fn each(&self) -> impl Iterator<Item = (&Candidate, &Step)> {
        self.candidates.iter().zip(&self.steps)
    }

    /// The changes that land, each with its position.
    pub fn built(&self) -> impl Iterator<Item = (usize, &Built)> {
        let steps = self.steps.iter().enumerate();
        steps.filter_map(|(position, step)| match &step.fate {
            Fate::Lands(built) => Some((position, &**built)),
            _ => None,
        })
    }

    /// Refuses the change at `position` after all, and builds those after it again.
    pub fn refuse(&mut self, position: usize, obstacle: Obstacle) -> Result<()> {
        let Some(Fate::Lands(built)) = self.steps.drain(position..).next().map(|it| it.fate) else {
            bail!("only a change that lands can be refused");
        };
        let failure = obstacle.explain(&built.landing);
        self.steps.push(Step {
            fate: Fate::Refused(Box::new(built.landing), vec![failure]),
            after: self.end().clone(),
        });
        self.extend()
    }

    /// Refuses the first change that touches one of these paths.
    pub fn avoid(&mut self, paths: &[String]) -> Result<()> {
        let mut first = None;
        for (position, _) in self.built() {
            let (old, new) = (self.before(position).tip, self.steps[position].after.tip);
            let changes = self.keeper.repo.changed_files(old, new)?;
            let touched = changes.iter().map(|it| path_text(it.path.as_bstr()));
            let touched: Vec<_> = touched.filter(|path| paths.contains(path)).collect();
            if !touched.is_empty() {
                first = Some((position, touched));
                break;
            }
        }
        let Some((position, touched)) = first else {
            bail!("the work tree has uncommitted work in {}", paths.join(", "));
        };
        self.refuse(position, Obstacle::InTheWay(touched))
    }

    /// Whether evidence has arrived since the verdicts. Checks can take long.
    pub fn is_outdated(&self) -> Result<bool> {
        for (_, built) in self.built() {
            if self.evidence_of(&built.case.evidence_key)? != built.evidence {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn evidence_of(&self, key: &str) -> Result<Option<ObjectId>> {
        self.keeper.repo.tip(&evidence::ref_name(key))
    }

    fn extend(&mut self) -> Result<()> {
        let (repo, candidates) = (self.keeper.repo, self.candidates);
        let policy = repo.leaf(self.start.tip, FILE_NAME)?;
        while let Some(candidate) = candidates.get(self.steps.len())
            && repo.leaf(self.end().tip, FILE_NAME)? == policy
        {
            let left = candidates.len() - self.steps.len();
            (self.progress)(Progress::Building {
                name: candidate.name(),
                left,
            });
            self.keeper.tip = self.end().tip;
            let step = self.attempt(candidate);
            let step = step.unwrap_or_else(|error| self.stay(Fate::Error(error)));
            self.steps.push(step);
        }
        Ok(())
    }

    fn stay(&self, fate: Fate) -> Step {
        let after = self.end().clone();
        Step { fate, after }
    }

    fn attempt(&self, candidate: &Candidate) -> Result<Step> {
        let (keeper, state) = (&self.keeper, self.end());
        let (repo, layout) = (keeper.repo, &keeper.policy.harness);
        let evidence = self.evidence_of(candidate.name())?;
        let merged_onto = self.merged_onto(candidate)?;
        let checked = self.judge(candidate, merged_onto)?;
        let landing = Landing {
            feature: candidate.feature.clone(),
            branch: candidate.branch.clone(),
            ..Landing::of(&checked)
        };
        let is_feature = landing.is_feature(&state.files);
        let by_git = matches!(candidate.chosen, Chosen::AsMergedOnto(_));
        let is_ours = landing.commit_in(repo, state.tip)?.is_some()
            || (merged_onto.is_some() && landing.is_logged(&state.files));
        if is_ours || (merged_onto.is_some() && !is_feature) {
            return Ok(self.stay(Fate::AlreadyLanded {
                is_ours: is_ours
                    || by_git
                    || evidence::was_archived(repo, candidate.name(), candidate.head)?,
            }));
        }

        let mut overruled = Failure::all(&checked);
        let only_reports = checked.judgement.report_only && candidate.chosen == Chosen::ByName;
        let mut failures = match by_git || only_reports {
            true => Vec::new(),
            false => std::mem::take(&mut overruled),
        };
        if !by_git {
            failures.splice(
                ..0,
                readiness::unready(keeper, &checked, &landing, is_feature)?,
            );
        }
        let unchanged = Joined {
            tree: repo.tree_of(state.tip)?,
            files: state.files.clone(),
        };
        let joined = if merged_onto.is_some() || !failures.is_empty() {
            unchanged
        } else {
            self.merge(candidate.head)?.unwrap_or_else(|obstacle| {
                failures.push(obstacle.explain(&landing));
                unchanged
            })
        };
        // A fault in the harness is worth knowing of while the change still waits for something else.
        let as_if_passed = Landing {
            past_gate: None,
            ..landing.clone()
        };
        let editor = if failures.is_empty() {
            &landing
        } else {
            &as_if_passed
        };
        let edit = is_feature
            .then(|| editor.edit(layout, &joined.files))
            .transpose();
        let edit = edit.unwrap_or_else(|refusal| {
            failures.push(Failure::from(&refusal));
            None
        });
        if !failures.is_empty() {
            failures.sort_by_key(|failure| std::cmp::Reverse(failure.effect));
            return Ok(self.stay(Fate::Refused(Box::new(landing), failures)));
        }

        let tip = self.commit(&landing, merged_onto.is_some(), joined.tree, edit.as_ref())?;
        let (files, description) = match edit {
            Some(edit) => (edit.files, edit.description),
            None => (joined.files.clone(), None),
        };
        let updated =
            Part::paths(layout).filter(|(part, _)| files.get(*part) != joined.files.get(*part));
        let built = Built {
            files_updated: updated.map(|(_, path)| path.to_owned()).collect(),
            case: checked.case,
            landing,
            description,
            overruled,
            evidence,
        };
        Ok(Step {
            fate: Fate::Lands(Box::new(built)),
            after: State { tip, files },
        })
    }

    /// For a change whose code the base has already: where the base stood before it.
    fn merged_onto(&self, candidate: &Candidate) -> Result<Option<ObjectId>> {
        let (repo, tip, head) = (self.keeper.repo, self.keeper.tip, candidate.head);
        if let Chosen::AsMergedOnto(onto) = candidate.chosen {
            return Ok(Some(onto));
        } else if !repo.is_ancestor(head, tip)? {
            return Ok(None);
        }
        for commit in repo.commits_beyond(tip, &[head])? {
            if let [first, merged @ ..] = &repo.commit_info(commit)?.parents[..]
                && merged.contains(&head)
                && candidate.branch.is_some()
            {
                return Ok(Some(*first));
            }
        }
        Ok(Some(tip))
    }

    fn judge(&self, candidate: &Candidate, merged_onto: Option<ObjectId>) -> Result<Checked> {
        let keeper = &self.keeper;
        let request = Request {
            id: Some(candidate.id.clone()),
            ..Request::new(candidate.name(), candidate.head)
        };
        match merged_onto.filter(|onto| *onto != keeper.tip) {
            Some(onto) => Gatekeeper::at(keeper.repo, &keeper.base, onto)?.judge(request),
            None => keeper.judge(request),
        }
    }

    fn merge(&self, head: ObjectId) -> Result<Result<Joined, Obstacle>> {
        let Gatekeeper {
            repo, policy, tip, ..
        } = &self.keeper;
        match policy.merge.method {
            MergeMethod::Rebase => bail!(
                "the policy's merge method is `rebase`, which only a forge does: run `countersign propose`, \
                 or set `method` to `merge`, `squash` or `fast-forward`"
            ),
            MergeMethod::FastForward if !repo.is_ancestor(*tip, head)? => Ok(Err(Obstacle::Behind)),
            _ => join(repo, &policy.harness, self.end(), head),
        }
    }

    /// Commits the merged `tree` and the harness update. Returns the new tip.
    fn commit(
        &self,
        landing: &Landing,
        is_merged: bool,
        tree: ObjectId,
        edit: Option<&Edit>,
    ) -> Result<ObjectId> {
        let Gatekeeper {
            repo, policy, tip, ..
        } = &self.keeper;
        let (layout, tip) = (&policy.harness, *tip);
        let completed = match edit {
            Some(edit) => tree_with(repo, layout, tree, &edit.files, landing.folder(layout))?,
            None => tree,
        };
        let subject = edit.map_or(format!("Land {}", landing.name()), |edit| {
            edit.subject.clone()
        });
        let conclude = |parents: &[ObjectId], subject: &str| {
            repo.commit_as_configured(completed, parents, &landing.last_message(subject))
        };
        let merged = match policy.merge.method {
            _ if is_merged => tip,
            // One commit, so that a server can judge the head that it names against its parent.
            MergeMethod::Squash => return conclude(&[tip], &subject),
            MergeMethod::FastForward => landing.head,
            _ if completed == tree => {
                return conclude(&[tip, landing.head], &landing.merge_subject());
            }
            _ => repo.commit_as_configured(tree, &[tip, landing.head], &landing.merge_message())?,
        };
        if completed == tree {
            Ok(merged)
        } else {
            conclude(&[merged], &subject)
        }
    }
}
