//! One point made in many places, which is better followed up once.

use std::cmp::Reverse;

use serde::Serialize;

use super::{Merged, Scope, duplicates, summary};

#[derive(Debug, Clone, Serialize)]
pub struct Theme {
    /// The analyser rule, when all its findings name the same.
    pub rule: Option<String>,
    /// The words of its highest-ranked finding.
    pub summary: String,
    /// The id of each finding, highest-ranked first.
    pub findings: Vec<String>,
    pub places: Vec<String>,
}

/// The themes of the open findings, largest first. Each finding learns which is its own.
pub(super) fn find(findings: &mut [Merged]) -> Vec<Theme> {
    let open = findings.iter().take_while(|f| f.scope == Scope::Open);
    let leads: Vec<_> = open.map(|merged| &merged.lead.said).collect();
    let mut sets = duplicates::themes(&leads);
    sets.iter_mut().for_each(|set| set.sort_unstable());
    sets.sort_by_key(|set| (Reverse(set.len()), set.first().copied()));

    let mut themes = Vec::new();
    for set in &sets {
        for &member in set {
            findings[member].theme = Some(themes.len());
        }
        let members: Vec<&Merged> = set.iter().map(|&member| &findings[member]).collect();
        themes.extend(Theme::of(&members));
    }
    themes
}

impl Theme {
    fn of(members: &[&Merged]) -> Option<Self> {
        let first = &members.first()?.lead.said;
        let one_rule = members.iter().all(|m| m.lead.said.rule == first.rule);
        let places = members.iter().filter_map(|member| member.place());
        Some(Self {
            rule: first.rule.clone().filter(|_| one_rule),
            summary: summary(first),
            findings: members.iter().map(|member| member.id.clone()).collect(),
            places: places.map(ToString::to_string).collect(),
        })
    }
}
