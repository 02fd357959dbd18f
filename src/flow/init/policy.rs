//! The policy that `init` writes. In one that exists, it changes only what it is asked to. Pure.

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use toml::de::DeTable;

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
    /// What was wanted, and is left for the user to write.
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
    let checks = wanted.checks.iter().map(|it| Setting::Check(it));
    for setting in checks.chain(wanted.report_only.then_some(Setting::ReportOnly)) {
        if setting.is_in(&policy) {
            continue;
        }
        match setting.added_to(&text) {
            Some(edited) => (text, policy) = edited,
            None => notes.push(setting.advice()),
        }
    }
    Ok(Drafted {
        text,
        policy,
        notes,
    })
}

#[derive(Clone, Copy)]
enum Setting<'a> {
    Check(&'a str),
    ReportOnly,
}

impl Setting<'_> {
    fn is_in(self, policy: &Policy) -> bool {
        match self {
            Self::Check(command) => policy.checks.commands.iter().any(|it| it == command),
            Self::ReportOnly => policy.gate.report_only,
        }
    }

    /// Its table, its key, and its value in a policy that lacks the key.
    fn alone(self) -> (&'static str, &'static str, String) {
        match self {
            Self::Check(command) => ("checks", "commands", format!("[{}]", quoted(command))),
            Self::ReportOnly => ("gate", "report_only", "true".into()),
        }
    }

    fn advice(self) -> String {
        let (table, key, value) = self.alone();
        format!("Add `{key} = {value}` to the table `{table}` in {FILE_NAME}.")
    }

    /// `None` where the table has no header to write under, as when it is inline.
    fn added_to(self, policy: &[u8]) -> Option<(Vec<u8>, Policy)> {
        let (table, key, value) = self.alone();
        let document = DeTable::parse(policy.to_str().ok()?).ok()?;
        let header = document.get_ref().get(table);
        let present = header.and_then(|it| it.get_ref().get(key));
        let mut text = policy.to_vec();
        let mut put = |span, new: String| drop(text.splice(span, new.into_bytes()));
        match (header, present, self) {
            (_, Some(list), Self::Check(command)) => {
                let (at, comma) = match list.get_ref().as_array()?.last() {
                    Some(last) => (last.span().end, ", "),
                    None => (list.span().start + 1, ""),
                };
                put(at..at, format!("{comma}{}", quoted(command)));
            }
            (_, Some(flag), Self::ReportOnly) => put(flag.span(), value),
            (Some(header), None, _) => {
                let end = header.span().end;
                let at = policy[end..]
                    .find_byteset("\r\n")
                    .map_or(policy.len(), |it| end + it);
                put(at..at, format!("{}{key} = {value}", line_end(policy)));
            }
            (None, ..) => append(&mut text, &format!("\n[{table}]\n{key} = {value}\n")),
        }
        let edited = Policy::parse(&text).ok().filter(|it| self.is_in(it))?;
        Some((text, edited))
    }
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

fn line_end(text: &[u8]) -> &'static str {
    if text.contains_str("\r\n") {
        "\r\n"
    } else {
        "\n"
    }
}

fn append(text: &mut Vec<u8>, addition: &str) {
    let line_end = line_end(text);
    if !text.is_empty() && !text.ends_with(b"\n") {
        text.extend(line_end.bytes());
    }
    text.extend(addition.replace('\n', line_end).bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_and_report_only_are_written_where_they_belong() {
        let wanted = Wanted {
            checks: vec!["make".into()],
            report_only: true,
            ..Wanted::default()
        };
        for (before, after, notes) in [
            (
                "\u{feff}[gate] # é\r\n[checks]\r\ncommands = [] # none",
                "\u{feff}[gate] # é\r\nreport_only = true\r\n[checks]\r\ncommands = [\"make\"] # none",
                0,
            ),
            (
                "gate.report_only = false\nchecks.commands = [\n 'a', # first\n]\n",
                "gate.report_only = true\nchecks.commands = [\n 'a', \"make\", # first\n]\n",
                0,
            ),
            (
                "gate = {}",
                "gate = {}\n\n[checks]\ncommands = [\"make\"]\n",
                1,
            ),
        ] {
            let drafted = draft(Some(before.as_bytes()), &wanted).unwrap();
            assert_eq!(drafted.text.as_bstr(), after);
            assert_eq!(drafted.notes.len(), notes);
        }
    }
}
