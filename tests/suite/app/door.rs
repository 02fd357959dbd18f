//! Starting, stopping, and what the listener lets in.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;

use countersign_kit::github::{App, GitHub, Phase, sign};
use countersign_kit::{Deployment, Run, Server, http_agent, http_get};
use serde_json::Value;

use super::{Scene, conclusion};
use crate::sandbox;

fn bare_site() -> Deployment {
    Deployment::new(&sandbox(), GitHub::start())
}

fn post(server: &Server, event: &str, signature: &str, body: &[u8]) -> u16 {
    let request = http_agent()
        .post(server.webhook())
        .header("x-github-event", event);
    let reply = request.header("x-hub-signature-256", signature).send(body);
    reply.unwrap().status().as_u16()
}

#[test]
fn it_does_not_start_without_what_it_needs() {
    let site = bare_site();
    site.home.write(
        "public.pem",
        "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n",
    );
    for (name, value, words) in [
        (
            "COUNTERSIGN_WEBHOOK_SECRET",
            None,
            "COUNTERSIGN_WEBHOOK_SECRET is not set",
        ),
        (
            "COUNTERSIGN_WEBHOOK_SECRET",
            Some(" \n"),
            "COUNTERSIGN_WEBHOOK_SECRET is not set",
        ),
        ("COUNTERSIGN_APP_ID", None, "COUNTERSIGN_APP_ID is not set"),
        ("COUNTERSIGN_APP_ID", Some("my-app"), "--app-id"),
        (
            "COUNTERSIGN_PRIVATE_KEY_FILE",
            None,
            "COUNTERSIGN_PRIVATE_KEY_FILE is not set",
        ),
        (
            "COUNTERSIGN_PRIVATE_KEY_FILE",
            Some("lost.pem"),
            "cannot read the App's private key",
        ),
        (
            "COUNTERSIGN_PRIVATE_KEY_FILE",
            Some("public.pem"),
            "public.pem is not an unencrypted RSA",
        ),
    ] {
        let mut command = site.command(&["--listen", "127.0.0.1:0"]);
        command
            .env_remove(name)
            .envs(value.map(|value| (name, value)));
        Run::of(&mut command).exits(3).says(words);
    }
    let key = site.app.private_key();
    let mut pasted = site.command(&["--listen", "127.0.0.1:0"]);
    let run = Run::of(pasted.env("COUNTERSIGN_PRIVATE_KEY_FILE", &key)).exits(3);
    assert!(!run.text().contains(key.lines().nth(3).unwrap()));
    assert_eq!(site.github.take_requests(), [""; 0]);
    site.home
        .countersign(&["serve", "--help"])
        .says("[default: 127.0.0.1:8080]");
}

#[test]
fn the_manuals_unit_and_container_file_have_commands_that_serve() {
    let site = bare_site();
    let line = |start| {
        let mut lines = include_str!("../../../docs/app.md").lines();
        lines.find_map(|line| line.strip_prefix(start)).unwrap()
    };
    site.home.write("key", site.app.private_key());
    let unit = line("ExecStart=").replace("%d", ".").replace("%C", ".");
    let entry: Vec<&str> = serde_json::from_str(line("ENTRYPOINT ")).unwrap();
    // The test's own loopback address takes the place of the container's.
    let container = entry.join(" ").replace(" --listen 0.0.0.0:8080", "");
    for command in [unit, container] {
        let (_, options) = command.split_once("countersign serve").unwrap();
        site.serve(&Vec::from_iter(options.split_whitespace()))
            .settle();
    }
}

#[test]
fn the_signature_is_checked_before_the_body_is_parsed() {
    let site = bare_site();
    let mut command = site.command(&[]);
    let server = Server::start(command.env(
        "COUNTERSIGN_WEBHOOK_SECRET",
        "It's a Secret to Everybody\r\n",
    ));
    let from_githubs_manual =
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    assert_eq!(
        post(&server, "push", from_githubs_manual, b"Hello, World!"),
        400
    );
    for wrong in [
        "",
        "sha256=",
        "sha256=zz",
        "sha1=00",
        &sign("another", b"Hello, World!"),
    ] {
        assert_eq!(post(&server, "push", wrong, b"Hello, World!"), 401);
    }
    assert_eq!(
        post(
            &server,
            "ping",
            &sign("It's a Secret to Everybody", b"{}"),
            b"{}"
        ),
        200
    );
    assert_eq!(server.metric(r#"deliveries_total{outcome="unsigned"}"#), 5);
    assert!(http_get(&server.url).unwrap().1.contains("/webhook"));
    server.await_log("install the App");
    assert_eq!(
        http_get(&format!("{}/healthz", server.url)),
        Some((200, "ok\n".into()))
    );
}

#[test]
fn a_body_may_have_25_mib_and_no_more() {
    const LIMIT: usize = 25 << 20;
    let site = bare_site();
    let server = site.serve(&[]);
    // A wrong signature shows that it was read, and saves hashing it.
    for _ in 0..2 {
        assert_eq!(post(&server, "push", "", &vec![b' '; LIMIT]), 401);
    }
    let body = format!("{{\"padding\": \"{}\"}}", "x".repeat(300_000));
    assert_eq!(
        post(
            &server,
            "ping",
            &sign(App::WEBHOOK_SECRET, body.as_bytes()),
            body.as_bytes()
        ),
        200
    );

    let announced = format!("content-length: {}\r\n\r\n", LIMIT + 1);
    let chunked = format!(
        "transfer-encoding: chunked\r\n\r\n{:x}\r\n{}",
        LIMIT + 1,
        " ".repeat(LIMIT + 1)
    );
    for rest in [announced, chunked] {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        write!(
            stream,
            "POST /webhook HTTP/1.1\r\nhost: app\r\nconnection: close\r\n{rest}"
        )
        .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(
            reply.starts_with("HTTP/1.1 413") && reply.contains("25 MiB"),
            "{reply}"
        );
    }
}

#[test]
fn sigterm_closes_the_door_and_lets_the_run_finish() {
    let scene = Scene::new("");
    let pull = scene.open_reviewed("FEAT-1");
    let ((arrived, has_arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    scene
        .site
        .github
        .once(Phase::Before, "POST /comments", move || {
            arrived.send(()).unwrap();
            released.recv().ok();
        });
    let server = scene.site.serve(&[]);
    has_arrived.recv().unwrap();
    server.terminate();
    server.await_log("stopping");
    assert_eq!(http_get(&format!("{}/healthz", server.url)), None);
    drop(release);
    assert_eq!(server.wait(), Some(0));
    assert_eq!(conclusion(&pull), "success");
    for line in server.log().lines() {
        let entry: Value = serde_json::from_str(line).unwrap();
        assert!(
            entry["level"] == "INFO" && entry["timestamp"].is_string(),
            "{line}"
        );
    }
}
