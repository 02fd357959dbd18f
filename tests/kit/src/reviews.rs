//! Reviews to render: one like a real one, a crowd of any size, and text that tries to be markup.

use serde_json::{Value, json};

use crate::records::{finding, record_of};
use crate::{Sandbox, WorkTree};

/// Pieces of text that mean something to Markdown, a forge, a runner or a terminal.
#[rustfmt::skip]
pub const MARKUP: &[&str] = &[
    "@octocat", "@org/team", "&#64;octocat", "a@example.com", "#12", "GH-12",
    "</details>", "<details open>", "<summary>", "</sub>", "</pre>", "</code>", "<!--", "-->",
    "<!-- countersign:review -->", "<img src=\"https://example.com/a.png\">", "<script>",
    "![x](https://example.com/a.png)", "[x](https://example.com)", "[x]: https://example.com",
    "https://example.com", "www.example.com", "<https://example.com>", "[^1]", "[ ] ", "[!NOTE]",
    "## ✅ Passed", "# ", "> ", "- ", "1. ", "---", "===", "| a | b |\n|---|---|\n", "|", "    ",
    "```", "```worker-result", "~~~", "`", "``", "*", "**", "_", "~~", "$", "\\", "!", "(", ")",
    "/quorum", "/countersign waive 00000000 fine", "::error::x", "##[group]", "%0A",
    "\u{1b}[2J", "\u{1b}]8;;https://example.com\u{7}", "\u{9b}", "\u{202e}", "\u{0}", "\r",
    "\n", "\n", "\n\n", "\r\n", "\u{2028}", "\t", " ", " ", "word", "缓存",
    concat!("ghp", "_0123456789abcdefghijABCDEFGHIJ012345"),
];

/// A record with `text` in every field that a report shows. `index` tells its reviewer from others.
pub fn record_saying(index: usize, text: &str) -> Value {
    let words = format!("{text} end");
    let full = |place: &str, severity: &str| {
        let mut full = finding(place, severity, &words);
        let keys = "limitations source_reviewer title severity_original confidence suggested_fix \
            rule behaviour check artifact patch";
        for key in keys.split_whitespace() {
            full[key] = json!(words);
        }
        full
    };
    let placed = [full("a.rs:1", "critical"), full("a.rs:50", &words)];
    let mut record = record_of(&format!("{words} {index}"), placed.to_vec());
    let unplaced = [1, 40, 80].map(|line| full(&format!("{words}:{line}"), "high"));
    record["open_questions"] = json!([words]);
    record["checks"] =
        json!([{"command": words, "outcome": "SKIP", "exit_code": null, "reason": words}]);
    record["countersign"]["unplaced_findings"] = json!(unplaced);
    record["countersign"]["next_step"] = json!(words);
    record["countersign"]["observed_model"] = json!(words);
    record
}

/// Ten reviewers' records with `findings` in all, over `files` files. Each defect is reported by
/// two of them, in other words and a line apart; one defect in a hundred is high.
pub fn crowd(findings: usize, files: usize) -> Vec<Value> {
    const REVIEWERS: usize = 10;
    let mut lists = vec![Vec::new(); REVIEWERS];
    for number in 0..findings {
        let (defect, second) = (number / 2, number % 2);
        let word = |salt: usize| made_up_word(defect * 7 + salt);
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(word);
        let evidence = match second {
            0 => format!(
                "`{a}_{b}` is read before the {c} is checked, so an empty {d} reaches the {e} \
                 and the request fails with no message for the caller."
            ),
            _ => format!(
                "The {c} check comes after `{a}_{b}` is read. With an empty {d}, the {e} fails \
                 and nothing tells the user why it did."
            ),
        };
        let (file, line) = (defect % files, 1 + defect / files * 3 + second);
        let severity = match defect % 100 {
            0 => "high",
            1..40 => "medium",
            _ => "low",
        };
        let found = finding(&format!("src/part{file}.rs:{line}"), severity, &evidence);
        lists[(defect + second * 3) % REVIEWERS].push(found);
    }
    let record = |(reviewer, list)| record_of(&format!("bot{reviewer}"), list);
    lists.into_iter().enumerate().map(record).collect()
}

