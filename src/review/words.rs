//! Shortening what reviewers wrote.

use std::borrow::Cow;

use crate::contract::Finding;
use crate::mask;

const SUMMARY_CHARS: usize = 120;

/// A finding on one short line: its title, or else the start of its evidence.
pub fn summary(finding: &Finding) -> String {
    let text = mask::tokens(finding.title.as_ref().unwrap_or(&finding.evidence));
    let words: Vec<&str> = text.split_whitespace().take(SUMMARY_CHARS).collect();
    clip(&words.join(" "), SUMMARY_CHARS).into_owned()
}

/// At most `chars` characters, cut between words where one ends nearby.
/// Tokens are masked first, since half a token has no shape to know it by.
pub fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    const NEARBY: usize = 24;
    if text.len() <= chars {
        return Cow::Borrowed(text);
    }
    let text = mask::tokens(text);
    let mut tail = text.char_indices().skip(chars.saturating_sub(1));
    let (Some((end, _)), Some(_)) = (tail.next(), tail.next()) else {
        return text;
    };
    let space = text[..end].rfind(char::is_whitespace);
    let end = space.filter(|at| end - at < NEARBY).unwrap_or(end);
    Cow::Owned(format!("{}…", text[..end].trim_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_characters_and_respects_words() {
        assert_eq!(clip("缓存未失效", 5), "缓存未失效");
        assert_eq!(clip("缓存未失效", 4), "缓存未…");
        assert_eq!(clip("one two three", 11), "one two…");
    }

    #[test]
    fn clipping_leaves_no_part_of_a_token() {
        let text = format!("ghp_{} is logged", "a1B2".repeat(9));
        assert_eq!(clip(&text, 16), "ghp_[masked]…");
    }
}
