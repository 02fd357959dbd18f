//! One point made in many places.

use foldhash::{HashMap, HashSet};

use super::wording::{Pattern, opening};
use super::words::words;
use super::{dissents, in_order};
use crate::contract::Finding;
use crate::parallel::Load;

const FEWEST_PLACES: usize = 3;
/// A shorter title, such as "Possible bug", is a label that any finding could carry.
const FEWEST_TITLE_WORDS: usize = 3;
/// Findings that open with this many of the same words make one point, however they go on.
const SENTENCE_WORDS: usize = 24;

#[derive(PartialEq, Eq, Hash)]
enum Point<'a> {
    Rule(&'a str),
    Sentence(u64),
}

/// Given one finding for each defect, the disjoint sets of indices that have one rule, or one
/// sentence but for the code that it names, in three places or more. Ordered as in [`super::group`].
pub fn themes(findings: &[&Finding]) -> Vec<Vec<usize>> {
    let mut by_point = HashMap::<Point<'_>, Vec<usize>>::default();
    let points = Load::Findings(findings.len()).map(findings, |finding| point(finding));
    for (index, point) in points.into_iter().enumerate() {
        if let Some(point) = point {
            by_point.entry(point).or_default().push(index);
        }
    }
    let complains = |set: &Vec<usize>| set.iter().any(|&at| !dissents(findings[at]));
    let sets = by_point.into_values();
    let themes = sets.filter(|set| is_spread(set, findings) && complains(set));
    in_order(themes.collect())
}

fn point(finding: &Finding) -> Option<Point<'_>> {
    if let Some(rule) = finding.rule.as_deref().filter(|rule| !rule.is_empty()) {
        return Some(Point::Rule(rule));
    }
    let title = finding.title.as_deref().map(words).map(Pattern::of);
    let pattern = title
        .filter(|title| title.length >= FEWEST_TITLE_WORDS)
        .unwrap_or_else(|| Pattern::of(opening(finding).take(SENTENCE_WORDS)));
    (pattern.length > 0).then_some(Point::Sentence(pattern.sentence))
}

fn is_spread(set: &[usize], findings: &[&Finding]) -> bool {
    let mut seen = HashSet::default();
    let places = set.iter().filter_map(|&at| findings[at].place.as_ref());
    let mut different = places.filter(|&place| seen.insert(place));
    different.nth(FEWEST_PLACES - 1).is_some()
}
