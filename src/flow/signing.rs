//! Signing evidence with the SSH keys that users already have.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use super::gather::read_bounded;
use crate::gate::Item;
use crate::gate::policy::Key;
use crate::gate::signature::NAMESPACE;

/// Holds a private key's text, for a workflow's secret.
pub const KEY_VARIABLE: &str = "COUNTERSIGN_SIGNING_KEY";

pub enum Signer {
    InMemory(Box<PrivateKey>),
    /// A public key whose other half is in ssh-agent, or a key with a passphrase or on a device.
    SshKeygen(PathBuf),
}

impl Signer {
    /// The key in this file, else the one in the environment, if there is one.
    pub fn find(file: Option<&Path>) -> Result<Option<Self>> {
        if let Some(file) = file {
            let key = plain_key(&String::from_utf8_lossy(&read_bounded(file)?));
            return Ok(Some(
                key.unwrap_or_else(|| Self::SshKeygen(file.to_owned())),
            ));
        }
        let text = std::env::var(KEY_VARIABLE)
            .ok()
            .filter(|text| !text.trim().is_empty());
        let problem =
            || format!("{KEY_VARIABLE} must hold a whole OpenSSH private key with no passphrase");
        text.map(|text| plain_key(&text).with_context(problem))
            .transpose()
    }

    pub fn public_key(&self) -> Result<Key> {
        let file = match self {
            Self::InMemory(key) => return Ok(Key(key.public_key().key_data().clone())),
            Self::SshKeygen(file) => file,
        };
        // A passphrase does not hide the public half.
        let text = std::fs::read_to_string(file)?;
        let private = PrivateKey::from_openssh(text.trim())
            .map(|key| Key(key.public_key().key_data().clone()));
        (private.ok().or_else(|| Key::try_from(text).ok()))
            .with_context(|| format!("{} is not an OpenSSH key", file.display()))
    }

    pub fn sign(&self, item: &mut Item) -> Result<()> {
        item.signatures.push(match self {
            Self::InMemory(key) => key
                .sign(NAMESPACE, HashAlg::Sha512, &item.bytes)?
                .to_pem(LineEnding::LF)?,
            Self::SshKeygen(file) => sign_with_ssh_keygen(file, &item.bytes)?,
        });
        Ok(())
    }
}

fn plain_key(text: &str) -> Option<Signer> {
    let key = PrivateKey::from_openssh(text.trim_start_matches('\u{feff}').trim()).ok()?;
    let on_device = key.algorithm().as_str().starts_with("sk-");
    (!key.is_encrypted() && !on_device).then(|| Signer::InMemory(Box::new(key)))
}

fn sign_with_ssh_keygen(key: &Path, bytes: &[u8]) -> Result<String> {
    // From a file, so that the terminal stays free for a passphrase.
    let folder = tempfile::tempdir()?;
    let message = folder.path().join("evidence");
    std::fs::write(&message, bytes)?;
    let status = Command::new("ssh-keygen")
        .args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"])
        .args([key, &message])
        .stdout(Stdio::null())
        .status()
        .context("cannot run ssh-keygen, which this kind of key needs: install OpenSSH")?;
    ensure!(
        status.success(),
        "cannot sign with {}: name a private key, or a public one that is in ssh-agent",
        key.display()
    );
    Ok(std::fs::read_to_string(message.with_extension("sig"))?)
}
