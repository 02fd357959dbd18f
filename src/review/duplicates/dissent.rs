//! Findings that say that the code is fine.

use std::cell::RefCell;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::syntax;

use crate::contract::Finding;

/// A reviewer gives its verdict first; a phrase further on is part of an argument.
const BYTES_READ: usize = 160;

const CONFIDENCES: [&str; 5] = [
    "refuted",
    "disproved",
    "false positive",
    "false-positive",
    "false_positive",
];

/// Each phrase is tied to its subject or to the edges of a clause, so that "this is not a false
/// positive" and "the filter gives false positives" do not match.
const VERDICT: &str = r"(?: ^ | [.:;!,] \s | \s - \s | \n | (?u:[—–]) ) [\s*_\[(]*
          (?: (?: likely \s | probably \s )? (?: an? \s )? false [\s-] (?: positive | alarm )
            | not \s (?: really \s )? an? \s (?: real \s | actual \s )? (?: bug | issue | problem | defect | vulnerability )
            | no \s (?: bug | issue | problem | defect ) s? (?: \s here | \s found )?
            | no \s (?: change | fix | action ) s? \s (?: is \s )? (?: needed | required )
            | already \s (?: handled | checked | validated | guarded | fixed )
            | works \s as \s (?: intended | designed ) | refuted | disproved
          ) (?: \s* (?: $ | [.:;!,*_\])\n] | (?u:[—–]) ) | \s (?: - | because | since | here ) \s )
        | \b (?: is | are ) \s (?: likely \s | probably \s )? (?: an? \s )? false [\s-] (?: positive | alarm )
        | \b (?: is \s not | isn't ) \s an? \s (?: real \s | actual \s )? (?: bug | issue | problem | defect | vulnerability ) \b
        | \b (?: this | that | case ) \s is \s already \s (?: handled | checked | validated | guarded ) \b
        | (?: ^ | [.:;!] \s ) already \s (?: handled | checked | validated | guarded ) \s (?: by | in | at ) \s
        | \b there \s is \s no \s (?: \w+ \s ){0,2} (?: bug | issue | problem | vulnerability | injection | race | leak | overflow ) \s here \b
        | \b (?: this | code | line | call ) \s (?: is | looks ) \s (?: fine | correct | safe )
          (?: \s* (?: $ | [.:;!,] | (?u:[—–]) ) | \s (?: - | because | since | here | as ) \s )
        | (?u: (?: ^ | [，。：；] | 这是 | 此为 | 属于 | 应是 ) 误报 (?: $ | [，。：；！] )
            | (?: 没有问题 | 不是问题 | 不是缺陷 | 不构成问题 | 无需修改 | 无需修复 ) (?: $ | [，。：；！] ) )";

/// What follows one of these takes the verdict back: "this is fine, but it leaks".
const RESERVATION: &str = r"\b (?: but | however | except | unless | although | though | yet ) \b | (?u: 但 | 不过 | 然而 )";

thread_local! {
    static VERDICTS: Phrases = Phrases::new(VERDICT);
    static RESERVATIONS: Phrases = Phrases::new(RESERVATION);
}

/// A bare forward automaton. Building a whole `Regex` of these would be a quarter of a `check`.
struct Phrases(DFA, RefCell<Cache>);

impl Phrases {
    fn new(pattern: &str) -> Self {
        let ascii = syntax::Config::new().unicode(false).utf8(false);
        let bare = thompson::Config::new().which_captures(WhichCaptures::None);
        let automaton = DFA::builder()
            .syntax(ascii.ignore_whitespace(true))
            .thompson(bare.utf8(false))
            .build(pattern)
            .expect("the pattern is a constant");
        let cache = automaton.create_cache().into();
        Self(automaton, cache)
    }

    /// Where the first of them ends, in any case of letters.
    fn end_in(&self, text: &[u8]) -> Option<usize> {
        let (Self(automaton, cache), text) = (self, text.to_ascii_lowercase());
        let found = automaton.try_search_fwd(&mut cache.borrow_mut(), &Input::new(&text));
        let found = found.expect("nothing is set that would make it give up");
        found.map(|end| end.offset())
    }
}

/// Whether the finding says that the code is fine: its confidence is `refuted`, or its title or
/// evidence opens by calling something a false positive, no bug or already handled.
///
/// A group with a member that dissents and one that does not is a disagreement.
pub fn dissents(finding: &Finding) -> bool {
    let confidence = finding.confidence.as_deref().unwrap_or_default().trim();
    let refuted = |word: &&str| word.eq_ignore_ascii_case(confidence);
    CONFIDENCES.iter().any(refuted)
        || finding.title.as_deref().is_some_and(clears)
        || clears(&finding.evidence)
}

fn clears(text: &str) -> bool {
    let opening = &text.as_bytes()[..text.len().min(BYTES_READ)];
    let is_reserved = |rest| RESERVATIONS.with(|it| it.end_in(rest)).is_some();
    let end = VERDICTS.with(|it| it.end_in(opening));
    end.is_some_and(|end| !is_reserved(&text.as_bytes()[end..]))
}
