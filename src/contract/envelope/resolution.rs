//! Resolutions: reviewers of two providers agreeing that a noncritical concern is answered.

use super::ballot::Cast;
use super::header::Mode;
use crate::contract::json::Node;
use crate::contract::read::Declared;
use crate::contract::tally::{THRESHOLD, can_resolve};
use crate::contract::terms::{Distinct, Read};

/// Checks each resolution and notes it on its concern.
pub(super) fn apply(node: Node<'_>, mode: Mode, casts: &mut [Cast]) -> Read<()> {
    for resolution in node.items()? {
        let [id, reviewers, evidence] =
            resolution.exactly(["concern_id", "reviewed_by", "evidence"])?;
        let reviewers = read_reviewers(reviewers, mode, casts)?;
        check_evidence(evidence, &reviewers, casts)?;
        let mut concerns = casts.iter_mut().flat_map(|cast| &mut cast.concerns);
        let concern =
            concerns.find(|it| id.is(&it.id) && !it.critical && it.resolved_by.is_empty());
        let wanted = "the id of a noncritical concern that is not yet resolved";
        concern.ok_or_else(|| id.expected(wanted))?.resolved_by = reviewers;
    }
    Ok(())
}

fn read_reviewers(node: Node<'_>, mode: Mode, casts: &[Cast]) -> Read<Vec<String>> {
    let reviewers = node.set(THRESHOLD, mode.seats())?;
    let is_eligible = |id: &String| {
        casts
            .iter()
            .any(|it| it.reviewer == *id && it.is_eligible())
    };
    let all_eligible = reviewers.iter().all(is_eligible);
    node.require(all_eligible, "only reviewers whose ballots are eligible")?;
    let ballots: Vec<_> = casts.iter().map(Cast::ballot).collect();
    node.require(
        can_resolve(&ballots, &reviewers),
        "reviewers of two providers",
    )?;
    Ok(reviewers)
}

fn check_evidence(node: Node<'_>, reviewers: &[String], casts: &[Cast]) -> Read<()> {
    let mut named = Distinct::default();
    for item in node.items_between(reviewers.len(), reviewers.len())? {
        let [id, artifact] = item.exactly(["reviewer_id", "artifact"])?;
        let is_named = |cast: &&Cast| id.is(&cast.reviewer) && reviewers.contains(&cast.reviewer);
        let cast = casts.iter().find(is_named);
        let cast = cast.ok_or_else(|| id.expected("an id from `reviewed_by`"))?;
        named.admit(id, cast.reviewer.clone())?;
        Declared::new(&cast.record.artifacts).path(artifact)?;
    }
    Ok(())
}
