//! A change's evidence, read: each item once, and in an order that its arrival does not affect.

use super::policy::Key;
use super::{Ballot, Item, ItemKind, MAX_FINDINGS, MAX_ITEMS, Waiver, signature};
use crate::contract::Record;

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
        let mut evidence = Self::default();
        let mut findings = 0;
        for item in items {
            let (records, quarantined) = (&mut evidence.records, &mut evidence.quarantined);
            match item.kind {
                ItemKind::Record => {
                    let record = Record::parse(&item.masked());
                    findings += record
                        .as_ref()
                        .map_or(0, |record| record.all_findings().count());
                    file(item, record, records, quarantined);
                }
                ItemKind::Ballot => {
                    let ballot = serde_json::from_slice(&item.bytes);
                    file(item, ballot, &mut evidence.ballots, quarantined);
                }
                ItemKind::Waiver => {
                    let waiver = serde_json::from_slice(&item.bytes);
                    file(item, waiver, &mut evidence.waivers, quarantined);
                }
                ItemKind::Result => evidence.results.push(item),
            }
            if findings > MAX_FINDINGS {
                return Err(TooMuch::Findings);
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

fn file<T>(
    item: Item,
    parsed: Result<T, impl ToString>,
    good: &mut Vec<Read<T>>,
    quarantined: &mut Vec<Read<String>>,
) {
    match parsed {
        Ok(body) => good.push(Read::new(item, body)),
        Err(error) => quarantined.push(Read::new(item, error.to_string())),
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
