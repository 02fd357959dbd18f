//! What stands beside the verdict: what the last push did, which change this is, who reviewed it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::gate::Judgement;
use crate::report::text::{Line, count, listing, trust};
use crate::review::{Review, Standing, clip};

pub(super) fn lines(judgement: &Judgement) -> Vec<Line> {
    let progress = judgement.review.since_last_push.as_ref().map(|since| {
        let (fixed, still_open, new) = (since.fixed.len(), since.still_open, since.new);
        let counts = format!("{fixed} fixed, {still_open} still open, {new} new");
        Line::new().strong("Since the last push:").text(counts)
    });
    let mut about = Line::quiet();
    if let Some(change) = &judgement.change {
        about = (about.code(clip(&change.branch, 100)).text("at"))
            .code(change.head.get(..7).unwrap_or(&change.head))
            .text("into")
            .code(clip(&change.base, 100))
            .dot()
            .text(count(change.files, "file"));
    }
    let about = about.field(reviewers(&judgement.review), Line::text);
    let about = Some(about).filter(|line| !line.spans.is_empty());
    progress.into_iter().chain(about).collect()
}

/// `records from ada (signed); bob, cyd (claimed name)`.
fn reviewers(review: &Review) -> Option<String> {
    let mut by_trust = BTreeMap::<_, BTreeSet<&str>>::new();
    for record in (review.records.iter()).filter(|record| record.standing == Standing::Fresh) {
        let names = by_trust.entry(Reverse(record.reviewer.trust)).or_default();
        names.insert(&record.reviewer.name);
    }
    let group = |(how, names): (Reverse<_>, _)| format!("{} ({})", listing(names, 5), trust(how.0));
    let groups: Vec<String> = by_trust.into_iter().map(group).collect();
    (!groups.is_empty()).then(|| format!("records from {}", groups.join("; ")))
}
