//! Whether a later record's word on a change still applies to its head.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Change;
use super::sift::Sifted;
use crate::contract::Fingerprint;
use crate::review::Reviewer;

/// One reviewer on one content.
type Key<'a> = (&'a str, &'a Reviewer, &'a str);

pub(super) struct Lineage<'a> {
    /// How far behind the head each commit of the change is.
    depths: HashMap<&'a str, usize>,
    /// Of every content but the present one.
    sights: BTreeMap<Key<'a>, Sight<'a>>,
    present: &'a str,
}

/// What all the records with one key saw. A large change takes several.
struct Sight<'a> {
    /// The paths whose edit, or lack of one, is another now. Records of checks alone do not tell.
    outdated: Option<BTreeSet<&'a str>>,
    /// Of the latest commit that they saw, if it is in the change.
    depth: Option<usize>,
    borrowed: bool,
    /// Every edit that they list is as it was.
    fresh: bool,
}

impl<'a> Lineage<'a> {
    pub fn of(records: &'a [Sifted<'a>], change: &'a Change) -> Self {
        let mut lineage = Self {
            depths: change.commits.iter().map(String::as_str).zip(0..).collect(),
            sights: BTreeMap::new(),
            present: &change.subject.content.exact,
        };
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for (key, sifted) in records.iter().filter_map(|it| Some((key(it)?, it))) {
            by_key.entry(key).or_default().push(sifted);
        }
        by_key.retain(|key, _| key.2 != lineage.present);
        for (key, parts) in by_key {
            let sight = Sight {
                outdated: outdated(&parts, change),
                depth: parts.iter().filter_map(|it| lineage.depth(it)).min(),
                borrowed: parts.iter().all(|it| it.is_borrowed()),
                fresh: parts.iter().all(|it| it.fresh),
            };
            lineage.sights.insert(key, sight);
        }
        lineage
    }

    fn depth(&self, sifted: &Sifted<'_>) -> Option<usize> {
        self.depths.get(sifted.subject()?.head.as_str()).copied()
    }

    /// Whether `later` saw the present content, or a step from what `earlier` saw towards it that
    /// has not been taken back.
    pub fn leads_to_head(&self, later: &Sifted<'_>, earlier: &Sifted<'_>) -> bool {
        let (Some(now), Some(then)) = (key(later), key(earlier)) else {
            return later.fresh || !earlier.fresh;
        };
        if now.2 == self.present || then.2 == self.present {
            return now.2 == self.present;
        }
        let (now, then) = (&self.sights[&now], &self.sights[&then]);
        let is_in_line = match (now.depth, self.depth(earlier)) {
            (Some(now), Some(then)) => now <= then,
            (Some(_), None) => true,
            // The branch below has been rebased, or has moved on since this one left it.
            (None, _) => !now.borrowed || now.fresh,
        };
        let both = now.outdated.as_ref().zip(then.outdated.as_ref());
        is_in_line && both.is_none_or(|(now, then)| now.is_subset(then))
    }
}

fn key<'a>(sifted: &'a Sifted<'_>) -> Option<Key<'a>> {
    let content = &sifted.subject()?.content.exact;
    Some((&sifted.who.line, &sifted.who.shown, content))
}

fn outdated<'a>(parts: &[&'a Sifted<'a>], change: &'a Change) -> Option<BTreeSet<&'a str>> {
    let lists = (parts.iter()).filter_map(|it| it.record.extension.fingerprints.as_ref());
    let seen: BTreeMap<&String, &Fingerprint> = lists.flatten().collect();
    let paths = seen.keys().copied().chain(change.edits.keys());
    let differing = paths.filter(|path| seen.get(path).copied() != change.fingerprint(path));
    (!seen.is_empty()).then(|| differing.map(String::as_str).collect())
}
