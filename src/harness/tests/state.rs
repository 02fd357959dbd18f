use super::*;

fn without_a(state: &str) -> String {
    text(crate::harness::state::without(state.as_bytes(), |id| {
        id == "A"
    }))
}

#[test]
fn an_item_goes_and_every_other_byte_stays() {
    for (before, after) in [
        (": [A, B]", ": [B]"),
        (": [ B,  'A' ] # A", ": [ B ] # A"),
        (":[AA,\"A\",A-1]", ":[AA,A-1]"),
        ("：[B，A]", "：[B]"),
        (": [ A ]\r\n", ": []\r\n"),
        (": [A, B, A, A]", ": [B]"),
        (": [\n  A,\n  B\n]", ": [\n  B\n]"),
        (": [\n  B, # first\n  A\n]", ": [\n  B, # first\n  \n]"),
        (": [\n  B, # first\n  A,\n]", ": [\n  B, # first\n  ]"),
        (":\n- A # mine\n- B\n", ":\n- B\n"),
        (
            ":\r\n  - B # theirs\r\n  - 'A'\r\nx",
            ":\r\n  - B # theirs\r\nx",
        ),
        (":\n  - B\n  - A", ":\n  - B"),
        (":\r  - A\r  - B\rx", ":\r  - B\rx"),
        (":\n  - A", ": []"),
        (": \n  - A\n---\n", ": []\n---\n"),
        (":  # now\n- A\n\n- A\n", ": []  # now\n\n- A\n"),
    ] {
        let [before, after] = [before, after].map(|list| format!("\u{feff}active_subagents{list}"));
        assert_eq!(without_a(&before), after);
    }
    assert_eq!(
        without_a("- **active_subagents:**\n  - A\n- done\n"),
        "- **active_subagents:** []\n- done\n"
    );
    assert_eq!(
        without_a("- active_subagents:\n- A\n  - note\n- B\n"),
        "- active_subagents: []\n  - note\n- B\n"
    );
    assert_eq!(
        without_a("- active_subagents:\n- A\n- phase: build\n"),
        "- active_subagents: []\n- phase: build\n"
    );
}

#[test]
fn other_lists_prose_and_comments_are_not_the_list() {
    for state in [
        "inactive_subagents: [A]",
        "max_active_subagents: [A]",
        "active_subagents_old: [A]",
        "# active_subagents: [A]",
        "<!--\nactive_subagents: [A]\n-->",
        "We keep active_subagents: [A] here",
        "active_subagents: []\n- A",
        "active_subagents:\n\n- A",
        "active_subagents: [A",
    ] {
        assert!(active_subagents(state.as_bytes()).is_empty(), "{state}");
        assert_eq!(without_a(state), state);
    }
}

#[test]
fn a_conflict_beside_the_list_is_redone() {
    let state =
        |phase, active, note| format!("phase: {phase}\nactive_subagents: [{active}]\n{note}");
    let base = state("build", "A, B", "");
    let join = |ours: String, theirs: String| joined(Part::State, &base, &ours, &theirs);
    assert_eq!(
        join(state("build", "B, C", ""), state("test", "A, B", "hi\n")),
        Some(state("test", "B, C", "hi\n"))
    );
    assert_eq!(
        join(state("build", "B", ""), state("build", "A", "")),
        Some(state("build", "", ""))
    );
    assert_eq!(
        join(state("ship", "B", ""), state("test", "A, B", "")),
        None
    );
}
