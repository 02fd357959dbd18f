//! Judgements to render, for the suite and the rigs alike.

use countersign::flow::check::{Gatekeeper, Request};
use countersign::gate::{ChangeSummary, Item, ItemKind, Judgement, Origin, Policy, judge_records};
use countersign::repo::Repo;
use countersign::report::Links;
use countersign_kit::{Sandbox, reviews};
use serde_json::Value;

pub const SITE: &str = "https://forge.example/acme/shop";

pub fn links() -> Links {
    let mut links = Links::github(SITE);
    links.full_review = Some(format!("{SITE}/actions/runs/1"));
    links
}

/// As if the records were all the evidence of a change. Each is named after its bytes.
pub fn judged(records: &[Value]) -> Judgement {
    let item = |record: &Value| {
        let bytes = serde_json::to_vec(record).unwrap();
        Item::unnamed(ItemKind::Record, Origin::Attached, bytes)
    };
    let items = records.iter().map(item).collect();
    let mut judgement = judge_records(items, &Policy::default()).unwrap();
    assert_eq!(
        judgement.review.records.len(),
        records.len(),
        "{:?}",
        judgement.review.gaps
    );
    judgement.change = Some(ChangeSummary {
        branch: "agent/work".to_owned(),
        base: "main".to_owned(),
        head: "1b".repeat(20),
        content: "2c".repeat(4),
        files: 3,
    });
    judgement
}

pub fn typical() -> Judgement {
    let shop = reviews::typical(&Sandbox::new(env!("CARGO_BIN_EXE_countersign")));
    let repo = Repo::open(&shop.root).unwrap();
    let head = shop.rev(reviews::TYPICAL_BRANCH).parse().unwrap();
    let keeper = Gatekeeper::open(&repo, Some("main")).unwrap();
    let request = Request::new(reviews::TYPICAL_BRANCH, head);
    keeper.judge(request).unwrap().judgement
}
