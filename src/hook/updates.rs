//! The lines that git gives a hook on standard input.

use crate::repo::ObjectId;

/// A ref that is being created or moved. Deleting one brings nothing in, so none is listed.
#[derive(Debug, PartialEq, Eq)]
pub struct Update<'a> {
    pub name: &'a str,
    /// Absent also when the command that moves the ref does not care where it was.
    pub old: Option<ObjectId>,
    pub new: ObjectId,
}

/// `OLD NEW REF`, as `reference-transaction` and `pre-receive` get it.
pub fn of_transaction(input: &str) -> Vec<Update<'_>> {
    read(input, |fields| match *fields {
        [old, new, name] => update(name, old, new),
        _ => None,
    })
}

/// `LOCAL-REF NEW REMOTE-REF OLD`. The first is what the user typed, and can hold spaces.
pub fn of_push(input: &str) -> Vec<Update<'_>> {
    read(input, |fields| match *fields {
        [.., new, name, old] => update(name, old, new),
        _ => None,
    })
}

fn read<'a>(input: &'a str, parse: impl Fn(&[&'a str]) -> Option<Update<'a>>) -> Vec<Update<'a>> {
    let fields = |line: &'a str| line.split(' ').collect::<Vec<_>>();
    input.lines().filter_map(|it| parse(&fields(it))).collect()
}

fn update<'a>(name: &'a str, old: &str, new: &str) -> Option<Update<'a>> {
    // A symbolic ref has `ref:TARGET` in place of an id.
    let id = |hex: &str| (ObjectId::from_hex(hex.as_bytes()).ok()).filter(|id| !id.is_null());
    Some(Update {
        name,
        old: id(old),
        new: id(new)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_bring_in_a_commit_is_listed() {
        let (zero, one) = ("0".repeat(40), "1".repeat(40));
        let expected = [Update {
            name: "refs/heads/main",
            old: None,
            new: one.parse().unwrap(),
        }];
        let transaction = format!(
            "{zero} ref:refs/heads/x HEAD\n{one} {zero} refs/heads/x\n{zero} {one} refs/heads/main\n"
        );
        assert_eq!(of_transaction(&transaction), expected);
        let push = format!(
            "(delete) {zero} refs/heads/x {one}\nx@{{1 day ago}} {one} refs/heads/main {zero}\n"
        );
        assert_eq!(of_push(&push), expected);
    }
}
