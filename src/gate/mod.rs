//! Policy, freshness, quorum and the verdict. Pure.

mod branch;
mod change;
mod checks;
mod comments;
mod coverage;
mod documents;
mod evidence;
mod facts;
mod findings;
mod guarded;
mod identity;
mod item;
mod judge;
mod judgement;
mod lineage;
mod memory;
pub mod policy;
mod quorum;
mod rounds;
mod sheet;
mod sift;
pub mod signature;
mod verdict;
mod waivers;

pub use branch::subagent_id;
pub use change::{Change, Edit, FileDigest};
pub use comments::{Speech, records_in_text, speech};
pub use documents::{Ballot, Waiver, kind_of};
pub use evidence::{Evidence, TooMuch};
pub use facts::{CheckState, Comment, Facts, ForgeCheck, ForgeFacts, HarnessFacts};
pub use item::{Item, ItemKind, MAX_FINDINGS, MAX_ITEM_BYTES, MAX_ITEMS, Origin, RESULT_FILE};
pub use judge::{judge, judge_records};
pub use judgement::{BallotView, ChangeSummary, Judgement, QuorumView, WaiverView};
pub use policy::Policy;
pub use quorum::{preview_ballot, reports_by, roster_digest};
pub use rounds::{History, history};
pub use verdict::{Actor, Code, Decision, Reason, Verdict, listed};

pub use crate::contract::tally::Vote;
