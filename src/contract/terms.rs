//! The contract's small vocabulary (text, set, exactly, hash) as ways to read a value.

use std::borrow::Cow;

use foldhash::HashSet;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::invalid::Fault;
use super::json::{Members, Node, excerpt};
use crate::digest::sha256;

pub(super) type Read<T> = Result<T, Fault>;

/// What the format writes for a value that nobody knows.
pub const UNKNOWN: &str = "unknown";

fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&character)
}

/// Whether a string holds something other than whitespace.
pub fn is_text(value: &str) -> bool {
    !value.chars().all(is_space)
}

/// Trimmed and case-folded, as providers and models are compared.
pub fn fold(value: &str) -> String {
    caseless::default_case_fold_str(value.trim_matches(is_space))
}

pub fn is_unknown(value: &str) -> bool {
    fold(value) == UNKNOWN
}

/// serde_json's compact form is the canonical one: its maps are sorted and its escapes minimal.
pub(super) fn hash(value: &Value) -> String {
    sha256(value.to_string())
}

pub(super) fn is_hex(value: &str, digits: usize) -> bool {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    value.len() == digits && value.bytes().all(is_digit)
}

impl<'a> Node<'a> {
    /// The fault of finding this value where `wanted` belongs.
    pub fn expected(self, wanted: &str) -> Fault {
        let found = match self.raw().as_bytes().first() {
            Some(b'{') if self.raw().contains('\n') => "an object".to_owned(),
            Some(b'[') if self.raw().contains('\n') => "an array".to_owned(),
            _ => excerpt(self.raw()),
        };
        self.fault(format!("found {found}"), format!("write {wanted}"))
    }

    pub fn require(self, holds: bool, wanted: &str) -> Read<()> {
        holds.then_some(()).ok_or_else(|| self.expected(wanted))
    }

    pub fn is(self, word: &str) -> bool {
        self.as_str().is_some_and(|value| value == word)
    }

    /// A string for which `holds` is true.
    pub fn string(self, wanted: &str, holds: impl FnOnce(&str) -> bool) -> Read<String> {
        let value = self.as_str().filter(|value| holds(value));
        value
            .map(Cow::into_owned)
            .ok_or_else(|| self.expected(wanted))
    }

    pub fn as_text(self) -> Option<String> {
        let value = self.as_str().filter(|value| is_text(value));
        value.map(Cow::into_owned)
    }

    pub fn text(self) -> Read<String> {
        self.string("a string that is not blank", is_text)
    }

    pub fn text_up_to(self, most: usize) -> Read<String> {
        let text = self.text()?;
        let fits = text.chars().count() <= most;
        self.require(fits, &format!("at most {most} characters"))
            .map(|()| text)
    }

    /// An array of distinct short texts.
    pub fn set(self, least: usize, most: usize) -> Read<Vec<String>> {
        let mut seen = Distinct::default();
        let items = self.items_between(least, most)?.into_iter();
        items
            .map(|item| seen.admit(item, item.text_up_to(2048)?))
            .collect()
    }

    /// One of the strings that name `T`'s variants.
    pub fn word<T: DeserializeOwned>(self, wanted: &str) -> Read<T> {
        // serde would also take `{"variant": null}`.
        let word = self.as_str().and_then(|_| self.decode().ok());
        word.ok_or_else(|| self.expected(wanted))
    }

    pub fn boolean(self) -> Read<bool> {
        self.decode().map_err(|_| self.expected("true or false"))
    }

    pub fn integer_up_to(self, most: u64) -> Read<u64> {
        let value = self.as_integer().and_then(|value| value.try_into().ok());
        let value = value.filter(|value| *value <= most);
        value.ok_or_else(|| self.expected(&format!("an integer from 0 to {most}")))
    }

    pub fn items(self) -> Read<Vec<Self>> {
        self.as_items().ok_or_else(|| self.expected("an array"))
    }

    pub fn items_between(self, least: usize, most: usize) -> Read<Vec<Self>> {
        let items = self.items()?;
        if (least..=most).contains(&items.len()) {
            return Ok(items);
        }
        let remedy = if least == most {
            format!("list exactly {most}")
        } else {
            format!("list {least} to {most}")
        };
        Err(self.fault(format!("the array's length is {}", items.len()), remedy))
    }

    pub fn each<T>(self, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>> {
        self.items()?.into_iter().map(read).collect()
    }

    pub fn object(self) -> Read<Object<'a>> {
        let members = self
            .as_members()
            .ok_or_else(|| self.expected("an object"))?;
        Ok(Object {
            node: self,
            members,
        })
    }

    /// The values of an object that has these keys and no others.
    pub fn exactly<const N: usize>(self, keys: [&str; N]) -> Read<[Self; N]> {
        let object = self.object()?;
        object.refuse_keys_but(&keys)?;
        let mut values = [self; N];
        for (value, key) in values.iter_mut().zip(keys) {
            *value = object.get(key)?;
        }
        Ok(values)
    }
}

pub(super) struct Object<'a> {
    pub node: Node<'a>,
    members: Members<'a>,
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Read<Node<'a>> {
        let missing = || format!("the key \"{key}\" is missing");
        self.find(key)
            .ok_or_else(|| self.node.fault(missing(), "add it"))
    }

    /// A value that is there and not null.
    pub fn optional(&self, key: &str) -> Option<Node<'a>> {
        self.find(key).filter(|value| !value.is_null())
    }

    pub fn refuse_keys_but(&self, keys: &[&str]) -> Read<()> {
        let mut members = self.members.iter();
        match members.find(|(key, _)| !keys.contains(&key.as_ref())) {
            Some((_, value)) => {
                let remedy = format!("use only {}", keys.join(", "));
                Err(value.fault("this key is not allowed here", remedy))
            }
            None => Ok(()),
        }
    }

    fn find(&self, key: &str) -> Option<Node<'a>> {
        let member = self.members.iter().find(|(name, _)| name == key);
        member.map(|(_, value)| *value)
    }
}

/// Values that may each appear once.
#[derive(Default)]
pub(super) struct Distinct(HashSet<String>);

impl Distinct {
    /// Takes `value`, read from `node`, and hands it back.
    pub fn admit(&mut self, node: Node<'_>, value: String) -> Read<String> {
        if self.0.insert(value.clone()) {
            return Ok(value);
        }
        let problem = format!("\"{}\" is repeated", excerpt(&value));
        Err(node.fault(problem, "give it once"))
    }
}
