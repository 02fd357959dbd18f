//! A last line that tells a workflow as `init` wrote it from one that someone has edited. Pure.

use crate::digest::short_id;

const OPENING: &str =
    "# `countersign init` keeps this file up to date until you edit it. Checksum: ";

pub fn stamped(body: &str) -> String {
    format!("{body}\n{OPENING}{}\n", short_id(&[body]))
}

/// The text before the stamp, if it is as it was stamped. Git may have changed its line ends.
pub fn unedited(file: &[u8]) -> Option<String> {
    let text = str::from_utf8(file).ok()?.replace("\r\n", "\n");
    let (body, checksum) = text.trim_start_matches('\u{feff}').rsplit_once(OPENING)?;
    let body = body.strip_suffix('\n')?;
    (checksum.trim_end() == short_id(&[body])).then(|| body.to_owned())
}
