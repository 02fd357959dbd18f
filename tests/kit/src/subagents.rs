//! Subagents that have finished, and what must hold once they have landed.

use serde_json::Value;

use crate::{GOOD_RESULT, Run, Sandbox, WorkTree};

pub const LIST: &str = ".EnjoyHarness/feature_list.json";
pub const STATE: &str = ".EnjoyHarness/GLOBAL_STATE.md";
pub const LOG: &str = ".EnjoyHarness/EVENT_LOG.md";

impl Sandbox {
    /// A harness whose features are all ready to land. Each adds `src/ID.py` on `agent/ID`.
    pub fn finished(&self, ids: &[&str]) -> WorkTree {
        let repo = self.repo("shop");
        repo.add_harness(ids);
        for id in ids {
            repo.finish(id, &[(&format!("src/{id}.py"), "done = True\n")]);
        }
        repo
    }
}

impl WorkTree {
    /// Commits the files on `agent/ID`, and writes a good RESULT.md.
    pub fn finish(&self, id: &str, files: &[(&str, &str)]) {
        self.commit_on(&format!("agent/{id}"), files);
        self.write(&format!(".subharness/{id}/RESULT.md"), GOOD_RESULT);
    }

    /// Runs a script, which must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Run::of(self.command("sh").args(["-ec", script]))
            .exits(0)
            .stdout
    }

    /// A copy of this repository, beside it. It must have no linked work tree.
    pub fn copy(&self, name: &str) -> WorkTree {
        self.sh(&format!("cp -Rp . '../{name}'"));
        self.sandbox.dir(name)
    }

    /// How often the work tree's log has this text.
    pub fn logged(&self, text: &str) -> usize {
        self.read(LOG).matches(text).count()
    }

    /// No feature passes, on `main` or on disk, unless `main` has its code.
    #[track_caller]
    pub fn assert_no_pass_without_code(&self) {
        let code = self.git(&["ls-tree", "-r", "--name-only", "main"]);
        for list in [
            self.read(LIST),
            self.git(&["show", &format!("main:{LIST}")]),
        ] {
            for id in passing(&list) {
                assert!(
                    code.contains(&format!("src/{id}.py")),
                    "{id} passes without its code"
                );
            }
        }
    }

    /// Exactly these features have landed, once each, and nothing of theirs is left over.
    #[track_caller]
    pub fn assert_landed(&self, ids: &[&str]) {
        assert_eq!(passing(&self.read(LIST)), ids);
        self.assert_no_pass_without_code();
        assert_eq!(self.logged("FEATURE_COMPLETE"), ids.len());
        let (history, branches) = (self.git(&["log", "main"]), self.git(&["branch"]) + "\n");
        for id in ids {
            assert_eq!(
                self.logged(&format!("| FEATURE_COMPLETE | {id} |")),
                1,
                "{id}"
            );
            assert_eq!(
                history.matches(&format!("Complete {id}:")).count(),
                1,
                "{id}"
            );
            assert!(!self.read(STATE).contains(id), "{id} is still active");
            assert!(
                !branches.contains(&format!("agent/{id}\n")),
                "{id} still has its branch"
            );
            assert!(
                !self.path(format!(".subharness/{id}")).exists(),
                "{id} still has its folder"
            );
        }
    }

    /// The work tree matches `main`, no lock is left, and git finds no fault.
    #[track_caller]
    pub fn assert_tidy(&self) {
        let faults = "git status --porcelain; git fsck --no-dangling --no-progress 2>&1; \
            find .git -name '*.lock' ! -name land.lock; test ! -e .git/countersign/landing";
        assert_eq!(self.sh(faults), "");
    }
}

fn passing(list: &str) -> Vec<String> {
    let list: Value = serde_json::from_str(list).unwrap();
    let features = list["features"].as_array().unwrap().iter();
    let passing = features.filter(|feature| feature["passes"] == true);
    passing
        .map(|it| it["id"].as_str().unwrap().to_owned())
        .collect()
}
