//! What a model is asked, and the shape in which it should answer.
//! The doc comments here are the descriptions that it reads in the schema.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Serialize;

use crate::contract::Rank;

pub const PROMPT: &str = include_str!("prompt.md");

/// A review of one change.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The defects that the change brings in; empty when there are none.
    pub findings: Vec<AnswerFinding>,
    /// What you could not settle and a maintainer should.
    pub open_questions: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerFinding {
    /// The defect, in one line.
    pub title: String,
    /// The path from the repository's root.
    pub file: Option<String>,
    /// The first line, as numbered after the change.
    pub line: Option<u32>,
    /// The last line, when there are several.
    pub end_line: Option<u32>,
    pub severity: Rank,
    /// `confirmed` only when you traced the defect through the code.
    pub confidence: Confidence,
    /// The input or state that shows the defect, and what the code then does.
    pub evidence: String,
    /// What a user of the code would notice, in a few words.
    pub behaviour: Option<String>,
    /// What you did not check.
    pub limitations: Option<String>,
    /// The smallest change that fixes it.
    pub suggested_fix: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Confirmed,
    Likely,
    Possible,
}

/// In the subset that the providers' strict modes take: every key required, no references or bounds.
pub fn schema() -> Schema {
    let without_bounds = |schema: &mut Schema| {
        schema.remove("format");
        schema.remove("minimum");
    };
    SchemaSettings::draft07()
        .for_serialize()
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        })
        .with_transform(RecursiveTransform(without_bounds))
        .into_generator()
        .into_root_schema_for::<Answer>()
}
