use serde_json::json;

use super::*;

#[test]
fn routes_and_tokens_come_from_metadata_alone() {
    for (kind, expected) in [
        (Kind::ClaudeCode, "anthropic/m-1"),
        (Kind::CodexExec, "none"),
        (Kind::CodexReview, "none"),
        (Kind::GeminiCli, "?/m-1"),
        (Kind::OpencodeRun, "none"),
        (Kind::OpencodeExport, "p/m-1"),
        (Kind::AnthropicApi, "anthropic/m-1"),
        (Kind::OpenaiApi, "openai/m-1"),
    ] {
        let reading = edited(kind, |_| {});
        assert_eq!(route(&reading), expected, "{kind}");
        assert_eq!(reading.spent.tokens, Some(100), "{kind}");
    }
}

#[test]
fn a_failed_run_keeps_route_and_usage_and_has_no_findings() {
    use Cause::{Error, Limit, Unreadable};
    let turns = "Maximum session turns exceeded";
    #[rustfmt::skip]
    let cases = [
        (Kind::ClaudeCode, json!({"subtype": "error_max_budget_usd"}), Limit),
        (Kind::ClaudeCode, json!({"subtype": "error_during_execution"}), Error),
        (Kind::ClaudeCode, json!({"is_error": true}), Error),
        (Kind::ClaudeCode, json!({"result": "Looks fine."}), Unreadable),
        (Kind::GeminiCli, json!({"status": "error"}), Error),
        (Kind::GeminiCli, json!({"error": {"type": "FatalTurnLimitedError"}}), Limit),
        (Kind::GeminiCli, json!({"warnings": ["Loop detected", turns]}), Limit),
        (Kind::GeminiCli, json!({"warnings": ["Agent execution stopped: hook"]}), Error),
        (Kind::AnthropicApi, json!({"stop_reason": "model_context_window_exceeded"}), Limit),
        (Kind::AnthropicApi, json!({"stop_reason": "refusal"}), Error),
        (Kind::OpenaiApi, json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}), Limit),
        (Kind::OpenaiApi, json!({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}), Error),
        (Kind::OpenaiApi, json!({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]}), Error),
        (Kind::OpenaiApi, json!({"choices": [{"finish_reason": "length"}]}), Limit),
        (Kind::OpenaiApi, json!({"choices": [{"finish_reason": "stop", "message": {"content": answer(), "refusal": "No."}}]}), Error),
    ];
    for (kind, change, expected) in cases {
        let reading = edited(kind, |events| {
            let closing = events.last_mut().unwrap().as_object_mut().unwrap();
            closing.extend(change.as_object().unwrap().clone());
        });
        assert_eq!(cause(&reading), Some(expected), "{change}");
        assert!(route(&reading).ends_with("/m-1"), "{change}");
        assert_eq!(reading.spent.tokens, Some(100), "{change}");
        assert!(reading.findings.is_empty(), "{change}");
    }
}

#[test]
fn claude_names_the_main_loop_and_never_a_subagent_or_a_setting() {
    let reading = edited(Kind::ClaudeCode, |events| {
        events[2]["result"] = "".into();
        events[2]["modelUsage"]["m-1"]["provider"] = "bedrock".into();
        let sub =
            json!({"type": "assistant", "parent_tool_use_id": "t", "message": {"model": "sub"}});
        let synthetic = json!({"type": "assistant", "message": {"model": "<synthetic>"}});
        events.splice(2..2, [sub, synthetic]);
    });
    assert_eq!(route(&reading), "bedrock/m-1");
    assert_eq!(found(&reading), ["a.rs:3 high high"]);

    let result_with = |other: Value| {
        route(&edited(Kind::ClaudeCode, |events| {
            events.drain(..2);
            events[0]["modelUsage"]["other"] = other;
        }))
    };
    assert_eq!(result_with(json!({"inputTokens": 900})), "anthropic/m-1");
    let twin = json!({"inputTokens": 60, "outputTokens": 10, "cacheReadInputTokens": 30});
    assert_eq!(result_with(twin), "none");
}

#[test]
fn claude_events_may_come_as_one_array() {
    let array = format!("{:#}", Value::from(good(Kind::ClaudeCode)));
    let as_lines = edited(Kind::ClaudeCode, |_| {});
    assert_eq!(read(Kind::ClaudeCode, &array), as_lines);
}

