//! What follows a pull request's end, whoever ended it: the harness update, then the archive.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use gix::ObjectId;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::assess::Gatekeepers;
use super::deliver::{self, Delivery, Update};
use super::facts::History;
use super::{Did, Look, Run, archive, merged, plan};
use crate::action::workflow::GATE_PATH;
use crate::flow::check::{Checked, Gatekeeper};
use crate::flow::land::{self, Landing};
use crate::forge::{Outline, Pull, PullState};
use crate::gate::Code;
use crate::gate::policy::{self, PolicyError};
use crate::harness::{self, Event};
use crate::repo::Repo;

/// A merged pull request, judged as it stood before the merge.
struct Merger {
    pull: Pull,
    checked: Checked,
    landing: Landing,
    /// The last commit that it put on the base.
    commit: ObjectId,
    /// Its subagent is still active, so a harness that refuses the update may yet be mended.
    is_awaited: bool,
    /// No earlier run can have seen it through.
    is_news: bool,
}

impl Run<'_> {
    /// Returns whether the forge has changed in a way that calls for another look.
    pub(super) fn settle(&mut self, look: &mut Look) -> Result<bool> {
        let (mut by_base, mut changed) = (BTreeMap::<String, Vec<Merger>>::new(), false);
        let (mut keepers, mut all_known) = (Gatekeepers::default(), true);
        let mut page = look.view.closed.clone();
        let asked_for = look.view.pulls.iter().map(|pull| &pull.outline);
        let unlisted = asked_for
            .filter(|pull| pull.state != PullState::Open && !look.view.closed.pulls.contains(pull));
        page.pulls.extend(unlisted.cloned());
        let mut unseen = deliver::underway(&look.repo)?;
        loop {
            let mut was_busy = false;
            for pull in &page.pulls {
                if pull.is_merged() {
                    unseen.remove(&pull.head);
                }
                let found = self.unsettled(look, &mut keepers, pull);
                let found = self.survive(found, || format!("finish #{}", pull.number))?;
                all_known &= found.is_some();
                if let Some(merger) = found.flatten() {
                    by_base.entry(pull.base.clone()).or_default().push(merger);
                    was_busy = true;
                }
                let moved = self.retarget_above(look, pull);
                changed |= self.survive(moved, || {
                    format!("retarget what was stacked on #{}", pull.number)
                })? == Some(true);
            }
            // Merges are settled as they come, so what lies behind a quiet page is done, unless
            // it waits in a follow-up.
            match page.next.filter(|_| was_busy || !unseen.is_empty()) {
                Some(after) => page = self.forge.closed(&after)?,
                None => break,
            }
        }
        let (mut exact, mut due) = (HashMap::new(), Vec::new());
        for (base, mergers) in by_base {
            let completed = keepers
                .of(look, &base)
                .and_then(|(keeper, _)| self.complete(look, keeper, mergers, &mut exact));
            let delivery = self.survive(completed, || format!("update the harness on {base}"))?;
            changed |= matches!(
                delivery,
                Some(Some(Delivery::Arrived(_) | Delivery::Underway))
            );
            due.extend((delivery != Some(None)).then_some(base));
        }
        changed = changed || self.catch_up_stacked(look, &mut keepers)?;
        if all_known && !self.options.dry_run {
            let withdrawn =
                deliver::withdraw_follow_ups(look, |base| due.iter().any(|due| due == base));
            changed |=
                self.survive(withdrawn, || "delete a follow-up branch".into())? == Some(true);
            let restored = archive::restore_reopened(look);
            self.survive(restored, || {
                "bring back the evidence of a reopened pull request".into()
            })?;
        }
        drop(keepers);
        look.harness_updates = exact;
        Ok(changed)
    }

    /// This runs for every recent pull request, so it asks the forge only about one with work left.
    fn unsettled<'a>(
        &mut self,
        look: &'a Look,
        keepers: &mut Gatekeepers<'a>,
        pull: &Outline,
    ) -> Result<Option<Merger>> {
        let repo = &look.repo;
        let has_evidence = archive::is_due(look, pull)?;
        let (at, commit) = match (&pull.state, repo.branch_tip(&pull.base)?) {
            _ if deliver::is_follow_up(pull) => return Ok(None),
            (PullState::Merged { at, commit }, Some(_)) => (*at, commit),
            _ => return self.archive(look, pull, None).map(|()| None),
        };
        // The pull requests into a base with a broken policy say so, and its merges wait.
        let Ok((now, _)) = keepers.of(look, &pull.base) else {
            return Ok(None);
        };
        // The change below takes these commits along, and is judged with their evidence.
        if plan::is_stacked(pull, &look.view, &now.policy) {
            return Ok(None);
        }
        let head = ObjectId::from_hex(pull.head.as_bytes())?;
        let is_awaited = is_active(now, &pull.branch)? && !land::is_completed(repo, now.tip, head)?;
        let just_merged = self
            .summary
            .that(Did::Merged)
            .any(|it| it.number == pull.number)
            && !self.has_closed(pull.number);
        if !(has_evidence || is_awaited || just_merged) {
            return Ok(None);
        }
        // The base may have been wound back since, or git may not show the merge yet.
        let commit = match repo.known_commit(commit) {
            Some(commit) if repo.is_ancestor(commit, now.tip)? => commit,
            _ => return Ok(None),
        };
        let before = merged::base_before(repo, pull, commit)?;
        let is_ours = pull.has_our_status
            || match self.options.installed_at {
                Some(installed) => installed <= at,
                None => has_evidence || is_set_up(repo, before)?,
            };
        let then = match Gatekeeper::at(repo, &pull.base, before) {
            Ok(then) if is_ours && !then.policy.gate.report_only => then,
            Err(error) if !error.is::<PolicyError>() => return Err(error),
            Err(error) if is_ours => {
                self.note(format!(
                    "The merge of #{} cannot be judged, so its feature is left as it is: {error:#}",
                    pull.number
                ));
                return self.archive(look, pull, None).map(|()| None);
            }
            _ => return self.archive(look, pull, None).map(|()| None),
        };
        let is_awaited = is_awaited && is_active(&then, &pull.branch)?;
        if !(has_evidence || is_awaited || just_merged) {
            return Ok(None);
        }
        self.judge_merged(look, &then, pull.number, at)
            .map(|(pull, checked, landing)| {
                Some(Merger {
                    pull,
                    checked,
                    landing,
                    commit,
                    is_awaited,
                    is_news: has_evidence || just_merged,
                })
            })
    }

    fn judge_merged(
        &mut self,
        look: &Look,
        then: &Gatekeeper<'_>,
        number: u64,
        at: Timestamp,
    ) -> Result<(Pull, Checked, Landing)> {
        let pull = self.read_in_full(look, number)?;
        let checked = self.judge(look, then, &pull, true, &mut History::default())?;
        let mut landing = Landing::of(&checked);
        // With the merge's own time, any run computes the same bytes.
        landing.time = TimeZone::UTC.to_datetime(at);
        Ok((pull, checked, landing))
    }

    /// `None` when the base needs no update. `exact` gets the number of a follow-up that holds it.
    fn complete(
        &mut self,
        look: &Look,
        now: &Gatekeeper<'_>,
        mut mergers: Vec<Merger>,
        exact: &mut HashMap<u64, String>,
    ) -> Result<Option<Delivery>> {
        mergers.sort_by_key(|merger| (merger.landing.time, merger.pull.outline.number));
        let mut update = Update::on(&now.base, now.tip);
        let mut included = Vec::new();
        for merger in mergers {
            let outline = &merger.pull.outline;
            match land::harness_update(&look.repo, &now.policy, update.commit, &merger.landing)? {
                land::Update::Committed {
                    commit,
                    message,
                    events,
                } => {
                    update.add(commit, message);
                    included.push((merger, events));
                }
                _ if self.options.dry_run => {}
                land::Update::Refused { refusal, events } => {
                    if self.tell_of_refusal(&merger.pull, Some(&refusal))? {
                        self.summary.events.extend(events);
                    }
                    self.note(format!(
                        "The harness was not updated for #{}: {refusal}",
                        outline.number
                    ));
                    if !merger.is_awaited {
                        self.archive(look, outline, Some(&merger.checked))?;
                    }
                }
                land::Update::Nothing => {
                    let events = closing_events(now, &merger)?;
                    self.archive(look, outline, Some(&merger.checked))?;
                    if merger.is_news && !merger.checked.judgement.verdict.has(Code::NotGated) {
                        self.close(now, now.tip, &merger, events)?;
                    }
                }
            }
        }
        if included.is_empty() {
            return Ok(None);
        }
        let follow_up = deliver::exact_follow_up(look, &update)?;
        let is_waiting = self.options.dry_run || follow_up.is_some();
        exact.extend(follow_up.map(|number| (number, update.message())));
        if is_waiting {
            return Ok(Some(Delivery::Waiting));
        }
        let delivery = self.deliver(look, &update)?;
        for (merger, events) in included {
            if let Delivery::Arrived(tip) = delivery {
                self.did(&look.remote, &merger.pull.outline, Did::UpdatedHarness);
                self.close(now, tip, &merger, events)?;
                self.tell_of_refusal(&merger.pull, None)?;
                self.archive(look, &merger.pull.outline, Some(&merger.checked))?;
            } else {
                // The open ref is what brings a later run back to announce the landing.
                // With no evidence there is none, and the warning is given now.
                archive::keep_all(look, &merger.checked)?;
                if !archive::is_due(look, &merger.pull.outline)? {
                    self.close(now, now.tip, &merger, events)?;
                }
            }
        }
        Ok(Some(delivery))
    }

    /// Gives the merge's last events, naming the commit that ends it in the history of `tip`.
    fn close(
        &mut self,
        now: &Gatekeeper<'_>,
        tip: ObjectId,
        merger: &Merger,
        mut events: Vec<Event>,
    ) -> Result<()> {
        if self.has_closed(merger.pull.outline.number) {
            return Ok(());
        }
        let landings = land::landed(now.repo, tip, &[merger.commit])?;
        let own = landings.iter().find(|it| it.head == merger.landing.head);
        for event in &mut events {
            event.commit = Some(own.map_or(merger.commit, |it| it.commit).to_string());
        }
        self.closed.push(merger.pull.outline.number);
        self.summary.events.extend(events);
        Ok(())
    }

    fn has_closed(&self, number: u64) -> bool {
        self.closed.contains(&number)
    }
}

/// For a merge that needs no update now, perhaps because a follow-up has brought it.
fn closing_events(now: &Gatekeeper<'_>, merger: &Merger) -> Result<Vec<Event>> {
    match land::harness_update(now.repo, &now.policy, merger.commit, &merger.landing)? {
        land::Update::Committed { events, .. } => Ok(events),
        _ => Ok(vec![merger.landing.closing_event(merger.commit, None)]),
    }
}

fn is_set_up(repo: &Repo, commit: ObjectId) -> Result<bool> {
    Ok(repo
        .leaf(commit, GATE_PATH)?
        .or(repo.leaf(commit, policy::FILE_NAME)?)
        .is_some())
}

/// Whether the harness at this commit waits for the branch's subagent.
fn is_active(keeper: &Gatekeeper<'_>, branch: &str) -> Result<bool> {
    let (id, layout) = (keeper.subagent_id(branch), &keeper.policy.harness);
    if keeper.active.contains(&id) || keeper.harness_file(&layout.state)?.is_some() {
        return Ok(keeper.active.contains(&id));
    }
    let list = keeper.harness_file(&layout.feature_list)?;
    Ok(list.is_some_and(|list| harness::lists(&list, &id)))
}
