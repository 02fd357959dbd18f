//! The judgement for a program to read.

use std::io;

use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

use super::{defuse, verdict};
use crate::gate::Judgement;
use crate::mask;

#[derive(Serialize)]
struct Report<'a> {
    headline: String,
    next_step: String,
    #[serde(flatten)]
    judgement: &'a Judgement,
}

/// The judgement, with its headline and the one thing to do next.
pub fn json(judgement: &Judgement) -> impl Serialize {
    let causes = verdict::causes(judgement);
    Report {
        headline: verdict::headline_of(judgement, &causes),
        next_step: verdict::next_step_of(judgement, &causes, false),
        judgement,
    }
}

/// Indented JSON with tokens masked, which is as harmless in a terminal or a workflow's log as text.
pub fn write_json(out: impl io::Write, value: &impl Serialize) -> serde_json::Result<()> {
    let formatter = Defusing(PrettyFormatter::new());
    value.serialize(&mut Serializer::with_formatter(out, formatter))
}

struct Defusing(PrettyFormatter<'static>);

macro_rules! indent_as_usual {
    ($($method:ident($($first:ident)?)),*) => {$(
        fn $method<W: io::Write + ?Sized>(&mut self, out: &mut W $(, $first: bool)?) -> io::Result<()> {
            self.0.$method(out $(, $first)?)
        }
    )*};
}

impl Formatter for Defusing {
    indent_as_usual!(
        begin_array(),
        end_array(),
        begin_array_value(first),
        end_array_value(),
        begin_object(),
        end_object(),
        begin_object_key(first),
        begin_object_value(),
        end_object_value()
    );

    /// `\u` escapes leave the value as it is for a parser.
    fn write_string_fragment<W>(&mut self, out: &mut W, fragment: &str) -> io::Result<()>
    where
        W: io::Write + ?Sized,
    {
        let text = mask::tokens(fragment);
        if text
            .bytes()
            .fold(true, |plain, b| plain & (b < 0x7f) & (b != b'#'))
        {
            return out.write_all(text.as_bytes());
        }
        let mut copied = 0;
        for (at, c) in text.char_indices() {
            if defuse::is_hidden(c) || (c == '[' && text[..at].ends_with("##")) {
                out.write_all(&text.as_bytes()[copied..at])?;
                for unit in c.encode_utf16(&mut [0; 2]) {
                    write!(out, "\\u{unit:04x}")?;
                }
                copied = at + c.len_utf8();
            }
        }
        out.write_all(&text.as_bytes()[copied..])
    }
}
