//! Webhook deliveries. They wait in an outbox, so a test decides when, how often and in what order.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

#[derive(Debug, Clone)]
pub struct Delivery {
    /// A redelivery keeps it.
    pub id: String,
    pub event: String,
    pub payload: Value,
}

/// The value of `X-Hub-Signature-256`.
pub fn sign(secret: &str, body: &[u8]) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    mac.update(body);
    format!("sha256={}", hex::encode(mac.finalize().into_bytes()))
}

pub(super) fn uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    let parts = [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]);
    parts.join("-")
}

impl Delivery {
    pub fn new(event: &str, payload: Value) -> Self {
        Self {
            id: uuid(),
            event: event.to_owned(),
            payload,
        }
    }

    pub fn sealed(&self, secret: &str) -> Sealed<'_> {
        let body = self.payload.to_string();
        Sealed {
            delivery: self,
            signature: sign(secret, body.as_bytes()),
            body,
        }
    }

    pub fn send(&self, url: &str, secret: &str) -> Option<u16> {
        self.sealed(secret).send(url)
    }
}

/// A delivery that is signed and ready to go.
pub struct Sealed<'a> {
    delivery: &'a Delivery,
    body: String,
    signature: String,
}

impl Sealed<'_> {
    /// The status: none if nobody answered in GitHub's ten seconds.
    pub fn send(&self, url: &str) -> Option<u16> {
        let reply = (crate::http_agent().post(url))
            .header("content-type", "application/json")
            .header("user-agent", "GitHub-Hookshot/double")
            .header("x-github-event", &self.delivery.event)
            .header("x-github-delivery", &self.delivery.id)
            .header("x-hub-signature-256", &self.signature)
            .send(&self.body);
        reply.ok().map(|reply| reply.status().as_u16())
    }
}
