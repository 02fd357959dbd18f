//! Reading and writing blobs, trees and commits.

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::{BStr, BString};
use gix::diff::tree::recorder::Change;
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryKind;

use super::Repo;

/// What a tree holds under a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Leaf {
    pub kind: EntryKind,
    pub id: ObjectId,
}

impl Leaf {
    pub fn file(id: ObjectId) -> Self {
        Self {
            kind: EntryKind::Blob,
            id,
        }
    }

    /// A regular file: no link, folder or submodule.
    pub fn is_file(self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }

    pub fn is_folder(self) -> bool {
        self.kind == EntryKind::Tree
    }
}

/// A path that differs between two trees. A rename is a deletion and an addition.
#[derive(Debug, Clone)]
pub struct PathChange {
    pub path: BString,
    pub before: Option<Leaf>,
    pub after: Option<Leaf>,
}

impl PathChange {
    pub fn is_folder(&self) -> bool {
        self.before.or(self.after).is_some_and(Leaf::is_folder)
    }
}

impl From<Change> for PathChange {
    fn from(change: Change) -> Self {
        let leaf = |mode: gix::objs::tree::EntryMode, id| {
            Some(Leaf {
                kind: mode.kind(),
                id,
            })
        };
        let (path, before, after) = match change {
            Change::Addition {
                entry_mode,
                oid,
                path,
                ..
            } => (path, None, leaf(entry_mode, oid)),
            Change::Deletion {
                entry_mode,
                oid,
                path,
                ..
            } => (path, leaf(entry_mode, oid), None),
            Change::Modification {
                previous_entry_mode,
                previous_oid,
                entry_mode,
                oid,
                path,
            } => (
                path,
                leaf(previous_entry_mode, previous_oid),
                leaf(entry_mode, oid),
            ),
        };
        Self {
            path,
            before,
            after,
        }
    }
}

impl Repo {
    /// The bytes of any object. A partial clone fetches one that it lacks.
    pub fn bytes(&self, id: ObjectId) -> Result<Vec<u8>> {
        if let Some(object) = self.gix.try_find_object(id)? {
            return Ok(object.detach().data);
        }
        self.prefetch([id])?;
        Ok(self.gix.find_object(id)?.detach().data)
    }

    pub fn size(&self, id: ObjectId) -> Result<u64> {
        self.prefetch([id])?;
        Ok(self.gix.find_header(id)?.size())
    }

