//! Which findings tell of the same defect, and which repeat one point in many places.

use std::collections::BTreeMap;

use crate::contract::Finding;

/// The fewest places that make a theme.
const THEME_PLACES: usize = 3;

#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// The same number for the same reviewer.
    pub reviewer: usize,
    pub finding: &'a Finding,
}

/// Partitions the indices of `candidates` by defect: the same words about the same place.
pub fn group(candidates: &[Candidate<'_>]) -> Vec<Vec<usize>> {
    let keys = candidates.iter().map(|c| c.finding);
    by_key(keys.map(|finding| (&finding.place, &finding.evidence)))
}

/// Given one finding for each defect, the disjoint sets that make one point in several places.
pub fn themes(findings: &[&Finding]) -> Vec<Vec<usize>> {
    let keys = findings.iter().map(|f| f.rule.as_ref().ok_or(&f.evidence));
    let mut sets = by_key(keys);
    sets.retain(|set| set.len() >= THEME_PLACES);
    sets
}

/// Whether the finding says that the code is fine.
pub fn dissents(finding: &Finding) -> bool {
    let confidence = finding.confidence.as_deref().unwrap_or_default();
    confidence.trim().eq_ignore_ascii_case("refuted")
}

fn by_key<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<Vec<usize>> {
    let mut sets = BTreeMap::<K, Vec<usize>>::new();
    for (index, key) in keys.enumerate() {
        sets.entry(key).or_default().push(index);
    }
    let mut sets: Vec<_> = sets.into_values().collect();
    sets.sort_unstable();
    sets
}
