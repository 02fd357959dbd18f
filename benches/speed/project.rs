//! A generated repository with open changes, and their reviews.

use std::fmt::Write;
use std::fs::{self, File};
use std::ops::Deref;

use countersign_kit::{GOOD_RESULT, Run, Sandbox, WorkTree, reviews};
use serde_json::{Value, json};

use crate::measure::command;

pub const REVIEWERS: [&str; 3] = ["ada", "bob", "cy"];
/// Main has edited a file of every tenth change too, from this one on, below the change's edit.
pub const OVERLAPPING: usize = 9;
/// For every twentieth it has also edited above it, so only git can merge those.
pub const SURROUNDED: usize = 19;
/// How many commits main has gained since the changes began.
const MAIN_IS_AHEAD: usize = 100;

#[derive(Clone, Copy)]
pub struct Size {
    pub files: usize,
    pub commits: usize,
    pub changes: usize,
    pub files_a_change: usize,
}

pub const LARGE: Size = Size {
    files: 20_000,
    commits: 200,
    changes: 20,
    files_a_change: 5,
};

pub const SMALL: Size = Size {
    files: 200,
    changes: 1,
    ..LARGE
};

pub struct Project {
    repo: WorkTree,
    pub size: Size,
}

impl Deref for Project {
    type Target = WorkTree;

    fn deref(&self) -> &WorkTree {
        &self.repo
    }
}

pub fn feature(change: usize) -> String {
    format!("FEAT-{change:03}")
}

pub fn branch(change: usize) -> String {
    format!("agent/{}", feature(change))
}

pub fn path(file: usize) -> String {
    let (module, part) = (file / 1000, file / 100 % 10);
    format!("src/module{module}/part{part}/file{}.rs", file % 100)
}

/// Thirty lines. A branch edits ten of them, and main the last.
fn source(file: usize, edit: &str, edition: usize) -> String {
    let line = |n| {
        let start = if (5..15).contains(&n) { edit } else { "" };
        format!("{start}pub fn step_{n}(input: u64) -> u64 {{ input + {file} }}\n")
    };
    let lines: String = (1..30).map(line).collect();
    format!("{lines}pub const EDITION: usize = {edition};\n")
}

impl Size {
    /// The changes have the even files, spread over the whole tree, and main the odd ones.
    fn files_of(self, change: usize) -> impl Iterator<Item = usize> {
        let stride = self.files / 2 / self.files_a_change;
        assert!(self.changes <= stride);
        (0..self.files_a_change).map(move |nth| (nth * stride + change) * 2)
    }

    /// For `git fast-import`.
    fn history(self) -> String {
        let (mut stream, mut time) = (String::new(), 1_700_000_000);
        let mut commit = |branch: &str, from: &str, files: Vec<(usize, String)>| {
            time += 60;
            let committer = format!("committer Test <test@example.com> {time} +0000");
            write!(stream, "commit refs/heads/{branch}\n{committer}\n").unwrap();
            write!(stream, "data 5\nWork\n{from}").unwrap();
            for (file, text) in files {
                let (path, bytes) = (path(file), text.len());
                write!(stream, "M 644 inline {path}\ndata {bytes}\n{text}").unwrap();
            }
        };
        let edited = |file, edition| (file, source(file, "", edition));
        let on_main =
            |number: usize| vec![edited(number * 7919 % (self.files / 2) * 2 + 1, number)];
        let fork = self.commits - MAIN_IS_AHEAD;
        let all = (0..self.files).map(|file| edited(file, 0));
        commit("main", "", all.collect());
        (1..fork).for_each(|number| commit("main", "", on_main(number)));
        for change in 0..self.changes {
            let files = self.files_of(change);
            let files = files.map(|file| (file, source(file, "#[inline] ", 0)));
            commit(&branch(change), "from refs/heads/main\n", files.collect());
        }
        (fork..self.commits - 1).for_each(|number| commit("main", "", on_main(number)));
        let overlapping = (OVERLAPPING..self.changes).step_by(10);
        let shared = overlapping.map(|change| {
            let (file, text) = edited(self.files_of(change).next().unwrap(), 1);
            match change % 20 {
                SURROUNDED => (file, format!("//! Steps.\n{text}")),
                _ => (file, text),
            }
        });
        commit("main", "", shared.collect());
        stream
    }
}

