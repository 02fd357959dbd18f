//! The merged review and its reports.

mod command;
mod comment;
mod judged;
mod properties;
mod text;
