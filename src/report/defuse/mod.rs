//! Keeps untrusted text as text, wherever it is shown. Every function here also masks tokens.

mod markdown;

use std::borrow::Cow;

pub use markdown::{code, markdown, markdown_block};

use crate::mask;

/// For a terminal or a log. Line breaks stay; escapes and workflow commands do not work.
pub fn terminal(text: &str) -> String {
    let visible = visible(text);
    let mut safe = String::with_capacity(visible.len());
    for line in visible.split_inclusive('\n') {
        // A runner obeys `::command` after any indentation.
        match line.split_once("::") {
            Some((indent, rest)) if indent.trim().is_empty() => safe.extend([indent, ": :", rest]),
            _ => safe.push_str(line),
        }
    }
    // It obeys `##[command]` anywhere.
    if safe.contains("##[") {
        safe = safe.replace("##[", "## [");
    }
    safe
}

/// The same on one line, so that the text cannot pose as a line of ours.
pub fn line(text: &str) -> String {
    terminal(&one_line(&mask::tokens(text)))
}

/// One line of a commit message that closes no issue, skips no CI, mentions nobody and is no trailer.
pub fn commit_message(text: &str) -> String {
    let text = line(text);
    let words = text.split(' ').enumerate().map(|(position, word)| {
        let mut safe = String::new();
        for (at, c) in word.char_indices() {
            let (before, after) = (&word[..at], &word[at + c.len_utf8()..]);
            let numbered = after.starts_with(|next: char| next.is_ascii_digit());
            let issue_path = || before.ends_with("/issues") || before.ends_with("/pull");
            match c {
                '[' => safe.push('('),
                ']' => safe.push(')'),
                ':' if position == 0 && before.contains('-') => safe.push(','),
                '@' if !after.is_empty() && !ends_in_word(before) => safe.push_str("@ "),
                '#' if numbered => safe.push_str("# "),
                '-' if numbered && ends_with_gh(before) => safe.push(' '),
                '/' if numbered && issue_path() => safe.push_str("/ "),
                _ => safe.push(c),
            }
        }
        safe
    });
    words.collect::<Vec<_>>().join(" ")
}

fn ends_in_word(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

/// GitHub reads `GH-12` as `#12`.
fn ends_with_gh(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'g' | b'G', b'h' | b'H'])
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether a character moves the cursor, reorders its neighbours or hides text from a person.
pub(super) fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Masks tokens, ends lines with LF alone and spells out hidden characters.
fn visible(text: &str) -> Cow<'_, str> {
    let text = mask::tokens(text);
    if !text.contains(is_hidden) {
        return text;
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_hidden(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_bidi_controls_are_spelt_out() {
        assert_eq!(
            terminal("a\u{1b}[2J\rb\u{202e}c\u{9b}\r\n\t中文"),
            "a\\u{1b}[2J\\rb\\u{202e}c\\u{9b}\n\t中文"
        );
    }

    #[test]
    fn both_forms_of_workflow_command_are_broken() {
        assert_eq!(
            terminal("std::fs\n \u{a0}::error::x\nsee ###[group]y"),
            "std::fs\n \u{a0}: :error::x\nsee ### [group]y"
        );
        assert_eq!(line("\n::error::x\nPass"), ": :error::x Pass");
    }

    #[test]
    fn a_commit_message_does_nothing_on_a_forge() {
        assert_eq!(
            commit_message("Fixes #1, GH-2, x/y/issues/3 [skip ci]\n\nby @ann, a@b.c"),
            "Fixes # 1, GH 2, x/y/issues/ 3 (skip ci) by @ ann, a@b.c"
        );
        assert_eq!(
            commit_message("Countersign-Landed: abc"),
            "Countersign-Landed, abc"
        );
    }
}
