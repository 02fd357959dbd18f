//! Reviewers' output, after a first line that names its kind: it gives what a record can hold, and
//! a crash is never a clean review.
#![no_main]

use countersign::contract::is_text;
use countersign::reviewers::{self, Cause, Kind, Output, Reading, Roots};
use countersign_fuzz::saved_on_windows;

fn output(stdout: &str, exit_code: Option<i32>) -> Output<'_> {
    Output {
        stdout,
        stderr: "",
        exit_code,
    }
}

fn read(kind: Kind, stdout: &str, exit_code: Option<i32>) -> Reading {
    reviewers::read(kind, output(stdout, exit_code), &Roots::new(["/w/app"]))
}

fn cause(reading: &Reading) -> Option<Cause> {
    reading.failure.as_ref().map(|failure| failure.cause)
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (name, text) = input.split_once('\n').unwrap_or_default();
    let inferred = reviewers::infer(output(text, None)).ok();
    let Some(kind) = serde_json::from_value(name.into()).ok().or(inferred) else {
        return;
    };
    let reading = read(kind, text, None);
    for finding in &reading.findings {
        assert!(is_text(&finding.evidence) && is_text(finding.severity.as_str()));
        assert!(finding.title.as_deref().is_none_or(is_text));
        if let Some(place) = &finding.place {
            assert!(is_text(&place.path));
            assert!(
                place
                    .lines
                    .is_none_or(|(first, last)| 0 < first && first <= last)
            );
        }
    }
    if let Some(failure) = &reading.failure {
        assert!(is_text(&failure.detail));
        assert!(kind.is_analyser() || reading.findings.is_empty());
        assert!(failure.cause != Cause::Truncated || reading.spent.tokens.is_none());
    } else if !reading.explains_exit_code {
        assert!(read(kind, text, Some(2)).failure.is_some());
    }
    if let Some(saved) = saved_on_windows(text.as_bytes()) {
        let saved = read(kind, str::from_utf8(&saved).unwrap(), None);
        assert_eq!(cause(&saved).is_some(), cause(&reading).is_some());
        assert_eq!(saved.findings, reading.findings);
    }
});
