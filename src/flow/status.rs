//! Judging every open change.

use anyhow::Result;

use super::check::{Gatekeeper, Request};
use crate::report::{Overview, Unjudged};

/// A change that cannot be judged is listed with the cause, and does not hide the others.
pub fn survey(keeper: &Gatekeeper<'_>) -> Result<Overview> {
    let mut overview = Overview {
        base: keeper.base.clone(),
        changes: Vec::new(),
        errors: Vec::new(),
    };
    for (branch, head) in keeper.open_changes()? {
        match keeper.judge(Request::new(&branch, head)) {
            Ok(checked) => overview.changes.push(checked.judgement),
            Err(error) => overview.errors.push(Unjudged {
                branch,
                error: format!("{error:#}"),
            }),
        }
    }
    Ok(overview)
}
