//! One file's diff, with context and without line numbers.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use gix::bstr::ByteSlice;
use gix::diff::blob::{Algorithm, Diff, InternedInput};

use crate::digest::Parts;

/// As in `git diff`. An edit by the base within this many lines changes what was reviewed.
const CONTEXT: usize = 3;
const LEAD_BYTES: usize = 16;

pub(super) struct Patch<'a> {
    before: Vec<&'a [u8]>,
    after: Vec<&'a [u8]>,
    /// The changed runs of lines, before and after.
    runs: Vec<Span>,
}

#[derive(Clone)]
struct Span {
    before: Range<usize>,
    after: Range<usize>,
}

/// Runs that share context, with that context.
struct Hunk<'p, 'a> {
    old: &'p [&'a [u8]],
    new: &'p [&'a [u8]],
    /// How often the same old lines stand earlier in the file. Without it, an edit could move
    /// between two look-alike places and keep its fingerprint.
    occurrence: usize,
}

impl<'a> Patch<'a> {
    pub fn new(before: &'a [u8], after: &'a [u8]) -> Self {
        let before: Vec<_> = before.lines_with_terminator().collect();
        let after: Vec<_> = after.lines_with_terminator().collect();
        let runs = changed_runs(&before, &after);
        Self {
            before,
            after,
            runs,
        }
    }

    pub fn hash_into(&self, hash: &mut Parts) {
        for hunk in self.hunks() {
            hash.add((hunk.occurrence as u64).to_be_bytes());
            hash.add(hunk.old.concat()).add(hunk.new.concat());
        }
    }

    /// A hash of what changed besides whitespace, if anything did. Line breaks play no part.
    pub fn substance(&self) -> Option<String> {
        let [before, after] = [&self.before, &self.after].map(|it| without_whitespace(it));
        let (mut at, old, new) = differing(&before, &after);
        let [old, new] = [old, new].map(|it| Vec::from_iter(it.split_inclusive(ends_clause)));
        let (mut hash, mut done) = (None, 0);
        for run in changed_runs(&old, &new) {
            at += old[done..run.before.start]
                .iter()
                .map(|it| it.len())
                .sum::<usize>();
            done = run.before.start;
            let (old, new) = (old[run.before].concat(), new[run.after].concat());
            let (shared, old, new) = differing(&old, &new);
            // With what stands before it, so that moving a line is more than whitespace.
            let lead = &before[(at + shared).saturating_sub(LEAD_BYTES)..at + shared];
            hash.get_or_insert_with(Parts::default)
                .add(lead)
                .add(old)
                .add(new);
        }
        hash.as_mut().map(Parts::finish)
    }

    /// First and last line of each changed run, counted from 1. A deletion marks its neighbours.
    pub fn changed_lines(&self) -> Vec<(u32, u32)> {
        let line = |number: usize| u32::try_from(number.max(1)).unwrap_or(u32::MAX);
        let lines = |run: &Span| match &run.after {
            gone if gone.is_empty() => (line(gone.start), line(gone.start + 1)),
            new => (line(new.start + 1), line(new.end)),
        };
        self.runs.iter().map(lines).collect()
    }

    /// What this same edit makes of another version of the file, if it fits there.
    pub fn apply_to(&self, other: &[u8]) -> Option<Vec<u8>> {
        let lines: Vec<_> = other.lines_with_terminator().collect();
        let index = LineIndex::of(&lines);
        let (mut result, mut done) = (Vec::new(), 0);
        for hunk in self.hunks() {
            let start = index.places_of(hunk.old).nth(hunk.occurrence)?;
            result.extend(lines.get(done..start)?.concat());
            result.extend(hunk.new.concat());
            done = start + hunk.old.len();
        }
        result.extend(lines.get(done..)?.concat());
        Some(result)
    }

    fn hunks(&self) -> Vec<Hunk<'_, 'a>> {
        let mut spans: Vec<Span> = Vec::new();
        for run in &self.runs {
            let lead = run.before.start.min(CONTEXT);
            let trail = (self.before.len() - run.before.end).min(CONTEXT);
            let ends = (run.before.end + trail, run.after.end + trail);
            match spans.last_mut() {
                Some(last) if last.before.end + lead >= run.before.start => {
                    (last.before.end, last.after.end) = ends;
                }
                _ => spans.push(Span {
                    before: run.before.start - lead..ends.0,
                    after: run.after.start - lead..ends.1,
                }),
            }
        }
        let index = LineIndex::of(&self.before);
        let hunk = |span: Span| {
            let old = &self.before[span.before.clone()];
            let earlier = index
                .places_of(old)
                .take_while(|&place| place < span.before.start);
            Hunk {
                old,
                new: &self.after[span.after],
                occurrence: earlier.count(),
            }
        };
        spans.into_iter().map(hunk).collect()
    }
}

/// The lines of `after` that stand nowhere in `before`, blank ones and indentation aside.
pub fn new_lines<'a>(before: &[u8], after: &'a [u8]) -> HashSet<&'a [u8]> {
    let old: HashSet<_> = before.lines().map(<[u8]>::trim_ascii).collect();
    let lines = after.lines().map(<[u8]>::trim_ascii);
    lines
        .filter(|it| !it.is_empty() && !old.contains(it))
        .collect()
}

fn changed_runs<T: AsRef<[u8]>>(before: &[T], after: &[T]) -> Vec<Span> {
    let mut input = InternedInput::<&[u8]>::default();
    input.interner.reserve(before.len().max(after.len()));
    input.update_before(before.iter().map(AsRef::as_ref));
    input.update_after(after.iter().map(AsRef::as_ref));
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let wide = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks()
        .map(|hunk| Span {
            before: wide(hunk.before),
            after: wide(hunk.after),
        })
        .collect()
}

