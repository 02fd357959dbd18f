//! Comments: a browser's line ends change nothing, and a quotation says nothing.
#![no_main]

use countersign::gate::{ForgeFacts, records_in_text, speech};

fn records(text: &str) -> Vec<Vec<u8>> {
    let forge = ForgeFacts {
        description: text.to_owned(),
        ..ForgeFacts::default()
    };
    let items = records_in_text(&forge).into_iter();
    items.map(|item| item.bytes).collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (found, said) = (records(text), speech(text));
    assert!(found.is_empty() || said.is_some());

    let lines = || text.split(['\n', '\r']);
    let quoted: String = lines().map(|line| format!("> {line}\n")).collect();
    assert_eq!(speech(&quoted), None);

    if !text.contains('\r') {
        let posted = text.replace('\n', "\r\n");
        assert_eq!((records(&posted), speech(&posted)), (found, said));
    }
});