    /// In a partial clone, fetches those of these objects that it lacks, in one request.
    pub fn prefetch(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<()> {
        let Some(remote) = self.promisor.get_or_init(|| self.promisor_remote()) else {
            return Ok(());
        };
        let mut wanted = String::new();
        for id in ids {
            if !self.gix.has_object(id)? {
                wanted += &format!("{id}\n");
            }
        }
        if !wanted.is_empty() {
            self.git_with_config(&["fetch.negotiationAlgorithm=noop"], "fetch")
                .args([
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--recurse-submodules=no",
                ])
                .args([
                    "--no-auto-gc",
                    "--filter=blob:none",
                    "--stdin",
                    "--",
                    remote,
                ])
                .stdin(wanted)
                .run()
                .context("this partial clone cannot fetch the files that it lacks")?;
        }
        Ok(())
    }

    pub(super) fn promisor_remote(&self) -> Option<String> {
        let mut remotes = self
            .gix
            .remote_names()
            .into_iter()
            .map(|name| name.to_string());
        let promises = |name: &String| {
            let key = format!("remote.{name}.promisor");
            self.gix.config_snapshot().boolean(key.as_str()) == Some(true)
        };
        remotes
            .find(promises)
            .or_else(|| self.config("extensions.partialClone"))
    }

    pub fn tree_of(&self, commit: ObjectId) -> Result<ObjectId> {
        Ok(self.gix.find_commit(commit)?.tree_id()?.detach())
    }

    pub fn entries(&self, tree: ObjectId) -> Result<Vec<(BString, Leaf)>> {
        let bytes = self.bytes(tree)?;
        TreeRefIter::from_bytes(&bytes, self.gix.object_hash())
            .map(|entry| {
                let entry = entry?;
                let leaf = Leaf {
                    kind: entry.mode.kind(),
                    id: entry.oid.to_owned(),
                };
                Ok((entry.filename.to_owned(), leaf))
            })
            .collect()
    }

    /// What a commit holds at `path`.
    pub fn leaf(&self, commit: ObjectId, path: &str) -> Result<Option<Leaf>> {
        self.leaf_in(self.tree_of(commit)?, path)
    }

    pub fn leaf_in(&self, tree: ObjectId, path: impl AsRef<[u8]>) -> Result<Option<Leaf>> {
        let mut here = Leaf {
            kind: EntryKind::Tree,
            id: tree,
        };
        for name in path.as_ref().split(|&byte| byte == b'/') {
            if !here.is_folder() {
                return Ok(None);
            }
            let bytes = self.bytes(here.id)?;
            let mut entries = TreeRefIter::from_bytes(&bytes, self.gix.object_hash());
            let found = entries.find(|entry| entry.as_ref().map_or(true, |it| it.filename == name));
            let Some(entry) = found.transpose()? else {
                return Ok(None);
            };
            here = Leaf {
                kind: entry.mode.kind(),
                id: entry.oid.to_owned(),
            };
        }
        Ok(Some(here))
    }

    /// The bytes of the regular file at `path` in a commit.
    pub fn file(&self, commit: ObjectId, path: &str) -> Result<Option<Vec<u8>>> {
        let leaf = self.leaf(commit, path)?.filter(|leaf| leaf.is_file());
        leaf.map(|leaf| self.bytes(leaf.id)).transpose()
    }

    /// Every path that differs between two trees, folders too, each folder before what it holds.
    pub fn diff_trees(&self, before: ObjectId, after: ObjectId) -> Result<Vec<PathChange>> {
        let (before, after) = (self.bytes(before)?, self.bytes(after)?);
        let hash = self.gix.object_hash();
        let mut recorder = gix::diff::tree::Recorder::default();
        gix::diff::tree(
            TreeRefIter::from_bytes(&before, hash),
            TreeRefIter::from_bytes(&after, hash),
            gix::diff::tree::State::default(),
            &self.gix.objects,
            &mut recorder,
        )
        .context(
            "cannot compare trees; a treeless clone must be made with --filter=blob:none instead",
        )?;
        Ok(recorder.records.into_iter().map(Into::into).collect())
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<ObjectId> {
        Ok(self.gix.write_blob(bytes)?.detach())
    }

    /// The id that `write_blob` would give.
    pub fn blob_id(&self, bytes: &[u8]) -> Result<ObjectId> {
        Ok(gix::objs::compute_hash(
            self.gix.object_hash(),
            gix::objs::Kind::Blob,
            bytes,
        )?)
    }

    pub fn empty_tree(&self) -> ObjectId {
        self.gix.object_hash().empty_tree()
    }

    /// `tree` with each path set, or removed where there is no leaf.
    pub fn edit_tree<'a>(
        &self,
        tree: ObjectId,
        edits: impl IntoIterator<Item = (&'a BStr, Option<Leaf>)>,
    ) -> Result<ObjectId> {
        // Removals first, since a file may take a folder's place. The plumbing editor does not
        // look for the blobs, which a partial clone lacks.
        let mut edits: Vec<_> = edits.into_iter().collect();
        if edits.is_empty() {
            return Ok(tree);
        }
        edits.sort_by_key(|(_, leaf)| leaf.is_some());
        let mut editor = self.gix.edit_tree(tree)?.detach();
        for (path, leaf) in edits {
            let parts = path.split(|&byte| byte == b'/').map(BStr::new);
            match leaf {
                Some(leaf) => editor.upsert(parts, leaf.kind, leaf.id)?,
                None => editor.remove(parts)?,
            };
        }
        Ok(editor.write(|tree| self.gix.write_object(tree).map(gix::Id::detach))?)
    }

    /// A commit for a branch: signed if `commit.gpgSign` says so. No ref moves.
    pub fn commit_as_configured(
        &self,
        tree: ObjectId,
        parents: &[ObjectId],
        message: &str,
    ) -> Result<ObjectId> {
        if self.gix.config_snapshot().boolean("commit.gpgSign") != Some(true) {
            return self.commit(tree, parents, message);
        }
        let parents = parents.iter().flat_map(|id| ["-p".into(), id.to_string()]);
        let git = self.git("commit-tree").args(["-S", &tree.to_string()]);
        let signed = git.args(parents).stdin(message).text();
        let id = signed.context("cannot sign the commit, as `commit.gpgSign` asks")?;
        Ok(ObjectId::from_hex(id.as_bytes())?)
    }

    /// An unsigned commit by the user, or by Countersign where git knows no user. No ref moves.
    pub fn commit(&self, tree: ObjectId, parents: &[ObjectId], message: &str) -> Result<ObjectId> {
        let fallback = gix::actor::Signature {
            name: "Countersign".into(),
            email: "countersign@localhost".into(),
            time: gix::date::Time::now_utc(),
        };
        let known = |who: Option<Result<gix::actor::SignatureRef<'_>, _>>| -> Result<_> {
            match who {
                Some(who) => Ok(who?.to_owned()?),
                None => Ok(fallback.clone()),
            }
        };
        let commit = gix::objs::Commit {
            tree,
            parents: parents.into(),
            author: known(self.gix.author())?,
            committer: known(self.gix.committer())?,
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        Ok(self.gix.write_object(commit)?.detach())
    }
}
