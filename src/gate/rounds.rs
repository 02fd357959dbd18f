//! What replaces what. Nothing here depends on the order in which evidence arrived.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::evidence::Read;
use super::lineage::Lineage;
use super::sift::Sifted;
use super::{Change, Evidence, Item, Origin};
use crate::contract::{Content, Outcome, Record, Status};
use crate::review::Standing;

/// All that one reviewer completed on one content. A large change takes several records.
struct Round<'a> {
    /// Any of its records.
    sample: &'a Sifted<'a>,
    latest: Option<Timestamp>,
    paths: BTreeSet<&'a str>,
}

impl Round<'_> {
    /// Unknown for another launcher's records.
    fn content(&self) -> Option<&Content> {
        Some(&self.sample.subject()?.content)
    }
}

pub(super) struct Rounds<'a> {
    change: Option<&'a Change>,
    lineage: Option<Lineage<'a>>,
    by_line: HashMap<&'a str, Vec<Round<'a>>>,
    /// By the first eight digits of what they name, the records that name something as replaced.
    replacing: HashMap<&'a str, Vec<(&'a str, &'a Sifted<'a>)>>,
}

/// The rounds in which a record's reviewer has since looked at changed content.
pub(super) struct Later<'r, 'a> {
    earlier: &'r Sifted<'a>,
    change: Option<&'a Change>,
    rounds: Vec<&'r Round<'a>>,
}

impl<'a> Rounds<'a> {
    pub fn of(records: &'a [Sifted<'a>], change: Option<&'a Change>) -> Self {
        let mut rounds = BTreeMap::new();
        let mut replacing = HashMap::<_, Vec<_>>::new();
        for sifted in records.iter().filter(|sifted| sifted.vouches) {
            let who = &sifted.who;
            let content = sifted.subject().map(|subject| &subject.content);
            let exact = content.map(|content| &content.exact);
            let key = (
                who.line.as_str(),
                &who.shown,
                &who.alias,
                exact,
                sifted.fresh,
            );
            let round = rounds.entry(key).or_insert_with(|| Round {
                sample: sifted,
                latest: None,
                paths: BTreeSet::new(),
            });
            round.latest = round.latest.max(sifted.record.extension.recorded_at);
            round.paths.extend(&sifted.paths);
            for id in &sifted.record.extension.replaces {
                replacing
                    .entry(id.get(..8).unwrap_or(id))
                    .or_default()
                    .push((id.as_str(), sifted));
            }
        }
        let mut by_line = HashMap::<_, Vec<_>>::new();
        for ((line, ..), round) in rounds {
            by_line.entry(line).or_default().push(round);
        }
        Self {
            change,
            lineage: change.map(|change| Lineage::of(records, change)),
            by_line,
            replacing,
        }
    }

    fn speaking_for<'r>(&'r self, sifted: &'r Sifted<'a>) -> impl Iterator<Item = &'r Round<'a>> {
        let line = self.by_line.get(sifted.who.line.as_str());
        line.into_iter()
            .flatten()
            .filter(|round| round.sample.who.speaks_for(&sifted.who))
    }

    pub fn later_than<'r>(&'r self, earlier: &'r Sifted<'a>) -> Later<'r, 'a> {
        let then = earlier.subject().map(|subject| &subject.content);
        let is_present = match (then, self.change) {
            (Some(then), Some(change)) => *then == change.subject.content,
            _ => earlier.fresh,
        };
        let is_later = |round: &&Round<'_>| {
            let content_changed = match round.content().zip(then) {
                Some((now, then)) => now != then,
                None => round.sample.fresh && !earlier.fresh,
            };
            // An approval from before the finding cannot answer it, however fresh a revert makes it.
            let follows = match round.latest.zip(earlier.record.extension.recorded_at) {
                Some((now, then)) => now >= then,
                None => round.sample.fresh,
            };
            content_changed && follows && self.leads_to_head(round.sample, earlier)
        };
        let rounds = if is_present {
            Vec::new()
        } else {
            self.speaking_for(earlier).filter(is_later).collect()
        };
        Later {
            earlier,
            change: self.change,
            rounds,
        }
    }

    /// With no change to hold them against, records are taken at their word.
    pub fn leads_to_head(&self, later: &Sifted<'_>, earlier: &Sifted<'_>) -> bool {
        (self.lineage.as_ref()).is_none_or(|lineage| lineage.leads_to_head(later, earlier))
    }

    pub fn standing(&self, sifted: &Sifted<'a>, later: &Later<'_, 'a>) -> Standing {
        let finished = sifted.record.status == Status::Completed;
        let has_fresh_report =
            || self.change.is_some() && self.speaking_for(sifted).any(|round| round.sample.fresh);
        if !later.rounds.is_empty() || (!(finished && sifted.fresh) && has_fresh_report()) {
            Standing::Replaced
        } else if sifted.fresh {
            Standing::Fresh
        } else {
            Standing::Stale
        }
    }

    /// The command that records again in this item's place.
    pub fn command_to_replace(&self, item: &Item) -> String {
        let branch = self.change.map_or("BRANCH", |it| &it.subject.branch);
        format!(
            "`countersign record {branch} --replaces {}`",
            item.short_id()
        )
    }

    /// A record that names this item as replaced, and that `may` allows to.
    pub fn replacement(
        &self,
        item: &Item,
        may: impl Fn(&Sifted<'_>) -> bool,
    ) -> Option<&'a Sifted<'a>> {
        let naming = self.replacing.get(item.short_id())?.iter();
        naming
            .filter(|(id, by)| item.is_named_by(id) && may(by))
            .map(|(_, by)| *by)
            .next()
    }
}

