//! One seeded day on which requests fail, deliveries go astray and the App is killed.
//!
//! Two changes deserve to land and one does not. The seed picks the trouble; threads and clocks
//! still decide which request it falls on, so a failure prints the whole day.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::github::{
    APP_BOT, App, Check, Delivery, Fault, GitHub, Hosted, Phase, Protection, Pull, Request,
};
use crate::{Deployment, Sandbox, Server, eventually};

const GOOD: [&str; 2] = ["FEAT-2", "FEAT-3"];
const BAD: &str = "FEAT-1";
const MARKER: &str = "<!-- countersign";

/// Why the bad change must not land.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Flaw {
    Finding,
    FailedCheck,
    /// It is fine until an unreviewed commit arrives, just ahead of the merge request.
    PushedUnderTheMerge,
}

/// What main allows, and so how the harness update has to get there.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Main {
    TakesPushes,
    WantsSignatures,
    /// Only pull requests, up to date and with both checks.
    Strict,
}

impl Main {
    fn protection(self) -> Option<Protection> {
        match self {
            Self::TakesPushes => None,
            Self::WantsSignatures => Some(Protection {
                signed_commits: true,
                ..Protection::default()
            }),
            Self::Strict => Some(Protection {
                strict: true,
                ..Protection::requiring(&["test", "countersign"])
            }),
        }
    }
}

/// What a day held.
#[derive(Debug, Default, Clone, Copy)]
pub struct Tally {
    pub faults: usize,
    pub kills: usize,
    pub replicas: usize,
}

struct Storm {
    rng: Rng,
    /// Out of 1,000, for a read. A write is hit four times as often.
    odds: u32,
    faults_left: usize,
    kills_left: usize,
    servers: Vec<Arc<Server>>,
    tally: Tally,
}

impl Storm {
    fn strike(&mut self, request: &Request) -> Option<Fault> {
        let odds = self.odds * if request.is_write() { 4 } else { 1 };
        if self.kills_left > 0 && request.is_write() && self.rng.u8(..8) == 0 {
            self.kills_left -= 1;
            self.tally.kills += 1;
            self.rng.choice(&self.servers)?.kill();
            return self.rng.bool().then_some(Fault::Drop);
        }
        if self.faults_left == 0 || self.rng.u32(..1000) >= odds {
            return None;
        }
        self.faults_left -= 1;
        self.tally.faults += 1;
        let limit = |status| Fault::RateLimit {
            status,
            retry_after: 1,
        };
        self.rng
            .choice([
                Fault::Status(500),
                Fault::Status(502),
                Fault::Status(503),
                limit(403),
                limit(429),
                Fault::BudgetSpent { resets_in: 1 },
                Fault::ExpiredToken,
                Fault::Hang(Duration::from_secs(60)),
                Fault::Drop,
            ])
            // Git sits out a silence for longer than a test should.
            .map(|fault| match fault {
                Fault::Hang(_) if !request.is_api() => Fault::Hang(Duration::from_millis(300)),
                other => other,
            })
    }
}

struct Day {
    site: Deployment,
    repo: Hosted,
    flaw: Flaw,
    main: Main,
    storm: Arc<Mutex<Storm>>,
    rng: Rng,
    delayed: Vec<Delivery>,
    logs: String,
}

/// Panics, naming the seed, unless everything ends as it should.
pub fn run(sandbox: &Sandbox, seed: u64) -> Tally {
    let mut day = Day::new(sandbox, seed);
    let mut faults = Vec::new();
    let _ = eventually(|| {
        day.tick();
        faults = day.unfinished();
        faults.is_empty()
    });
    let tally = day.calm_down();
    faults.extend(day.unfinished().into_iter().chain(day.wrongs(tally)));
    if !faults.is_empty() {
        let exchanges = day.site.github.take_exchanges();
        let lines: Vec<_> = exchanges.iter().map(ToString::to_string).collect();
        let story = format!("{}\n{}", lines.join("\n"), day.logs);
        panic!(
            "{story}\nseed {seed}, {:?}, {:?}, {tally:?}: {faults:#?}",
            day.flaw, day.main
        );
    }
    tally
}

