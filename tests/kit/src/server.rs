//! A running `countersign serve`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::http_get;

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `done`, and says whether that came about.
#[must_use]
pub fn eventually(mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !done() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_millis(40));
    }
    true
}

/// It is killed when dropped.
pub struct Server {
    pub url: String,
    child: Mutex<Child>,
    log: Arc<Mutex<String>>,
    reader: Mutex<Option<JoinHandle<()>>>,
}

impl Server {
    /// Starts the command, which must be `serve`, on a free port.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let command = command.args(["--listen", "127.0.0.1:0"]);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let first = lines.next().unwrap().unwrap();
        let listening: Value = serde_json::from_str(&first).unwrap_or_default();
        let address = listening["address"].as_str().expect(&first);
        let log = Arc::new(Mutex::new(format!("{first}\n")));
        let written = log.clone();
        let reader = thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                *written.lock().unwrap() += &format!("{line}\n");
            }
        });
        Self {
            url: format!("http://{address}"),
            child: Mutex::new(child),
            log,
            reader: Mutex::new(Some(reader)),
        }
    }

    pub fn webhook(&self) -> String {
        format!("{}/webhook", self.url)
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// The value of a series such as `runs_total{outcome="done"}`.
    #[track_caller]
    pub fn metric(&self, series: &str) -> u64 {
        let page = http_get(&format!("{}/metrics", self.url));
        let (_, page) = page.unwrap_or_else(|| panic!("no answer:\n{}", self.log()));
        let start = format!("countersign_{series} ");
        let value = page.lines().find_map(|line| line.strip_prefix(&start));
        value.map_or(0, |value| value.parse().unwrap())
    }

    pub fn is_idle(&self) -> bool {
        self.metric(r#"surveys_total{outcome="done"}"#) > 0 && self.metric("busy_repositories") == 0
    }

    /// Waits until the first sweep, and all that has been delivered, is done.
    #[track_caller]
    pub fn settle(&self) {
        assert!(eventually(|| self.is_idle()), "{}", self.log());
    }

    #[track_caller]
    pub fn await_log(&self, words: &str) {
        let logged = eventually(|| self.log().contains(words));
        assert!(logged, "no {words:?} in:\n{}", self.log());
    }

    /// The most memory that the process has held, on Linux.
    pub fn peak_kib(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).ok()?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))?;
        peak.split_whitespace().next()?.parse().ok()
    }

    fn pid(&self) -> u32 {
        self.child.lock().unwrap().id()
    }

    pub fn is_running(&self) -> bool {
        self.child.lock().unwrap().try_wait().unwrap().is_none()
    }

    /// Sends SIGTERM, and does not wait.
    pub fn terminate(&self) {
        let script = format!("kill -TERM {}", self.pid());
        assert!(
            Command::new("sh")
                .args(["-c", &script])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Waits for the process to end, and gives its exit code.
    pub fn wait(&self) -> Option<i32> {
        let status = self.child.lock().unwrap().wait().unwrap();
        if let Some(reader) = self.reader.lock().unwrap().take() {
            reader.join().unwrap();
        }
        status.code()
    }

    pub fn stop(&self) -> Option<i32> {
        self.terminate();
        self.wait()
    }

    pub fn kill(&self) {
        self.child.lock().unwrap().kill().unwrap();
        self.wait();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
