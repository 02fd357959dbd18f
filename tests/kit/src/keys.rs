//! SSH keys made from a name, for tests only.

use sha2::{Digest, Sha256};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::Sandbox;

pub struct Key {
    /// The private key's file.
    pub path: String,
    /// The line for a policy.
    pub public: String,
    private: PrivateKey,
}

impl Sandbox {
    /// The same key for the same name.
    pub fn key(&self, name: &str) -> Key {
        let private = PrivateKey::from(Ed25519Keypair::from_seed(&Sha256::digest(name).into()));
        let path = self.dir("keys").path(name);
        private.write_openssh_file(&path, LineEnding::LF).unwrap();
        Key {
            path: path.to_str().unwrap().to_owned(),
            public: private.public_key().to_openssh().unwrap(),
            private,
        }
    }
}

impl Key {
    /// What `ssh-keygen -Y sign -n countersign` would write.
    pub fn sign(&self, bytes: &[u8]) -> String {
        let signature = self
            .private
            .sign("countersign", HashAlg::Sha512, bytes)
            .unwrap();
        signature.to_pem(LineEnding::LF).unwrap()
    }
}
