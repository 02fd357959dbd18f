//! The reports, judged by GitHub's Markdown renderer, a real tokeniser and the SARIF schema.

#[path = "../suite/review/judged.rs"]
mod judged;

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use countersign::gate::Judgement;
use countersign::report;
use countersign_kit::reviews::{MARKUP, crowd, record_saying};
use countersign_kit::{Run, finding, record_of};
use judged::{SITE, judged, links, typical};
use regex::Regex;
use serde_json::{Value, json};

use crate::node_modules;

fn piped(command: &mut Command, input: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    Run::of(command.stdin(file)).exits(0).stdout
}

/// With raw HTML let through, so that nothing depends on a sanitiser.
fn rendered(markdown: &str) -> String {
    let extensions = [
        "table",
        "strikethrough",
        "autolink",
        "tasklist",
        "footnotes",
    ];
    let mut cmark = Command::new("cmark-gfm");
    cmark.args(["--unsafe", "--hardbreaks"]);
    cmark.args(extensions.iter().flat_map(|name| ["-e", name]));
    piped(&mut cmark, markdown)
}

fn samples() -> Vec<(&'static str, Judgement)> {
    let nit = finding("src/cart.py:8", "low", "`json` is imported and never used.");
    let chinese = |line| {
        let words = format!("第{line}行：更新订单后缓存未失效，用户会看到过期的价格和库存。");
        finding(&format!("src/cart.py:{}", line * 30), "medium", &words)
    };
    vec![
        ("small", judged(&[record_of("claude", vec![nit])])),
        ("typical", typical()),
        (
            "chinese",
            judged(&[record_of("qwen", (1..80).map(chinese).collect())]),
        ),
        ("large", judged(&crowd(60, 4))),
        ("huge", judged(&crowd(5000, 40))),
    ]
}

/// Leaves each as a page in `target/tmp/reviews`, to be looked at in a browser.
#[test]
fn the_visible_part_of_a_comment_is_within_1500_real_tokens() {
    let pages = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reviews");
    fs::create_dir_all(&pages).unwrap();
    let style = node_modules().join("github-markdown-css/github-markdown-light.css");
    let style = fs::read_to_string(style).unwrap();
    let folded = Regex::new(r"(?s)</summary>.*?</details>").unwrap();
    for (name, judgement) in samples() {
        let comment = report::comment(&judgement, &links());
        let page = format!(
            "<!doctype html><meta charset=utf-8><style>{style}</style><body class=markdown-body \
             style='max-width: 780px; margin: 16px; font-size: 14px'>{}",
            rendered(&comment)
        );
        fs::write(pages.join(name).with_extension("html"), page).unwrap();
        fs::write(pages.join(name).with_extension("md"), &comment).unwrap();

        let visible = folded.replace_all(&comment, "</summary></details>");
        let count = "const { encode } = require(process.argv[1]); \
            console.log(encode(require('fs').readFileSync(0, 'utf8')).length)";
        let mut node = Command::new("node");
        node.args(["-e", count])
            .arg(node_modules().join("gpt-tokenizer"));
        let tokens: usize = piped(&mut node, &visible).trim().parse().unwrap();
        println!("{name}: {tokens} tokens visible, {} bytes", comment.len());
        assert!(tokens <= 1500, "{name}: {tokens} tokens");
    }
}

#[test]
fn github_renders_no_markup_from_a_record() {
    let tag = Regex::new(r"<(/?)([^\s>]*)([^>]*)>").unwrap();
    let code = Regex::new(r"(?s)<code>.*?</code>|<pre>.*?</pre>|<a [^>]*>").unwrap();
    let pairs = (0..400).map(|seed: usize| {
        let piece = |step: usize| MARKUP[(seed * step + seed / MARKUP.len() + step) % MARKUP.len()];
        [1, 7, 13, 29, 31].map(piece).concat()
    });
    for text in MARKUP.iter().map(ToString::to_string).chain(pairs) {
        let judgement = judged(&[record_saying(1, &text), record_saying(2, &text)]);
        let html = rendered(&report::comment(&judgement, &links()));
        let mut open = Vec::new();
        for found in tag.captures_iter(&html) {
            let (whole, [closes, name, attributes]) = found.extract();
            match name {
                _ if !closes.is_empty() => assert_eq!(open.pop(), Some(name), "{text:?}\n{html}"),
                "br" | "hr" => {}
                "!--" => assert!(whole == report::MARKER && open.is_empty(), "{text:?}"),
                "a" if attributes.starts_with(&format!(" href=\"{SITE}/")) => open.push(name),
                "h2" | "h4" if open.is_empty() => open.push(name),
                "p" | "ul" | "li" | "strong" | "code" | "pre" | "blockquote" | "sub"
                | "details" | "summary"
                    if attributes.is_empty() =>
                {
                    open.push(name);
                }
                _ => panic!("{whole} from {text:?}\n{html}"),
            }
        }
        assert!(open.is_empty(), "{text:?}\n{html}");
        assert_eq!(html.matches("<h2>").count(), 1, "{text:?}");
        let prose = code.replace_all(&html, " ");
        for live in ["@octocat", "@org", "#12", "GH-12"] {
            assert!(!prose.contains(live), "{live} from {text:?}\n{html}");
        }
    }
}

#[test]
fn sarif_meets_its_schema() {
    let schema = node_modules().join("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
    // The published pattern for a language tag has a stray bracket, and so is no valid pattern.
    let schema = fs::read_to_string(schema).unwrap().replace("}]?$", "}$");
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let validator = jsonschema::options().should_validate_formats(true);
    let validator = validator.build(&schema).unwrap();
    let odd = MARKUP.iter().map(|text| judged(&[record_saying(1, text)]));
    let samples = samples().into_iter().map(|(_, judgement)| judgement);
    for judgement in samples.chain(odd).chain([judged(&[])]) {
        let mut log = json!(report::sarif(&judgement));
        let errors: Vec<String> = validator
            .iter_errors(&log)
            .map(|it| it.to_string())
            .collect();
        assert_eq!(errors, [""; 0]);
        let results = log["runs"][0]["results"].as_array().unwrap();
        assert_eq!(results.len(), judgement.review.findings.len());
        log["runs"][0]["results"] = json!([{"level": "fatal"}]);
        assert!(!validator.is_valid(&log));
    }
}
