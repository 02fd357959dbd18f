//! Cuts text into words, and identifiers into their parts.

use std::iter;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Word<'a> {
    pub text: &'a str,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Prose,
    /// Written in camelCase or snake_case, so a name in the code whatever surrounds it.
    Identifier,
    /// Quoted, holding a digit, or part of a path, a call or a selector.
    Literal,
    /// Two neighbouring characters of Chinese, Japanese or Korean, or one that stands alone.
    Bigram,
}

pub fn words(text: &str) -> Words<'_> {
    Words {
        text,
        at: 0,
        in_backticks: false,
    }
}

pub struct Words<'a> {
    text: &'a str,
    at: usize,
    in_backticks: bool,
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    #[inline]
    fn next(&mut self) -> Option<Word<'a>> {
        self.next_plain().or_else(|| self.next_of_any_kind())
    }
}

impl<'a> Words<'a> {
    /// The short way for most words: small letters between two spaces.
    #[inline]
    fn next_plain(&mut self) -> Option<Word<'a>> {
        let rest = self.text.as_bytes()[self.at..].strip_prefix(b" ")?;
        let length = rest.iter().position(|byte| !byte.is_ascii_lowercase())?;
        if length == 0 || rest[length] != b' ' || self.in_backticks {
            return None;
        }
        self.at += 1 + length;
        Some(Word {
            text: &self.text[self.at - length..self.at],
            kind: Kind::Prose,
        })
    }

    fn next_of_any_kind(&mut self) -> Option<Word<'a>> {
        let (offset, first) = self.text[self.at..].char_indices().find(|&(_, c)| {
            self.in_backticks ^= c == '`';
            is_cjk(c) || is_letter_or_digit(c)
        })?;
        self.at += offset;
        let (before, rest) = self.text.split_at(self.at);
        if is_cjk(first) {
            let (word, step) = bigram(rest);
            self.at += step;
            return Some(word);
        }
        let end = rest.find(|c| !is_letter_or_digit(c));
        let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
        self.at += text.len();
        let kind = if is_identifier(text) {
            Kind::Identifier
        } else if self.in_backticks || is_in_code(before, after) || has_digit(text) {
            Kind::Literal
        } else {
            Kind::Prose
        };
        Some(Word { text, kind })
    }
}

/// The bigram that opens `rest`, and how far on the next word may start: bigrams overlap.
fn bigram(rest: &str) -> (Word<'_>, usize) {
    let mut run = rest.chars().take_while(|&c| is_cjk(c)).map(char::len_utf8);
    let first = run.next().unwrap_or_default();
    let both = first + run.next().unwrap_or_default();
    let word = Word {
        text: &rest[..both],
        kind: Kind::Bigram,
    };
    (word, if run.next().is_some() { first } else { both })
}

/// An underscore counts; the scripts that are cut into bigrams do not.
#[inline]
fn is_letter_or_digit(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && !is_cjk(c) && c.is_alphanumeric()
}

/// Kana, Han or Hangul.
fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

fn is_identifier(word: &str) -> bool {
    let hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    word.as_bytes()
        .windows(2)
        .any(|pair| pair[1] == b'_' || hump(pair))
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

fn is_in_code(before: &str, after: &str) -> bool {
    match (before.as_bytes(), after.as_bytes()) {
        ([.., b'\'' | b'"'], [b'\'' | b'"', ..]) => true,
        ([.., b'.' | b'/' | b'#' | b'$' | b'@'], _) | (_, [b'(' | b'/', ..]) => true,
        (_, [b'.', next, ..]) => next.is_ascii_alphabetic(),
        _ => false,
    }
}

/// `parseHTTPHeader_v2` has the parts `parse`, `HTTP`, `Header`, `v` and `2`.
pub fn parts(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word;
    iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let bytes = rest.as_bytes();
        let end = (1..bytes.len()).find(|&at| starts_part(bytes, at));
        let (part, after) = rest.split_at(end.unwrap_or(bytes.len()));
        rest = after;
        (!part.is_empty()).then_some(part)
    })
}

/// True only beside an ASCII character, and so never inside a longer one.
fn starts_part(word: &[u8], at: usize) -> bool {
    let (previous, this) = (word[at - 1], word[at]);
    let opens_hump =
        || previous.is_ascii_lowercase() || word.get(at + 1).is_some_and(u8::is_ascii_lowercase);
    this == b'_'
        || previous.is_ascii_digit() != this.is_ascii_digit()
        || this.is_ascii_uppercase() && opens_hump()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_kind(kind: Kind, text: &str) -> Vec<&str> {
        let words = words(text).filter(|word| word.kind == kind);
        words.map(|word| word.text).collect()
    }

    #[test]
    fn code_is_told_from_prose() {
        let text = "In src/a.rs, `let n` and 'os' hit getUser or max_len 3 times. Call run().";
        assert_eq!(of_kind(Kind::Identifier, text), ["getUser", "max_len"]);
        let literals = ["src", "a", "rs", "let", "n", "os", "3", "run"];
        assert_eq!(of_kind(Kind::Literal, text), literals);
        let prose = ["In", "and", "hit", "or", "times", "Call"];
        assert_eq!(of_kind(Kind::Prose, text), prose);
    }

    #[test]
    fn chinese_is_cut_into_overlapping_pairs() {
        let text = "未检查userId，空指针。锁";
        let bigrams = ["未检", "检查", "空指", "指针", "锁"];
        assert_eq!(of_kind(Kind::Bigram, text), bigrams);
        assert_eq!(of_kind(Kind::Identifier, text), ["userId"]);
    }

    #[test]
    fn identifiers_are_cut_at_humps_digits_and_underscores() {
        let cut = |word| parts(word).collect::<Vec<_>>().join(" ");
        assert_eq!(cut("parseHTTPHeader_v2"), "parse HTTP Header v 2");
        assert_eq!(cut("__größe1é__"), "größe 1 é");
        assert_eq!(cut("___"), "");
    }
}
