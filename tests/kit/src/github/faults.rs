//! What a test can make go wrong.

use std::time::Duration;

use super::http::{Refusal, Reply, Request};
use super::state::World;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// A fault here means that the request has no effect.
    Before,
    /// The request has taken effect; a fault here replaces only its reply.
    After,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Any error status, such as 502.
    Status(u16),
    /// A secondary limit. GitHub answers with either 403 or 429.
    RateLimit {
        status: u16,
        retry_after: u64,
    },
    /// The hour's budget is spent. GraphQL says so with status 200.
    BudgetSpent {
        resets_in: i64,
    },
    /// 401. An installation token stays dead.
    ExpiredToken,
    /// Silence for this long, then the connection is dropped.
    Hang(Duration),
    Drop,
}

pub(super) type Interceptor = dyn Fn(&Request, Phase) -> Option<Fault> + Send + Sync;

pub(super) enum Answer {
    Reply(Reply),
    DropAfter(Duration),
}

impl Fault {
    pub(super) fn answer(self, world: &mut World, request: &Request) -> Answer {
        Answer::Reply(match self {
            Self::Hang(silence) => return Answer::DropAfter(silence),
            Self::Drop => return Answer::DropAfter(Duration::ZERO),
            Self::Status(status) => Refusal::new(status, "Server Error").into(),
            Self::RateLimit {
                status,
                retry_after,
            } => {
                let message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
                Reply::from(Refusal::new(status, message)).with("retry-after", retry_after)
            }
            Self::BudgetSpent { resets_in } => {
                budget_spent(request).with("x-ratelimit-remaining", 0).with(
                    "x-ratelimit-reset",
                    world.site.now().as_second() + resets_in,
                )
            }
            Self::ExpiredToken => {
                world.expire_token_of(request);
                Refusal::new(401, "Bad credentials").into()
            }
        })
    }
}

pub(super) fn budget_spent(request: &Request) -> Reply {
    let message = "API rate limit exceeded";
    if request.graphql().is_none() {
        return Refusal::new(403, message).into();
    }
    let errors = serde_json::json!({"errors": [{"type": "RATE_LIMITED", "message": message}]});
    Reply::json(200, errors)
}
