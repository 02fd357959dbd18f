//! The manifest flow, with the test as the browser.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use countersign_kit::github::{App, GitHub};
use countersign_kit::{Deployment, Run, Server, http_get, manual};
use serde_json::Value;

use super::{Scene, conclusion};
use crate::sandbox;

fn attribute(page: &str, name: &str) -> String {
    let (_, rest) = page.split_once(&format!(" {name}=\"")).unwrap();
    rest.split('"')
        .next()
        .unwrap()
        .replace("&quot;", "\"")
        .replace("&amp;", "&")
}

#[test]
fn the_manuals_recipe_registers_an_app_that_works() {
    let scene = Scene::on(GitHub::enterprise(), "");
    let Deployment { github, app, home } = &scene.site;
    let recipe = manual::blocks(include_str!("../../../docs/app.md"), "sh");
    let shell = |script: &str| {
        let mut shell = home.command("sh");
        shell
            .args(["-ec", script, "sh"])
            .env("GITHUB_API_URL", github.api_url());
        shell
    };
    let mut register = shell(&recipe[0])
        .stderr(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(register.stderr.take().unwrap()).lines();
    let line = said.next().unwrap().unwrap();
    let start = line.rsplit(' ').next().unwrap();
    let (here, state) = start.split_once("?state=").unwrap();

    let (_, page) = http_get(start).unwrap();
    let form = format!(
        "{}/organizations/acme/settings/apps/new?state={state}",
        github.server_url()
    );
    assert_eq!(attribute(&page, "action"), form);
    let manifest: Value = serde_json::from_str(&attribute(&page, "value")).unwrap();
    assert_eq!(
        manifest["hook_attributes"]["url"],
        "https://countersign.example.com/webhook"
    );
    assert_eq!(manifest["redirect_url"], here);

    let code = app.approve_manifest(manifest);
    let back = |code: &str, state: &str| {
        http_get(&format!("{here}?code={code}&state={state}"))
            .unwrap()
            .0
    };
    assert_eq!(
        [
            back(&code, "forged"),
            back("stale", state),
            back(&code, state)
        ],
        [403, 502, 303]
    );
    let run = Run::from(register.wait_with_output().unwrap())
        .exits(0)
        .says("/installations/new");
    assert!(!run.text().contains(App::WEBHOOK_SECRET));
    #[cfg(unix)]
    for name in ["countersign-app.pem", "countersign-app.env"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            home.path(name).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    Run::of(&mut shell(&recipe[0]))
        .exits(3)
        .says("is there already");

    let serve = recipe[1]
        .trim_end()
        .replace("countersign serve", "exec countersign serve \"$@\"");
    let server = Server::start(&mut shell(&serve));
    let pull = scene.open_reviewed("FEAT-1");
    scene.site.deliver(&[&server]);
    assert_eq!(conclusion(&pull), "success");
}

#[test]
fn the_key_is_not_saved_where_it_could_be_committed() {
    let repo = sandbox().repo("work");
    repo.countersign(&["register", "--url", "https://example.com"])
        .exits(3)
        .says("name a folder outside it with --output");
}

#[test]
fn a_public_address_must_be_a_web_address() {
    let register = ["register", "--url", "example.com:8080"];
    sandbox()
        .dir("here")
        .countersign(&register)
        .exits(3)
        .says("--url must start with https://");
}
