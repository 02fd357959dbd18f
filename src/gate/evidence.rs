//! A change's evidence, read: each item once, and in an order that its arrival does not affect.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::policy::Key;
use super::{Ballot, Item, ItemKind, MAX_FINDINGS, MAX_ITEMS, Waiver, signature};
use crate::contract::Record;
use crate::parallel::Load;

#[derive(Debug, Default)]
pub struct Evidence {
    pub records: Vec<Read<Record>>,
    pub ballots: Vec<Read<Ballot>>,
    pub waivers: Vec<Read<Waiver>>,
    pub results: Vec<Item>,
    /// What could not be read, with the reason.
    pub quarantined: Vec<Read<String>>,
}

#[derive(Debug)]
pub struct Read<T> {
    pub item: Item,
    pub body: T,
    /// The keys whose signatures on it are good.
    pub signers: Vec<Key>,
}

#[derive(Debug, thiserror::Error)]
pub enum TooMuch {
    #[error("{0} records are past the limit of {MAX_ITEMS} for one change")]
    Items(usize),
    #[error("the records hold more than {MAX_FINDINGS} findings, the limit for one change")]
    Findings,
}

impl Evidence {
    /// The same bytes from two places are one item, with the better origin and all signatures.
    pub fn distinct(mut items: Vec<Item>) -> Vec<Item> {
        items.sort_by(|a, b| {
            (&a.id, a.kind, &b.origin, &a.name).cmp(&(&b.id, b.kind, &a.origin, &b.name))
        });
        items.dedup_by(|next, kept| {
            let same = (&next.id, next.kind) == (&kept.id, kept.kind);
            if same {
                kept.signatures.append(&mut next.signatures);
            }
            same
        });
        items
    }

    pub fn read(items: Vec<Item>) -> Result<Self, TooMuch> {
        if items.len() > MAX_ITEMS {
            return Err(TooMuch::Items(items.len()));
        }
        let bytes = items.iter().map(|item| item.bytes.len() as u64).sum();
        let findings = AtomicUsize::new(0);
        let is_too_much = || findings.load(Relaxed) > MAX_FINDINGS;
        let bodies = Load::Bytes(bytes).map(&items, |item| {
            let body = (!is_too_much()).then(|| Body::of(item))?;
            if let Ok(Body::Record(record)) = &body {
                findings.fetch_add(record.all_findings().count(), Relaxed);
            }
            Some(body)
        });
        let bodies: Option<Vec<_>> = bodies.into_iter().collect();
        let bodies = bodies.filter(|_| !is_too_much());
        let mut evidence = Self::default();
        for (item, body) in items.into_iter().zip(bodies.ok_or(TooMuch::Findings)?) {
            match body {
                Ok(Body::Record(record)) => evidence.records.push(Read::new(item, *record)),
                Ok(Body::Ballot(ballot)) => evidence.ballots.push(Read::new(item, *ballot)),
                Ok(Body::Waiver(waiver)) => evidence.waivers.push(Read::new(item, *waiver)),
                Ok(Body::Result) => evidence.results.push(item),
                Err(why) => evidence.quarantined.push(Read::new(item, why.to_string())),
            }
        }
        Ok(evidence)
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        (self.records.iter().map(|read| &read.item))
            .chain(self.ballots.iter().map(|read| &read.item))
            .chain(self.waivers.iter().map(|read| &read.item))
            .chain(self.quarantined.iter().map(|read| &read.item))
            .chain(&self.results)
    }
}

enum Body {
    Record(Box<Record>),
    Ballot(Box<Ballot>),
    Waiver(Box<Waiver>),
    Result,
}

impl Body {
    fn of(item: &Item) -> anyhow::Result<Self> {
        Ok(match item.kind {
            ItemKind::Record => Self::Record(Record::parse(&item.masked())?.into()),
            ItemKind::Ballot => Self::Ballot(serde_json::from_slice(&item.bytes)?),
            ItemKind::Waiver => Self::Waiver(serde_json::from_slice(&item.bytes)?),
            ItemKind::Result => Self::Result,
        })
    }
}

impl<T> Read<T> {
    fn new(item: Item, body: T) -> Self {
        let signatures = item.signatures.iter();
        let signers = signatures.filter_map(|armoured| signature::signer(&item.bytes, armoured));
        Self {
            signers: signers.collect(),
            item,
            body,
        }
    }
}
