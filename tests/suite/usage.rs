//! What all commands share.

use std::io;

use clap::CommandFactory;
use countersign::cli::Cli;
use countersign_kit::{Run, WorkTree, finding, record_of};

use crate::sandbox;

const ESCAPE: char = '\u{1b}';

fn commands() -> Vec<String> {
    let cli = Cli::command();
    let names = cli.get_subcommands().map(|it| it.get_name().to_owned());
    names.collect()
}

/// A folder whose `record.json` blocks.
fn folder_with_a_record() -> WorkTree {
    let folder = sandbox().dir("work");
    let mut leak = finding("a.rs:1", "high", "The handle leaks.");
    leak["confidence"] = "confirmed".into();
    folder.write("record.json", record_of("ada", vec![leak]).to_string());
    folder
}

#[test]
fn a_command_line_mistake_exits_3() {
    sandbox().dir("empty").countersign(&["--nonsense"]).exits(3);
}

#[test]
fn the_help_says_what_each_command_is_for() {
    let help = sandbox().dir("empty").countersign(&["--help"]).exits(0);
    help.says("Check a record against")
        .says("Print a JSON Schema");
}

#[test]
fn every_command_has_a_man_page_with_examples() {
    let folder = sandbox().dir("empty");
    folder.countersign(&["man", "share/man1"]).exits(0);
    let overview = folder.read("share/man1/countersign.1");
    for name in commands() {
        assert!(overview.contains(&format!("countersign\\-{name}(1)")));
        let page = folder.read(&format!("share/man1/countersign-{name}.1"));
        assert!(page.contains("Example"), "{page}");
    }
}

#[test]
fn man_pages_that_cannot_be_written_are_an_error_that_names_the_place() {
    let folder = folder_with_a_record();
    let run = folder.countersign(&["man", "record.json"]);
    run.exits(3).says("man pages to record.json");
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let folder = sandbox().dir("empty");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = folder.countersign(&["completions", shell]).exits(0);
        script.says("validate").says("source-root");
    }
}

#[test]
fn a_pipe_gets_colour_only_when_it_is_forced_and_no_color_wins() {
    let folder = folder_with_a_record();
    for args in [&["review", "record.json"][..], &["--help"]] {
        let is_coloured = |variables: &[&str]| {
            let mut command = folder.countersign_command(args);
            command.envs(variables.iter().map(|name| (name, "1")));
            Run::of(&mut command).stdout.contains(ESCAPE)
        };
        assert!(!is_coloured(&[]));
        assert!(is_coloured(&["CLICOLOR_FORCE"]));
        assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
    }
}

#[test]
fn a_closed_pipe_is_no_panic_and_keeps_the_exit_code() {
    let folder = folder_with_a_record();
    for (line, code) in [
        ("review record.json", 1),
        ("review record.json --format markdown", 1),
        ("review record.json --format json", 1),
        ("review record.json --format sarif", 1),
        ("validate record.json", 2),
        ("review absent.json", 3),
        ("schema record", 0),
        ("completions bash", 0),
        ("--help", 0),
        ("--nonsense", 3),
    ] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = folder.countersign_command(&Vec::from_iter(line.split(' ')));
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(code), "{line}");
    }
}
