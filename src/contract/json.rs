//! Strict JSON, read one level at a time, so that every value knows where it stands in the file.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::invalid::{Fault, Invalid};

/// The largest record or envelope, in bytes.
pub const MAX_INPUT_BYTES: usize = 8 << 20;

/// One JSON value with no repeated key at any depth.
pub(super) struct Document<'a> {
    text: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Invalid> {
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(Invalid::too_large());
        }
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        let text = str::from_utf8(bytes).map_err(|error| Invalid::not_utf8(bytes, &error))?;
        serde_json::from_str::<DistinctKeys>(text).map_err(|error| Invalid::not_json(&error))?;
        Ok(Self { text })
    }

    pub fn root(&self) -> Node<'a> {
        let whole = Node {
            raw: self.text,
            offset: 0,
        };
        whole.child(self.text.trim())
    }

    pub fn explain(&self, fault: Fault) -> Invalid {
        let path = self.path_to(fault.offset);
        Invalid::broken(self.text.as_bytes(), path, fault)
    }

    fn path_to(&self, offset: usize) -> String {
        let mut path = "$".to_owned();
        let mut node = self.root();
        while let Some((step, child)) = node.step_towards(offset) {
            path.push_str(&step);
            node = child;
        }
        path
    }
}

/// A value in a [`Document`], not yet decoded.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    raw: &'a str,
    offset: usize,
}

pub(super) type Members<'a> = Vec<(Cow<'a, str>, Node<'a>)>;

impl<'a> Node<'a> {
    pub fn fault(self, problem: impl Into<String>, remedy: impl Into<String>) -> Fault {
        Fault {
            offset: self.offset,
            problem: problem.into(),
            remedy: remedy.into(),
        }
    }

    /// The value exactly as it is written.
    pub fn raw(self) -> &'a str {
        self.raw
    }

    pub fn is_null(self) -> bool {
        self.raw == "null"
    }

    pub fn decode<T: Deserialize<'a>>(self) -> serde_json::Result<T> {
        serde_json::from_str(self.raw)
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.decode::<Str>().ok().map(|text| text.0)
    }

    /// A number written with no fraction or exponent. One beyond 64 bits is clamped.
    pub fn as_integer(self) -> Option<i64> {
        let (digits, clamp) = match self.raw.strip_prefix('-') {
            Some(digits) => (digits, i64::MIN),
            None => (self.raw, i64::MAX),
        };
        let whole = digits.bytes().all(|byte| byte.is_ascii_digit());
        whole.then(|| self.raw.parse().unwrap_or(clamp))
    }

    pub fn as_items(self) -> Option<Vec<Self>> {
        let items: Vec<&RawValue> = self.decode().ok()?;
        Some(items.into_iter().map(|raw| self.child(raw.get())).collect())
    }

    pub fn as_members(self) -> Option<Members<'a>> {
        let members = self.decode::<RawMembers>().ok()?.0.into_iter();
        Some(
            members
                .map(|(key, raw)| (key.0, self.child(raw.get())))
                .collect(),
        )
    }

    /// `raw` is a slice of this node's own text.
    fn child(self, raw: &'a str) -> Self {
        let offset = self.offset + (raw.as_ptr().addr() - self.raw.as_ptr().addr());
        Self { raw, offset }
    }

    fn step_towards(self, offset: usize) -> Option<(String, Self)> {
        let holds = |node: &Self| (node.offset..node.offset + node.raw.len()).contains(&offset);
        if let Some(items) = self.as_items() {
            let mut items = items.into_iter().enumerate();
            let (index, item) = items.find(|(_, item)| holds(item))?;
            return Some((format!("[{index}]"), item));
        }
        let mut members = self.as_members()?.into_iter();
        let (key, value) = members.find(|(_, value)| holds(value))?;
        Some((format!(".{}", excerpt(&key)), value))
    }
}

/// The start of some input, with control characters escaped, to quote in a message.
pub(super) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut shown = String::new();
    for (index, character) in text.chars().enumerate() {
        match character {
            _ if index == LONGEST => return shown + "…",
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

struct RawMembers<'a>(Vec<(Str<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for RawMembers<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for RawMembers<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Any value, kept nowhere. `serde_json::Value` would let the last of two equal keys win.
struct DistinctKeys;

impl<'de> Deserialize<'de> for DistinctKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for DistinctKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut seen = foldhash::HashSet::with_capacity_and_hasher(7, <_>::default());
        while let Some(key) = map.next_key::<Str>()? {
            if let Some(key) = seen.replace(key) {
                let key = excerpt(&key.0);
                return Err(de::Error::custom(format!("the key \"{key}\" is repeated")));
            }
            map.next_value::<Self>()?;
        }
        Ok(self)
    }
}
