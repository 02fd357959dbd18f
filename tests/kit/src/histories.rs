//! Seeded histories, merged by `land` and by git.

use fastrand::Rng;

use crate::{Sandbox, WorkTree};

const PATHS: [&str; 9] = [
    "a/one",
    "a/two",
    "a/deep/three",
    "b/one",
    "b/图 片",
    "c",
    "a/deep",
    "b",
    "new/one",
];

/// Lands a branch in one copy of a repository, and has git merge it in another. The trees and the
/// work trees must be the same, or both must report a conflict. True if it merged.
pub fn compare_with_git(sandbox: &Sandbox, seed: u64) -> bool {
    let ours = sandbox.repo("ours");
    let script = history(&mut Rng::with_seed(seed));
    ours.sh(&script);
    let gits = ours.copy("gits");
    let merged = gits.try_git(&["merge", "--no-ff", "topic"]);
    let landed = ours.countersign(&["land", "topic"]);
    let context = format!("seed {seed}:\n{script}\n{}{}", merged.text(), landed.text());
    if merged.code != 0 {
        let is_refused = landed.code == 1 && landed.stdout.contains("GIT_MERGE_CONFLICT");
        assert!(is_refused, "{context}");
        return false;
    }
    assert_eq!(landed.code, 0, "{context}");
    assert_eq!(state(&ours), state(&gits), "{context}");
    true
}

fn state(repo: &WorkTree) -> String {
    repo.sh(
        "git rev-parse main^{tree}; git write-tree; git status --porcelain; \
        find . -name .git -prune -o -print | sort",
    )
}

fn history(rng: &mut Rng) -> String {
    let mut script = "mkdir -p a/deep b\n".to_owned();
    for path in &PATHS[..6] {
        script += &format!("seq 30 | sed 's,$, {path},' >'{path}'\n");
    }
    script += "git add -A; git commit -qm Files; git branch topic\n";
    let is_criss_cross = rng.u8(..3) == 0;
    for round in 0..=u8::from(is_criss_cross) {
        for branch in ["topic", "main"] {
            script += &format!("git checkout -qf {branch}; git clean -qffd\n");
            for _ in 0..rng.u8(1..=3) {
                // Many edits make no sense by the time that they are tried.
                script += &format!("({}) 2>/dev/null || :\n", edit(rng));
            }
            script += &format!("git add -A; git commit -q --allow-empty -m '{branch} {round}'\n");
        }
        if is_criss_cross && round == 0 {
            script += "old=$(git rev-parse main)\n\
                cross() { git merge -q $1 || { git update-index --force-remove module; git add -A; git commit -qm Resolve; }; }\n\
                cross topic; git checkout -qf topic; cross $old\n";
        }
    }
    if rng.u8(..4) == 0 {
        script += "git replace topic $(git commit-tree -p topic^ -m Reworded topic^{tree})\n";
    }
    script
}

fn edit(rng: &mut Rng) -> String {
    let [path, other] = [(); 2].map(|()| format!("'{}'", PATHS[rng.usize(..PATHS.len())]));
    let (line, number) = (rng.u8(1..=30), rng.u8(1..));
    let room = format!("rm -rf {path}; mkdir -p \"$(dirname {path})\"");
    match rng.u8(..11) {
        0..=2 => format!(
            "test -f {path} && text=$(sed '{line}s/.*/edit {number}/' {path}) && echo \"$text\" >{path}"
        ),
        3 => format!("mv {path} {other}"),
        4 => format!("mv {path} moved-{}", rng.u8(..2)),
        5 => format!("chmod +x {path}"),
        6 => format!("rm -r {path}"),
        7 => format!("{room}; printf '\\0{number}' >{path}"),
        8 => format!("{room}; ln -s nowhere-{number} {path}"),
        9 => format!(
            "mkdir -p module; git update-index --add --cacheinfo 160000,{number:040},module"
        ),
        _ => format!(
            "echo {number} >{}/added-{number}",
            ["a", "b", "a/deep"][rng.usize(..3)]
        ),
    }
}
