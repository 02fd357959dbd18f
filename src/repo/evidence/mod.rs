//! The evidence refs. Each is a line of commits whose one flat tree only ever gains entries, named
//! by their content, so that any two versions merge by union.

mod entry;
mod remote;

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub use remote::{fetch, push, push_archive};

use self::entry::Name;
use super::{Leaf, Repo};
use crate::digest::sha256;
use crate::gate::{Item, ItemKind, MAX_ITEM_BYTES, MAX_ITEMS, Origin};

pub const OPEN: &str = "refs/countersign/open/";
pub const ARCHIVE: &str = "refs/countersign/archive/";

const FORMAT_ENTRY: &str = "FORMAT-1";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// A ref is a file, and file names end at 255 bytes.
const LONGEST_COMPONENT: usize = 200;
/// Each lost race means that another writer got through, so this many can attach at one moment.
const ATTEMPTS: usize = 200;

type Entries = BTreeMap<BString, Leaf>;

/// The key for a fork's pull request, in place of a branch name. No branch can be called this.
pub fn fork_key(number: u64) -> String {
    format!(":{number}")
}

pub fn ref_name(branch: &str) -> String {
    format!("{OPEN}{}", component(branch))
}

/// What the names of a branch's archived refs begin with.
pub fn archive_prefix(branch: &str) -> String {
    format!("{ARCHIVE}{}/", component(branch))
}

fn component(branch: &str) -> String {
    let encoded = utf8_percent_encode(branch, ESCAPED).to_string();
    if encoded.len() <= LONGEST_COMPONENT {
        return encoded;
    }
    format!("{}+{}", &encoded[..LONGEST_COMPONENT / 2], sha256(branch))
}

/// An open evidence ref.
pub struct Open {
    pub branch: String,
    pub commit: ObjectId,
    /// The heads that the branch had when evidence was attached.
    pub heads: Vec<ObjectId>,
}

pub fn list(repo: &Repo) -> Result<Vec<Open>> {
    let refs = repo.refs(OPEN)?.into_iter();
    refs.map(|(name, commit)| open(repo, &name, commit))
        .collect()
}

/// What the open or archived ref with this full name is about. `None` for any other ref.
pub fn describe(repo: &Repo, full_name: &str, commit: ObjectId) -> Result<Option<Open>> {
    let archived = || Some(full_name.strip_prefix(ARCHIVE)?.split_once('/')?.0);
    let component = full_name.strip_prefix(OPEN).or_else(archived);
    component.map(|it| open(repo, it, commit)).transpose()
}

fn open(repo: &Repo, component: &str, commit: ObjectId) -> Result<Open> {
    Ok(Open {
        branch: percent_decode_str(component)
            .decode_utf8_lossy()
            .into_owned(),
        commit,
        heads: heads_at(repo, commit)?,
    })
}

/// The heads that one commit of an open or archived ref notes.
pub fn heads_at(repo: &Repo, commit: ObjectId) -> Result<Vec<ObjectId>> {
    let names = repo.entries(repo.tree_of(commit)?)?;
    let heads = names
        .iter()
        .filter_map(|(name, _)| match Name::parse(name.to_str().ok()?)? {
            Name::Head(head) => ObjectId::from_hex(head.as_bytes()).ok(),
            _ => None,
        });
    Ok(heads.collect())
}

fn entries(repo: &Repo, commit: Option<ObjectId>) -> Result<Entries> {
    let Some(commit) = commit else {
        return Ok(Entries::new());
    };
    let entries: Entries = repo.entries(repo.tree_of(commit)?)?.into_iter().collect();
    if let Some(newer) = entries
        .keys()
        .find(|name| name.starts_with(b"FORMAT-") && *name != FORMAT_ENTRY)
    {
        bail!("the evidence is in {newer}, which a newer Countersign wrote: upgrade this one");
    }
    Ok(entries)
}

