//! A line on standard error for each command that ends and, on a terminal, what is still running.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::output;
use crate::flow::record::{Event, Job};
use crate::report::defuse;

pub struct Progress {
    bar: ProgressBar,
    total: usize,
    running: Mutex<Vec<String>>,
}

impl Progress {
    pub fn of(jobs: &[&Job]) -> Self {
        let commands = |job: &&Job| {
            let reviewers = job.reviewers.iter().filter(|it| it.runs_a_command());
            job.checks.len() + reviewers.count()
        };
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if let Ok(style) = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}") {
            bar.set_style(style);
        }
        Self {
            bar,
            total: jobs.iter().map(commands).sum(),
            running: Mutex::default(),
        }
    }

    pub fn show(&self, event: Event) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let say = |text: &str| self.bar.suspend(|| output::note(&defuse::terminal(text)));
        match event {
            Event::Started(task) if self.bar.is_hidden() => say(&format!("{task} started")),
            Event::Started(task) => {
                self.bar.enable_steady_tick(Duration::from_millis(120));
                running.push(task);
            }
            Event::Ended { task, ending, took } => {
                running.retain(|other| *other != task);
                self.bar.inc(1);
                let (done, total, seconds) = (self.bar.position(), self.total, took.as_secs_f32());
                say(&format!(
                    "[{done}/{total}] {task} {ending} ({seconds:.1} s)"
                ));
            }
            Event::Note(text) => say(&text),
        }
        self.bar.set_message(defuse::line(&running.join(", ")));
    }
}
