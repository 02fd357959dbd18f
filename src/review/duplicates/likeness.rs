//! How alike every two claims of one neighbourhood are.

use std::ops::{Index, IndexMut};

use super::claim::Claim;
use super::wording::Wording;

/// The likeness of claims that must not share a group. Any sum that includes it keeps it.
const APART: f32 = f32::NEG_INFINITY;
/// A term is as rare as if this many claims had been read. Using the real number would make
/// the words that two lone findings agree on look common.
const NOTIONAL_CLAIMS: f32 = 100.0;
/// The most that a pair loses for naming different identifiers, and the most that a claim loses
/// for having a look-alike by its own reviewer.
const DOUBT: f32 = 0.25;
/// The least likeness of two claims on one line that are tied by more than their words.
const TIED: f32 = 0.5;
/// Unrelated claims reach this cosine by a common word or two.
const CHANCE: f32 = 0.1;
/// A dissent with no more terms than this says only "not so", and leaves the rest to its place.
const BARE_TERMS: usize = 6;

/// A square table with a row and a column for each claim.
pub struct Table {
    size: usize,
    cells: Vec<f32>,
}

impl Table {
    fn zeros(size: usize) -> Self {
        let cells = vec![0.0; size * size];
        Self { size, cells }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn set_both(&mut self, a: usize, b: usize, value: f32) {
        self[a][b] = value;
        self[b][a] = value;
    }
}

impl Index<usize> for Table {
    type Output = [f32];

    fn index(&self, row: usize) -> &[f32] {
        &self.cells[row * self.size..][..self.size]
    }
}

impl IndexMut<usize> for Table {
    fn index_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.cells[row * self.size..][..self.size]
    }
}

/// A symmetric table with 1 on its diagonal.
pub fn compare(claims: &[&Claim<'_>]) -> Table {
    let mut table = cosines(claims);
    for (a, b) in pairs(claims.len()) {
        table.set_both(a, b, at_face_value(claims[a], claims[b], table[a][b]));
    }
    let rivals = Rivals::among(claims, &table);
    for (a, b) in pairs(claims.len()) {
        let likeness = table[a][b];
        if likeness > 0.0 {
            let subject = same_subject(&claims[a].wording, &claims[b].wording);
            let standing = rivals.standing(a, b, likeness) * rivals.standing(b, a, likeness);
            table.set_both(a, b, likeness * subject * standing);
        }
    }
    table
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|a| (0..a).map(move |b| (a, b)))
}

/// Cosines of the terms, each weighted by its rarity here. Only the lower triangle is filled.
fn cosines(claims: &[&Claim<'_>]) -> Table {
    let mut uses = Vec::new();
    for (at, claim) in claims.iter().enumerate() {
        let terms = claim.wording.terms.iter();
        uses.extend(terms.map(|term| (term.id, at, term.weight)));
    }
    uses.sort_by_key(|&(id, ..)| id);
    let mut table = Table::zeros(claims.len());
    for users in uses.chunk_by(|a, b| a.0 == b.0) {
        let rarity = 1.0 + (NOTIONAL_CLAIMS / (1 + users.len()) as f32).ln();
        for (nth, &(_, a, weight)) in users.iter().enumerate() {
            let (row, weight) = (&mut table[a], weight * rarity * rarity);
            for &(_, b, other_weight) in &users[..=nth] {
                row[b] += weight * other_weight;
            }
        }
    }
    let lengths: Vec<_> = (0..claims.len()).map(|a| table[a][a].sqrt()).collect();
    for (a, b) in pairs(claims.len()) {
        table[a][b] /= (lengths[a] * lengths[b]).max(f32::MIN_POSITIVE);
    }
    (0..claims.len()).for_each(|a| table[a][a] = 1.0);
    table
}

/// The likeness of two claims, before the others are taken into account.
fn at_face_value(a: &Claim<'_>, b: &Claim<'_>, cosine: f32) -> f32 {
    let Some(closeness) = a.closeness(b) else {
        return APART;
    };
    let contradict = || a.dissents() != b.dissents();
    let bare = |claim: &Claim<'_>| claim.wording.terms.len() <= BARE_TERMS && claim.dissents();
    let one_rule = a.rule.is_some() && a.rule == b.rule;
    if a.spot.meets(b.spot) && (one_rule || (bare(a) || bare(b)) && contradict()) {
        TIED + (1.0 - TIED) * cosine
    } else if cosine > CHANCE && contradict() {
        // A rebuttal spends most of its words on why, which the finding does not mention.
        closeness * cosine.sqrt()
    } else {
        closeness * cosine
    }
}

/// From 0 to 1: how well the code that the two name agrees.
fn same_subject(a: &Wording, b: &Wording) -> f32 {
    // One sentence about two things: two typos, two unused imports.
    if a.pattern.sentence == b.pattern.sentence && a.pattern.filling != b.pattern.filling {
        return 0.0;
    }
    let (few, many) = if a.names.len() <= b.names.len() {
        (&a.names, &b.names)
    } else {
        (&b.names, &a.names)
    };
    let lacking = few.iter().filter(|name| many.binary_search(name).is_err());
    1.0 - DOUBT * lacking.count() as f32 / few.len().max(1) as f32
}

/// A reviewer seldom reports one defect twice, so its findings compete with each other.
struct Rivals {
    /// `best[b][a]` is how alike `a` is to its best match among the claims of `b`'s reviewers.
    best: Table,
    /// Low for a claim whose reviewer wrote much the same about something else.
    distinctness: Vec<f32>,
}

impl Rivals {
    fn among(claims: &[&Claim<'_>], likeness: &Table) -> Self {
        let mut best = Table::zeros(claims.len());
        let mut distinctness = vec![1.0f32; claims.len()];
        for (b, claim) in claims.iter().enumerate() {
            for sibling in (0..claims.len()).filter(|&at| claim.shares_reviewer(claims[at])) {
                for (best, &rival) in best[b].iter_mut().zip(&likeness[sibling]) {
                    *best = best.max(rival);
                }
                if sibling != b {
                    distinctness[b] = distinctness[b].min(1.0 - DOUBT * likeness[b][sibling]);
                }
            }
        }
        Self { best, distinctness }
    }

    /// From 0 to 1: how well `b` holds up as the match for `a`.
    fn standing(&self, a: usize, b: usize, likeness: f32) -> f32 {
        self.distinctness[b] * likeness / self.best[b][a]
    }
}
