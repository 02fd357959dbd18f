//! The commit at `HEAD`, for a folder that may be in no repository at all.

use std::env;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use super::Git;

/// `None` with no repository or no commit yet. Only `folder` counts: `GIT_*` variables do not.
pub fn head_of(folder: &Path) -> Result<Option<ObjectId>> {
    let git_dir = match gix::discover::upwards(&folder.canonicalize()?) {
        Ok(found) => found.into_repository_and_work_tree_directories().0,
        Err(error) if error.is_not_found() => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let repo = gix::open::Options::isolated().open(&git_dir)?;
    if super::uses_reftable(&repo) {
        return head_by_git(&git_dir);
    }
    Ok(repo.head()?.id().map(gix::Id::detach))
}

fn head_by_git(git_dir: &Path) -> Result<Option<ObjectId>> {
    let names = env::vars_os().map(|(name, _)| name);
    let output = names
        .filter(|name| name.as_encoded_bytes().starts_with(b"GIT_"))
        .fold(Git::new(git_dir, "rev-parse"), Git::without_env)
        .env("GIT_DIR", git_dir)
        .args(["--verify", "--quiet", "HEAD"])
        .output()?;
    match output.status.code() {
        Some(0) => Ok(Some(ObjectId::from_hex(output.stdout.trim_ascii())?)),
        Some(1) => Ok(None),
        _ => anyhow::bail!("{}", String::from_utf8_lossy(output.stderr.trim_ascii())),
    }
}
