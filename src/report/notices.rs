//! Comments that notify people, and so must say each thing only once.

use std::collections::BTreeSet;

use super::annotations::{OnDiff, on_diff};
use super::fit::{Length, Shown};
use super::markdown::{COMMENT_BYTES, Page};
use super::outline::{Topic, finding_item};
use super::text::count;
use super::{Links, defuse, verdict};
use crate::digest::short_id;
use crate::gate::{Decision, Judgement};
use crate::review::Merged;

/// How many of a finding's ids a comment remembers it by.
const IDS_PER_FINDING: usize = 16;

/// A mention goes by the worst blockers alone, so that its list of them stays small.
const BLOCKERS_PER_MENTION: usize = 200;

const TOLD: &str = "<!-- countersign:told ";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InlineComment {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    /// It has been posted if any of these is in a comment of ours. The body holds them all.
    pub markers: Vec<String>,
    pub body: String,
}

/// One for each open finding with a line, worst first.
pub fn inline_comments(judgement: &Judgement) -> impl Iterator<Item = InlineComment> {
    let placed = on_diff(judgement).into_iter();
    placed.filter_map(
        |OnDiff {
             merged,
             path,
             lines,
         }| {
            let (start_line, end_line) = lines?;
            let marker = |id| format!("<!-- countersign:finding {id} -->");
            let markers: Vec<String> = known_as(merged).into_iter().map(marker).collect();
            Some(InlineComment {
                path: path.to_owned(),
                start_line,
                end_line,
                body: format!("{}\n{}", markers.join("\n"), inline_body(merged, judgement)),
                markers,
            })
        },
    )
}

fn inline_body(merged: &Merged, judgement: &Judgement) -> String {
    let page = Page::within(COMMENT_BYTES);
    let mut item = finding_item(merged, judgement, &Links::default());
    let proof = if merged.confirmed {
        "confirmed"
    } else {
        "unverified"
    };
    item.head = item.head.dot().text(proof);
    let (head, brief) = (page.line(&item.head), page.lines(&item.brief));
    let full = Some(page.blocks(&item.full));
    let full = full.filter(|full| !full.is_empty() && full.len() < COMMENT_BYTES / 2);
    let mut body = format!("\n{head}\n\n{}", full.unwrap_or(brief + "\n"));
    if let (Some(fix), []) = (&merged.lead.said.suggested_fix, &*merged.others) {
        let fix = defuse::markdown_block(&crate::review::clip(fix, 1500));
        body.push_str(&format!("\n**Suggested fix**\n\n{fix}\n"));
    }
    body
}

/// The ids under which a finding may have been posted before.
fn known_as(merged: &Merged) -> BTreeSet<String> {
    let sources = merged.sources().map(|source| &source.id);
    let earlier = merged.earlier_ids.iter().take(IDS_PER_FINDING / 2);
    let ids = [&merged.id].into_iter().chain(earlier).chain(sources);
    ids.take(IDS_PER_FINDING).cloned().collect()
}

/// A comment that hands `who` the blockers which none of our `earlier` comments has told of.
pub fn mention(
    judgement: &Judgement,
    links: &Links,
    who: &str,
    earlier: &[&str],
) -> Option<String> {
    let told: BTreeSet<&str> = earlier.iter().flat_map(|body| told_in(body)).collect();
    let mut new = blockers(judgement);
    new.retain(|(ids, _)| !ids.iter().any(|id| told.contains(&**id)));
    if new.is_empty() || judgement.report_only {
        return None;
    }
    let ids: BTreeSet<&str> = new
        .iter()
        .flat_map(|(ids, _)| ids)
        .map(|id| &**id)
        .collect();
    let (ids, blockers) = (
        Vec::from_iter(ids).join(" "),
        count(new.len(), "new blocker"),
    );
    let mut body = format!("{TOLD}{ids} -->\n{who} this change has {blockers} to fix:\n\n");
    let page = Page::within(COMMENT_BYTES);
    for (listed, (_, topic)) in new.iter().enumerate() {
        let item = page.item(&topic.item(judgement, links), Shown::Visible(Length::Brief));
        if listed == 10 || body.len() + item.len() > COMMENT_BYTES {
            body.push_str(&format!("- and {} more\n", new.len() - listed));
            break;
        }
        body.push_str(&item);
    }
    Some(body + "\nThe review comment on this pull request has the evidence and any fixes.\n")
}

fn told_in(body: &str) -> impl Iterator<Item = &str> {
    let lists = body.lines().filter_map(|line| line.strip_prefix(TOLD));
    lists.flat_map(str::split_whitespace)
}

/// What blocks the change, each with the ids that it is known by.
fn blockers(judgement: &Judgement) -> Vec<(BTreeSet<String>, Topic<'_>)> {
    let causes = verdict::causes(judgement).into_iter();
    let blocking = causes.filter(|cause| cause.reason.effect == Decision::Block);
    let (mut findings, mut blockers) = (Vec::new(), Vec::new());
    for cause in blocking {
        let reason = cause.reason;
        if cause.findings.is_empty() {
            let id = short_id(&[&reason.code.to_string(), &reason.message]);
            let topic = Topic::Cause {
                cause,
                advise: true,
            };
            blockers.push((BTreeSet::from([id]), topic));
        } else {
            findings.extend(cause.findings);
        }
    }
    findings.sort_by_key(|merged| std::cmp::Reverse(crate::review::weight(&merged.severity)));
    let findings = findings.into_iter().take(BLOCKERS_PER_MENTION);
    blockers.splice(0..0, findings.map(|f| (known_as(f), Topic::Finding(f))));
    blockers.truncate(BLOCKERS_PER_MENTION);
    blockers
}
