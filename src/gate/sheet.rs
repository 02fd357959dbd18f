//! Where the rules write down what they find. Every reason passes the waivers on its way in.

use std::collections::{BTreeMap, BTreeSet};

use super::{Item, Origin, Reason, WaiverView};
use crate::review::{Gap, GapKind, Reviewer};

/// A waiver that is good for the present content.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Grant {
    pub by: Reviewer,
    pub reason: String,
}

#[derive(Default)]
pub(super) struct Sheet {
    /// By the id that each lifts.
    pub grants: BTreeMap<String, Grant>,
    pub reasons: Vec<Reason>,
    pub gaps: Vec<Gap>,
    pub waivers: BTreeSet<WaiverView>,
    pub remember: BTreeSet<String>,
    /// The ids of confirmed critical findings that stand.
    pub vetoes: BTreeSet<String>,
    /// The checks that have failed and stand.
    pub failed_checks: BTreeSet<String>,
}

impl Sheet {
    /// Adds a reason, unless a waiver lifts it. True if it stands.
    pub fn raise(&mut self, reason: Reason) -> bool {
        let waived =
            (reason.id.as_ref()).is_some_and(|id| self.waive(id, || reason.message.clone()));
        if !waived {
            self.reasons.push(reason);
        }
        !waived
    }

    /// The same, for a reason that would vanish if `item` did.
    pub fn raise_from(&mut self, item: &Item, reason: Reason) -> bool {
        let stands = self.raise(reason);
        // What the author supplied is the author's to correct.
        if stands && item.origin > Origin::Author {
            self.remember.insert(item.short_id().to_owned());
        }
        stands
    }

    /// Uses the waiver for `id`, if there is one.
    pub fn waive(&mut self, id: &str, lifted: impl FnOnce() -> String) -> bool {
        let Some(Grant { by, reason }) = self.grants.get(id).cloned() else {
            return false;
        };
        self.waivers.insert(WaiverView {
            id: id.to_owned(),
            lifted: lifted(),
            by,
            reason,
        });
        true
    }

    pub fn gap(&mut self, kind: GapKind, message: String) {
        self.gaps.push(Gap { kind, message });
    }
}
