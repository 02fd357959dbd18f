//! A burst of pull requests against `countersign serve`, on the GitHub double.
//!
//! `cargo bench --bench burst -- [INSTALLATIONS]` spreads the repositories over that many
//! installations. With one, the default, GitHub's limits make it last 13 minutes.
//! `COUNTERSIGN_BIN` names another binary to measure. It fails if a figure misses its target.

use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use countersign_kit::github::{APP_BOT, App, Delivery, Exchange, GitHub, Hosted, Pull};
use countersign_kit::{Deployment, Sandbox, Server};

const REPOSITORIES: usize = 20;
const PULLS_EACH: usize = 25;
const SENDERS: usize = 10;
const MINUTE: Duration = Duration::from_secs(60);
const GIVE_UP_AFTER: Duration = Duration::from_secs(1800);

/// One of GitHub's secondary limits, which apply to each installation.
struct Limit {
    name: &'static str,
    most: usize,
    span: Duration,
    cost: fn(&Exchange) -> usize,
}

const LIMITS: [Limit; 3] = [
    Limit {
        name: "points in a minute",
        most: 900,
        span: MINUTE,
        cost: |request| if request.is_write() { 5 } else { 1 },
    },
    Limit {
        name: "writes in a minute",
        most: 80,
        span: MINUTE,
        cost: |request| request.is_write().into(),
    },
    Limit {
        name: "new comments in an hour",
        most: 500,
        span: Duration::from_secs(3600),
        cost: |request| request.matches("POST /comments").into(),
    },
];

impl Limit {
    /// The most that was spent in any one span. `requests` are in order of arrival.
    fn peak(&self, requests: &[&Exchange]) -> usize {
        let from = |first: usize| {
            let end = requests[first].arrived + self.span;
            let within = requests[first..].iter().take_while(|it| it.arrived < end);
            within.map(|request| (self.cost)(request)).sum()
        };
        (0..requests.len()).map(from).max().unwrap_or_default()
    }
}

struct Burst {
    /// How long each delivery waited for its answer, shortest first.
    answers: Vec<Duration>,
    took: Duration,
    requests: Vec<Exchange>,
    peak_kib: Option<u64>,
}

