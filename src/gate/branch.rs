//! Which subagent a branch belongs to.

use super::Policy;

/// The active id that the branch names, else the last part of its name.
pub fn subagent_id(branch: &str, active: &[String], policy: &Policy) -> String {
    let last = branch.rsplit('/').next().unwrap_or(branch);
    let bare = last.strip_prefix("worktree-").unwrap_or(last);
    let bare = bare.strip_suffix("-branch").unwrap_or(bare);
    let exactly = |id: &&String| *id == last || *id == bare;
    let in_any_case = |id: &&String| id.eq_ignore_ascii_case(last) || id.eq_ignore_ascii_case(bare);
    // `agent/FEAT-1-add-login`. A number alone, or a number after the id, is too easily something else.
    let with_a_slug = |id: &&String| {
        let slug = bare
            .strip_prefix(id.as_str())
            .and_then(|rest| rest.strip_prefix('-'));
        policy.gates_name(branch)
            && id.contains(char::is_alphabetic)
            && id.ends_with(char::is_numeric)
            && slug.is_some_and(|slug| slug.starts_with(char::is_alphabetic))
    };
    let named = (active.iter().find(exactly))
        .or_else(|| active.iter().find(in_any_case))
        .or_else(|| active.iter().filter(with_a_slug).max_by_key(|id| id.len()));
    named.map_or(bare, String::as_str).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_names_a_whole_id() {
        let active = ["FEAT-1", "FEAT-10", "2", "export", "Export"].map(String::from);
        for (branch, id) in [
            ("agent/FEAT-1", "FEAT-1"),
            ("agent/feat-10", "FEAT-10"),
            ("FEAT-1-branch", "FEAT-1"),
            ("feat-1-branch", "FEAT-1"),
            ("Export-branch", "Export"),
            ("worktree-FEAT-10", "FEAT-10"),
            ("agent/FEAT-1-add-login", "FEAT-1"),
            ("agent/FEAT-1-2", "FEAT-1-2"),
            ("agent/FEAT-100", "FEAT-100"),
            ("agent/2-things", "2-things"),
            ("agent/export-report", "export-report"),
            ("docs/FEAT-1-notes", "FEAT-1-notes"),
        ] {
            assert_eq!(
                subagent_id(branch, &active, &Policy::default()),
                id,
                "{branch}"
            );
        }
    }
}
