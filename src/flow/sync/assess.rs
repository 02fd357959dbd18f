//! One open pull request's verdict, from the same gatekeeper that `check` uses.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow};

use super::facts::{self, History};
use super::{Look, Run, cache, deliver, ends_the_run, memory, plan};
use crate::flow::check::{Checked, Gatekeeper, Request};
use crate::flow::land::Landing;
use crate::forge::{Pull, Remote, SignalState};
use crate::gate::{Code, Judgement, Policy};
use crate::report::{self, MARKER, defuse};

const LONGEST_ERROR: usize = 2000;

/// One for each base branch, or the reason why that branch has none.
#[derive(Default)]
pub struct Gatekeepers<'r>(HashMap<String, Result<(Gatekeeper<'r>, Rc<Policy>), String>>);

impl<'r> Gatekeepers<'r> {
    pub(super) fn of(
        &mut self,
        look: &'r Look,
        base: &str,
    ) -> Result<&(Gatekeeper<'r>, Rc<Policy>)> {
        let known = match self.0.entry(base.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let tip = look.repo.branch_tip(base)?;
                let tip = tip.with_context(|| format!("its base branch {base} is gone"))?;
                let with_policy = |keeper: Gatekeeper<'r>| {
                    let policy = Rc::new(keeper.policy.clone());
                    (keeper, policy)
                };
                let keeper = Gatekeeper::at(&look.repo, base, tip).map(with_policy);
                unknown.insert(keeper.map_err(|error| format!("{error:#}")))
            }
        };
        known.as_ref().map_err(|why| anyhow!("{why}"))
    }
}

pub enum Outcome {
    Judged(Box<Checked>, Rc<Policy>),
    /// Our follow-up pull request, holding exactly the harness update that is due.
    HarnessUpdate {
        policy: Rc<Policy>,
        message: String,
    },
    Error(String),
}

impl Outcome {
    pub fn headline(&self) -> String {
        match self {
            Self::Judged(checked, _) => report::headline(&checked.judgement),
            Self::HarnessUpdate { .. } => "Pass: exactly the harness update that is due".into(),
            Self::Error(error) => format!("Could not be judged: {}", defuse::line(error)),
        }
    }
}

pub struct Assessment<'a> {
    pub pull: &'a Pull,
    pub outcome: Outcome,
    /// What earlier runs left on the forge.
    pub remembered: BTreeSet<String>,
}

impl Assessment<'_> {
    pub fn judgement(&self) -> Option<&Judgement> {
        match &self.outcome {
            Outcome::Judged(checked, _) => Some(&checked.judgement),
            _ => None,
        }
    }

    pub fn policy(&self) -> Option<&Policy> {
        match &self.outcome {
            Outcome::Judged(_, policy) | Outcome::HarnessUpdate { policy, .. } => Some(policy),
            Outcome::Error(_) => None,
        }
    }

    pub fn state(&self) -> SignalState {
        match &self.outcome {
            Outcome::Judged(checked, _) => plan::state_of(&checked.judgement),
            Outcome::HarnessUpdate { .. } => SignalState::Success,
            Outcome::Error(_) => SignalState::Error,
        }
    }

    pub fn may_merge(&self) -> bool {
        match &self.outcome {
            Outcome::Judged(checked, policy) => plan::may_merge(&checked.judgement, policy),
            Outcome::HarnessUpdate { policy, .. } => policy.merge.auto && !policy.gate.report_only,
            Outcome::Error(_) => false,
        }
    }

    pub fn headline(&self) -> String {
        self.outcome.headline()
    }

    /// What later runs must not forget. An error forgets nothing.
    pub fn remember(&self) -> &BTreeSet<String> {
        let judged = self.judgement().map(|judgement| &judgement.remember);
        judged.unwrap_or(&self.remembered)
    }

    pub fn deserves_a_comment(&self) -> bool {
        self.judgement()
            .is_none_or(|judgement| !judgement.verdict.has(Code::NotGated))
    }

    /// The comment. `run` is the workflow run whose summary holds the whole review.
    pub fn text(&self, remote: &Remote, run: Option<u64>) -> String {
        match &self.outcome {
            Outcome::Judged(checked, _) => {
                let mut links = remote.links.clone();
                links.full_review = run.map(|run| format!("{}/actions/runs/{run}", remote.web));
                report::comment(&checked.judgement, &links)
            }
            Outcome::HarnessUpdate { .. } => format!("{MARKER}\n### {}\n", self.headline()),
            Outcome::Error(error) => format!(
                "{MARKER}\n### Could not be judged\n\n{}\n\nThis is not a pass. \
                 Countersign tries again on every run.\n",
                defuse::markdown_block(&memory::shorten(error, LONGEST_ERROR))
            ),
        }
    }

    /// It takes the place of the branch's own commit messages, which could hold our trailer.
    pub fn merge_message(&self) -> String {
        let head = &self.pull.outline.head;
        let remarks = match &self.outcome {
            Outcome::Judged(checked, _) => Landing::of(checked).remarks(),
            Outcome::HarnessUpdate { message, .. } => return message.clone(),
            Outcome::Error(_) => String::new(),
        };
        format!("Countersign passed {head}.\n{remarks}")
    }
}

