//! One run of `land`: recover, select, build, check, deliver, and tell.

use anyhow::{Context, Result, bail};

use super::chain::{Chain, Fate};
use super::checks::Checker;
use super::cleanup::{self, Chore, Cleanup};
use super::desk::{Desk, Rewrite};
use super::follow_up::{self, Call, Failures};
use super::journal::{self, Delivery, Finished, Hold, Journal};
use super::lock::Lock;
use super::select::{Candidate, Chosen, select};
use super::{Entry, Failure, Landing, Merge, Outcome, Summary, Wanted};
use crate::flow::attach;
use crate::flow::check::Gatekeeper;
use crate::gate::Origin;
use crate::gate::policy::EventsPolicy;
use crate::harness::log::{self, Kind, Line};
use crate::repo::{Repo, WorkTree};

/// How often in a row someone else may move the base between our reading and our moving it.
const ATTEMPTS: usize = 50;

#[derive(Default)]
pub struct Options {
    pub dry_run: bool,
    /// Leave the subagent's branch, folder and work tree.
    pub keep: bool,
}

pub enum Progress<'a> {
    /// For another landing to end.
    Waiting,
    /// `left` counts this change too.
    Building {
        name: &'a str,
        left: usize,
    },
    Checking {
        command: &'a str,
    },
}

pub fn land(
    repo: &Repo,
    base: &str,
    wanted: &Wanted,
    options: &Options,
    progress: &dyn Fn(Progress<'_>),
) -> Result<Summary> {
    let lock = (!options.dry_run)
        .then(|| Lock::take(repo, progress))
        .transpose()?;
    let mut run = Run {
        base,
        keep: options.keep,
        lock: lock.as_ref(),
        progress,
        summary: Summary {
            base: base.to_owned(),
            dry_run: options.dry_run,
            ..Summary::default()
        },
    };
    let home = home_elsewhere(repo, base)?;
    let repo = &home.as_ref().unwrap_or(repo).buffered();
    let ended = run.all(repo, wanted);
    let mut summary = run.summary;
    summary.warnings.dedup();
    let Some(lock) = lock else {
        return ended.map(|()| summary);
    };
    ended.and(journal::close(lock))?;
    summary.warnings.extend(follow_up::make_calls(repo)?);
    Ok(summary)
}

/// The repository as seen from the work tree that holds the harness, if that is not `repo`'s own.
fn home_elsewhere(repo: &Repo, base: &str) -> Result<Option<Repo>> {
    if repo.work_dir().is_some() && repo.current_branch()?.as_deref() == Some(base) {
        return Ok(None);
    }
    let trees = repo.work_trees()?;
    let home = WorkTree::home(&trees, base);
    home.map(|tree| Repo::open(&tree.path)).transpose()
}

/// Completes what a plain `git merge` has brought in. The branches are the user's to remove.
pub fn after_merge(repo: &Repo, base: &str, merges: Vec<Merge>) -> Result<Summary> {
    let options = Options {
        keep: true,
        ..Options::default()
    };
    land(repo, base, &Wanted::Merged(merges), &options, &|_| {})
}

struct Run<'a> {
    base: &'a str,
    keep: bool,
    /// `None` in a dry run.
    lock: Option<&'a Lock>,
    progress: &'a dyn Fn(Progress<'_>),
    summary: Summary,
}

