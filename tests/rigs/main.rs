//! Tests against real programs that a fresh clone does not have. `.ci/run` installs them.

mod openapi;

fn node_modules() -> std::path::PathBuf {
    let folder = std::env::var_os("COUNTERSIGN_NODE_MODULES");
    folder
        .expect("COUNTERSIGN_NODE_MODULES names a node_modules folder")
        .into()
}

mod duplicates;

mod review;
