//! One piece of evidence, unread, with where it came from.

use crate::digest::sha256;

#[derive(Debug, Clone)]
pub struct Item {
    /// SHA-256 of the bytes.
    pub id: String,
    /// What reports call it.
    pub name: String,
    pub kind: ItemKind,
    pub origin: Origin,
    pub bytes: Vec<u8>,
    /// Armoured SSH signatures over the bytes.
    pub signatures: Vec<String>,
}

impl Item {
    pub fn new(name: impl Into<String>, kind: ItemKind, origin: Origin, bytes: Vec<u8>) -> Self {
        Self {
            id: sha256(&bytes),
            name: name.into(),
            kind,
            origin,
            bytes,
            signatures: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ItemKind {
    Record,
    Ballot,
    Waiver,
    /// RESULT.md.
    Result,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The subagent's folder or the pull request's description, or carried into the ref from there.
    Author,
    /// The evidence ref, or a file given to the command.
    Attached,
    /// A comment by someone with write access who is not the author.
    Comment { login: String },
    /// The evidence ref of another branch whose commits this change contains.
    Borrowed { branch: String },
}
