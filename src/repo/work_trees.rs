//! The work trees of a repository.

use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::Repo;

#[derive(Debug, Clone)]
pub struct WorkTree {
    pub path: PathBuf,
    /// The branch checked out there.
    pub branch: Option<String>,
    pub locked: bool,
}

impl Repo {
    /// The main work tree, unless the repository is bare, then the linked ones.
    pub fn work_trees(&self) -> Result<Vec<WorkTree>> {
        if !self.common_dir().join("worktrees").exists() {
            let branch = self.current_branch()?;
            let only = self.work_dir().map(|path| WorkTree {
                path: path.to_owned(),
                branch,
                locked: false,
            });
            return Ok(only.into_iter().collect());
        }
        let listing = self
            .git("worktree")
            .args(["list", "--porcelain", "-z"])
            .run()?;
        Ok(listing.split_str("\0\0").filter_map(parse).collect())
    }
}

fn parse(entry: &[u8]) -> Option<WorkTree> {
    let field = |name: &str| {
        let mut fields = entry.split_str("\0");
        fields.find_map(|field| field.strip_prefix(name.as_bytes()))
    };
    field("bare").is_none().then_some(WorkTree {
        path: field("worktree ")?.to_path_lossy().into_owned(),
        branch: field("branch refs/heads/").map(|name| name.to_str_lossy().into_owned()),
        locked: field("locked").is_some(),
    })
}
