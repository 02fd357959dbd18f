//! The review comment and the status, written only when they would change.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::assess::{Assessment, Outcome};
use super::memory::{self, Obstacle, Shown, State};
use super::merge::Candidate;
use super::{Did, EvidenceRef, Look, Run, cache, facts, plan};
use crate::forge::{
    Posted, Pull, PullComment, PullState, Queue, Remote, Signal, SignalState, View,
};
use crate::gate::Decision;
use crate::repo::evidence;
use crate::report::{self, MARKER, defuse};

/// What is kept of a pull request once it has been reported on.
pub struct Standing {
    pub state: SignalState,
    headline: String,
    link: String,
    /// Present when the gate and the policy let the bot merge it.
    pub candidate: Option<Candidate>,
}

/// Our comment, as it stands on the forge.
#[derive(Clone)]
pub struct Review {
    pub id: u64,
    pub text: String,
    pub state: State,
}

/// The report, with any obstacle on top, where it is seen, and the state at the end.
pub fn body(text: &str, state: &State) -> String {
    let notice = state.obstacle.as_ref().map(|obstacle| {
        let why = defuse::markdown(obstacle.why.trim_end_matches('.'));
        let next = match obstacle.lasting {
            true => "Merge it by hand, or mend the cause and run Countersign again by hand.",
            false => "Countersign will try again.",
        };
        format!("\n\n> **Not merged:** {why}. {next}\n")
    });
    let text = text.strip_prefix(MARKER).unwrap_or(text).trim_end();
    format!(
        "{MARKER}{}{text}\n\n{}",
        notice.unwrap_or_default(),
        state.line()
    )
}

