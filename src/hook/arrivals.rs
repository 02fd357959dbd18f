//! Which changes a move of the base branch brings in.
//!
//! The walk follows first parents down from the new tip. A commit on that line is either the
//! base's own or the head of a fast-forward, and every other parent is a merged head.

use std::cell::OnceCell;
use std::collections::HashSet;

use anyhow::Result;

use super::names::{self, Names};
use super::staged;
use crate::flow::check::Gatekeeper;
use crate::flow::land::{Landed, landed};
use crate::repo::{ObjectId, Repo};

pub struct Arrival {
    pub branch: String,
    pub head: ObjectId,
    /// The base's tip just before it.
    pub onto: ObjectId,
    /// The local base has had it before, so its evidence may be archived by now.
    pub was_held: bool,
}

impl Arrival {
    pub fn new(branch: String, head: ObjectId, onto: ObjectId) -> Self {
        Self {
            branch,
            head,
            onto,
            was_held: false,
        }
    }
}

pub struct Finder<'r> {
    pub repo: &'r Repo,
    pub base: &'r str,
    pub old: ObjectId,
    pub names: Names<'r>,
    /// Tips whose history is not judged at all.
    pub settled: Vec<ObjectId>,
    /// Tips that the local base has, or has had.
    pub held: Vec<ObjectId>,
    /// A server gets many of the base's own commits at once, and agents' branches start from them.
    pub on_server: bool,
    keeper: OnceCell<Gatekeeper<'r>>,
}

impl<'r> Finder<'r> {
    pub fn new(repo: &'r Repo, base: &'r str, old: ObjectId) -> Result<Self> {
        Ok(Self {
            repo,
            base,
            old,
            names: Names::read(repo, base)?,
            settled: [vec![old], super::upstream::tips(repo, base)?].concat(),
            held: Vec::new(),
            on_server: false,
            keeper: OnceCell::new(),
        })
    }

