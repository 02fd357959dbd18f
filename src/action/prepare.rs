//! A reviewer job's workspace. Only the default branch is checked out, so an agent finds no
//! instructions or settings from the change, and no credentials are left behind.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::flow::sync::{ORIGIN, git_env};
use crate::forge::Remote;
use crate::repo::{Git, Repo, evidence};

pub fn prepare(workspace: &Path, remote: &Remote) -> Result<()> {
    ensure!(
        !workspace.join(".git").exists(),
        "the workspace holds a repository already: remove the checkout step, since `prepare` takes its place"
    );
    Git::new(workspace, "init").arg("--quiet").run()?;
    Git::new(workspace, "remote")
        .args(["add", ORIGIN, &remote.git_url()])
        .run()?;
    let mut repo = Repo::open(workspace)?;
    repo.set_git_env(git_env(remote));
    repo.git("fetch")
        .args(["--quiet", "--no-tags", ORIGIN])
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
