//! The time and the memory of whole processes.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, Instant};

use countersign_kit::{Run, WorkTree, find_program};
use tempfile::TempDir;

use crate::table::Figure;

const FEWEST_ROUNDS: usize = 5;
const MOST_ROUNDS: usize = 300;
const ENOUGH: Duration = Duration::from_secs(3);

/// Something to run again and again. Only the command itself is timed.
pub struct Job<'a> {
    prepare: Box<dyn Fn() -> Command + 'a>,
    /// Panics unless the run did its work.
    verify: Box<dyn Fn(Run) + 'a>,
}

impl<'a> Job<'a> {
    pub fn new(prepare: impl Fn() -> Command + 'a, verify: impl Fn(Run) + 'a) -> Self {
        Self {
            prepare: Box::new(prepare),
            verify: Box::new(verify),
        }
    }

    /// A command that changes nothing, exits 0 and says `words`.
    pub fn saying(prepare: impl Fn() -> Command + 'a, words: &'a str) -> Self {
        Self::new(prepare, |run| drop(run.exits(0).says(words)))
    }
}

/// A program and its arguments, which hold no spaces. It goes by its full path, because Rust
/// starts a program more slowly when it has to search for it.
pub fn command(place: &WorkTree, line: &str) -> Command {
    let mut words = line.split(' ');
    let program = match words.next().unwrap() {
        "countersign" => place.sandbox.binary().to_owned(),
        name => find_program(name).unwrap_or_else(|| panic!("install {name}")),
    };
    let mut command = place.command(program);
    command.args(words);
    command
}

pub struct Timer {
    fastest: bool,
    /// Output goes to files, so that no reader's speed is measured.
    scratch: TempDir,
}

impl Timer {
    pub fn new(fastest: bool) -> Self {
        let scratch = TempDir::new().unwrap();
        Self { fastest, scratch }
    }

    /// The jobs take turns, after one round that warms the caches, so that noise falls on all alike.
    pub fn race<const N: usize>(&self, jobs: [&Job; N]) -> [Figure; N] {
        let round = || jobs.map(|job| self.run((job.prepare)(), job));
        round();
        let (start, mut rounds) = (Instant::now(), Vec::new());
        while rounds.len() < FEWEST_ROUNDS || rounds.len() < MOST_ROUNDS && start.elapsed() < ENOUGH
        {
            rounds.push(round());
        }
        let place = if self.fastest { 0 } else { rounds.len() / 2 };
        std::array::from_fn(|job| {
            rounds.sort_by_key(|round| round[job]);
            Figure::Time(rounds[place][job])
        })
    }

    pub fn time(&self, job: &Job) -> Figure {
        self.race([job])[0]
    }

    /// The peak resident size of the job's largest process, by GNU time.
    pub fn memory(&self, job: &Job) -> Figure {
        let (inner, report) = ((job.prepare)(), self.scratch.path().join("memory"));
        let mut outer = Command::new(find_program("time").expect("install GNU time"));
        outer.args(["--quiet", "--format=%M", "--output"]);
        outer.arg(&report).arg(inner.get_program());
        outer.args(inner.get_args()).env_clear();
        outer.envs(inner.get_envs().filter_map(|(k, v)| Some((k, v?))));
        outer.current_dir(inner.get_current_dir().unwrap());
        self.run(outer, job);
        let kib = fs::read_to_string(report).unwrap().trim().parse().unwrap();
        Figure::Memory { kib }
    }

    fn run(&self, mut command: Command, job: &Job) -> Duration {
        let paths = ["stdout", "stderr"].map(|name| self.scratch.path().join(name));
        let [stdout, stderr] = paths.each_ref().map(|path| {
            // Truncating a file would make some file systems flush it when it is closed.
            fs::remove_file(path).ok();
            File::create_new(path).unwrap()
        });
        command.stdout(stdout).stderr(stderr);
        let start = Instant::now();
        let status = command.status().unwrap();
        let took = start.elapsed();
        let [stdout, stderr] = paths.map(|path| fs::read(path).unwrap());
        (job.verify)(Run::from(std::process::Output {
            status,
            stdout,
            stderr,
        }));
        took
    }
}
