//! The files that steer the agents: feature list, state, event log and RESULT.md. Pure: bytes to
//! bytes, and an edit keeps every byte that it is not about.

mod complete;
mod event;
mod features;
mod json;
pub mod log;
mod reconcile;
mod refusal;
mod result;
mod state;
mod status;
mod tampering;
#[cfg(test)]
mod tests;
mod text;

pub use complete::{
    Completed, Completion, Files, PAST_GATE, PAST_GATE_CODE, Part, complete, warn_past_gate,
};
pub use event::{Event, EventKind};
pub use features::lists;
pub use reconcile::reconcile;
pub use refusal::{Refusal, RefusalCode};
pub use result::{ResultFault, check_result};
pub use state::active_subagents;
pub use status::{Status, read_status};
pub use tampering::tampering;
