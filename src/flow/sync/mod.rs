//! Reads a forge's present state and makes the comments, statuses, merges and harness match it.
//!
//! Nothing here depends on which event led to a run, and every step is safe to repeat. That is
//! also how a write with no answer is retried: the run starts over, by reading.

mod archive;
mod assess;
mod cache;
mod deliver;
mod facts;
mod memory;
mod merge;
mod merged;
mod missing;
mod notify;
mod overtaken;
mod plan;
mod publish;
mod records;
mod settle;
mod stacks;
mod summary;

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use jiff::Timestamp;

pub use cache::{Cache, ORIGIN, git_env};
pub use summary::{Did, EvidenceRef, PullSummary, Summary};

use self::publish::Standing;
use crate::forge::{Failure, Forge, Outline, Postponed, Pull, PullState, Remote, Scope, View};
use crate::gate::Item;
use crate::repo::Repo;

const TRIES: usize = 3;

#[derive(Debug, Default)]
pub struct Options {
    pub scope: Scope,
    /// Judge, and write nothing.
    pub dry_run: bool,
    /// In a sweep, open a pull request for each subagent branch that has none.
    pub open_missing: bool,
    /// Somebody asked for this run, so a merge that was refused is tried again.
    pub insist: bool,
    /// When Countersign was installed, if the caller knows. Earlier merges are left alone.
    pub installed_at: Option<Timestamp>,
    /// Records to attach first, each to the pull request of the branch that it names.
    pub records: Vec<Item>,
    /// The pull request that gets those of `records` that name no branch.
    pub records_for: Option<u64>,
    /// The workflow run whose summary will hold the whole review.
    pub workflow_run: Option<u64>,
    pub keep_judgements: bool,
}

/// An error in the summary concerns one pull request or one step; the rest was done.
pub fn run(forge: &dyn Forge, cache: &Cache, options: &Options) -> Result<Summary> {
    let (summary, ending) = attempt(forge, cache, options);
    ending.map(|()| summary)
}

/// As `run`, but one that breaks off halfway still gives its summary, with the error in it: no
/// later run would tell of its merges and events.
pub fn run_and_report(forge: &dyn Forge, cache: &Cache, options: &Options) -> Result<Summary> {
    let (mut summary, ending) = attempt(forge, cache, options);
    match ending {
        Err(error) if summary.pulls.is_empty() && summary.events.is_empty() => return Err(error),
        Err(error) => summary.errors.push(format!("the run broke off: {error:#}")),
        Ok(()) => {}
    }
    Ok(summary)
}

/// What was done, and any error that ended the run.
pub fn attempt(forge: &dyn Forge, cache: &Cache, options: &Options) -> (Summary, Result<()>) {
    let mut run = Run {
        forge,
        cache,
        options,
        summary: Summary::default(),
        access: HashMap::new(),
        closed: Vec::new(),
        unattached: options.records.iter().enumerate().collect(),
        tries_left: TRIES,
        again: false,
    };
    loop {
        run.tries_left -= 1;
        run.again = false;
        run.summary.errors.clear();
        match run.once() {
            Err(error) if !run.will_retry(&error) => return (run.summary, Err(error)),
            _ if run.again => {}
            _ => return (run.summary, Ok(())),
        }
    }
}

struct Run<'a> {
    forge: &'a dyn Forge,
    cache: &'a Cache,
    options: &'a Options,
    summary: Summary,
    /// Who can write, of those who were looked up.
    access: HashMap<String, bool>,
    /// The merged pull requests whose last event is in the summary.
    closed: Vec<u64>,
    /// Each record is attached once, since a later look may find its pull request merged.
    unattached: BTreeMap<usize, &'a Item>,
    tries_left: usize,
    again: bool,
}

/// The forge and its repository at one moment.
struct Look {
    view: View,
    repo: Repo,
    remote: Remote,
    /// By number, the follow-up pull requests that hold exactly the harness update that is due.
    /// Each comes with the update's commit message.
    harness_updates: HashMap<u64, String>,
}

/// One look, with every open pull request in it reported on.
struct Pass {
    look: Look,
    standings: BTreeMap<u64, Standing>,
}

