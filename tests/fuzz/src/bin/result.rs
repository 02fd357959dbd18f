//! RESULT.md: how it was saved changes nothing, and nothing outweighs a denial.
#![no_main]

use countersign::harness::{ResultFault, check_result, read_status};
use countersign_fuzz::saved_on_windows;

libfuzzer_sys::fuzz_target!(|report: &[u8]| {
    let verdict = check_result(report);
    if let Some(saved) = saved_on_windows(report) {
        assert_eq!(read_status(&saved), read_status(report));
        assert_eq!(check_result(&saved).is_ok(), verdict.is_ok());
    }
    let shouted = report.to_ascii_uppercase();
    assert_eq!(check_result(&shouted).is_ok(), verdict.is_ok());
    match verdict {
        Ok(()) => {
            let denied = [report, b"\n-->\nTests passed: no\n"].concat();
            assert!(check_result(&denied).is_err());
        }
        Err(ResultFault::Denied { line, quote, .. }) => {
            let text = String::from_utf8_lossy(report).replace("\r\n", "\n");
            assert!(text.split(['\n', '\r']).nth(line - 1).unwrap().contains(&quote));
        }
        Err(ResultFault::Missing { .. }) => {}
    }
});
