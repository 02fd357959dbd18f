//! The policy that `init` writes. It only ever adds to the end of one that exists. Pure.

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use crate::gate::Policy;
use crate::gate::policy::FILE_NAME;
use crate::reviewers::Tool;

#[derive(Debug, Default)]
pub struct Wanted {
    pub reviewers: Vec<Tool>,
    pub checks: Vec<String>,
    pub report_only: bool,
}

pub struct Drafted {
    pub text: Vec<u8>,
    pub policy: Policy,
    /// What was wanted, and would have meant changing a line of the user's.
    pub notes: Vec<String>,
}

pub fn draft(present: Option<&[u8]>, wanted: &Wanted) -> Result<Drafted> {
    let mut text = present.map_or_else(|| first_policy(wanted).into_bytes(), <[u8]>::to_vec);
    let mut policy = Policy::parse(&text)?;
    let mut notes = Vec::new();
    for tool in &wanted.reviewers {
        let name = tool.preset().name;
        match policy.reviewer(name) {
            Some((_, listed)) if listed.required && listed.is_runnable() => {}
            Some((listed, _)) => notes.push(format!(
                "{FILE_NAME} already has [reviewers.{listed}]: give it `tool = \"{name}\"` and `required = true`."
            )),
            None => {
                append(&mut text, &reviewer_table(*tool));
                policy = Policy::parse(&text).with_context(|| {
                    format!("cannot add a [reviewers.{name}] table to this policy: add it yourself")
                })?;
            }
        }
    }
    let missing = wanted.checks.iter();
    for command in missing.filter(|it| !policy.checks.commands.contains(it)) {
        let command = quoted(command);
        notes.push(format!(
            "Add {command} to `commands` under [checks] in {FILE_NAME}."
        ));
    }
    if wanted.report_only && !policy.gate.report_only {
        notes.push(format!(
            "Set `report_only = true` under [gate] in {FILE_NAME}."
        ));
    }
    Ok(Drafted {
        text,
        policy,
        notes,
    })
}

fn first_policy(wanted: &Wanted) -> String {
    let commands: Vec<String> = wanted.checks.iter().map(|it| quoted(it)).collect();
    format!(
        r#"# Countersign reads this file from the base branch. `countersign schema policy` describes every key.

[gate]
block_at = "high" # the lowest severity that stops a change
ignore = [] # paths that need no review, such as "**/*.lock"
report_only = {report_only} # true reports the verdict and stops nothing

[checks]
commands = [{commands}] # run by `record` on the change, and by `land` on the merged result

[merge]
auto = false # true lets the bot merge a pull request that passes
"#,
        report_only = wanted.report_only,
        commands = commands.join(", "),
    )
}

fn reviewer_table(tool: Tool) -> String {
    let preset = tool.preset();
    let (name, provider, model) = (preset.name, preset.provider, preset.model);
    format!(
        r#"
[reviewers.{name}]
tool = "{name}"
provider = "{provider}"
model = "{model}"
required = true
"#
    )
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn append(text: &mut Vec<u8>, addition: &str) {
    let line_end = if text.contains_str("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    if !text.is_empty() && !text.ends_with(b"\n") {
        text.extend(line_end.bytes());
    }
    text.extend(addition.replace('\n', line_end).bytes());
}
