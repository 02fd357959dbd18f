//! The grouping of real findings by real review tools.

use std::env;
use std::path::PathBuf;
use std::process::Command;

#[test]
fn duplicates_are_grouped_precisely_and_no_issue_is_hidden() {
    let shared = PathBuf::from(env::var_os("COUNTERSIGN_SHARED").expect("COUNTERSIGN_SHARED"));
    let output = Command::new(shared.join("duplicates/score"))
        .arg(env!("CARGO_BIN_EXE_countersign"))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    let report = String::from_utf8(output.stdout).unwrap();
    let figure = |name: &str| -> f64 {
        let words = report.lines().last().unwrap().split(' ');
        let mut from_name = words.skip_while(|&word| word != name);
        from_name.nth(1).unwrap().parse().unwrap()
    };
    assert!(figure("precision") >= 0.95, "{report}");
    assert!(figure("recall") >= 0.85, "{report}");
    assert_eq!(figure("hidden"), 0.0, "{report}");
}
