//! Policy, freshness, quorum and the verdict. Pure.

mod change;
mod evidence;
mod facts;
mod judgement;
pub mod policy;
mod verdict;

pub use change::{Change, Edit, FileDigest};
pub use evidence::{Item, ItemKind, Origin};
pub use facts::{CheckState, Comment, ForgeCheck, ForgeFacts, HarnessFacts};
pub use judgement::{BallotView, ChangeSummary, Judgement, QuorumView, Vote, WaiverView};
pub use policy::Policy;
pub use verdict::{Actor, Code, Decision, Reason, Verdict};
