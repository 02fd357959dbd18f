//! Which findings tell of the same defect, and which repeat one point in many places.
//!
//! Grouping takes five steps, with no model and no vocabulary beyond English function words:
//!
//! 1. [`claim`]: findings with the same words and place become one claim. Place, rule and reviewer
//!    say which claims can never be one defect.
//! 2. [`wording`]: a claim's opening becomes weighted terms, and the identifiers that it names.
//! 3. [`neighbourhood`]: claims that are close and share rare terms are gathered into sets of
//!    bounded size. The later steps look at one set at a time, which keeps the cost linear.
//! 4. [`likeness`]: every pair in a set gets the cosine of its terms, less what distance, other
//!    identifiers, a better match or a look-alike by the same reviewer say against it.
//! 5. [`linkage`]: the two most alike groups are joined until no two are alike enough.
//!
//! Claims are sorted by their content and reviewers are only ever tested for equality, so neither
//! the order of the findings nor the numbering of the reviewers can change the result.

mod claim;
mod dissent;
mod likeness;
mod linkage;
mod neighbourhood;
#[cfg(test)]
mod tests;
mod theme;
mod wording;
mod words;

pub use dissent::dissents;
pub use theme::themes;

use crate::contract::Finding;
use crate::parallel::Load;

#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// The same number for the same reviewer.
    pub reviewer: usize,
    pub finding: &'a Finding,
}

/// Partitions the indices of `candidates` by defect, each group ascending and the groups by their
/// first member. A finding that [`dissents`] joins the one that it contradicts.
pub fn group(candidates: &[Candidate<'_>]) -> Vec<Vec<usize>> {
    let sources = claim::Sources::sort(candidates);
    let claims = sources.claims();
    let groups_in = |neighbourhood: Vec<usize>| {
        let nearby: Vec<_> = neighbourhood.iter().map(|&at| &claims[at]).collect();
        let members = |set: Vec<usize>| set.iter().flat_map(|&at| nearby[at].members()).collect();
        let sets = linkage::join(likeness::compare(&nearby));
        Vec::from_iter(sets.into_iter().map(members))
    };
    let groups = Load::Findings(claims.len()).map(neighbourhood::gather(&claims), groups_in);
    in_order(groups.into_iter().flatten().collect())
}

fn in_order(mut sets: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    sets.iter_mut().for_each(|set| set.sort_unstable());
    sets.sort_by_cached_key(|set| set.first().copied());
    sets
}
