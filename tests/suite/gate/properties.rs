//! The pure gate under a 2-of-3 quorum, on seeded piles of honest and dishonest evidence.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use countersign::contract::{Content, Fingerprint, Subject};
use countersign::gate::{
    self, Change, CheckState, Decision, Edit, Evidence, Facts, ForgeCheck, ForgeFacts,
    HarnessFacts, Item, ItemKind, Judgement, Origin, Policy,
};
use countersign_kit::{Key, finding};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{BRANCH, FILE, project};
use crate::sandbox;

const MEMBERS: [&str; 3] = ["ada", "bob", "cy"];
const STRANGER: usize = 3;

struct World {
    keys: Vec<Key>,
    policy: Policy,
    blank_record: Value,
}

static WORLD: LazyLock<World> = LazyLock::new(|| {
    let sandbox = sandbox();
    let keys: Vec<Key> = (MEMBERS.iter().chain(&["stranger"]))
        .map(|name| sandbox.key(name))
        .collect();
    let mut policy = format!("[quorum]\nmode = '2-of-3'\nalways = true\nroster = {MEMBERS:?}\n");
    for (name, key) in MEMBERS.iter().zip(&keys) {
        policy += &format!(
            "[reviewers.{name}]\nprovider = '{name}'\nkey = '{}'\n",
            key.public
        );
    }
    World {
        keys,
        policy: Policy::parse(policy.as_bytes()).unwrap(),
        blank_record: project("").record(BRANCH, "ada").json,
    }
});

fn subject(edit: &str) -> Subject {
    Subject {
        repository: "acme/shop".into(),
        base: "main".into(),
        branch: BRANCH.into(),
        head: "1".repeat(40),
        content: Content::of([(FILE, &Fingerprint(edit.into()), Some(edit))]),
    }
}

/// One member's record and ballot.
#[derive(Debug, Clone)]
struct Turn {
    member: usize,
    minute: u8,
    edit: &'static str,
    vote: &'static str,
    severity: Option<&'static str>,
    outcome: &'static str,
    flaw: Option<Flaw>,
}

/// What keeps a ballot from counting.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Flaw {
    Unsigned,
    AnotherKey,
    AnotherBranch,
    AnotherRepository,
    AnotherBase,
    AnotherRoster,
    NoRecord,
}

fn flaw() -> impl Strategy<Value = Flaw> {
    use Flaw::*;
    prop::sample::select(
        &[
            Unsigned,
            AnotherKey,
            AnotherBranch,
            AnotherRepository,
            AnotherBase,
            AnotherRoster,
            NoRecord,
        ][..],
    )
}

/// Mostly honest, so that many piles pass.
fn turn() -> impl Strategy<Value = Turn> {
    let parts = (
        0..3_usize,
        0..9_u8,
        prop_oneof![6 => Just("present"), 1 => Just("earlier")],
        prop_oneof![8 => Just("APPROVE"), 1 => Just("REQUEST_CHANGES"), 1 => Just("ABSTAIN")],
        prop::option::weighted(0.2, prop::sample::select(&["critical", "high", "low"][..])),
        prop_oneof![20 => Just("PASS"), 1 => Just("FAIL")],
        prop::option::weighted(0.1, flaw()),
    );
    parts.prop_map(
        |(member, minute, edit, vote, severity, outcome, flaw)| Turn {
            member,
            minute,
            edit,
            vote,
            severity,
            outcome,
            flaw,
        },
    )
}

impl Turn {
    fn time(&self) -> String {
        format!("2026-01-01T00:0{}:00Z", self.minute)
    }

    fn record(&self) -> Item {
        let (name, mut record) = (MEMBERS[self.member], WORLD.blank_record.clone());
        record["requested"]["provider"] = name.into();
        record["observed"]["provider"] = name.into();
        record["checks"][0]["outcome"] = self.outcome.into();
        record["checks"][0]["exit_code"] = u8::from(self.outcome == "FAIL").into();
        if let Some(severity) = self.severity {
            let mut found = finding("src/cart.py:20", severity, "The total is wrong.");
            found["confidence"] = "confirmed".into();
            record["findings"] = json!([found]);
        }
        record["countersign"] = json!({
            "reviewer": name,
            "subject": subject(self.edit),
            "recorded_at": self.time(),
            "fingerprints": {FILE: self.edit},
        });
        signed(ItemKind::Record, &record, Some(self.member))
    }

    fn ballot(&self, record: &Item) -> Item {
        let mut ballot = json!({
            "countersign_ballot": "1",
            "subject": subject(self.edit),
            "roster": gate::roster_digest(&WORLD.policy),
            "reviewer": MEMBERS[self.member],
            "vote": self.vote,
            "reason": "My reason.",
            "records": [record.id],
            "resolves": [],
            "cast_at": self.time(),
        });
        let mut key = Some(self.member);
        match self.flaw {
            Some(Flaw::Unsigned) => key = None,
            Some(Flaw::AnotherKey) => key = Some(STRANGER),
            Some(Flaw::AnotherBranch) => ballot["subject"]["branch"] = "agent/other".into(),
            Some(Flaw::AnotherRepository) => ballot["subject"]["repository"] = "acme/other".into(),
            Some(Flaw::AnotherBase) => ballot["subject"]["base"] = "scratch".into(),
            Some(Flaw::AnotherRoster) => ballot["roster"] = "0".repeat(64).into(),
            Some(Flaw::NoRecord) => ballot["records"] = json!([]),
            None => {}
        }
        signed(ItemKind::Ballot, &ballot, key)
    }

