//! What follows a landing or a failure: the policy's commands, and the count that makes a failure escalate.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::digest::sha256;
use crate::files;
use crate::flow::gather::read_if_there;
use crate::gate::policy::EventsPolicy;
use crate::harness::{Event, EventKind};
use crate::repo::Repo;
use crate::shell::{self, Ending, Shell};

/// A command that is due. It waits in a file, so a run that is stopped does not lose it.
#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    command: String,
    event: Event,
    /// Orders the calls, and names the file.
    due: String,
}

impl Call {
    pub fn all(policy: &EventsPolicy, events: impl IntoIterator<Item = Event>) -> Vec<Self> {
        let now = jiff::Timestamp::now().as_nanosecond();
        let call = |(position, event): (usize, Event)| {
            let command = match event.event {
                EventKind::Landed => &policy.landed,
                EventKind::Failed => &policy.failed,
                EventKind::Escalated => &policy.escalated,
            };
            let due = format!("{now}-{position:06}");
            Some(Self {
                command: command.clone()?,
                event,
                due,
            })
        };
        events.into_iter().enumerate().filter_map(call).collect()
    }
}

fn outbox(repo: &Repo) -> PathBuf {
    repo.private_dir().join("events")
}

pub(super) fn enqueue(repo: &Repo, calls: &[Call]) -> Result<()> {
    for call in calls {
        files::create_folder(&outbox(repo))?;
        let file = outbox(repo).join(format!("{}.json", call.due));
        files::write_whole(&file, &serde_json::to_vec(call)?)?;
    }
    Ok(())
}

/// Runs the calls that are due, and returns a warning for each that failed. The landing lock must
/// be free, since a command may well land something.
pub(super) fn make_calls(repo: &Repo) -> Result<Vec<String>> {
    let listing = fs::read_dir(outbox(repo)).into_iter().flatten().flatten();
    let mut due: Vec<_> = listing.map(|entry| entry.path()).collect();
    due.retain(|path| path.extension().is_some_and(|it| it == "json"));
    due.sort();
    let mut warnings = Vec::new();
    for path in due {
        // Another run may be making this call, or may just have made it.
        let claim = File::open(&path)
            .ok()
            .filter(|file| file.try_lock().is_ok());
        let Some((_claim, bytes)) = claim.zip(read_if_there(&path)?) else {
            continue;
        };
        let Call { command, event, .. } = serde_json::from_slice(&bytes)?;
        let log = path.with_extension("log");
        let shell = Shell::script(&command).dir(repo.work_dir().unwrap_or(repo.git_dir()));
        let input = serde_json::to_string(&event)? + "\n";
        match shell.provider_keys(true).input(input)?.run(&log)? {
            Ending::Interrupted => break,
            ending if ending.succeeded() => {}
            ending => warnings.push(format!(
                "`{command}` {ending} for {}. {}",
                event.id,
                shell::tail(&log)
            )),
        }
        files::remove(&path)?;
        files::remove(&log)?;
    }
    Ok(warnings)
}

/// The distinct failures of one subagent since it last landed, a line each.
pub(super) struct Failures {
    path: PathBuf,
    lines: String,
}

impl Failures {
    pub fn of(repo: &Repo, id: &str) -> Result<Self> {
        let path = repo.private_dir().join("failures").join(sha256(id));
        let lines =
            String::from_utf8_lossy(&read_if_there(&path)?.unwrap_or_default()).into_owned();
        Ok(Self { path, lines })
    }

    pub fn has(&self, head: &str, code: &str) -> bool {
        self.lines.contains(&format!("{head} {code}\n"))
    }

    /// How many there are with this one. `None` if it is a repeat.
    pub fn add(&mut self, head: &str, code: &str) -> Option<usize> {
        (!self.has(head, code)).then(|| {
            self.lines += &format!("{head} {code}\n");
            self.lines.lines().count()
        })
    }

    pub fn save(&self) -> Result<()> {
        files::create_folder(self.path.parent().unwrap_or(&self.path))?;
        files::write_whole(&self.path, self.lines.as_bytes())
    }
}

pub(super) fn forget_failures(repo: &Repo, id: &str) -> Result<()> {
    files::remove(&Failures::of(repo, id)?.path)
}
