//! The work that waits for one repository.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::{Job, Outcome};
use crate::app::Subject;
use crate::flow::sync::EvidenceRef;
use crate::forge::Scope;
use crate::repo::ObjectId;

/// One push makes several deliveries. A run waits for this much silence, but not for ever.
pub const QUIET: Duration = Duration::from_millis(150);
pub const LONGEST_GATHERING: Duration = Duration::from_secs(2);
/// For more subjects than this, one sweep costs less than a run for each.
pub const MOST_SUBJECTS: usize = 5;
const MOST_STRAYS: usize = 32;
/// The pauses after failures in a row. After the last, it is left to deliveries and sweeps.
pub const RETRIES: [Duration; 5] = [
    Duration::from_secs(1),
    Duration::from_secs(3),
    Duration::from_secs(10),
    Duration::from_secs(45),
    Duration::from_secs(180),
];

/// Enough to tell which pull request a commit or a branch belongs to. It may be out of date.
#[derive(Debug, Clone)]
pub struct OpenPull {
    pub number: u64,
    pub head: String,
    pub branch: String,
    pub base: String,
    pub evidence: Option<EvidenceRef>,
}

/// Subjects, each with whether a person asked for it.
#[derive(Default)]
struct Wanted(BTreeMap<Subject, bool>);

impl Wanted {
    fn add(&mut self, subject: Subject, insist: bool) {
        *self.0.entry(subject).or_default() |= insist;
        let plain = self.0.values().filter(|insist| !**insist).count();
        if plain > MOST_SUBJECTS || self.0.contains_key(&Subject::Everything) {
            self.drop_what_a_sweep_covers();
            self.0.insert(Subject::Everything, false);
        }
    }

    /// A sweep never insists, since that would be on every pull request.
    fn drop_what_a_sweep_covers(&mut self) {
        self.0.retain(|_, insist| *insist);
    }
}

#[derive(Default)]
pub struct Lane {
    pub turn: u64,
    running: bool,
    wanted: Wanted,
    /// When the first of `wanted` came, and when to start on them.
    gathering: Option<(Instant, Instant)>,
    /// There is more to do than a routine sweep.
    awaited: bool,
    failed: Wanted,
    retry_at: Option<Instant>,
    failures: usize,
    open: Vec<OpenPull>,
    /// The latest commits that were swept for, as no known pull request had them. Without this,
    /// every job that starts or ends on the base branch would cost a sweep.
    strays: VecDeque<Subject>,
}

impl Lane {
    pub fn hear(&mut self, subject: Subject, insist: bool, now: Instant) {
        // A run under way may be about to learn whose head it is.
        let is_stray = !self.running && self.strays.contains(&subject);
        if is_stray && !insist && self.pulls_of(&subject).is_empty() {
            return;
        }
        self.wanted.add(subject, insist);
        self.awaited = true;
        let first = self.gathering.map_or(now, |(first, _)| first);
        self.gathering = Some((first, (now + QUIET).min(first + LONGEST_GATHERING)));
    }

    pub fn sweep(&mut self, now: Instant) {
        self.wanted.add(Subject::Everything, false);
        self.gathering.get_or_insert((now, now));
    }

    /// The head of any gated pull request, unless a run is about to read the evidence anyway.
    pub fn watched_head(&self) -> Option<&str> {
        let gated = self.open.iter().find(|pull| pull.evidence.is_some())?;
        (!self.running && self.gathering.is_none()).then_some(&gated.head)
    }

    /// The pull requests whose evidence has moved since it was last seen.
    pub fn see_evidence(&mut self, tips: &BTreeMap<String, ObjectId>) -> Vec<u64> {
        let moved = |pull: &mut OpenPull| {
            let seen = pull.evidence.as_mut()?;
            let tip = tips.get(&seen.name).copied();
            (std::mem::replace(&mut seen.tip, tip) != tip).then_some(pull.number)
        };
        self.open.iter_mut().filter_map(moved).collect()
    }

    pub fn is_idle(&self) -> bool {
        !self.running && self.gathering.is_none() && self.retry_at.is_none()
    }

