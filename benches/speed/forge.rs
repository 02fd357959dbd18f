//! `sync`, `action` and `propose`, against the GitHub double.

use std::cell::{Cell, RefCell};
use std::process::Command;

use countersign_kit::Run;
use countersign_kit::github::{ADMIN, GitHub, Hosted};

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::{LARGE, Project, SMALL, Size, branch};
use crate::table::{self, Figure, Goal};

const FINDINGS: usize = 30;
const FIVE: Figure = Figure::Count(5);

/// A reviewed project, which each run gets a new copy of on the forge.
struct Site {
    project: Project,
    github: GitHub,
    copies: Cell<usize>,
    latest: RefCell<Option<Hosted>>,
}

impl Site {
    fn new(bench: &Bench, name: &str, size: Size, findings: usize) -> Self {
        let project = Project::new(&bench.sandbox, name, size);
        (0..size.changes).for_each(|change| project.review(change, findings));
        Self {
            project,
            github: GitHub::start(),
            copies: Cell::new(0),
            latest: RefCell::default(),
        }
    }

    fn host(&self) -> Hosted {
        let name = format!("acme/copy{}", self.copies.replace(self.copies.get() + 1));
        let hosted = self.github.host(&name, &self.project);
        self.latest.borrow_mut().insert(hosted).clone()
    }

    fn open_pulls(&self) {
        let (hosted, changes) = (self.host(), 0..self.project.size.changes);
        let refs = ["refs/heads/agent/*", "refs/countersign/open/*"];
        hosted.push(&self.project, &refs);
        changes.for_each(|change| drop(hosted.open_pull(&branch(change))));
    }

    fn hosted(&self) -> Hosted {
        self.latest.borrow().clone().unwrap()
    }

    /// Requests are counted from here.
    fn countersign(&self, line: &str) -> Command {
        let (mut command, hosted) = (command(&self.project, line), self.hosted());
        command.envs(hosted.env(&hosted.workflow_token()));
        self.github.take_exchanges();
        command
    }

    fn assert_reported(&self, run: Run) {
        run.exits(0);
        for pull in self.hosted().pulls() {
            assert_eq!(pull.comments.len(), 1);
            assert!(pull.comments[0].body.contains("is read"));
            assert_eq!(self.hosted().statuses(&pull.head)[0].state, "success");
        }
    }

    /// Pull requests that have yet to be reported on.
    fn first_report<'a>(&'a self, start: impl Fn() -> Command + 'a) -> Job<'a> {
        let prepare = move || {
            self.open_pulls();
            start()
        };
        Job::new(prepare, |run| self.assert_reported(run))
    }

    fn requests(&self) -> Figure {
        Figure::Count(self.github.take_requests().len())
    }
}

pub fn run(bench: &Bench) {
    let site = &Site::new(bench, "small", SMALL, FINDINGS);
    beside_danger(bench, site);

    let action = site.first_report(|| {
        let mut action = site.countersign("countersign action --pull-request 1");
        let files = ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"];
        action.envs(files.map(|name| (name, bench.sandbox.path(name))));
        action
    });
    let work = "`action`, the same pull request";
    table::alone(work, bench.timer.time(&action));
    table::within("the same, API requests", site.requests(), FIVE);
    site.assert_reported(Run::of(&mut site.countersign("countersign sync 1")));
    let writes = Figure::Count(site.github.take_writes().len());
    let work = "`sync`, an event that changes nothing, writes";
    table::within(work, writes, Figure::Count(0));

    let propose = Job::new(
        || {
            site.host();
            let pushed_to_last_copy = format!("refs/remotes/origin/{}", branch(0));
            site.project
                .git(&["update-ref", "-d", &pushed_to_last_copy]);
            let mut propose = site.countersign("countersign propose --all");
            propose.env("GITHUB_TOKEN", site.github.token(ADMIN));
            propose
        },
        |run| {
            run.exits(0);
            assert_eq!(site.hosted().pulls().len(), 1);
        },
    );
    table::alone("`propose`, one change", bench.timer.time(&propose));

    let size = Size {
        changes: 1,
        files_a_change: 300,
        ..LARGE
    };
    let site = Site::new(bench, "large", size, 1000);
    let sync = site.first_report(|| site.countersign("countersign sync 1"));
    let work = "`sync`, 300 of 20,000 files changed, 1,000 findings";
    table::alone(work, bench.timer.time(&sync));
    table::within("the same, API requests", site.requests(), FIVE);

    sweep(bench);
}

fn beside_danger(bench: &Bench, site: &Site) {
    let (work, peer) = ("`sync`, one pull request, 30 findings", "`danger ci`");
    let sync = site.first_report(|| site.countersign("countersign sync 1"));
    let cached = site.first_report(|| site.countersign("countersign sync 1 --cache ../cache"));
    let Some(danger) = &bench.danger else {
        table::alone(work, bench.timer.time(&sync));
        return table::not_measured("the same", peer);
    };
    let ci = site.first_report(|| {
        let mut ci = danger.command(&site.project, FINDINGS, &["ci"]);
        ci.envs([
            ("DANGER_MANUAL_CI", "true"),
            ("DANGER_MANUAL_GH_REPO", &site.hosted().name),
            ("DANGER_MANUAL_PR_NUM", "1"),
            ("DANGER_GITHUB_API_BASE_URL", &site.github.api_url()),
            ("DANGER_GITHUB_API_TOKEN", &site.github.token(ADMIN)),
        ]);
        site.github.take_exchanges();
        ci
    });
    let [cold, warm, theirs] = bench.timer.race([&sync, &cached, &ci]);
    table::beside(work, cold, peer, theirs, Goal::TimesLess(10.0));
    let [(memory, requests), (their_memory, their_requests)] =
        [&sync, &ci].map(|job| (bench.timer.memory(job), site.requests()));
    let third = Goal::TimesLess(3.0);
    table::beside("the same, memory", memory, peer, their_memory, third);
    let work = "the same, API requests";
    table::beside(work, requests, peer, their_requests, Goal::None);
    let work = "`sync --cache`, the same with nothing new to fetch";
    table::beside(work, warm, peer, theirs, Goal::None);
}

fn sweep(bench: &Bench) {
    let size = Size {
        files: 2000,
        changes: 100,
        ..LARGE
    };
    let site = Site::new(bench, "busy", size, 6);
    site.open_pulls();
    let sweep = Job::new(
        || site.countersign("countersign sync"),
        |run| site.assert_reported(run.says("#100 ")),
    );
    let work = "`sync`, a sweep of 100 unchanged pull requests";
    table::alone(work, bench.timer.time(&sweep));
    table::within("the same, API requests", site.requests(), FIVE);
}
