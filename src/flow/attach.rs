//! Adding evidence to a change's ref.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::check::Case;
use super::disk::read_input;
use super::gather::read_if_there;
use super::signing::Signer;
use crate::contract::Record;
use crate::digest::sha256;
use crate::gate::{self, Item, ItemKind, MAX_ITEM_BYTES, Origin};
use crate::mask;
use crate::repo::{Repo, evidence};

/// A file as evidence, with the signature beside it in `FILE.sig`, if there is one.
pub fn item_from_file(path: &Path) -> Result<Item> {
    let bytes = read_input(path)?;
    let is_markdown = path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("md"));
    let (kind, origin) = match is_markdown {
        true => (ItemKind::Result, Origin::Author),
        false => (gate::kind_of(&bytes), Origin::Attached),
    };
    let mut item = Item::new(path.display().to_string(), kind, origin, bytes);
    let signature = read_if_there(&path.with_added_extension("sig"))?;
    item.signatures
        .extend(signature.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    Ok(item)
}

/// Writes `STEM.json`, and its signature beside it, for `item_from_file` to read elsewhere.
pub fn write_to_folder(folder: &Path, stem: &str, item: &Item) -> Result<PathBuf> {
    let path = folder.join(format!("{stem}.json"));
    let write = || {
        std::fs::create_dir_all(folder)?;
        if let Some(signature) = item.signatures.first() {
            std::fs::write(path.with_added_extension("sig"), signature)?;
        }
        std::fs::write(&path, &item.bytes)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Makes an item fit to be stored where every reader of the repository can see it, then signs it.
pub fn seal(item: Item, signer: Option<&Signer>) -> Result<Item> {
    ensure!(
        item.bytes.len() as u64 <= MAX_ITEM_BYTES,
        "{} is past the limit of 8 MiB",
        item.name
    );
    let mut item = match item.masked() {
        Cow::Borrowed(_) => item,
        Cow::Owned(bytes) => {
            ensure!(
                item.signatures.is_empty(),
                "{} holds something shaped like an access token, and masking it would break its signature: \
                 remove the token and sign again",
                item.name
            );
            Item::new(item.name, item.kind, item.origin, bytes)
        }
    };
    if let Some(signer) = signer {
        signer.sign(&mut item)?;
    }
    Ok(item)
}

/// The raw logs of a record, from under `root`, each checked against the hash that the record gives.
pub fn checked_logs(record: &Record, root: &Path) -> Result<Vec<Vec<u8>>> {
    let read = |artifact: &String| {
        let path = root.join(artifact);
        let log = std::fs::read(&path)
            .with_context(|| format!("cannot read the log {}", path.display()))?;
        let stated = record.extension.artifact_sha256.get(artifact);
        ensure!(
            stated.is_none_or(|stated| *stated == sha256(&log)),
            "{} is not the log that the record was made from: record again",
            path.display()
        );
        Ok(log)
    };
    record.artifacts.iter().map(read).collect()
}

/// Appends sealed items, and raw logs that the policy publishes. False if all was there already.
pub fn attach(repo: &Repo, case: &Case, items: &[Item], logs: &[Vec<u8>]) -> Result<bool> {
    let logs: Vec<_> = logs
        .iter()
        .map(|log| mask::bytes(log).into_owned())
        .collect();
    let added = evidence::append(repo, &case.evidence_key, case.head, items, &logs)?;
    if added && case.forge.is_none() {
        evidence::remember(
            repo,
            &case.evidence_key,
            &case.change.subject.content.exact,
            items,
        )?;
    }
    Ok(added)
}

/// Copies into the ref the gathered items that `wanted` picks: from a folder that is about to go,
/// a comment that could be deleted, or a job's files. False if there was nothing new.
pub fn keep(repo: &Repo, case: &Case, wanted: impl Fn(&Item) -> bool) -> Result<bool> {
    let is_own = |item: &&Item| !matches!(item.origin, Origin::Borrowed { .. });
    let items = case
        .evidence
        .items()
        .filter(is_own)
        .filter(|item| wanted(item));
    let sealed: Vec<Item> = items
        .map(|item| seal(item.clone(), None))
        .collect::<Result<_>>()?;
    evidence::append(repo, &case.evidence_key, case.head, &sealed, &[])
}