    pub fn is_routine(&self) -> bool {
        !self.awaited
    }

    pub fn ready_at(&self) -> Option<Instant> {
        let due = self.gathering.map(|(_, due)| due);
        due.into_iter()
            .chain(self.retry_at)
            .min()
            .filter(|_| !self.running)
    }

    pub fn start(&mut self, now: Instant) -> (Scope, bool) {
        let mut subjects = std::mem::take(&mut self.wanted.0)
            .into_iter()
            .collect::<Vec<_>>();
        if self.retry_at.take_if(|at| *at <= now).is_some() {
            subjects.extend(std::mem::take(&mut self.failed.0));
        }
        for (subject, insist) in subjects {
            // What is not known stays as it is: an earlier run may tell, or else a sweep covers it.
            let pulls = self.pulls_of(&subject);
            for subject in if pulls.is_empty() {
                vec![subject]
            } else {
                pulls
            } {
                self.wanted.add(subject, insist);
            }
        }
        let started = match self.wanted.0.pop_first() {
            Some((Subject::Pull(number), insist)) => (Scope::Pull(number), insist),
            first => {
                if let Some((commit @ Subject::Commit(_), _)) = first {
                    self.strays.push_front(commit);
                    self.strays.truncate(MOST_STRAYS);
                }
                self.wanted.drop_what_a_sweep_covers();
                (Scope::All, false)
            }
        };
        self.running = true;
        if self.wanted.0.is_empty() {
            (self.gathering, self.awaited) = (None, false);
        } else {
            self.gathering.get_or_insert((now, now));
        }
        started
    }

    fn pulls_of(&self, subject: &Subject) -> Vec<Subject> {
        let is_base = |branch: &str| self.open.iter().any(|pull| pull.base == branch);
        let is_meant = |pull: &&OpenPull| match subject {
            Subject::Commit(commit) => pull.head == *commit,
            Subject::Branch(branch) => pull.branch == *branch && !is_base(branch),
            Subject::Everything | Subject::Pull(_) => false,
        };
        let pulls = self.open.iter().filter(is_meant);
        pulls.map(|pull| Subject::Pull(pull.number)).collect()
    }

    pub fn finish(
        &mut self,
        job: &Job,
        outcome: Outcome,
        open: Option<Vec<OpenPull>>,
        now: Instant,
    ) {
        self.running = false;
        let subject = match job.scope {
            Scope::All => Subject::Everything,
            Scope::Pull(number) => Subject::Pull(number),
        };
        if let Some(seen) = open {
            self.learn(job.scope, seen);
        }
        match outcome {
            Outcome::Done => {
                let covered = |other: &Subject| job.scope == Scope::All || *other == subject;
                (self.failed.0).retain(|other, insist| *insist && !job.insist || !covered(other));
                if self.failed.0.is_empty() {
                    (self.retry_at, self.failures) = (None, 0);
                }
            }
            Outcome::Failed => {
                if let Some(pause) = RETRIES.get(self.failures) {
                    self.failures += 1;
                    self.retry(subject, job.insist, now + *pause);
                }
            }
            Outcome::Postponed(wait) => self.retry(subject, job.insist, now + wait),
            Outcome::Limited(_) => {
                self.wanted.add(subject, job.insist);
                self.awaited = true;
                self.gathering.get_or_insert((now, now));
            }
        }
    }

    fn retry(&mut self, subject: Subject, insist: bool, at: Instant) {
        self.failed.add(subject, insist);
        self.retry_at = Some(self.retry_at.map_or(at, |earlier| earlier.min(at)));
    }

    fn learn(&mut self, scope: Scope, seen: Vec<OpenPull>) {
        match scope {
            Scope::All => self.open.clear(),
            Scope::Pull(number) => {
                let is_seen = |old: &OpenPull| seen.iter().any(|new| new.number == old.number);
                self.open
                    .retain(|old| old.number != number && !is_seen(old));
            }
        }
        self.open.extend(seen);
    }
}
