//! The public keys that a policy names.

use schemars::JsonSchema;
use serde::Deserialize;
use ssh_key::PublicKey;
use ssh_key::public::KeyData;

/// An SSH public key, as in a `.pub` file.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Key(pub KeyData);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        match PublicKey::from_openssh(line.trim()) {
            Ok(key) => Ok(Self(key.into())),
            Err(error) => Err(format!(
                "not an SSH public key ({error}): paste the line from the .pub file"
            )),
        }
    }
}
