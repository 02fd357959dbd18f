//! Danger, the peer for `check` and `sync`. It runs only where it can reach nothing but loopback.

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use countersign_kit::without_network;

use crate::project::Project;
use countersign_kit::find_program;

/// Runs this program again in a new network namespace, if one can be made here.
pub fn rerun_without_network(flag: &str) -> Option<ExitCode> {
    let probe = without_network().arg("true").output().ok();
    probe.filter(|it| it.status.success())?;
    let status = without_network()
        .args(env::args_os())
        .arg(flag)
        .status()
        .unwrap();
    Some(ExitCode::from(u8::from(!status.success())))
}

pub struct Danger(PathBuf);

impl Danger {
    pub fn find() -> Option<Self> {
        find_program("danger").map(Self)
    }

    /// With a Dangerfile that does nothing but report the findings of the project's first change.
    pub fn command(&self, project: &Project, findings: usize, args: &[&str]) -> Command {
        let findings = project.answers(0, findings).concat();
        let rules = format!(
            "for (const it of {}) warn(`${{it.file}}:${{it.line}} ${{it.evidence}}`)",
            serde_json::Value::from(findings)
        );
        project.write("dangerfile.js", rules);
        let mut command = project.command(&self.0);
        command.args(args);
        command
    }
}
