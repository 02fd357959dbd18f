use super::*;

const GOOD: [&str; 3] = ["Feature complete", "Tests passed", "Clean state: CLEAN"];

/// Whether a report passes with `line` in place of a marker's good line, and beside it.
fn passes(marker: usize, line: &str) -> (bool, bool) {
    let mut instead = GOOD;
    instead[marker] = line;
    let beside = format!("{}\r{line}\n", GOOD.join("\n"));
    let ok = |report: String| check_result(report.as_bytes()).is_ok();
    (ok(instead.join("\r\n")), ok(beside))
}

#[track_caller]
fn assert_all(marker: usize, lines: &[&str], expected: (bool, bool)) {
    for line in lines {
        assert_eq!(passes(marker, line), expected, "{line}");
    }
}

#[test]
fn affirmations() {
    let tests = [
        "TESTS PASSED.",
        "测试通过。",
        "1. **Tests passed**: Yes",
        "2) `Tests passed: ✅`",
        "3、测试通过：是",
        "* [X] __Tests passed__",
        "- **Tests passed:** yes, no regressions",
        "`Tests passed` yes",
        "✅ Tests passed (42 cases)",
        "Tests passed ✅",
        "Tests passed (7/7)",
        "Tests passed: 7/7 ✅ (0 failed)",
        "Tests  passed : 12 / 12",
        "Tests passed: ✅ (run on 2026/03/28)",
        "| Tests passed | ✅ | with pytest |",
        "| 2 | 测试通过 | 是 |",
        "| ✅ | Tests passed |",
        "## Tests passed: yes",
    ];
    assert_all(1, &tests, (true, true));
    let clean = [
        "清洁状态：✅ CLEAN",
        "clean state: `CLEAN`.",
        "| Clean state | **CLEAN** ✅ |",
        "Clean state: CLEAN (no stray files)",
    ];
    assert_all(2, &clean, (true, true));
}

#[test]
fn one_denial_refuses() {
    let tests = [
        "Tests passed: ❌",
        "❌ Tests passed",
        "✅/❌ Tests passed",
        "- [ ] Tests passed: yes",
        "- [x] Tests passed: no",
        "Tests passed - no",
        "测试通过：否",
        "测试通过：是/否",
        "测试通过：是否",
        "未测试通过",
        "- 还没有全部测试通过",
        "Not all tests passed.",
        "5/7 tests passed",
        "Tests passed: 5/7",
        "Tests passed: ✅ 5 of 7",
        "Tests passed: 0/0",
        "Tests passed: yes (2 failed)",
        "Tests passed: yes, except the slow ones",
        "Tests passed: ✅/❌",
        "Tests passed: yes / no",
        "Tests passed: yes | no",
        "Tests passed: yesterday",
        "Tests passed: TBD",
        "Tests passed: {{yes}}",
        "Tests passed:",
        "Tests passed?",
        "| Tests passed | |",
    ];
    assert_all(1, &tests, (false, false));
    let clean = [
        "Clean state: NOT_CLEAN",
        "Clean state: NOT CLEAN",
        "Clean state: CLEAN/NOT_CLEAN",
        "Clean state: CLEAN / DIRTY",
        "Clean state: UNCLEAN",
        "Clean state: CLEANUP",
        "Clean state: CLEAN after a reset",
        "Clean state: ✅",
        "[ ] 清洁状态: CLEAN",
    ];
    assert_all(2, &clean, (false, false));
}

#[test]
fn mentions_count_neither_way() {
    let tests = [
        "> Tests passed: ✅",
        "  > - Tests passed: ❌",
        "Write \"Tests passed: ✅\" at the end.",
        "I did not write `Tests passed` before the run.",
        "Not \"Tests passed\" but something else",
        "`Tests passed: ❌` is what a failure looks like.",
        "## Tests passed",
        "测试通过率: 80%",
        "3 tests passed",
        "Tests passed on the second run",
        "<!--\nTests passed: ✅\n-->",
        "- [ ] Two tests failed at first",
    ];
    assert_all(1, &tests, (false, true));
}

#[test]
fn a_fault_names_its_line() {
    let fault = check_result(b"# Result\n\nTests passed: 5/7\n").unwrap_err();
    assert_eq!(
        fault.to_string(),
        "line 3 does not affirm its marker: \"Tests passed: 5/7\". Once it is true, write \
         `Tests passed: yes`"
    );
}
