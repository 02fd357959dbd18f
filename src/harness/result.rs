//! RESULT.md, read for its meaning: each of three markers must be affirmed, and none denied.

use super::text;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ResultFault {
    #[error("line {line} does not affirm its marker: {quote:?}. Once it is true, write `{wanted}`")]
    Denied {
        line: usize,
        quote: String,
        wanted: &'static str,
    },
    #[error("no line affirms `{wanted}`. Once it is true, write it on a line of its own, in UTF-8")]
    Missing { wanted: &'static str },
}

struct Marker {
    labels: [&'static str; 2],
    wanted: &'static str,
    /// The one word that affirms it, where a tick alone is not enough.
    word: Option<&'static str>,
}

const MARKERS: [Marker; 3] = [
    Marker {
        labels: ["feature complete", "功能开发完成"],
        wanted: "Feature complete: yes",
        word: None,
    },
    Marker {
        labels: ["tests passed", "测试通过"],
        wanted: "Tests passed: yes",
        word: None,
    },
    Marker {
        labels: ["clean state", "清洁状态"],
        wanted: "Clean state: CLEAN",
        word: Some("clean"),
    },
];

const TICKS: [&str; 5] = ["[x]", "✅", "✔", "✓", "☑"];
const CROSSES: [&str; 9] = ["[ ]", "[]", "❌", "✗", "✘", "❎", "☐", "⬜", "🚫"];
const YES: [&str; 3] = ["yes", "是的", "是"];
const NO: [&str; 3] = ["no", "not", "否"];
const NEGATIONS: [&str; 9] = ["not", "none", "no", "never", "未", "没", "不", "非", "无"];
/// What may stand between a negation and its marker, as in "not yet all" and "尚未全部".
const FILLERS: [&str; 22] = [
    "all", "yet", "still", "quite", "fully", "of", "the", "尚", "还", "仍", "暂", "并", "有", "能",
    "是", "法", "全部", "完全", "所有", "都", "-", " ",
];
/// Signs that take back a yes, wherever they follow it.
const RETRACTIONS: [&str; 7] = [
    "{{",
    "not_clean",
    "not clean",
    "但",
    "除了",
    "部分通过",
    "待定",
];
const HEDGES: [&str; 8] = [
    "tbd",
    "but",
    "except",
    "however",
    "mostly",
    "partly",
    "partial",
    "partially",
];
const QUOTE_CHARS: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Says {
    Yes,
    No,
    Nothing,
}

pub fn check_result(bytes: &[u8]) -> Result<(), ResultFault> {
    let mut affirmed = [false; MARKERS.len()];
    for (index, line) in text::uncommented(bytes) {
        let line = String::from_utf8_lossy(line.text);
        let plain = undecorated(&line);
        for (marker, affirmed) in MARKERS.iter().zip(&mut affirmed) {
            match marker.read(&plain) {
                Says::Nothing => {}
                _ if opens_with_quotation(&line) => {}
                Says::Yes => *affirmed = true,
                Says::No => {
                    return Err(ResultFault::Denied {
                        line: index + 1,
                        quote: line.trim().chars().take(QUOTE_CHARS).collect(),
                        wanted: marker.wanted,
                    });
                }
            }
        }
    }
    match MARKERS.iter().zip(affirmed).find(|(_, affirmed)| !affirmed) {
        Some((Marker { wanted, .. }, _)) => Err(ResultFault::Missing { wanted }),
        None => Ok(()),
    }
}

/// Lower case, single spaces, and no emphasis, closing border or closing full stop.
fn undecorated(line: &str) -> String {
    let bare = line
        .replace(['*', '`', '\u{fe0f}', '\u{feff}'], "")
        .replace("__", "")
        .to_lowercase();
    let spaced = bare.split_whitespace().collect::<Vec<_>>().join(" ");
    let open = spaced.strip_suffix('|').unwrap_or(&spaced);
    open.trim_end_matches([' ', '.', '。', '!', '！'])
        .to_owned()
}

/// A sentence that starts with a whole marker in backticks: "`Tests passed: no` is what to write".
fn opens_with_quotation(line: &str) -> bool {
    let quoted = line.trim_start_matches(is_ornament).strip_prefix('`');
    let after = quoted.and_then(|quoted| quoted.split_once('`'));
    after.is_some_and(|(_, after)| {
        let after = undecorated(after);
        after.starts_with(char::is_alphabetic)
            && ![&YES[..], &NO, &["clean"]]
                .iter()
                .any(|words| strip_word(&after, words).is_some())
    })
}

/// Bullets, numbering and cell borders.
fn is_ornament(c: char) -> bool {
    c.is_ascii_digit() || c.is_whitespace() || "-+*•·|.)(、）（．".contains(c)
}

impl Marker {
    fn read(&self, line: &str) -> Says {
        let split = self
            .labels
            .iter()
            .filter_map(|label| line.split_once(label));
        let Some((before, after)) = split.min_by_key(|(before, _)| before.len()) else {
            return Says::Nothing;
        };
        // "Feature completeness" and "测试通过率" are other labels.
        if after.starts_with(char::is_alphabetic) {
            return Says::Nothing;
        }
        match lead(before) {
            Lead::Prose => Says::Nothing,
            Lead::Denied => Says::No,
            // A bare heading only announces its section.
            Lead::Heading if after.is_empty() => Says::Nothing,
            lead => self.answer(after.trim_start(), lead == Lead::Ticked),
        }
    }

    fn answer(&self, after: &str, ticked: bool) -> Says {
        let parted = after.strip_prefix([':', '：', '|', '?', '？']);
        let answer = parted.unwrap_or(after);
        let answer = answer.trim_start_matches([' ', '-', '–', '—', '=', '(', '（']);
        if retracts(answer) || strip_word(answer, &NO).is_some() {
            return Says::No;
        }
        if let Some(remark) = self.strip_affirmation(answer) {
            let offers_choice = remark.trim_start().starts_with(['/', '／', '?', '？'])
                || strip_word(remark.trim_start(), &["or", "或"]).is_some()
                || NO.contains(&remark.trim_start_matches([' ', '|', ',']));
            return if offers_choice { Says::No } else { Says::Yes };
        }
        let is_number = answer.parse::<u64>().is_ok_and(|number| number > 0);
        let is_aside = answer.is_empty() || after.starts_with(['(', '（']) || is_number;
        match self.word {
            None if after.is_empty() || (ticked && is_aside) => Says::Yes,
            // A number of tests, with no total, says neither.
            None if is_number => Says::Nothing,
            _ if parted.is_some() => Says::No,
            _ => Says::Nothing,
        }
    }

    /// What follows the affirmation that `answer` starts with.
    fn strip_affirmation<'a>(&self, answer: &'a str) -> Option<&'a str> {
        let after_tick = strip_any(answer, &TICKS);
        let Some(word) = self.word else {
            let full = count(answer).filter(|&(done, all, _)| done == all && all > 0);
            return after_tick
                .or_else(|| strip_word(answer, &YES))
                .or(full.map(|(_, _, remark)| remark));
        };
        let remark = strip_word(after_tick.unwrap_or(answer).trim_start(), &[word])?;
        // "CLEAN once the logs are gone" and "CLEAN-ish" are not the word alone.
        let runs_on =
            remark.starts_with(['_', '-']) || remark.trim_start().starts_with(char::is_alphabetic);
        (!runs_on).then_some(remark)
    }
}

