//! Freshness goes by the edit, for our own records and for another launcher's alike.

use super::*;

/// Runs `story` once for each way in which a clean record can have been made.
fn with_each_launcher(story: impl Fn(&WorkTree)) {
    for own in [true, false] {
        let repo = project("");
        match own {
            true => review(&repo, "ada", &[], &[]),
            false => repo.record(BRANCH, "ada").attach(BRANCH),
        }
        story(&repo);
    }
}

#[test]
fn a_rebase_or_a_merge_from_main_keeps_a_record_even_in_the_same_file() {
    for update in [&["rebase", "-q", "main"][..], &["merge", "-q", "main"]] {
        with_each_launcher(|repo| {
            repo.commit(
                "Edit the top",
                &[(FILE, &source(&[(2, "two\nmore\nlines")]))],
            );
            expect(check(repo), "pass", &[]);
            repo.on_branch(BRANCH, || drop(repo.git(update)));
            expect(check(repo), "pass", &[]);
        });
    }
}

#[test]
fn any_other_edit_makes_it_stale_and_undoing_that_makes_it_fresh() {
    with_each_launcher(|repo| {
        edit(repo, "total = 1 ");
        expect(check(repo), "wait", &["STALE_EVIDENCE"]);
        edit(repo, "total = 1");
        expect(check(repo), "pass", &[]);
    });
}

#[test]
fn a_merge_that_drops_mains_side_makes_it_stale() {
    for (line, strategy) in [(20, "-Xours"), (2, "-sours")] {
        with_each_launcher(|repo| {
            repo.commit(
                "A fix on main",
                &[(FILE, &source(&[(line, "check(user)")]))],
            );
            repo.on_branch(BRANCH, || {
                drop(repo.git(&["merge", "-q", strategy, "main"]))
            });
            expect(check(repo), "wait", &["STALE_EVIDENCE"]);
        });
    }
}

#[test]
fn a_file_added_deleted_renamed_or_made_executable_is_not_reviewed() {
    for change in [
        &[
            "update-index",
            "--add",
            "--cacheinfo",
            "160000,1111111111111111111111111111111111111111,vendor",
        ][..],
        &["rm", "-q", "old.txt"],
        &["mv", "old.txt", "new.txt"],
        &["mv", FILE, "src/basket.py"],
        &["update-index", "--chmod=+x", "old.txt"],
        &["update-index", "--chmod=+x", FILE],
    ] {
        with_each_launcher(|repo| {
            repo.git(&["switch", "-q", BRANCH]);
            repo.git(change);
            repo.git(&["commit", "-q", "-m", "After the review"]);
            check(repo).exits(2);
            review(repo, "ada", &[], &[]);
            expect(check(repo), "pass", &[]);
        });
    }
}

#[test]
fn without_its_base_commit_a_foreign_record_needs_the_heads_bytes() {
    let (repo, elsewhere) = (project(""), project("# Another history.\n"));
    let file = elsewhere.record(BRANCH, "ada").save();
    repo.countersign(&["attach", &file, "--branch", BRANCH])
        .exits(0);
    expect(check(&repo), "pass", &[]);
    repo.commit("Edit the top", &[(FILE, &source(&[(2, "two")]))]);
    repo.on_branch(BRANCH, || drop(repo.git(&["rebase", "-q", "main"])));
    expect(check(&repo), "wait", &["STALE_EVIDENCE"]);
}

#[test]
fn a_criss_cross_history_cannot_hide_a_revert() {
    let repo = project("");
    let first = repo.rev(BRANCH);
    repo.commit("A fix on main", &[("old.txt", "fixed\n")]);
    repo.on_branch(BRANCH, || drop(repo.git(&["merge", "-q", "main"])));
    repo.git(&["merge", "-q", &first]);
    repo.commit_on(BRANCH, &[("new.py", "x\n")]);
    review(&repo, "ada", &[], &[]);
    expect(check(&repo), "pass", &[]);
    repo.commit_on(BRANCH, &[("old.txt", "old\n")]);
    expect(check(&repo), "wait", &["UNREVIEWED_FILES"]).says("old.txt");
}
