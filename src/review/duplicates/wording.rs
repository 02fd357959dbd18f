//! What a finding says, reduced to what can be compared.

use std::ops::Range;

use foldhash::HashMap;

use super::words::{Kind, Word, parts, words};
use crate::contract::Finding;

/// Only the opening is read: it states the defect, and the rest argues for it.
const WORDS_READ: usize = 80;
/// The first term counts double, and each later one keeps this share of the extra weight.
const LEAD_DECAY: f32 = 0.905;
/// Words that open alike count as one: `validate`, `validator`, `validation`.
const STEM_LETTERS: usize = 5;
/// The reader starts afresh when it has learnt this many terms, which bounds its memory.
const MOST_LEARNT: usize = 1 << 15;
const SUFFIXES: [&str; 9] = ["ations", "ation", "ing", "ies", "ed", "es", "ly", "s", "e"];

#[derive(Debug, Clone, Copy)]
pub struct Term {
    pub id: u32,
    pub weight: f32,
}

pub struct Wording {
    /// Each term once.
    pub terms: Box<[Term]>,
    /// The identifiers, each once and sorted.
    pub names: Box<[u64]>,
    pub pattern: Pattern,
}

/// A text as a sentence with blanks, and the code that fills them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pattern {
    pub sentence: u64,
    pub filling: u64,
    /// The number of words in the sentence.
    pub length: usize,
}

impl Pattern {
    pub fn of<'a>(words: impl Iterator<Item = Word<'a>>) -> Self {
        let mut pattern = Self::default();
        words.for_each(|word| pattern.add(word.kind, spelling(word.text)));
        pattern
    }

    fn add(&mut self, kind: Kind, spelling: u64) {
        if matches!(kind, Kind::Prose | Kind::Bigram) {
            self.sentence = mix(self.sentence, spelling);
            self.length += 1;
        } else {
            self.filling = mix(self.filling, spelling);
        }
    }
}

/// The first words of the title and the evidence.
pub fn opening(finding: &Finding) -> impl Iterator<Item = Word<'_>> {
    let title = finding.title.as_deref().unwrap_or_default();
    let repeated = finding.evidence.starts_with(title);
    let title = words(if repeated { "" } else { title });
    title.chain(words(&finding.evidence)).take(WORDS_READ)
}

/// Reads findings, and remembers the terms of the words that it has met.
#[derive(Default)]
pub struct Reader<'a> {
    known: HashMap<&'a str, Known>,
    learnt: Vec<Term>,
}

#[derive(Clone)]
struct Known {
    spelling: u64,
    /// Where its terms are in `learnt`.
    terms: Range<usize>,
}

impl<'a> Reader<'a> {
    pub fn read(&mut self, finding: &'a Finding) -> Wording {
        let (mut mentions, mut names) = (Vec::with_capacity(WORDS_READ), Vec::new());
        let (mut pattern, mut lead) = (Pattern::default(), 1.0);
        opening(finding).for_each(|word| {
            let known = self.look_up(word.text);
            pattern.add(word.kind, known.spelling);
            if word.kind == Kind::Identifier {
                names.push(known.spelling);
            }
            for term in self.learnt[known.terms]
                .iter()
                .take(WORDS_READ - mentions.len())
            {
                let weight = term.weight * (1.0 + lead);
                mentions.push(Term { weight, ..*term });
                lead *= LEAD_DECAY;
            }
        });
        names.sort_unstable();
        names.dedup();
        Wording {
            terms: each_once(mentions),
            names: names.into(),
            pattern,
        }
    }

    #[inline]
    fn look_up(&mut self, word: &'a str) -> Known {
        let known = self.known.get(word).cloned();
        known.unwrap_or_else(|| self.learn(word))
    }

    fn learn(&mut self, word: &'a str) -> Known {
        if self.learnt.len() > MOST_LEARNT {
            self.known.clear();
            self.learnt.clear();
        }
        let start = self.learnt.len();
        self.learnt.extend(terms(word));
        let known = Known {
            spelling: spelling(word),
            terms: start..self.learnt.len(),
        };
        self.known.insert(word, known.clone());
        known
    }
}

fn terms(word: &str) -> impl Iterator<Item = Term> {
    // A long identifier is one mention, so its parts share the weight of one word.
    let weight = (parts(word).count() as f32).sqrt().recip();
    let lower = parts(word).take(WORDS_READ).map(str::to_lowercase);
    let telling = lower.filter(|part| !is_function_word(part));
    telling.map(move |part| Term {
        id: (spelling(stem(&part)) >> 32) as u32,
        weight,
    })
}

/// A repeated term has the weight of its best mention, raised by the logarithm of their number.
fn each_once(mut mentions: Vec<Term>) -> Box<[Term]> {
    mentions.sort_unstable_by_key(|term| term.id);
    let by_term = mentions.chunk_by(|a, b| a.id == b.id);
    let mut terms = Vec::with_capacity(by_term.clone().count());
    terms.extend(by_term.map(|same| match same {
        [only] => *only,
        _ => Term {
            id: same[0].id,
            weight: same.iter().map(|term| term.weight).fold(0.0, f32::max)
                * (1.0 + (same.len() as f32).ln()),
        },
    }));
    terms.into()
}

/// A hash that passes over underscores and ASCII case: `user_id` and `userID` are one name.
fn spelling(word: &str) -> u64 {
    let letters = word.bytes().filter(|&byte| byte != b'_');
    letters.fold(1, |hash, byte| mix(hash, byte.to_ascii_lowercase().into()))
}

/// Multiplicative hashing, which is the same on every machine, as the groups must be.
fn mix(hash: u64, next: u64) -> u64 {
    (hash.rotate_left(5) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn stem(word: &str) -> &str {
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        return word;
    }
    let mut roots = SUFFIXES.iter().filter_map(|end| word.strip_suffix(end));
    let root = roots.find(|root| root.len() >= 3).unwrap_or(word);
    let end = root.char_indices().nth(STEM_LETTERS);
    end.map_or(root, |(at, _)| &root[..at])
}

#[rustfmt::skip]
fn is_function_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "after" | "all" | "also" | "an" | "and" | "any" | "are" | "as" | "at"
        | "be" | "because" | "been" | "before" | "being" | "but" | "by" | "can" | "could" | "did"
        | "do" | "does" | "each" | "even" | "for" | "from" | "had" | "has" | "have" | "how" | "if"
        | "in" | "instead" | "into" | "is" | "it" | "its" | "may" | "might" | "more" | "must"
        | "no" | "not" | "of" | "on" | "only" | "or" | "other" | "our" | "rather" | "should"
        | "since" | "so" | "some" | "still" | "such" | "than" | "that" | "the" | "their" | "them"
        | "then" | "there" | "these" | "they" | "this" | "those" | "to" | "too" | "via" | "was"
        | "we" | "were" | "what" | "when" | "where" | "whether" | "which" | "while" | "who"
        | "will" | "with" | "without" | "would" | "you" | "your"
        // What is left of contractions and of "e.g.".
        | "doesn" | "don" | "isn" | "won" | "s" | "t" | "e" | "g"
    )
}
