//! What we leave on the forge for later runs. Writers can forge all of it, so none of it can
//! make a verdict better. Pure.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const STATE_START: &str = "<!-- countersign-state 1 ";
const STATE_END: &str = " -->";
const LONGEST_DESCRIPTION: usize = 140;
/// What a description keeps of its headline, however many tokens there are.
const SHORTEST_HEADLINE: usize = 30;
/// So many fit beside the longest review.
const MOST_TOKENS_IN_COMMENT: usize = 80;
/// Enough to tell a failure that keeps coming back.
const MOST_BLOCKED_HEADS: usize = 5;

/// The hidden last line of our comment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// `Judgement::remember`.
    pub remember: BTreeSet<String>,
    /// The workflow run whose summary has the whole review.
    pub run: Option<u64>,
    /// A digest of the findings that were last checked against the inline comments.
    pub inline: Option<String>,
    pub obstacle: Option<Obstacle>,
    /// The head that we last put in the merge queue.
    pub queued: Option<String>,
    /// Some head of this pull request had checks, so a head with none is not tested yet.
    pub had_checks: bool,
    /// The last few heads that were blocked, abbreviated.
    pub blocked: Vec<String>,
    pub shown: Option<Shown>,
}

/// Since when the comment has been about one head.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    pub head: String,
    /// `None` while that is the time of the comment's last edit, which only the forge knows.
    pub since: Option<Timestamp>,
}

/// Why the forge did not merge a head that passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    pub head: String,
    pub why: String,
    /// It is not tried again unless somebody asks.
    pub lasting: bool,
}

impl State {
    pub fn read(comment: &str) -> Self {
        let parse = |line: &str| {
            let encoded = line
                .trim()
                .strip_prefix(STATE_START)?
                .strip_suffix(STATE_END)?;
            serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
        };
        comment.lines().rev().find_map(parse).unwrap_or_default()
    }

    pub fn note_blocked(&mut self, head: &str) {
        let head = format!("{head:.8}");
        if !self.blocked.contains(&head) {
            self.blocked.insert(0, head);
            self.blocked.truncate(MOST_BLOCKED_HEADS);
        }
    }

    pub fn line(&self) -> String {
        let mut state = self.clone();
        state.remember = state
            .remember
            .into_iter()
            .take(MOST_TOKENS_IN_COMMENT)
            .collect();
        let json = serde_json::json!(state).to_string();
        format!("{STATE_START}{}{STATE_END}", BASE64_STANDARD.encode(json))
    }
}

/// Status descriptions that hold all of `tokens` between them, after as much of `headline` as fits.
/// There is more than one only when the tokens overflow; the last is the one to leave showing.
pub fn descriptions(headline: &str, tokens: &BTreeSet<String>) -> Vec<String> {
    let mut tails = vec![String::new()];
    for token in tokens {
        match tails.last_mut() {
            Some(tail)
                if tail.len() + token.len() + 3 <= LONGEST_DESCRIPTION - SHORTEST_HEADLINE =>
            {
                *tail += &format!(" {token}");
            }
            _ => tails.push(format!(" {token}")),
        }
    }
    // GitHub refuses four-byte characters here, and braces in the headline would read as tokens.
    let plain = |letter: &char| letter.len_utf8() < 4 && !matches!(letter, '{' | '}');
    let headline: String = headline.chars().filter(plain).collect();
    let describe = |tail: String| match tail.trim_start() {
        "" => shorten(&headline, LONGEST_DESCRIPTION),
        tokens => {
            let room = LONGEST_DESCRIPTION.saturating_sub(tokens.len() + 3);
            format!("{} {{{tokens}}}", shorten(&headline, room))
        }
    };
    tails.into_iter().rev().map(describe).collect()
}

pub fn tokens_in(description: &str) -> impl Iterator<Item = String> {
    let tail = description
        .strip_suffix('}')
        .and_then(|rest| rest.rsplit_once('{'));
    tail.map_or("", |(_, tokens)| tokens)
        .split_whitespace()
        .map(str::to_owned)
}

pub fn shorten(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        return text.trim().to_owned();
    }
    let kept: String = text.chars().take(most.saturating_sub(1)).collect();
    format!("{}…", kept.trim())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn descriptions_fit_and_give_back_exactly_their_tokens(
            headline in "(\\PC|[{} ]){0,200}",
            tokens in proptest::collection::btree_set("[0-9a-f:]{8,26}", 0..40),
        ) {
            let all = descriptions(&headline, &tokens);
            prop_assert!(all.iter().all(|one| one.chars().count() <= LONGEST_DESCRIPTION));
            let read: BTreeSet<_> = all.iter().flat_map(|one| tokens_in(one)).collect();
            prop_assert_eq!(read, tokens);
        }
    }

    #[test]
    fn state_survives_an_edit_in_a_browser_and_damage_reads_as_nothing() {
        let state = State {
            remember: ["0123abcd".to_owned()].into(),
            obstacle: Some(Obstacle {
                head: "abc".into(),
                why: "--> <b>".into(),
                lasting: true,
            }),
            ..State::default()
        };
        let edited = format!("Review\r\n\r\n{}\r\nA note.\r\n", state.line());
        assert_eq!(State::read(&edited), state);
        assert_eq!(
            State::read("<!-- countersign-state 1 !? -->"),
            State::default()
        );
    }
}