impl Run<'_> {
    pub(super) fn publish_all(
        &mut self,
        look: &Look,
        merging: Option<u64>,
    ) -> Result<BTreeMap<u64, Standing>> {
        let open = look
            .view
            .pulls
            .iter()
            .filter(|pull| pull.outline.state == PullState::Open);
        let mut by_head = BTreeMap::<&str, Vec<&Pull>>::new();
        for pull in open {
            by_head.entry(&pull.outline.head).or_default().push(pull);
        }
        let mut groups: Vec<_> = by_head.into_values().collect();
        groups.sort_by_key(|group| group.first().map(|pull| pull.outline.number));
        let mut gatekeepers = super::assess::Gatekeepers::default();
        let mut standings = BTreeMap::new();
        for group in groups {
            let mut assessed = Vec::new();
            for pull in &group {
                assessed.extend(self.assess(
                    look,
                    &mut gatekeepers,
                    pull,
                    merging == Some(pull.outline.number),
                )?);
            }
            if assessed.len() == group.len() {
                standings.extend(self.publish_head(look, assessed)?);
            }
        }
        self.publish_queue(look, &standings)?;
        Ok(standings)
    }

    /// A status belongs to a commit, so pull requests that share a head show the worst of them.
    pub(super) fn publish_head(
        &mut self,
        look: &Look,
        assessed: Vec<Assessment<'_>>,
    ) -> Result<Vec<(u64, Standing)>> {
        let mut reviews = Vec::new();
        for one in &assessed {
            let written = self.write_review(look, one);
            let what = || format!("comment on #{}", one.pull.outline.number);
            reviews.push(self.survive(written, what)?.flatten());
        }
        let all = assessed.iter().zip(&reviews);
        let Some((worst, review)) = all.rev().max_by_key(|(one, _)| one.state()) else {
            return Ok(Vec::new());
        };
        let (state, number) = (worst.state(), worst.pull.outline.number);
        let headline = match assessed.len() {
            1 => worst.headline(),
            _ => format!("#{number}: {}", worst.headline()),
        };
        let mut link = look.remote.pull_url(number);
        link.extend(
            review
                .as_ref()
                .map(|review| format!("#issuecomment-{}", review.id)),
        );
        let mut signal = plain_signal(state, &headline, &link);
        let is_reviewed = review.is_some() || worst.deserves_a_comment();
        if let Some(judgement) = worst.judgement().filter(|_| is_reviewed) {
            signal.summary = match review {
                Some(review) => review.text.clone(),
                None => worst.text(&look.remote, None),
            };
            signal.annotations = report::annotations(judgement)
                .take(Signal::MOST_ANNOTATIONS)
                .collect();
        }
        let remember = assessed
            .iter()
            .flat_map(Assessment::remember)
            .cloned()
            .collect();
        let shown = self.show(
            &look.remote,
            worst.pull,
            signal,
            &remember,
            &worst.remembered,
        );
        let shown = self.survive(shown, || format!("set the status of #{number}"))?;

        let mut standings = Vec::new();
        for (one, review) in assessed.into_iter().zip(reviews) {
            let outline = &one.pull.outline;
            if shown == Some(true) {
                self.announce(&one, review.as_ref().map_or(0, |it| it.state.blocked.len()));
            }
            // Nothing is merged until both its status and its review are there to be seen.
            let is_told = shown.is_some() && (review.is_some() || self.options.dry_run);
            let is_due = state == SignalState::Success && is_told && !outline.is_merged();
            let candidate = self.candidate(look, &one, review).filter(|_| is_due);
            self.sum_up(look, one, candidate.as_ref());
            let (headline, link) = (headline.clone(), link.clone());
            standings.push((
                outline.number,
                Standing {
                    state,
                    headline,
                    link,
                    candidate,
                },
            ));
        }
        Ok(standings)
    }

    /// Returns whether it had to write.
    fn show(
        &mut self,
        remote: &Remote,
        pull: &Pull,
        mut signal: Signal,
        remember: &BTreeSet<String>,
        known: &BTreeSet<String>,
    ) -> Result<bool> {
        let mut overflow = memory::descriptions(&signal.description, remember);
        signal.description = overflow.pop().unwrap_or_default();
        let mut present = pull.signal.as_ref();
        let up_to_date = present.is_some_and(|present| present.shows(&signal));
        if self.options.dry_run || up_to_date && (overflow.is_empty() || remember.is_subset(known))
        {
            return Ok(false);
        }
        for description in overflow {
            let state = signal.state.max(SignalState::Waiting);
            let only_tokens = plain_signal(state, &description, &signal.link);
            self.forge
                .signal(&pull.outline.head, &only_tokens, present.take())?;
        }
        self.forge.signal(&pull.outline.head, &signal, present)?;
        self.did(remote, &pull.outline, Did::SetStatus);
        Ok(true)
    }

    /// A merge queue wants every required check again, on its own commit.
    fn publish_queue(&mut self, look: &Look, standings: &BTreeMap<u64, Standing>) -> Result<()> {
        for pull in look.view.pulls.iter().filter(|_| !self.options.dry_run) {
            let Queue::Inside {
                commit: Some(commit),
                ..
            } = &pull.queue
            else {
                continue;
            };
            let inside =
                plan::queued_with(pull, &look.view).map(|one| standings.get(&one.outline.number));
            let inside: Option<Vec<_>> = inside.collect();
            let Some(worst) = inside.and_then(|all| all.into_iter().max_by_key(|one| one.state))
            else {
                continue;
            };
            let description = memory::descriptions(&worst.headline, &BTreeSet::new()).concat();
            let signal = plain_signal(worst.state, &description, &worst.link);
            let posted = self
                .forge
                .signals(commit)
                .and_then(|history| match history.first() {
                    Some(present) if present.shows(&signal) => Ok(()),
                    present => self.forge.signal(commit, &signal, present),
                });
            self.survive(posted, || {
                format!("report on #{} in the queue", pull.outline.number)
            })?;
        }
        Ok(())
    }

    /// With the repository out of reach, a pass from an earlier run can no longer be vouched for.
    pub(super) fn withdraw_passes(
        &mut self,
        view: &View,
        remote: &Remote,
        error: &anyhow::Error,
    ) -> Result<()> {
        let is_green = |posted: &Posted| posted.state == SignalState::Success;
        for pull in view
            .pulls
            .iter()
            .filter(|pull| pull.signal.as_ref().is_some_and(is_green))
        {
            let headline = Outcome::Error(format!("{error:#}")).headline();
            let signal = plain_signal(
                SignalState::Error,
                &headline,
                &remote.pull_url(pull.outline.number),
            );
            let remembered = facts::remembered(pull, &facts::History::default());
            self.show(remote, pull, signal, &remembered, &remembered)?;
        }
        Ok(())
    }

    /// Leaves exactly one review comment, except on a pull request that there is nothing to say of.
    fn write_review(&mut self, look: &Look, assessed: &Assessment<'_>) -> Result<Option<Review>> {
        let pull = assessed.pull;
        let present = facts::reviews(pull).next();
        if self.options.dry_run || present.is_none() && !assessed.deserves_a_comment() {
            return Ok(None);
        }
        let mut state = present
            .map(|comment| State::read(&comment.body))
            .unwrap_or_default();
        state.remember = assessed.remember().clone();
        state.had_checks |= !pull.checks.is_empty();
        state.obstacle = obstacle(assessed, &state);
        if assessed.state() == SignalState::Failure {
            state.note_blocked(&pull.outline.head);
        }
        let inline = self.comment_inline(look, assessed, &mut state);
        self.survive(inline, || {
            format!("comment on the diff of #{}", pull.outline.number)
        })?;

        // The link to the whole review moves to this run only when something else has changed.
        let mut text = assessed.text(&look.remote, state.run);
        let shown = Shown {
            head: pull.outline.head.clone(),
            since: facts::shown_since(pull),
        };
        // Noting the time is not worth an edit of its own.
        if shown.since.is_none() {
            state.shown = Some(shown.clone());
        }
        let unchanged = body(&text, &state);
        state.shown = Some(shown);
        let id = match present {
            Some(present) if present.body.trim_end() == unchanged => present.id,
            _ => {
                state.run = self.options.workflow_run;
                text = assessed.text(&look.remote, state.run);
                let body = body(&text, &state);
                let id = match present {
                    Some(present) => self
                        .forge
                        .edit_comment(present.id, &body)
                        .map(|()| present.id)?,
                    None => self.forge.comment(pull.outline.number, &body)?,
                };
                self.did(&look.remote, &pull.outline, Did::Commented);
                id
            }
        };
        self.keep_one_review(&pull.comments)?;
        let mentioned = self.mention(look, assessed);
        self.survive(mentioned, || {
            format!("hand over the blockers of #{}", pull.outline.number)
        })?;
        Ok(Some(Review { id, text, state }))
    }

    /// Two runs at one moment can each have made one. Both keep the oldest.
    pub(super) fn keep_one_review(&self, comments: &[PullComment]) -> Result<()> {
        let mut duplicates = facts::reviews_among(comments).skip(1);
        duplicates.try_for_each(|duplicate| self.forge.delete_comment(duplicate.id))
    }

    fn sum_up(&mut self, look: &Look, assessed: Assessment<'_>, candidate: Option<&Candidate>) {
        let (pull, keep) = (assessed.pull, self.options.keep_judgements);
        let entry = self.entry(&look.remote, &pull.outline);
        entry.headline = assessed.headline();
        let name = evidence::ref_name(&cache::evidence_key(&pull.outline));
        entry.evidence = assessed.deserves_a_comment().then(|| EvidenceRef {
            tip: look.repo.tip(&name).ok().flatten(),
            name,
        });
        entry.held = candidate.and_then(|candidate| candidate.hold.clone());
        (entry.verdict, entry.error, entry.judgement) = (None, None, None);
        (entry.reasons, entry.due_reviewers) = (Vec::new(), Vec::new());
        match assessed.outcome {
            Outcome::Error(error) => entry.error = Some(error),
            Outcome::HarnessUpdate { .. } => entry.verdict = Some(Decision::Pass),
            Outcome::Judged(checked, _) => {
                let judgement = checked.judgement;
                entry.verdict = Some(judgement.verdict.decision());
                entry.reasons = judgement.verdict.reasons().to_vec();
                if !pull.outline.from_fork && !pull.draft && !pull.outline.is_merged() {
                    entry.due_reviewers.clone_from(&judgement.due_reviewers);
                }
                entry.judgement = keep.then_some(judgement);
            }
        }
    }
}

fn plain_signal(state: SignalState, line: &str, link: &str) -> Signal {
    Signal {
        state,
        description: line.to_owned(),
        link: link.to_owned(),
        summary: defuse::markdown(line),
        annotations: Vec::new(),
    }
}

/// What kept this head from being merged, for as long as that is all that does.
fn obstacle(assessed: &Assessment<'_>, state: &State) -> Option<Obstacle> {
    let pull = assessed.pull;
    let head = &pull.outline.head;
    match pull.queue {
        _ if !assessed.may_merge() => None,
        Queue::Inside { .. } => None,
        // Putting it back unchanged would only fail the queue again.
        Queue::Outside if state.queued.as_ref() == Some(head) => Some(Obstacle {
            head: head.clone(),
            why: "it was taken out of the merge queue".into(),
            lasting: true,
        }),
        _ => state
            .obstacle
            .clone()
            .filter(|obstacle| obstacle.head == *head),
    }
}
