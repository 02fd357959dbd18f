//! What `git merge` would make of two commits, without a work tree.

use std::collections::HashMap;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};

use super::{Git, Leaf, PathChange, Repo, far_apart, path_text};

const NO_REPLACE: &str = "GIT_NO_REPLACE_OBJECTS";

#[derive(Clone, PartialEq, Eq)]
pub struct Merged {
    /// A file with a conflict holds git's markers.
    pub tree: ObjectId,
    pub conflicts: Vec<String>,
}

type Joined = HashMap<BString, Vec<u8>>;

/// Git merges a larger file as a binary one, or is quicker at it.
const LARGEST_JOINED: usize = 1 << 20;

/// How a head stands to a base.
pub(super) enum Relation {
    /// The base has left alone all that the head changed since `merge_base`, but for some files
    /// that both have edited far apart. `joined` has each of those with both edits.
    Disjoint {
        merge_base: ObjectId,
        changes: Vec<PathChange>,
        joined: Joined,
    },
    /// Both sides touched something, so only git can say.
    Overlapping {
        merge_base: ObjectId,
        changes: Vec<PathChange>,
    },
    /// There is more than one merge base.
    CrissCross { merge_base: ObjectId },
}

impl Repo {
    pub fn merge(&self, base: ObjectId, head: ObjectId) -> Result<Merged> {
        let Relation::Disjoint {
            changes, joined, ..
        } = self.relate(base, head)?
        else {
            return self.merge_by_git(base, head);
        };
        let mut edits = Vec::new();
        for change in changes.iter().filter(|change| !change.is_folder()) {
            let mut after = change.after;
            if let Some((leaf, bytes)) = after.as_mut().zip(joined.get(&change.path)) {
                leaf.id = self.write_blob(bytes)?;
            }
            edits.push((change.path.as_bstr(), after));
        }
        Ok(Merged {
            tree: self.edit_tree(self.tree_of(base)?, edits)?,
            conflicts: Vec::new(),
        })
    }

    pub(super) fn relate(&self, base: ObjectId, head: ObjectId) -> Result<Relation> {
        let merge_base = match self.merge_bases(base, head)?[..] {
            [only] => only,
            [merge_base, ..] => return Ok(Relation::CrissCross { merge_base }),
            [] if self.common_dir().join("shallow").exists() => bail!(
                "this shallow clone does not reach the commit where the branch began: \
                 run `git fetch --unshallow`"
            ),
            [] => bail!("the branch shares no history with its base: rebase it onto the base"),
        };
        let start = self.tree_of(merge_base)?;
        let changes = self.diff_trees(start, self.tree_of(head)?)?;
        let joined = match self.tree_of(base)? == start {
            true => Some(Joined::new()),
            false => self.fit(base, &changes)?,
        };
        Ok(match joined {
            Some(joined) => Relation::Disjoint {
                merge_base,
                changes,
                joined,
            },
            None => Relation::Overlapping {
                merge_base,
                changes,
            },
        })
    }

    /// `Some` if `base` still has, at each changed path, what the change started from, or a file
    /// that can be joined with it. A folder that the change only edits may differ, but must still
    /// be there: git may see a rename otherwise.
    fn fit(&self, base: ObjectId, changes: &[PathChange]) -> Result<Option<Joined>> {
        let (tree, mut joined) = (self.tree_of(base)?, Joined::new());
        let listing =
            |id| -> Result<HashMap<BString, Leaf>> { Ok(self.entries(id)?.into_iter().collect()) };
        let mut differing = HashMap::from([(&b""[..], listing(tree)?)]);
        for change in changes {
            let (folder, name) = change
                .path
                .rsplit_once_str("/")
                .unwrap_or((b"", &change.path));
            let Some(entries) = differing.get(folder) else {
                continue;
            };
            let edits_folder =
                change.is_folder() && change.before.is_some() && change.after.is_some();
            match entries.get(name.as_bstr()).copied() {
                present if present == change.before => {}
                Some(present) if edits_folder && present.is_folder() => {
                    differing.insert(&change.path, listing(present.id)?);
                }
                present => match self.join_edits(base, change, present)? {
                    Some(bytes) => drop(joined.insert(change.path.clone(), bytes)),
                    None => return Ok(None),
                },
            }
        }
        Ok(Some(joined))
    }

