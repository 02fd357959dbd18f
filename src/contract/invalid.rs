//! Why a document is not accepted: the place, the problem and the remedy.

use std::fmt;
use std::str::Utf8Error;

/// Its `Display` leaves the file's name to the caller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invalid {
    /// Line and column in bytes, counted from 1.
    pub position: Option<(usize, usize)>,
    /// The JSON path. Input that is unreadable has none.
    pub path: Option<String>,
    pub problem: String,
    pub remedy: String,
}

/// A broken rule, not yet placed: finding its path costs a pass over the document.
#[derive(Debug)]
pub(super) struct Fault {
    pub offset: usize,
    pub problem: String,
    pub remedy: String,
}

impl Invalid {
    pub(super) fn too_large() -> Self {
        let remedy = "split it into several, and keep long output in artifacts";
        Self::unreadable(None, "larger than the limit of 8 MiB", remedy)
    }

    pub(super) fn not_utf8(bytes: &[u8], error: &Utf8Error) -> Self {
        let position = position(bytes, error.valid_up_to());
        Self::unreadable(Some(position), "not UTF-8", "save it as UTF-8")
    }

    pub(super) fn not_json(error: &serde_json::Error) -> Self {
        let remedy = if error.is_data() {
            "keep one of the two"
        } else if error.is_eof() {
            "the input is empty or cut short, so write it again"
        } else {
            "write one JSON value in UTF-8, with no comments and nothing around it"
        };
        let position = (error.line(), error.column().max(1));
        Self::unreadable(Some(position), &without_position(error), remedy)
    }

    pub(super) fn broken(document: &[u8], path: String, fault: Fault) -> Self {
        Self {
            position: Some(position(document, fault.offset)),
            path: Some(path),
            problem: fault.problem,
            remedy: fault.remedy,
        }
    }

    fn unreadable(position: Option<(usize, usize)>, problem: &str, remedy: &str) -> Self {
        Self {
            position,
            path: None,
            problem: problem.to_owned(),
            remedy: remedy.to_owned(),
        }
    }
}

pub(super) fn without_position(error: &serde_json::Error) -> String {
    let suffix = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&suffix).to_owned()
}

fn position(bytes: &[u8], offset: usize) -> (usize, usize) {
    let advance = |(line, column), byte: &u8| match byte {
        b'\n' => (line + 1, 1),
        _ => (line, column + 1),
    };
    bytes.iter().take(offset).fold((1, 1), advance)
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((line, column)) = self.position {
            write!(f, "line {line}, column {column}: ")?;
        }
        if let Some(path) = &self.path {
            write!(f, "{path}: ")?;
        }
        write!(f, "{}; {}", self.problem, self.remedy)
    }
}

impl std::error::Error for Invalid {}