impl Day {
    fn new(sandbox: &Sandbox, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let flaws = [Flaw::Finding, Flaw::FailedCheck, Flaw::PushedUnderTheMerge];
        let flaw = flaws[(seed % 3) as usize];
        let method = rng.choice(["merge", "squash", "rebase"]).unwrap();
        let policy = format!(
            "[checks]\nrequired = [\"test\"]\n[merge]\nauto = true\nmethod = \"{method}\"\n"
        );
        let (site, work) = (
            Deployment::new(sandbox, GitHub::start()),
            sandbox.repo("work"),
        );
        work.add_harness(&[BAD, GOOD[0], GOOD[1]]);
        work.commit("Add the policy", &[("countersign.toml", &policy)]);
        let repo = site.host("acme/widgets", &work);
        repo.push_reviewed(&work, BAD, |record| match flaw {
            Flaw::Finding => {
                record.with_confirmed("FEAT-1.txt:1", "critical", "It deletes the data.")
            }
            _ => record,
        });
        for id in GOOD {
            repo.push_reviewed(&work, id, |record| record);
        }
        if flaw == Flaw::PushedUnderTheMerge {
            push_under_the_merge(&site.github, repo.clone());
        }
        let mains = [Main::TakesPushes, Main::WantsSignatures, Main::Strict];
        let main = mains[(seed / 3 % 3) as usize];
        if let Some(rules) = main.protection() {
            repo.protect("main", rules);
        }
        let replicas = 1 + (seed % 2) as usize;
        let storm = Arc::new(Mutex::new(Storm {
            odds: rng.u32(15..45),
            faults_left: rng.usize(4..12),
            kills_left: rng.usize(..3),
            rng: rng.fork(),
            servers: Vec::new(),
            tally: Tally {
                replicas,
                ..Tally::default()
            },
        }));
        let weather = storm.clone();
        site.github
            .intercept(move |request, _| weather.lock().unwrap().strike(request));
        Self {
            site,
            repo,
            flaw,
            main,
            storm,
            rng,
            delayed: Vec::new(),
            logs: String::new(),
        }
    }

    fn start(&self, replica: usize) -> Arc<Server> {
        let cache = format!("cache-{replica}");
        Arc::new(self.site.serve(&[
            "--sweep-every",
            "2",
            "--timeout",
            "2",
            "--cache-dir",
            &cache,
        ]))
    }

    /// Plays the supervisor, the CI service and GitHub's postman.
    fn tick(&mut self) {
        let mut storm = self.storm.lock().unwrap();
        for replica in 0..storm.tally.replicas {
            match storm.servers.get_mut(replica) {
                Some(server) if server.is_running() => {}
                Some(dead) => self.logs += &std::mem::replace(dead, self.start(replica)).log(),
                None => storm.servers.push(self.start(replica)),
            }
        }
        let servers = storm.servers.clone();
        drop(storm);
        for pull in self.repo.pulls().iter().filter(|pull| pull.is_open()) {
            if self.check(pull, "test").is_none() {
                let fails = self.flaw == Flaw::FailedCheck && is_for(pull, BAD);
                let check = if fails {
                    Check::failed("test")
                } else {
                    Check::passed("test")
                };
                self.repo.add_check(&pull.head, check);
            }
        }
        let mut deliveries = self.site.app.take_deliveries();
        deliveries.append(&mut self.delayed);
        self.rng.shuffle(&mut deliveries);
        for delivery in deliveries {
            if self.rng.u8(..4) > 0 {
                let server = self.rng.choice(&servers).unwrap();
                delivery.send(&server.webhook(), App::WEBHOOK_SECRET);
            }
            if self.rng.u8(..3) == 0 {
                self.delayed.push(delivery);
            }
        }
    }

    /// Lets every run in flight end, so that whatever harm it can still do is done.
    fn calm_down(&mut self) -> Tally {
        self.site.github.stop_intercepting();
        self.tick();
        let mut storm = self.storm.lock().unwrap();
        for server in std::mem::take(&mut storm.servers) {
            assert_eq!(server.stop(), Some(0));
            self.logs += &server.log();
        }
        let last = self.site.serve(&["--cache-dir", "cache-0"]);
        self.site.deliver(&[&last]);
        self.logs += &last.log();
        storm.tally
    }

    fn check(&self, pull: &Pull, name: &str) -> Option<Check> {
        let runs = self.repo.check_runs(&pull.head);
        runs.into_iter().rfind(|run| run.name == name)
    }

    fn conclusion(&self, pull: &Pull, name: &str) -> String {
        self.check(pull, name)
            .and_then(|run| run.conclusion)
            .unwrap_or_default()
    }

