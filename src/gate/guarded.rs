//! What no review can settle: conflicts, and edits to the things that do the gating.

use super::policy::FILE_NAME;
use super::sheet::Sheet;
use super::verdict::listed;
use super::{Code, Facts, Policy, Reason};

const GUARDED_FOLDERS: [&str; 8] = [
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".githooks",
    ".git-hooks",
    ".husky",
    ".lefthook",
];

/// The settings of hook managers, without a leading dot or an extension.
const HOOK_SETTINGS: [&str; 4] = ["pre-commit-config", "prek", "lefthook", "lefthook-local"];

/// A folder called `hooks` often holds ordinary code, so only these names in one are guarded.
const HOOK_NAMES: [&str; 10] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-merge-commit",
    "post-merge",
    "post-checkout",
    "pre-push",
    "pre-receive",
    "reference-transaction",
];

pub(super) fn judge(facts: &Facts<'_>, sheet: &mut Sheet) {
    let Facts { change, policy, .. } = facts;
    let base = &change.subject.base;
    let conflicts = &change.conflicts;
    if !conflicts.is_empty() {
        sheet.raise(Reason::new(
            Code::GitMergeConflict,
            "",
            format!("It conflicts with {base} in {}.", listed(conflicts)),
            format!("On the branch, run `git merge {base}` and resolve the conflicts."),
        ));
    }

    let guarded = Vec::from_iter(change.edits.keys().filter(|path| policy.guards(path)));
    let next = "A maintainer must read the edit and waive this.";
    if !guarded.is_empty() {
        let message = format!("It edits what guards the base branch: {}.", listed(guarded));
        sheet.raise(Reason::new(Code::GuardedChange, "", message, next));
    }
    for tampering in &facts.harness.tampering {
        sheet.raise(Reason::new(
            Code::HarnessEdited,
            tampering,
            tampering.clone(),
            next,
        ));
    }
}

impl Policy {
    /// Whether an edit to the path waits for a maintainer.
    pub(super) fn guards(&self, path: &str) -> bool {
        does_the_gating(path)
            || self.gate.guarded.matches(path)
            || self.harness.schema.as_deref() == Some(path)
    }
}

/// In any letter case, since on macOS and Windows that is the same file.
fn does_the_gating(path: &str) -> bool {
    let path = path.to_lowercase();
    let within = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    // A link in the place of `.github` would redirect all that is below it.
    let in_folder = GUARDED_FOLDERS
        .iter()
        .any(|folder| within(&path, folder) || within(folder, &path));
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let stem = name
        .trim_start_matches('.')
        .rsplit_once('.')
        .filter(|(_, extension)| *extension != "md");
    path == FILE_NAME
        || in_folder
        || (matches!(folder, "" | ".config")
            && stem.is_some_and(|(stem, _)| HOOK_SETTINGS.contains(&stem)))
        || (folder.ends_with("hooks") && HOOK_NAMES.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::does_the_gating;

    #[test]
    fn policy_workflows_and_hooks_are_guarded() {
        for path in [
            "Countersign.toml",
            ".github/workflows/ci.yml",
            ".github",
            ".husky/pre-push",
            ".pre-commit-config.yaml",
            ".config/lefthook.yml",
            "scripts/hooks/pre-merge-commit",
        ] {
            assert!(does_the_gating(path), "{path}");
        }
        for path in [
            "docs/countersign.toml",
            ".github/FUNDING.yml",
            "src/hooks/useCart.ts",
            "prek.md",
            ".gitignore",
        ] {
            assert!(!does_the_gating(path), "{path}");
        }
    }
}
