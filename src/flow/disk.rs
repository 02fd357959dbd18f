//! The contract's checks against real folders, and taking a snapshot of one.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use crate::contract::validation::{Disk, Mismatches};
use crate::contract::{self, MAX_FILE_BYTES, MAX_INPUT_BYTES, ManifestEntry, Snapshot, UNKNOWN};
use crate::parallel::Load;
use crate::repo::head_of;

/// A record or envelope from a file, a link or a pipe, or standard input for `-`.
/// It stops one byte past the limit, which is enough for the parser to refuse it.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut take = |input: &mut dyn Read| {
        input
            .take(MAX_INPUT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    };
    let read = if path == "-" {
        take(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| take(&mut file))
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub struct Roots {
    pub source: Option<PathBuf>,
    pub artifacts: Option<PathBuf>,
}

impl Disk for Roots {
    fn source(&self, base_commit: &str, snapshot: &Snapshot) -> Mismatches {
        inspect(self.source.as_deref(), |root| {
            let at_head = check_head(root, base_commit, snapshot).err();
            at_head
                .into_iter()
                .chain(compare(root, snapshot.files()))
                .collect()
        })
    }

    fn artifacts_present(&self, paths: &[String]) -> Mismatches {
        inspect(self.artifacts.as_deref(), |root| {
            let missing = |path: &String| regular_file(root, path).context(path.clone()).err();
            paths.iter().filter_map(missing).collect()
        })
    }

    fn artifacts_match(&self, manifests: &[&[ManifestEntry]]) -> Mismatches {
        inspect(self.artifacts.as_deref(), |root| {
            manifests
                .iter()
                .flat_map(|files| compare(root, files))
                .collect()
        })
    }
}

/// The commit at `HEAD` of the repository that holds `root`, and a snapshot of `paths` below it.
pub fn capture(root: &Path, paths: &[String]) -> Result<(String, Snapshot)> {
    check_root(root).with_context(|| root.display().to_string())?;
    let listed = |path: &String| {
        // The name is judged first, so that a private file is never opened.
        contract::check_file(path, 0)?;
        let bytes = regular_file(root, path).context(path.clone())?.len();
        Ok(ManifestEntry {
            path: path.clone(),
            sha256: "0".repeat(64),
            bytes,
        })
    };
    let mut files = paths.iter().map(listed).collect::<Result<Vec<_>>>()?;
    // Limits are checked before any file is read.
    Snapshot::capture(UNKNOWN, files.clone())?;
    let hashes = hash_all(root, &files);
    for (file, sha256) in files.iter_mut().zip(hashes) {
        file.sha256 = sha256.context(file.path.clone())?;
    }
    let commit = head_text(root)?;
    let snapshot = Snapshot::capture(&commit, files)?;
    Ok((commit, snapshot))
}

fn inspect(root: Option<&Path>, look: impl FnOnce(&Path) -> Vec<anyhow::Error>) -> Mismatches {
    let root = root?;
    let errors = check_root(root).map_or_else(|error| vec![error], |()| look(root));
    let describe = |error| format!("in {}: {error:#}", root.display());
    Some(errors.into_iter().map(describe).collect())
}

fn check_root(root: &Path) -> Result<()> {
    ensure!(
        root.is_dir(),
        "there is no such folder; give one that exists"
    );
    Ok(())
}

fn head_text(root: &Path) -> Result<String> {
    let head = head_of(root).context("cannot read git's HEAD")?;
    Ok(head.map_or_else(|| UNKNOWN.to_owned(), |id| id.to_string()))
}

fn check_head(root: &Path, base_commit: &str, snapshot: &Snapshot) -> Result<()> {
    ensure!(
        *snapshot != Snapshot::NotCreated,
        "there is no snapshot to compare; leave out --source-root"
    );
    let head = head_text(root)?;
    ensure!(
        head == base_commit,
        "HEAD is {head} and base_commit is {base_commit}; check out that commit, or review again"
    );
    Ok(())
}

fn compare(root: &Path, files: &[ManifestEntry]) -> Vec<anyhow::Error> {
    let mismatch = |(file, sha256): (&ManifestEntry, Result<String>)| {
        let compared = sha256.and_then(|sha256| check_same(sha256 == file.sha256));
        compared.context(file.path.clone()).err()
    };
    let hashes = hash_all(root, files);
    files.iter().zip(hashes).filter_map(mismatch).collect()
}

fn check_same(is_same: bool) -> Result<()> {
    ensure!(is_same, "it has changed; restore it, or review again");
    Ok(())
}

/// The SHA-256 of each file, provided that it has its listed size and is no other entry's twin.
fn hash_all(root: &Path, files: &[ManifestEntry]) -> Vec<Result<String>> {
    let total = files.iter().map(|file| file.bytes).sum::<u64>();
    let mut seen = HashMap::new();
    let hashed = Load::Bytes(total).map(files, |file| hash(root, file));
    let distinct = |(file, hashed): (&ManifestEntry, Result<(Metadata, String)>)| {
        let (metadata, sha256) = hashed?;
        match identity(&metadata).and_then(|identity| seen.insert(identity, file.path.clone())) {
            Some(twin) => bail!("it is the same file as {twin}; list it once, or make it a copy"),
            None => Ok(sha256),
        }
    };
    files.iter().zip(hashed).map(distinct).collect()
}

fn hash(root: &Path, entry: &ManifestEntry) -> Result<(Metadata, String)> {
    let metadata = regular_file(root, &entry.path)?;
    check_same(metadata.len() == entry.bytes)?;
    let mut file = File::open(root.join(&entry.path))?.take(MAX_FILE_BYTES + 1);
    let mut hasher = Hasher(Sha256::new());
    io::copy(
        &mut io::BufReader::with_capacity(64 << 10, &mut file),
        &mut hasher,
    )?;
    Ok((metadata, hex::encode(hasher.0.finalize())))
}

struct Hasher(Sha256);

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file with no symbolic link in its path below `root`.
fn regular_file(root: &Path, path: &str) -> Result<Metadata> {
    let mut here = root.to_owned();
    let mut found = None;
    for part in path.split('/') {
        here.push(part);
        let metadata = fs::symlink_metadata(&here).map_err(|error| {
            anyhow::anyhow!("{}; check the root, or put the file there", error.kind())
        })?;
        ensure!(
            !metadata.is_symlink(),
            "{part} is a symbolic link; use the real path"
        );
        found = Some(metadata);
    }
    let file = found.filter(Metadata::is_file);
    file.context("it is not a regular file; list files one by one")
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.dev(), metadata.ino()))
}

/// Stable Rust does not give a file's index here, so hard links go unseen.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}
