//! The one door to the `git` program.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};

/// Hooks inherit these from the git command that runs them; they would redirect ours.
const INHERITED_LOCATIONS: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
];

/// One run of `git`. It never prompts, speaks English, and sees objects as they are stored.
pub struct Git {
    command: Command,
    verb: String,
    input: Vec<u8>,
    readiness: Result<()>,
}

impl Git {
    /// `git VERB`, run in `dir`.
    pub fn new(dir: &Path, verb: &str) -> Self {
        Self::with_config(dir, &[], verb)
    }

    /// The same with `-c key=value` settings. They show in the process list: no secrets here.
    pub fn with_config(dir: &Path, settings: &[&str], verb: &str) -> Self {
        let mut command = Command::new("git");
        for name in INHERITED_LOCATIONS {
            command.env_remove(name);
        }
        command
            .current_dir(dir)
            .stdin(Stdio::piped())
            .env("LC_ALL", "C")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .arg(verb);
        Self {
            command,
            verb: verb.to_owned(),
            input: Vec::new(),
            readiness: Ok(()),
        }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Takes the empty `folder` for the work tree, so that git finds no `.gitattributes`.
    /// `GIT_ATTR_SOURCE` would do that only from git 2.40.
    pub fn without_attributes(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self.env("GIT_WORK_TREE", folder)
            .env("GIT_INDEX_FILE", folder.join("index"))
    }

    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// It fails with this error, if it is one, and does not run.
    pub(super) fn provided(mut self, readiness: Result<()>) -> Self {
        self.readiness = readiness;
        self
    }

    /// Git keeps `lock` open until it ends, in place of standard input.
    pub fn holding(mut self, lock: std::fs::File) -> Self {
        self.command.stdin(lock);
        self
    }

    /// Runs it, whatever its exit status.
    pub fn output(mut self) -> Result<Output> {
        self.readiness?;
        let mut child = self
            .command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run `git`: install it and put it on PATH")?;
        let stdin = child.stdin.take().filter(|_| !self.input.is_empty());
        // Fed from a thread, because git may fill its output pipe before it has read everything.
        std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                let input = &self.input;
                scope.spawn(move || stdin.write_all(input));
            }
            Ok(child.wait_with_output()?)
        })
    }

    /// Runs it and returns its standard output. A failure carries git's own words.
    pub fn run(self) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        let output = self.output()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            bail!("`git {verb}` failed: {}", said.trim());
        }
        Ok(output.stdout)
    }

    /// The same as text, without the final newline.
    pub fn text(self) -> Result<String> {
        let text = String::from_utf8_lossy(&self.run()?).into_owned();
        Ok(text.trim_end_matches('\n').to_owned())
    }
}
