//! The event log: `TIMESTAMP | EVENT | ID | details`, one event a line, only ever appended to.

use jiff::civil::DateTime;

use super::text;

const COMPLETE: &str = "FEATURE_COMPLETE";
const MAX_DETAIL_CHARS: usize = 2000;
const SHORT_HEAD: usize = 12;

#[derive(Debug, Clone, Copy)]
pub enum Kind<'a> {
    Complete,
    Error(&'a str),
    Warning(&'a str),
}

/// One event about one head of one subagent.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub kind: Kind<'a>,
    pub id: &'a str,
    pub head: &'a str,
    pub details: &'a str,
}

impl Line<'_> {
    /// `log` with this line at its end, in the log's own line ending.
    pub fn append_to(&self, log: &[u8], time: DateTime) -> Vec<u8> {
        let time = time.strftime("%Y-%m-%dT%H:%M:%S");
        let details: String = field(self.details).chars().take(MAX_DETAIL_CHARS).collect();
        let line = format!("{time}{}{details}{}", self.middle(), self.ending());
        append(log, [line.as_bytes()])
    }

    /// Whether the log has this event for this id and head, whatever its time and details.
    pub fn is_in(&self, log: &[u8]) -> bool {
        let (middle, ending) = (self.middle(), self.ending());
        text::lines(log).any(|line| {
            line.text.ends_with(ending.as_bytes()) && text::contains(line.text, &middle)
        })
    }

    fn middle(&self) -> String {
        let id = field(self.id);
        match self.kind {
            Kind::Complete => format!(" | {COMPLETE} | {id} | "),
            Kind::Error(code) => format!(" | ERROR | {code} | {id} | "),
            Kind::Warning(code) => format!(" | WARNING | {code} | {id} | "),
        }
    }

    fn ending(&self) -> String {
        let head = self.head.get(..SHORT_HEAD).unwrap_or(self.head);
        format!(" (at {head})")
    }
}

/// Whether the log shows that this subagent's feature was completed, at whatever head.
pub fn completes(files: &super::Files, id: &str) -> bool {
    let line = Line {
        kind: Kind::Complete,
        id,
        head: "",
        details: "",
    };
    text::contains(
        files.event_log.as_deref().unwrap_or_default(),
        &line.middle(),
    )
}

/// Untrusted text as one field: it cannot start a line or a field, or pose as a completion.
fn field(text: &str) -> String {
    let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    crate::mask::tokens(text)
        .replace(breaks, " ")
        .replace('|', "/")
        .replace(COMPLETE, "FEATURE-COMPLETE")
}

pub(super) fn append<'a>(log: &[u8], lines: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let last_ended = text::lines(log)
        .filter(|line| line.next > line.end())
        .last();
    let ending = match last_ended {
        Some(line) if line.next - line.end() == 2 => "\r\n",
        _ => "\n",
    };
    let mut open = text::lines(log).next().is_some() && !log.ends_with(b"\n");
    let mut longer = log.to_vec();
    for line in lines {
        if std::mem::take(&mut open) {
            longer.extend(ending.as_bytes());
        }
        longer.extend(line);
        longer.extend(ending.as_bytes());
    }
    longer
}

/// The lines that a reader could take for a completion.
pub(super) fn completions(log: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text::lines(log).map(|line| line.text.trim_ascii());
    lines.filter(|line| text::contains(line, COMPLETE))
}
