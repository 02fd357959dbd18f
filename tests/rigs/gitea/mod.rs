//! A real Gitea: the shared scenarios, and what only it does.

mod host;
mod quirks;
mod server;

countersign_kit::scenarios!(host::OnGitea, crate::sandbox);