impl Run<'_> {
    fn once(&mut self) -> Result<()> {
        let pass = self.pass(self.options.scope, None)?;
        // A record that could not be attached might have stopped a merge.
        if self.options.dry_run || !self.unattached.is_empty() {
            return Ok(());
        }
        self.merge_what_is_ready(pass)
    }

    /// `merging` is a pull request whose verdict is about to be acted on.
    fn pass(&mut self, scope: Scope, merging: Option<u64>) -> Result<Pass> {
        let mut look = self.look(scope)?;
        if self.options.dry_run {
            self.settle(&mut look)?;
        } else {
            let mut opening = self.options.open_missing && scope == Scope::All;
            // One change can call for the next: a follow-up branch, then its pull request.
            for _ in 0..TRIES {
                let closed = self.close_echoes(&look);
                let closed =
                    self.survive(closed, || "close a second pull request".into())? == Some(true);
                let settled = self.settle(&mut look)?;
                let opened = std::mem::take(&mut opening) && self.open_missing(&look)?;
                if !(closed || settled || opened) {
                    break;
                }
                look = self.look(Scope::All)?;
            }
            self.attach_given(&look)?;
            self.tidy_ended(&look)?;
        }
        let standings = self.publish_all(&look, merging)?;
        let mut pass = Pass { look, standings };
        if scope == Scope::All {
            self.keep_holding(&mut pass);
        }
        Ok(pass)
    }

    fn look(&mut self, scope: Scope) -> Result<Look> {
        let mut view = self.forge.read(scope)?;
        if scope != Scope::All
            && view
                .pulls
                .iter()
                .any(|pull| plan::involves_others(pull, &view))
        {
            view = self.forge.read(Scope::All)?;
        }
        let remote = self.forge.remote()?;
        let outlines = view.pulls.iter().map(|pull| &pull.outline);
        let open = outlines.filter(|pull| pull.state == PullState::Open);
        let fetched = self.cache.fetch(&remote, open.clone()).and_then(|repo| {
            cache::prefetch(&repo, &view.default_branch, open)?;
            Ok(repo)
        });
        match fetched {
            Ok(repo) => Ok(Look {
                view,
                repo,
                remote,
                harness_updates: HashMap::new(),
            }),
            Err(error) => {
                if self.tries_left == 0 {
                    self.withdraw_passes(&view, &remote, &error)?;
                }
                Err(error)
            }
        }
    }

    /// A pull request that the look may have only in outline.
    fn read_in_full(&self, look: &Look, number: u64) -> Result<Pull> {
        match (look.view.pulls.iter()).find(|pull| pull.outline.number == number) {
            Some(pull) => Ok(pull.clone()),
            None => (self.forge.read(Scope::Pull(number))?.pulls.pop())
                .context("the forge no longer has it"),
        }
    }

    /// Whether the run will start over because of this error.
    fn will_retry(&mut self, error: &anyhow::Error) -> bool {
        let retry = self.tries_left > 0 && matches!(Failure::of(error), Some(Failure::Unsure(_)));
        self.again |= retry;
        retry
    }

    /// Lets the run go on after a step has failed, unless no request would get through.
    fn survive<T>(&mut self, step: Result<T>, what: impl FnOnce() -> String) -> Result<Option<T>> {
        match step {
            Ok(value) => Ok(Some(value)),
            Err(error) if ends_the_run(&error) => Err(error),
            Err(error) => {
                if let Some(Postponed(wait)) = error.downcast_ref() {
                    self.summary.postponed = Some(*wait);
                    return Ok(None);
                }
                self.will_retry(&error);
                let error = format!("cannot {}: {error:#}", what());
                if !self.summary.errors.contains(&error) {
                    self.summary.errors.push(error);
                }
                Ok(None)
            }
        }
    }

    fn entry(&mut self, remote: &Remote, pull: &Outline) -> &mut PullSummary {
        let entry = self.summary.pulls.entry(pull.number).or_default();
        entry.number = pull.number;
        entry.url = remote.pull_url(pull.number);
        entry.branch.clone_from(&pull.branch);
        entry.head.clone_from(&pull.head);
        entry.base.clone_from(&pull.base);
        entry
    }

    fn did(&mut self, remote: &Remote, pull: &Outline, did: Did) {
        let entry = self.entry(remote, pull);
        if !entry.did.contains(&did) {
            entry.did.push(did);
        }
    }

    fn note(&mut self, note: String) {
        if !self.summary.notes.contains(&note) {
            self.summary.notes.push(note);
        }
    }
}

fn ends_the_run(error: &anyhow::Error) -> bool {
    matches!(
        Failure::of(error),
        Some(Failure::RateLimited(_) | Failure::Refused { status: 401, .. })
    )
}
