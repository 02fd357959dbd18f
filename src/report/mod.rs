//! A judgement as Markdown, terminal text, JSON, SARIF and notes on a diff. Pure.
//!
//! `outline` decides what is said and `fit` how much of it; `markdown` and `terminal` only lay it
//! out, and defuse every word as they do.

mod annotations;
pub mod defuse;
mod fit;
mod json;
mod links;
mod markdown;
mod notices;
mod outline;
mod overview;
mod sarif;
mod terminal;
mod text;
mod verdict;

pub use annotations::{Annotation, Level, annotations, workflow_commands};
pub use json::{json, write_json};
pub use links::Links;
pub use markdown::{COMMENT_BYTES, MARKER, comment, job_summary, markdown};
pub use notices::{InlineComment, inline_comments, mention};
pub use overview::{Holdup, NO_CHANGE_HINT, Overview, Unjudged, overview};
pub use sarif::sarif;
pub use terminal::{terminal, terminal_brief};
pub use verdict::{headline, next_step};
