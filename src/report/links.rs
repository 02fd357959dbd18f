//! Where a report can point.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::contract::Place;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// The default links nothing.
#[derive(Debug, Clone, Default)]
pub struct Links {
    files: Option<Files>,
    /// The page that holds the whole review, such as the job summary.
    pub full_review: Option<String>,
}

#[derive(Debug, Clone)]
struct Files {
    /// Followed by `/COMMIT/PATH`.
    prefix: String,
    /// Asks for the source of a file that the forge would render, where line anchors do not work.
    unrendered: &'static str,
}

impl Links {
    /// `repository` is the address of its web page.
    pub fn github(repository: &str) -> Self {
        Self::on(repository, "blob", "?plain=1")
    }

    pub fn gitea(repository: &str) -> Self {
        Self::on(repository, "src/commit", "?display=source")
    }

    fn on(repository: &str, route: &str, unrendered: &'static str) -> Self {
        let prefix = format!("{}/{route}", repository.trim_end_matches('/'));
        Self {
            files: Some(Files { prefix, unrendered }),
            full_review: None,
        }
    }

    pub(super) fn are_on_a_forge(&self) -> bool {
        self.files.is_some()
    }

    /// `None` for a commit or a path that could lead out of the repository.
    pub(super) fn lines(&self, commit: &str, place: &Place) -> Option<String> {
        const RENDERED: [&str; 8] = ["md", "markdown", "mdx", "rst", "adoc", "csv", "tsv", "svg"];
        let Files { prefix, unrendered } = self.files.as_ref()?;
        let is_commit = (7..=64).contains(&commit.len()) && hex::decode(commit).is_ok();
        if !is_commit || !is_repository_path(&place.path) {
            return None;
        }
        let mut url = format!("{prefix}/{commit}/{}", encode_path(&place.path));
        if let Some((first, last)) = place.lines {
            let extension = place.path.rsplit('.').next().unwrap_or_default();
            if RENDERED.contains(&&*extension.to_ascii_lowercase()) {
                url.push_str(unrendered);
            }
            url.push_str(&format!("#L{first}"));
            if last > first {
                url.push_str(&format!("-L{last}"));
            }
        }
        Some(url)
    }
}

pub(super) fn encode_path(path: &str) -> String {
    utf8_percent_encode(&crate::mask::tokens(path), IN_PATH).to_string()
}

/// A finding outside the snapshot may name any path at all.
pub(super) fn is_repository_path(path: &str) -> bool {
    const LONGEST: usize = 4096;
    path.len() <= LONGEST && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
