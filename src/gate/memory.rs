//! Evidence that was seen once and has gone. A writer can rewrite a ref or delete a comment, but
//! not what an earlier run noted, nor a later signed record that names it.

use std::collections::{BTreeSet, HashSet};

use super::sheet::Sheet;
use super::sift::Sifted;
use super::{Code, Facts, Item, Reason};

/// Remembered in place of an id once `/quorum` has been seen.
pub(super) const QUORUM: &str = "quorum";

pub(super) fn judge(records: &[Sifted<'_>], facts: &Facts<'_>, sheet: &mut Sheet) {
    let present: HashSet<&str> = facts.evidence.items().map(Item::short_id).collect();
    let on_this_content = |sifted: &&Sifted<'_>| {
        sifted
            .subject()
            .is_some_and(|it| it.content == facts.change.subject.content)
    };
    let followed = records
        .iter()
        .filter(on_this_content)
        .flat_map(|sifted| &sifted.record.extension.follows);
    let expected = facts
        .remembered
        .iter()
        .filter(|token| *token != QUORUM)
        .chain(followed);
    let missing: BTreeSet<&str> = expected
        .map(|id| id.get(..8).unwrap_or(id))
        .filter(|id| !present.contains(id))
        .collect();
    for id in missing {
        sheet.remember.insert(id.to_owned());
        sheet.raise(Reason::new(
            Code::EvidenceMissing,
            id,
            format!("The evidence {id} was attached earlier and has gone."),
            "Attach it again, or find out who removed it and waive this.",
        ));
    }
}
