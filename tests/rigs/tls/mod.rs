//! An Enterprise Server behind a private certificate authority and a proxy.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use countersign_kit::Run;
use countersign_kit::github::GitHub;

const CERTIFY: &str = "
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'
    $new -subj /CN=Authority -keyout authority.key -out authority.pem
    $new -subj /CN=Server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \\
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";

#[test]
fn the_api_and_git_trust_a_private_authority_only_when_told_to_and_use_the_proxy() {
    let (github, work) = (GitHub::enterprise(), crate::sandbox().repo("work"));
    let repo = github.host("acme/widgets", &work);
    repo.commit("agent/x", &[("x.py", "x = 1\n")]);
    let pull = repo.open_pull("agent/x");

    let keys = work.sandbox.dir("keys");
    Run::of(keys.command("sh").args(["-ec", CERTIFY])).exits(0);
    keys.write("front.cjs", include_str!("front.cjs"));
    let server = github.server_url();
    let mut node = keys.command("node");
    node.args(["front.cjs", server.rsplit(':').next().unwrap()]);
    let node = node.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut node = node.spawn().unwrap();
    let lines = BufReader::new(node.stdout.take().unwrap()).lines();
    let mut lines = lines.map(Result::unwrap);
    let ports = lines.next().unwrap();
    let (front, proxy) = ports.split_once(' ').unwrap();

    let mut sync = work.countersign_command(&["sync"]);
    sync.envs(repo.env(&repo.workflow_token())).env(
        "GITHUB_API_URL",
        format!("https://127.0.0.1:{front}/api/v3"),
    );
    Run::of(&mut sync).exits(3).says("SSL_CERT_FILE");
    assert_eq!(github.take_requests(), [""; 0]);

    sync.env("SSL_CERT_FILE", keys.path("authority.pem"))
        .env("https_proxy", format!("http://127.0.0.1:{proxy}"));
    Run::of(&mut sync).exits(0);
    assert_eq!(pull.comments().len(), 1);
    node.wait().unwrap();
    let by_git: Vec<_> = lines.map(|tunnel| tunnel.contains(" git/")).collect();
    assert!(
        by_git.contains(&true) && by_git.contains(&false),
        "{by_git:?}"
    );
}
