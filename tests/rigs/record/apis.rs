//! The manual's API recipes, with the real jq and curl, against a stand-in on loopback.

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::post;
use serde_json::json;

use super::*;

const ANSWER: &str =
    r#"{"findings": [{"file": "a.py", "line": 1, "severity": "low", "title": "T"}]}"#;

/// The request's body, which must hold the diff and come with the key.
fn asked(headers: &HeaderMap, header: &str, body: &[u8], prompt: &str) -> Value {
    let body: Value = serde_json::from_slice(body).unwrap();
    assert!(headers[header].to_str().unwrap().ends_with("a-key"));
    assert!(text(body.pointer(prompt).unwrap()).contains("+print(\"é\\n\")"));
    body
}

async fn messages(headers: HeaderMap, body: Bytes) -> String {
    let body = asked(&headers, "x-api-key", &body, "/messages/0/content");
    let content = json!([{"type": "text", "text": ANSWER}]);
    let model = format!("{}-20251101", text(&body["model"]));
    json!({"type": "message", "model": model, "stop_reason": "end_turn", "content": content})
        .to_string()
}

async fn responses(headers: HeaderMap, body: Bytes) -> String {
    let body = asked(&headers, "authorization", &body, "/input");
    let output = json!([{"type": "message", "content": [{"type": "output_text", "text": ANSWER}]}]);
    json!({"object": "response", "model": body["model"], "status": "completed", "output": output})
        .to_string()
}

#[test]
fn each_recipe_gives_a_verified_route() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let api = axum::Router::new()
        .route("/v1/messages", post(messages))
        .route("/responses", post(responses));
    runtime.spawn(axum::serve(listener, api).into_future());

    let repo = sandbox().repo("shop");
    repo.commit(
        "Add the policy",
        &[("countersign.toml", &block_with("toml", "anthropic-api"))],
    );
    repo.git(&["switch", "-q", "-c", BRANCH]);
    repo.commit("Work", &[("a.py", "print(\"é\\n\")\n")]);
    for (name, provider) in [("opus", "anthropic"), ("gpt", "openai")] {
        let mut command = record_command(&repo, &["--reviewer", name]);
        let prefix = provider.to_uppercase();
        command.env(format!("{prefix}_BASE_URL"), &address);
        command.env(format!("{prefix}_API_KEY"), "a-key");
        let record = &validated(&repo, &Run::of(&mut command).exits(0))[0];
        assert_eq!(record["observed"]["provider"], provider);
        assert_eq!(record["findings"][0]["file_line"], "a.py:1");
    }
}