impl Run<'_> {
    /// `None` when it is left to the next try. What cannot be judged is reported as an error.
    pub(super) fn assess<'a>(
        &mut self,
        look: &'a Look,
        gatekeepers: &mut Gatekeepers<'a>,
        pull: &'a Pull,
        merging: bool,
    ) -> Result<Option<Assessment<'a>>> {
        let mut history = History::default();
        let judged = gatekeepers.of(look, &pull.outline.base);
        let outcome = judged.and_then(|(keeper, policy)| {
            if deliver::is_follow_up(&pull.outline) {
                let message = look.harness_updates.get(&pull.outline.number).context(
                    "this branch is for harness updates, and it does not hold the one that is due",
                )?;
                let (policy, message) = (policy.clone(), message.clone());
                return Ok(Outcome::HarnessUpdate { policy, message });
            }
            let checked = self.judge(look, keeper, pull, merging, &mut history)?;
            Ok(Outcome::Judged(Box::new(checked), policy.clone()))
        });
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) if ends_the_run(&error) => return Err(error),
            Err(error) if self.will_retry(&error) => return Ok(None),
            Err(error) => Outcome::Error(format!("{error:#}")),
        };
        Ok(Some(Assessment {
            pull,
            outcome,
            remembered: facts::remembered(pull, &history),
        }))
    }

    /// The history of our signals costs requests and can only make a verdict stricter, so it is
    /// read when a pass is about to be shown for the first time, or is `decisive`.
    pub(super) fn judge(
        &mut self,
        look: &Look,
        keeper: &Gatekeeper<'_>,
        pull: &Pull,
        decisive: bool,
        history: &mut History,
    ) -> Result<Checked> {
        let outline = &pull.outline;
        let head = cache::head_of(&look.repo, outline)?;
        let writers = self.writers(pull)?;
        let judge = |history: &History| {
            let repository = &look.view.repository;
            keeper.judge(Request {
                forge: Some(facts::gather(
                    repository,
                    pull,
                    &keeper.policy,
                    &writers,
                    history,
                )),
                extra: history.archived.clone(),
                ..Request::new(&outline.branch, head)
            })
        };
        let on_head = || match pull.signal.is_some() || outline.has_our_status {
            true => self.forge.signals(&outline.head),
            false => Ok(Vec::new()),
        };
        let dates_a_waiver = facts::has_bare_waiver(pull, &writers);
        if dates_a_waiver {
            history.on_head = on_head()?;
        }
        let checked = judge(history)?;
        let is_green = |state| state == SignalState::Success;
        let is_gated = !checked.judgement.verdict.has(Code::NotGated);
        let was_green =
            facts::signal_of_this_turn(pull, is_gated).is_some_and(|it| is_green(it.state));
        if !is_green(plan::state_of(&checked.judgement)) || was_green && !decisive {
            return Ok(checked);
        }
        let known = facts::remembered(pull, history);
        if !dates_a_waiver {
            history.on_head = on_head()?;
        }
        history.earlier = self.forge.earlier_descriptions(outline.number)?;
        if facts::remembered(pull, history) == known {
            return Ok(checked);
        }
        judge(history)
    }

    fn writers(&mut self, pull: &Pull) -> Result<BTreeSet<String>> {
        let mut writers = BTreeSet::new();
        for login in facts::speakers(pull) {
            let can_write = match self.access.entry(login.to_owned()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => *unknown.insert(self.forge.can_write(login)?),
            };
            if can_write {
                writers.insert(login.to_owned());
            }
        }
        Ok(writers)
    }
}
