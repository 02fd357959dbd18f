//! The commands that are run once.

use std::fs;

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::{LARGE, Project};
use crate::table;

pub fn run(bench: &Bench) {
    let project = &Project::new(&bench.sandbox, "large", LARGE);
    for (line, made) in [
        ("init", "countersign.toml"),
        ("hooks install", ".git/hooks/reference-transaction"),
        ("man pages", "pages/countersign.1"),
    ] {
        let prepare = || {
            project.git(&["clean", "-fdq"]);
            fs::remove_dir_all(project.path(".git/hooks")).ok();
            command(project, &format!("countersign {line}"))
        };
        let job = Job::new(prepare, |run| {
            run.exits(0);
            assert!(project.path(made).exists());
        });
        table::alone(&format!("`{line}`"), bench.timer.time(&job));
    }
    for (line, words) in [
        ("doctor --local", "hooks"),
        ("schema record", "base_commit"),
        ("completions bash", "validate"),
    ] {
        let job = Job::saying(|| command(project, &format!("countersign {line}")), words);
        table::alone(&format!("`{line}`"), bench.timer.time(&job));
    }
}
