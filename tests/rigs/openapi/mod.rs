//! Holds the double, and the product's requests to it, to GitHub's own descriptions of its APIs.
//!
//! It reads what the double logged during earlier tests:
//! `export COUNTERSIGN_EXCHANGE_LOG=$(mktemp -d); cargo test; cargo test --test rigs openapi`

mod description;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use countersign_kit::Run;
use countersign_kit::github::EXCHANGE_LOG;
use serde::Deserialize;
use serde_json::{Value, json};

use self::description::Description;
use crate::node_modules;

#[derive(Deserialize)]
struct Exchange {
    agent: Option<String>,
    method: String,
    path: String,
    query: BTreeMap<String, String>,
    request: Value,
    status: u16,
    reply: Value,
}

impl Exchange {
    /// A test of the double may send a wrong request on purpose, but then it has to be refused.
    fn request_must_be_valid(&self) -> bool {
        self.is_the_products() || self.status < 400 && self.reply["errors"].is_null()
    }

    fn is_the_products(&self) -> bool {
        let agent = self.agent.as_deref();
        agent.is_some_and(|agent| agent.starts_with("countersign/"))
    }
}

#[derive(Default)]
struct Audit {
    rest: usize,
    graphql: usize,
    /// The GraphQL operations that the product ran.
    operations: BTreeSet<String>,
    problems: BTreeSet<String>,
}

fn audit(exchanges: impl Iterator<Item = Exchange>) -> Audit {
    let mut description = Description::load();
    let (mut audit, mut for_node) = (Audit::default(), tempfile::NamedTempFile::new().unwrap());
    for exchange in exchanges {
        let operation = exchange.request["operationName"].as_str();
        audit.operations.extend(
            operation
                .filter(|_| exchange.is_the_products())
                .map(str::to_owned),
        );
        if exchange.path != "/graphql" {
            audit.rest += 1;
            audit.problems.extend(description.problems(&exchange));
        } else if exchange.request_must_be_valid() {
            audit.graphql += 1;
            let line = json!({"request": exchange.request, "reply": exchange.reply});
            for_node.write_all(format!("{line}\n").as_bytes()).unwrap();
        }
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rigs/openapi/graphql.cjs");
    let mut node = Command::new("node");
    node.arg(script)
        .arg(for_node.path())
        .env("NODE_PATH", node_modules());
    let found = Run::of(&mut node).exits(0).stdout;
    audit.problems.extend(found.lines().map(str::to_owned));
    audit
}

#[test]
fn every_logged_exchange_fits_githubs_descriptions() {
    let folder = env::var_os(EXCHANGE_LOG)
        .unwrap_or_else(|| panic!("set {EXCHANGE_LOG} to a folder, and run `cargo test` first"));
    let files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| fs::File::open(entry.unwrap().path()).unwrap());
    let lines = files.flat_map(|file| BufReader::new(file).split(b'\n'));
    let exchanges = lines.filter_map(|line| match serde_json::from_slice(&line.unwrap()) {
        // Another rig is still writing it.
        Err(error) if error.is_eof() => None,
        exchange => Some(exchange.unwrap()),
    });
    let Audit {
        rest,
        graphql,
        operations,
        problems,
    } = audit(exchanges);
    println!("{rest} REST and {graphql} GraphQL exchanges");
    assert!(
        rest > 0 && graphql > 0,
        "nothing was logged: run `cargo test` first"
    );
    assert!(problems.is_empty(), "{problems:#?}");
    let untried = include_str!("../../../src/forge/github/queries.graphql")
        .lines()
        .filter_map(|line| {
            line.strip_prefix("query ")
                .or(line.strip_prefix("mutation "))
        })
        .filter_map(|rest| rest.split('(').next())
        .filter(|name| !operations.contains(*name));
    assert_eq!(Vec::from_iter(untried), [""; 0], "no test runs these");
}

#[test]
fn the_audit_finds_each_kind_of_departure() {
    let exchange = |line: &str, request, status, reply| {
        let (method, path) = line.split_once(' ').unwrap();
        Exchange {
            agent: Some("countersign/0".into()),
            method: method.into(),
            path: path.into(),
            query: [("pagesize".into(), "1".into())].into(),
            request,
            status,
            reply,
        }
    };
    let graphql = |query: &str, data| {
        exchange(
            "POST /graphql",
            json!({ "query": query }),
            200,
            json!({ "data": data }),
        )
    };
    let wrong = [
        exchange("GET /repos/a/b/nothing", Value::Null, 200, Value::Null),
        exchange(
            "POST /repos/a/b/statuses/c",
            json!({"state": "green", "link": ""}),
            201,
            json!({}),
        ),
        exchange("PUT /repos/a/b/pulls/1/merge", json!({}), 418, Value::Null),
        graphql("{ viewer { nickname } }", Value::Null),
        graphql("{ viewer { login } }", json!({"viewer": {"login": null}})),
        graphql("{ viewer { login } }", json!({"viewer": {"login": 7}})),
    ];
    let problems = format!("{:?}", audit(wrong.into_iter()).problems);
    for words in [
        "no such operation",
        "green",
        "link",
        "pagesize",
        "required",
        "418",
        "nickname",
        "non-nullable",
        "differs",
    ] {
        assert!(problems.contains(words), "no {words} in {problems}");
    }
}
