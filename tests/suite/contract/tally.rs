//! Properties of the count that `quorum` and the gate share.

use countersign::contract::Route;
use countersign::contract::tally::{Ballot, Concern, Poll, Ruling, Tally, Vote, tally};
use proptest::prelude::*;

use super::envelope::REVIEWERS;

type Cast = (Vote, Option<Route>, bool, Vec<Concern>);

fn cast() -> impl Strategy<Value = Cast> {
    let vote = prop_oneof![4 => Just(Vote::Approve), 1 => Just(Vote::RequestChanges), 1 => Just(Vote::Abstain)];
    let route = ("[abcA]", "[mn]").prop_map(|(provider, model)| Route { provider, model });
    let concern = (
        any::<(bool, bool)>(),
        prop::sample::subsequence(&REVIEWERS, 0..=3),
    )
        .prop_map(|((critical, confirmed), names)| Concern {
            id: "c".to_owned(),
            critical,
            confirmed,
            resolved_by: names.into_iter().map(str::to_owned).collect(),
        });
    let concerns = prop::option::weighted(0.2, concern).prop_map(Vec::from_iter);
    (
        vote,
        prop::option::weighted(0.9, route),
        prop::bool::weighted(0.9),
        concerns,
    )
}

fn count(casts: &[Cast], order: &[usize]) -> Tally {
    let ballot = |&seat: &usize| {
        let (vote, route, eligible, concerns) = &casts[seat];
        Ballot {
            reviewer: REVIEWERS[seat],
            vote: *vote,
            route: route.as_ref(),
            eligible: *eligible,
            concerns: concerns.clone(),
        }
    };
    tally(&Poll {
        roster: REVIEWERS.to_vec(),
        ballots: order.iter().map(ballot).collect(),
        ..Poll::default()
    })
}

proptest! {
    #[test]
    fn order_never_matters(casts in [cast(), cast(), cast()], order in Just(vec![0, 1, 2]).prop_shuffle()) {
        prop_assert_eq!(count(&casts, &order), count(&casts, &[0, 1, 2]));
    }

    #[test]
    fn a_ballot_that_does_not_count_never_helps(mut casts in [cast(), cast(), cast()], by_route: bool) {
        if by_route {
            casts[2].1 = None;
        } else {
            casts[2].2 = false;
        }
        prop_assert!(count(&casts, &[0, 1, 2]).ruling <= count(&casts, &[0, 1]).ruling);
    }

    #[test]
    fn a_critical_concern_is_never_accepted(casts in [cast(), cast(), cast()]) {
        let ruling = count(&casts, &[0, 1, 2]).ruling;
        for concern in casts.iter().flat_map(|cast| &cast.3).filter(|it| it.critical) {
            prop_assert_ne!(ruling, Ruling::Accepted);
            prop_assert!(!concern.confirmed || ruling == Ruling::Vetoed);
        }
    }
}
