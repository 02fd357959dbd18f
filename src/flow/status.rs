//! Judging every open change.

use anyhow::Result;

use super::check::{Gatekeeper, Request};
use super::land;
use crate::gate::Decision;
use crate::repo::ObjectId;
use crate::report::{Holdup, Overview, Unjudged};

/// A change that cannot be judged is listed with the cause, and does not hide the others.
pub fn survey(keeper: &Gatekeeper<'_>) -> Result<Overview> {
    let mut overview = Overview {
        base: keeper.base.clone(),
        changes: Vec::new(),
        holdups: Default::default(),
        errors: Vec::new(),
    };
    for (branch, head) in keeper.open_changes()? {
        if let Err(error) = add(&mut overview, keeper, &branch, head) {
            let error = format!("{error:#}");
            overview.errors.push(Unjudged { branch, error });
        }
    }
    Ok(overview)
}

fn add(
    overview: &mut Overview,
    keeper: &Gatekeeper<'_>,
    branch: &str,
    head: ObjectId,
) -> Result<()> {
    let checked = keeper.judge(Request::new(branch, head))?;
    if checked.judgement.verdict.decision() == Decision::Pass
        && let Some(land::Failure {
            code,
            message,
            next,
            ..
        }) = land::holdup(keeper, &checked)?
    {
        overview.holdups.insert(
            branch.to_owned(),
            Holdup {
                code,
                message,
                next,
            },
        );
    }
    overview.changes.push(checked.judgement);
    Ok(())
}
