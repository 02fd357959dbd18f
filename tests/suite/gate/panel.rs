//! A project whose three reviewers and one maintainer have keys.

use super::*;

pub const MEMBERS: [&str; 3] = ["ada", "bob", "cy"];
pub const MAINTAINER: &str = "max";
pub const REF: &str = "refs/countersign/open/agent%2FFEAT-1";
pub const ALWAYS: &str =
    "[quorum]\nmode = '2-of-3'\nroster = ['ada', 'bob', 'cy']\nalways = true\n";

pub struct Panel {
    pub repo: WorkTree,
}

/// `start`, then the keys. Ada is a required reviewer.
pub fn keyed_policy(start: &str) -> String {
    let sandbox = sandbox();
    let mut policy = format!(
        "{start}\n[maintainers]\n{MAINTAINER} = '{}'\n",
        sandbox.key(MAINTAINER).public
    );
    for name in MEMBERS {
        let (key, required) = (sandbox.key(name).public, name == "ada");
        policy += &format!(
            "[reviewers.{name}]\nprovider = '{name}'\nkey = '{key}'\nrequired = {required}\n"
        );
    }
    policy
}

impl Panel {
    pub fn with(start: &str) -> Self {
        Self {
            repo: project(&keyed_policy(start)),
        }
    }

    pub fn key(&self, name: &str) -> String {
        self.repo.sandbox.key(name).path
    }

    #[track_caller]
    pub fn review(&self, name: &str, severities: &[&str]) {
        review(&self.repo, name, severities, &["--sign", &self.key(name)]);
    }

    pub fn vote(&self, name: &str, choice: &[&str]) -> Run {
        let key = self.key(name);
        let args = ["vote", BRANCH, "--reason", "As I see it.", "--sign", &key];
        self.repo.countersign(&[&args, choice].concat())
    }

    #[track_caller]
    pub fn approve(&self, names: &[&str]) {
        for name in names {
            self.review(name, &[]);
            self.vote(name, &["--approve"]).exits(0);
        }
    }

    pub fn waive(&self, id: &str, signer: &str) -> Run {
        let args = ["waive", id, "--branch", BRANCH, "--reason", "Accepted risk"];
        self.repo
            .countersign(&[&args[..], &["--sign", &self.key(signer)]].concat())
    }

    #[track_caller]
    pub fn expect(&self, verdict: &str, codes: &[&str]) -> Run {
        expect(check(&self.repo), verdict, codes)
    }

    /// Edits the lines of the evidence ref's tree, as any writer can.
    pub fn rewrite_evidence(&self, keep: impl Fn(&str) -> bool) {
        let listing = self.repo.git(&["ls-tree", REF]);
        let kept: String = listing
            .lines()
            .filter(|line| keep(line))
            .map(|line| format!("{line}\n"))
            .collect();
        self.repo.sandbox.dir("scratch").write("tree", kept);
        let input = std::fs::File::open(self.repo.sandbox.path("scratch/tree")).unwrap();
        let tree = Run::of(self.repo.command("git").arg("mktree").stdin(input)).exits(0);
        let commit = self
            .repo
            .git(&["commit-tree", "-m", "Rewritten", tree.stdout.trim()]);
        self.repo.git(&["update-ref", REF, &commit]);
    }

    /// The ids of the attached items of one kind: `record`, `ballot` or `waiver`.
    pub fn ids(&self, kind: &str) -> Vec<String> {
        let names = self.repo.git(&["ls-tree", "--name-only", REF]);
        let suffix = format!(".{kind}.json");
        names
            .lines()
            .filter_map(|name| Some(name.strip_suffix(&suffix)?.to_owned()))
            .collect()
    }
}
