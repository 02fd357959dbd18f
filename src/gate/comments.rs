//! Records and commands in a pull request's description and comments.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{ForgeFacts, Item, ItemKind, Origin};

const BLOCK_LABEL: &str = "worker-result";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Command {
    Quorum,
    Waive {
        ids: Vec<String>,
        /// The content tag after `@`, if one was given.
        content: Option<String>,
        reason: String,
    },
}

/// The fenced `worker-result` blocks of a description and its comments.
pub fn records_in_text(forge: &ForgeFacts) -> Vec<Item> {
    let comments = forge.comments.iter().map(|comment| {
        let origin = if comment.author.eq_ignore_ascii_case(&forge.author) {
            Origin::Author
        } else if comment.edited {
            Origin::Attached
        } else {
            Origin::Comment {
                login: comment.author.clone(),
            }
        };
        (&comment.body, origin)
    });
    let mut items = Vec::new();
    for (text, origin) in comments.chain([(&forge.description, Origin::Author)]) {
        let item =
            |block: String| Item::unnamed(ItemKind::Record, origin.clone(), block.into_bytes());
        items.extend(blocks(text).into_iter().map(item));
    }
    items
}

/// What a text says to the gate, as far as a forge needs to know before it passes the text on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speech {
    /// A waiver that names no content, so that it matters when it was written.
    BareWaiver,
    Other,
}

/// `None` for a text with no record and no command.
pub fn speech(text: &str) -> Option<Speech> {
    let commands = commands(text);
    let is_bare = |command: &Command| matches!(command, Command::Waive { content: None, .. });
    if commands.iter().any(is_bare) {
        return Some(Speech::BareWaiver);
    }
    (!commands.is_empty() || !blocks(text).is_empty()).then_some(Speech::Other)
}

/// A reply that quotes a block does not say it again.
fn unquoted(text: &str) -> impl Iterator<Item = (Event<'_>, std::ops::Range<usize>)> {
    let mut depth = 0_usize;
    Parser::new(text)
        .into_offset_iter()
        .filter(move |(event, _)| {
            match event {
                Event::Start(Tag::BlockQuote(_)) => depth += 1,
                Event::End(TagEnd::BlockQuote(_)) => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0
        })
}

fn blocks(text: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for (event, _) in unquoted(text) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))), _) => {
                let mut words = label.split_whitespace();
                open = words
                    .any(|word| word.eq_ignore_ascii_case(BLOCK_LABEL))
                    .then(String::new);
            }
            (Event::Text(text), Some(block)) => block.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

/// The commands that start a line of prose: not those in code or in a quotation.
pub(super) fn commands(text: &str) -> Vec<Command> {
    let paragraphs =
        unquoted(text).filter(|(event, _)| matches!(event, Event::Start(Tag::Paragraph)));
    let lines = paragraphs.flat_map(|(_, place)| text.get(place).unwrap_or_default().lines());
    lines.filter_map(command).collect()
}

fn command(line: &str) -> Option<Command> {
    let mut words = line.split_whitespace();
    let mut verb = words.next()?.to_lowercase();
    if verb == "/countersign" {
        verb = format!("/countersign {}", words.next()?.to_lowercase());
    }
    match verb.as_str() {
        "/quorum" | "/countersign quorum" => Some(Command::Quorum),
        "/countersign waive" => {
            let target = words
                .next()
                .unwrap_or_default()
                .replace('`', "")
                .to_lowercase();
            let (ids, content) = match target.split_once('@') {
                Some((ids, content)) => (ids, Some(content.to_owned())),
                None => (target.as_str(), None),
            };
            Some(Command::Waive {
                ids: ids
                    .split(',')
                    .filter(|id| !id.is_empty())
                    .map(str::to_owned)
                    .collect(),
                content,
                reason: words.collect::<Vec<_>>().join(" "),
            })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_labelled_unquoted_blocks_are_records() {
        let text = "```json\n1\n```\r\n\r\n```Worker-Result\r\n2\r\n```\r\n\n> ```worker-result\n> 3\n> ```\n\n\
            ````md\n```worker-result\n4\n```\n````\n\n<details>\n\n~~~json worker-result\n5\n~~~\n\n</details>";
        assert_eq!(blocks(text), ["2\n", "5\n"]);
    }

    #[test]
    fn a_command_starts_a_line_of_prose() {
        let text =
            "Type /quorum to vote.\n\n> /quorum\n\n```\n/quorum\n```\n\n`/quorum`\n\n/quorumx\n";
        assert_eq!(commands(text), []);
        let waiver = Command::Waive {
            ids: vec!["0a1b2c3d".into(), "ffffffff".into()],
            content: Some("abc".into()),
            reason: "it is *fine*".into(),
        };
        assert_eq!(
            commands(
                "Looked.\r\n /Quorum please\r\n/countersign  waive `0A1B2C3D,ffffffff@abc` it is *fine*"
            ),
            [Command::Quorum, waiver]
        );
    }

    proptest! {
        #[test]
        fn nothing_quoted_is_ever_a_record_or_a_command(
            lines in prop::collection::vec("(```|~~~|worker-result|/quorum|/countersign waive |- |>|字| |\t){0,4}", 0..12),
        ) {
            let quoted: String = lines.iter().map(|line| format!("> {line}\n")).collect();
            prop_assert_eq!((blocks(&quoted), commands(&quoted)), (vec![], vec![]));
        }
    }
}
