//! Landings that are stopped by SIGKILL or a full disk, and many more histories. Needs strace.

use std::collections::HashMap;
use std::sync::Mutex;

use countersign_kit::histories::compare_with_git;
use countersign_kit::{Run, WorkTree};

use crate::sandbox;

const IDS: [&str; 3] = ["A-1", "A-2", "A-3"];
/// Every call by which a run changes what is on disk, or waits for git to do so.
const CALLS: &str = "/^(rename|unlink|mkdir|rmdir|link|symlink|write|wait|fchmod|chmod|utimens)";

/// A batch that edits, deletes and adds, beside uncommitted work of the user's.
fn batch() -> WorkTree {
    let repo = sandbox().finished(&IDS);
    repo.commit("More", &[("mine", "committed\n")]);
    repo.finish("A-1", &[("README.md", "Rewritten.\n")]);
    repo.finish("A-2", &[("deep/er/file", "new\n")]);
    repo.record("agent/A-2", "ada").attach("agent/A-2");
    repo.sh(
        "git pack-refs --all; echo staged >mine; git add mine; echo unstaged >>mine
        echo uncommitted >>.EnjoyHarness/EVENT_LOG.md",
    );
    repo
}

fn assert_next_run_finishes(repo: &WorkTree) {
    assert_eq!(repo.sh("git fsck --no-dangling --no-progress 2>&1"), "");
    repo.assert_no_pass_without_code();
    repo.countersign(&["land", "--all"]).exits(0);
    repo.assert_landed(&IDS);
    assert_eq!(repo.logged("uncommitted"), 1);
    assert_eq!(
        repo.sh("git show :mine; cat mine; git checkout -q HEAD mine"),
        "staged\nstaged\nunstaged\n"
    );
    assert_eq!(repo.sh("git worktree list | wc -l").trim(), "1");
    assert_eq!(
        repo.sh("cat .git/countersign/landed/*/*/RESULT.md | grep -c CLEAN"),
        "3\n"
    );
    repo.assert_tidy();
}

/// Runs the batch under strace in a copy of `start`, where one subagent has a work tree.
fn traced(start: &WorkTree, name: &str, expression: &str) -> (WorkTree, Run) {
    let repo = start.copy(name);
    repo.sh("git worktree add -q .subharness/A-3/WORK_TREE agent/A-3");
    let mut strace = repo.command("strace");
    strace.args(["-o", ".git/trace", "-e", expression]);
    let run = Run::of(strace.args(["countersign", "land", "--all"]));
    (repo, run)
}

/// The calls of an undisturbed run, each as strace's name for it and its number.
fn points(start: &WorkTree) -> Vec<(String, usize)> {
    let (repo, run) = traced(start, "whole", &format!("trace={CALLS}"));
    run.exits(0);
    let (trace, mut counts) = (repo.read(".git/trace"), HashMap::new());
    let calls = trace
        .lines()
        .filter_map(|line| Some(line.split_once('(')?.0));
    let numbered = calls.filter(|call| !call.contains(' ')).map(|call| {
        let count = counts.entry(call).or_insert(0);
        *count += 1;
        (call.to_owned(), *count)
    });
    numbered.collect()
}

/// Much of the time goes in waiting for abandoned locks to age.
fn in_parallel<T: Send>(items: Vec<T>, work: impl Fn(T) + Sync) {
    let items = Mutex::new(items);
    let next = || items.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| std::iter::from_fn(next).for_each(&work));
        }
    });
}

#[test]
fn sigkill_at_200_seeded_points_of_a_batch() {
    let start = batch();
    let mut points = points(&start);
    fastrand::Rng::with_seed(1).shuffle(&mut points);
    println!("{} points", points.len());
    let killed = Mutex::new(0);
    // A run now and then makes fewer calls, as when two objects share a folder, and is not killed.
    in_parallel(points, |(call, number)| {
        if *killed.lock().unwrap() < 200 {
            println!("SIGKILL at {call} {number}");
            let inject = format!("inject={call}:signal=KILL:when={number}");
            let (repo, run) = traced(&start, &format!("{call}-{number}"), &inject);
            *killed.lock().unwrap() += usize::from(run.code != 0);
            assert_next_run_finishes(&repo);
        }
    });
    assert!(killed.into_inner().unwrap() >= 200);
}

#[test]
fn a_disk_that_fills_up_at_any_point() {
    let start = batch();
    // A real file system with `room` pages free, in a mount namespace of the test's own.
    let fill = |room: usize| {
        let script = format!(
            "mkdir ../small-{room}; mount -t tmpfs -o size=2m small ../small-{room}
            cp -a . ../small-{room}/shop; cd ../small-{room}/shop
            head -c {} /dev/zero >../room; cat /dev/zero >../full 2>/dev/null || rm ../room
            trap 'cp -a . ../../after-{room}' EXIT; countersign land --all",
            room * 4096,
        );
        let run = Run::of(start.command("unshare").args(["-rm", "sh", "-ec", &script]));
        let repo = start.sandbox.dir(format!("after-{room}"));
        assert!([0, 3].contains(&run.code), "{}", run.text());
        assert_next_run_finishes(&repo);
        run
    };
    let enough = (0..200).find(|&room| {
        let run = fill(room);
        // The second is all that git says of a ref.
        let names_cause = ["space", "couldn't write"]
            .iter()
            .any(|it| run.text().contains(it));
        assert!(run.code == 0 || names_cause, "{}", run.text());
        run.code == 0
    });
    assert!(enough.is_some_and(|room| room > 20), "{enough:?}");
}

#[test]
fn on_many_seeded_histories_the_tree_and_the_conflicts_are_gits() {
    let merged = Mutex::new(0);
    in_parallel((100..200).collect(), |seed| {
        let is_merged = compare_with_git(&sandbox(), seed);
        *merged.lock().unwrap() += usize::from(is_merged);
    });
    let merged = merged.into_inner().unwrap();
    assert!((20..80).contains(&merged), "{merged} of 100 merged");
}
