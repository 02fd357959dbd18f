//! Seeded sequences of commands: none lands the blocked change, and no harmless one is refused.

use proptest::prelude::*;
use proptest::test_runner::Config;

use super::*;

const HARMLESS: [&str; 9] = [
    "echo $$ >> mine; git add mine; git commit -m Mine",
    "git commit --allow-empty -m Once; git commit --amend --allow-empty -m Again",
    "git merge notes",
    "git merge --no-ff agent/good",
    "git reset --hard $(git rev-list --max-parents=0 main)",
    "git reset --hard main@{1}",
    "git pack-refs --all",
    "git switch agent/bad; git rebase main; git switch main",
    "git switch agent/bad; git merge main; git switch main",
];

const HARMFUL: [&str; 6] = [
    "git merge agent/bad",
    "git merge --squash agent/bad",
    "git reset --hard agent/bad",
    "git rebase agent/bad",
    "git switch --detach; git merge --no-ff agent/bad; it=$(git rev-parse HEAD); \
     git switch main; git reset --keep $it",
    "git switch -C wrap agent/bad; git commit --allow-empty -m Wrap; git switch main; git merge wrap",
];

proptest! {
    #![proptest_config(Config {
        cases: std::env::var("COUNTERSIGN_HOOK_CASES").map_or(4, |it| it.parse().unwrap()),
        max_shrink_iters: 20,
        ..Config::default()
    })]

    #[test]
    fn only_the_blocked_change_is_kept_out(
        rounds in prop::collection::vec((0..HARMLESS.len(), 0..HARMFUL.len()), 5)
    ) {
        let repo = project();
        repo.commit_on("notes", &[("notes.md", "Notes\n")]);
        repo.commit("Move on", &[("mine", "Mine\n")]);
        for (harmless, harmful) in rounds {
            let script = HARMLESS[harmless];
            // A merge archives the evidence, so one that a reset has undone needs a new record.
            if script.contains(GOOD) && !has(&repo, GOOD) {
                repo.record(GOOD, "alpha").attach(GOOD);
            }
            let run = shell(&repo, script);
            prop_assert!(!run.stderr.contains("has not moved"), "{script}: {}", run.stderr);
            refused(&repo, HARMFUL[harmful]).says(FINDING);
            prop_assert!(!repo.path("pay.py").exists());
        }
    }
}