fn main() -> ExitCode {
    let chosen = env::args().skip(1).find_map(|word| word.parse().ok());
    let installations = chosen.unwrap_or(1).clamp(1, REPOSITORIES);
    let sandbox = Sandbox::for_measuring(env!("CARGO_BIN_EXE_countersign"));
    let site = Deployment::new(&sandbox, GitHub::start());
    let (server, repos) = prepare(&site, &sandbox, installations);
    let burst = endure(&site, &server, &repos);
    let log = server.log();
    assert!(!log.contains(r#""level":"ERROR""#), "{log}");
    if report(&burst, installations) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn owner(installation: usize) -> String {
    format!("team-{installation:02}")
}

/// An idle server that has yet to hear of any pull request. One in five has a blocking finding.
fn prepare(site: &Deployment, sandbox: &Sandbox, installations: usize) -> (Server, Vec<Hosted>) {
    let work = sandbox.repo("work");
    let name = |number| format!("{}/project-{number}", owner(number % installations));
    let repos = Vec::from_iter((0..REPOSITORIES).map(|number| site.host(&name(number), &work)));
    let server = site.serve(&[]);
    site.deliver(&[&server]);
    let branches = Vec::from_iter((0..PULLS_EACH).map(|number| format!("agent/{number}")));
    for (number, branch) in branches.iter().enumerate() {
        work.commit_on(branch, &[("work.txt", &format!("Part {number}.\n"))]);
        let mut record = work.record(branch, "claude");
        if number % 5 == 0 {
            record = record.with_confirmed("work.txt:1", "high", "The count is off by one.");
        }
        record.attach(branch);
    }
    for repo in &repos {
        repo.push(&work, &["refs/heads/agent/*", "refs/countersign/open/*"]);
        for branch in &branches {
            repo.open_pull(branch);
        }
    }
    site.github.take_exchanges();
    (server, repos)
}

/// Sends every delivery, and those that the App's own writes cause, until all is done.
fn endure(site: &Deployment, server: &Server, repos: &[Hosted]) -> Burst {
    let (start, mut answers) = (Instant::now(), Vec::new());
    loop {
        let (was_idle, deliveries) = (server.is_idle(), site.app.take_deliveries());
        if was_idle && deliveries.is_empty() {
            break;
        }
        assert!(start.elapsed() < GIVE_UP_AFTER, "{}", server.log());
        answers.extend(send_at_once(server, deliveries));
        thread::sleep(Duration::from_millis(100));
    }
    for repo in repos {
        let is_up_to_date = |pull: &Pull| {
            let wanted = ["failure", "success"][usize::from(pull.number % 5 != 1)];
            let ours = pull.comments.iter().filter(|it| it.author == APP_BOT);
            let check = repo.check_runs(&pull.head).pop();
            ours.count() == 1 && check.and_then(|run| run.conclusion).as_deref() == Some(wanted)
        };
        assert!(repo.pulls().iter().all(is_up_to_date), "{}", repo.name);
    }
    answers.sort();
    let mut requests = site.github.take_exchanges();
    requests.retain(|request| request.is_api());
    requests.sort_by_key(|request| request.arrived);
    let last_write = requests.iter().rfind(|request| request.is_write());
    Burst {
        answers,
        took: last_write.unwrap().arrived - start,
        requests,
        peak_kib: server.peak_kib(),
    }
}

/// Each delivery has a connection of its own, as GitHub's have.
fn send_at_once(server: &Server, deliveries: Vec<Delivery>) -> Vec<Duration> {
    if deliveries.is_empty() {
        return Vec::new();
    }
    let sealed = deliveries.iter().map(|it| it.sealed(App::WEBHOOK_SECRET));
    let (waiting, answers) = (
        Mutex::new(Vec::from_iter(sealed).into_iter()),
        Mutex::new(Vec::new()),
    );
    let next = || waiting.lock().unwrap().next();
    let send_some = || {
        while let Some(delivery) = next() {
            let sent = Instant::now();
            let status = delivery.send(&server.webhook());
            let waited = sent.elapsed();
            assert!(matches!(status, Some(200 | 202)), "{status:?}");
            answers.lock().unwrap().push(waited);
        }
    };
    thread::scope(|scope| (0..SENDERS).for_each(|_| drop(scope.spawn(send_some))));
    answers.into_inner().unwrap()
}

fn is_from(request: &Exchange, owner: &str) -> bool {
    request.path.starts_with(&format!("/repos/{owner}/"))
        || request.body["variables"]["owner"] == owner
}

/// Prints the figures, and returns whether each met its target.
fn report(burst: &Burst, installations: usize) -> bool {
    let mut all_met = true;
    let mut row = |what: &str, figure: f64, most: Option<f64>| {
        let met = most.is_none_or(|most| figure <= most);
        let target = most.map_or(String::new(), |most| format!("at most {most}"));
        let figure = (figure * 10.0).round() / 10.0;
        println!(
            "| {what} | {figure} | {target}{} |",
            if met { "" } else { ": missed" }
        );
        all_met &= met;
    };
    println!(
        "{} pull requests, {REPOSITORIES} repositories, {installations} installation(s), {SENDERS} senders\n",
        REPOSITORIES * PULLS_EACH
    );
    println!("| | Measured | Target |\n|---|--:|---|");
    let answers = &burst.answers;
    let within = |percent: usize| {
        answers[(answers.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
    };
    row("deliveries", answers.len() as f64, None);
    row("half answered within, ms", within(50), None);
    row("99% answered within, ms", within(99), Some(50.0));
    row("all answered within, ms", within(100), None);

    let writes = burst.requests.iter().filter(|it| it.is_write()).count();
    let (needed, fullest) = (
        2 * REPOSITORIES * PULLS_EACH,
        2 * PULLS_EACH * REPOSITORIES.div_ceil(installations),
    );
    let soonest = MINUTE.as_secs_f64() * ((fullest - 1) / LIMITS[1].most) as f64;
    row("API requests", burst.requests.len() as f64, None);
    row("writes", writes as f64, Some(needed as f64));
    row("the soonest that the limits allow, s", soonest, None);
    // When the limits do not bind, the machine sets the pace.
    let in_time = (soonest > 0.0).then_some(soonest + MINUTE.as_secs_f64());
    row("all up to date after, s", burst.took.as_secs_f64(), in_time);
    for limit in &LIMITS {
        let peak = |owner: String| {
            let own = burst.requests.iter().filter(|it| is_from(it, &owner));
            limit.peak(&Vec::from_iter(own))
        };
        let highest = (0..installations).map(owner).map(peak).max().unwrap();
        row(
            &format!("most {}", limit.name),
            highest as f64,
            Some(limit.most as f64),
        );
    }
    if let Some(kib) = burst.peak_kib {
        row(
            "peak memory without git's, MiB",
            kib as f64 / 1024.0,
            Some(64.0),
        );
    }
    all_met
}
