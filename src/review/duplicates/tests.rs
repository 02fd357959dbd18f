use proptest::prelude::*;

use super::{Candidate, dissents, group, themes};
use crate::contract::{Finding, Place};

const NULL: &str = "findAccount can return null, and the result is dereferenced without a check";
const NULL_AGAIN: &str = "Missing null check: the result of findAccount is dereferenced";
const INJECTION: &str = "The argument of findAccount is concatenated into SQL, allowing injection";

/// The place is `path:line`, `path:first-last`, `path` or `unknown`.
fn at(place: &str, evidence: &str) -> Finding {
    Finding {
        place: Place::parse(place).filter(|_| place != "unknown"),
        evidence: evidence.to_owned(),
        ..Finding::default()
    }
}

fn fired(rule: &str, place: &str, evidence: &str) -> Finding {
    Finding {
        rule: Some(rule.to_owned()),
        ..at(place, evidence)
    }
}

fn grouped(findings: &[(usize, Finding)]) -> Vec<Vec<usize>> {
    let candidates = findings.iter().map(|(reviewer, finding)| Candidate {
        reviewer: *reviewer,
        finding,
    });
    group(&candidates.collect::<Vec<_>>())
}

/// Whether the findings of two reviewers become one.
fn merge(a: Finding, b: Finding) -> bool {
    grouped(&[(0, a), (1, b)]).len() == 1
}

fn themed(findings: &[Finding]) -> Vec<Vec<usize>> {
    themes(&findings.iter().collect::<Vec<_>>())
}

#[test]
fn one_defect_is_found_a_few_lines_apart_or_with_a_vaguer_place() {
    for place in [
        "a.ts:40",
        "a.ts:44",
        "a.ts:33",
        "a.ts:1-90",
        "a.ts",
        "unknown",
    ] {
        assert!(merge(at("a.ts:40", NULL), at(place, NULL_AGAIN)), "{place}");
    }
}

#[test]
fn the_same_words_far_away_or_in_another_file_are_another_defect() {
    for place in ["a.ts:60", "a.ts:4294967295", "b.ts:40", "b.ts"] {
        assert!(!merge(at("a.ts:40", NULL), at(place, NULL)), "{place}");
    }
}

#[test]
fn a_finding_with_no_place_does_not_bridge_two_files() {
    let findings = [
        (0, at("a.ts:1", NULL)),
        (1, at("unknown", NULL)),
        (2, at("b.ts:1", NULL)),
    ];
    assert_eq!(grouped(&findings), [vec![0, 1], vec![2]]);
}

#[test]
fn two_defects_on_one_line_stay_two() {
    let findings = [
        (0, at("a.ts:7", NULL)),
        (0, at("a.ts:7", INJECTION)),
        (
            1,
            at(
                "a.ts:7",
                "SQL injection: user input is concatenated into the query",
            ),
        ),
        (2, at("a.ts:7", NULL_AGAIN)),
    ];
    assert_eq!(grouped(&findings), [[0, 3], [1, 2]]);
    assert!(!merge(at("a.ts:7", NULL), at("a.ts:7", INJECTION)));
}

#[test]
fn one_sentence_about_two_things_is_two_defects() {
    for (a, b) in [
        ("Typo: `recieve` is misspelt", "Typo: `adress` is misspelt"),
        (
            "The colour of .header is too dark",
            "The colour of .footer is too dark",
        ),
        ("maxSize is never read", "minSize is never read"),
    ] {
        assert!(!merge(at("a:3", a), at("a:3", b)), "{a}");
    }
    assert!(merge(
        at("a:3", "`max_size` is never read"),
        at("a:3", "maxSize is never read.")
    ));
}

#[test]
fn places_that_one_reviewer_lists_stay_apart_and_each_finds_its_match() {
    let findings = [
        (0, at("a.ts:10", NULL)),
        (0, at("a.ts:13", NULL)),
        (1, at("a.ts:14", NULL_AGAIN)),
        (1, at("a.ts:10", NULL_AGAIN)),
    ];
    assert_eq!(grouped(&findings), [[0, 3], [1, 2]]);
}

#[test]
fn a_title_counts_as_words() {
    let titled = Finding {
        title: Some(NULL_AGAIN.to_owned()),
        ..at("a.ts:7", "See the trace.")
    };
    assert!(merge(at("a.ts:7", NULL), titled));
    assert!(!merge(at("a.ts:7", NULL), at("a.ts:7", "See the trace.")));
}

#[test]
fn two_analysers_with_one_rule_agree_on_a_line_whatever_their_words() {
    let ours = || fired("E501", "a.py:3", "Line too long (97 > 88)");
    assert!(merge(
        ours(),
        fired("E501", "a.py:3", "exceeds the maximum width")
    ));
    assert!(!merge(
        ours(),
        fired("W291", "a.py:3", "trailing whitespace")
    ));
    assert!(!merge(
        ours(),
        fired("E501", "a.py:4", "Line too long (97 > 88)")
    ));
}

