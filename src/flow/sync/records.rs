//! Records that reviewer jobs hand over. They are attached, so that later runs see them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::cache::{self, ORIGIN};
use super::{Did, Look, Run};
use crate::flow::attach::seal;
use crate::forge::Outline;
use crate::gate::{Evidence, Item};
use crate::repo::evidence;

impl Run<'_> {
    pub(super) fn attach_given(&mut self, look: &Look) -> Result<()> {
        let mut by_branch = BTreeMap::<_, (Option<&Outline>, Vec<_>)>::new();
        for (index, item) in self.unattached.clone() {
            let placed = place(look, item, self.options.records_for);
            let sealed = placed.and_then(|place| Ok((place, seal(item.clone(), None)?)));
            if let Some(((key, pull), item)) =
                self.survive(sealed, || format!("attach {}", item.name))?
            {
                by_branch
                    .entry(key)
                    .or_insert((pull, Vec::new()))
                    .1
                    .push((index, item));
            }
        }
        for (key, (pull, numbered)) in by_branch {
            let (indices, items): (Vec<usize>, Vec<Item>) = numbered.into_iter().unzip();
            // A verdict without these records could be a pass that they would have stopped.
            let added = attach(look, &key, pull, &items)
                .with_context(|| format!("cannot attach the records of {key}"))?;
            for index in indices {
                self.unattached.remove(&index);
            }
            if let Some(pull) = pull.filter(|_| added) {
                self.did(&look.remote, pull, Did::AttachedRecords);
            }
        }
        Ok(())
    }
}

fn attach(look: &Look, key: &str, pull: Option<&Outline>, items: &[Item]) -> Result<bool> {
    let head = match pull {
        Some(pull) => cache::head_of(&look.repo, pull)?,
        None => look.repo.branch_tip(key)?.context("the branch is gone")?,
    };
    let added = evidence::append(&look.repo, key, head, items, &[])?;
    if added {
        evidence::push(&look.repo, ORIGIN, &[key]).map_err(cache::unsure)?;
    }
    Ok(added)
}

/// The evidence key for an item, and its pull request if it has one.
fn place<'a>(
    look: &'a Look,
    item: &Item,
    given: Option<u64>,
) -> Result<(String, Option<&'a Outline>)> {
    let open = &look.view.open;
    let given = open.iter().find(|pull| Some(pull.number) == given);
    let Some(branch) = branch_named_in(item) else {
        let pull = given.context("it names no branch, so name an open pull request for it")?;
        return Ok((cache::evidence_key(pull), Some(pull)));
    };
    let ours = open.iter().filter(|pull| !pull.from_fork);
    match given
        .into_iter()
        .chain(ours)
        .find(|pull| pull.branch == branch)
    {
        Some(pull) => Ok((cache::evidence_key(pull), Some(pull))),
        None => {
            let tip = look.repo.branch_tip(&branch)?;
            tip.with_context(|| format!("it is about {branch}, and there is no such branch"))?;
            Ok((branch, None))
        }
    }
}

fn branch_named_in(item: &Item) -> Option<String> {
    let read = Evidence::read(vec![item.clone()]).ok()?;
    let of_records = read
        .records
        .into_iter()
        .filter_map(|it| it.body.extension.subject);
    let of_ballots = read.ballots.into_iter().map(|it| it.body.subject);
    let of_waivers = read.waivers.into_iter().map(|it| it.body.subject);
    Some(
        of_records
            .chain(of_ballots)
            .chain(of_waivers)
            .next()?
            .branch,
    )
}
