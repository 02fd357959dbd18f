//! The parts of a manual page that tests run.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

/// The text of each fenced block with this label.
pub fn blocks(page: &str, label: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut events = Parser::new(page);
    while let Some(event) = events.next() {
        if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(it))) if *it == *label)
        {
            let text = events.by_ref().map_while(|event| match event {
                Event::Text(text) => Some(text.into_string()),
                _ => None,
            });
            blocks.push(text.collect());
        }
    }
    blocks
}

/// Where each link and image points.
pub fn links(page: &str) -> Vec<String> {
    let address = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    };
    Parser::new_ext(page, Options::ENABLE_TABLES)
        .filter_map(address)
        .collect()
}
