//! Text from a record stays text. The rigs hold the same against GitHub's own renderer.

use countersign::gate::{Comment, ForgeFacts, Judgement, records_in_text};
use countersign::report::{self, MARKER};
use countersign_kit::reviews::{MARKUP, record_saying};
use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::judged::{SITE, judged, links};

const OUR_TAGS: [&str; 6] = ["details", "summary", "sub", "br", "code", "pre"];

fn saying(text: &str) -> Judgement {
    judged(&[record_saying(1, text), record_saying(2, text)])
}

/// Asserts that the only markup is ours, and returns the headings.
fn assert_inert(markdown: &str) -> Vec<&str> {
    assert_safe_in_a_log(markdown);
    let (mut headings, mut html, mut prose) = (Vec::new(), String::new(), String::new());
    for (event, place) in Parser::new_ext(markdown, Options::all()).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => headings.push(&markdown[place]),
            Event::Start(Tag::Link { dest_url, .. }) => assert!(dest_url.starts_with(SITE)),
            Event::Start(Tag::Paragraph | Tag::List(None) | Tag::Item | Tag::Strong) => {}
            Event::Start(Tag::HtmlBlock | Tag::BlockQuote(None)) | Event::Rule => {}
            Event::End(TagEnd::Paragraph | TagEnd::Item) | Event::SoftBreak => prose.push('\n'),
            Event::End(_) | Event::Code(_) => prose.push(' '),
            Event::Html(tags) | Event::InlineHtml(tags) => {
                html.push_str(&tags);
                prose.push(' ');
            }
            Event::Text(text) if is_open(&html, "code") => drop(text),
            Event::Text(text) => prose.push_str(&text),
            other => panic!("{other:?} in:\n{markdown}"),
        }
    }
    for tag in html.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split('>').next().unwrap();
        let is_ours = OUR_TAGS.contains(&name) || name.starts_with("!-- countersign:");
        assert!(is_ours, "<{tag} in:\n{markdown}");
    }
    for tag in ["details", "sub", "code", "pre"] {
        let count = |tag: String| html.matches(&tag).count();
        assert_eq!(
            count(format!("<{tag}>")),
            count(format!("</{tag}>")),
            "{markdown}"
        );
    }
    for live in ["@octocat", "@org", "#12", "GH-12"] {
        assert!(!prose.contains(live), "{live} in:\n{markdown}");
    }
    assert!(
        !markdown
            .lines()
            .any(|line| line.trim_start().starts_with('/')),
        "{markdown}"
    );
    let forge = ForgeFacts {
        comments: vec![Comment {
            body: markdown.to_owned(),
            ..Comment::default()
        }],
        ..ForgeFacts::default()
    };
    assert!(records_in_text(&forge).is_empty());
    headings
}

fn is_open(html: &str, tag: &str) -> bool {
    html.ends_with(&format!("<{tag}>"))
}

fn assert_safe_in_a_log(text: &str) {
    let is_hidden = |c: char| c.is_control() && !matches!(c, '\n' | '\t') || c == '\u{202e}';
    assert!(!text.contains(is_hidden), "{text:?}");
    assert!(
        !text.contains("##[") && !text.contains("0123456789abcdefghij"),
        "{text}"
    );
    assert!(
        !text.lines().any(|line| line.trim_start().starts_with("::")),
        "{text}"
    );
}

/// Our own styles are the only escapes: `ESC [`, digits, `m`.
fn without_styles(text: &str) -> String {
    let styles = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap();
    styles.replace_all(text, "").into_owned()
}

fn assert_stays_text(text: &str) {
    let judgement = saying(text);
    let comment = report::comment(&judgement, &links());
    let headings = assert_inert(&comment);
    assert!(headings[0].starts_with("## ⏳ Waiting"), "{comment}");
    assert!(
        headings[1..]
            .iter()
            .all(|it| it.starts_with("#### ") && !it.contains("end"))
    );
    assert_eq!(comment.matches("<!--").count(), 1);
    assert!(comment.starts_with(MARKER));
    for inline in report::inline_comments(&judgement).take(1) {
        assert_eq!(assert_inert(&inline.body), [""; 0]);
        assert_eq!(inline.body.matches("<!--").count(), inline.markers.len());
    }

    let terminal = without_styles(&report::terminal(&judgement));
    assert_safe_in_a_log(&terminal);
    let unindented = terminal
        .lines()
        .skip(2)
        .filter(|line| !line.starts_with("  "));
    assert!(
        !unindented.into_iter().any(|line| line.contains("end")),
        "{terminal}"
    );

    let mut json = Vec::new();
    report::write_json(&mut json, &report::json(&judgement)).unwrap();
    report::write_json(&mut json, &report::sarif(&judgement)).unwrap();
    assert_safe_in_a_log(str::from_utf8(&json).unwrap());

    let commands = report::workflow_commands(&judgement);
    assert_eq!(
        commands.lines().count(),
        report::annotations(&judgement).count()
    );
    for command in commands.lines() {
        let (properties, message) = command["::error ".len()..].split_once("::").unwrap();
        assert_eq!(properties.split(',').count(), 4, "{command}");
        assert_safe_in_a_log(&format!("{properties} {message}"));
    }
}

#[test]
fn no_single_piece_of_markup_works() {
    MARKUP.iter().for_each(|piece| assert_stays_text(piece));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]

    #[test]
    fn no_mixture_of_markup_works(
        pieces in prop::collection::vec(prop::sample::select(MARKUP), 2..14),
    ) {
        assert_stays_text(&pieces.concat());
    }
}