/// The evidence attached to a branch.
pub fn read(repo: &Repo, branch: &str) -> Result<Vec<Item>> {
    let name = ref_name(branch);
    match repo.tip(&name)? {
        Some(commit) => read_at(repo, commit).with_context(|| format!("cannot read {name}")),
        None => Ok(Vec::new()),
    }
}

/// The evidence in one commit of an open or archived ref. Of RESULT.md, only the latest version.
pub fn read_at(repo: &Repo, commit: ObjectId) -> Result<Vec<Item>> {
    let entries = entries(repo, Some(commit))?;
    let latest_result = latest_result(&entries);
    let mut wanted = Vec::new();
    for (name, leaf) in entries.iter().filter(|(name, _)| *name != FORMAT_ENTRY) {
        match name.to_str().ok().and_then(Name::parse) {
            Some(Name::Head(_) | Name::Log(_)) => {}
            Some(Name::Result { version, .. }) if version < latest_result => {}
            Some(known) if leaf.is_file() => wanted.push((known, leaf.id)),
            _ => bail!(
                "it holds {name:?}, which is not evidence: restore the ref, or delete it and attach again"
            ),
        }
    }
    let count = wanted
        .iter()
        .filter(|(name, _)| name.holds().is_some())
        .count();
    ensure!(
        count <= MAX_ITEMS,
        "it holds {count} items, past the limit of {MAX_ITEMS} for one change"
    );
    repo.prefetch(wanted.iter().map(|(_, blob)| *blob))?;

    let mut signatures = BTreeMap::<&str, Vec<String>>::new();
    let mut items = Vec::new();
    for (name, blob) in wanted {
        ensure!(
            repo.size(blob)? <= MAX_ITEM_BYTES,
            "{name} is past the limit of 8 MiB"
        );
        let bytes = repo.bytes(blob)?;
        if let Name::Signature { of, .. } = name {
            signatures
                .entry(of)
                .or_default()
                .push(bytes.to_str_lossy().into_owned());
        } else if let Some((kind, origin)) = name.holds() {
            items.push(Item::unnamed(kind, origin, bytes));
        }
    }
    for item in &mut items {
        item.signatures = signatures
            .get(item.id.as_str())
            .cloned()
            .unwrap_or_default();
    }
    Ok(items)
}

fn latest_result(entries: &Entries) -> u32 {
    let versions = entries
        .keys()
        .filter_map(|name| match Name::parse(name.to_str().ok()?)? {
            Name::Result { version, .. } => Some(version),
            _ => None,
        });
    versions.max().unwrap_or(0)
}

/// Adds items, and raw logs, to a branch's ref. False if it had them all already.
pub fn append(
    repo: &Repo,
    branch: &str,
    head: ObjectId,
    items: &[Item],
    logs: &[Vec<u8>],
) -> Result<bool> {
    let mut added = Entries::new();
    let mut results = Vec::new();
    let store = |bytes: &[u8]| repo.write_blob(bytes).map(Leaf::file);
    for item in items {
        match Name::of(item) {
            Some(name) => drop(added.insert(name.to_string().into(), store(&item.bytes)?)),
            None => results.push((item.id.as_str(), store(&item.bytes)?)),
        }
        for signature in &item.signatures {
            let name = Name::Signature {
                of: &item.id,
                tag: &sha256(signature)[..16],
            }
            .to_string();
            added.insert(name.into(), store(signature.as_bytes())?);
        }
    }
    for log in logs {
        added.insert(Name::Log(&sha256(log)).to_string().into(), store(log)?);
    }
    let marker = store(b"")?;
    update(repo, &ref_name(branch), None, |entries| {
        let before = entries.len();
        let latest = latest_result(entries);
        let result = |id, version| BString::from(Name::Result { id, version }.to_string());
        if results
            .iter()
            .any(|(id, _)| !entries.contains_key(&result(*id, latest)))
        {
            entries.extend(
                results
                    .iter()
                    .map(|(id, leaf)| (result(*id, latest.saturating_add(1)), *leaf)),
            );
        }
        entries.extend(added.clone());
        if entries.len() > before {
            entries.insert(FORMAT_ENTRY.into(), marker);
            entries.insert(Name::Head(&head.to_string()).to_string().into(), marker);
        }
    })
}

