//! The GitHub Action: `sync`, with a runner's inputs and outputs.

pub mod workflow;
