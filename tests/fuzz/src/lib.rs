//! What the fuzz targets share.

use countersign::gate::policy::HarnessPolicy;
use countersign::harness::{self, Completion, Files};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The file as an editor on Windows saves it; `None` if it has such marks already.
pub fn saved_on_windows(file: &[u8]) -> Option<Vec<u8>> {
    let lines: Vec<_> = file.split(|&byte| byte == b'\n').collect();
    let is_plain = !file.contains(&b'\r') && !file.starts_with(BOM);
    is_plain.then(|| [BOM, &lines.join(&b"\r\n"[..])].concat())
}

/// The harness after the subagent `id` has landed; `None` for a refusal.
pub fn landed(id: &str, list: &[u8], state: &[u8]) -> Option<Files> {
    let files = Files {
        feature_list: Some(list.to_vec()),
        state: Some(state.to_vec()),
        ..Files::default()
    };
    let change = Completion {
        id,
        feature: None,
        branch: None,
        head: "0123456789abcdef",
        waivers: &[],
        time: Default::default(),
    };
    let completed = harness::complete(&HarnessPolicy::default(), &files, &change);
    completed.ok().map(|it| it.files)
}
