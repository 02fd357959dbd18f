//! One delivery: its size, then its signature, and only then its meaning.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::State;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use octocrab::models::webhook_events::verification::verify_signature;
use secrecy::ExposeSecret;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::metrics::{METRICS, count};
use super::{Heard, Service, loggable};

const LARGEST_BODY: usize = 25 << 20;
/// Nearly every delivery is smaller, and so is never turned away for want of room.
const SMALL_BODY: usize = 128 << 10;
/// GitHub Enterprise Server waits this long for an answer, and github.com less.
const LONGEST_UPLOAD: Duration = Duration::from_secs(30);

/// The bytes that large bodies may hold between them, since anybody can start to send one.
static ROOM: Semaphore = Semaphore::const_new(32 << 20);

#[derive(Debug, Clone, Copy)]
enum Answer {
    Queued,
    Ignored,
    Unsigned,
    Malformed,
    TooLarge,
    Incomplete,
    NoRoom,
}

impl Answer {
    /// The status, the label in `/metrics`, and the words that the forge's delivery log shows.
    fn parts(self) -> (StatusCode, &'static str, &'static str) {
        match self {
            Self::Queued => (StatusCode::ACCEPTED, "queued", "queued\n"),
            Self::Ignored => (StatusCode::OK, "ignored", "nothing to do\n"),
            Self::Unsigned => (
                StatusCode::UNAUTHORIZED,
                "unsigned",
                "X-Hub-Signature-256 is missing or wrong: the webhook's secret must equal COUNTERSIGN_WEBHOOK_SECRET\n",
            ),
            Self::Malformed => (
                StatusCode::BAD_REQUEST,
                "malformed",
                "this is not a webhook's payload: its content type must be application/json\n",
            ),
            Self::TooLarge => (
                StatusCode::PAYLOAD_TOO_LARGE,
                "too_large",
                "the limit is 25 MiB\n",
            ),
            Self::Incomplete => (
                StatusCode::REQUEST_TIMEOUT,
                "incomplete",
                "the body did not arrive whole\n",
            ),
            Self::NoRoom => (
                StatusCode::SERVICE_UNAVAILABLE,
                "no_room",
                "too many large deliveries at once\n",
            ),
        }
    }
}

pub async fn receive(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    body: Body,
) -> (StatusCode, &'static str) {
    let answer = match tokio::time::timeout(LONGEST_UPLOAD, read(body)).await {
        // On a busy machine, handing a body to another thread takes longer than checking it.
        Ok(Ok((body, _))) if body.len() <= SMALL_BODY => accept(&service, &headers, &body),
        Ok(Ok((body, room))) => {
            let judge = move || {
                let _room = room;
                accept(&service, &headers, &body)
            };
            // Hashing a large body would hold up every other connection.
            tokio::task::spawn_blocking(judge)
                .await
                .unwrap_or(Answer::Malformed)
        }
        Ok(Err(refusal)) => refusal,
        Err(_) => Answer::Incomplete,
    };
    let (status, outcome, words) = answer.parts();
    count(&METRICS.deliveries, "outcome", outcome);
    if !status.is_success() {
        tracing::warn!(outcome, "refused a delivery");
    }
    (status, words)
}

async fn read(mut body: Body) -> Result<(Vec<u8>, Vec<SemaphorePermit<'static>>), Answer> {
    if body.size_hint().lower() > LARGEST_BODY as u64 {
        return Err(Answer::TooLarge);
    }
    let (mut bytes, mut room) = (Vec::new(), Vec::new());
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Answer::Incomplete)?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        if bytes.len() > LARGEST_BODY {
            return Err(Answer::TooLarge);
        }
        while bytes.len() > (room.len() + 1) * SMALL_BODY {
            let more = ROOM.try_acquire_many(SMALL_BODY as u32);
            room.push(more.map_err(|_| Answer::NoRoom)?);
        }
    }
    Ok((bytes, room))
}

fn accept(service: &Service, headers: &HeaderMap, body: &[u8]) -> Answer {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let signature = header("x-hub-signature-256").unwrap_or_default();
    if verify_signature(signature, service.secret.expose_secret(), body).is_err() {
        return Answer::Unsigned;
    }
    let (event, delivery) = (header("x-github-event"), header("x-github-delivery"));
    match service.platform.hear(headers, body) {
        Ok(Heard::Nothing) => Answer::Ignored,
        Ok(heard) => {
            tracing::info!(event, delivery, "queued a delivery");
            service.board.post(heard);
            Answer::Queued
        }
        Err(error) => {
            tracing::warn!(
                event,
                delivery,
                error = loggable(&error),
                "cannot read a delivery"
            );
            Answer::Malformed
        }
    }
}
