//! The names in an evidence ref's tree. `id` is always the SHA-256 of the entry's bytes.

use std::fmt;

use crate::gate::{Item, ItemKind, Origin};

#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    Record(&'a str),
    /// A record that the author supplied. It stays self-reported wherever it is carried.
    OwnRecord(&'a str),
    Ballot(&'a str),
    Waiver(&'a str),
    /// RESULT.md is rewritten as work goes on, so its versions are numbered.
    Result {
        id: &'a str,
        version: u32,
    },
    Signature {
        of: &'a str,
        tag: &'a str,
    },
    Log(&'a str),
    /// An empty file that notes a commit which the branch has had as its head.
    Head(&'a str),
}

impl<'a> Name<'a> {
    /// `None` for RESULT.md, whose name depends on the versions before it.
    pub fn of(item: &'a Item) -> Option<Self> {
        match item.kind {
            ItemKind::Record if item.origin == Origin::Author => Some(Self::OwnRecord(&item.id)),
            ItemKind::Record => Some(Self::Record(&item.id)),
            ItemKind::Ballot => Some(Self::Ballot(&item.id)),
            ItemKind::Waiver => Some(Self::Waiver(&item.id)),
            ItemKind::Result => None,
        }
    }

    pub fn parse(name: &'a str) -> Option<Self> {
        Some(match name.split('.').collect::<Vec<_>>()[..] {
            [id, "record", "json"] => Self::Record(id),
            [id, "own-record", "json"] => Self::OwnRecord(id),
            [id, "ballot", "json"] => Self::Ballot(id),
            [id, "waiver", "json"] => Self::Waiver(id),
            [id, version, "RESULT", "md"] => Self::Result {
                id,
                version: version.parse().ok()?,
            },
            [of, tag, "sig"] => Self::Signature { of, tag },
            [id, "log"] => Self::Log(id),
            [commit, "head"] => Self::Head(commit),
            _ => return None,
        })
    }

    /// The kind and origin of the item that the entry holds, if it holds one.
    pub fn holds(self) -> Option<(ItemKind, Origin)> {
        match self {
            Self::Record(_) => Some((ItemKind::Record, Origin::Attached)),
            Self::OwnRecord(_) => Some((ItemKind::Record, Origin::Author)),
            Self::Ballot(_) => Some((ItemKind::Ballot, Origin::Attached)),
            Self::Waiver(_) => Some((ItemKind::Waiver, Origin::Attached)),
            Self::Result { .. } => Some((ItemKind::Result, Origin::Author)),
            Self::Signature { .. } | Self::Log(_) | Self::Head(_) => None,
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record(id) => write!(f, "{id}.record.json"),
            Self::OwnRecord(id) => write!(f, "{id}.own-record.json"),
            Self::Ballot(id) => write!(f, "{id}.ballot.json"),
            Self::Waiver(id) => write!(f, "{id}.waiver.json"),
            Self::Result { id, version } => write!(f, "{id}.{version}.RESULT.md"),
            Self::Signature { of, tag } => write!(f, "{of}.{tag}.sig"),
            Self::Log(id) => write!(f, "{id}.log"),
            Self::Head(commit) => write!(f, "{commit}.head"),
        }
    }
}
