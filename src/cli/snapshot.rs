//! `countersign snapshot`.

use std::collections::BTreeSet;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::Exit;
use super::output::{self, Format};
use crate::contract::{Snapshot, Unfit};
use crate::flow::disk::capture;
use crate::report::defuse;

/// Print the `base_commit` and `snapshot` keys of a record, for some files as they are now
///
/// Exits 1 for files that a snapshot cannot hold: a private name, over 256 files, over 8 MiB each
/// or 32 MiB in all.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  countersign snapshot src/lib.rs src/main.rs
  git diff --name-only -z --diff-filter=d main | xargs -0 countersign snapshot")]
pub struct Args {
    /// The files, relative to the source root
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(long, value_name = "DIR", default_value = ".")]
    source_root: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Json)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let root = &args.source_root;
    let paths = args.files.iter().map(|file| manifest_path(root, file));
    let paths = Vec::from_iter(paths.collect::<Result<BTreeSet<_>>>()?);
    let (commit, snapshot) = match capture(root, &paths) {
        Err(error) if error.is::<Unfit>() => {
            output::error(&error);
            return Ok(Exit::Block);
        }
        captured => captured?,
    };
    match args.format {
        Format::Json => {
            output::print_json(&json!({"base_commit": commit, "snapshot": snapshot.to_json()}))
        }
        Format::Text => output::print(&text(&commit, &snapshot)),
    }?;
    Ok(Exit::Done)
}

/// A path as a manifest writes it, from one as a shell gives it.
fn manifest_path(root: &Path, file: &Path) -> Result<String> {
    let below_root = file.strip_prefix(path::absolute(root)?).unwrap_or(file);
    let parts = below_root
        .components()
        .filter(|part| *part != Component::CurDir);
    let parts: Option<Vec<_>> = parts.map(|part| part.as_os_str().to_str()).collect();
    let not_utf8 = || format!("the name {} is not UTF-8; rename the file", file.display());
    Ok(parts.with_context(not_utf8)?.join("/"))
}

fn text(commit: &str, snapshot: &Snapshot) -> String {
    let files = snapshot.files().iter().map(|file| {
        let path = defuse::terminal(&file.path);
        format!("{} {:>7} {path}\n", file.sha256, file.bytes)
    });
    format!("base_commit {commit}\n{}", files.collect::<String>())
}