impl Run<'_> {
    fn keeper<'r>(&self, repo: &'r Repo) -> Result<Gatekeeper<'r>> {
        let base = self.base;
        let missing = || {
            format!(
                "there is no local branch {base} to land on: create it, or name another with --base"
            )
        };
        Gatekeeper::at(repo, base, repo.branch_tip(base)?.with_context(missing)?)
    }

    fn all(&mut self, repo: &Repo, wanted: &Wanted) -> Result<()> {
        if let Some(lock) = self.lock {
            self.summary.warnings = journal::recover(repo, lock)?;
        }
        let mut keeper = self.keeper(repo)?;
        let mut desk = Desk::read(&keeper)?;
        if let Some(lock) = self.lock {
            let cleanup = cleanup::retry(&keeper, lock)?;
            if !cleanup.states.is_empty() {
                self.warn_of(&desk, &cleanup);
                keeper = self.keeper(repo)?;
                desk = Desk::read(&keeper)?;
            }
        }
        let (candidates, settled) = select(&keeper, &desk.files, wanted)?;
        self.summary.changes = settled;
        let (mut rest, mut attempts) = (&candidates[..], 1);
        let mut hold = None;
        loop {
            let has_checks = !keeper.policy.checks.commands.is_empty();
            match self.round(keeper, &desk, rest, hold.take())? {
                Some(taken) if taken == rest.len() => return Ok(()),
                Some(taken) => rest = &rest[taken..],
                None if attempts == ATTEMPTS => bail!("{} keeps changing: try again", self.base),
                None => attempts += 1,
            }
            // Someone who commits faster than we build has to wait for us, though never for checks.
            if let Some(lock) = self.lock
                && attempts > 1
                && desk.is_checked_out
                && !has_checks
            {
                hold = Some(Hold::take(repo, lock)?);
            }
            keeper = self.keeper(repo)?;
            desk = Desk::read(&keeper)?;
        }
    }

    /// Moves the base once. Returns how many of the candidates that dealt with; `None` if overtaken.
    fn round(
        &mut self,
        keeper: Gatekeeper<'_>,
        desk: &Desk<'_>,
        candidates: &[Candidate],
        mut hold: Option<Hold>,
    ) -> Result<Option<usize>> {
        let repo = keeper.repo;
        // Git calls its hooks before it has tidied up after its own merge.
        let by_git = candidates
            .iter()
            .any(|it| matches!(it.chosen, Chosen::AsMergedOnto(_)));
        let has_checks = !by_git && !keeper.policy.checks.commands.is_empty();
        let mut chain = Chain::build(keeper, desk.files.clone(), candidates, self.progress)?;
        let mut checker = Checker::default();
        let finished = loop {
            let rewrites = desk.rewrites(chain.end().tip, &chain.end().files)?;
            let journal = self.journal(&chain, desk, &rewrites);
            if journal.chores.is_empty() {
                break Finished::default();
            }
            if !by_git && let Some(operation) = repo.operation_on(self.base)? {
                bail!(
                    "a {operation} is under way on {}: finish or abort it first",
                    self.base
                );
            }
            let is_worth_asking = has_checks || self.lock.is_none();
            let obstacles = if is_worth_asking {
                journal.obstacles(repo)?
            } else {
                Vec::new()
            };
            if !obstacles.is_empty() {
                chain.avoid(&obstacles)?;
                continue;
            }
            let Some(lock) = self.lock else {
                let untested = "The policy's checks have not been run on the merged result.";
                let warnings = has_checks
                    .then(|| untested.to_owned())
                    .into_iter()
                    .collect();
                break Finished {
                    warnings,
                    ..Finished::default()
                };
            };
            if has_checks && !checker.accepts(&mut chain)? {
                continue;
            } else if chain.is_outdated()? {
                return Ok(None);
            }
            match journal.deliver(repo, lock, &mut hold, &rewrites, || keep_evidence(&chain))? {
                Delivery::Done(finished) => break finished,
                Delivery::Overtaken => return Ok(None),
                Delivery::Obstructed(paths) => {
                    hold = hold.filter(|_| !has_checks);
                    chain.avoid(&paths)?;
                }
            }
        };
        drop(hold);
        self.tell(&chain, desk, finished);
        Ok(Some(chain.steps.len()))
    }

    fn journal(&self, chain: &Chain<'_>, desk: &Desk<'_>, rewrites: &[Rewrite]) -> Journal {
        let mut journal = Journal::new(self.base, chain.start.tip, chain.end().tip, desk, rewrites);
        let mut events = Vec::new();
        for (candidate, step) in chain.each() {
            let is_spared = match &step.fate {
                Fate::Lands(built) => {
                    let landing = &built.landing;
                    events.push(landing.closing_event(step.after.tip, built.description.clone()));
                    !landing.is_gated || landing.past_gate.is_some()
                }
                Fate::AlreadyLanded { is_ours: true } => {
                    let Gatekeeper { policy, active, .. } = &chain.keeper;
                    let is_a_subagents = policy.gates_name(candidate.name())
                        || log::completes(&step.after.files, &candidate.id);
                    !is_a_subagents
                        || active.contains(&candidate.id)
                        || candidate.chosen == Chosen::AsOpen
                }
                _ => continue,
            };
            journal
                .chores
                .push(Chore::new(&chain.keeper, candidate, self.keep || is_spared));
        }
        journal.calls = Call::all(&chain.keeper.policy.events, events);
        journal
    }

    fn tell(&mut self, chain: &Chain<'_>, desk: &Desk<'_>, finished: Finished) {
        self.summary.warnings.extend(finished.warnings);
        self.warn_of(desk, &finished.cleanup);
        let files = &chain.end().files;
        self.summary.active_subagents = files.state.is_some().then(|| files.active());
        for (candidate, step) in chain.each() {
            let entry = |outcome, reasons| {
                let mut states = finished.cleanup.states.iter();
                Entry {
                    head: Some(candidate.head.to_string()),
                    cleanup: states
                        .find(|(name, _)| name == candidate.name())
                        .map(|(_, it)| *it),
                    ..Entry::new(&candidate.id, candidate.branch.as_deref(), outcome, reasons)
                }
            };
            let entry = match &step.fate {
                Fate::Lands(built) => Entry {
                    commit: self.lock.map(|_| step.after.tip.to_string()),
                    description: built.description.clone(),
                    files_updated: built.files_updated.clone(),
                    ..entry(
                        self.lock.map_or(Outcome::WouldLand, |_| Outcome::Landed),
                        built.overruled.clone(),
                    )
                },
                Fate::AlreadyLanded { .. } => entry(Outcome::AlreadyLanded, Vec::new()),
                Fate::Error(error) => entry(Outcome::Error, vec![Failure::from(error)]),
                Fate::Refused(landing, failures) => {
                    let Gatekeeper { repo, policy, .. } = &chain.keeper;
                    if self.lock.is_some() {
                        self.warn_if(record(repo, &policy.events, desk, landing, failures));
                    }
                    entry(Outcome::Refused, failures.clone())
                }
            };
            self.summary.changes.push(entry);
        }
    }

    fn warn_of(&mut self, desk: &Desk<'_>, cleanup: &Cleanup) {
        for (chore, cause) in &cleanup.failed {
            let (id, head) = (&chore.id, &chore.head);
            self.summary.warnings.push(format!(
                "CLEANUP_FAILED for {id}: {cause}. The next run tries again."
            ));
            let kind = Kind::Warning("CLEANUP_FAILED");
            self.warn_if(desk.log(Line {
                kind,
                id,
                head,
                details: cause,
            }));
        }
    }

    /// What has landed has landed, even if it cannot all be written down.
    fn warn_if(&mut self, result: Result<()>) {
        self.summary
            .warnings
            .extend(result.err().map(|error| format!("{error:#}")));
    }
}

/// The subagent's folder is about to go, and its evidence should travel with the rest.
fn keep_evidence(chain: &Chain<'_>) -> Result<()> {
    for (_, built) in chain.built() {
        attach::keep(chain.keeper.repo, &built.case, |item| {
            item.origin == Origin::Author
        })?;
    }
    Ok(())
}

/// Logs a refusal and has the policy's commands told, once for each head and code.
fn record(
    repo: &Repo,
    policy: &EventsPolicy,
    desk: &Desk<'_>,
    landing: &Landing,
    failures: &[Failure],
) -> Result<()> {
    let (id, head) = (&landing.id, &landing.head.to_string());
    let mut errors = failures.iter().filter(|it| it.is_error).peekable();
    let Some(&worst) = errors.peek() else {
        return Ok(());
    };
    for error in errors {
        let (kind, details) = (Kind::Error(&error.code), &error.details());
        desk.log(Line {
            kind,
            id,
            head,
            details,
        })?;
    }
    let mut earlier = Failures::of(repo, id)?;
    if let Some(count) = earlier.add(head, &worst.code) {
        follow_up::enqueue(repo, &Call::all(policy, worst.events(landing, count)))?;
        earlier.save()?;
    }
    Ok(())
}
