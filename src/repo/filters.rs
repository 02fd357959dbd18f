//! Between a file as git stores it and as a work tree shows it: line endings, encodings and drivers.

use std::collections::BTreeSet;
use std::io::Read;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::{self, BStr, BString, ByteSlice};
use gix::filter::Pipeline;
use gix::filter::plumbing::driver::apply::Delay;
use gix::filter::plumbing::pipeline::convert::to_worktree::{Options, UnknownEncoding};
use gix::index::State;
use gix::index::entry::{Flags, Mode, Stat};
use gix::worktree::stack::state::attributes::Source;

use super::{Leaf, Repo};

const ATTRIBUTES_FILE: &str = ".gitattributes";

pub struct Filters<'r> {
    pipeline: Pipeline<'r>,
    known: State,
}

impl Repo {
    /// The filters for `paths`, by the attributes in `commit`.
    pub fn filters<'p>(
        &self,
        commit: ObjectId,
        paths: impl IntoIterator<Item = &'p BStr>,
    ) -> Result<Filters<'_>> {
        let known = self.with_attribute_files(commit, paths)?;
        let attributes = self
            .gix
            .attributes_only(&known, Source::IdMappingThenWorktree)?;
        let mut pipeline = Pipeline::new(&self.gix, attributes.detach())?;
        // `core.safecrlf` is for files that a person adds.
        pipeline.options_mut().crlf_roundtrip_check =
            gix::filter::plumbing::pipeline::CrlfRoundTripCheck::Skip;
        Ok(Filters { pipeline, known })
    }

    /// Whether `commit`, or the work tree, says how this file is to be merged.
    pub(super) fn has_merge_attribute(&self, commit: ObjectId, path: &BStr) -> Result<bool> {
        let known = self.with_attribute_files(commit, [path])?;
        let on_disk = self.work_dir().map(|_| Source::WorktreeThenIdMapping);
        for source in on_disk.into_iter().chain([Source::IdMapping]) {
            let mut attributes = self.gix.attributes_only(&known, source)?;
            let mut found = attributes.selected_attribute_matches(["merge"]);
            attributes
                .at_entry(path, None)?
                .matching_attributes(&mut found);
            if found
                .iter_selected()
                .any(|it| !it.assignment.state.is_unspecified())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An index of only these files of `commit`, and of the attribute files above them.
    fn with_attribute_files<'p>(
        &self,
        commit: ObjectId,
        paths: impl IntoIterator<Item = &'p BStr>,
    ) -> Result<State> {
        let mut wanted = BTreeSet::from([BString::from(ATTRIBUTES_FILE)]);
        for path in paths {
            let beside = |folder: &BStr| {
                BString::from(bstr::join(
                    "/",
                    [folder.as_bytes(), ATTRIBUTES_FILE.as_bytes()],
                ))
            };
            wanted.extend(folders_of(path).map(beside));
            wanted.insert(path.to_owned());
        }
        let (tree, mut known) = (self.tree_of(commit)?, State::new(self.gix.object_hash()));
        for path in &wanted {
            if let Some(Leaf { id, .. }) = self.leaf_in(tree, path)?.filter(|it| it.is_file()) {
                known.dangerously_push_entry(
                    Stat::default(),
                    id,
                    Flags::empty(),
                    Mode::FILE,
                    path.as_bstr(),
                );
            }
        }
        self.prefetch(known.entries().iter().map(|entry| entry.id))?;
        Ok(known)
    }
}

impl Filters<'_> {
    pub fn stored(&mut self, path: &BStr, shown: &[u8]) -> Result<Vec<u8>> {
        let converted = self
            .pipeline
            .convert_to_git(shown, &path.to_path_lossy(), &self.known);
        read_all(path, converted)
    }

    pub fn shown(&mut self, path: &BStr, stored: &[u8]) -> Result<Vec<u8>> {
        let options = Options {
            can_delay: Delay::Forbid,
            unknown_encoding: UnknownEncoding::Fail,
        };
        read_all(
            path,
            self.pipeline.convert_to_worktree(stored, path, options),
        )
    }
}

fn read_all(path: &BStr, converted: gix::Result<impl Read>) -> Result<Vec<u8>> {
    let read = || -> Result<_> {
        let mut bytes = Vec::new();
        converted?.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot convert {path} as its attributes ask"))
}

/// `a` and `a/b` for `a/b/c`.
pub(super) fn folders_of(path: &BStr) -> impl DoubleEndedIterator<Item = &BStr> {
    let slashes = (0..path.len()).filter(|&at| path[at] == b'/');
    slashes.map(|at| &path[..at])
}
