//! Snapshots and manifests: which files a record saw, by size and hash.

use serde_json::json;

use super::json::{Node, excerpt};
use super::terms::{Read, UNKNOWN, hash, is_hex};
use super::{ManifestEntry, Snapshot};

pub const MAX_SNAPSHOT_FILES: usize = 256;
pub const MAX_FILE_BYTES: u64 = 8 << 20;
pub const MAX_SNAPSHOT_BYTES: u64 = 32 << 20;
const MAX_PATH_BYTES: usize = 4096;

const PRIVATE_ENDINGS: [&str; 4] = [".pem", ".key", ".p12", ".pfx"];
const PRIVATE_NAMES: [&str; 24] = [
    ".git",
    ".git-credentials",
    ".aws",
    ".azure",
    ".ssh",
    ".gnupg",
    ".netrc",
    ".npmrc",
    ".pypirc",
    "auth.json",
    "credential.json",
    "credentials",
    "credentials.json",
    "credentials.yml",
    "credentials.yaml",
    "secrets.json",
    "secrets.yml",
    "secrets.yaml",
    "private_key",
    "private-key",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];

/// Why some files cannot make a snapshot.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}; {remedy}")]
pub struct Unfit {
    problem: String,
    remedy: &'static str,
}

impl Unfit {
    fn unless(holds: bool, problem: impl FnOnce() -> String, remedy: &'static str) -> Fits {
        holds.then_some(()).ok_or_else(|| Self {
            problem: problem(),
            remedy,
        })
    }
}

type Fits = Result<(), Unfit>;

impl Snapshot {
    /// `files` may come in any order.
    pub fn capture(base_commit: &str, mut files: Vec<ManifestEntry>) -> Result<Self, Unfit> {
        check_commit(base_commit)?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.iter().try_for_each(check_entry)?;
        check_list(&files)?;
        Ok(Self::Captured {
            sha256: digest(base_commit, &files),
            files,
        })
    }
}

/// Whether a manifest may list a file with this path and size.
pub fn fits_snapshot(path: &str, bytes: u64) -> bool {
    check_file(path, bytes).is_ok()
}

/// The same, with the reason.
pub fn check_file(path: &str, bytes: u64) -> Result<(), Unfit> {
    let about = |problem: &'static str| move || format!("\"{}\" {problem}", excerpt(path));
    Unfit::unless(
        is_portable(path),
        about("is not a plain relative path"),
        "write at most 4096 bytes with `/` between parts, and no drive, `.`, `..` or control character",
    )?;
    Unfit::unless(
        !is_private(path),
        about("is a name that may hold secrets"),
        "leave the file out",
    )?;
    Unfit::unless(
        bytes <= MAX_FILE_BYTES,
        about("is larger than the limit of 8 MiB"),
        "leave the file out",
    )
}

pub fn is_artifact_path(path: &str) -> bool {
    has_plain_parts(path) && !path.contains([':', '#'])
}

fn has_plain_parts(path: &str) -> bool {
    !path.contains(|character| character == '\\' || character < ' ')
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

fn is_portable(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    path.len() <= MAX_PATH_BYTES && has_plain_parts(path) && !has_drive && !path.contains('\x7f')
}

fn is_private(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_private_part = |part: &str| {
        part.starts_with(".env")
            || PRIVATE_ENDINGS.iter().any(|ending| part.ends_with(ending))
            || PRIVATE_NAMES.contains(&part)
    };
    let mut pairs = path.split('/').zip(path.split('/').skip(1));
    path.split('/').any(is_private_part)
        || pairs.any(|pair| pair == (".engineering-bible", "runtime"))
}

fn check_commit(commit: &str) -> Fits {
    Unfit::unless(
        commit == UNKNOWN || is_hex(commit, 40) || is_hex(commit, 64),
        || format!("\"{}\" is not a commit id", excerpt(commit)),
        "write all its 40 or 64 hex digits in lowercase, or \"unknown\"",
    )
}

fn check_entry(entry: &ManifestEntry) -> Fits {
    check_file(&entry.path, entry.bytes)?;
    Unfit::unless(
        is_hex(&entry.sha256, 64),
        || format!("\"{}\" is not a SHA-256", excerpt(&entry.sha256)),
        "write 64 hex digits in lowercase",
    )
}

fn check_list(files: &[ManifestEntry]) -> Fits {
    Unfit::unless(
        (1..=MAX_SNAPSHOT_FILES).contains(&files.len()),
        || format!("{} files are listed", files.len()),
        "list 1 to 256, and split a larger change over several records",
    )?;
    Unfit::unless(
        files.iter().map(|file| file.bytes).sum::<u64>() <= MAX_SNAPSHOT_BYTES,
        || "the files add up to more than the limit of 32 MiB".to_owned(),
        "split them over several records",
    )?;
    files.array_windows().try_for_each(|[before, file]| {
        Unfit::unless(
            before.path < file.path,
            || format!("\"{}\" is repeated or out of order", excerpt(&file.path)),
            "list each path once, in code point order",
        )
    })
}

fn digest(base_commit: &str, files: &[ManifestEntry]) -> String {
    hash(&json!({"base_commit": base_commit, "files": files}))
}

fn at(node: Node<'_>, fits: Fits) -> Read<()> {
    fits.map_err(|unfit| node.fault(unfit.problem, unfit.remedy))
}

pub(super) fn read_snapshot(node: Node<'_>, base_commit: Node<'_>) -> Read<Snapshot> {
    let [state, sha256, files] = node.exactly(["state", "sha256", "files"])?;
    if state.is("not_created") {
        sha256.require(sha256.is(UNKNOWN), "\"unknown\", as nothing was captured")?;
        files.items_between(0, 0)?;
        return Ok(Snapshot::NotCreated);
    }
    state.require(state.is("captured"), "\"captured\" or \"not_created\"")?;
    let commit = base_commit.text()?;
    at(base_commit, check_commit(&commit))?;
    let files = read_manifest(files)?;
    let expected = digest(&commit, &files);
    if !sha256.is(&expected) {
        let problem = format!("base_commit and files hash to {expected}, not to this");
        return Err(sha256.fault(problem, "take it again with `countersign snapshot`"));
    }
    Ok(Snapshot::Captured {
        sha256: expected,
        files,
    })
}

pub(super) fn read_artifact_path(node: Node<'_>) -> Read<String> {
    let wanted = "a relative path with `/` between parts, and no `.`, `..`, `:` or `#`";
    node.string(wanted, is_artifact_path)
}

pub(super) fn read_artifact_manifest(node: Node<'_>) -> Read<Vec<ManifestEntry>> {
    let files = read_manifest(node)?;
    node.each(|item| read_artifact_path(item.object()?.get("path")?))?;
    Ok(files)
}

fn read_manifest(node: Node<'_>) -> Read<Vec<ManifestEntry>> {
    let files = node.each(|item| {
        let [path, sha256, bytes] = item.exactly(["path", "sha256", "bytes"])?;
        let entry = ManifestEntry {
            path: path.string("a path", |_| true)?,
            sha256: sha256.text()?,
            bytes: bytes.integer_up_to(MAX_FILE_BYTES)?,
        };
        at(item, check_entry(&entry)).map(|()| entry)
    })?;
    at(node, check_list(&files)).map(|()| files)
}
