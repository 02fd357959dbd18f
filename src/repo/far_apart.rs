//! The one merge of two edits to a file that needs no `git`: each lies wholly on its own side of a
//! line that all three versions have exactly once. Every one of git's diff algorithms keeps such a
//! line in place, so the edits cannot meet, and git's result is theirs joined at that line.

use std::collections::HashMap;

/// `None` for anything less plain, which is git's to merge.
pub(super) fn join(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let versions = [base, ours, theirs];
    if versions.iter().any(|bytes| bytes.contains(&0)) {
        return None;
    }
    let [base, ours, theirs] = versions.map(|bytes| {
        bytes
            .split_inclusive(|&byte| byte == b'\n')
            .collect::<Vec<_>>()
    });
    in_order(&base, &ours, &theirs).or_else(|| in_order(&base, &theirs, &ours))
}

/// `early` may differ from `base` only before that line, and `late` only after it.
fn in_order(base: &[&[u8]], early: &[&[u8]], late: &[&[u8]]) -> Option<Vec<u8>> {
    let is_same = |(one, other): &(&&[u8], &&[u8])| one == other;
    let same_end = base
        .iter()
        .rev()
        .zip(early.iter().rev())
        .take_while(is_same)
        .count();
    let same_start = base.iter().zip(late).take_while(is_same).count();
    let mut counts = HashMap::<&[u8], usize>::new();
    for line in [base, early, late].into_iter().flatten() {
        *counts.entry(line).or_default() += 1;
    }
    let anchor = (base.len() - same_end..same_start).find(|&at| counts[base[at]] == 3)?;
    let before = &early[..early.len() - (base.len() - anchor)];
    Some([before, &late[anchor..]].concat().concat())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::join;

    /// Few distinct lines, so that diffs have many ways to go.
    fn lines(rng: &mut fastrand::Rng, most: usize) -> Vec<String> {
        let count = rng.usize(..=most);
        (0..count).map(|_| format!("{}\n", rng.u8(..8))).collect()
    }

    #[test]
    fn whatever_it_joins_git_merges_to_the_same_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let (mut rng, mut joined) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..1500 {
            let base = lines(&mut rng, 14);
            let [ours, theirs] = [(); 2].map(|()| {
                let (mut edited, start) = (base.clone(), rng.usize(..=base.len()));
                edited.splice(
                    start..base.len().min(start + rng.usize(..4)),
                    lines(&mut rng, 4),
                );
                edited.concat()
            });
            let base = base.concat();
            let Some(expected) = join(base.as_bytes(), ours.as_bytes(), theirs.as_bytes()) else {
                continue;
            };
            for (name, text) in [("base", &base), ("ours", &ours), ("theirs", &theirs)] {
                std::fs::write(folder.path().join(name), text).unwrap();
            }
            let merge = |options: &[&str]| {
                let mut git = Command::new("git");
                git.current_dir(&folder)
                    .args(["merge-file", "-p"])
                    .args(options);
                git.args(["ours", "base", "theirs"]).output().unwrap()
            };
            // Before 2.44 this command has no such option.
            let mut merged = merge(&["--diff-algorithm=histogram"]);
            if merged.status.code() == Some(129) {
                merged = merge(&[]);
            }
            assert_eq!(merged.stdout, expected, "{base:?} {ours:?} {theirs:?}");
            joined += 1;
        }
        assert!(joined > 100, "{joined}");
    }
}
