//! Edits of the harness that only a landing may make.

use std::collections::BTreeMap;

use super::{Part, features, json, log, state};
use crate::gate::policy::HarnessPolicy;

const MAX_NAMED: usize = 5;

/// What a change does to the file at `path` that only a landing may do, a sentence each.
pub fn tampering(
    policy: &HarnessPolicy,
    path: &str,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
) -> Vec<String> {
    let Some(part) = Part::at(policy, path).filter(|_| before != after) else {
        return Vec::new();
    };
    let Some(after) = after else {
        return vec![format!("It deletes {path}.")];
    };
    let before = before.unwrap_or_default();
    let deeds = match part {
        Part::FeatureList => match done(after) {
            Ok(now) => {
                let was = done(before).unwrap_or_default();
                vec![
                    naming(surplus(&now, &was), "marks {} as done"),
                    naming(surplus(&was, &now), "no longer marks {} as done"),
                ]
            }
            Err(problem) => vec![Some(format!("leaves invalid JSON ({problem})"))],
        },
        Part::State => {
            let (was, now) = (
                state::active_subagents(before),
                state::active_subagents(after),
            );
            vec![
                naming(surplus(&now, &was), "adds {} to `active_subagents`"),
                naming(surplus(&was, &now), "removes {} from `active_subagents`"),
            ]
        }
        Part::EventLog => {
            let [was, now] = [before, after].map(|log| log::completions(log).collect::<Vec<_>>());
            let any = |more: Vec<_>, deed: &str| (!more.is_empty()).then(|| deed.to_owned());
            vec![
                any(surplus(&now, &was), "logs FEATURE_COMPLETE"),
                any(surplus(&was, &now), "removes a FEATURE_COMPLETE"),
            ]
        }
    };
    let sentence = |deed| format!("It {deed} in {path}.");
    deeds.into_iter().flatten().map(sentence).collect()
}

/// The names of the entries that are done.
fn done(list: &[u8]) -> Result<Vec<String>, String> {
    let root = json::parse(list)?;
    let entries = features::entries(&root);
    let done = entries.iter().filter(|entry| entry.is_done());
    Ok(done
        .map(|entry| entry.name().unwrap_or("an entry".into()))
        .collect())
}

/// The items of `these`, in order, that `those` has fewer of.
pub(super) fn surplus<'a, T: Ord>(these: &'a [T], those: &[T]) -> Vec<&'a T> {
    let mut unmatched = BTreeMap::new();
    for item in those {
        *unmatched.entry(item).or_insert(0_usize) += 1;
    }
    let is_surplus = |item: &&T| match unmatched.get_mut(*item) {
        Some(left) if *left > 0 => {
            *left -= 1;
            false
        }
        _ => true,
    };
    these.iter().filter(is_surplus).collect()
}

fn naming(names: Vec<&String>, deed: &str) -> Option<String> {
    let shown: Vec<&str> = names.iter().take(MAX_NAMED).map(|n| n.as_str()).collect();
    let mut list = shown.join(", ");
    if names.len() > MAX_NAMED {
        list += &format!(" and {} more", names.len() - MAX_NAMED);
    }
    (!names.is_empty()).then(|| deed.replacen("{}", &list, 1))
}
