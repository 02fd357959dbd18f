//! Stories that must end alike on every forge. [`scenarios!`](crate::scenarios!) makes them tests
//! for one [`Host`]: the GitHub double in the suite, and a real Gitea in the rigs.

mod host;
pub mod merging;
mod on_github;
pub mod reviewing;
pub mod running;
mod story;

pub use host::{Host, Person, Rules, Seen};
pub use on_github::OnGitHub;
pub use story::{AUTO_MERGE, Story, Synced, branch, until};

/// Takes a [`Host`] type, and a function that makes a sandbox.
#[macro_export]
macro_rules! scenarios {
    ($host:ty, $sandbox:path) => {
        $crate::scenarios!($host, $sandbox, reviewing:
            a_proposal_gets_one_comment_and_one_status,
            a_finding_blocks_until_a_writer_waives_it,
            a_fork_borrows_no_evidence,
            a_retargeted_pull_request_is_judged_by_its_new_base,
            evidence_that_has_gone_is_missed,
            a_green_head_that_comes_back_is_judged_with_what_was_seen_since
        );
        $crate::scenarios!($host, $sandbox, merging:
            protection_holds_a_merge_and_the_harness_follows_in_a_pull_request,
            a_branch_is_tested_against_the_moved_base_before_it_merges,
            a_merge_waits_for_the_approval_that_protection_wants,
            a_merge_by_a_person_completes_the_feature_once
        );
        $crate::scenarios!($host, $sandbox, running:
            the_action_attaches_a_record_and_merges,
            webhooks_take_a_pushed_branch_to_its_merge,
            the_doctor_reads_protection_and_changes_nothing
        );
    };
    ($host:ty, $sandbox:path, $module:ident: $($name:ident),+) => {
        $(
            #[test]
            fn $name() {
                $crate::scenarios::$module::$name::<$host>(&$sandbox());
            }
        )+
    };
}
