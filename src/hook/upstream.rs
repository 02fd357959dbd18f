//! What has been fetched. What the forge has on the base branch is merged, and is not judged again.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::repo::{ObjectId, Repo};

pub struct Fetched {
    pub tip: ObjectId,
    pub branch: String,
    address: String,
}

/// The branches in FETCH_HEAD. `git pull ../clone agent/x` makes no ref for its own.
pub fn just_fetched(repo: &Repo) -> Vec<Fetched> {
    let bytes = std::fs::read(repo.git_dir().join("FETCH_HEAD")).unwrap_or_default();
    let fetched = |line: &str| {
        let (hex, what) = line.split_once('\t')?;
        let what = what.split_once("\tbranch '")?.1;
        let (branch, address) = what.split_once("' of ")?;
        Some(Fetched {
            tip: repo.known_commit(hex)?,
            branch: branch.to_owned(),
            address: address.to_owned(),
        })
    };
    let text = String::from_utf8_lossy(&bytes);
    text.lines().filter_map(fetched).collect()
}

/// The base's tips on the remotes that it comes from. Any other remote may be an agent's own clone.
pub fn tips(repo: &Repo, base: &str) -> Result<Vec<ObjectId>> {
    let tracked = repo.config(&format!("branch.{base}.remote"));
    let usual = ["origin", "upstream"].map(String::from);
    let exists = |name: &String| repo.config(&format!("remote.{name}.url")).is_some();
    let remotes: BTreeSet<_> = tracked.into_iter().chain(usual).filter(exists).collect();
    let mut tips = Vec::new();
    for remote in &remotes {
        tips.extend(repo.tip(&format!("refs/remotes/{remote}/{base}"))?);
    }
    // `git fetch origin main:main` moves `main` before `origin/main`.
    let mut newer = just_fetched(repo);
    newer.retain(|it| it.branch == base && !tips.contains(&it.tip));
    for remote in remotes.iter().filter(|_| !newer.is_empty()) {
        let address = repo.git("remote").args(["get-url", "--", remote]).text()?;
        let from_there = newer
            .iter()
            .filter(|it| place(&it.address) == place(&address));
        tips.extend(from_there.map(|it| it.tip));
    }
    Ok(tips)
}

/// An address without what FETCH_HEAD leaves out of it, and without its scheme.
fn place(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |it| it.1);
    let address = address.split_once('@').map_or(address, |it| it.1);
    address.trim_end_matches('/').trim_end_matches(".git")
}

#[cfg(test)]
mod tests {
    use super::place;

    #[test]
    fn an_address_is_recognised_as_fetch_head_writes_it() {
        for (configured, written) in [
            ("git@example.com:o/n.git", "example.com:o/n"),
            ("https://me:pw@example.com/o/n/", "https://example.com/o/n"),
            ("../origin.git", "../origin"),
        ] {
            assert_eq!(place(configured), place(written));
        }
        assert_ne!(place("../origin"), place("../origin-2"));
    }
}
