//! Whether the policy can be read, is the one in force, and guards what it seems to.

use super::{Finding, Topic};
use crate::gate::Policy;
use crate::gate::policy::FILE_NAME;

/// The file in each place that was looked at. `None` inside is a place that has no such file.
#[derive(Default)]
pub struct Copies {
    pub committed: Option<Vec<u8>>,
    /// Whether the work tree's differs, and then its bytes.
    pub edited: Option<Option<Vec<u8>>>,
    /// Whether the base branch has another on `origin`, as last fetched.
    pub differs_on_origin: bool,
}

/// The policy in force, if it can be read, and what there is to say of it.
pub fn examine(base: &str, copies: &Copies) -> (Option<Policy>, Vec<Finding>) {
    let parsed = Policy::parse(copies.committed.as_deref().unwrap_or_default());
    let mut findings = vec![match (&parsed, &copies.committed) {
        (Err(error), _) => Topic::Policy.problem(
            format!("No change to {base} can be judged: {error}"),
            format!("Mend that place and commit it to {base}."),
        ),
        (Ok(_), Some(_)) => Topic::Policy.ok(format!("{FILE_NAME} on {base} is valid.")),
        (Ok(_), None) => {
            Topic::Policy.ok(format!("{base} has no {FILE_NAME}, so the defaults apply."))
        }
    }];
    if let Some(edited) = &copies.edited {
        findings.push(match Policy::parse(edited.as_deref().unwrap_or_default()) {
            Err(error) => Topic::Policy.problem(format!("The copy in the work tree is not valid: {error}"), "Mend that place before you commit it."),
            Ok(_) => Topic::Policy.warning(
                format!("The work tree's {FILE_NAME} is not the one in force, which is read from {base}."),
                format!("Commit it to {base}."),
            ),
        });
    }
    if copies.differs_on_origin {
        findings.push(Topic::Policy.warning(
            format!("origin/{base} has another policy than {base}, and a forge goes by its own."),
            format!("Push {base}, or pull it."),
        ));
    }
    findings.extend(parsed.iter().flat_map(weak_spots));
    (parsed.ok(), findings)
}

fn weak_spots(policy: &Policy) -> Vec<Finding> {
    let unproven = policy
        .reviewers
        .iter()
        .filter(|(_, it)| it.required && it.key.is_none() && it.login.is_none());
    let unproven = unproven.map(|(name, _)| {
        Topic::Policy.warning(
            format!("The required reviewer {name} has no key, so any writer can report under its name."),
            format!("Put its SSH public key in `key` under [reviewers.{name}], and record with `--sign`."),
        )
    });
    let idle = policy.gate.report_only.then(|| {
        Topic::Policy.warning(
            "The gate only reports, and stops nothing.",
            "Remove `report_only` under [gate].",
        )
    });
    idle.into_iter().chain(unproven).collect()
}
