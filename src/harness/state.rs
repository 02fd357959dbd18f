//! `active_subagents` in the state file, inline or as a block, in Markdown or YAML.

use std::collections::HashSet;
use std::ops::Range;

use super::text::{self, Line};

const KEY: &str = "active_subagents";
const SPACES: [&str; 4] = [" ", "\t", "\u{a0}", "\u{3000}"];
const BLANKS: [&str; 6] = [" ", "\t", "\u{a0}", "\u{3000}", "\r", "\n"];
const BULLETS: [&str; 3] = ["- ", "* ", "+ "];
const EMPHASIS: [&str; 5] = ["**", "__", "`", "\"", "'"];
const QUOTES: [&str; 3] = ["\"", "'", "`"];
const COMMAS: [&str; 2] = [",", "，"];

struct List {
    /// From the colon, or the opening bracket, to the end of the list.
    span: Range<usize>,
    items: Vec<Item>,
    /// The edits that leave `[]`.
    emptied: Vec<(Range<usize>, &'static [u8])>,
}

struct Item {
    id: String,
    /// The item with what parts it from the next one.
    with_following: Range<usize>,
    /// Where its own text ends.
    end: usize,
}

pub fn active_subagents(state: &[u8]) -> Vec<String> {
    let items = lists(state).into_iter().flat_map(|list| list.items);
    let mut seen = HashSet::new();
    let ids = items.map(|item| item.id);
    ids.filter(|id| seen.insert(id.clone())).collect()
}

/// The state without the active subagents that `goes` picks.
pub fn without(state: &[u8], goes: impl Fn(&str) -> bool) -> Vec<u8> {
    let mut edits = Vec::new();
    for List { items, emptied, .. } in lists(state) {
        let Some(last_kept) = items.iter().rposition(|item| !goes(&item.id)) else {
            edits.extend(emptied.into_iter().filter(|_| !items.is_empty()));
            continue;
        };
        let (kept, tail) = items.split_at(last_kept + 1);
        let inner = kept.iter().filter(|item| goes(&item.id));
        edits.extend(inner.map(|item| (item.with_following.clone(), &b""[..])));
        if let (Some(kept), Some(first), Some(last)) = (kept.last(), tail.first(), tail.last()) {
            let between = &state[kept.end..first.with_following.start];
            let after = &state[last.end..last.with_following.end];
            let has_comma = COMMAS.iter().any(|comma| text::contains(after, comma));
            // A comment on the item before is not ours to remove. Its comma then stays, so ours goes.
            let span = match between.contains(&b'#') {
                true if has_comma => first.with_following.start..last.with_following.end,
                true => first.with_following.start..last.end,
                false => kept.end..last.end,
            };
            edits.push((span, b""));
        }
    }
    text::splice(state, &edits)
}

/// `state` with its list written as `other` writes it. `None` unless each has exactly one.
pub fn with_list_of(state: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    match (&lists(state)[..], &lists(other)[..]) {
        ([own], [theirs]) => {
            let edit = (own.span.clone(), &other[theirs.span.clone()]);
            Some(text::splice(state, &[edit]))
        }
        _ => None,
    }
}

fn lists(state: &[u8]) -> Vec<List> {
    let lines: Vec<Line> = text::lines(state).collect();
    let mut found: Vec<List> = Vec::new();
    for (index, line) in text::uncommented(state) {
        if found.last().is_none_or(|list| list.span.end <= line.start) {
            found.extend(list_at(state, line, &lines[index + 1..]));
        }
    }
    found
}

fn list_at(file: &[u8], line: Line, following: &[Line]) -> Option<List> {
    let mut cursor = Cursor::new(file, line.start);
    let indent = cursor.skip(&SPACES) - line.start;
    let bulleted = cursor.take(&BULLETS).is_some();
    cursor.skip(&SPACES);
    cursor.skip(&EMPHASIS);
    cursor.take(&[KEY])?;
    cursor.skip(&EMPHASIS);
    cursor.skip(&SPACES);
    cursor.take(&[":", "："])?;
    let after_colon = cursor.skip(&["**", "__"]);
    cursor.skip(&SPACES);
    cursor.take(&["`"]);
    if cursor.sees(&["["]) {
        return inline(cursor, after_colon);
    }
    if cursor.at < line.end() && !cursor.sees(&["#", "<!--"]) {
        return None;
    }
    let items = block(file, following, bulleted.then_some(indent));
    let end = items.last()?.end;
    let spare_space = usize::from(&file[after_colon..line.end()] == b" ");
    Some(List {
        span: after_colon..end,
        items,
        emptied: vec![
            (after_colon..after_colon + spare_space, b" []"),
            (line.end()..end, b""),
        ],
    })
}

fn inline(mut cursor: Cursor, after_colon: usize) -> Option<List> {
    let open = cursor.at;
    cursor.take(&["["])?;
    let mut items = Vec::new();
    loop {
        cursor.skip_blanks_and_comments();
        if cursor.take(&["]"]).is_some() {
            return Some(List {
                span: after_colon..cursor.at,
                items,
                emptied: vec![(open..cursor.at, b"[]")],
            });
        }
        let start = cursor.at;
        let (id, end) = cursor.item(&[",", "，", "]", "["])?;
        cursor.skip_blanks_and_comments();
        if cursor.take(&COMMAS).is_none() && !cursor.sees(&["]"]) {
            return None;
        }
        let with_following = start..cursor.skip(&BLANKS);
        items.push(Item {
            id,
            with_following,
            end,
        });
    }
}

/// `key_bullet` is the indent of a key that is itself a bullet: its items are either all nested under it,
/// or all beside it.
fn block(file: &[u8], lines: &[Line], key_bullet: Option<usize>) -> Vec<Item> {
    let indent = |line: &Line| Cursor::new(file, line.start).skip(&SPACES) - line.start;
    let is_nested = |line: &Line| key_bullet.map(|key| indent(line) > key);
    let inside = |line: &&Line| lines.first().map(is_nested) == Some(is_nested(line));
    let item = |line: &Line| {
        let mut cursor = Cursor::new(file, line.start);
        cursor.skip(&SPACES);
        cursor.take(&BULLETS)?;
        cursor.skip(&SPACES);
        let (id, _) = cursor.item(&[": ", ":*", ":\r", ":\n", "：", " <!--"])?;
        cursor.skip(&SPACES);
        (cursor.at >= line.end() || cursor.sees(&["#", "<!--"])).then(|| Item {
            id,
            with_following: line.start..line.next,
            end: line.end(),
        })
    };
    lines.iter().take_while(inside).map_while(item).collect()
}

struct Cursor<'a> {
    file: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn new(file: &'a [u8], at: usize) -> Self {
        Self { file, at }
    }

