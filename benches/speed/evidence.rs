//! `record`, `attach`, `vote` and `waive`.

use countersign_kit::Run;

use crate::Bench;
use crate::measure::{Job, command};
use crate::project::{LARGE, Project, REVIEWERS, SMALL, Size, branch};
use crate::table;

pub fn run(bench: &Bench) {
    let wide = Size {
        changes: 1,
        files_a_change: 250,
        ..LARGE
    };
    for (name, size, findings) in [
        ("5 of 200 files changed, 10 findings", SMALL, 10),
        ("250 of 20,000 files changed, 1,000 findings", wide, 1000),
    ] {
        let project = &Project::new(&bench.sandbox, &findings.to_string(), size);
        commit_policy(project);
        let start = project.checkpoint();
        let (branch, mut answer) = (branch(0), project.answers(0, findings).concat());
        // So that there is something to waive.
        answer[0]["severity"] = "high".into();
        let answer = project.saved(&answer);
        let evidence = || project.git(&["ls-tree", "refs/countersign/open/agent%2FFEAT-000"]);
        let row = |what: &str, line: &str, before: &dyn Fn(), entry: &str| {
            let prepare = || {
                start.restore();
                before();
                command(project, &format!("countersign {line}"))
            };
            let job = Job::new(prepare, |run| {
                run.exits(0);
                assert!(evidence().contains(entry));
            });
            table::alone(&format!("`{what}`, {name}"), bench.timer.time(&job));
        };
        let sign = "--sign ../keys/ada";
        let import = format!("record {branch} --reviewer ada --from {answer} {sign}");
        row("record --from", &import, &|| {}, ".record.json");
        let run = format!("record {branch} --reviewer ada {sign}");
        row("record", &run, &|| {}, ".record.json");

        let countersign =
            |line: &str| Run::of(&mut command(project, &format!("countersign {line}")));
        let folder = format!("../records{findings}");
        countersign(&format!("{import} --output {folder}")).exits(0);
        let files = std::fs::read_dir(project.path(&folder)).unwrap().flatten();
        let mut names = files.map(|file| file.file_name().into_string().unwrap());
        let record = names.find(|name| name.ends_with(".json")).unwrap();
        let attach = format!("attach {folder}/{record} --branch {branch}");
        row("attach", &attach, &|| {}, ".record.json");

        // Only a record with a verified route lets a ballot count.
        let verified = project.record(&branch, "ada").save();
        let verified = format!("attach {verified} --branch {branch} {sign}");
        let backed = || drop(countersign(&verified).exits(0));
        let vote = format!("vote {branch} --approve --reason Fine {sign}");
        row("vote", &vote, &backed, ".ballot.json");

        let recorded = || drop(countersign(&import).exits(0));
        recorded();
        let review = countersign(&format!("check {branch} --format json")).json();
        let id = review["findings"][0]["id"].as_str().unwrap();
        let waive = format!("waive {id} --branch {branch} --reason Known --sign ../keys/maria");
        row("waive", &waive, &recorded, ".waiver.json");
    }
}

/// A quorum whose reviewers replay a saved answer, and a maintainer.
fn commit_policy(project: &Project) {
    let key = |name| project.sandbox.key(name).public;
    let reviewer = |name| {
        let answer = project.sandbox.path("answer.json");
        format!(
            "[reviewers.{name}]\nprovider = '{name}'\nkey = '{}'\ncommand = 'cat {}'\n",
            key(name),
            answer.display()
        )
    };
    let policy = format!(
        "[quorum]\nmode = '2-of-3'\nalways = true\nroster = {REVIEWERS:?}\n\
         [maintainers]\nmaria = '{}'\n{}",
        key("maria"),
        REVIEWERS.map(reviewer).concat()
    );
    project.commit("Add the policy", &[("countersign.toml", &policy)]);
}
