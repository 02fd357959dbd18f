//! Whether the subagent has finished: what a landing asks besides the gate's verdict.

use anyhow::Result;

use super::desk::Desk;
use super::failure::Obstacle;
use super::follow_up::Failures;
use super::{Failure, Landing};
use crate::flow::check::{Case, Checked, Gatekeeper};
use crate::flow::gather::read_if_there;
use crate::gate::{Code, RESULT_FILE};
use crate::harness::{self, Status};
use crate::repo::Repo;

/// What would hold up this change, though the gate passes it.
pub fn holdup(keeper: &Gatekeeper<'_>, checked: &Checked) -> Result<Option<Failure>> {
    let landing = Landing::of(checked);
    let (layout, files) = (&keeper.policy.harness, Desk::read(keeper)?.files);
    let is_feature = landing.is_feature(&files);
    let mut failures = unready(keeper, checked, &landing, is_feature)?;
    // A branch may bring its own entry along, which only the merge would show.
    let mut edits = checked.case.change.edits.keys();
    if is_feature && !edits.any(|path| layout.owns(path)) {
        let refusal = landing.edit(layout, &files).err();
        failures.extend(refusal.as_ref().map(Failure::from));
    }
    failures.extend(failed_when_merged(keeper.repo, checked)?);
    Ok(failures.into_iter().next())
}

/// The policy's checks failed when this head was last merged. Only another landing can clear that.
pub fn failed_when_merged(repo: &Repo, checked: &Checked) -> Result<Option<Failure>> {
    let landing = Landing::of(checked);
    let failure = Obstacle::CheckedBefore.explain(&landing);
    let earlier = Failures::of(repo, &landing.id)?;
    Ok(earlier
        .has(&landing.head.to_string(), &failure.code)
        .then_some(failure))
}

pub(super) fn unready(
    keeper: &Gatekeeper<'_>,
    checked: &Checked,
    landing: &Landing,
    is_feature: bool,
) -> Result<Vec<Failure>> {
    let mut obstacles = Vec::new();
    if is_feature {
        obstacles.extend(unreported(keeper, checked)?);
    }
    if let Some(branch) = &landing.branch
        && !checked.judgement.verdict.has(Code::NotGated)
    {
        obstacles.extend(match uncommitted(keeper, branch, &landing.id)? {
            None if is_feature => elsewhere(keeper, branch, &checked.case)?,
            found => found,
        });
    }
    Ok(obstacles
        .into_iter()
        .map(|it| it.explain(landing))
        .collect())
}

/// What the subagent's report lacks, for a change that is a feature.
fn unreported(keeper: &Gatekeeper<'_>, checked: &Checked) -> Result<Option<Obstacle>> {
    let Checked { case, judgement } = checked;
    let (layout, id) = (&keeper.policy.harness, &case.harness.id);
    let folders = keeper.folders(&case.change.subject.branch, id);
    let path_of = |name: &str| format!("{}/{id}/{name}", layout.subagents);
    let Some(name) = &layout.status_file else {
        // A subagent that has no folder may report through records alone.
        let is_due =
            judgement.verdict.has(Code::NoEvidence) || folders.iter().any(|it| it.exists());
        let is_missing = is_due && case.evidence.results.is_empty();
        return Ok(is_missing.then(|| Obstacle::NoResult(path_of(RESULT_FILE))));
    };
    let mut copies = Vec::new();
    for folder in folders {
        copies.extend(read_if_there(&folder.join(name))?);
    }
    let path = path_of(name);
    if copies.is_empty() {
        copies.extend(keeper.repo.file(case.head, &path)?);
    }
    let said: Vec<_> = copies.iter().map(|it| harness::read_status(it)).collect();
    Ok(if said.is_empty() || said.contains(&Status::Unfinished) {
        Some(Obstacle::Unfinished(path))
    } else {
        said.contains(&Status::NotClean)
            .then_some(Obstacle::NotClean(path))
    })
}

/// Where the subagent has committed past its branch, so that the feature would pass without that code.
fn elsewhere(keeper: &Gatekeeper<'_>, branch: &str, case: &Case) -> Result<Option<Obstacle>> {
    let repo = keeper.repo;
    let is_missing = |commit| {
        anyhow::Ok(!repo.is_ancestor(commit, case.head)? && !repo.is_ancestor(commit, keeper.tip)?)
    };
    // A pushed copy that has only diverged is what an amend or a rebase leaves behind.
    if let Some(pushed) = repo.tip(&format!("refs/remotes/origin/{branch}"))?
        && is_missing(pushed)?
        && (case.change.commits.is_empty() || repo.is_ancestor(case.head, pushed)?)
    {
        return Ok(Some(Obstacle::Elsewhere(format!("origin/{branch}"))));
    }
    let own = format!("{}/WORK_TREE", case.harness.id);
    let mut detached = keeper.work_trees.iter().filter(|it| it.branch.is_none());
    if let Some(tree) = detached.find(|it| it.path.ends_with(&own) && it.path.exists())
        && let Some(commit) = Repo::open(&tree.path)?.resolve("HEAD")?
        && is_missing(commit)?
    {
        return Ok(Some(Obstacle::Elsewhere(format!("The detached {own}"))));
    }
    Ok(None)
}

/// What lies uncommitted in the branch's work tree, and so would not land.
fn uncommitted(keeper: &Gatekeeper<'_>, branch: &str, id: &str) -> Result<Option<Obstacle>> {
    if keeper.repo.is_rebasing(branch, &keeper.work_trees)? {
        return Ok(Some(Obstacle::Rebasing));
    }
    let Some(tree) = keeper.work_tree_of(branch).filter(|it| it.path.exists()) else {
        return Ok(None);
    };
    let layout = &keeper.policy.harness;
    let mut paths = tree.uncommitted()?;
    // The harness's home holds every subagent's folder, and the harness itself.
    if keeper.home() == Some(&tree.path) {
        paths.retain(|path| {
            !layout.owns(path) && !path.starts_with(&format!("{}/", layout.subagents))
        });
    } else if let Some(folder) = layout.folder(id) {
        paths.retain(|path| !path.starts_with(&format!("{folder}/")));
    }
    Ok((!paths.is_empty()).then_some(Obstacle::Uncommitted(paths)))
}