    /// The file with `change` made to the version that is `present` in `base`.
    fn join_edits(
        &self,
        base: ObjectId,
        change: &PathChange,
        present: Option<Leaf>,
    ) -> Result<Option<Vec<u8>>> {
        let (Some(start), Some(ours), Some(theirs)) = (change.before, present, change.after) else {
            return Ok(None);
        };
        let is_plain = start.is_file() && start.kind == ours.kind && start.kind == theirs.kind;
        let is_configured =
            self.config("merge.default").is_some() || self.is_on("merge.renormalize", false);
        // A partial clone would fetch the three versions one at a time.
        if !is_plain
            || is_configured
            || self.promisor_remote().is_some()
            || self.has_merge_attribute(base, change.path.as_bstr())?
        {
            return Ok(None);
        }
        let [start, ours, theirs] = [
            self.bytes(start.id)?,
            self.bytes(ours.id)?,
            self.bytes(theirs.id)?,
        ];
        let is_small = [&start, &ours, &theirs]
            .iter()
            .all(|it| it.len() <= LARGEST_JOINED);
        Ok(is_small
            .then(|| far_apart::join(&start, &ours, &theirs))
            .flatten())
    }

    pub(super) fn merge_by_git(&self, base: ObjectId, head: ObjectId) -> Result<Merged> {
        if let Some((of, merged)) = &*self.last_merge.borrow()
            && *of == (base, head)
        {
            return Ok(merged.clone());
        }
        let merged = self.merge_tree(self.git("merge-tree"), base, head)?;
        self.last_merge
            .replace(Some(((base, head), merged.clone())));
        Ok(merged)
    }

    /// Whether git, which obeys replace refs, would come to something other than `merged`.
    pub fn merges_otherwise_when_replaced(
        &self,
        base: ObjectId,
        head: ObjectId,
        merged: &Merged,
    ) -> Result<bool> {
        if self.refs("refs/replace/")?.is_empty() || std::env::var_os(NO_REPLACE).is_some() {
            return Ok(false);
        }
        let replaced = self.merge_tree(self.git("merge-tree").without_env(NO_REPLACE), base, head);
        Ok(!replaced.is_ok_and(|replaced| replaced == *merged))
    }

    fn merge_tree(&self, mut git: Git, base: ObjectId, head: ObjectId) -> Result<Merged> {
        // Git takes attributes, and so merge drivers, from what is checked out.
        if self.work_dir().is_some() && self.resolve("HEAD")? != Some(base) {
            git = git.env("GIT_ATTR_SOURCE", base.to_string());
        }
        let output = git
            .args(["--write-tree", "--name-only", "--no-messages", "-z"])
            .args([base.to_string(), head.to_string()])
            .output()?;
        let mut fields = output
            .stdout
            .split_str("\0")
            .filter(|field| !field.is_empty());
        let tree = fields.next().and_then(|hex| ObjectId::from_hex(hex).ok());
        let mut conflicts: Vec<_> = fields.map(|path| path_text(path.as_bstr())).collect();
        match (tree, output.status.code()) {
            (Some(tree), Some(0)) => Ok(Merged { tree, conflicts }),
            (Some(tree), Some(1)) => {
                // Git names no file when it cannot tell where a renamed folder went.
                if conflicts.is_empty() {
                    conflicts.push("(a renamed folder)".into());
                }
                Ok(Merged { tree, conflicts })
            }
            _ => bail!(
                "`git merge-tree` failed (it needs git 2.38 or later): {}",
                output.stderr.trim().as_bstr()
            ),
        }
    }
}
