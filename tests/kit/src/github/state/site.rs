//! What all repositories share: the address, the clock, the ids and the outbox.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::github::Delivery;
use crate::github::transport::UPDATE_HOOK;

pub struct Site {
    pub url: String,
    pub enterprise: bool,
    pub outbox: Mutex<Vec<Delivery>>,
    pub folder: TempDir,
    last_id: AtomicU64,
    seconds_ahead: AtomicI64,
    stopped_at: OnceLock<Timestamp>,
}

impl Site {
    pub fn new(address: SocketAddr, enterprise: bool) -> Self {
        let site = Self {
            url: format!("http://{address}"),
            enterprise,
            outbox: Mutex::default(),
            folder: TempDir::with_prefix("countersign-github-").unwrap(),
            // Real ids no longer fit 32 bits.
            last_id: AtomicU64::new(5_000_000_000),
            seconds_ahead: AtomicI64::new(0),
            stopped_at: OnceLock::new(),
        };
        let hook = site.hooks().join("update");
        fs::create_dir(site.hooks()).unwrap();
        fs::write(&hook, UPDATE_HOOK).unwrap();
        #[cfg(unix)]
        fs::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        site
    }

    pub fn api(&self) -> String {
        let prefix = if self.enterprise { "/api/v3" } else { "" };
        format!("{}{prefix}", self.url)
    }

    pub fn hooks(&self) -> PathBuf {
        self.folder.path().join("hooks")
    }

    pub fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    /// In whole seconds, as on GitHub: two changes can bear the same time.
    pub fn now(&self) -> Timestamp {
        self.in_seconds(0)
    }

    pub fn in_seconds(&self, seconds: i64) -> Timestamp {
        let real = self
            .stopped_at
            .get()
            .copied()
            .unwrap_or_else(Timestamp::now);
        let now = real.as_second() + self.seconds_ahead.load(Relaxed);
        Timestamp::from_second(now + seconds).unwrap()
    }

    pub fn stop_clock(&self) {
        self.stopped_at.get_or_init(Timestamp::now);
    }

    pub fn advance(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, Relaxed);
    }
}

/// A stable id for something that has only a name.
pub fn number_for(name: &str) -> u64 {
    let digest = Sha256::digest(name);
    u64::from(u32::from_be_bytes([0, digest[0], digest[1], digest[2]])) + 1
}
