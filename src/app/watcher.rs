//! Notices records, ballots and waivers, since no webhook tells of a push to an evidence ref.
//!
//! It asks git alone, about one repository at a time, so it spends none of the API's rate limit.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;

use super::{Repository, Service, loggable, survive_a_panic};

pub fn run(service: &Service, pause: Duration) {
    while let Some(watched) = service.board.watched() {
        for (repository, head) in watched {
            if let Err(error) = survive_a_panic(|| look(service, &repository, &head)) {
                let (repository, error) = (repository.name, loggable(&error));
                tracing::warn!(repository, error, "cannot look for new evidence");
            }
        }
        sleep(pause);
    }
}

fn look(service: &Service, repository: &Repository, head: &str) -> Result<()> {
    let remote = service.platform.connect(repository)?.forge.remote()?;
    let tips = (service.store).with(repository, |cache| cache.evidence_tips(&remote, head))?;
    service.board.post_evidence(repository, &tips);
    Ok(())
}
