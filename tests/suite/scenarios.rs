//! The stories that every forge must tell alike, on the GitHub double.

countersign_kit::scenarios!(countersign_kit::scenarios::OnGitHub, crate::sandbox);
