//! SSH signatures over evidence, as `ssh-keygen -Y sign -n countersign` makes them.

use ssh_key::{PublicKey, SshSig};

use super::policy::Key;

pub const NAMESPACE: &str = "countersign";

/// The key behind an armoured signature, if it is good for these bytes.
pub fn signer(bytes: &[u8], armoured: &str) -> Option<Key> {
    let signature = SshSig::from_pem(armoured.trim_start_matches('\u{feff}').trim()).ok()?;
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, bytes, &signature).ok()?;
    Some(Key(key.into()))
}
