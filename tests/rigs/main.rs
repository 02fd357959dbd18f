//! Tests against real programs that a fresh clone does not have. `.ci/run` installs them.

mod action;

mod app;

mod gitea;
mod install;

mod land;

mod openapi;

mod record;

fn node_modules() -> std::path::PathBuf {
    let folder = std::env::var_os("COUNTERSIGN_NODE_MODULES");
    folder
        .expect("COUNTERSIGN_NODE_MODULES names a node_modules folder")
        .into()
}

mod duplicates;

mod quorum;

mod hooks;

mod review;

mod tls;

fn sandbox() -> countersign_kit::Sandbox {
    countersign_kit::Sandbox::new(env!("CARGO_BIN_EXE_countersign"))
}
