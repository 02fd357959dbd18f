//! SHA-256, as every id and fingerprint uses it.

use sha2::{Digest, Sha256};

/// Lowercase hex SHA-256 of `bytes`.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Hashes a sequence of parts so that no other split of the same bytes gives the same result.
#[derive(Default)]
pub struct Parts(Sha256);

impl Parts {
    pub fn add(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update((part.len() as u64).to_be_bytes());
        self.0.update(part);
        self
    }

    pub fn finish(&mut self) -> String {
        hex::encode(self.0.finalize_reset())
    }
}

/// The eight hex digits that people type to name a finding or a reason.
pub fn short_id(parts: &[&str]) -> String {
    let mut hash = Parts::default();
    for part in parts {
        hash.add(part);
    }
    let mut id = hash.finish();
    id.truncate(8);
    id
}