#[test]
fn one_rule_twice_on_a_line_is_matched_by_name() {
    let findings = [
        (0, fired("F401", "a.py:1", "`os` imported but unused")),
        (0, fired("F401", "a.py:1", "`sys` imported but unused")),
        (1, fired("F401", "a.py:1", "Unused import sys")),
        (1, fired("F401", "a.py:1", "Unused import os")),
    ];
    assert_eq!(grouped(&findings), [[0, 3], [1, 2]]);
}

#[test]
fn chinese_findings_are_grouped_by_what_they_say() {
    let findings = [
        (0, at("a.go:9", "未检查返回值是否为空，可能导致空指针异常")),
        (
            0,
            at("a.go:9", "用户输入直接拼接到查询语句中，存在注入风险"),
        ),
        (
            1,
            at("a.go:11", "返回值可能为空，这里缺少判断，会引发空指针异常"),
        ),
        (2, at("a.go:9", "查询语句由用户输入拼接而成，有注入风险")),
        (3, at("a.go:9", "文件句柄没有关闭，可能导致资源泄漏")),
    ];
    assert_eq!(grouped(&findings), [vec![0, 2], vec![1, 3], vec![4]]);
}

#[test]
fn a_rule_in_forty_places_is_forty_findings_and_one_theme() {
    let place = |n: usize| format!("src/m{}.py:{}", n % 2, 1 + n / 2);
    let fire = |n| fired("D103", &place(n), "Missing docstring in public function");
    let mut findings: Vec<_> = (0..40).map(fire).collect();
    let twice = (0..80).map(|n| (n / 40, findings[n % 40].clone()));
    let pairs: Vec<_> = (0..40).map(|n| vec![n, n + 40]).collect();
    assert_eq!(grouped(&twice.collect::<Vec<_>>()), pairs);

    findings.push(fired("E501", "src/m0.py:1", "Line too long"));
    assert_eq!(themed(&findings), [(0..40).collect::<Vec<_>>()]);
}

#[test]
fn one_sentence_in_three_places_is_a_theme() {
    let findings = [
        at("a.rs:1", "The error from `save` is ignored"),
        at("a.rs:9", NULL),
        at("b.rs:5", "The error from sendMail is ignored."),
        at("c.rs:2", "the error from fs.remove() is ignored"),
        at("d.rs:2", "The error from `save` is logged twice"),
    ];
    assert_eq!(themed(&findings), [[0, 2, 3]]);
    assert!(themed(&findings[..3]).is_empty());
}

#[test]
fn one_place_a_label_or_a_repeated_all_clear_is_no_theme() {
    let three = |make: &dyn Fn(usize) -> Finding| themed(&[make(1), make(2), make(3)]);
    let titled = |title: &str, n: usize| Finding {
        title: Some(title.to_owned()),
        ..at(&format!("a:{n}"), [NULL, NULL_AGAIN, INJECTION][n - 1])
    };
    assert!(three(&|_| at("a:1", NULL)).is_empty());
    assert!(three(&|n| at(&format!("a:{n}"), "False positive.")).is_empty());
    assert!(three(&|n| titled("Possible bug", n)).is_empty());
    assert_eq!(three(&|n| titled("Input is trusted", n)), [[0, 1, 2]]);
}

#[test]
fn a_contradiction_joins_the_finding_that_it_is_about() {
    let refuted = Finding {
        confidence: Some(" Refuted".to_owned()),
        ..at(
            "a.ts:8",
            "findAccount throws on a miss, so callers never see null",
        )
    };
    let reasoned = "False positive: the router rejects unknown ids first, so null cannot \
                    come back from findAccount";
    for dissent in [refuted, at("a.ts:7", reasoned)] {
        assert!(dissents(&dissent));
        let findings = [
            (0, at("a.ts:7", NULL)),
            (0, at("a.ts:7", INJECTION)),
            (1, dissent),
        ];
        assert_eq!(grouped(&findings), [vec![0, 2], vec![1]]);
    }
}

#[test]
fn a_bare_contradiction_goes_by_its_line() {
    assert!(merge(at("a.ts:7", NULL), at("a.ts:7", "Not a bug.")));
    assert!(merge(at("a.ts:7", NULL), at("a.ts:7", "这是误报。")));
    assert!(!merge(at("a.ts:7", NULL), at("a.ts:9", "Not a bug.")));
    assert!(!merge(at("a.ts:7", NULL), at("unknown", "Not a bug.")));
    let other = "Not a bug: the retry loop sleeps on purpose, to spare the mail server at night";
    assert!(!merge(at("a.ts:7", NULL), at("a.ts:7", other)));
}

#[test]
fn an_all_clear_is_a_dissent() {
    for text in [
        "False positive.",
        "**FALSE POSITIVE** the value is a constant",
        "The reported race is a false positive",
        "The overflow isn't a real issue, as the length is bounded",
        "This is fine: the lock is held",
        "The empty case is already handled by the caller",
        "Already validated in the router",
        "Checked the bounds. No issue here.",
        "There is no SQL injection here: the query is parameterised",
        "误报：调用方已经判空",
        "这里没有问题，锁已持有",
    ] {
        assert!(dissents(&at("a:1", text)), "{text}");
    }
}

