//! The files through which a runner and its steps talk.

use std::env;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::flow::attach::item_from_file;
use crate::gate::Item;

pub struct Runner {
    outputs: Option<PathBuf>,
    summary: Option<PathBuf>,
}

impl Runner {
    pub fn from_env() -> Self {
        let path = |name| {
            env::var_os(name)
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        };
        Self {
            outputs: path("GITHUB_OUTPUT"),
            summary: path("GITHUB_STEP_SUMMARY"),
        }
    }

    /// Each value is a word or compact JSON, so none has a line break.
    pub fn set_outputs(&self, outputs: &[(&str, String)]) -> Result<()> {
        let lines = outputs
            .iter()
            .map(|(name, value)| format!("{name}={value}\n"));
        append(self.outputs.as_deref(), &lines.collect::<String>())
    }

    pub fn add_summary(&self, markdown: &str) -> Result<()> {
        append(self.summary.as_deref(), markdown)
    }
}

fn append(path: Option<&Path>, text: &str) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {}", path.display()))
}

/// The named files, and the `.json` files that lie directly in the named folders.
pub fn records<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<Vec<Item>> {
    let mut files = Vec::new();
    for path in paths {
        match fs::read_dir(path) {
            Err(error) if error.kind() == ErrorKind::NotADirectory => files.push(path.to_owned()),
            listing => {
                for entry in listing
                    .with_context(|| format!("cannot read the records in {}", path.display()))?
                {
                    let file = entry?.path();
                    if file
                        .extension()
                        .is_some_and(|it| it.eq_ignore_ascii_case("json"))
                    {
                        files.push(file);
                    }
                }
            }
        }
    }
    files.sort();
    files.iter().map(|file| item_from_file(file)).collect()
}
