//! The modules that decide cannot reach git, a forge, the disk, a runtime or a clock.

use std::fs;
use std::path::{Path, PathBuf};

const PURE: [&str; 6] = [
    "contract",
    "gate",
    "harness",
    "report",
    "review",
    "reviewers",
];
const OUTSIDE: &str = r"(?-u)\b(gix|tokio|octocrab|reqwest|fs|process|env|net)::|::now\(|crate::(action|app|cli|files|flow|forge|hook|repo|shell)\b";

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|it| sources(it.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn pure_modules_name_nothing_that_does_input_or_output() {
    let outside = regex::Regex::new(OUTSIDE).unwrap();
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in PURE.iter().flat_map(|module| sources(src.join(module))) {
        let text = fs::read_to_string(&path).unwrap();
        let found = outside.find(&text).map(|it| it.as_str());
        assert_eq!(found, None, "{}", path.display());
    }
}