impl Later<'_, '_> {
    /// Whether the reviewer has looked again where a finding was. A veto is not answered by a push
    /// that changed only whitespace.
    pub fn answers(&self, path: Option<&str>, is_veto: bool) -> bool {
        let still_changed = |path: &&str| {
            self.change
                .is_some_and(|change| change.edits.contains_key(*path))
        };
        let path = path
            .filter(still_changed)
            .filter(|path| self.earlier.paths.contains(path));
        let then = self
            .earlier
            .subject()
            .map(|subject| &subject.content.substance);
        self.rounds.iter().any(|round| {
            let only_whitespace =
                then.is_some() && round.content().map(|now| &now.substance) == then;
            path.is_none_or(|path| round.paths.contains(path)) && !(is_veto && only_whitespace)
        })
    }
}

/// What a new record should say of its reviewer's earlier ones.
#[derive(Debug, Default)]
pub struct History {
    /// For `Extension::replaces`.
    pub replaces: Vec<String>,
    /// For `Extension::follows`.
    pub follows: Vec<String>,
}

/// `passed` are the commands that the new record ran and passed.
pub fn history(evidence: &Evidence, change: &Change, reviewer: &str, passed: &[&str]) -> History {
    let is_own = |read: &&Read<Record>| {
        let stated = read.body.extension.reviewer.as_deref();
        matches!(read.item.origin, Origin::Attached | Origin::Borrowed { .. })
            && stated.is_some_and(|name| name.eq_ignore_ascii_case(reviewer))
    };
    let mut history = History::default();
    for Read { item, body, .. } in evidence.records.iter().filter(is_own) {
        let mut failed = body
            .checks
            .iter()
            .filter(|check| check.outcome == Outcome::Fail)
            .peekable();
        if failed.peek().is_some() && failed.all(|check| passed.contains(&check.command.as_str())) {
            history.replaces.push(item.id.clone());
        }
        let content = body
            .extension
            .subject
            .as_ref()
            .map(|subject| &subject.content);
        let is_repeat = item.origin == Origin::Attached && content == Some(&change.subject.content);
        if is_repeat && body.all_findings().next().is_some() {
            history.follows.push(item.id.clone());
        }
    }
    history
}
