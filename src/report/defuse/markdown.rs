//! Untrusted text in GitHub's Markdown. Code stays code; no other markup works.

use super::{ends_with_gh, one_line, visible};
use crate::mask;

/// GitHub finds mentions and references after it has undone escapes, so those need a character
/// between their halves: a space of no width.
const BREAK: &str = "&#8203;";

/// Text on one line, safe in a paragraph, a list, a table cell or a link's label.
pub fn markdown(text: &str) -> String {
    inline(&flattened(text))
}

/// Text as a code span, safe in the same places.
pub fn code(text: &str) -> String {
    let mut out = String::new();
    push_code(&mut out, &flattened(text));
    out
}

/// Text that keeps its lines and its fenced code, as whole blocks.
pub fn markdown_block(text: &str) -> String {
    let text = visible(text);
    let mut blocks = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(fence) = opening_fence(line) {
            let inside = lines.by_ref().take_while(|line| line.trim() != fence);
            blocks.push(preformatted(inside));
        } else if !line.trim().is_empty() {
            let mut paragraph = inline(line.trim());
            let goes_on = |line: &&str| !line.trim().is_empty() && opening_fence(line).is_none();
            while let Some(line) = lines.next_if(goes_on) {
                paragraph.extend(["<br>", &inline(line.trim())]);
            }
            blocks.push(paragraph);
        }
    }
    blocks.join("\n\n")
}

fn flattened(text: &str) -> String {
    visible(&one_line(&mask::tokens(text))).into_owned()
}

fn opening_fence(line: &str) -> Option<&str> {
    let line = line.trim();
    let (fence, info) = line.split_at(backticks(line));
    (fence.len() >= 3 && !info.contains('`')).then_some(fence)
}

fn backticks(text: &str) -> usize {
    text.bytes().take_while(|&byte| byte == b'`').count()
}

/// An element, not a fence: with entities, the source holds no marker, command or fenced record.
fn preformatted<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut out = String::from("<pre>");
    for line in lines {
        out.push('\n');
        let indent = line.len() - line.trim_start().len();
        for (at, c) in line.char_indices() {
            let opens_line = at == indent && matches!(c, ':' | '/' | '~');
            let opens_command = c == '[' && line[..at].ends_with('#');
            if opens_line || opens_command || matches!(c, '&' | '<' | '@' | '`') {
                push_entity(&mut out, c);
            } else {
                out.push(c);
            }
        }
    }
    out + "</pre>"
}

fn push_entity(out: &mut String, c: char) {
    out.extend(["&#", &u32::from(c).to_string(), ";"]);
}

/// Pairs of single backticks are taken for code; longer runs are only text.
fn inline(line: &str) -> String {
    let mut out = String::with_capacity(line.len() + 16);
    let is_lone = |&at: &usize| !line[..at].ends_with('`') && !line[at + 1..].starts_with('`');
    let mut ticks = line.match_indices('`').map(|(at, _)| at).filter(is_lone);
    let mut copied = 0;
    while let (Some(open), Some(close)) = (ticks.next(), ticks.next()) {
        push_prose(&mut out, &line[copied..open]);
        push_code(&mut out, &line[open + 1..close]);
        copied = close + 1;
    }
    push_prose(&mut out, &line[copied..]);
    out
}

fn push_code(out: &mut String, code: &str) {
    let harmless = !code.contains(['`', '|', '@', '<', '\\']) && !code.contains("##[");
    if harmless && !code.is_empty() {
        out.extend(["`", code, "`"]);
        return;
    }
    out.push_str("<code>");
    for c in code.chars() {
        match c {
            // An address becomes a link even here, as entities are undone first.
            '@' if out.ends_with(|c: char| c.is_alphanumeric() || c == ';') => {
                out.extend(["&#64;", BREAK]);
            }
            '(' | ')' | ',' | '-' | '/' | '=' | '+' | '"' | '\'' => out.push(c),
            _ if c.is_ascii_punctuation() => push_entity(out, c),
            _ => out.push(c),
        }
    }
    out.push_str("</code>");
}

fn push_prose(out: &mut String, prose: &str) {
    let starts_line = out.is_empty();
    let digits = prose.bytes().take_while(u8::is_ascii_digit).count();
    for (at, c) in prose.char_indices() {
        let (before, after) = (&prose[..at], &prose[at + c.len_utf8()..]);
        let numbered = after.starts_with(|next: char| next.is_ascii_digit());
        let in_word =
            || before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '@' => out.extend(["@", BREAK]),
            '#' if numbered => out.extend(["#", BREAK]),
            '-' if numbered && ends_with_gh(before) => out.extend(["-", BREAK]),
            '<' => out.push_str("&lt;"),
            '&' => out.push_str("&amp;"),
            '`' => push_entity(out, c),
            '_' if in_word() => out.push(c),
            '\\' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            // Either would make a link of an address.
            ':' if after.starts_with("//") => out.push_str("\\:"),
            '.' if before.ends_with("www") => out.push_str("\\."),
            // Headings, quotes, lists, rules and commands begin a line.
            '#' | '>' | '-' | '+' | '=' | ':' | '/' if starts_line && at == 0 => {
                out.extend(['\\', c]);
            }
            '.' | ')' if starts_line && at == digits && at > 0 => out.extend(['\\', c]),
            // Before a link of ours, it would make an image.
            '!' if after.is_empty() => out.push_str("\\!"),
            _ => out.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_review_prose_stays_readable() {
        let text = "`parse_line()` drops max_len (see std::fs), so 2 > 1 fails.";
        assert_eq!(markdown(text), text);
    }

    #[test]
    fn markup_mentions_and_references_become_text() {
        assert_eq!(
            markdown("# @ann #12 </details> ![x](http://h/i.png)\n| a"),
            "\\# @&#8203;ann #&#8203;12 &lt;/details> !\\[x\\](http\\://h/i.png) \\| a"
        );
    }

    #[test]
    fn code_is_kept_exactly_and_holds_no_marker() {
        assert_eq!(code("<!-- @a"), "<code>&#60;&#33;-- &#64;a</code>");
        assert_eq!(
            markdown_block("Use:\n```rust\n  a < b\n\n::x\n```\none\ntwo"),
            "Use:\n\n<pre>\n  a &#60; b\n\n&#58;:x</pre>\n\none<br>two"
        );
    }
}
