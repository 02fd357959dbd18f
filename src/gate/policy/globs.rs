//! Path and branch patterns.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

/// Patterns from the root: `*` stays within a folder, `**` crosses folders, and a pattern that
/// names a folder takes all that is in it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
pub struct Globs(GlobSet);

impl Globs {
    pub fn matches(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|part| self.0.is_match(part))
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        let mut set = GlobSetBuilder::new();
        for written in &patterns {
            let pattern = written.trim().trim_start_matches("./").trim_matches('/');
            if pattern.is_empty() || pattern.starts_with('!') || pattern.contains('\\') {
                return Err(format!(
                    "{written:?} would match nothing: write a path with `/`, and no leading `!`"
                ));
            }
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            set.add(glob.map_err(|error| error.to_string())?);
        }
        set.build().map(Self).map_err(|error| error.to_string())
    }
}
