//! The feature list: finding an entry, and marking it as done.

use serde_json::Value;

use super::json::{self, Inner, Node};
use super::refusal::{Refusal, RefusalCode};
use super::text;

const DONE_WORDS: [&str; 4] = ["done", "complete", "completed", "passing"];

/// An object in an array.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    node: &'a Node<'a>,
    /// Where its array starts: entries that share it are siblings.
    array: usize,
}

impl Entry<'_> {
    fn text(&self, key: &str) -> Option<String> {
        self.node.get(key)?.text()
    }

    /// Its id, or what stands in for one.
    pub fn name(&self) -> Option<String> {
        name(self.node)
    }

    fn description(&self) -> Option<String> {
        let keys = ["description", "title", "name"];
        keys.iter().find_map(|key| self.text(key))
    }

    fn is_selected(&self, id: &str, feature: Option<&str>) -> bool {
        let own = self.text("id");
        let Some(feature) = feature else {
            return own.is_some_and(|own| own == id);
        };
        let says_it = |key| self.text(key).is_some_and(|text| text == feature);
        match own {
            Some(own) if own != id => own == feature,
            _ => ["id", "name", "description"].into_iter().any(says_it),
        }
    }

    fn tracks_progress(&self) -> bool {
        self.node.get("passes").is_some() || self.node.get("status").is_some()
    }

    /// Its `status` as written, if that is a done-word.
    fn done_word(&self) -> Option<&str> {
        let status = self.node.get("status")?;
        let word = status.text()?.to_lowercase();
        DONE_WORDS.contains(&word.as_str()).then_some(status.raw)
    }

    /// Anything but a plain `false` counts: another reader may take `"true"` or `1` as done.
    pub fn is_done(&self) -> bool {
        match self.node.get("passes") {
            Some(_) => self.node.all("passes").any(|passes| passes.raw != "false"),
            None => self.done_word().is_some(),
        }
    }
}

pub fn name(node: &Node) -> Option<String> {
    let keys = ["id", "name", "description", "title"];
    keys.iter().find_map(|key| node.get(key)?.text())
}

pub fn entries<'a>(root: &'a Node<'a>) -> Vec<Entry<'a>> {
    let mut found = Vec::new();
    collect(root, &mut found);
    found
}

fn collect<'a>(parent: &'a Node<'a>, found: &mut Vec<Entry<'a>>) {
    match &parent.inner {
        Inner::Scalar => {}
        Inner::Array(items) => {
            for node in items {
                if matches!(node.inner, Inner::Object(_)) {
                    let array = parent.span.start;
                    found.push(Entry { node, array });
                }
                collect(node, found);
            }
        }
        Inner::Object(members) => {
            for (_, value) in members.iter().filter(|(key, _)| key != "depends_on") {
                collect(value, found);
            }
        }
    }
}

fn parse(list: &[u8]) -> Result<Node<'_>, Refusal> {
    json::parse(list).map_err(|problem| Refusal::invalid(problem, "Repair the JSON."))
}

/// Whether the list has an entry with this id. One that cannot be read may have.
pub fn lists(list: &[u8], id: &str) -> bool {
    json::parse(list).map_or(true, |root| {
        let entries = entries(&root);
        entries.iter().any(|entry| entry.is_selected(id, None))
    })
}

/// The list with one entry done, and that entry's description.
pub fn mark_done(
    list: &[u8],
    id: &str,
    feature: Option<&str>,
) -> Result<(Vec<u8>, Option<String>), Refusal> {
    let root = parse(list)?;
    let entries = entries(&root);
    let entry = select(list, &entries, id, feature)?;
    let invalid = |problem: &str, next| {
        let line = line_of(list, entry);
        Refusal::invalid(format!("the entry at line {line} {problem}"), next)
    };
    let repeated = |key: &&str| entry.node.all(key).count() > 1;
    if let Some(key) = ["id", "passes", "status"].into_iter().find(repeated) {
        return Err(invalid(&format!("has `{key}` twice"), "Keep one."));
    }
    let (value, done) = match (entry.node.get("passes"), entry.node.get("status")) {
        (Some(passes), _) if matches!(passes.raw, "true" | "false") => (passes, "true"),
        (None, Some(status)) => {
            let word = entry.done_word().or_else(|| done_word(&entries, entry));
            let problem = "has a `status`, and no entry shows the word for done";
            let next = "Give a finished entry the status done, complete, completed or passing.";
            (status, word.ok_or_else(|| invalid(problem, next))?)
        }
        _ => {
            let problem = "has no `passes` that is true or false";
            return Err(invalid(problem, "Give it `\"passes\": false`."));
        }
    };
    let edited = text::splice(list, &[(value.span.clone(), done.as_bytes())]);
    Ok((edited, entry.description()))
}

fn select<'a>(
    list: &[u8],
    entries: &[Entry<'a>],
    id: &str,
    feature: Option<&str>,
) -> Result<Entry<'a>, Refusal> {
    let selected = entries.iter().filter(|e| e.is_selected(id, feature));
    let mut matches: Vec<Entry> = selected.copied().collect();
    // A numbered step or a reference may share the id of a feature.
    if matches.iter().any(Entry::tracks_progress) {
        matches.retain(Entry::tracks_progress);
    }
    let wanted = feature.unwrap_or(id);
    match matches[..] {
        [entry] => Ok(entry),
        [] => Err(Refusal::new(
            RefusalCode::FeatureNotFound,
            format!("no entry is {wanted:?}"),
            "Add the entry, or give its whole id, name or description with `--feature`.",
        )),
        [first, second, ..] => {
            let (first, second) = (line_of(list, first), line_of(list, second));
            let problem = format!("the entries at lines {first} and {second} are both {wanted:?}");
            Err(Refusal::invalid(problem, "Give each its own id."))
        }
    }
}

/// The done-word of the first finished sibling, else of the first finished entry.
fn done_word<'a>(entries: &'a [Entry<'a>], of: Entry) -> Option<&'a str> {
    let siblings = entries.iter().filter(|entry| entry.array == of.array);
    siblings.chain(entries).find_map(Entry::done_word)
}

fn line_of(list: &[u8], entry: Entry) -> usize {
    let before = text::lines(list).take_while(|line| line.start <= entry.node.span.start);
    before.count()
}

/// Checks the list against a JSON Schema. The error names the first place that fails.
pub fn check_schema(list: &[u8], schema: &[u8], schema_path: &str) -> Result<(), Refusal> {
    let value = |file| {
        let root = parse(file)?;
        serde_json::from_str::<Value>(root.raw)
            .map_err(|error| Refusal::invalid(error.to_string(), "Repair the JSON."))
    };
    let unusable = |problem: String| {
        let problem = format!("its schema {schema_path} cannot be used: {problem}");
        Refusal::invalid(problem, "Repair the schema.")
    };
    let schema = value(schema).map_err(|refusal| unusable(refusal.message))?;
    let validator =
        jsonschema::validator_for(&schema).map_err(|error| unusable(error.to_string()))?;
    validator.validate(&value(list)?).map_err(|error| {
        let (place, problem) = (error.instance_path(), error.masked());
        let problem = format!("\"{place}\" does not meet {schema_path}: {problem}");
        Refusal::invalid(problem, "Make the list meet its schema.")
    })
}
