//! Proxies, and a cache that outlives a run.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use countersign_kit::Run;

use super::{A, AUTO, B, Site};

/// A proxy that passes everything to one server, and reports how each connection begins.
fn proxy(server: String) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (report, seen) = channel();
    let relay = |mut from: TcpStream, mut to: TcpStream| {
        thread::spawn(move || {
            io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
        });
    };
    thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let mut upstream = TcpStream::connect(&server).unwrap();
            let mut start = [0; 200];
            let length = client.read(&mut start).unwrap();
            upstream.write_all(&start[..length]).unwrap();
            report
                .send(String::from_utf8_lossy(&start[..length]).into_owned())
                .unwrap();
            relay(client.try_clone().unwrap(), upstream.try_clone().unwrap());
            relay(upstream, client);
        }
    });
    (url, seen)
}

#[test]
fn the_api_and_git_both_go_through_the_proxy_unless_told_not_to() {
    let site = Site::new("");
    site.passing(A);
    let server = site.github.server_url();
    let (url, seen) = proxy(server.trim_start_matches("http://").to_owned());
    Run::of(site.command(&["sync"]).env("http_proxy", &url)).exits(0);
    let starts: String = seen.try_iter().collect();
    assert!(
        starts.contains(&format!("POST {server}/graphql")),
        "{starts}"
    );
    assert!(
        starts.contains(&format!("GET {server}/acme/widgets.git/info/refs")),
        "{starts}"
    );
    Run::of(
        site.command(&["sync"])
            .env("http_proxy", &url)
            .env("no_proxy", "127.0.0.1"),
    )
    .exits(0);
    assert_eq!(seen.try_iter().count(), 0);
}

#[test]
fn a_kept_cache_follows_the_forge_and_holds_no_token() {
    let site = Site::new(AUTO);
    let cache = site.work.sandbox.dir("cache");
    for branch in [A, B] {
        site.passing(branch);
        site.run(&["sync", "--cache", cache.root.to_str().unwrap()])
            .exits(0);
    }
    assert_eq!(site.passes(), [true, true]);
    let config = cache.read("countersign.git/config");
    assert!(
        !config.contains(&site.token) && !config.contains("Authorization"),
        "{config}"
    );
}
