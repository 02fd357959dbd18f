//! Keeping tests to the servers that they start.

use std::process::Command;
use std::time::Duration;

/// It uses no proxy, follows no redirect, and takes any status as an answer.
pub fn http_agent() -> ureq::Agent {
    ureq::Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(Duration::from_secs(10)))
        .build()
        .new_agent()
}

/// The status and the body, if anybody answers.
pub fn http_get(url: &str) -> Option<(u16, String)> {
    let mut reply = http_agent().get(url).call().ok()?;
    let body = reply.body_mut().read_to_string().ok()?;
    Some((reply.status().as_u16(), body))
}

/// Runs the program that is added as arguments in a network namespace that has only loopback.
pub fn without_network() -> Command {
    let mut unshare = Command::new("unshare");
    unshare.args(["--net", "--map-root-user", "sh", "-c"]);
    unshare.args([r#"ip link set lo up && exec "$@""#, "sh"]);
    unshare
}
