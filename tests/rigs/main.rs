//! Tests against real programs that a fresh clone does not have. `.ci/run` installs them.

mod action;
mod app;
mod duplicates;
mod gitea;
mod hooks;
mod install;
mod land;
mod openapi;
mod quorum;
mod record;
mod review;
mod tls;

fn node_modules() -> std::path::PathBuf {
    let folder = std::env::var_os("COUNTERSIGN_NODE_MODULES");
    folder
        .expect("COUNTERSIGN_NODE_MODULES names a node_modules folder")
        .into()
}

fn sandbox() -> countersign_kit::Sandbox {
    countersign_kit::Sandbox::new(env!("CARGO_BIN_EXE_countersign"))
}