fn without_whitespace(lines: &[&[u8]]) -> Vec<u8> {
    let mut text = lines.concat();
    if !text.is_ascii() {
        return text.fields().collect::<Vec<_>>().concat();
    }
    text.retain(|&byte| !char::from(byte).is_whitespace());
    text
}

fn ends_clause(byte: &u8) -> bool {
    matches!(byte, b';' | b':' | b',' | b'.' | b')' | b'}' | b'>')
}

/// The length of the start that both share, and what lies between that and their shared end.
fn differing<'a>(a: &'a [u8], b: &'a [u8]) -> (usize, &'a [u8], &'a [u8]) {
    let same = |(a, b): &(&u8, &u8)| a == b;
    let start = a.iter().zip(b).take_while(same).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(same).count();
    (start, &a[..a.len() - end], &b[..b.len() - end])
}

/// Finds runs of lines by way of their rarest line.
struct LineIndex<'p, 'a> {
    lines: &'p [&'a [u8]],
    places: HashMap<&'a [u8], Vec<usize>, foldhash::fast::RandomState>,
}

impl<'p, 'a> LineIndex<'p, 'a> {
    fn of(lines: &'p [&'a [u8]]) -> Self {
        let mut places = HashMap::<_, Vec<_>, _>::default();
        for (place, &line) in lines.iter().enumerate() {
            places.entry(line).or_default().push(place);
        }
        Self { lines, places }
    }

    fn places_of<'s>(&'s self, run: &'s [&[u8]]) -> impl Iterator<Item = usize> + 's {
        let places = |line: &&[u8]| self.places.get(*line).map_or(&[][..], Vec::as_slice);
        let rarest = run
            .iter()
            .map(places)
            .enumerate()
            .min_by_key(|(_, found)| found.len());
        let (offset, found) = rarest.unwrap_or((0, &[0]));
        let starts = found
            .iter()
            .filter_map(move |place| place.checked_sub(offset));
        starts.filter(move |&start| self.lines.get(start..start + run.len()) == Some(run))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn hash(before: &str, after: &str) -> String {
        let mut hash = Parts::default();
        Patch::new(before.as_bytes(), after.as_bytes()).hash_into(&mut hash);
        hash.finish()
    }

    #[test]
    fn lines_added_far_above_leave_the_fingerprint_alone() {
        let (before, after) = ("a\nb\nc\nd\ne\n", "a\nb\nc\nd\nE\n");
        let shifted = hash(&format!("new\n{before}"), &format!("new\n{after}"));
        assert_eq!(hash(before, after), shifted);
    }

    #[test]
    fn the_same_edit_in_a_look_alike_place_is_another_edit() {
        let block = "1\n2\n3\nx\n4\n5\n6\n";
        let edited = block.replace('x', "y");
        let before = block.repeat(2);
        assert_ne!(
            hash(&before, &format!("{edited}{block}")),
            hash(&before, &format!("{block}{edited}"))
        );
    }

    #[test]
    fn whitespace_changes_the_fingerprint_but_not_the_substance() {
        let (before, tight, loose) = ("a\nb\n", "a\nf(x)\nb\n", "a \n\n  f( x\n)\nb\n");
        assert_ne!(hash(before, tight), hash(before, loose));
        let substance = |after: &str| Patch::new(before.as_bytes(), after.as_bytes()).substance();
        assert_eq!(substance(tight), substance(loose));
        assert_ne!(substance(tight), substance("a\nf(y)\nb\n"));
        assert_ne!(substance(tight), substance("a\nb\nf(x)\n"));
        assert_eq!(substance("a\n\n\tb\n"), None);
    }

    #[test]
    fn the_substance_outlasts_an_edit_by_the_base_between_two_of_its_own() {
        let file = |first: &str, middle: &str, last: &str| {
            let filler = "unchanged(code, here);\n".repeat(4);
            format!("{first};\n{filler}{middle};\n{filler}{last};\n")
        };
        let substance = |middle| {
            let (before, after) = (file("a", middle, "b"), file("c", middle, "d"));
            Patch::new(before.as_bytes(), after.as_bytes()).substance()
        };
        assert_eq!(substance("old()"), substance("newer(1, 2)"));
    }

    proptest! {
        #[test]
        fn no_whitespace_anywhere_changes_the_substance(
            before in "[ab,) \n]{0,40}",
            after in prop::collection::vec(("[abc,)]", "[ \n]?", "[ \t\n]{0,2}"), 0..40),
        ) {
            let one: String = after.iter().map(|it| format!("{}{}", it.0, it.1)).collect();
            let other: String = after.iter().map(|it| format!("{}{}", it.0, it.2)).collect();
            let substance = |after: &str| Patch::new(before.as_bytes(), after.as_bytes()).substance();
            prop_assert_eq!(substance(&one), substance(&other));
            let is_only_whitespace = before.replace([' ', '\n'], "") == one.replace([' ', '\n'], "");
            prop_assert_eq!(substance(&one).is_none(), is_only_whitespace);
        }

        /// So two different results from one start never share a fingerprint.
        #[test]
        fn the_hunks_alone_rebuild_the_file(
            before in "([ab]\n){0,40}a?",
            after in "([abc]\n){0,40}a?",
        ) {
            let patch = Patch::new(before.as_bytes(), after.as_bytes());
            prop_assert_eq!(patch.apply_to(before.as_bytes()), Some(after.clone().into_bytes()));
        }
    }
}
