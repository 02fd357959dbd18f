//! Runs one change's checks and then its reviewers, and keeps what really happened.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, panic, thread};

use anyhow::{Context, Result};

use super::Job;
use super::logs::{Artifacts, Log, Logs};
use super::prompt::Briefing;
use super::reviewer::{Reviewer, Source};
use super::workspace::Workspace;
use crate::contract::{Check, Outcome};
use crate::gate::Policy;
use crate::repo::Repo;
use crate::reviewers::{self, Cause, Failure, Kind, Output, Reading, Roots};
use crate::shell::{self, Ending};

/// What the shell exits with when it cannot find or cannot run a program.
const NOT_STARTED: [i32; 2] = [126, 127];

pub enum Event {
    /// A command, as `branch: name`.
    Started(String),
    Ended {
        task: String,
        ending: Ending,
        took: Duration,
    },
    /// It may quote a command's output.
    Note(String),
}

pub struct Launched {
    /// The run's folder under the logs' root.
    pub folder: String,
    pub(super) checks: Checks,
    /// A reviewer that was interrupted has none.
    pub(super) reports: Vec<Report>,
}

#[derive(Default)]
pub(super) struct Checks {
    pub results: Vec<Check>,
    pub artifacts: Artifacts,
    /// A check that never came to an answer must not pass for a mere gap.
    pub failure: Option<Failure>,
}

pub(super) struct Report {
    pub reviewer: Reviewer,
    pub reading: Reading,
    pub analyser: bool,
    pub exit_code: Option<i32>,
    /// The artifact that was read; none if nothing ran.
    pub output: Option<String>,
    pub artifacts: Artifacts,
}

impl Report {
    fn without_output(reviewer: &Reviewer, failure: Option<Failure>) -> Self {
        Self {
            reviewer: reviewer.clone(),
            reading: Reading {
                failure,
                ..Reading::default()
            },
            analyser: reviewer.source.is_none() || reviewer.kind.is_some_and(Kind::is_analyser),
            exit_code: None,
            output: None,
            artifacts: Artifacts::new(),
        }
    }

    /// Given a missing file, ruff writes a clean log, exits 0, and only warns.
    fn may_hide_a_failure(&self, stderr: &Log) -> bool {
        let warns = || shell::tail(&stderr.path).to_lowercase().contains("warning");
        self.analyser && self.reading.findings.is_empty() && warns()
    }
}

pub(super) fn launch(
    repo: &Repo,
    job: &Job,
    policy: &Policy,
    tell: &(impl Fn(Event) + Sync),
) -> Result<Launched> {
    let logs = Logs::create(repo)?;
    let runs_commands =
        !job.checks.is_empty() || job.reviewers.iter().any(Reviewer::runs_a_command);
    let workspace = runs_commands.then(|| Workspace::open(repo, job, policy, tell));
    let workspace = workspace.transpose()?;
    let here = workspace.iter().map(|it| it.root().display().to_string());
    let launcher = Launcher {
        job,
        roots: Roots::new(here.chain(job.roots.iter().cloned())),
        briefing: Briefing::new(repo, job, policy)?,
        workspace,
        logs,
        tell,
    };
    let checks = launcher.checks()?;
    let reports = match &checks {
        Some(checks) => launcher.reviews(checks)?,
        None => Vec::new(),
    };
    if let Some(path) = launcher.workspace.as_ref().and_then(Workspace::left_behind) {
        tell(Event::Note(format!(
            "{}: {path} appeared during the run, and holds up `land`: ignore, commit or remove it",
            job.branch()
        )));
    }
    Ok(Launched {
        folder: launcher.logs.folder,
        checks: checks.unwrap_or_default(),
        reports,
    })
}

struct Launcher<'a> {
    job: &'a Job,
    workspace: Option<Workspace<'a>>,
    briefing: Briefing,
    roots: Roots,
    logs: Logs,
    tell: &'a (dyn Fn(Event) + Sync),
}

