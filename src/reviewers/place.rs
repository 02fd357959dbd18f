//! From the paths, URIs and ranges that tools print to a place in the repository.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::contract::{Place, UNKNOWN, is_text};

/// The folders under which the reviewer saw the repository.
#[derive(Debug, Clone, Default)]
pub struct Roots(Vec<String>);

impl Roots {
    pub fn new(roots: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let roots = roots.into_iter().map(|root| normalise(root.as_ref()));
        let mut roots: Vec<String> = roots.collect();
        // A linked work tree may lie inside the main one.
        roots.sort_by_key(|root| std::cmp::Reverse(root.len()));
        Self(roots)
    }

    /// A plain path or a `file:` URI, relative to the root if it lies under it.
    pub(super) fn place(&self, path: &str, lines: Option<(u32, u32)>) -> Option<Place> {
        let path = match path.get(..5) {
            Some(scheme) if scheme.eq_ignore_ascii_case("file:") => file_path(&path[5..]),
            _ => path.into(),
        };
        if path.contains("://") {
            let path = path.into_owned();
            return Some(Place { path, lines });
        }
        let path = normalise(&path);
        let inside = self.0.iter().find_map(|root| {
            let rest = path.strip_prefix(root.trim_end_matches('/'))?;
            rest.strip_prefix('/').or(rest.is_empty().then_some(""))
        });
        let path = inside.unwrap_or(&path).to_owned();
        (is_text(&path) && path != UNKNOWN).then_some(Place { path, lines })
    }

    /// `path`, `path:line`, `path:start-end` and the like.
    pub(super) fn file_line(&self, text: &str) -> Option<Place> {
        let text = text.trim();
        match Place::parse(text).filter(|place| place.lines.is_some()) {
            Some(Place { path, lines }) => self.place(&path, lines),
            None => {
                let (path, lines) = loose_lines(text).unwrap_or((text, None));
                self.place(path, lines)
            }
        }
    }
}

/// Lines that the contract would refuse, such as `:0`, `:9-3`, `: 3–9` and `#L3`, are still no part
/// of the path.
fn loose_lines(text: &str) -> Option<(&str, Option<(u32, u32)>)> {
    let at = text.rfind("#L").max(text.rfind(':'))?;
    let (path, range) = (&text[..at], &text[at + 1..]);
    let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
    let number = |text: &str| text.trim().trim_start_matches('L').parse::<u32>().ok();
    let (first, last) = (number(first)?, number(last)?);
    Some((path, lines(Some(first).filter(|&it| it > 0), Some(last))))
}

/// What follows `file:`, as a path.
fn file_path(rest: &str) -> Cow<'_, str> {
    let local = ["//localhost/", "///"]
        .iter()
        .find(|authority| rest.starts_with(**authority))
        .map_or(rest, |authority| &rest[authority.len() - 1..]);
    percent_decode_str(local).decode_utf8_lossy()
}

/// Resolves `.` and `..` by their spelling, and gives a Windows path forward slashes.
fn normalise(path: &str) -> String {
    let unrooted = path.trim_start_matches(r"\\?\").trim_start_matches('/');
    let path = match unrooted.as_bytes() {
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => {
            let drive = drive.to_ascii_uppercase() as char;
            Cow::from(format!("{drive}{}", unrooted[1..].replace('\\', "/")))
        }
        _ if cfg!(windows) => path.replace('\\', "/").into(),
        _ => path.into(),
    };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let lead = if path.starts_with('/') { "/" } else { "" };
    format!("{lead}{}", parts.join("/"))
}

/// An end that is missing or before the start leaves the one line.
pub(super) fn lines(start: Option<u32>, end: Option<u32>) -> Option<(u32, u32)> {
    start.map(|start| (start, end.unwrap_or(start).max(start)))
}

/// The same where the end is a position: at column 1, the range stops on the line before.
pub(super) fn range(
    start: Option<u32>,
    end: Option<u32>,
    end_column: Option<u32>,
) -> Option<(u32, u32)> {
    let excluded = u32::from(end_column == Some(1));
    lines(start, end.map(|end| end.saturating_sub(excluded)))
}
