//! Splits the claims into sets that are small enough to compare pair by pair.
//!
//! Each claim is linked to a few earlier ones, found through the terms they share. Links are
//! followed from the strongest down while the set has room, so a full set is cut at its weakest.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::claim::{Claim, Spot};

/// The time for a claim grows with the size of its set, so the sets of a huge review are smaller:
/// the claims times the room in a set is kept near this, within the two bounds.
const BUDGET: usize = 500_000;
const LEAST_ROOM: usize = 32;
const MOST_ROOM: usize = 192;
const LINKS_PER_CLAIM: usize = 3;

/// Sets of indices into `claims`, each ascending.
pub fn gather(claims: &[Claim<'_>]) -> Vec<Vec<usize>> {
    let mut links = links(claims);
    links.sort_by_key(Link::rank);
    let room = (BUDGET / claims.len().max(1)).clamp(LEAST_ROOM, MOST_ROOM);
    let mut sets = Sets::singletons(claims.len());
    for link in links {
        sets.join_if_room(link.earlier as usize, link.later as usize, room);
    }
    sets.into_lists()
}

struct Link {
    earlier: u32,
    later: u32,
    strength: f32,
}

impl Link {
    fn rank(&self) -> Reverse<u32> {
        // A strength is never negative, so its bits order it.
        Reverse(self.strength.to_bits())
    }
}

/// An inverted index that keeps only the end of each list. Claims come in the order of their
/// places, so the last to use a term is the nearest.
#[derive(Default)]
struct Users {
    count: u32,
    /// Kept apart by how exact the place is, as a vague place is near claims that come much later.
    last: [Option<u32>; 3],
}

fn exactness(spot: Spot) -> usize {
    match spot {
        Spot::Anywhere => 0,
        Spot::In(_, None) => 1,
        Spot::In(_, Some(_)) => 2,
    }
}

fn links(claims: &[Claim<'_>]) -> Vec<Link> {
    let mut index = HashMap::<u32, Users>::default();
    for term in claims.iter().flat_map(|claim| &claim.wording.terms) {
        index.entry(term.id).or_default().count += 1;
    }
    let (mut links, mut votes) = (Vec::new(), Vec::new());
    for (later, claim) in (0u32..).zip(claims) {
        for term in &claim.wording.terms {
            let users = index.entry(term.id).or_default();
            let rarity = term.weight / users.count as f32;
            votes.extend(users.last.iter().flatten().map(|&user| (user, rarity)));
            users.last[exactness(claim.spot)] = Some(later);
        }
        let start = links.len();
        votes.sort_by_key(|&(earlier, _)| Reverse(earlier));
        links.extend(votes.chunk_by(|a, b| a.0 == b.0).filter_map(|votes| {
            let shared = votes.iter().map(|&(_, rarity)| rarity).sum();
            link(claims, votes[0].0, later, shared)
        }));
        links[start..].sort_by_key(Link::rank);
        links.truncate(start + LINKS_PER_CLAIM);
        // Neighbours with no word in common can still share a rule, or contradict each other.
        let previous = later.checked_sub(1);
        links.extend(previous.and_then(|earlier| link(claims, earlier, later, f32::EPSILON)));
        votes.clear();
    }
    links
}

fn link(claims: &[Claim<'_>], earlier: u32, later: u32, shared: f32) -> Option<Link> {
    let (a, b) = (&claims[earlier as usize], &claims[later as usize]);
    let closeness = a.closeness(b)?;
    Some(Link {
        earlier,
        later,
        strength: shared * closeness,
    })
}

/// Disjoint sets of bounded size.
struct Sets {
    parent: Vec<usize>,
    size: Vec<usize>,
}

impl Sets {
    fn singletons(count: usize) -> Self {
        Self {
            parent: (0..count).collect(),
            size: vec![1; count],
        }
    }

    fn root(&mut self, mut at: usize) -> usize {
        while self.parent[at] != at {
            self.parent[at] = self.parent[self.parent[at]];
            at = self.parent[at];
        }
        at
    }

    fn join_if_room(&mut self, a: usize, b: usize, room: usize) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b && self.size[a] + self.size[b] <= room {
            self.parent[b] = a;
            self.size[a] += self.size[b];
        }
    }

    fn into_lists(mut self) -> Vec<Vec<usize>> {
        let mut lists = vec![Vec::new(); self.parent.len()];
        for at in 0..lists.len() {
            lists[self.root(at)].push(at);
        }
        lists.retain(|list| !list.is_empty());
        lists
    }
}
