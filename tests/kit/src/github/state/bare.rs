//! A bare repository, worked on with the `git` program.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::{env, fs, thread};

const CONFIG: &str = "[core]\nbare = true\n[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n\
    [receive]\nhideRefs = refs/pull/\nautogc = false\n[http]\nreceivepack = true\n\
    [gc]\nauto = 0\n[maintenance]\nauto = false\n[user]\nname = GitHub\nemail = noreply@github.example\n";

pub struct Bare {
    pub path: PathBuf,
    /// Answers that depend on object ids alone.
    known: RefCell<BTreeMap<String, Option<String>>>,
}

pub struct CommitFacts {
    pub tree: String,
    pub parents: Vec<String>,
    pub time: jiff::Timestamp,
    pub message: String,
}

pub fn fed(command: &mut Command, input: &[u8]) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

fn text(output: &Output) -> Option<String> {
    let text = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| text.trim_end().to_owned())
}

#[track_caller]
fn succeed(command: &mut Command, input: &[u8]) -> String {
    let output = fed(command, input);
    let said = String::from_utf8_lossy(&output.stderr);
    text(&output).unwrap_or_else(|| panic!("{command:?}: {said}"))
}

impl Bare {
    pub fn create(path: PathBuf, default_branch: &str) -> Self {
        fs::create_dir_all(path.join("objects")).unwrap();
        fs::create_dir_all(path.join("refs")).unwrap();
        fs::write(path.join("config"), CONFIG).unwrap();
        let bare = Self {
            path,
            known: RefCell::default(),
        };
        bare.set_default_branch(default_branch);
        bare
    }

    pub fn set_default_branch(&self, branch: &str) {
        let head = format!("ref: refs/heads/{branch}\n");
        fs::write(self.path.join("HEAD"), head).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(args)
            .current_dir(&self.path)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", &self.path);
        git
    }

    pub fn try_git(&self, args: &[&str]) -> Option<String> {
        text(&self.command(args).output().unwrap())
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        succeed(&mut self.command(args), b"")
    }

    /// For a question about object ids, whose answer never changes.
    pub fn ask(&self, args: &[&str]) -> Option<String> {
        let mut known = self.known.borrow_mut();
        let answer = known.entry(args.join(" "));
        answer.or_insert_with(|| self.try_git(args)).clone()
    }

    pub fn refs(&self) -> BTreeMap<String, String> {
        let listing = self.git(&["for-each-ref", "--format=%(refname) %(objectname)"]);
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(name, id)| (name.into(), id.into())).collect()
    }

    pub fn file(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        let mut git = self.command(&["cat-file", "blob", &format!("{commit}:{path}")]);
        let output = git.output().unwrap();
        output.status.success().then_some(output.stdout)
    }

    pub fn is_ancestor(&self, old: &str, new: &str) -> bool {
        old == new
            || self
                .ask(&["merge-base", "--is-ancestor", old, new])
                .is_some()
    }

    pub fn describe(&self, id: &str) -> Option<CommitFacts> {
        let format = "--format=%T%n%P%n%ct%n%B";
        let text = self.ask(&["log", "-1", format, "--end-of-options", id])?;
        let mut parts = text.splitn(4, '\n').map(str::to_owned);
        Some(CommitFacts {
            tree: parts.next()?,
            parents: parts
                .next()?
                .split_whitespace()
                .map(str::to_owned)
                .collect(),
            time: jiff::Timestamp::from_second(parts.next()?.parse().ok()?).ok()?,
            message: parts.next().unwrap_or_default(),
        })
    }

    /// Oldest first.
    pub fn commits(&self, base: &str, head: &str) -> Vec<String> {
        let listing = self.ask(&["rev-list", "--reverse", &format!("{base}..{head}")]);
        let listing = listing.unwrap_or_default();
        listing.lines().map(str::to_owned).collect()
    }

    pub fn changed_paths(&self, base: &str, head: &str) -> Vec<String> {
        let listing = self.ask(&["diff", "--name-only", "-z", &format!("{base}...{head}")]);
        let listing = listing.unwrap_or_default();
        listing.split_terminator('\0').map(str::to_owned).collect()
    }

    /// None on a conflict.
    pub fn merged_tree(&self, ours: &str, theirs: &str) -> Option<String> {
        self.ask(&["merge-tree", "--write-tree", ours, theirs])
    }

    pub fn commit(&self, tree: &str, parents: &[&str], message: &str, author: &str) -> String {
        let mut git = self.command(&["commit-tree", tree]);
        git.args(parents.iter().flat_map(|parent| ["-p", parent]))
            .env("GIT_AUTHOR_NAME", author)
            .env("GIT_AUTHOR_EMAIL", format!("{author}@users.github.example"));
        succeed(&mut git, format!("{}\n", message.trim_end()).as_bytes())
    }

    /// Replays each commit of `head` that is not a merge. None on a conflict.
    pub fn rebase(&self, onto: &str, head: &str) -> Option<String> {
        let range = format!("{onto}..{head}");
        let commits = self.git(&["rev-list", "--reverse", "--no-merges", &range]);
        commits.lines().try_fold(onto.to_owned(), |tip, commit| {
            // With the commit's own parent as the merge base, a merge is a cherry-pick.
            let (tree, parent) = (format!("{tip}^{{tree}}"), format!("{commit}^"));
            let stand_in = self.commit(&tree, &[&parent], "Base", "GitHub");
            let tree = self.merged_tree(&stand_in, commit)?;
            let original = self.git(&["log", "-1", "--format=%an%n%B", commit]);
            let (author, message) = original.split_once('\n').unwrap_or((&original, ""));
            Some(self.commit(&tree, &[&tip], message, author))
        })
    }

    /// The commit's tree with these files written, or deleted where there is no content.
    pub fn edited_tree(&self, commit: &str, edits: &[(String, Option<Vec<u8>>)]) -> String {
        let indexed = |args: &[&str], input: &[u8]| {
            let index = self.path.join("scratch-index");
            succeed(self.command(args).env("GIT_INDEX_FILE", index), input)
        };
        let mut entries = String::new();
        for (path, content) in edits {
            let (mode, blob) = match content {
                Some(content) => (
                    "100644",
                    indexed(&["hash-object", "-w", "--stdin"], content),
                ),
                None => ("0", "0".repeat(40)),
            };
            entries += &format!("{mode} {blob}\t{path}\0");
        }
        indexed(&["read-tree", commit], b"");
        indexed(&["update-index", "-z", "--index-info"], entries.as_bytes());
        indexed(&["write-tree"], b"")
    }
}