#[test]
fn a_complaint_in_similar_words_is_not_a_dissent() {
    for text in [
        "This is not a false positive: I reproduced it",
        "The filter gives false positives for short names",
        "False positive rate doubles with this hash",
        "This is fine, but the handle leaks",
        "This is safe only while the lock is held",
        "No issue is created when the webhook fails",
        "There is no null check here",
        "Events that are already handled are sent again",
        "Already validated input is escaped twice",
        "单线程没有问题，但并发时会丢失更新",
        "该规则会产生大量误报",
    ] {
        assert!(!dissents(&at("a:1", text)), "{text}");
    }
}

/// Distinct made-up words, so that each defect has a vocabulary of its own.
fn word(n: usize) -> String {
    let letter = |place: u32| char::from(b"bcfhjkmnpqrvwxz"[n / 15usize.pow(place) % 15]);
    (0..4).map(letter).collect()
}

#[test]
fn duplicates_are_found_in_a_crowd_too_large_to_compare_in_pairs() {
    const DEFECTS: usize = 300;
    let places: [&dyn Fn(usize, usize) -> String; 4] = [
        &|_, _| "a.rs:1".to_owned(),
        &|_, _| "unknown".to_owned(),
        &|defect, reviewer| format!("a.rs:{}", 1 + defect + reviewer),
        &|defect, reviewer| match reviewer {
            0 => "unknown".to_owned(),
            _ => format!("{}.rs:1", word(defect)),
        },
    ];
    for place in places {
        let report = |n: usize| {
            let (defect, reviewer) = (n / 3, n % 3);
            let [a, b, c] = [0, 1, 2].map(|nth| word(3 * defect + nth));
            let lead = ["Broken", "Faulty", "Wrong"][reviewer];
            let text = format!("{lead} {a} {b} in {c}");
            (reviewer, at(&place(defect, reviewer), &text))
        };
        let findings: Vec<_> = (0..3 * DEFECTS).map(report).collect();
        let triples: Vec<_> = (0..DEFECTS)
            .map(|n| [3 * n, 3 * n + 1, 3 * n + 2])
            .collect();
        assert!(grouped(&findings) == triples, "{}", place(0, 1));
    }
}

#[test]
fn any_number_of_identical_findings_are_one() {
    let findings: Vec<_> = (0..1000).map(|n| (n, at("a.ts:7", NULL))).collect();
    assert_eq!(grouped(&findings).len(), 1);
}

fn any_finding() -> impl Strategy<Value = (usize, Finding)> {
    let place = "unknown|[ab](:[1-3][0-9]?)?";
    let text = "((null|lock|leak|getUser|`x`|the|空指针|False positive\\.|\\PC{1,3}) ?){0,6}";
    let rule = prop::option::weighted(0.2, "R[12]");
    (0..4usize, place, text, rule).prop_map(|(reviewer, place, text, rule)| {
        (
            reviewer,
            Finding {
                rule,
                ..at(&place, &text)
            },
        )
    })
}

/// Mostly small, and now and then more than one neighbourhood holds.
fn any_review() -> impl Strategy<Value = Vec<(usize, Finding)>> {
    let sized = |count| prop::collection::vec(any_finding(), count);
    prop_oneof![7 => sized(0..25), 1 => sized(220..260)]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn every_finding_is_in_one_group_and_no_group_spans_files(
        findings in any_review(),
    ) {
        let groups = grouped(&findings);
        let mut all = groups.concat();
        all.sort_unstable();
        prop_assert_eq!(all, (0..findings.len()).collect::<Vec<_>>());
        for group in groups {
            prop_assert!(!group.is_empty());
            let places = group.iter().filter_map(|&at| findings[at].1.place.as_ref());
            let paths: Vec<_> = places.map(|place| &place.path).collect();
            prop_assert!(paths.windows(2).all(|pair| pair[0] == pair[1]));
        }
    }

    #[test]
    fn neither_order_nor_reviewer_numbers_matter(
        (findings, order) in any_review().prop_flat_map(|findings| {
            let order = Just((0..findings.len()).collect::<Vec<_>>()).prop_shuffle();
            (Just(findings), order)
        }),
    ) {
        let moved = order.iter().map(|&at| (9 - findings[at].0, findings[at].1.clone()));
        let moved: Vec<_> = moved.collect();
        let back = |sets: Vec<Vec<usize>>| {
            let original = |set: Vec<usize>| set.into_iter().map(|at| order[at]).collect();
            super::in_order(sets.into_iter().map(original).collect())
        };
        prop_assert_eq!(back(grouped(&moved)), grouped(&findings));
        let themes_of = |all: &[(usize, Finding)]| themes(&all.iter().map(|f| &f.1).collect::<Vec<_>>());
        prop_assert_eq!(back(themes_of(&moved)), themes_of(&findings));
    }
}
