//! `status`.

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::{LARGE, Project, Size, branch};
use crate::table::{self, Goal};

pub fn run(bench: &Bench) {
    for (changes, goal) in [(5, Goal::None), (200, Goal::TimesLess(2.0))] {
        let size = Size { changes, ..LARGE };
        let project = Project::new(&bench.sandbox, &changes.to_string(), size);
        (0..changes).for_each(|change| project.review(change, 6));
        project.report_done();
        let status = Job::new(
            || command(&project, "countersign status"),
            |run| {
                let screen = run.exits(0).stdout;
                let passes = |line: &&str| line.contains("agent/") && line.contains("pass");
                assert_eq!(screen.lines().filter(passes).count(), changes, "{screen}");
            },
        );
        let merge = |change| format!("git merge-tree --write-tree main {}\n", branch(change));
        project.write("../merges", String::from_iter((0..changes).map(merge)));
        let merges = Job::new(
            || command(&project, "sh -e ../merges"),
            |run| assert_eq!(run.exits(0).stdout.lines().count(), changes),
        );
        let [ours, git] = bench.timer.race([&status, &merges]);
        let work = format!("`status`, {changes} open changes, three records each");
        table::beside(&work, ours, "`git merge-tree` for each", git, goal);
    }
}
