//! The Markdown table, printed a row at a time.

use std::fmt::{self, Display};
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Memory { kib: u64 },
    Count(usize),
}

impl Figure {
    fn amount(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Memory { kib } => kib as f64 / 1024.0,
            Self::Count(count) => count as f64,
        }
    }
}

impl Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = self.amount();
        match self {
            Self::Time(_) if amount < 1.0 => write!(out, "{} ms", rounded(amount * 1000.0)),
            Self::Time(_) => write!(out, "{} s", rounded(amount)),
            Self::Memory { .. } => write!(out, "{amount:.0} MiB"),
            Self::Count(count) => write!(out, "{count}"),
        }
    }
}

fn rounded(number: f64) -> String {
    let decimals = usize::from(number < 10.0) + usize::from(number < 1.0);
    format!("{number:.decimals$}")
}

/// How a figure should stand to its peer's.
#[derive(Clone, Copy)]
pub enum Goal {
    None,
    AtMostTimes(f64),
    TimesLess(f64),
}

pub fn print_head() {
    println!("| Work | Measured | Beside | Its figure | Ratio | Goal |");
    println!("|---|--:|---|--:|--:|---|");
}

pub fn alone(work: &str, figure: Figure) {
    println!("| {work} | {figure} | | | | |");
}

pub fn within(work: &str, figure: Figure, most: Figure) {
    let goal = judged(format!("at most {most}"), figure.amount() <= most.amount());
    println!("| {work} | {figure} | | | | {goal} |");
}

pub fn beside(work: &str, figure: Figure, peer: &str, theirs: Figure, goal: Goal) {
    let ratio = figure.amount() / theirs.amount();
    let goal = match goal {
        Goal::None => String::new(),
        Goal::AtMostTimes(most) => judged(format!("at most {most}×"), ratio <= most),
        Goal::TimesLess(times) => judged(format!("at most 1/{times}"), ratio * times <= 1.0),
    };
    let ratio = match ratio < 1.0 {
        true => format!("1/{}", rounded(1.0 / ratio)),
        false => format!("{ratio:.2}×"),
    };
    println!("| {work} | {figure} | {peer} | {theirs} | {ratio} | {goal} |");
}

pub fn not_measured(work: &str, peer: &str) {
    println!("| {work} | | {peer} | not measured | | |");
}

fn judged(goal: String, is_met: bool) -> String {
    format!("{goal}: {}", if is_met { "met" } else { "**missed**" })
}
