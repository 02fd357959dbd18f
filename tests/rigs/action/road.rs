//! From a subagent's branch to the harness commit.

use countersign_kit::github::{ACTIONS_BOT, Access, Check, Protection};
use countersign_kit::{GOOD_RESULT, Run, manual};
use serde_json::json;

use super::{Project, offline};

const BRANCH: &str = "agent/FEAT-1";
const POLICY: &str = "[reviewers.alice]\nrequired = true\n[merge]\nauto = true\n";

#[test]
fn a_branch_is_proposed_blocked_mended_merged_and_completed() {
    offline(|| {
        let project = Project::new(POLICY);
        let Project {
            github, repo, work, ..
        } = &project;
        project.release();
        let steps = manual::blocks(include_str!("../../../docs/action.md"), "yaml");
        let on_landing = steps.iter().find(|it| it.contains("outputs.events"));
        project.extend_workflow(on_landing.unwrap());
        let rules = Protection {
            bypass: vec![ACTIONS_BOT.into()],
            ..Protection::requiring(&["countersign", "test"])
        };
        repo.protect("main", rules);
        let author = repo.env(&repo.user("paul", Access::Write));
        let propose = || {
            let mut command = work.countersign_command(&["propose", BRANCH]);
            Run::of(command.envs(author.clone())).exits(0);
        };
        let wake = || {
            let event =
                json!({"action": "completed", "workflow_run": {"head_sha": work.rev(BRANCH)}});
            project.act("workflow_run", &event).exits(0)
        };
        let status = || repo.status(BRANCH, "countersign").unwrap().state;

        work.commit_on(BRANCH, &[("total.py", "total = 1 / 0\n")]);
        work.write(".subharness/FEAT-1/RESULT.md", GOOD_RESULT);
        work.record(BRANCH, "alice")
            .with_confirmed("total.py:1", "high", "It divides by zero.")
            .attach(BRANCH);
        propose();
        wake().says("::error file=total.py,line=1");
        let pull = repo.pull(1);
        let [blocking] = pull.comments().try_into().unwrap();
        assert!(blocking.body.contains("It divides by zero."));
        assert_eq!(status(), "failure");

        work.commit_on(BRANCH, &[("total.py", "total = 1\n")]);
        work.record(BRANCH, "alice").attach(BRANCH);
        propose();
        repo.add_check(BRANCH, Check::running("test"));
        wake();
        assert_eq!((status(), pull.is_merged()), ("pending".into(), false));

        repo.add_check(BRANCH, Check::passed("test"));
        wake().says("| FEAT-1 landed: Build FEAT-1");
        let [edited] = pull.comments().try_into().unwrap();
        assert_eq!((edited.id, status()), (blocking.id, "success".into()));
        assert!(edited.body.contains("1 fixed"), "{}", edited.body);
        assert_eq!(pull.state().merge_commit(), Some(&*repo.rev("main^")));
        assert_eq!(repo.rev("main^^2"), work.rev(BRANCH));
        let harness = |name| repo.file("main", &format!(".EnjoyHarness/{name}"));
        assert!(harness("feature_list.json").contains(r#""passes": true"#));
        assert!(harness("GLOBAL_STATE.md").contains("active_subagents: []"));
        assert_eq!(
            harness("EVENT_LOG.md").matches("FEATURE_COMPLETE").count(),
            1
        );

        github.take_exchanges();
        assert!(!wake().text().contains("FEAT-1 landed"));
        assert_eq!(github.take_writes(), [""; 0]);
    });
}
