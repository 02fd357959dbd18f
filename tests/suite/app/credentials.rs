//! The App's key and tokens.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use countersign_kit::github::GitHub;
use countersign_kit::{Deployment, Server, eventually};
use serde_json::json;

use super::{Scene, conclusion};
use crate::sandbox;

fn all_bytes(dir: &Path) -> Vec<u8> {
    let paths = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| fs::read(&path).unwrap_or_else(|_| all_bytes(&path)))
        .collect()
}

#[cfg(unix)]
#[test]
fn tokens_are_narrow_reused_replaced_and_never_written_down() {
    use std::os::unix::fs::PermissionsExt;

    let scene = Scene::new("");
    let Scene { site, work, .. } = &scene;
    let spy = site.home.path("bin/git");
    site.home.write(
        "bin/git",
        "#!/bin/sh\necho \"$@\" >> \"$HOME/arguments\"\nPATH=${PATH#*:} exec git \"$@\"\n",
    );
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        site.home.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let first = scene.open_reviewed("FEAT-1");
    let server = Server::start(site.command(&[]).env("PATH", path));
    site.deliver(&[&server]);
    site.github.advance(3601);
    let second = scene.open_reviewed("FEAT-2");
    site.deliver(&[&server]);
    assert_eq!([conclusion(&first), conclusion(&second)], ["success"; 2]);

    let exchanges = site.github.take_exchanges();
    let minted = exchanges
        .iter()
        .filter(|exchange| exchange.matches("POST /access_tokens"));
    let (listing, narrow) = (
        json!({"permissions": {"metadata": "read"}}),
        json!({"repositories": ["widgets"]}),
    );
    assert_eq!(
        minted.map(|mint| &mint.body).collect::<Vec<_>>(),
        [&listing, &narrow, &narrow]
    );

    let on_disk = String::from_utf8_lossy(&all_bytes(&work.sandbox.path("home"))).into_owned();
    assert!(on_disk.contains("fetch --quiet") && on_disk.contains("promisor"));
    let urls: String = exchanges
        .iter()
        .map(|it| format!("{} {:?}", it.path, it.query))
        .collect();
    let seen = [on_disk, urls, server.log()].concat();
    for token in site.app.tokens() {
        let basic = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        assert!(!seen.contains(&token[..40]) && !seen.contains(&basic[..60]));
    }
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let scene = Scene::new("");
    scene.site.app.set_token_lifetime(6);
    let _server = scene.site.serve(&["--sweep-every", "1"]);
    assert!(eventually(|| scene.site.app.tokens().len() >= 4));
    let exchanges = scene.site.github.take_exchanges();
    assert!(exchanges.iter().all(|exchange| exchange.status != 401));
}

#[test]
fn a_key_saved_on_windows_works_and_a_wrong_id_is_explained() {
    let site = Deployment::new(&sandbox(), GitHub::start());
    let key = site.app.private_key().replace('\n', "\r\n");
    site.home.write("app.pem", format!("\u{feff}{key}\r\n"));
    site.serve(&[]).settle();
    Server::start(site.command(&[]).env("COUNTERSIGN_APP_ID", "1"))
        .await_log("check COUNTERSIGN_APP_ID");
}
