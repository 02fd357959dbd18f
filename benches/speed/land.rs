//! `land`, beside a script that does the same with git, jq and sed.

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::{LARGE, Project, branch, feature};
use crate::table::{self, Goal};

pub fn run(bench: &Bench) {
    let project = &Project::new(&bench.sandbox, "large", LARGE);
    let start = &project.make_ready();
    project.write("../by-hand", include_str!("land-by-hand.sh"));
    for (work, count, what, times) in [
        ("`land`, one change, 20,000 files", 1, &*branch(0), 2.0),
        ("`land --all`, 20 changes", LARGE.changes, "--all", 15.0),
    ] {
        let landing = |line: String| {
            let prepare = move || {
                start.restore();
                command(project, &line)
            };
            Job::new(prepare, move |run| {
                run.exits(0);
                project.assert_landed(count);
            })
        };
        let features = Vec::from_iter((0..count).map(feature)).join(" ");
        let [ours, by_hand] = bench.timer.race([
            &landing(format!("countersign land {what}")),
            &landing(format!("sh ../by-hand {features}")),
        ]);
        let peer = "`git merge --no-ff`, jq, sed, `git commit`";
        table::beside(work, ours, peer, by_hand, Goal::TimesLess(times));
    }
}
