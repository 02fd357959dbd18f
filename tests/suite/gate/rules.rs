//! The pure gate, rule by rule, on a change to two files.

use std::collections::{BTreeMap, BTreeSet};

use countersign::contract::{Content, Fingerprint, Subject};
use countersign::gate::{
    self, Change, CheckState, Edit, Evidence, Facts, ForgeCheck, ForgeFacts, HarnessFacts, Item,
    ItemKind, Origin, Policy,
};
use countersign_kit::{finding, record_of};
use serde_json::{Value, json};

const BOTH: &[&str] = &["a.py", "b.py"];
const STALE: &[&str] = &[];

/// A record, and the changed paths that it reviewed as they are now.
type Given = (Item, &'static [&'static str]);

fn item(record: &Value, origin: Origin) -> Item {
    Item::unnamed(ItemKind::Record, origin, record.to_string().into())
}

fn from(login: &str) -> Origin {
    let login = login.into();
    Origin::Comment { login }
}

fn clean(reviewer: &str) -> Value {
    record_of(reviewer, Vec::new())
}

fn covering() -> Given {
    (item(&clean("cy"), Origin::Attached), BOTH)
}

fn with_check(mut record: Value, outcome: &str) -> Value {
    let code = i32::from(outcome == "FAIL");
    record["checks"] =
        json!([{"command": "test", "outcome": outcome, "exit_code": code, "raw_artifact": "log"}]);
    record["artifacts"] = json!(["log"]);
    record
}

fn replacing(mut record: Value, earlier: &Item) -> Value {
    record["countersign"]["replaces"] = json!([earlier.id]);
    record
}

fn subject() -> Subject {
    Subject {
        repository: "acme/shop".into(),
        base: "main".into(),
        branch: "agent/x".into(),
        head: "1".repeat(40),
        content: Content::of(std::iter::empty()),
    }
}

/// What a waiver calls that reason.
fn no_evidence() -> String {
    countersign::digest::short_id(&["NO_EVIDENCE", ""])
}

/// The reasons' codes, in one line.
fn codes(policy: &str, given: &[Given], forge: Option<ForgeFacts>) -> String {
    let edit = |path: &&str| {
        let edit = Edit {
            fingerprint: Fingerprint((*path).into()),
            substance: None,
            file: None,
            lines: vec![(1, 1)],
        };
        ((*path).to_owned(), edit)
    };
    let change = Change {
        subject: subject(),
        base_commit: "2".repeat(40),
        merge_base: "2".repeat(40),
        edits: BOTH.iter().map(edit).collect(),
        commits: Vec::new(),
        conflicts: Vec::new(),
    };
    let mut matched = BTreeMap::new();
    for (item, paths) in given.iter().filter(|it| !it.1.is_empty()) {
        let paths = paths.iter().map(|it| (*it).to_owned());
        matched.insert(item.id.clone(), paths.collect());
    }
    let items = given.iter().map(|it| it.0.clone()).collect();
    let judgement = gate::judge(&Facts {
        change: &change,
        policy: &Policy::parse(policy.as_bytes()).unwrap(),
        evidence: &Evidence::read(Evidence::distinct(items)).unwrap(),
        matched: &matched,
        harness: &HarnessFacts {
            id: "FEAT-1".into(),
            active: vec!["FEAT-1".into(), "export".into()],
            tampering: Vec::new(),
        },
        carries_gated_work: false,
        authors: &[],
        forge: forge.as_ref(),
        remembered: &BTreeSet::new(),
    });
    let reasons = judgement.verdict.reasons().iter();
    Vec::from_iter(reasons.map(|it| it.code.to_string())).join(" ")
}

#[test]
fn a_forges_check_counts_by_its_state_and_by_who_requires_it() {
    use CheckState::{Failed, Passed, Running, Skipped};
    let required = "[checks]\nrequired = ['Test']\n";
    let lenient = &format!("{required}skipped = 'pass'\n");
    for (policy, by_protection, state, expected) in [
        ("", false, Some(Passed), ""),
        ("", false, Some(Failed), "CHECK_FAILED"),
        ("", false, Some(Running), "CHECK_RUNNING"),
        ("", false, Some(Skipped), ""),
        ("", false, None, ""),
        ("", true, Some(Skipped), "CHECK_SKIPPED"),
        ("", true, None, "CHECK_MISSING"),
        (required, false, Some(Passed), ""),
        (required, false, Some(Skipped), "CHECK_SKIPPED"),
        (required, false, None, "CHECK_MISSING"),
        (lenient, false, Some(Skipped), ""),
        (lenient, false, None, "CHECK_MISSING"),
    ] {
        let name = || "test".to_owned();
        let forge = ForgeFacts {
            checks: Vec::from_iter(state.map(|state| ForgeCheck {
                name: name(),
                state,
            })),
            required_checks: Vec::from_iter(by_protection.then(name)),
            ..ForgeFacts::default()
        };
        let found = codes(policy, &[covering()], Some(forge));
        assert_eq!(found, expected, "{policy} {by_protection} {state:?}");
    }
}

