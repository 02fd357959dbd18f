//! The manual says what the product does.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use countersign::cli::Cli;
use countersign::gate::Policy;
use countersign_kit::Run;
use countersign_kit::manual::{blocks, links};
use serde_json::Value;

use crate::sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let top = ["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name));
    let paths = docs.map(|entry| entry.unwrap().path()).chain(top);
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Asserts that each `countersign` command in a script is one that the binary takes, and counts them.
#[track_caller]
fn commands_that_parse(script: &str) -> usize {
    let script = script.replace("\\\n", " ");
    let lines = script.lines().map(|it| it.trim().trim_start_matches("$ "));
    let commands = lines.filter(|line| line.starts_with("countersign "));
    let parse = |line: &str| {
        let is_operator = |word: &String| ["|", ">", ">>", "<", "&&", "||"].contains(&&**word);
        let words = shlex::split(line).unwrap().into_iter();
        if let Err(error) = Cli::try_parse_from(words.take_while(|word| !is_operator(word))) {
            assert!(!error.use_stderr(), "{line}\n{error}");
        }
    };
    commands.map(parse).count()
}

#[test]
fn every_command_shown_is_one_that_the_binary_takes() {
    let scripts = pages()
        .into_iter()
        .flat_map(|(_, text)| [blocks(&text, "sh"), blocks(&text, "console")].concat());
    assert!(scripts.map(|it| commands_that_parse(&it)).sum::<usize>() > 20);
}

#[test]
fn the_help_of_every_command_has_an_example() {
    let cli = Cli::command();
    for command in cli.get_subcommands().filter(|it| !it.is_hide_set()) {
        let help = command.clone().render_long_help().to_string();
        let examples = help.split_once("Example").map_or("", |(_, rest)| rest);
        assert!(commands_that_parse(examples) > 0, "{}", command.get_name());
    }
}

#[test]
fn every_policy_shown_is_valid() {
    // The TOML on the page about hooks is the hook managers'.
    for (path, text) in pages().iter().filter(|it| !it.0.ends_with("hooks.md")) {
        for policy in blocks(text, "toml") {
            if let Err(error) = Policy::parse(policy.as_bytes()) {
                panic!("{}: {error}", path.display());
            }
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase();
        let is_kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
        String::from_iter(title.chars().filter(is_kept)).replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for link in links(&text).into_iter().filter(|it| !it.contains("://")) {
            let (file, place) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => path.clone(),
                _ => path.with_file_name(file),
            };
            let has_place = || {
                let text = fs::read_to_string(&target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|heading| anchor(heading) == place)
            };
            if !(target.exists() && (place.is_empty() || has_place())) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_reason_code_and_policy_key_is_explained() {
    let reasons = page("docs/reasons.md").replace('_', "");
    let source = page("src/gate/verdict.rs");
    let (_, variants) = source.split_once("pub enum Code {").unwrap();
    let lines = variants.split('}').next().unwrap().lines();
    for code in lines.filter_map(|line| line.trim().strip_suffix(',')) {
        let row = format!("| `{}` |", code.to_uppercase());
        assert!(reasons.contains(&row), "{code}");
    }
    let schema = sandbox()
        .dir("empty")
        .countersign(&["schema", "policy"])
        .json();
    let tables = schema["$defs"].as_object().unwrap().values();
    let keys = tables
        .chain([&schema])
        .filter_map(|it| it.get("properties"));
    let policy = page("docs/policy.md");
    for key in keys.filter_map(Value::as_object).flat_map(|it| it.keys()) {
        let forms = [
            format!("`{key}`"),
            format!("`[{key}]`"),
            format!("`[{key}."),
        ];
        assert!(forms.iter().any(|form| policy.contains(form)), "{key}");
    }
}

#[test]
fn the_demo_lands_one_blocks_one_holds_one_and_gives_the_readmes_review() {
    let folder = sandbox().dir("demo");
    let mut demo = folder.command(Path::new(ROOT).join("examples/demo.sh"));
    demo.arg(&folder.root)
        .env("COUNTERSIGN_BIN", folder.sandbox.binary());
    Run::of(&mut demo)
        .exits(0)
        .says("FEATURE_COMPLETE | FEAT-001");

    let shop = folder.sandbox.dir("demo/shop");
    assert!(shop.path("discounts.py").exists() && !shop.path("refunds.py").exists());
    let check = |branch, format| shop.countersign(&["check", branch, "--format", format]);
    assert_eq!(check("agent/FEAT-003", "json").codes(), ["STALE_EVIDENCE"]);

    let review = check("agent/FEAT-002", "markdown").exits(1).stdout;
    let readme = page("README.md");
    let quoted: Vec<_> = readme
        .lines()
        .filter_map(|it| it.strip_prefix('>'))
        .collect();
    assert!(quoted.len() > 5);
    for line in quoted {
        assert!(review.contains(line.trim()), "{line}\nis not in\n{review}");
    }
}
