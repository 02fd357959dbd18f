//! The ways by which the action gets its binary.

use std::fs;

use countersign_kit::Run;
use serde_json::json;

use super::{HOME, Project, offline};

const RAN: &str = "No pull request is open.";

fn sweep(project: &Project) -> Run {
    project.act("schedule", &json!({}))
}

/// A real build takes minutes, so this `cargo` only notes its call and puts a program in place.
fn add_cargo(project: &Project) -> impl Fn() -> usize {
    let runner = project.work.sandbox.dir("runner");
    runner.write("launcher", project.launcher());
    runner.write("builds", "");
    runner.write(
        "cargo",
        r#"#!/bin/sh -e
[ "$1 $2 $3 $4" = "build --release --locked --target-dir" ] && [ -f Cargo.lock ] || exit 1
echo built >>"${0%/*}/builds"
install -D -m 755 "${0%/*}/launcher" "$5/release/countersign"
"#,
    );
    Run::of(runner.command("chmod").args(["+x", "cargo"])).exits(0);
    move || runner.read("builds").lines().count()
}

#[test]
fn a_release_runs_only_if_it_matches_its_checksum() {
    offline(|| {
        let project = Project::new("");
        let (builds, archive) = (add_cargo(&project), project.release());
        sweep(&project).exits(0).says(RAN);

        project.github.publish(&archive, b"cut short".into());
        project.github.take_exchanges();
        sweep(&project).exits(1).says("does not match its checksum");
        assert_eq!((project.github.take_requests(), builds()), (vec![], 0));
    });
}

#[test]
fn without_a_release_each_version_of_the_source_is_built_once() {
    offline(|| {
        let project = Project::new("");
        let builds = add_cargo(&project);
        for _ in 0..2 {
            sweep(&project).exits(0).says(RAN);
            assert_eq!(builds(), 1);
        }
        project.action.write("src/main.rs", "fn main() {}\n");
        sweep(&project).exits(0).says(RAN);
        assert_eq!(builds(), 2);
    });
}

#[test]
fn a_mirror_or_a_binary_of_ones_own_can_be_named() {
    offline(|| {
        let project = Project::new("");
        let (builds, archive) = (add_cargo(&project), project.release());
        let release = project.work.sandbox.dir("release");
        let mirrored = archive.replace(HOME, "acme/mirror");
        let name = super::ARCHIVE;
        let digest = &release.read(&format!("{name}.sha256"))[..64];
        let as_windows_saves_it = format!("{}\r\n", digest.to_uppercase());
        let github = &project.github;
        github.publish(&mirrored, fs::read(release.path(name)).unwrap());
        github.publish(&format!("{mirrored}.sha256"), as_windows_saves_it.into());
        github.publish(&archive, Vec::new());
        let mirror = format!("{}/acme/mirror/releases/download/", github.server_url());
        project.extend_workflow(&format!(
            "        with:\n          releases-url: {mirror}\n"
        ));
        sweep(&project).exits(0).says(RAN);

        github.publish(&mirrored, Vec::new());
        let binary = release.path("countersign");
        project.extend_workflow(&format!("          binary: {}\n", binary.display()));
        sweep(&project).exits(0).says(RAN);
        assert_eq!(builds(), 0);
    });
}