#[test]
fn without_a_forge_a_required_check_must_have_passed_on_the_whole_present_change() {
    let passed = with_check(clean("ada"), "PASS");
    for (origin, paths, expected) in [
        (Origin::Attached, BOTH, ""),
        (Origin::Attached, &["a.py"], "CHECK_MISSING"),
        (Origin::Attached, STALE, "CHECK_MISSING"),
        (Origin::Author, BOTH, "CHECK_MISSING"),
    ] {
        let given = [covering(), (item(&passed, origin), paths)];
        assert_eq!(
            codes("[checks]\nrequired = ['test']", &given, None),
            expected
        );
    }
}

#[test]
fn a_reviewer_with_a_login_is_only_that_account() {
    let policy = "[reviewers.ada]\nrequired = true\nlogin = 'Ada-Bot'\n";
    for (origin, expected) in [
        (from("ada-bot"), ""),
        (from("wes"), "REVIEWER_MISSING"),
        (Origin::Attached, "REVIEWER_MISSING"),
        (Origin::Author, "REVIEWER_MISSING"),
    ] {
        let given = [covering(), (item(&clean("ada"), origin), BOTH)];
        assert_eq!(codes(policy, &given, None), expected);
    }
}

#[test]
fn only_the_same_reviewer_trusted_no_less_answers_a_finding() {
    let found = record_of("ada", vec![finding("a.py:1", "high", "It overcharges.")]);
    let holds = "UNVERIFIED_FINDING";
    for (raised, answered, name, paths, expected) in [
        (from("wes"), from("wes"), "ada", BOTH, ""),
        (Origin::Attached, from("wes"), "ada", BOTH, ""),
        (from("wes"), from("val"), "ada", BOTH, holds),
        (from("wes"), Origin::Attached, "ada", BOTH, holds),
        (Origin::Attached, Origin::Author, "ada", BOTH, holds),
        (Origin::Attached, Origin::Attached, "bob", BOTH, holds),
        (Origin::Attached, Origin::Attached, "ada", &["b.py"], holds),
        (Origin::Attached, Origin::Attached, "ada", STALE, holds),
    ] {
        let case = format!("{raised:?} {answered:?} {name} {paths:?}");
        let given = [
            covering(),
            (item(&found, raised), STALE),
            (item(&clean(name), answered), paths),
        ];
        assert_eq!(codes("", &given, None), expected, "{case}");
    }
}

#[test]
fn a_finding_is_confirmed_only_by_the_failure_of_the_check_that_it_names() {
    for (named, outcome, expected) in [
        ("test", "FAIL", "CONFIRMED_FINDING CHECK_FAILED"),
        ("test", "PASS", "UNVERIFIED_FINDING"),
        ("lint", "FAIL", "CHECK_FAILED UNVERIFIED_FINDING"),
    ] {
        let mut found = finding("a.py:1", "high", "It overcharges.");
        found["check"] = named.into();
        let record = with_check(record_of("ada", vec![found]), outcome);
        let given = [(item(&record, Origin::Attached), BOTH)];
        assert_eq!(codes("", &given, None), expected);
    }
}

#[test]
fn the_author_cannot_replace_a_failed_check_or_a_quarantined_record() {
    let (failed, broken) = (with_check(clean("ada"), "FAIL"), json!({"status": "fine"}));
    for (record, code) in [(failed, "CHECK_FAILED"), (broken, "RECORD_QUARANTINED")] {
        for (first, second, expected) in [
            (Origin::Attached, Origin::Attached, ""),
            (Origin::Attached, Origin::Author, code),
            (Origin::Author, Origin::Author, ""),
        ] {
            let earlier = item(&record, first);
            let later = item(&replacing(clean("bob"), &earlier), second);
            let given = [covering(), (earlier, STALE), (later, BOTH)];
            assert_eq!(codes("", &given, None), expected);
        }
    }
}

#[test]
fn a_worker_that_did_not_finish_holds_until_it_does() {
    let mut failed = clean("ada");
    failed["status"] = "failed".into();
    failed["reason"] = "timeout".into();
    let mut given = vec![covering(), (item(&failed, Origin::Attached), BOTH)];
    assert_eq!(codes("", &given, None), "WORKER_UNFINISHED");
    given.push((item(&clean("ada"), Origin::Attached), BOTH));
    assert_eq!(codes("", &given, None), "");
}

#[test]
fn ignoring_one_file_does_not_excuse_the_other() {
    assert_eq!(codes("[gate]\nignore = ['a.py']", &[], None), "NO_EVIDENCE");
    assert_eq!(codes("[gate]\nignore = ['*.py']", &[], None), "");
}

#[test]
fn ten_thousand_items_are_read_and_one_more_is_refused() {
    let result = Item::unnamed(ItemKind::Result, Origin::Author, Vec::new());
    let read = |count| Evidence::read(vec![result.clone(); count]);
    assert_eq!(read(10_000).unwrap().results.len(), 10_000);
    assert!(read(10_001).unwrap_err().to_string().contains("10000"));
}

