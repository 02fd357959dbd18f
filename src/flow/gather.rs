//! Collecting a change's evidence from the ref, the subagent's folder and the pull request.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use super::check::{Gatekeeper, Request};
use crate::files::is_absent;
use crate::gate::{self, Item, ItemKind, MAX_ITEM_BYTES, Origin, RESULT_FILE};
use crate::repo::{Comparison, ObjectId, evidence};

pub(super) struct Gathered {
    pub items: Vec<Item>,
    pub committed: Vec<String>,
    pub carries_gated_work: bool,
}

/// Takes the committed evidence out of `comparison`; all that stays there is code to review.
pub(super) fn evidence(
    keeper: &Gatekeeper<'_>,
    request: &mut Request,
    id: &str,
    comparison: &mut Comparison,
    commits: &[ObjectId],
) -> Result<Gathered> {
    let key = request.evidence_key();
    let mut items = std::mem::take(&mut request.extra);
    let (own, committed) = from_subagent(keeper, request, id, comparison)?;
    // The ref's RESULT.md is a copy, made for those who cannot see the folder.
    let has_own_result = own.iter().any(|item| item.kind == ItemKind::Result);
    let attached = evidence::read(keeper.repo, &key)?.into_iter();
    items.extend(attached.filter(|item| !(has_own_result && item.kind == ItemKind::Result)));
    items.extend(own);
    items.extend(request.forge.iter().flat_map(gate::records_in_text));

    let commits: HashSet<_> = commits.iter().collect();
    let fetched = fetched_within(keeper, &commits)?;
    let heads = keeper.gated_heads()?.iter().chain(&fetched);
    let carried: BTreeSet<&String> = heads
        .filter(|(branch, head)| *branch != key && commits.contains(head))
        .map(|(branch, _)| branch)
        .collect();
    for &branch in &carried {
        let records = evidence::read(keeper.repo, branch)?.into_iter();
        let lend = |item| Item {
            origin: Origin::Borrowed {
                branch: branch.clone(),
            },
            ..item
        };
        items.extend(
            records
                .filter(|item| item.kind == ItemKind::Record)
                .map(lend),
        );
    }
    Ok(Gathered {
        items,
        committed,
        carries_gated_work: !carried.is_empty(),
    })
}

/// The remotes' gated branches that end among `commits`, but for those that a forge has merged.
fn fetched_within(
    keeper: &Gatekeeper<'_>,
    commits: &HashSet<&ObjectId>,
) -> Result<Vec<(String, ObjectId)>> {
    let (repo, mut found) = (keeper.repo, Vec::new());
    for &(ref name, head) in keeper.remote_refs()? {
        if let Some((remote, branch)) = name.split_once('/')
            && commits.contains(&head)
            && keeper.gates_branch(branch)
        {
            let is_merged = match repo.tip(&format!("refs/remotes/{remote}/{}", keeper.base))? {
                Some(base) => repo.is_ancestor(head, base)?,
                None => false,
            };
            found.extend((!is_merged).then(|| (branch.to_owned(), head)));
        }
    }
    Ok(found)
}

/// What the subagent's folder holds, committed on the branch or lying in a work tree.
fn from_subagent(
    keeper: &Gatekeeper<'_>,
    request: &Request,
    id: &str,
    comparison: &mut Comparison,
) -> Result<(Vec<Item>, Vec<String>)> {
    let layout = &keeper.policy.harness;
    let folder = format!("{}/{id}/", layout.subagents);
    let kind =
        |name: &str| kind_by_name(name).filter(|_| layout.status_file.as_deref() != Some(name));
    let (mut items, mut committed) = (Vec::new(), Vec::new());
    for (path, change) in &comparison.files {
        let kind = path.strip_prefix(&folder).and_then(kind);
        if let Some((kind, leaf)) = kind.zip(change.after.filter(|leaf| leaf.is_file())) {
            anyhow::ensure!(
                keeper.repo.size(leaf.id)? <= MAX_ITEM_BYTES,
                "{path} is past the limit of 8 MiB"
            );
            items.push(Item::new(
                path,
                kind,
                Origin::Author,
                keeper.repo.bytes(leaf.id)?,
            ));
            committed.push(path.clone());
        }
    }
    comparison
        .files
        .retain(|path, _| committed.binary_search(path).is_err());

    for place in keeper.folders(&request.branch, id) {
        let listing = match fs::read_dir(&place) {
            Err(error) if is_absent(&error) => continue,
            listing => listing.with_context(|| format!("cannot read {}", place.display()))?,
        };
        for entry in listing {
            let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
            let name = name.to_string_lossy();
            if let Some(kind) = kind(&name).filter(|_| path.is_file()) {
                items.push(Item::new(
                    format!("{folder}{name}"),
                    kind,
                    Origin::Author,
                    read_bounded(&path)?,
                ));
            }
        }
    }
    Ok((items, committed))
}

fn kind_by_name(name: &str) -> Option<ItemKind> {
    if name.eq_ignore_ascii_case(RESULT_FILE) {
        return Some(ItemKind::Result);
    }
    let is_json = Path::new(name)
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("json"));
    (is_json && !name.contains('/')).then_some(ItemKind::Record)
}

/// A file's bytes, up to one past the limit: enough to refuse it without reading it all.
pub fn read_bounded(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_ITEM_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if is_absent(&error) => Ok(None),
        read => read
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}
