//! Findings with the same words and place, taken as one, and which of these may be one defect.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::wording::{Reader, Wording};
use super::{Candidate, dissents};
use crate::contract::Finding;
use crate::parallel::Load;

/// Findings this many lines apart are never one defect.
const REACH: u32 = 20;

struct Source<'a> {
    index: usize,
    reviewer: usize,
    spot: Spot,
    finding: &'a Finding,
}

impl Source<'_> {
    fn by_content(&self, other: &Self) -> Ordering {
        self.spot.cmp(&other.spot).then_with(|| {
            let [a, b] = [self.finding, other.finding].map(|f| (&f.evidence, &f.title, &f.rule));
            a.cmp(&b)
        })
    }
}

/// The candidates by place, then words, then reviewer.
pub struct Sources<'a>(Vec<Source<'a>>);

impl<'a> Sources<'a> {
    pub fn sort(candidates: &[Candidate<'a>]) -> Self {
        let files = number_files(candidates);
        let source = |(index, candidate): (usize, &Candidate<'a>)| Source {
            index,
            reviewer: candidate.reviewer,
            spot: match &candidate.finding.place {
                None => Spot::Anywhere,
                Some(place) => Spot::In(files[place.path.as_str()], place.lines),
            },
            finding: candidate.finding,
        };
        let mut sources: Vec<_> = candidates.iter().enumerate().map(source).collect();
        sources.sort_by(|a, b| a.by_content(b).then(a.reviewer.cmp(&b.reviewer)));
        Self(sources)
    }

    /// The claims in the order of their places.
    pub fn claims(&self) -> Vec<Claim<'_>> {
        let same = Vec::from_iter(self.0.chunk_by(|a, b| a.by_content(b).is_eq()));
        Load::Findings(same.len()).map_with(same, Reader::default, |reader, sources| {
            let Source { spot, finding, .. } = sources[0];
            Claim {
                sources,
                spot,
                rule: finding.rule.as_deref().filter(|rule| !rule.is_empty()),
                wording: reader.read(finding),
                dissents: OnceLock::new(),
            }
        })
    }
}

/// Numbers the paths in their sorted order.
fn number_files<'a>(candidates: &[Candidate<'a>]) -> HashMap<&'a str, u32> {
    let places = candidates.iter().filter_map(|c| c.finding.place.as_ref());
    let paths: HashSet<_> = places.map(|place| place.path.as_str()).collect();
    BTreeSet::from_iter(paths).into_iter().zip(0..).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spot {
    Anywhere,
    /// The number of a file, and the first and last line if they are known.
    In(u32, Option<(u32, u32)>),
}

impl Spot {
    /// The fewest lines that can lie from one to the other; `None` in different files.
    pub fn gap(self, other: Self) -> Option<u32> {
        match (self, other) {
            (Self::In(ours, _), Self::In(theirs, _)) if ours != theirs => None,
            (Self::In(_, Some(a)), Self::In(_, Some(b))) => {
                Some(a.0.max(b.0).saturating_sub(a.1.min(b.1)))
            }
            _ => Some(0),
        }
    }

    /// Whether some line is named by both.
    pub fn meets(self, other: Self) -> bool {
        matches!((self, other), (Self::In(_, Some(_)), Self::In(_, Some(_))))
            && self.gap(other) == Some(0)
    }
}

pub struct Claim<'a> {
    /// Never empty; sorted by reviewer.
    sources: &'a [Source<'a>],
    pub spot: Spot,
    pub rule: Option<&'a str>,
    pub wording: Wording,
    dissents: OnceLock<bool>,
}

impl Claim<'_> {
    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().map(|source| source.index)
    }

    pub fn dissents(&self) -> bool {
        let all = || self.sources.iter().all(|source| dissents(source.finding));
        *self.dissents.get_or_init(all)
    }

    #[inline]
    pub fn shares_reviewer(&self, other: &Self) -> bool {
        if let ([ours], [theirs]) = (self.sources, other.sources) {
            return ours.reviewer == theirs.reviewer;
        }
        let (few, many) = if self.sources.len() <= other.sources.len() {
            (self.sources, other.sources)
        } else {
            (other.sources, self.sources)
        };
        let among = |one: &Source| many.binary_search_by_key(&one.reviewer, |s| s.reviewer);
        few.iter().any(|one| among(one).is_ok())
    }

    /// From 1 on the same lines down towards 0; `None` if the two cannot be one defect.
    #[inline]
    pub fn closeness(&self, other: &Self) -> Option<f32> {
        let gap = self.spot.gap(other.spot).filter(|&gap| gap < REACH)?;
        let analysed = self.rule.is_some() && other.rule.is_some();
        // Analysers are exact about lines, and one analyser reports a defect once. A reviewer who
        // names two places means that both need a fix.
        let apart = match (analysed, gap) {
            (true, 1..) => true,
            (false, 0) => false,
            _ => self.shares_reviewer(other),
        };
        (!apart).then(|| 1.0 - (gap as f32 / REACH as f32).powi(2))
    }
}
