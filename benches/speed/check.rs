//! `check`, as the repository grows.

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::{LARGE, OVERLAPPING, Project, SMALL, SURROUNDED, Size, branch};
use crate::table::{self, Goal};

const FINDINGS: usize = 30;
const DEFECT: &str = "is read before";

pub fn run(bench: &Bench) {
    let reviewed = |name, size| {
        let project = Project::new(&bench.sandbox, name, size);
        project.review(0, FINDINGS);
        project
    };
    let large = reviewed("large", LARGE);
    large.review(OVERLAPPING, FINDINGS);
    large.review(SURROUNDED, FINDINGS);
    let usual = "`check`, 20,000 files, three records, 30 findings";
    for (work, change) in [
        (usual, 0),
        ("the same, main having edited one of its files", OVERLAPPING),
        ("the same, main having edited around its edit", SURROUNDED),
    ] {
        let line = format!("git merge-tree --write-tree main {}", branch(change));
        let merge = Job::new(
            || command(&large, &line),
            |run| assert_eq!(run.exits(0).stdout.trim().len(), 40),
        );
        let [ours, git] = bench.timer.race([&check(&large, change), &merge]);
        let peer = "`git merge-tree --write-tree`";
        table::beside(work, ours, peer, git, Goal::AtMostTimes(3.0));
    }
    beside_danger(bench, &large, usual);

    let files = |files| Size { files, ..LARGE };
    let commits = |commits| Size { commits, ..LARGE };
    let twice = Goal::AtMostTimes(2.0);
    for (name, size, goal) in [
        ("200 files", SMALL, Goal::None),
        ("200,000 files", files(200_000), twice),
        ("100,000 commits", commits(100_000), twice),
    ] {
        let other = reviewed(name, size);
        let [ours, usual] = bench.timer.race([&check(&other, 0), &check(&large, 0)]);
        let peer = "itself at 20,000 files, 200 commits";
        table::beside(&format!("`check`, {name}"), ours, peer, usual, goal);
    }
}

fn check(project: &Project, change: usize) -> Job<'_> {
    Job::new(
        move || command(project, &format!("countersign check {}", branch(change))),
        |run| assert!(run.exits(0).stdout.matches(DEFECT).count() >= FINDINGS / 2),
    )
}

fn beside_danger(bench: &Bench, project: &Project, work: &str) {
    let peer = "`danger local`";
    let Some(danger) = &bench.danger else {
        return table::not_measured(work, peer);
    };
    project.git(&["switch", "-q", &branch(0)]);
    let local = Job::new(
        || danger.command(project, FINDINGS, &["local", "--base", "main"]),
        |run| assert_eq!(run.exits(0).stdout.matches(DEFECT).count(), FINDINGS / 2),
    );
    let [ours, theirs] = bench.timer.race([&check(project, 0), &local]);
    table::beside(work, ours, peer, theirs, Goal::TimesLess(50.0));
    project.git(&["switch", "-q", "main"]);
}
