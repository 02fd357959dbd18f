//! A reviewer job's workspace. Only the default branch is checked out, so an agent finds no
//! instructions or settings from the change, and no credentials are left behind.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::flow::sync::{ORIGIN, git_env};
use crate::forge::Remote;
use crate::repo::{Git, Repo, evidence};

pub fn prepare(workspace: &Path, remote: &Remote) -> Result<()> {
    let is_checked_out = workspace.join(".git").exists();
    ensure!(
        !is_checked_out || is_fresh_checkout(workspace)?,
        "the workspace holds a repository already: remove the checkout step, or give it only `persist-credentials: false`"
    );
    Git::new(workspace, "init").arg("--quiet").run()?;
    let verb = if is_checked_out { "set-url" } else { "add" };
    Git::new(workspace, "remote")
        .args([verb, ORIGIN, &remote.git_url()])
        .run()?;
    let mut repo = Repo::open(workspace)?;
    repo.set_git_env(git_env(remote));
    repo.git("fetch")
        .args(is_checked_out.then_some("--unshallow"))
        .args(["--quiet", "--no-tags", ORIGIN])
        .arg(format!("+refs/heads/*:refs/remotes/{ORIGIN}/*"))
        .run()?;
    repo.git("remote")
        .args(["set-head", ORIGIN, "--auto"])
        .run()?;
    evidence::fetch(&repo, ORIGIN)?;
    let base = repo.base_branch(None)?;
    let start = format!("refs/remotes/{ORIGIN}/{base}");
    repo.git("checkout")
        .args(["--quiet", "-B", &base, &start])
        .run()
        .map(drop)
}

/// What the checkout that a local action needs leaves: shallow, untouched, and with no token in it.
fn is_fresh_checkout(workspace: &Path) -> Result<bool> {
    let tokens = Git::new(workspace, "config").args(["--get-regexp", r"\.extraheader$"]);
    let edits = Git::new(workspace, "status").arg("--porcelain");
    Ok(workspace.join(".git/shallow").exists()
        && tokens.output()?.stdout.is_empty()
        && edits.run()?.is_empty())
}
