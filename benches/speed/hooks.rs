//! What the hooks add to git's own commands.

use std::cell::Cell;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::{LARGE, Project, branch, path};
use crate::table::{self, Goal};

const WITH: &str = "git";
const WITHOUT: &str = "git -c core.hooksPath=none";
const WITH_IDLE: &str = "git -c core.hooksPath=../idle";
const PEER: &str = "without them";

pub fn run(bench: &Bench) {
    let project = &Project::new(&bench.sandbox, "large", LARGE);
    let start = &project.make_ready();
    project.countersign(&["hooks", "install"]).exits(0);

    let merge = |git: &'static str| {
        let prepare = move || {
            start.restore();
            command(project, &format!("{git} merge --no-ff {}", branch(0)))
        };
        Job::new(prepare, move |run| {
            run.exits(0).says("5 files changed");
            project.assert_landed(usize::from(git == WITH));
        })
    };
    let [with, without] = bench.timer.race([&merge(WITH), &merge(WITHOUT)]);
    let work = "`git merge` of a gated change, hooks judging it and updating the harness";
    table::beside(work, with, PEER, without, Goal::None);

    project.git(&["switch", "-q", "-c", "topic"]);
    let edition = &Cell::new(0);
    let commit = |git: &'static str| {
        let prepare = move || {
            edition.set(edition.get() + 1);
            project.write(&path(1), edition.get().to_string());
            project.git(&["add", &path(1)]);
            command(project, &format!("{git} commit -m Edit"))
        };
        Job::new(prepare, |run| drop(run.exits(0).says("1 file changed")))
    };
    for hook in ["reference-transaction", "post-commit"] {
        let file = format!("../idle/{hook}");
        project.write(&file, "#!/bin/sh\n");
        fs::set_permissions(project.path(file), Permissions::from_mode(0o755)).unwrap();
    }
    let jobs = [WITH, WITHOUT, WITH_IDLE].map(commit);
    let [with, without, idle] = bench.timer.race(jobs.each_ref());
    let work = "`git commit` on another branch, 20,000 files, hooks installed";
    table::beside(work, with, PEER, without, Goal::AtMostTimes(1.2));
    let work = "the same with empty scripts for hooks";
    table::beside(work, idle, PEER, without, Goal::None);
}
