//! Finding the JSON in a tool's output, and reading fields that may be absent or of another type.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use crate::contract::is_text;

/// Drops a byte order mark, and the half surrogate pairs that JavaScript leaves when it cuts a string.
pub fn repair(text: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("the pattern is valid")
    });
    let text = text.trim_start_matches('\u{feff}');
    if !text.contains("\\ud") && !text.contains("\\uD") {
        return text.into();
    }
    let whole = ESCAPES.replace_all(text.as_bytes(), |escape: &Captures| match escape.get(1) {
        Some(_) => br"\ufffd".to_vec(),
        None => escape[0].to_vec(),
    });
    String::from_utf8_lossy(&whole).into_owned().into()
}

/// The JSON values that open a line, whether they take one line or many.
#[derive(Default)]
pub struct Stream<'a> {
    pub values: Vec<&'a RawValue>,
    /// The first value that is broken although the output goes on after it.
    pub broken_line: Option<usize>,
    /// The output ends inside a value.
    pub cut: bool,
    /// Some lines are not JSON at all.
    pub has_prose: bool,
}

impl<'a> Stream<'a> {
    pub fn split(text: &'a str) -> Self {
        let mut stream = Self::default();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            // Gemini CLI's mark on a fatal error.
            rest = rest.strip_prefix("[ERROR] ").unwrap_or(rest);
            let start = text.len() - rest.len();
            rest = match stream.take(rest) {
                Ok(after) => after,
                Err(after) => {
                    let line = || text[..start].matches('\n').count() + 1;
                    stream.broken_line.get_or_insert_with(line);
                    after
                }
            }
            .trim_start();
        }
        stream
    }

    /// Takes one value or one line of prose, and returns what follows. `Err` is a broken value.
    fn take(&mut self, text: &'a str) -> Result<&'a str, &'a str> {
        let after_lines = |count: usize| text.splitn(count + 1, '\n').nth(count).unwrap_or("");
        let is_object = text.starts_with('{');
        let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
        match text
            .starts_with(['{', '['])
            .then(|| values.next())
            .flatten()
        {
            Some(Ok(value)) => {
                self.values.push(value);
                Ok(&text[values.byte_offset()..])
            }
            Some(Err(error))
                if error.is_eof() || (is_object && after_lines(1).trim().is_empty()) =>
            {
                self.cut = true;
                Ok("")
            }
            Some(Err(error)) if is_object || error.line() > 1 => {
                Err(after_lines(error.line().saturating_sub(1).max(1)))
            }
            _ => {
                self.has_prose = true;
                Ok(after_lines(1))
            }
        }
    }

    /// The values, with an array of events taken apart.
    pub fn raw_events(&self) -> impl DoubleEndedIterator<Item = &'a RawValue> {
        let values = self.values.iter();
        values.flat_map(|&value| raw_items(value).unwrap_or_else(|| vec![value]))
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.raw_events().map(parse)
    }

    /// The body of a format that is one document.
    pub fn last_object(&self) -> Option<Value> {
        self.events().rfind(Value::is_object)
    }
}

/// Null for a value nested too deeply to hold.
pub fn parse(raw: &RawValue) -> Value {
    serde_json::from_str(raw.get()).unwrap_or_default()
}

/// An object's fields, unparsed, so that a large report is never held as a tree.
pub struct Fields<'a>(pub BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    pub fn of(raw: &'a RawValue) -> Option<Self> {
        serde_json::from_str(raw.get()).ok().map(Self)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn value(&self, key: &str) -> Value {
        self.0.get(key).map(|raw| parse(raw)).unwrap_or_default()
    }

    pub fn items(&self, key: &str) -> Option<Vec<&'a RawValue>> {
        raw_items(self.0.get(key)?)
    }
}

fn raw_items(raw: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(raw.get()).ok()
}

pub trait Lenient {
    /// A string that is not blank.
    fn text(&self) -> Option<&str>;
    /// The same, or a number as it was written.
    fn word(&self) -> Option<String>;
    /// The elements of an array; none for anything else.
    fn items(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&str, &Value)> + Clone;
    /// A number, or 0.
    fn amount(&self) -> f64;
    fn total_of(&self, keys: &[&str]) -> f64;
    /// A line or column, counted from 1.
    fn position(&self) -> Option<u32>;
    /// The words of an error that is a string or an object.
    fn message(&self) -> String;
}

impl Lenient for Value {
    fn text(&self) -> Option<&str> {
        self.as_str().filter(|text| is_text(text))
    }

    fn word(&self) -> Option<String> {
        let text = self.text().map(str::to_owned);
        text.or_else(|| self.as_number().map(ToString::to_string))
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &Value)> + Clone {
        let entries = self.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), value))
    }

    fn amount(&self) -> f64 {
        self.as_f64().unwrap_or_default()
    }

    fn total_of(&self, keys: &[&str]) -> f64 {
        keys.iter().map(|&key| self[key].amount()).sum()
    }

    fn position(&self) -> Option<u32> {
        let number = self.as_f64().or_else(|| self.text()?.trim().parse().ok())?;
        (1.0..1e9).contains(&number).then_some(number as u32)
    }

    fn message(&self) -> String {
        let places = [
            self,
            &self["message"],
            &self["data"]["message"],
            &self["name"],
            &self["type"],
        ];
        let words = places.into_iter().find_map(Lenient::text);
        words.unwrap_or("the tool gave no message").to_owned()
    }
}

/// The one item of an iterator that has exactly one.
pub fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
