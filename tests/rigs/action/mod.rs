//! action.yml, and the workflow that `init` writes, run by `act` against the double.

mod install;
mod road;

use std::{env, fs, thread};

use countersign_kit::github::{GitHub, Hosted};
use countersign_kit::{Run, WorkTree, without_network};

const HOME: &str = "acme/countersign";
const USES: &str = "acme/countersign@v1";
const ARCHIVE: &str = "countersign-x86_64-unknown-linux-gnu.tar.gz";

/// Keeps one folder under each key, as `actions/cache` does.
const CACHE_ACTION: &str = "name: Cache\ndescription: A stand-in\ninputs: {path: {}, key: {}}\n\
    runs: {using: node24, main: restore.js, post: save.js}\n";
const CACHE_PLACES: &str = "const fs = require('fs'), folder = process.env.INPUT_PATH,\n\
    kept = `${process.env.KEPT_BUILDS}/${process.env.INPUT_KEY}`;\n";

/// act dials a public address whenever it starts, so the calling test runs again, double and all,
/// in a network namespace that has only loopback.
fn offline(test: impl FnOnce()) {
    const INSIDE: &str = "COUNTERSIGN_OFFLINE";
    if env::var_os(INSIDE).is_some() {
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "there is a way out:\n{routes}");
        return test();
    }
    let mut again = without_network();
    again
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(INSIDE, "1");
    Run::of(&mut again).exits(0).says("1 passed");
}

/// A hosted repository with the workflows that `init` writes, and a runner for them.
struct Project {
    github: GitHub,
    repo: Hosted,
    work: WorkTree,
    /// The copy of this project that `uses:` finds.
    action: WorkTree,
}

impl Project {
    fn new(policy: &str) -> Self {
        let (github, work) = (GitHub::start(), crate::sandbox().repo("work"));
        work.add_harness(&["FEAT-1"]);
        work.commit("Add the policy", &[("countersign.toml", policy)]);
        work.countersign(&["init", "--no-hooks", "--uses", USES])
            .exits(0);
        let action = work.sandbox.dir("action");
        for path in [
            "action.yml",
            "Cargo.toml",
            "Cargo.lock",
            "hooks/hook.sh",
            "src/action/install.sh",
        ] {
            action.write(path, fs::read(path).unwrap());
        }
        let cache = work.sandbox.dir("cache-action");
        cache.write("action.yml", CACHE_ACTION);
        for (file, copy) in [
            (
                "restore.js",
                "if (fs.existsSync(kept)) fs.cpSync(kept, folder, {recursive: true});",
            ),
            ("save.js", "fs.cpSync(folder, kept, {recursive: true});"),
        ] {
            cache.write(file, format!("{CACHE_PLACES}{copy}\n"));
        }
        let repo = github.host("acme/widgets", &work);
        Self {
            github,
            repo,
            work,
            action,
        }
    }

    /// A script that starts the binary under test, which is too large to pack quickly.
    fn launcher(&self) -> String {
        let binary = self.work.sandbox.binary().display();
        format!("#!/bin/sh\nexec '{binary}' \"$@\"\n")
    }

    /// Publishes this version, packed as a release is, and returns the archive's address.
    fn release(&self) -> String {
        let folder = self.work.sandbox.dir("release");
        folder.write("countersign", self.launcher());
        let pack = r#"chmod +x countersign && "$0" ./countersign x86_64-unknown-linux-gnu ."#;
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/package");
        Run::of(folder.command("sh").args(["-c", pack, script])).exits(0);
        let version = env!("CARGO_PKG_VERSION");
        let path = format!("/{HOME}/releases/download/v{version}/{ARCHIVE}");
        for suffix in ["", ".sha256"] {
            let bytes = fs::read(folder.path(format!("{ARCHIVE}{suffix}"))).unwrap();
            self.github.publish(&format!("{path}{suffix}"), bytes);
        }
        path
    }

    /// Runs `countersign.yml` as the work tree has it.
    fn act(&self, event: &str, payload: &serde_json::Value) -> Run {
        let sandbox = &self.work.sandbox;
        let runner = sandbox.dir("runner");
        runner.write("event.json", payload.to_string());
        let source = self.action.read("action.yml");
        let cache = source.split_whitespace().find(|it| it.contains("/cache@"));
        let mut act = self.work.command("act");
        act.args([event, "--workflows", ".github/workflows/countersign.yml"])
            .args(["--platform", "ubuntu-latest=-self-hosted"])
            .args(["--no-cache-server", "--artifact-server-addr", "127.0.0.1"])
            .arg("--eventpath")
            .arg(runner.path("event.json"));
        for (name, folder) in [(USES, "action"), (cache.unwrap(), "cache-action")] {
            let folder = sandbox.path(folder);
            act.arg(format!("--local-repository={name}={}", folder.display()));
        }
        for (name, value) in self.repo.env(&self.repo.workflow_token()) {
            let flag = if name == "GITHUB_TOKEN" {
                "secret"
            } else {
                "env"
            };
            act.arg(format!("--{flag}={name}={value}"));
        }
        let path = format!("{}:{}", runner.root.display(), env::var("PATH").unwrap());
        Run::of(
            act.env("KEPT_BUILDS", runner.path("kept"))
                .env("PATH", path),
        )
    }

    /// Adds lines to the workflow, whose last step is the action.
    fn extend_workflow(&self, lines: &str) {
        let path = ".github/workflows/countersign.yml";
        self.work.write(path, self.work.read(path) + lines);
    }
}
