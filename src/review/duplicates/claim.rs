//! Findings with the same words and place, taken as one, and which of these may be one defect.

use std::cell::OnceCell;

use super::wording::{Reader, Wording};
use super::{Candidate, dissents};
use crate::contract::{Finding, Place};

/// Findings this many lines apart are never one defect.
const REACH: u32 = 20;

struct Source<'a> {
    index: usize,
    reviewer: usize,
    finding: &'a Finding,
}

impl<'a> Source<'a> {
    fn content(&self) -> (&'a Option<Place>, &'a str, Option<&'a str>, Option<&'a str>) {
        let finding = self.finding;
        let (title, rule) = (finding.title.as_deref(), finding.rule.as_deref());
        (&finding.place, &finding.evidence, title, rule)
    }
}

/// The candidates by place, then words, then reviewer.
pub struct Sources<'a>(Vec<Source<'a>>);

impl<'a> Sources<'a> {
    pub fn sort(candidates: &[Candidate<'a>]) -> Self {
        let source = |(index, candidate): (usize, &Candidate<'a>)| Source {
            index,
            reviewer: candidate.reviewer,
            finding: candidate.finding,
        };
        let mut sources: Vec<_> = candidates.iter().enumerate().map(source).collect();
        sources.sort_by(|a, b| (a.content(), a.reviewer).cmp(&(b.content(), b.reviewer)));
        Self(sources)
    }

    /// The claims in the order of their places.
    pub fn claims(&self) -> Vec<Claim<'_>> {
        let (mut file, mut path) = (0, None);
        let mut reader = Reader::default();
        let same = self.0.chunk_by(|a, b| a.content() == b.content());
        same.map(|sources| {
            let finding = sources[0].finding;
            let place = finding.place.as_ref();
            let here = place.map(|place| &place.path);
            file += u32::from(std::mem::replace(&mut path, here) != here);
            Claim {
                sources,
                spot: match place.map(|place| place.lines) {
                    None => Spot::Anywhere,
                    Some(None) => Spot::File(file),
                    Some(Some((first, last))) => Spot::Lines { file, first, last },
                },
                rule: finding.rule.as_deref().filter(|rule| !rule.is_empty()),
                wording: reader.read(finding),
                dissents: OnceCell::new(),
            }
        })
        .collect()
    }
}

/// A place, with a number for its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spot {
    Anywhere,
    File(u32),
    Lines { file: u32, first: u32, last: u32 },
}

impl Spot {
    /// The fewest lines that can lie from one to the other; `None` in different files.
    pub fn gap(self, other: Self) -> Option<u32> {
        let (Some((file, first, last)), Some((other_file, other_first, other_last))) =
            (self.span(), other.span())
        else {
            return Some(0);
        };
        (file == other_file).then(|| first.max(other_first).saturating_sub(last.min(other_last)))
    }

    fn span(self) -> Option<(u32, u32, u32)> {
        match self {
            Self::Anywhere => None,
            Self::File(file) => Some((file, 0, u32::MAX)),
            Self::Lines { file, first, last } => Some((file, first, last)),
        }
    }

    /// Whether both name lines, and some line is named by both.
    pub fn meets(self, other: Self) -> bool {
        matches!((self, other), (Self::Lines { .. }, Self::Lines { .. }))
            && self.gap(other) == Some(0)
    }
}

pub struct Claim<'a> {
    /// Never empty; sorted by reviewer.
    sources: &'a [Source<'a>],
    pub spot: Spot,
    pub rule: Option<&'a str>,
    pub wording: Wording,
    dissents: OnceCell<bool>,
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
