//! What lands is what `git merge` makes. The rigs try many more seeds.

use countersign_kit::histories::compare_with_git;

use super::*;

#[test]
fn on_seeded_histories_the_tree_and_the_conflicts_are_gits() {
    let merged: Vec<_> = (0..12)
        .map(|seed| compare_with_git(&sandbox(), seed))
        .collect();
    assert!(
        merged.contains(&true) && merged.contains(&false),
        "{merged:?}"
    );
}

#[test]
fn a_replace_ref_cannot_change_what_lands() {
    let repo = project(&["FEAT-1"]);
    repo.commit_on("other", &[("unreviewed.py", "")]);
    repo.git(&["replace", ONE, "other"]);
    refused(&repo, &[ONE], 1, "REPLACED_OBJECTS");
    Run::of(
        repo.countersign_command(&["land", ONE])
            .env("GIT_NO_REPLACE_OBJECTS", "1"),
    )
    .exits(0);
    assert_eq!(
        repo.sh("ls . src"),
        ".:\nREADME.md\nsrc\n\nsrc:\nFEAT-1.py\n"
    );
}
