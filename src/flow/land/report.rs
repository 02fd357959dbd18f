//! What `land` did, in few enough words for an agent to read after every landing.

use super::{Cleaned, Entry, Outcome, Summary};
use crate::gate::Decision;
use crate::report::defuse;

/// A token is at least three bytes in ordinary text of any script, so these keep one change's
/// report within 200.
const NAME_BYTES: usize = 60;
const DESCRIPTION_BYTES: usize = 100;
const ACTIVE_BYTES: usize = 80;
const MESSAGE_BYTES: usize = 240;

pub fn report(summary: &Summary) -> String {
    let mut lines = match &summary.changes[..] {
        [] => vec!["There is no change to land.".to_owned()],
        [only] => alone(only, &summary.base),
        all => batch(all, &summary.base),
    };
    let warnings = summary.warnings.iter();
    lines.extend(warnings.map(|it| format!("Warning: {}", cut(it, MESSAGE_BYTES))));
    let has_refusal = summary
        .changes
        .iter()
        .any(|it| matches!(it.outcome, Outcome::Refused | Outcome::Error));
    if summary.changes.len() != 1 || !has_refusal {
        let active = summary.active_subagents.as_deref();
        lines.extend(active.map(|ids| format!("Still active: {}", still_active(ids))));
        lines.push(format!("Next: {}", next_step(summary, has_refusal)));
    }
    lines.iter().map(|line| defuse::line(line) + "\n").collect()
}

fn next_step(summary: &Summary, has_refusal: bool) -> &'static str {
    match summary.active_subagents.as_deref() {
        _ if has_refusal => "do what each of the others needs, then land again.",
        _ if summary.dry_run => "run this again without --dry-run.",
        Some([]) => "start the next feature.",
        _ => "`countersign status` shows what is still open.",
    }
}

fn alone(entry: &Entry, base: &str) -> Vec<String> {
    let mut lines = vec![headline(entry, base)];
    let description = entry.description.iter();
    lines.extend(description.map(|it| {
        format!(
            "Feature: {}: {}",
            cut(&entry.id, NAME_BYTES),
            cut(it, DESCRIPTION_BYTES)
        )
    }));
    if let Some((worst, others)) = entry.reasons.split_first() {
        lines.push(format!(
            "{}: {}",
            worst.code,
            cut(&worst.message, MESSAGE_BYTES)
        ));
        let mut codes: Vec<_> = others.iter().map(|it| it.code.as_str()).collect();
        codes.dedup();
        lines.extend((!codes.is_empty()).then(|| format!("Also: {}", codes.join(", "))));
        let is_due = entry.outcome == Outcome::Refused;
        lines.extend(is_due.then(|| format!("Next: {}", worst.next)));
    }
    if !entry.files_updated.is_empty() {
        let names = entry
            .files_updated
            .iter()
            .filter_map(|path| path.rsplit('/').next());
        let verb = if entry.outcome == Outcome::Landed {
            "Updated"
        } else {
            "Would update"
        };
        lines.push(format!("{verb}: {}", names.collect::<Vec<_>>().join(", ")));
    }
    lines.extend(
        entry
            .cleanup
            .map(|state| match state {
                Cleaned::Done => "Clean-up: done",
                Cleaned::Kept => "Clean-up: the branch and folder are kept",
                Cleaned::Queued => "Clean-up: queued",
            })
            .map(str::to_owned),
    );
    lines
}

fn headline(entry: &Entry, base: &str) -> String {
    let (name, base) = (cut(entry.name(), NAME_BYTES), cut(base, NAME_BYTES));
    let commit = entry
        .commit
        .as_deref()
        .and_then(|it| it.get(..8))
        .unwrap_or_default();
    let how = match (&entry.branch, entry.verdict) {
        (None, _) => ", with no branch to merge",
        (_, Decision::Pass) => "",
        _ => ", without a pass",
    };
    match entry.outcome {
        Outcome::Landed => format!("Landed {name} on {base} at {commit}{how}."),
        Outcome::WouldLand => format!("Would land {name} on {base}{how}."),
        Outcome::AlreadyLanded => format!("{name} is already on {base}."),
        Outcome::Refused if entry.verdict == Decision::Wait => format!("{name} has to wait."),
        Outcome::Refused => format!("{name} is blocked."),
        Outcome::Error => format!("{name} could not be landed."),
    }
}

fn batch(entries: &[Entry], base: &str) -> Vec<String> {
    let line = |entry: &Entry| match entry.reasons.first() {
        Some(worst) => format!(
            "{} {}: {} → {}",
            headline(entry, base),
            worst.code,
            cut(&worst.message, MESSAGE_BYTES),
            worst.next
        ),
        None => headline(entry, base),
    };
    let count = |outcome, verdict: Option<Decision>| {
        let counts = |it: &&Entry| {
            it.outcome == outcome && verdict.is_none_or(|verdict| it.verdict == verdict)
        };
        entries.iter().filter(counts).count()
    };
    let totals = [
        (count(Outcome::Landed, None), "landed"),
        (count(Outcome::WouldLand, None), "would land"),
        (count(Outcome::AlreadyLanded, None), "landed before"),
        (count(Outcome::Refused, Some(Decision::Wait)), "waiting"),
        (count(Outcome::Refused, Some(Decision::Block)), "blocked"),
        (count(Outcome::Error, None), "failed"),
    ];
    let totals = totals.iter().filter(|(count, _)| *count > 0);
    let totals: Vec<_> = totals
        .map(|(count, word)| format!("{count} {word}"))
        .collect();
    entries
        .iter()
        .map(line)
        .chain([totals.join(", ") + "."])
        .collect()
}

fn still_active(ids: &[String]) -> String {
    match ids.join(", ") {
        all if all.is_empty() => "none".to_owned(),
        all if all.len() <= ACTIVE_BYTES => all,
        all => format!("{} ({} in all)", cut(&all, ACTIVE_BYTES), ids.len()),
    }
}

/// Masked first, since half of a token would no longer look like one.
fn cut(text: &str, bytes: usize) -> String {
    let text = defuse::line(text);
    match text.floor_char_boundary(bytes) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text,
    }
}
