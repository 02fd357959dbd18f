//! Which waivers are good for the present content.

use super::comments::{Command, commands};
use super::evidence::Read;
use super::sheet::{Grant, Sheet};
use super::{Comment, Facts, ForgeFacts, Origin, Waiver};
use crate::review::{GapKind, Reviewer, Trust};

pub(super) fn grant(facts: &Facts<'_>, sheet: &mut Sheet) {
    let own = |read: &&Read<Waiver>| !matches!(read.item.origin, Origin::Borrowed { .. });
    for read in facts.evidence.waivers.iter().filter(own) {
        let Waiver {
            ids, reason, by, ..
        } = &read.body;
        offer(ids, reason, by, attached_by(read, facts), sheet);
    }
    let Some(forge) = facts.forge else {
        return;
    };
    for comment in &forge.comments {
        for command in commands(&comment.body) {
            if let Command::Waive {
                ids,
                content,
                reason,
            } = command
            {
                let by = commented_by(comment, content.as_deref(), forge, facts);
                offer(&ids, &reason, &comment.author, by, sheet);
            }
        }
    }
}

fn offer(
    ids: &[String],
    reason: &str,
    claimed: &str,
    by: Result<Reviewer, String>,
    sheet: &mut Sheet,
) {
    let by = by.and_then(|by| match reason.trim() {
        "" => Err("it gives no reason".to_owned()),
        _ => Ok(by),
    });
    match by {
        Ok(by) => {
            let grant = Grant {
                by,
                reason: reason.to_owned(),
            };
            let rank = |grant: &Grant| (grant.by.trust, grant.clone());
            for id in ids {
                let best = sheet
                    .grants
                    .entry(id.clone())
                    .or_insert_with(|| grant.clone());
                if rank(&grant) > rank(best) {
                    best.clone_from(&grant);
                }
            }
        }
        Err(why) => sheet.gap(
            GapKind::Ignored,
            format!(
                "The waiver of {} by {claimed} does not count: {why}.",
                ids.join(", ")
            ),
        ),
    }
}

fn attached_by(read: &Read<Waiver>, facts: &Facts<'_>) -> Result<Reviewer, String> {
    let (waiver, here) = (&read.body, &facts.change.subject);
    if let Some(why) = waiver.subject.differs_from(here) {
        return Err(why);
    }
    if waiver.subject.content != here.content {
        return Err("the change was edited after it".into());
    }
    let mut maintainers = facts.policy.maintainers.iter();
    match maintainers.find(|(_, key)| read.signers.contains(key)) {
        Some((name, _)) => Ok(Reviewer {
            name: name.clone(),
            trust: Trust::Key,
        }),
        None if facts.policy.has_keys() => {
            Err("it is not signed with a key under [maintainers]".into())
        }
        None => Ok(Reviewer {
            name: waiver.by.clone(),
            trust: Trust::SelfReported,
        }),
    }
}

fn commented_by(
    comment: &Comment,
    content: Option<&str>,
    forge: &ForgeFacts,
    facts: &Facts<'_>,
) -> Result<Reviewer, String> {
    let Facts { policy, change, .. } = facts;
    let is = |login: &String| login.eq_ignore_ascii_case(&comment.author);
    // A branch's own workflow can comment as a bot.
    let is_machine = comment.author.ends_with("[bot]")
        || policy
            .reviewers
            .values()
            .any(|reviewer| reviewer.login.as_ref().is_some_and(is));
    let is_listed = policy.maintainers.keys().any(is);
    let why_not = if is(&forge.author) {
        "the author cannot waive in a comment".to_owned()
    } else if !is_listed && (is_machine || !policy.maintainers.is_empty()) {
        "that account is not a maintainer".to_owned()
    } else if comment.edited {
        "the comment was edited, so post it anew".to_owned()
    } else if content.map_or(comment.on_present_head, |content| {
        content == change.content_tag()
    }) {
        return Ok(Reviewer {
            name: comment.author.clone(),
            trust: Trust::Login,
        });
    } else {
        "it was not given for the present content".to_owned()
    };
    Err(why_not)
}

/// A waiver that names nothing has most likely been mistyped.
pub(super) fn report_unused(sheet: &mut Sheet) {
    let is_unused = |id: &&String| !sheet.waivers.iter().any(|used| used.id == **id);
    let unused: Vec<String> = sheet.grants.keys().filter(is_unused).cloned().collect();
    for id in unused {
        sheet.gap(
            GapKind::Ignored,
            format!("The waiver of {id} names no open finding or reason."),
        );
    }
}
