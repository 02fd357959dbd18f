//! Every sample of a reviewer's output gives its expected record, imported or replayed.

use std::path::PathBuf;

use countersign::contract::Place;
use serde_json::json;

use super::*;

/// What `expected.json` states, read off a record.
fn summary(record: &Value) -> Value {
    let (observed, extra) = (&record["observed"], &record["countersign"]);
    // The contract has no room for half a route, so that travels in the extra key.
    let half = |key: &str| {
        extra
            .get(format!("observed_{key}"))
            .unwrap_or(&observed[key])
            .clone()
    };
    let finding = |it: &&Value| json!({"file_line": it["file_line"], "severity": it["severity"], "severity_original": it["severity_original"]});
    json!({
        "status": record["status"],
        "reason": record["reason"].as_str().and_then(|reason| reason.split(':').next()),
        "provider": half("provider"),
        "model": half("model"),
        "verification": observed["verification"],
        "findings": findings(record).iter().map(finding).collect::<Vec<_>>(),
        "tokens": record["usage"]["tokens"],
        "duration_ms": record["usage"]["duration_ms"].as_f64(),
        "nano_usd": record["usage"]["cost_usd"].as_f64().map(|usd| (usd * 1e9).round()),
    })
}

fn expected(sample: &Value) -> Value {
    let observed = &sample["observed"];
    let is_whole = observed["provider"] != "unknown";
    json!({
        "status": sample["status"],
        "reason": sample["reason"],
        "provider": observed["provider"],
        "model": observed["model"],
        "verification": if is_whole { text(&observed["verification"]) } else { "unknown" },
        "findings": sample["findings"],
        "tokens": sample["tokens"],
        "duration_ms": sample["duration_ms"].as_f64(),
        "nano_usd": sample["cost_usd"].as_f64().map(|usd| (usd * 1e9).round()),
    })
}

#[test]
fn every_sample_gives_its_expected_record() {
    let shared = std::env::var_os("COUNTERSIGN_SHARED").expect("COUNTERSIGN_SHARED names a folder");
    let folder = PathBuf::from(shared).join("reviewers");
    let listing = std::fs::read(folder.join("expected.json")).unwrap();
    let listing: Value = serde_json::from_slice(&listing).unwrap();
    let samples = listing["samples"].as_array().unwrap();
    assert!(!samples.is_empty());

    let repo = sandbox().repo("shop");
    repo.git(&["switch", "-q", "-c", BRANCH]);
    let named = samples.iter().flat_map(findings);
    let places = named.filter_map(|it| Place::parse(text(&it["file_line"])));
    let paths: Vec<String> = places
        .map(|it| it.path)
        .filter(|it| !it.starts_with('/'))
        .collect();
    let content = "line\n".repeat(200);
    let files: Vec<(&str, &str)> = paths.iter().map(|path| (&**path, &*content)).collect();
    repo.commit("Write the shop", &files);

    for sample in samples {
        let (name, kind) = (text(&sample["file"]), text(&sample["kind"]));
        let file = folder.join(name);
        let stream = if name.contains(".stderr") { 2 } else { 1 };
        let replay = format!("cat '{}' >&{stream}", file.display());
        let mut ways = vec![
            vec!["--kind", kind, "--from", path_text(&file)],
            vec!["--kind", kind, "--command", &replay],
        ];
        // Its events are those of `codex-exec`, so this one kind must be named.
        ways.extend((kind != "codex-review").then(|| vec!["--from", path_text(&file)]));
        for way in ways {
            let common = [
                "--reviewer",
                "sample",
                "--root",
                text(&listing["root"]),
                "--check",
                "true",
            ];
            let run = Run::of(&mut record_command(&repo, &[&common, &way[..]].concat()));
            let run = run.exits(if sample["status"] == "completed" {
                0
            } else {
                2
            });
            let records = validated(&repo, &run);
            assert_eq!(summary(&records[0]), expected(sample), "{way:?}");
        }
    }
}
