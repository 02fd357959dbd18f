//! One piece of evidence, unread, with where it came from.

use std::borrow::Cow;

use crate::digest::sha256;
use crate::mask;

pub const RESULT_FILE: &str = "RESULT.md";
pub const MAX_ITEMS: usize = 10_000;
pub const MAX_FINDINGS: usize = 1_000_000;
pub const MAX_ITEM_BYTES: u64 = crate::contract::MAX_INPUT_BYTES as u64;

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

    /// An item that no file holds, called by its id.
    pub fn unnamed(kind: ItemKind, origin: Origin, bytes: Vec<u8>) -> Self {
        let mut item = Self::new("", kind, origin, bytes);
        item.name = match kind {
            ItemKind::Record => format!("record {}", item.short_id()),
            ItemKind::Ballot => format!("ballot {}", item.short_id()),
            ItemKind::Waiver => format!("waiver {}", item.short_id()),
            ItemKind::Result => RESULT_FILE.to_owned(),
        };
        item
    }

    /// The bytes, with whatever is shaped like an access token masked.
    pub fn masked(&self) -> Cow<'_, [u8]> {
        mask::bytes(&self.bytes)
    }

    pub fn short_id(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }

    /// Whether `reference`, of eight digits or more, is the start of its id.
    pub fn is_named_by(&self, reference: &str) -> bool {
        reference.len() >= 8 && self.id.starts_with(reference)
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

/// Of the same bytes from two places, the later variant is kept.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The evidence ref of another branch whose commits this change contains.
    Borrowed { branch: String },
    /// The subagent's folder or the pull request's description, or carried into the ref from there.
    Author,
    /// The evidence ref, or a file given to the command.
    Attached,
    /// A comment by someone with write access who is not the author.
    Comment { login: String },
}
