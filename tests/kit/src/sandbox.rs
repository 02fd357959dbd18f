//! A temporary folder in which git and the binary see none of the user's settings.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const GOOD_RESULT: &str =
    "- Feature complete: yes\n- Tests passed: yes\n- Clean state: CLEAN\n";

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n\
    [init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

#[derive(Clone)]
pub struct Sandbox {
    root: PathBuf,
    binary: PathBuf,
    _guard: Arc<TempDir>,
}

impl Sandbox {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let guard = TempDir::with_prefix("countersign-").unwrap();
        let root = guard.path().canonicalize().unwrap();
        fs::create_dir(root.join("home")).unwrap();
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        Self {
            root,
            binary: binary.into(),
            _guard: Arc::new(guard),
        }
    }

    /// With the binary that `COUNTERSIGN_BIN` names, if it is set, and otherwise with `built`.
    pub fn for_measuring(built: &str) -> Self {
        let chosen = env::var_os("COUNTERSIGN_BIN").unwrap_or(built.into());
        Self::new(std::path::absolute(chosen).unwrap())
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn binary(&self) -> &Path {
        &self.binary
    }

    /// A folder, created if need be.
    pub fn dir(&self, name: impl AsRef<Path>) -> WorkTree {
        let root = self.path(name);
        fs::create_dir_all(&root).unwrap();
        WorkTree {
            root,
            sandbox: self.clone(),
        }
    }

    /// A repository on `main` with one commit.
    pub fn repo(&self, name: &str) -> WorkTree {
        let repo = self.dir(name);
        repo.git(&["init", "-q", "--template="]);
        repo.commit("Start", &[("README.md", "A sample project.\n")]);
        repo
    }
}

/// A folder in a sandbox, most often a repository's work tree.
#[derive(Clone)]
pub struct WorkTree {
    pub root: PathBuf,
    pub sandbox: Sandbox,
}

impl WorkTree {
    /// Any program, run here in the sealed environment with the binary first on `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = env::var_os("PATH").unwrap();
        let own = self.sandbox.binary.parent().unwrap().to_owned();
        let path = env::join_paths([own].into_iter().chain(env::split_paths(&inherited)));
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", path.unwrap())
            .env("HOME", self.sandbox.path("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", &self.sandbox.root)
            .env("GIT_EDITOR", "true")
            // A test that forgets to name its server fails on loopback.
            .env("GITHUB_API_URL", "http://127.0.0.1:1");
        command
    }

    pub fn countersign_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.sandbox.binary);
        command.args(args);
        command
    }

    pub fn countersign(&self, args: &[&str]) -> Run {
        Run::of(&mut self.countersign_command(args))
    }

    pub fn try_git(&self, args: &[&str]) -> Run {
        Run::of(self.command("git").args(args))
    }

    /// Runs git, which must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.try_git(args).exits(0).stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn rev(&self, name: &str) -> String {
        self.git(&["rev-parse", "--verify", name])
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Writes the files and commits them, and nothing else that is unstaged, on the present branch.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) {
        let mut add = vec!["add", "-f", "--"];
        for (path, content) in files {
            self.write(path, content);
            add.push(path);
        }
        self.git(&add);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    /// Does `work` on `branch`, which is created here if it is new, and switches back.
    pub fn on_branch(&self, branch: &str, work: impl FnOnce()) {
        if self.try_git(&["switch", "-q", "-c", branch]).code != 0 {
            self.git(&["switch", "-q", branch]);
        }
        work();
        self.git(&["switch", "-q", "-"]);
    }

    pub fn commit_on(&self, branch: &str, files: &[(&str, &str)]) {
        self.on_branch(branch, || self.commit(&format!("Work on {branch}"), files));
    }

    /// Commits a harness in the default layout, with these features unfinished and active.
    pub fn add_harness(&self, ids: &[&str]) {
        let feature = |id| json!({"id": id, "description": format!("Build {id}"), "passes": false});
        let features: Vec<Value> = ids.iter().map(feature).collect();
        let list = format!("{:#}\n", json!({ "features": features }));
        let state = format!("# State\n\nactive_subagents: [{}]\n", ids.join(", "));
        self.commit(
            "Add the harness",
            &[
                (".gitignore", ".subharness/\n"),
                (".EnjoyHarness/feature_list.json", &list),
                (".EnjoyHarness/GLOBAL_STATE.md", &state),
                (".EnjoyHarness/EVENT_LOG.md", "# Event log\n\n"),
            ],
        );
    }
}

/// A finished process.
#[derive(Debug)]
pub struct Run {
    /// -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Standard output, then standard error.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let text = self.text();
        assert!(text.contains(words), "no {words:?} in:\n{text}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }

    /// The reason codes of a JSON verdict.
    #[track_caller]
    pub fn codes(&self) -> Vec<String> {
        let report = self.json();
        let reasons = report["reasons"].as_array().unwrap().iter();
        reasons
            .map(|reason| reason["code"].as_str().unwrap().to_owned())
            .collect()
    }
}

/// Where `PATH` has the program.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&path).map(|folder| folder.join(name));
    candidates.find(|it| it.is_file())
}
