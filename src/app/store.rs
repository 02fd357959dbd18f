//! The repositories' caches, kept within a size by emptying those that were used longest ago.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result};

use super::metrics::{self, METRICS};
use super::{Repository, locked, loggable};
use crate::digest::sha256;
use crate::flow::sync::Cache;

/// Most of a cache's files are tiny, and each takes up a block.
const BLOCK: u64 = 4096;

#[derive(Clone, Copy)]
struct Usage {
    /// `None` for what an earlier process left.
    last: Option<Instant>,
    bytes: u64,
}

pub struct Store {
    root: PathBuf,
    most_bytes: u64,
    usage: Mutex<BTreeMap<PathBuf, Usage>>,
}

impl Store {
    pub fn open(dir: &Path, most_bytes: u64) -> Result<Self> {
        let root = dir.join("repositories");
        let usage = scan(&root).with_context(|| {
            format!(
                "cannot use {} as a cache: name another with --cache-dir",
                dir.display()
            )
        })?;
        Ok(Self {
            root,
            most_bytes,
            usage: Mutex::new(usage),
        })
    }

    pub fn with<T>(
        &self,
        repository: &Repository,
        work: impl FnOnce(&Cache) -> Result<T>,
    ) -> Result<T> {
        let dir = self.root.join(sha256(format!(
            "{} {}",
            repository.account, repository.name
        )));
        let result = Cache::open(&dir).and_then(|cache| work(&cache));
        let used = Usage {
            last: Some(Instant::now()),
            bytes: size(&dir),
        };
        let mut usage = locked(&self.usage);
        usage.insert(dir, used);
        self.trim(&mut usage);
        result
    }

    fn trim(&self, usage: &mut BTreeMap<PathBuf, Usage>) {
        let mut total: u64 = usage.values().map(|used| used.bytes).sum();
        if total > self.most_bytes {
            let mut oldest_first: Vec<_> = usage.clone().into_iter().collect();
            oldest_first.sort_by_key(|(_, used)| used.last);
            for (dir, used) in oldest_first {
                if total > self.most_bytes && evict(&dir) {
                    usage.remove(&dir);
                    total -= used.bytes;
                }
            }
        }
        metrics::set(&METRICS.cache_bytes, total);
    }
}

fn evict(dir: &Path) -> bool {
    Cache::evict(dir).unwrap_or_else(|error| {
        tracing::warn!(error = loggable(&error), "cannot empty a cache");
        false
    })
}

fn scan(root: &Path) -> std::io::Result<BTreeMap<PathBuf, Usage>> {
    let mut builder = DirBuilder::new();
    // It holds the code of private repositories.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(root)?;
    tempfile::tempfile_in(root)?;
    let left = |entry: fs::DirEntry| {
        let bytes = size(&entry.path());
        (entry.path(), Usage { last: None, bytes })
    };
    fs::read_dir(root)?.map(|entry| entry.map(left)).collect()
}

/// What vanishes while it is being measured counts for nothing.
fn size(dir: &Path) -> u64 {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let one = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => BLOCK + size(&entry.path()),
        found => found.map_or(0, |file| file.len().next_multiple_of(BLOCK)),
    };
    entries.map(one).sum()
}