#[test]
fn a_turn_begun_after_the_closing_event_is_a_truncated_run() {
    for (kind, opening) in [(Kind::ClaudeCode, 1), (Kind::CodexExec, 0)] {
        let reading = edited(kind, |events| events.push(events[opening].clone()));
        assert_eq!(cause(&reading), Some(Cause::Truncated));
        assert_eq!(reading.spent.tokens, None);
    }
}

#[test]
fn only_a_codex_item_can_name_a_rerouted_model() {
    let message = "model rerouted: big -> small (Busy)";
    let with = |event| route(&edited(Kind::CodexExec, |events| events.insert(1, event)));
    let item = json!({"type": "item.completed", "item": {"type": "error", "message": message}});
    assert_eq!(with(item), "?/small");
    assert_eq!(with(json!({"type": "error", "message": message})), "none");
}

#[test]
fn a_codex_review_is_clean_only_when_it_finished_and_lists_nothing() {
    let saying = |text: &str| edited(Kind::CodexReview, |e| e[2]["item"]["text"] = text.into());
    let clean = saying("All is well.\n- [P1] not under a heading — a.rs:1-1");
    assert_eq!((cause(&clean), clean.findings.len()), (None, 0));
    assert_eq!(
        cause(&saying("Review was interrupted.")),
        Some(Cause::Error)
    );
    assert_eq!(cause(&saying("")), Some(Cause::Unreadable));
    assert_eq!(
        cause(&saying("Review comment:\n?")),
        Some(Cause::Unreadable)
    );
    assert_eq!(found(&saying(&answer())), ["a.rs:3 high high"]);
    let cut = saying(r#"{"findings":[{"title":"[P0] Drops the tab"#);
    assert_eq!(cause(&cut), Some(Cause::Unreadable));
    let two = "Full review comments:\r\n\r\n- [P0] A — a.rs:1-2\r\n  - [P1] b — b.rs:1-1\r\n- C — c.rs:4-4";
    assert_eq!(
        found(&saying(two)),
        ["a.rs:1-2 critical P0", "c.rs:4 medium -"]
    );
}

#[test]
fn gemini_names_the_main_role_and_reports_fatal_errors_on_standard_error() {
    let model = |role: &str| json!({"tokens": {"total": 5, "candidates": 1}, "roles": {role: {"tokens": {"candidates": 1}}}});
    let with = |second| {
        let models = json!({"a": model("main"), "b": model(second)});
        let output = json!({"response": answer(), "stats": {"models": models}});
        read(Kind::GeminiCli, &format!("Loaded credentials.\n{output:#}"))
    };
    assert_eq!(route(&with("router")), "?/a");
    assert_eq!(route(&with("main")), "none");
    assert_eq!(with("main").spent.tokens, Some(10));

    let output = Output {
        stderr: "[WARN] slow\n[ERROR] {\n \"error\": {\"type\": \"Auth\", \"message\": \"No key\"}\n}",
        ..Output::default()
    };
    let failure = read_output(Kind::GeminiCli, output).failure.unwrap();
    assert_eq!(failure.to_string(), "error: No key");
}

#[test]
fn opencode_ends_by_the_reason_of_its_last_step() {
    for (reason, expected) in [
        ("length", Cause::Limit),
        ("tool-calls", Cause::Truncated),
        ("content-filter", Cause::Error),
    ] {
        let run = edited(Kind::OpencodeRun, |e| {
            e[3]["part"]["reason"] = reason.into()
        });
        let export = edited(Kind::OpencodeExport, |events| {
            events[0]["messages"][0]["info"]["finish"] = reason.into();
        });
        for reading in [run, export] {
            assert_eq!(cause(&reading), Some(expected));
            assert_eq!(reading.spent.tokens.is_none(), expected == Cause::Truncated);
        }
    }
}

#[test]
fn a_model_that_exits_with_a_failing_code_has_failed() {
    let output = Output {
        stdout: &answer(),
        stderr: "",
        exit_code: Some(1),
    };
    assert_eq!(
        cause(&read_output(Kind::Findings, output)),
        Some(Cause::Error)
    );
}

#[test]
fn geminis_fatal_error_is_found_among_stack_traces() {
    let error = json!({"error": {"type": "FatalTurnLimitedError", "message": "Too many turns"}});
    let output = Output {
        stderr: &format!("Error: stopped\n{{ code: 53 }}\n    at run\n[ERROR] {error:#}\n"),
        ..Output::default()
    };
    assert_eq!(
        cause(&read_output(Kind::GeminiCli, output)),
        Some(Cause::Limit)
    );
}
