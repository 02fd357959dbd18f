//! Lines and spans of files that must keep their bytes.

use std::ops::Range;

pub const BOM: &str = "\u{feff}";

/// A line without its ending.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a [u8],
    pub start: usize,
    /// Where the next line starts.
    pub next: usize,
}

impl Line<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// As in Markdown, a line ends with LF, CRLF or CR.
pub fn lines(file: &[u8]) -> impl Iterator<Item = Line<'_>> {
    let body = file.strip_prefix(BOM.as_bytes()).unwrap_or(file);
    let mut next = file.len() - body.len();
    std::iter::from_fn(move || {
        let (start, rest) = (next, file.get(next..).filter(|rest| !rest.is_empty())?);
        let text = rest.split(|byte| b"\r\n".contains(byte)).next()?;
        let ending = if rest[text.len()..].starts_with(b"\r\n") {
            2
        } else {
            1
        };
        next = file.len().min(start + text.len() + ending);
        Some(Line { text, start, next })
    })
}

/// The lines outside HTML comments that span lines, each with its index among all lines.
pub fn uncommented(file: &[u8]) -> impl Iterator<Item = (usize, Line<'_>)> {
    let mut inside = false;
    lines(file).enumerate().filter(move |(_, line)| {
        let commented = inside || line.text.trim_ascii_start().starts_with(b"<!--");
        inside = commented && !contains(line.text, "-->");
        !commented
    })
}

pub fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|at| at == part.as_bytes())
}

/// `file` with each span replaced. The spans are in order and do not overlap.
pub fn splice(file: &[u8], edits: &[(Range<usize>, &[u8])]) -> Vec<u8> {
    let mut edited = Vec::with_capacity(file.len());
    let mut kept_from = 0;
    for (span, with) in edits {
        edited.extend(&file[kept_from..span.start]);
        edited.extend(*with);
        kept_from = span.end;
    }
    edited.extend(&file[kept_from..]);
    edited
}