    fn next_of(&self, options: &[&'static str]) -> Option<&'static str> {
        let rest = &self.file[self.at..];
        let mut options = options.iter().copied();
        options.find(|option| rest.starts_with(option.as_bytes()))
    }

    fn sees(&self, options: &[&'static str]) -> bool {
        self.next_of(options).is_some()
    }

    fn take(&mut self, options: &[&'static str]) -> Option<&'static str> {
        let taken = self.next_of(options)?;
        self.at += taken.len();
        Some(taken)
    }

    /// Passes any run of `options`, and returns where it stops.
    fn skip(&mut self, options: &[&'static str]) -> usize {
        while self.take(options).is_some() {}
        self.at
    }

    fn at_line_end(&self) -> bool {
        self.at == self.file.len() || self.sees(&["\r", "\n"])
    }

    fn skip_blanks_and_comments(&mut self) {
        self.skip(&BLANKS);
        while self.sees(&["# "]) {
            while !self.at_line_end() {
                self.at += 1;
            }
            self.skip(&BLANKS);
        }
    }

    /// A quoted item, or a bare one up to a stop, a comment or the line's end; and where it ends.
    fn item(&mut self, stops: &[&'static str]) -> Option<(String, usize)> {
        let quote = self.take(&QUOTES);
        let start = self.at;
        let mut end = start;
        while !self.at_line_end() {
            match quote {
                Some(quote) if self.sees(&[quote]) => break,
                None if self.sees(stops) || self.sees(&[" #", "\t#"]) => break,
                None if self.take(&SPACES).is_some() => {}
                _ => {
                    self.at += 1;
                    end = self.at;
                }
            }
        }
        let id = String::from_utf8_lossy(&self.file[start..end]).into_owned();
        match quote {
            Some(quote) => self.take(&[quote]).map(|_| (id, self.at)),
            None => (!id.is_empty()).then_some((id, end)),
        }
    }
}
