//! actionlint and zizmor on all that `init` writes.

use super::*;

const REVIEW: &str = ".github/workflows/countersign-review.yml";
const CI: &str = "name: \"C++ [fast]: it's\"\non: push\npermissions: {}\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: \"true\"\n";

fn lint(repo: &WorkTree) {
    Run::of(&mut repo.command("actionlint")).exits(0);
    let audit = ["--offline", "--strict-collection", ".github/workflows"];
    Run::of(repo.command("zizmor").args(audit)).exits(0);
}

#[test]
fn whatever_init_writes_passes_both() {
    let pinned = format!("acme/countersign@{}", "0123456789".repeat(4));
    for args in [
        &[][..],
        &["--reviewer", "claude", "--reviewer", "codex"],
        &[
            "--reviewer",
            "claude,codex,gemini,opencode",
            "--uses",
            &pinned,
        ],
        &["--reviewer", "gemini", "--uses", "./tools/countersign"],
    ] {
        let repo = sandbox().repo("shop");
        repo.commit("Add CI", &[(".github/workflows/ci.yml", CI)]);
        repo.write(
            "tools/countersign/action.yml",
            std::fs::read("action.yml").unwrap(),
        );
        repo.countersign(&[&["init"], args].concat()).exits(0);
        lint(&repo);
    }
}

#[test]
fn so_does_the_manuals_job_for_an_analyser() {
    let repo = sandbox().repo("shop");
    repo.countersign(&["init", "--reviewer", "codex"]).exits(0);
    let workflow = repo.read(REVIEW);
    let (before, rest) = workflow.split_once("      - name: Install codex").unwrap();
    let after = &rest[rest.find("      - uses: actions/upload-artifact").unwrap()..];
    let edited = format!("{before}{}{after}", block_with("yaml", "--reviewer ruff"));
    repo.write(REVIEW, edited.replace("codex", "ruff"));
    lint(&repo);
}