#[test]
fn a_borrowed_record_covers_the_change_but_is_no_required_reviewers_and_no_forks() {
    let branch = "agent/y".into();
    let given = [(item(&clean("ada"), Origin::Borrowed { branch }), BOTH)];
    assert_eq!(codes("", &given, None), "");
    let policy = "[reviewers.ada]\nrequired = true";
    assert_eq!(codes(policy, &given, None), "REVIEWER_MISSING");
    for (from_fork, expected) in [(false, ""), (true, "UNREVIEWED_FILES")] {
        let forge = ForgeFacts {
            from_fork,
            ..ForgeFacts::default()
        };
        assert_eq!(codes("", &given, Some(forge)), expected);
    }
}

#[test]
fn a_pass_on_the_authors_own_record_is_marked() {
    let given = [(item(&clean("ada"), Origin::Author), BOTH)];
    assert_eq!(codes("", &given, None), "SELF_REPORTED");
}

#[test]
fn only_a_record_that_is_plainly_a_siblings_is_out_of_scope() {
    for (task, expected) in [
        ("agent/feat-1", "UNVERIFIED_FINDING"),
        ("review-7", "UNVERIFIED_FINDING"),
        ("FEAT-", "UNVERIFIED_FINDING"),
        ("FEAT-2", "NO_EVIDENCE"),
        ("Export", "NO_EVIDENCE"),
    ] {
        let mut record = record_of("ada", vec![finding("a.py:1", "high", "It overcharges.")]);
        record["task_id"] = task.into();
        let given = [(item(&record, Origin::Attached), BOTH)];
        assert_eq!(codes("", &given, None), expected, "{task}");
    }
}

#[test]
fn an_unsigned_waiver_needs_a_reason_and_a_policy_with_no_key_at_all() {
    let key = crate::sandbox().key("ada").public;
    for (policy, reason, expected) in [
        (String::new(), "It is a typo", "SELF_REPORTED"),
        (String::new(), " ", "NO_EVIDENCE"),
        (
            format!("[maintainers]\nmax = '{key}'"),
            "It is a typo",
            "NO_EVIDENCE",
        ),
        (
            format!("[reviewers.ada]\nkey = '{key}'"),
            "It is a typo",
            "NO_EVIDENCE",
        ),
    ] {
        let waiver = json!({
            "countersign_waiver": "1",
            "subject": subject(),
            "ids": [no_evidence()],
            "reason": reason,
            "by": "max",
        });
        let bytes = waiver.to_string().into_bytes();
        let item = Item::unnamed(gate::kind_of(&bytes), Origin::Attached, bytes);
        assert_eq!(codes(&policy, &[(item, STALE)], None), expected);
    }
}

#[test]
fn with_no_list_of_maintainers_any_writer_but_the_author_or_a_bot_can_waive() {
    for (author, edited, on_present_head, expected) in [
        ("wes", false, true, ""),
        ("wes", true, true, "NO_EVIDENCE"),
        ("wes", false, false, "NO_EVIDENCE"),
        ("Agent", false, true, "NO_EVIDENCE"),
        ("helper[bot]", false, true, "NO_EVIDENCE"),
    ] {
        let comment = gate::Comment {
            id: 1,
            author: author.into(),
            body: format!("/countersign waive {} It is a typo", no_evidence()),
            edited,
            on_present_head,
        };
        let forge = ForgeFacts {
            author: "agent".into(),
            comments: vec![comment],
            ..ForgeFacts::default()
        };
        assert_eq!(codes("", &[], Some(forge)), expected, "{author}");
    }
}

#[test]
fn a_roster_needs_its_number_of_different_members_and_two_providers() {
    let sandbox = crate::sandbox();
    let member = |(name, provider): (&str, &str)| {
        let key = sandbox.key(name).public;
        format!("[reviewers.{name}]\nprovider = '{provider}'\nkey = '{key}'\n")
    };
    let members = [("ada", "one"), ("bob", "two"), ("cy", "One")].map(member);
    for (roster, is_valid) in [
        ("'ada', 'bob'", true),
        ("'ada', 'cy'", false),
        ("'ada', 'eve'", false),
        ("'ada', 'bob', 'bob'", false),
    ] {
        let quorum = format!("[quorum]\nmode = '2-of-2'\nroster = [{roster}]\n");
        let policy = Policy::parse((quorum + &members.concat()).as_bytes());
        assert_eq!(policy.is_ok(), is_valid, "{roster}");
    }
}

#[test]
fn a_stale_record_replaces_only_a_failure_that_is_stale_too() {
    let failed = item(&with_check(clean("ada"), "FAIL"), Origin::Attached);
    let later = item(&replacing(clean("ada"), &failed), Origin::Attached);
    for (paths, expected) in [(BOTH, "CHECK_FAILED"), (STALE, "")] {
        let given = [covering(), (failed.clone(), paths), (later.clone(), STALE)];
        assert_eq!(codes("", &given, None), expected);
    }
}