/// What stands in front of a label.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    Plain,
    Heading,
    Ticked,
    Denied,
    /// The label does not start its line.
    Prose,
}

fn lead(before: &str) -> Lead {
    let mut rest = before.trim_start_matches('#');
    let heading = rest.len() < before.len();
    let (mut ticked, mut denied, mut worded) = (false, false, false);
    while !rest.is_empty() {
        rest = if let Some(rest) = strip_any(rest, &TICKS) {
            ticked = true;
            rest
        } else if let Some(rest) = strip_any(rest, &CROSSES).or(strip_any(rest, &NEGATIONS)) {
            denied = true;
            rest
        } else if let Some((done, all, rest)) = count(rest) {
            denied |= done < all;
            worded = true;
            rest
        } else if let Some(rest) = strip_number(rest) {
            // "3. Tests passed" is numbered; "3 tests passed" is a sentence.
            worded |= rest == " ";
            rest
        } else if let Some(rest) = rest.strip_prefix(|c| is_ornament(c) || c == '/') {
            rest
        } else if let Some(rest) = strip_any(rest, &FILLERS) {
            worded = true;
            rest
        } else {
            return Lead::Prose;
        };
    }
    match () {
        () if denied => Lead::Denied,
        () if worded => Lead::Prose,
        () if ticked => Lead::Ticked,
        () if heading => Lead::Heading,
        () => Lead::Plain,
    }
}

/// Whether anything in an answer speaks against it: a cross, a template, a short count, failures.
fn retracts(answer: &str) -> bool {
    let mut signs = CROSSES.iter().chain(&RETRACTIONS);
    let mut words = answer.split(|c: char| !c.is_ascii_alphanumeric());
    signs.any(|sign| *sign != "[]" && answer.contains(sign))
        || words.any(|word| HEDGES.contains(&word))
        || numbers(answer).any(|at| is_short_count(at) || counts_failures(at))
}

/// The rest of `text` from each number that is not part of a word, a path or a date.
fn numbers(text: &str) -> impl Iterator<Item = &str> {
    let inside = |c: char| c.is_ascii_alphanumeric() || c == '/';
    text.char_indices()
        .filter(move |&(at, c)| c.is_ascii_digit() && !text[..at].ends_with(inside))
        .map(|(at, _)| &text[at..])
}

fn is_short_count(text: &str) -> bool {
    count(text).is_some_and(|(done, all, rest)| done < all && !rest.starts_with('/'))
}

/// "2 failed", "1 test failing", "3 项失败".
fn counts_failures(text: &str) -> bool {
    let Some((number, rest)) = number(text) else {
        return false;
    };
    let rest = rest.trim_start();
    let rest = strip_any(rest, &["tests ", "test ", "个", "项"]).unwrap_or(rest);
    number > 0 && strip_any(rest, &["fail", "失败", "未通过"]).is_some()
}

/// "5/7" or "5 of 7", and what follows.
fn count(text: &str) -> Option<(u64, u64, &str)> {
    let (done, rest) = number(text)?;
    let rest = strip_any(rest.trim_start(), &["/", "／", "of ", "out of "])?;
    let (all, rest) = number(rest.trim_start())?;
    Some((done, all, rest))
}

fn number(text: &str) -> Option<(u64, &str)> {
    let rest = strip_number(text)?;
    Some((text.strip_suffix(rest)?.parse().ok()?, rest))
}

fn strip_number(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.len() < text.len()).then_some(rest)
}

fn strip_any<'a>(text: &'a str, starts: &[&str]) -> Option<&'a str> {
    starts.iter().find_map(|start| text.strip_prefix(start))
}

fn strip_word<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    let mut rests = words.iter().filter_map(|word| text.strip_prefix(word));
    rests.find(|rest| !rest.starts_with(char::is_alphanumeric))
}