    /// What has still to converge. It asks git nothing, since it is asked often.
    fn unfinished(&self) -> Vec<String> {
        let (pulls, mut left) = (self.repo.pulls(), Vec::new());
        let open_evidence = self.repo.refs("refs/countersign/open/");
        for id in [BAD, GOOD[0], GOOD[1]] {
            let Some(pull) = pulls.iter().find(|pull| is_for(pull, id)) else {
                left.push(format!("{id} has no pull request"));
                continue;
            };
            let ours = pull
                .comments
                .iter()
                .filter(|comment| comment.author == APP_BOT);
            let comments = ours
                .filter(|comment| comment.body.starts_with(MARKER))
                .count();
            let has_evidence = open_evidence.iter().any(|name| name.ends_with(id));
            let found = (
                comments,
                self.conclusion(pull, "countersign"),
                pull.is_open(),
                has_evidence,
            );
            let verdict = match self.flaw {
                _ if id != BAD => "success",
                Flaw::PushedUnderTheMerge => "action_required",
                Flaw::Finding | Flaw::FailedCheck => "failure",
            };
            if found != (1, verdict.to_owned(), id == BAD, id == BAD) {
                left.push(format!(
                    "{id}: (comments, verdict, open, evidence) = {found:?}"
                ));
            }
        }
        let follow_ups = self.repo.refs("refs/heads/countersign/");
        left.extend(follow_ups.iter().map(|name| format!("{name} is left")));
        left
    }

    fn wrongs(&self, tally: Tally) -> Vec<String> {
        let mut wrongs = Vec::new();
        let mut expect = |holds: bool, what: String| wrongs.extend((!holds).then_some(what));
        let file = |name| self.repo.file("main", &format!(".EnjoyHarness/{name}"));
        let (events, state) = (file("EVENT_LOG.md"), file("GLOBAL_STATE.md"));
        let list: Value = serde_json::from_str(&file("feature_list.json")).unwrap();
        let features = list["features"].as_array().unwrap().iter();
        let passes: BTreeMap<_, _> = features
            .map(|one| (one["id"].as_str().unwrap(), one["passes"] == true))
            .collect();
        for (id, passes) in passes {
            let lands = id != BAD;
            let lines: Vec<_> = events.lines().filter(|line| line.contains(id)).collect();
            let completions = lines.iter().all(|line| line.contains("FEATURE_COMPLETE"));
            expect(
                completions && lines.len() == usize::from(lands),
                format!("{id} has the events {lines:?}"),
            );
            expect(
                passes == lands && state.contains(id) != lands,
                format!("{id}: passes is {passes} in {state}"),
            );
        }
        let mut pulls = self.repo.pulls();
        // A replica that was overtaken can open one for a merged branch, which has to be closed.
        let counts = |pull: &Pull| pull.is_open() || pull.merge_commit().is_some();
        pulls.retain(|pull| pull.branch.starts_with("agent/") && counts(pull));
        expect(pulls.len() == 3, format!("{} pull requests", pulls.len()));
        let merged: Vec<_> = pulls
            .iter()
            .filter(|pull| pull.merge_commit().is_some())
            .collect();
        for pull in &merged {
            expect(
                self.conclusion(pull, "test") == "success",
                format!("#{} was merged untested", pull.number),
            );
        }
        // Between two replicas only strict protection closes this race.
        let has_both = |pull: &&Pull| {
            let files = self.repo.git(&["ls-tree", "--name-only", &pull.head]);
            GOOD.iter().all(|id| files.contains(id))
        };
        expect(
            tally.replicas > 1 && self.main != Main::Strict || merged.iter().any(has_both),
            "the two changes were never tested together".into(),
        );
        let leaked = self
            .site
            .app
            .tokens()
            .iter()
            .any(|token| self.logs.contains(token));
        expect(
            !leaked && !self.logs.contains("panic"),
            "the log has a token or a panic".into(),
        );
        wrongs
    }
}

fn is_for(pull: &Pull, id: &str) -> bool {
    pull.branch.ends_with(id)
}

fn push_under_the_merge(github: &GitHub, repo: Hosted) {
    let pushed = std::sync::Once::new();
    github.intercept(move |request, phase| {
        let merges = |pull: &Pull| {
            is_for(pull, BAD) && request.matches(&format!("PUT /pulls/{}/merge", pull.number))
        };
        if phase == Phase::Before && request.method == "PUT" && repo.pulls().iter().any(merges) {
            pushed.call_once(|| {
                drop(repo.commit(&format!("agent/{BAD}"), &[("FEAT-1.txt", "unreviewed\n")]))
            });
        }
        None
    });
}