/// Commits `edit` of a ref's entries, with `other` as a second parent, until no writer gets between.
fn update(
    repo: &Repo,
    name: &str,
    other: Option<ObjectId>,
    edit: impl Fn(&mut Entries),
) -> Result<bool> {
    for _ in 0..ATTEMPTS {
        let old = repo.tip(name)?;
        let before = entries(repo, old)?;
        let mut after = before.clone();
        edit(&mut after);
        if after == before && other.is_none() {
            return Ok(false);
        }
        let parents: Vec<_> = old.into_iter().chain(other).collect();
        if repo.swap_ref(name, old, Some(commit(repo, &after, &parents)?))? {
            return Ok(true);
        }
    }
    bail!("{name} keeps changing: try again")
}

fn commit(repo: &Repo, entries: &Entries, parents: &[ObjectId]) -> Result<ObjectId> {
    let edits = entries
        .iter()
        .map(|(name, leaf)| (name.as_bstr(), Some(*leaf)));
    let tree = repo.edit_tree(repo.empty_tree(), edits)?;
    // Two lines that began alike in one second would share a commit, and be archived as one.
    let message = format!("Attach evidence\n\n{}\n", jiff::Timestamp::now());
    repo.commit(tree, parents, &message)
}

/// A ref that a landing or a closed pull request has put away.
pub struct Archived {
    pub name: String,
    pub commit: ObjectId,
}

/// Puts a branch's evidence away, so that a later branch of that name starts clean.
pub fn archive(repo: &Repo, branch: &str) -> Result<Option<Archived>> {
    forget(repo, branch)?;
    let open = ref_name(branch);
    while let Some(commit) = repo.tip(&open)? {
        let name = format!("{}{}", archive_prefix(branch), commit.to_hex_with_len(12));
        repo.swap_ref(&name, repo.tip(&name)?, Some(commit))?;
        if repo.swap_ref(&open, Some(commit), None)? {
            return Ok(Some(Archived { name, commit }));
        }
    }
    Ok(None)
}

/// Whether evidence that was attached at this head has been put away.
pub fn was_archived(repo: &Repo, branch: &str, head: ObjectId) -> Result<bool> {
    for (_, commit) in repo.refs(&archive_prefix(branch))? {
        if open(repo, &component(branch), commit)?
            .heads
            .contains(&head)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn ledger(repo: &Repo, branch: &str) -> PathBuf {
    repo.private_dir().join("attached").join(component(branch))
}

/// Notes outside the ref what this clone attached for some content, so that its loss shows.
pub fn remember(repo: &Repo, branch: &str, content: &str, items: &[Item]) -> Result<()> {
    let kept = items.iter().filter(|item| {
        item.origin == Origin::Attached && matches!(item.kind, ItemKind::Record | ItemKind::Ballot)
    });
    let lines: String = kept
        .map(|item| format!("{content} {}\n", item.short_id()))
        .collect();
    let path = ledger(repo, branch);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    let mut file = fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)?;
    Ok(file.write_all(lines.as_bytes())?)
}

pub fn remembered(repo: &Repo, branch: &str, content: &str) -> Result<Vec<String>> {
    let text = match fs::read_to_string(ledger(repo, branch)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text?,
    };
    let ids = text.lines().filter_map(|line| line.strip_prefix(content));
    Ok(ids.map(|id| id.trim().to_owned()).collect())
}

fn forget(repo: &Repo, branch: &str) -> Result<()> {
    match fs::remove_file(ledger(repo, branch)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