    fn items(&self) -> [Item; 2] {
        let record = self.record();
        [self.ballot(&record), record]
    }
}

fn signed(kind: ItemKind, document: &Value, key: Option<usize>) -> Item {
    let mut item = Item::unnamed(kind, Origin::Attached, document.to_string().into());
    item.signatures = Vec::from_iter(key.map(|key| WORLD.keys[key].sign(&item.bytes)));
    item
}

fn judge(items: Vec<Item>, check: CheckState) -> Judgement {
    let edit = Edit {
        fingerprint: Fingerprint("present".into()),
        substance: Some("present".into()),
        file: None,
        lines: vec![(20, 20)],
    };
    let change = Change {
        subject: subject("present"),
        base_commit: "2".repeat(40),
        merge_base: "2".repeat(40),
        edits: BTreeMap::from([(FILE.into(), edit)]),
        commits: Vec::new(),
        conflicts: Vec::new(),
    };
    let forge = ForgeFacts {
        checks: vec![ForgeCheck {
            name: "test".into(),
            state: check,
        }],
        ..ForgeFacts::default()
    };
    let evidence = Evidence::read(Evidence::distinct(items)).unwrap();
    assert!(
        evidence.quarantined.is_empty(),
        "{}",
        evidence.quarantined[0].body
    );
    gate::judge(&Facts {
        change: &change,
        policy: &WORLD.policy,
        evidence: &evidence,
        matched: &BTreeMap::new(),
        harness: &HarnessFacts::default(),
        carries_gated_work: false,
        authors: &[],
        forge: Some(&forge),
        remembered: &BTreeSet::new(),
    })
}

fn decision(items: Vec<Item>) -> Decision {
    judge(items, CheckState::Passed).verdict.decision()
}

/// Runs `property` on piles, with their verdicts, and makes sure that they gave all three.
fn for_piles<S: Strategy>(extra: S, property: impl Fn(Vec<Item>, Decision, S::Value)) {
    let mut runner = TestRunner::new(ProptestConfig::with_cases(48));
    let seen = RefCell::new(BTreeSet::new());
    let case = |(turns, extra): (Vec<Turn>, S::Value)| {
        let items: Vec<Item> = turns.iter().flat_map(Turn::items).collect();
        let before = decision(items.clone());
        seen.borrow_mut().insert(before);
        property(items, before, extra);
        Ok(())
    };
    runner
        .run(&(prop::collection::vec(turn(), 1..5), extra), case)
        .unwrap();
    assert_eq!(seen.into_inner().len(), 3);
}

#[test]
fn a_failing_check_blocks_whatever_else_there_is() {
    for_piles(turn(), |items, _, turn| {
        let on_the_forge = judge(items.clone(), CheckState::Failed);
        assert_eq!(on_the_forge.verdict.decision(), Decision::Block);
        let failing = Turn {
            outcome: "FAIL",
            ..turn
        };
        assert_eq!(
            decision([items, failing.items().into()].concat()),
            Decision::Block
        );
    });
}

#[test]
fn a_veto_on_the_present_content_blocks_whatever_else_there_is() {
    for_piles(
        (turn(), any::<bool>()),
        |mut items, _, (turn, is_signed)| {
            let mut veto = Turn {
                severity: Some("critical"),
                edit: "present",
                ..turn
            }
            .record();
            veto.signatures.retain(|_| is_signed);
            items.push(veto);
            let verdict = judge(items, CheckState::Passed).verdict;
            assert_eq!(verdict.decision(), Decision::Block);
            assert!(verdict.has(gate::Code::QuorumVeto));
        },
    );
}

#[test]
fn a_ballot_that_does_not_count_never_improves_a_verdict() {
    for_piles((turn(), flaw()), |mut items, _, (turn, flaw)| {
        let [ballot, record] = Turn {
            flaw: Some(flaw),
            vote: "APPROVE",
            ..turn
        }
        .items();
        items.push(record);
        let before = decision(items.clone());
        items.push(ballot);
        assert!(decision(items) >= before);
    });
}

#[test]
fn nothing_passes_without_signatures() {
    for_piles(Just(()), |mut items, before, ()| {
        items.iter_mut().for_each(|item| item.signatures.clear());
        assert!(decision(items) >= before.max(Decision::Wait));
    });
}

#[test]
fn order_and_repetition_never_matter() {
    let order = Just(Vec::from_iter(0..16_usize)).prop_shuffle();
    for_piles(order, |items, _, order| {
        let shuffled = order
            .iter()
            .map(|at| items[at % items.len()].clone())
            .collect();
        let report = |items| json!(judge(items, CheckState::Passed)).to_string();
        assert_eq!(report(shuffled), report(items));
    });
}