    /// Opened late, so that a broken policy does not stop the commit that mends it.
    pub fn keeper(&self) -> Result<&Gatekeeper<'r>> {
        if let Some(keeper) = self.keeper.get() {
            return Ok(keeper);
        }
        let keeper = Gatekeeper::at(self.repo, self.base, self.old)?;
        Ok(self.keeper.get_or_init(|| keeper))
    }

    /// For heads that are being merged or squashed onto the old tip.
    pub fn merging(&self, heads: impl IntoIterator<Item = ObjectId>) -> Result<Vec<Arrival>> {
        let mut arrivals = Vec::new();
        for head in heads {
            if !self.repo.commits_beyond(head, &self.settled)?.is_empty() {
                arrivals.push(Arrival::new(self.name(head, None)?, head, self.old));
            }
        }
        Ok(arrivals)
    }

    pub fn moving_to(&self, new: ObjectId) -> Result<Vec<Arrival>> {
        let incoming = self.beyond(new, [])?;
        if incoming.is_empty() {
            return Ok(Vec::new());
        }
        let unseen = self.beyond(new, self.held.iter().copied())?;
        let on_no_branch = self.beyond(new, self.names.all_heads())?;
        let landings = if self.on_server {
            landed(self.repo, new, &self.settled)?
        } else {
            Vec::new()
        };
        let mut arrivals = Vec::new();
        let mut next = Some(new);
        while let Some(commit) = next.filter(|it| unseen.contains(it)) {
            let is_elsewhere = !on_no_branch.contains(&commit);
            if is_elsewhere && let Some(branch) = self.fast_forwarded(commit)? {
                let onto = self.start_of(&branch, commit, &landings)?;
                arrivals.push(Arrival::new(branch, commit, onto));
                next = Some(onto);
                continue;
            }
            let info = self.repo.commit_info(commit)?;
            next = info.parents.first().copied();
            let mut heads: Vec<_> = info.parents.iter().skip(1).copied().collect();
            heads.retain(|head| unseen.contains(head));
            if self.on_server && info.parents.len() == 1 {
                heads = staged::squashed_heads(self.repo, &info.message)?;
                let ended_here = landings.iter().filter(|it| it.commit == commit);
                let squashed = ended_here
                    .map(|it| it.head)
                    .filter(|it| !incoming.contains(it));
                heads.extend(squashed.filter(|&head| self.repo.has_commit(head)));
            }
            let mut named = names::in_merge_message(&info.message);
            if named.is_some() && !self.on_server && self.is_replayed(&info.message, new)? {
                named = None;
            }
            for head in heads {
                let branch = self.name(head, named)?;
                arrivals.push(Arrival::new(branch, head, self.not_before_old(next)?));
            }
        }
        arrivals.extend(self.returning(new, |it| incoming.contains(it) && !unseen.contains(it))?);
        Ok(arrivals)
    }

    /// `git rebase --rebase-merges` makes a landed merge again, of copies, under its old message.
    fn is_replayed(&self, message: &str, new: ObjectId) -> Result<bool> {
        for dropped in self.repo.commits_beyond(self.old, &[new])? {
            if self.repo.commit_info(dropped)?.message == message {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For a branch that is not gated: it is an import, which the gate cannot compare, or what it
    /// has of gated branches is on the forge's base, though not yet on ours.
    pub fn is_ordinary(&self, arrival: &Arrival) -> Result<bool> {
        if self
            .repo
            .merge_bases(arrival.onto, arrival.head)?
            .is_empty()
        {
            return Ok(true);
        }
        let unsettled = self.beyond(arrival.head, [])?;
        let mut carried = self.repo.commits_beyond(arrival.head, &[arrival.onto])?;
        let gated = self.keeper()?.gated_heads()?;
        carried.retain(|commit| gated.iter().any(|(_, head)| head == commit));
        Ok(!carried.is_empty() && !carried.iter().any(|it| unsettled.contains(it)))
    }

    fn beyond(
        &self,
        tip: ObjectId,
        others: impl IntoIterator<Item = ObjectId>,
    ) -> Result<HashSet<ObjectId>> {
        let hidden: Vec<_> = self.settled.iter().copied().chain(others).collect();
        Ok(HashSet::from_iter(self.repo.commits_beyond(tip, &hidden)?))
    }

    /// With no branch to its name, a head goes by its id, as it does for `check`.
    fn name(&self, head: ObjectId, in_message: Option<&str>) -> Result<String> {
        let keeper = self.keeper()?;
        let exact = self.names.best_at(keeper, head);
        let mut known = exact.into_iter().chain(in_message);
        let name = match known
            .find(|name| self.names.is_gated(keeper, name))
            .or(exact)
        {
            None => self.names.owner(keeper, head)?,
            name => name,
        };
        Ok(name.map_or_else(|| head.to_string(), str::to_owned))
    }

    fn fast_forwarded(&self, commit: ObjectId) -> Result<Option<String>> {
        if !self.on_server {
            return self.name(commit, None).map(Some);
        }
        if self.names.at(commit).next().is_none() {
            return Ok(None);
        }
        let keeper = self.keeper()?;
        let name = self.names.best_at(keeper, commit);
        let gated = name.filter(|name| self.names.is_gated(keeper, name));
        Ok(gated.map(str::to_owned))
    }

    /// Where the base stood when it was fast-forwarded to `head`. A push can hold several landings.
    fn start_of(&self, branch: &str, head: ObjectId, landings: &[Landed]) -> Result<ObjectId> {
        let is_another_change = |name: &str| name != branch && self.names.has_evidence(name);
        let is_landing = |commit: ObjectId| {
            self.held.contains(&commit)
                || landings.iter().any(|it| it.commit == commit)
                || (self.on_server && self.names.at(commit).any(is_another_change))
        };
        for commit in self.repo.commits_beyond(head, &self.settled)? {
            if commit != head && is_landing(commit) {
                return self.not_before_old(Some(commit));
            }
        }
        Ok(self.old)
    }

    /// An earlier commit could have a laxer policy.
    fn not_before_old(&self, commit: Option<ObjectId>) -> Result<ObjectId> {
        Ok(match commit {
            Some(commit) if self.repo.is_ancestor(self.old, commit)? => commit,
            _ => self.old,
        })
    }

    /// Among commits that the local base has held, the changes whose evidence is still open:
    /// they got there without the hook, or were reviewed again afterwards.
    fn returning(
        &self,
        new: ObjectId,
        is_held: impl Fn(&ObjectId) -> bool,
    ) -> Result<Vec<Arrival>> {
        let mut arrivals: Vec<Arrival> = Vec::new();
        for head in self.names.all_heads().filter(is_held) {
            for branch in self.names.at(head).filter(|it| self.names.has_evidence(it)) {
                match arrivals.iter_mut().find(|it| it.branch == branch) {
                    Some(known) if self.repo.is_ancestor(known.head, head)? => known.head = head,
                    Some(_) => {}
                    None => arrivals.push(Arrival {
                        was_held: true,
                        ..Arrival::new(branch.to_owned(), head, self.old)
                    }),
                }
            }
        }
        for arrival in &mut arrivals {
            arrival.onto = self.before_merge_of(arrival.head, new)?;
        }
        Ok(arrivals)
    }

    fn before_merge_of(&self, head: ObjectId, new: ObjectId) -> Result<ObjectId> {
        for commit in self.repo.commits_beyond(new, &[self.old, head])? {
            if let [first, merged @ ..] = &self.repo.commit_info(commit)?.parents[..]
                && merged.contains(&head)
            {
                return self.not_before_old(Some(*first));
            }
        }
        Ok(self.old)
    }
}
