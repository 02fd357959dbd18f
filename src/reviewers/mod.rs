//! A reviewer's raw output, read into findings, route, status and usage. Pure.

mod kind;
mod preset;

pub use kind::Kind;
pub use preset::{GEMINI_POLICY, OPENCODE_CONFIG, PRESETS, Preset};
