//! The one place that prints. Colour follows the terminal and `NO_COLOR`.

use std::io::{self, ErrorKind, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anyhow::Context;
use serde::Serialize;

use crate::report::{self, defuse};

/// For commands that have no Markdown form.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Writes to standard output. A reader that has gone away is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    finish(match AutoStream::choice(&io::stdout()) {
        // Left to the stream, stripping the styles would make a system call for each line.
        ColorChoice::Never => io::stdout().write_all(strip_str(text).to_string().as_bytes()),
        _ => anstream::stdout().lock().write_all(text.as_bytes()),
    })
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut out = io::BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let written = report::write_json(&mut out, value).map_err(io::Error::from);
    finish(
        written
            .and_then(|()| out.write_all(b"\n"))
            .and_then(|()| out.flush()),
    )
}

/// Writes a line to standard error.
pub fn note(text: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn error(error: &anyhow::Error) {
    note(&defuse::terminal(&format!("countersign: {error:#}")));
}

fn finish(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}
