//! JSON values that remember where they stand in their file.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::text::BOM;

const MAX_DEPTH: usize = 64;

pub struct Node<'a> {
    /// The value as it is written.
    pub raw: &'a str,
    pub span: Range<usize>,
    pub inner: Inner<'a>,
}

pub enum Inner<'a> {
    Scalar,
    Array(Vec<Node<'a>>),
    /// In the file's order, repeated keys included.
    Object(Vec<(String, Node<'a>)>),
}

/// The error says what is wrong, and where.
pub fn parse(file: &[u8]) -> Result<Node<'_>, String> {
    let file = str::from_utf8(file).map_err(|error| format!("it is not UTF-8: {error}"))?;
    let root = serde_json::from_str(file.strip_prefix(BOM).unwrap_or(file));
    root.and_then(|root| Node::new(file, root, 0))
        .map_err(|error| error.to_string())
}

impl<'a> Node<'a> {
    fn new(file: &'a str, value: &'a RawValue, depth: usize) -> serde_json::Result<Self> {
        if depth > MAX_DEPTH {
            let problem = format!("it is nested more than {MAX_DEPTH} levels deep");
            return Err(serde::de::Error::custom(problem));
        }
        let raw = value.get();
        let child = |value| Self::new(file, value, depth + 1);
        let inner = if raw.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(raw)?;
            Inner::Array(items.into_iter().map(child).collect::<Result<_, _>>()?)
        } else if raw.starts_with('{') {
            let Members(members) = serde_json::from_str(raw)?;
            let member = |(key, value)| child(value).map(|node| (key, node));
            Inner::Object(members.into_iter().map(member).collect::<Result<_, _>>()?)
        } else {
            Inner::Scalar
        };
        let start = raw.as_ptr().addr() - file.as_ptr().addr();
        let span = start..start + raw.len();
        Ok(Self { raw, span, inner })
    }

    /// Every value of an object's `key`.
    pub fn all<'n>(&'n self, key: &'n str) -> impl Iterator<Item = &'n Node<'a>> {
        let members = match &self.inner {
            Inner::Object(members) => members.as_slice(),
            _ => &[],
        };
        let named = members.iter().filter(move |(name, _)| name == key);
        named.map(|(_, value)| value)
    }

    /// The last value of `key`, which is the one that most readers see.
    pub fn get<'n>(&'n self, key: &'n str) -> Option<&'n Node<'a>> {
        self.all(key).last()
    }

    /// A string decoded, or a number as it is spelt.
    pub fn text(&self) -> Option<String> {
        match self.raw.as_bytes().first()? {
            b'"' => serde_json::from_str(self.raw).ok(),
            b'-' | b'0'..=b'9' => Some(self.raw.to_owned()),
            _ => None,
        }
    }
}

struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
