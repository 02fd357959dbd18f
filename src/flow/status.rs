//! Judging every open change.

use std::{panic, thread};

use anyhow::Result;

use super::check::{Gatekeeper, Request};
use super::land;
use crate::gate::{Decision, Judgement};
use crate::repo::ObjectId;
use crate::report::{Holdup, Overview, Unjudged};

/// With fewer, a thread costs more than it saves.
const CHANGES_PER_THREAD: usize = 16;

type Open = (String, ObjectId);
type Judged = Result<(Judgement, Option<Holdup>)>;

/// A change that cannot be judged is listed with the cause, and does not hide the others.
pub fn survey(keeper: &Gatekeeper<'_>) -> Result<Overview> {
    let mut overview = Overview {
        base: keeper.base.clone(),
        changes: Vec::new(),
        holdups: Default::default(),
        errors: Vec::new(),
    };
    let open = keeper.open_changes()?;
    for (judged, (branch, _)) in judge_in_parallel(keeper, &open)?.into_iter().zip(open) {
        match judged {
            Ok((judgement, holdup)) => {
                overview.changes.push(judgement);
                overview.holdups.extend(holdup.map(|it| (branch, it)));
            }
            Err(error) => {
                let error = format!("{error:#}");
                overview.errors.push(Unjudged { branch, error });
            }
        }
    }
    Ok(overview)
}

fn judge_in_parallel(keeper: &Gatekeeper<'_>, open: &[Open]) -> Result<Vec<Judged>> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut shares = open.chunks(open.len().div_ceil(cores).max(CHANGES_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let helpers = Vec::from_iter(shares.map(|share| {
            let (repo, base, tip) = (keeper.repo.clone(), &keeper.base, keeper.tip);
            scope.spawn(move || Gatekeeper::at(&repo, base, tip).map(|it| judge_each(&it, share)))
        }));
        let mut judged = judge_each(keeper, own);
        for helper in helpers {
            let share = helper.join().unwrap_or_else(|it| panic::resume_unwind(it));
            judged.extend(share?);
        }
        Ok(judged)
    })
}

fn judge_each(keeper: &Gatekeeper<'_>, open: &[Open]) -> Vec<Judged> {
    open.iter().map(|change| judge(keeper, change)).collect()
}

fn judge(keeper: &Gatekeeper<'_>, (branch, head): &Open) -> Judged {
    let checked = keeper.judge(Request::new(branch, *head))?;
    let failure = match checked.judgement.verdict.decision() {
        Decision::Pass => land::holdup(keeper, &checked)?,
        Decision::Wait | Decision::Block => None,
    };
    let holdup = failure.map(|failure| Holdup {
        code: failure.code,
        message: failure.message,
        next: failure.next,
    });
    Ok((checked.judgement, holdup))
}
