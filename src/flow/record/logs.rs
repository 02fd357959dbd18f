//! Raw output, kept inside the git folder where nothing tracks or pushes it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::digest::sha256;
use crate::repo::Repo;
use crate::shell::MAX_LOG_BYTES;

/// SHA-256 by artifact path.
pub type Artifacts = BTreeMap<String, String>;

/// What every record's artifact paths are relative to.
pub fn root(repo: &Repo) -> Result<PathBuf> {
    let root = repo.private_dir().join("logs");
    let made = fs::create_dir_all(&root).and_then(|()| root.canonicalize());
    made.with_context(|| format!("cannot create {}", root.display()))
}

/// The folder of one run on one change.
pub struct Logs {
    path: PathBuf,
    pub folder: String,
}

pub struct Log {
    pub path: PathBuf,
    pub artifact: String,
}

impl Logs {
    pub fn create(repo: &Repo) -> Result<Self> {
        let root = root(repo)?;
        let time = Timestamp::now().strftime("%Y%m%d-%H%M%S-").to_string();
        let path = tempfile::TempDir::with_prefix_in(time, &root)
            .with_context(|| format!("cannot create a folder in {}", root.display()))?
            .keep();
        let folder = path.strip_prefix(&root)?.display().to_string();
        Ok(Self { path, folder })
    }

    /// A reviewer's name may hold anything, so the file's keeps only what is plain.
    pub fn log(&self, name: &str, number: usize, extension: &str) -> Log {
        let plain = name.chars().filter(char::is_ascii_alphanumeric).take(40);
        let file = format!("{}-{number}.{extension}", plain.collect::<String>());
        Log {
            path: self.path.join(&file),
            artifact: format!("{}/{file}", self.folder),
        }
    }
}

impl Log {
    /// Its bytes, entered in `artifacts`. A log that flooded is cut to the limit.
    pub fn keep(&self, artifacts: &mut Artifacts) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut read = || {
            let mut file = File::options().read(true).write(true).open(&self.path)?;
            if file.metadata()?.len() > MAX_LOG_BYTES {
                file.set_len(MAX_LOG_BYTES)?;
            }
            file.read_to_end(&mut bytes)
        };
        read().with_context(|| format!("cannot read {}", self.path.display()))?;
        artifacts.insert(self.artifact.clone(), sha256(&bytes));
        Ok(bytes)
    }
}
