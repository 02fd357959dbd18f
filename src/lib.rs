//! Countersign: a merge gate for the work of coding agents.
//!
//! This library exists for the binary and its tests; only the command line is a stable interface.

pub mod action;
pub mod app;
pub mod cli;
pub mod contract;
pub mod digest;
pub mod doctor;
pub mod files;
pub mod flow;
pub mod forge;
pub mod gate;
pub mod harness;
pub mod hook;
pub mod mask;
mod parallel;
pub mod repo;
pub mod report;
pub mod review;
pub mod reviewers;
pub mod shell;