impl Project {
    /// In one pack, as after a clone, with a harness in which each change is an active feature.
    pub fn new(sandbox: &Sandbox, name: &str, size: Size) -> Self {
        let (repo, stream) = (sandbox.dir(name), sandbox.path("stream"));
        fs::write(&stream, size.history()).unwrap();
        repo.git(&["init", "-q", "--template="]);
        let mut import = command(&repo, "git fast-import --quiet");
        Run::of(import.stdin(File::open(stream).unwrap())).exits(0);
        repo.git(&["repack", "-adfq"]);
        repo.git(&["reset", "-q", "--hard"]);
        let features = Vec::from_iter((0..size.changes).map(feature));
        repo.add_harness(&Vec::from_iter(features.iter().map(String::as_str)));
        Self { repo, size }
    }

    /// Each reviewer's answer. Every defect is reported twice, and none stops the change.
    pub fn answers(&self, change: usize, findings: usize) -> [Vec<Value>; 3] {
        let files = Vec::from_iter(self.size.files_of(change).map(path));
        let mut answers = REVIEWERS.map(|_| Vec::new());
        for (nth, record) in reviews::crowd(findings, files.len()).iter().enumerate() {
            for finding in record["findings"].as_array().unwrap() {
                let place = finding["file_line"].as_str().unwrap();
                let (file, line) = place["src/part".len()..].split_once(".rs:").unwrap();
                answers[nth / 2 % 3].push(json!({
                    "file": files[file.parse::<usize>().unwrap()],
                    "line": line.parse::<usize>().unwrap(),
                    "severity": "medium",
                    "evidence": finding["evidence"],
                }));
            }
        }
        answers
    }

    /// Attaches three records, with this many findings in all.
    pub fn review(&self, change: usize, findings: usize) {
        for (reviewer, answer) in REVIEWERS.iter().zip(self.answers(change, findings)) {
            let line = format!("--reviewer {reviewer} --from {}", self.saved(&answer));
            let line = format!("countersign record {} {line}", branch(change));
            Run::of(&mut command(self, &line)).exits(0);
        }
    }

    /// Where a reviewer's answer now lies, from the work tree.
    pub fn saved(&self, findings: &[Value]) -> &'static str {
        let path = "../answer.json";
        self.write(path, json!({ "findings": findings }).to_string());
        path
    }

    pub fn report_done(&self) {
        for feature in (0..self.size.changes).map(feature) {
            self.write(&format!(".subharness/{feature}/RESULT.md"), GOOD_RESULT);
        }
    }

    /// Reviews every change, and notes the state to come back to after each landing.
    pub fn make_ready(&self) -> Checkpoint<'_> {
        (0..self.size.changes).for_each(|change| self.review(change, 6));
        self.checkpoint()
    }

    pub fn checkpoint(&self) -> Checkpoint<'_> {
        self.git(&["repack", "-adq"]);
        Checkpoint {
            project: self,
            main: self.rev("main"),
            refs: self.git(&["for-each-ref", "--format=update %(refname) %(objectname)"]),
        }
    }

    /// Panics unless main holds the first `count` changes, each with its harness update.
    pub fn assert_landed(&self, count: usize) {
        let on_main = |path: &str| self.git(&["show", &format!("main:{path}")]);
        for file in (0..count).flat_map(|change| self.size.files_of(change).last()) {
            assert!(self.read(&path(file)).contains("#[inline]"));
        }
        let list = on_main(".EnjoyHarness/feature_list.json");
        assert_eq!(list.matches("\"passes\": true").count(), count);
        let state = on_main(".EnjoyHarness/GLOBAL_STATE.md");
        assert_eq!(state.matches("FEAT-").count(), self.size.changes - count);
        let log = on_main(".EnjoyHarness/EVENT_LOG.md");
        assert_eq!(log.matches("FEATURE_COMPLETE").count(), count);
        assert_eq!(self.git(&["status", "--porcelain"]), "");
    }
}

pub struct Checkpoint<'a> {
    project: &'a Project,
    main: String,
    refs: String,
}

impl Checkpoint<'_> {
    /// Loose objects go too, or a later run would find its work already done.
    pub fn restore(&self) {
        let project = self.project;
        let git = |line: &str| command(project, &format!("git -c core.hooksPath=none {line}"));
        Run::of(&mut git(&format!("reset -q --hard {}", self.main))).exits(0);
        let present = project.git(&["for-each-ref", "--format=%(refname)"]);
        let new = (present.lines()).filter(|name| !self.refs.contains(&format!(" {name} ")));
        let deletions: String = new.map(|name| format!("delete {name}\n")).collect();
        project.write("../updates", format!("{deletions}{}\n", self.refs));
        let updates = File::open(project.path("../updates")).unwrap();
        Run::of(git("update-ref --stdin").stdin(updates)).exits(0);
        for folder in fs::read_dir(project.path(".git/objects"))
            .unwrap()
            .flatten()
        {
            if folder.file_name().len() == 2 {
                fs::remove_dir_all(folder.path()).unwrap();
            }
        }
        project.report_done();
    }
}
