//! Runs someone else's command with a time limit and a log, and without our secrets.

mod interrupt;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt};

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

pub use interrupt::{Deferred, defer_interrupts, interrupted};

/// Whether the shell would find this program.
pub fn is_on_path(program: &str) -> bool {
    let names = [program, &format!("{program}{}", env::consts::EXE_SUFFIX)];
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|dir| names.iter().any(|name| dir.join(name).is_file()))
}

/// How long a command may run when nobody says otherwise.
pub const DEFAULT_LIMIT: Duration = Duration::from_secs(30 * 60);

/// A command that prints more than this is stopped, before it fills the disk.
pub const MAX_LOG_BYTES: u64 = 256 << 20;

/// Name prefixes of what signs, what writes to a forge or to a later workflow step, and what would
/// point a child's git at another repository.
const NEVER_INHERITED: [&str; 24] = [
    "COUNTERSIGN_SIGNING_KEY",
    "COUNTERSIGN_PRIVATE_KEY",
    "COUNTERSIGN_WEBHOOK_SECRET",
    "COUNTERSIGN_TOKEN",
    "SSH_AUTH_SOCK",
    "GITHUB_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_OUTPUT",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_VALUE_",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
];

/// Name suffixes of the keys to model providers.
const PROVIDER_KEYS: [&str; 6] = [
    "_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_ACCESS_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "GOOGLE_APPLICATION_CREDENTIALS",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    /// It printed more than `MAX_LOG_BYTES`.
    Flooded,
    /// We were told to stop, so the command says nothing about the code it ran on.
    Interrupted,
}

impl Ending {
    pub fn succeeded(self) -> bool {
        self == Self::Exited(0)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs()),
            Self::Flooded => write!(f, "printed more than {} MiB", MAX_LOG_BYTES >> 20),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

pub struct Shell {
    command: Command,
    limit: Duration,
    provider_keys: bool,
}

impl Shell {
    /// `sh -c SCRIPT`, with nothing on standard input.
    pub fn script(script: &str) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", script]).stdin(Stdio::null());
        Self {
            command,
            limit: DEFAULT_LIMIT,
            provider_keys: false,
        }
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Standard input comes from a file, so a command that never reads it cannot stall us.
    pub fn input(mut self, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let mut file = tempfile::tempfile().context("cannot create a temporary file")?;
        file.write_all(bytes.as_ref())?;
        file.rewind()?;
        self.command.stdin(file);
        Ok(self)
    }

    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Lets the command see the keys to model providers. Never for a branch's own code.
    pub fn provider_keys(mut self, inherited: bool) -> Self {
        self.provider_keys = inherited;
        self
    }

    /// Runs it with both output streams in `log`. Nothing that it started outlives it.
    pub fn run(self, log: &Path) -> Result<Ending> {
        let log = create(log)?;
        self.run_into([log.try_clone()?, log])
    }

    /// The same with a log for each stream.
    pub fn run_apart(self, stdout: &Path, stderr: &Path) -> Result<Ending> {
        self.run_into([create(stdout)?, create(stderr)?])
    }

    fn run_into(mut self, logs: [File; 2]) -> Result<Ending> {
        self.withhold_secrets();
        let [stdout, stderr] = &logs;
        self.command
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let _deferred = defer_interrupts()?;
        if interrupted() {
            return Ok(Ending::Interrupted);
        }
        let mut child = group::spawn(&mut self.command)
            .context("cannot run `sh`: put a POSIX shell on PATH")?;
        let ending = watch(&mut child, self.limit, &logs);
        group::kill(&mut child);
        child.wait()?;
        ending
    }

    fn withhold_secrets(&mut self) {
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            let ours = NEVER_INHERITED.iter().any(|start| text.starts_with(start));
            let providers = PROVIDER_KEYS.iter().any(|end| text.ends_with(end));
            if ours || (providers && !self.provider_keys) {
                self.command.env_remove(&name);
            }
        }
        // Otherwise any child could read our own environment in /proc.
        #[cfg(target_os = "linux")]
        let _ =
            rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    }
}

fn create(log: &Path) -> Result<File> {
    File::create(log).with_context(|| format!("cannot write {}", log.display()))
}

fn watch(child: &mut Child, limit: Duration, logs: &[File]) -> Result<Ending> {
    let started = Instant::now();
    let flooded = |log: &File| log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES);
    loop {
        let status = child.wait_timeout(Duration::from_millis(100))?;
        if logs.iter().any(flooded) {
            return Ok(Ending::Flooded);
        } else if let Some(status) = status {
            return Ok(group::ending(status));
        } else if interrupted() {
            return Ok(Ending::Interrupted);
        } else if started.elapsed() >= limit {
            return Ok(Ending::TimedOut(limit));
        }
    }
}

/// The last few lines of a log, for a message. They are untrusted text.
pub fn tail(log: &Path) -> String {
    let mut end = Vec::new();
    // A log that cannot be read only makes the message shorter.
    let _ = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
        file.read_to_end(&mut end)
    });
    let text = String::from_utf8_lossy(&end);
    let lines: Vec<&str> = text.trim().lines().collect();
    lines[lines.len().saturating_sub(5)..].join("\n")
}

#[cfg(unix)]
mod group {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use rustix::process::{Pid, Signal, kill_process_group};

    use super::{Child, Command, Ending, ExitStatus};

    pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
        command.process_group(0).spawn()
    }

    pub fn kill(leader: &mut Child) {
        // An error means that the group is already empty.
        let _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
    }

    pub fn ending(status: ExitStatus) -> Ending {
        match status.code() {
            Some(code) => Ending::Exited(code),
            None => Ending::Signalled(status.signal().unwrap_or_default()),
        }
    }
}

#[cfg(not(unix))]
mod group {
    use super::{Child, Command, Ending, ExitStatus};

    pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
        command.spawn()
    }

    pub fn kill(child: &mut Child) {
        // An error means that it has already ended.
        let _ = child.kill();
    }

    pub fn ending(status: ExitStatus) -> Ending {
        status.code().map_or(Ending::Signalled(0), Ending::Exited)
    }
}
