//! New objects that wait in memory until git or a ref needs them, since one pack costs far less
//! than hundreds of files.

use std::io::Write;

use anyhow::{Context, Result};
use gix::objs::Kind;
use gix::odb::memory::Storage;
use gix::odb::pack::data::{Version, entry::Header, header};
use gix::zlib::{Compression, stream::deflate};

use super::Repo;

/// Where git itself starts to keep a fetch as a pack.
const FEWEST_PACKED: usize = 100;

impl Repo {
    /// The same repository. What is written to it is stored when git next runs or a ref moves.
    pub fn buffered(&self) -> Self {
        let mut repo = Self::new(self.gix.clone().with_object_memory());
        repo.git_env = self.git_env.clone();
        repo
    }

    pub fn flush(&self) -> Result<()> {
        let objects = self.gix.objects.reset_object_memory().unwrap_or_default();
        let stored = match objects.len() {
            ..FEWEST_PACKED => write_all(&*self.gix.objects, &objects),
            _ => self.store_packed(&objects),
        };
        if stored.is_err() {
            // Later objects will refer to these, so they wait for the next try.
            write_all(&self.gix.objects, &objects)?;
        }
        stored.context("cannot store the new commits")
    }

    fn store_packed(&self, objects: &Storage) -> Result<()> {
        let mut pack = header::encode(Version::V2, objects.len().try_into()?).to_vec();
        for (kind, bytes) in objects.values() {
            let header = match kind {
                Kind::Tree => Header::Tree,
                Kind::Blob => Header::Blob,
                Kind::Commit => Header::Commit,
                Kind::Tag => Header::Tag,
            };
            header.write_to(bytes.len() as u64, &mut pack)?;
            let mut deflated = deflate::Write::new(&mut pack, Compression::BEST_SPEED);
            deflated.write_all(bytes)?;
            deflated.flush()?;
        }
        let mut checksum = gix::hash::hasher(self.gix.object_hash());
        checksum.update(&pack);
        pack.extend(checksum.try_finalize()?.as_bytes());
        self.git("index-pack")
            .arg("--stdin")
            .stdin(pack)
            .run()
            .map(drop)
    }
}

fn write_all(store: &impl gix::objs::Write, objects: &Storage) -> Result<()> {
    for (id, (kind, bytes)) in objects.iter() {
        store.write_buf_with_known_id(*kind, bytes, *id)?;
    }
    Ok(())
}
