//! Gathering what `doctor` judges. It changes nothing.

use std::fs;

use anyhow::Result;

use crate::doctor::policy::Copies;
use crate::doctor::{self, Diagnosis, Finding, Level, Topic};
use crate::forge::{Forge, Scope};
use crate::gate::policy::FILE_NAME;
use crate::hook::setup;
use crate::repo::{ObjectId, Repo, path_text};

/// `forge` may be the reason why there is none.
pub fn diagnose(
    repo: &Repo,
    base: &str,
    tip: ObjectId,
    forge: Result<Box<dyn Forge>>,
) -> Result<Diagnosis> {
    let (policy, mut findings) = doctor::policy::examine(base, &policy_copies(repo, base, tip)?);
    findings.extend(hooks(repo));
    let mut product = None;
    match forge.map(|forge| Ok((forge.read(Scope::All)?, forge.inspect(base)?))) {
        Err(why) => findings.push(doctor::forge::not_asked(&why)),
        Ok(Err(error)) => findings.push(doctor::forge::unanswered(&error)),
        Ok(Ok((view, inspection))) => {
            product = Some(inspection.product);
            findings.extend(doctor::forge::examine(
                &view,
                &inspection,
                base,
                policy.as_ref(),
            ));
        }
    }
    findings.extend(doctor::workflow::examine(
        base,
        &workflows(repo, tip)?,
        product,
    ));
    Ok(Diagnosis::new(findings))
}

fn policy_copies(repo: &Repo, base: &str, tip: ObjectId) -> Result<Copies> {
    let committed = repo.file(tip, FILE_NAME)?;
    let mut copies = Copies::default();
    if let Some(pushed) = repo.tip(&format!("refs/remotes/origin/{base}"))? {
        copies.differs_on_origin = repo.file(pushed, FILE_NAME)? != committed;
    }
    if let Some(root) = repo.work_dir() {
        // Line endings and a byte order mark make no other policy.
        let lines = |bytes: &Option<Vec<u8>>| {
            bytes
                .as_ref()
                .map(|it| String::from_utf8_lossy(it).replace(['\r', '\u{feff}'], ""))
        };
        let present = fs::read(root.join(FILE_NAME)).ok();
        copies.edited = (lines(&present) != lines(&committed)).then_some(present);
    }
    Ok(Copies {
        committed,
        ..copies
    })
}

fn hooks(repo: &Repo) -> Vec<Finding> {
    let inspection = match setup::inspect(repo) {
        Ok(inspection) => inspection,
        Err(error) => {
            let message = format!("The hooks cannot be used: {error:#}");
            return vec![
                Topic::Hooks.problem(message, "Mend that, then run `countersign hooks install`."),
            ];
        }
    };
    if inspection.problems.is_empty() {
        return vec![Topic::Hooks.ok(format!("They are in {}.", inspection.folder.display()))];
    }
    // A project may leave the gate to its forge, but half a set of hooks only seems to guard.
    let level = if inspection.installed {
        Level::Problem
    } else {
        Level::Warning
    };
    let problems = inspection.problems.into_iter();
    problems
        .map(|it| Topic::Hooks.finding(level, it.message, it.remedy))
        .collect()
}

fn workflows(repo: &Repo, tip: ObjectId) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for folder in doctor::workflow::FOLDERS {
        let Some(tree) = repo.leaf(tip, folder)?.filter(|leaf| leaf.is_folder()) else {
            continue;
        };
        for (name, leaf) in repo.entries(tree.id)? {
            if leaf.is_file() && (name.ends_with(b".yml") || name.ends_with(b".yaml")) {
                let text = String::from_utf8_lossy(&repo.bytes(leaf.id)?).into_owned();
                files.push((format!("{folder}/{}", path_text(name.as_ref())), text));
            }
        }
    }
    Ok(files)
}