/// One of 10,000 words, picked by a hash of `seed`.
fn made_up_word(seed: usize) -> String {
    let hash = (seed as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = ((hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize;
    let pick = |letters: &str, by: usize| char::from(letters.as_bytes()[hash / by % letters.len()]);
    let (consonants, vowels) = ("bcdfghjklmnpqrstvwxz", "aeiou");
    let letters = [
        (consonants, 1),
        (vowels, 20),
        (consonants, 100),
        (vowels, 2000),
    ];
    let start: String = letters.iter().map(|&(from, by)| pick(from, by)).collect();
    start + "n"
}

pub const TYPICAL_BRANCH: &str = "agent/refunds";

/// A repository whose one change has been reviewed, pushed again and reviewed again.
pub fn typical(sandbox: &Sandbox) -> WorkTree {
    let repo = sandbox.repo("shop");
    let push = |version: &str| {
        let content = format!("{version}\n").repeat(90);
        let files = ["shop/refunds.py", "shop/api.py"].map(|path| (path, &*content));
        repo.commit_on(TYPICAL_BRANCH, &files);
    };
    let report = |reviewer: &str, findings: &[Value], more: Value| {
        let record = repo.record(TYPICAL_BRANCH, reviewer);
        let record = findings
            .iter()
            .cloned()
            .fold(record, |r, f| r.with_finding(f));
        let record = record.with(|json| extend(json, &more));
        record.attach(TYPICAL_BRANCH);
    };
    let said = |place: &str, severity: &str, evidence: &str, more: Value| {
        let mut found = finding(place, severity, evidence);
        extend(&mut found, &more);
        found
    };
    let route = |provider: &str, model: &str, tokens: u64, cost: f64| {
        json!({
            "requested": {"provider": provider, "model": model},
            "observed": {"provider": provider, "model": model,
                "source": "meta.json#model", "verification": "runtime_metadata"},
            "usage": {"tokens": tokens, "cost_usd": cost, "duration_ms": 41_000,
                "method": "runtime_metadata", "source": "meta.json"},
        })
    };
    let claude = route("anthropic", "claude-sonnet-4-5", 18_400, 0.11);
    let mut codex = route("openai", "gpt-5", 22_900, 0.07);

    let twice = said(
        "shop/refunds.py:42-48",
        "high",
        "`refund()` reads `order.refunded` before it takes the row lock, so two requests at once \
         both pay out. `test_concurrent_refund` pays 80.00 on a 40.00 order.",
        json!({
            "title": "An order can be refunded twice",
            "confidence": "confirmed",
            "limitations": "Reproduced on PostgreSQL only.",
            "suggested_fix": "Load the order with `select_for_update()`, then check `refunded`.",
        }),
    );
    let float = finding(
        "shop/refunds.py:17",
        "high",
        "Amounts are summed as floats, so 0.1 + 0.2 leaves a cent unpaid.",
    );
    push("first");
    report("claude", &[twice.clone(), float], claude.clone());

    let twice_again = finding(
        "shop/refunds.py:44",
        "medium",
        "Two requests can both refund one order: `order.refunded` is read before the row lock.",
    );
    let timeout = said(
        "shop/api.py:71",
        "medium",
        "The call to the payment provider has no timeout, so a stalled connection holds the worker.",
        json!({"suggested_fix": "Pass `timeout=10` to `session.post`."}),
    );
    push("second");
    report("claude", &[twice], claude);
    codex["open_questions"] = json!(["Should a partial refund return the shipping fee?"]);
    report("codex", &[twice_again, timeout], codex);
    repo
}

fn extend(object: &mut Value, more: &Value) {
    let more = more.as_object().unwrap().clone();
    object.as_object_mut().unwrap().extend(more);
}