impl Launcher<'_> {
    /// `None` if we were interrupted.
    fn checks(&self) -> Result<Option<Checks>> {
        // Two test suites at once fight over ports and cores, and a failed check blocks.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let mut checks = Checks::default();
        let Some(workspace) = self
            .workspace
            .as_ref()
            .filter(|_| !self.job.checks.is_empty())
        else {
            return Ok(Some(checks));
        };
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        for (number, command) in (1..).zip(&self.job.checks) {
            let log = self.logs.log("check", number, "log");
            let shell = workspace.shell(command).limit(self.job.check_limit);
            let ending = self.watched(&format!("`{command}`"), || shell.run(&log.path))?;
            if ending == Ending::Interrupted {
                return Ok(None);
            }
            log.keep(&mut checks.artifacts)?;
            if !ending.succeeded() {
                self.quote(&log);
            }
            let failure = cut_short(ending, &format!("the check `{command}`"));
            checks.failure = checks.failure.or(failure);
            checks.results.push(check(command, ending, log.artifact));
        }
        checks.failure = checks.failure.or_else(|| workspace.disturbance());
        Ok(Some(checks))
    }

    fn reviews(&self, checks: &Checks) -> Result<Vec<Report>> {
        thread::scope(|scope| {
            let numbered = (1..).zip(&self.job.reviewers);
            let start = |(number, it)| scope.spawn(move || self.review(it, number, checks));
            let threads: Vec<_> = numbered.map(start).collect();
            let reports = threads.into_iter().filter_map(|thread| {
                let joined = thread.join();
                joined
                    .unwrap_or_else(|panic| panic::resume_unwind(panic))
                    .transpose()
            });
            reports.collect()
        })
    }

    /// `None` if we were interrupted.
    fn review(
        &self,
        reviewer: &Reviewer,
        number: usize,
        checks: &Checks,
    ) -> Result<Option<Report>> {
        let mut report = Report::without_output(reviewer, None);
        let stdout = self.logs.log(&reviewer.name, number, "stdout");
        match (&reviewer.source, &self.workspace) {
            (Some(Source::Saved(bytes)), _) => {
                fs::write(&stdout.path, bytes)
                    .with_context(|| format!("cannot write {}", stdout.path.display()))?;
                self.read(&mut report, &stdout, None, None)?;
            }
            // After a check that spoilt the run, a review would be paid for and not count.
            (Some(Source::Command(command)), Some(workspace)) if checks.failure.is_none() => {
                let stderr = self.logs.log(&reviewer.name, number, "stderr");
                let shell = workspace.shell(command).limit(reviewer.limit);
                let shell = self.briefing.give(shell, reviewer)?;
                let run = || shell.run_apart(&stdout.path, &stderr.path);
                let exit_code = match self.watched(&reviewer.name, run)? {
                    Ending::Interrupted => return Ok(None),
                    Ending::Exited(code) => Ok(code),
                    ending => Err(ending),
                };
                self.read(&mut report, &stdout, Some(&stderr), exit_code.ok())?;
                let cut = exit_code.err().and_then(|it| cut_short(it, "the command"));
                if let Some(failure) = cut.or_else(|| workspace.disturbance()) {
                    report.reading.fail(failure, report.analyser);
                }
                if report.reading.failure.is_some() || report.may_hide_a_failure(&stderr) {
                    self.quote(&stderr);
                }
            }
            _ => {}
        }
        report.reading.failure = report.reading.failure.or(checks.failure.clone());
        Ok(Some(report))
    }

    fn read(
        &self,
        report: &mut Report,
        stdout: &Log,
        stderr: Option<&Log>,
        exit_code: Option<i32>,
    ) -> Result<()> {
        let out = stdout.keep(&mut report.artifacts)?;
        let err = stderr.map(|log| log.keep(&mut report.artifacts));
        let err = err.transpose()?.unwrap_or_default();
        let output = Output {
            stdout: &String::from_utf8_lossy(&out),
            stderr: &String::from_utf8_lossy(&err),
            exit_code,
        };
        let kind = report
            .reviewer
            .kind
            .map_or_else(|| reviewers::infer(output), Ok);
        let saw_base = self.job.untrusted && report.reviewer.runs_a_command();
        report.exit_code = exit_code;
        report.output = Some(stdout.artifact.clone());
        report.analyser = kind.is_ok_and(Kind::is_analyser);
        report.reading = match (kind, exit_code) {
            (_, Some(code)) if NOT_STARTED.contains(&code) && out.is_empty() => {
                let detail = format!("the shell could not run the command (exit code {code})");
                Reading::failed(Cause::NotStarted, detail)
            }
            (Ok(kind), _) if saw_base && !kind.reads_prompt() => {
                let detail = "it read the base branch's files, as --untrusted checks out no change";
                Reading::failed(Cause::Error, detail)
            }
            (Ok(kind), _) => reviewers::read(kind, output, &self.roots),
            (Err(why), Some(code)) if code != 0 => {
                let detail = format!("the command exited with code {code}, and {why}");
                Reading::failed(Cause::Error, detail)
            }
            (Err(why), _) => Reading::failed(Cause::Unreadable, why),
        };
        Ok(())
    }

    fn watched(&self, name: &str, run: impl FnOnce() -> Result<Ending>) -> Result<Ending> {
        let task = format!("{}: {name}", self.job.branch());
        (self.tell)(Event::Started(task.clone()));
        let started = Instant::now();
        let ending = run()?;
        let took = started.elapsed();
        (self.tell)(Event::Ended { task, ending, took });
        Ok(ending)
    }

    /// Shows the end of a log here only: a record is as public as its repository.
    fn quote(&self, log: &Log) {
        let tail = shell::tail(&log.path);
        if !tail.is_empty() {
            let quoted = tail.lines().map(|line| format!("  | {line}\n"));
            let quoted: String = quoted.collect();
            (self.tell)(Event::Note(format!("{quoted}  in {}", log.path.display())));
        }
    }
}

/// Why a command that did not exit by itself proves nothing.
fn cut_short(ending: Ending, what: &str) -> Option<Failure> {
    let cause = match ending {
        Ending::Exited(_) => return None,
        Ending::TimedOut(_) => Cause::Timeout,
        Ending::Flooded => Cause::Limit,
        Ending::Signalled(_) | Ending::Interrupted => Cause::Signal,
    };
    Some(Failure::new(cause, format!("{what} {ending}")))
}

fn check(command: &str, ending: Ending, log: String) -> Check {
    let (outcome, exit_code, reason) = match ending {
        Ending::Exited(0) => (Outcome::Pass, Some(0), None),
        Ending::Exited(code) => (Outcome::Fail, Some(code.into()), None),
        _ => (Outcome::Blocked, None, Some(format!("it {ending}"))),
    };
    Check {
        command: command.to_owned(),
        outcome,
        exit_code,
        raw_artifact: Some(log),
        reason,
    }
}
