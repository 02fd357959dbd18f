//! How a repository is set up, as far as a token can find out without changing anything.

use anyhow::Result;

use super::Failure;
use crate::gate::policy::MergeMethod;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Product {
    GitHub,
    Gitea,
}

#[derive(Debug, Clone)]
pub struct Inspection {
    pub product: Product,
    pub archived: bool,
    /// `None` when the token is not shown them.
    pub methods: Option<Vec<MergeMethod>>,
    pub lacks: Vec<Lack>,
    /// `None` when the forge has no such branch.
    pub protection: Option<Protection>,
}

/// Something that the token may not do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    Push,
    Status,
    Comment,
    /// Gitea hides some of an organisation's teams from it.
    Teams,
}

#[derive(Debug, Clone, Default)]
pub struct Protection {
    pub requires_us: bool,
    /// Whether a branch must be up to date to merge; `None` when the token is not shown that.
    pub strict: Option<bool>,
    pub queue: bool,
    pub refuses_commits: bool,
}

/// Judges the answer to a write that names nothing real. A forge checks access before it
/// finds that out, so only a 403 tells of the token.
pub(super) fn is_denied<T>(answer: Result<T>) -> Result<bool> {
    let Err(error) = answer else {
        return Ok(false);
    };
    match Failure::refusal(&error) {
        Some((403 | 423, _)) => Ok(true),
        Some((400 | 404 | 409 | 422, _)) => Ok(false),
        _ => Err(error),
    }
}

/// `None` for what the token may not see.
pub(super) fn visible<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if matches!(Failure::refusal(&error), Some((403 | 404, _))) => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn those<T>(candidates: impl IntoIterator<Item = (bool, T)>) -> Vec<T> {
    let chosen = candidates.into_iter().filter(|(is_chosen, _)| *is_chosen);
    chosen.map(|(_, one)| one).collect()
}
