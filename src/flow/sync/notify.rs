//! What reaches people and programs once: mentions, inline comments and events.

use anyhow::Result;

use super::assess::{Assessment, Outcome};
use super::memory::{self, State};
use super::{Look, Run, facts};
use crate::digest::Parts;
use crate::flow::land;
use crate::forge::{InlineComment, Outline, Pull};
use crate::gate::{self, Change, Policy};
use crate::harness::{Event, EventKind, Refusal};
use crate::report::{self, MARKER, defuse};

/// More than this on one diff is noise, and the review comment has them all.
const MOST_INLINE: usize = 30;
const NOT_RECORDED: &str = "> **Merged, but the harness is not updated.** ";
const LONGEST_REFUSAL: usize = 400;

impl Run<'_> {
    /// An edited comment notifies nobody, so new blockers get a comment of their own. Not on a
    /// fork, where it would set an agent to work on a stranger's change.
    pub(super) fn mention(&self, look: &Look, assessed: &Assessment<'_>) -> Result<()> {
        let pull = assessed.pull;
        let Outcome::Judged(checked, policy) = &assessed.outcome else {
            return Ok(());
        };
        let Some(who) = policy
            .comment
            .mention
            .as_ref()
            .filter(|_| !pull.outline.from_fork)
        else {
            return Ok(());
        };
        let own = pull.comments.iter().filter(|comment| comment.own);
        let told: Vec<_> = own.map(|comment| comment.body.as_str()).collect();
        if let Some(body) = report::mention(&checked.judgement, &look.remote.links, who, &told) {
            self.forge.comment(pull.outline.number, &body)?;
        }
        Ok(())
    }

    /// The comments on the diff are listed only when the findings differ from last time's.
    pub(super) fn comment_inline(
        &self,
        look: &Look,
        assessed: &Assessment<'_>,
        state: &mut State,
    ) -> Result<()> {
        let outline = &assessed.pull.outline;
        let checked = match &assessed.outcome {
            Outcome::Judged(checked, policy) if policy.comment.inline => checked,
            _ => return Ok(()),
        };
        let placed = report::inline_comments(&checked.judgement)
            .filter_map(|comment| Some((line_in_diff(&checked.case.change, &comment)?, comment)));
        let mut wanted: Vec<_> = placed.take(MOST_INLINE).collect();
        let mut digest = Parts::default();
        for marker in wanted.iter().flat_map(|(_, comment)| &comment.markers) {
            digest.add(marker);
        }
        let digest = Some(digest.finish());
        if wanted.is_empty() || digest == state.inline {
            return Ok(());
        }
        let mut posted = self.forge.inline_comments(outline.number)?;
        posted.retain(|(login, _)| login.eq_ignore_ascii_case(&look.view.viewer));
        let is_posted = |marker: &String| posted.iter().any(|(_, body)| body.contains(marker));
        wanted.retain(|(_, comment)| !comment.markers.iter().any(is_posted));
        let comments: Vec<_> = (wanted.into_iter())
            .map(
                |(line, report::InlineComment { path, body, .. })| InlineComment {
                    path,
                    line,
                    body,
                },
            )
            .collect();
        if !comments.is_empty() {
            self.forge.comment_inline(outline, &comments)?;
        }
        state.inline = digest;
        Ok(())
    }

    /// The events for a verdict that has just been posted for the first time.
    pub(super) fn announce(&mut self, assessed: &Assessment<'_>, blocked_heads: usize) {
        let (pull, state) = (assessed.pull, assessed.state());
        // A status shows every wait alike, so there any new description counts as news.
        if pull
            .signal
            .as_ref()
            .is_some_and(|before| before.state == state)
        {
            return;
        }
        match &assessed.outcome {
            Outcome::Error(error) => self.escalate(&pull.outline, "ERROR", error),
            Outcome::Judged(checked, _) if !checked.judgement.report_only => {
                self.summary
                    .events
                    .extend(land::failure_events(checked, blocked_heads));
            }
            _ => {}
        }
    }

    /// A failure that no agent can put right.
    pub(super) fn escalate(&mut self, pull: &Outline, code: &str, message: &str) {
        let id = gate::subagent_id(&pull.branch, &[], &Policy::default());
        let failure = Event {
            code: Some(code.to_owned()),
            message: Some(defuse::line(message)),
            pull_request: Some(pull.number),
            ..Event::new(
                EventKind::Failed,
                &id,
                Some(&pull.branch),
                &pull.head,
                &pull.base,
            )
        };
        let escalation = failure.escalation(true, 1);
        self.summary
            .events
            .extend([failure].into_iter().chain(escalation));
    }

    /// Puts the harness's refusal on top of a merged pull request's comment, or takes it off.
    /// Returns whether that was news.
    pub(super) fn tell_of_refusal(&self, pull: &Pull, refusal: Option<&Refusal>) -> Result<bool> {
        let review = facts::reviews(pull).next();
        let old = review.map_or(MARKER, |review| &review.body);
        let notice = refusal.map(|refusal| {
            let why = memory::shorten(&refusal.to_string(), LONGEST_REFUSAL);
            format!("{NOT_RECORDED}{}", defuse::markdown(&why))
        });
        if old.lines().find(|line| line.starts_with(NOT_RECORDED)) == notice.as_deref() {
            return Ok(false);
        }
        let rest = old
            .lines()
            .skip(1)
            .filter(|line| !line.starts_with(NOT_RECORDED));
        let top = [MARKER]
            .into_iter()
            .chain(notice.iter().flat_map(|notice| [notice, ""]));
        let body = top.chain(rest).collect::<Vec<_>>().join("\n");
        match review {
            Some(review) => self.forge.edit_comment(review.id, &body)?,
            None => drop(self.forge.comment(pull.outline.number, &body)?),
        }
        Ok(true)
    }
}

/// One comment off the diff would fail the whole review.
fn line_in_diff(change: &Change, comment: &report::InlineComment) -> Option<u32> {
    let edit = change
        .edits
        .get(&comment.path)
        .filter(|edit| edit.file.is_some())?;
    edit.lines.iter().find_map(|&(first, last)| {
        let line = first.max(comment.start_line).max(1);
        (line <= last.min(comment.end_line)).then_some(line)
    })
}
