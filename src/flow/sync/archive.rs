//! Putting away the evidence of a pull request that has ended, so that its name can be used again.

use anyhow::Result;

use super::cache::{self, ORIGIN};
use super::{Did, Look, Run, plan};
use crate::flow::attach::keep;
use crate::flow::check::Checked;
use crate::forge::{Outline, PullState};
use crate::gate::{Item, ItemKind};
use crate::repo::{ObjectId, evidence};

/// Whether an open evidence ref is this ended pull request's, and not a later change's.
pub fn is_due(look: &Look, pull: &Outline) -> Result<bool> {
    let (repo, key) = (&look.repo, cache::evidence_key(pull));
    let (PullState::Closed { at } | PullState::Merged { at, .. }) = pull.state else {
        return Ok(false);
    };
    let Some(attached) = repo.tip(&evidence::ref_name(&key))? else {
        return Ok(false);
    };
    if is_in_use(look, pull) || plan::is_echo(pull, &look.view) {
        return Ok(false);
    }
    let heads = evidence::heads_at(repo, attached)?;
    let was_there_before = repo.gix().find_commit(attached)?.time()?.seconds < at.as_second();
    if pull.from_fork || was_there_before {
        return Ok(true);
    }
    // Evidence can arrive ahead of its branch, so a commit that is not here may be a newer one.
    let head = cache::head_of(repo, pull)?;
    let has_moved_on = repo
        .branch_tip(&pull.branch)?
        .is_some_and(|tip| tip != head);
    let is_about_later_work = |noted: &ObjectId| match repo.known_commit(&noted.to_string()) {
        Some(noted) => has_moved_on && !repo.is_ancestor(noted, head).unwrap_or(false),
        None => has_moved_on || !heads.contains(&head),
    };
    Ok(!heads.iter().any(is_about_later_work))
}

/// By an open pull request, or by a later one that has yet to be settled itself.
fn is_in_use(look: &Look, pull: &Outline) -> bool {
    let shares_key = |other: &Outline| cache::evidence_key(other) == cache::evidence_key(pull);
    let later = look
        .view
        .closed
        .pulls
        .iter()
        .filter(|other| other.number > pull.number && !plan::is_echo(other, &look.view));
    look.view.open.iter().chain(later).any(shares_key)
}

/// Copies into the ref what was judged and lies elsewhere, such as the records in comments.
pub fn keep_all(look: &Look, checked: &Checked) -> Result<()> {
    if keep(&look.repo, &checked.case, |_| true)? {
        evidence::push(&look.repo, ORIGIN, &[&checked.case.evidence_key]).map_err(cache::unsure)?;
    }
    Ok(())
}

impl Run<'_> {
    pub(super) fn archive(
        &mut self,
        look: &Look,
        pull: &Outline,
        judged: Option<&Checked>,
    ) -> Result<()> {
        let key = cache::evidence_key(pull);
        if self.options.dry_run || !is_due(look, pull)? {
            return Ok(());
        }
        if let Some(checked) = judged {
            keep_all(look, checked)?;
        }
        if let Some(archived) = evidence::archive(&look.repo, &key)? {
            evidence::push_archive(&look.repo, ORIGIN, &key, &archived).map_err(cache::unsure)?;
            self.did(&look.remote, pull, Did::ArchivedEvidence);
        }
        Ok(())
    }
}

/// Closing a pull request and opening it again must neither lose its evidence nor shed it.
pub fn restore_reopened(look: &Look) -> Result<()> {
    let repo = &look.repo;
    for pull in look
        .view
        .pulls
        .iter()
        .filter(|pull| pull.was_reopened && pull.outline.state == PullState::Open)
    {
        let key = cache::evidence_key(&pull.outline);
        let head = cache::head_of(repo, &pull.outline)?;
        let base = repo.branch_tip(&pull.outline.base)?;
        let own = repo.commits_beyond(head, base.as_slice())?;
        let mut items = cache::archived_items(repo, &pull.outline, &own)?;
        // A newer RESULT.md must not give way to the archived one.
        let is_result = |item: &Item| item.kind == ItemKind::Result;
        if evidence::read(repo, &key)?.iter().any(is_result) {
            items.retain(|item| !is_result(item));
        }
        if !items.is_empty() && evidence::append(repo, &key, head, &items, &[])? {
            evidence::push(repo, ORIGIN, &[&key]).map_err(cache::unsure)?;
        }
    }
    Ok(())
}
