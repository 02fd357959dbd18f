//! A command in a process group of its own does not hear the terminal's Ctrl-C, so we pass it on.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

static DEFERRING: AtomicUsize = AtomicUsize::new(0);
static HEARD: AtomicBool = AtomicBool::new(false);

/// While one is alive, the first signal stops the commands and lets us clean up after them.
pub struct Deferred(());

impl Drop for Deferred {
    fn drop(&mut self) {
        DEFERRING.fetch_sub(1, SeqCst);
    }
}

pub fn defer_interrupts() -> anyhow::Result<Deferred> {
    static LISTENING: OnceLock<std::io::Result<()>> = OnceLock::new();
    if let Err(error) = LISTENING.get_or_init(listen) {
        anyhow::bail!("cannot listen for signals: {error}");
    }
    DEFERRING.fetch_add(1, SeqCst);
    Ok(Deferred(()))
}

pub fn interrupted() -> bool {
    HEARD.load(SeqCst)
}

#[cfg(unix)]
fn listen() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_io().build()?;
    for kind in [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ] {
        let _entered = runtime.enter();
        let mut signals = signal(kind)?;
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                if HEARD.swap(true, SeqCst) || DEFERRING.load(SeqCst) == 0 {
                    std::process::exit(128 + kind.as_raw_value());
                }
            }
        });
    }
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(())
}

/// The console sends Ctrl-C to every process attached to it.
#[cfg(not(unix))]
fn listen() -> std::io::Result<()> {
    Ok(())
}
