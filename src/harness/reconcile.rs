//! Two edits of one harness file that git cannot merge line by line, joined by redoing one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::json::{self, Inner, Node};
use super::tampering::surplus;
use super::{Part, features, log, state, text};

/// `ours` with what `theirs` did to `base`. `None` when that would lose something of either.
pub fn reconcile(part: Part, base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if let Some(one) = one_sided(base, ours, theirs) {
        return Some(one.to_vec());
    }
    match part {
        Part::FeatureList => lists(base, ours, theirs),
        Part::State => states(base, ours, theirs).or_else(|| states(base, theirs, ours)),
        Part::EventLog => logs(base, ours, theirs).or_else(|| logs(base, theirs, ours)),
    }
}

fn one_sided<T: PartialEq + Copy>(base: T, ours: T, theirs: T) -> Option<T> {
    let unopposed = (theirs == base || theirs == ours).then_some(ours);
    unopposed.or((ours == base).then_some(theirs))
}

/// `ours`, then the lines that `theirs` added, provided that it removed none.
fn logs(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let lines = |log| text::lines(log).map(|line| line.text).collect::<Vec<_>>();
    let (base, own, other) = (lines(base), lines(ours), lines(theirs));
    let added: Vec<&[u8]> = surplus(&other, &base).into_iter().copied().collect();
    let added_here: Vec<&[u8]> = surplus(&own, &base).into_iter().copied().collect();
    let new = surplus(&added, &added_here).into_iter().copied();
    let only_added = surplus(&base, &other).is_empty();
    only_added.then(|| log::append(ours, new))
}

/// Gives all three the same active list, then joins what else changed.
fn states(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let (was, now) = (
        state::active_subagents(base),
        state::active_subagents(theirs),
    );
    if !surplus(&now, &was).is_empty() {
        return None;
    }
    let gone: HashSet<&str> = surplus(&was, &now).into_iter().map(|id| &id[..]).collect();
    let [base, ours] = [base, ours].map(|file| state::without(file, |id| gone.contains(id)));
    apart(&base, &ours, theirs).or_else(|| {
        // A comment that `theirs` put inside the list would go with the list.
        if state::with_list_of(theirs, &base)? != theirs {
            return None;
        }
        let base = state::with_list_of(&base, &ours)?;
        apart(&base, &ours, &state::with_list_of(theirs, &ours)?)
    })
}

/// Joins two edits that touch different lines, even neighbouring ones.
fn apart(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if let Some(one) = one_sided(base, ours, theirs) {
        return Some(one.to_vec());
    }
    let mut edits = [changed_lines(base, ours), changed_lines(base, theirs)];
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let [(first, written), (second, _)] = &edits;
    let ends_its_line = written.is_empty() || written.ends_with(b"\n");
    (first.end <= second.start && ends_its_line).then(|| text::splice(base, &edits))
}

/// The one run of whole lines that holds every difference, and what `edited` has there.
fn changed_lines<'a>(base: &[u8], edited: &'a [u8]) -> (Range<usize>, &'a [u8]) {
    fn lines(file: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
        file.split_inclusive(|&byte| byte == b'\n')
    }
    fn shared<'l>(pairs: impl Iterator<Item = (&'l [u8], &'l [u8])>) -> usize {
        pairs
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a.len())
            .sum()
    }
    let start = shared(lines(base).zip(lines(edited)));
    let tail = shared(
        lines(&base[start..])
            .rev()
            .zip(lines(&edited[start..]).rev()),
    );
    (
        start..base.len() - tail,
        &edited[start..edited.len() - tail],
    )
}

fn lists(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let [base_root, our_root, their_root] = [base, ours, theirs].map(|f| json::parse(f).ok());
    let mut redo = Redo {
        theirs,
        edits: Vec::new(),
    };
    redo.value(&base_root?, &our_root?, &their_root?)?;
    let edits = redo.edits.iter().map(|(at, with)| (at.clone(), &with[..]));
    let joined = text::splice(ours, &edits.collect::<Vec<_>>());
    json::parse(&joined).is_ok().then_some(joined)
}

/// Collects, in the order of our file, the edits that redo theirs.
struct Redo<'a> {
    theirs: &'a [u8],
    edits: Vec<(Range<usize>, Vec<u8>)>,
}

impl Redo<'_> {
    fn value(&mut self, base: &Node, ours: &Node, theirs: &Node) -> Option<()> {
        if let Some(raw) = one_sided(base.raw, ours.raw, theirs.raw) {
            self.edits.push((ours.span.clone(), raw.into()));
            return Some(());
        }
        let bracket = |node: &Node| node.raw.bytes().next();
        if bracket(base) != bracket(ours) || bracket(base) != bracket(theirs) {
            return None;
        }
        let (was, own, other) = (children(base)?, children(ours)?, children(theirs)?);
        let (was_by, own_by, other_by) = (by_name(&was)?, by_name(&own)?, by_name(&other)?);
        // A removal or a new order cannot be told from a renaming, so it is not redone.
        let kept = other.iter().filter(|(name, _)| was_by.contains_key(name));
        if !kept
            .map(|(name, _)| name)
            .eq(was.iter().map(|(name, _)| name))
        {
            return None;
        }
        for (name, node) in &own {
            match (was_by.get(name), other_by.get(name)) {
                (Some(base), Some(theirs)) => self.value(base, node, theirs)?,
                (None, Some(theirs)) if theirs.raw != node.raw => return None,
                _ => {}
            }
        }
        let end = own.last().map_or(ours.span.start + 1, |(_, n)| n.span.end);
        let mut needs_comma = !own.is_empty();
        let mut previous_end = theirs.span.start + 1;
        for (name, node) in &other {
            // From the previous value: the comma, the indent, any key, and the value.
            let written = &self.theirs[previous_end..node.span.end];
            previous_end = node.span.end;
            match was_by.get(name) {
                _ if own_by.contains_key(name) => {}
                Some(base) if base.raw == node.raw => {}
                Some(_) => return None,
                None => {
                    let bare = written.trim_ascii_start().strip_prefix(b",");
                    let comma = &b","[..usize::from(needs_comma)];
                    let added = [comma, bare.unwrap_or(written)].concat();
                    self.edits.push((end..end, added));
                    needs_comma = true;
                }
            }
        }
        Some(())
    }
}

type Named<'a> = (String, &'a Node<'a>);

/// An object's values by key, or an array's by id, name or text.
fn children<'a>(node: &'a Node<'a>) -> Option<Vec<Named<'a>>> {
    let name = |item: &Node| features::name(item).unwrap_or_else(|| item.raw.to_owned());
    match &node.inner {
        Inner::Scalar => None,
        Inner::Array(items) => Some(items.iter().map(|item| (name(item), item)).collect()),
        Inner::Object(members) => Some(members.iter().map(|(k, v)| (k.clone(), v)).collect()),
    }
}

/// `None` when two share a name.
fn by_name<'a>(children: &'a [Named<'a>]) -> Option<HashMap<&'a String, &'a Node<'a>>> {
    let map: HashMap<_, _> = children.iter().map(|(name, node)| (name, *node)).collect();
    (map.len() == children.len()).then_some(map)
}
