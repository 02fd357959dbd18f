//! What has gone wrong for the users of similar tools.
//!
//! Three more are tested beside their subjects: approvals across a rebase in `gate::quorum`, a
//! change of base in `scenarios`, and a base that is not called `main` in `hooks::merging`.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use countersign_kit::github::{
    ACTIONS_BOT, ADMIN, APP_BOT, Access, Check, Fault, Phase, Protection,
};
use countersign_kit::scenarios::{AUTO_MERGE, OnGitHub, Story, branch};
use countersign_kit::{Run, finding};

const NOTHING: [&str; 0] = [];
const TESTED: &str = "[checks]\nrequired = [\"test\"]\n\n[merge]\nauto = true\n";

fn story(policy: &str) -> Story<OnGitHub> {
    Story::new(&crate::sandbox(), policy)
}

fn report(story: &Story<OnGitHub>, number: u64, check: Check) {
    story.host.repo.add_check(&story.head(number), check);
}

fn refuse_to_merge(story: &Story<OnGitHub>, number: u64, status: u16) {
    let merge = format!("PUT /pulls/{number}/merge");
    story.host.github.intercept(move |request, phase| {
        (phase == Phase::Before && request.matches(&merge)).then_some(Fault::Status(status))
    });
}

#[test]
fn a_merge_that_was_refused_or_only_queued_is_no_merge() {
    for refusal in [Some(403), Some(405), None] {
        let mut story = story(AUTO_MERGE);
        let number = story.reviewed("F-1");
        story.host.token = story.host.repo.user("lander", Access::Write);
        match refusal {
            Some(status) => refuse_to_merge(&story, number, status),
            None => {
                let queue = Protection {
                    merge_queue: true,
                    bypass: vec!["lander".into()],
                    ..Protection::default()
                };
                story.host.repo.protect("main", queue);
            }
        }
        let kept = || {
            [
                story.refs("refs/heads/main"),
                story.refs("refs/heads/agent/*"),
                story.refs("refs/countersign/*"),
            ]
        };
        let before = kept();
        for synced in [story.sync(), story.sync()] {
            assert!(!synced.did().contains(&"merged"), "{synced:?}");
            assert!(
                !synced.0["events"].to_string().contains("landed"),
                "{synced:?}"
            );
        }
        let writes = story.host.github.take_writes();
        let asked = writes.iter().any(|write| write.contains("/merge"));
        assert_eq!(
            (asked, story.host.repo.queue().is_empty()),
            (refusal.is_some(), refusal.is_some())
        );
        assert_eq!(kept(), before);
    }
}

#[test]
fn a_run_killed_after_the_merge_leaves_the_harness_to_the_next_which_updates_it_once() {
    let story = story(AUTO_MERGE);
    let number = story.reviewed("F-1");
    let child = Arc::new(Mutex::new(None::<std::process::Child>));
    let (doomed, (killed, was_killed)) = (child.clone(), std::sync::mpsc::channel());
    story.host.github.once(Phase::After, "PUT /merge", move || {
        let mut child = doomed.lock().unwrap().take().unwrap();
        child.kill().unwrap();
        killed.send(child.wait().unwrap()).unwrap();
    });
    let mut sync = story.command(&["sync"]);
    sync.stdout(Stdio::null())
        .env("TMPDIR", story.work.sandbox.dir("tmp").root);
    child
        .lock()
        .unwrap()
        .get_or_insert_with(|| sync.spawn().unwrap());
    let ending = was_killed.recv_timeout(std::time::Duration::from_secs(120));
    assert!(!ending.unwrap().success() && story.pull(number).merged);
    assert_eq!(story.completed(), NOTHING);

    assert_eq!(story.sync().0["events"][0]["event"], "landed");
    story.sync().did_nothing();
    assert_eq!(story.completed(), ["F-1"]);
}

/// The new head has the same content, so the record stays fresh and only the checks hold it.
#[test]
fn a_head_that_moves_at_the_last_moment_needs_checks_of_its_own() {
    let story = story(TESTED);
    let number = story.reviewed("F-1");
    report(&story, number, Check::passed("test"));
    let repo = story.host.repo.clone();
    story
        .host
        .github
        .once(Phase::Before, "PUT /merge", move || {
            repo.commit(&branch("F-1"), &[]);
        });
    story.sync();
    assert_eq!(story.sync().verdict(number), "wait CHECK_MISSING");
    assert!(story.pull(number).open);
    report(&story, number, Check::passed("test"));
    story.sync();
    assert_eq!(story.completed(), ["F-1"]);
}

#[test]
fn a_failing_job_blocks_whether_its_namesake_ends_before_it_or_after() {
    let story = story(TESTED);
    let (failed, passed) = (
        Check::failed("test"),
        Check::passed("test").in_workflow("Nightly"),
    );
    let numbers = [("F-1", [&failed, &passed]), ("F-2", [&passed, &failed])].map(|(id, jobs)| {
        let number = story.reviewed(id);
        for job in jobs {
            story.host.github.advance(5);
            report(&story, number, job.clone());
        }
        number
    });
    let synced = story.sync();
    assert_eq!(
        numbers.map(|number| synced.verdict(number)),
        ["block CHECK_FAILED"; 2]
    );
}

#[test]
fn a_skipped_required_job_blocks_beside_a_failure_and_alone_follows_the_policy() {
    for (setting, alone, words) in [
        ("", "wait CHECK_SKIPPED", "is required, and was skipped"),
        (
            "skipped = \"pass\"",
            "pass",
            "was skipped, which the policy allows",
        ),
    ] {
        let story = story(&format!("[checks]\nrequired = [\"test\"]\n{setting}\n"));
        let (beside_a_failure, by_itself) = (story.reviewed("F-1"), story.reviewed("F-2"));
        report(&story, beside_a_failure, Check::failed("build"));
        for number in [beside_a_failure, by_itself] {
            report(&story, number, Check::concluded("test", "skipped"));
        }
        let synced = story.sync();
        assert!(
            synced
                .verdict(beside_a_failure)
                .starts_with("block CHECK_FAILED")
        );
        assert_eq!(synced.verdict(by_itself), alone);
        assert!(story.comment(by_itself).contains(words));
    }
}

#[test]
fn a_check_that_never_ends_holds_up_no_other_pull_request() {
    let story = story(TESTED);
    let (stuck, ready) = (story.reviewed("F-1"), story.reviewed("F-2"));
    report(&story, stuck, Check::running("test"));
    report(&story, ready, Check::passed("test"));
    assert_eq!(story.sync().verdict(stuck), "wait CHECK_RUNNING");
    assert_eq!(story.completed(), ["F-2"]);
}

/// Branches are brought up to date one at a time, and here the stuck one was the first.
#[test]
fn a_check_that_never_ends_loses_its_branch_the_turn() {
    let story = story(TESTED);
    let (stuck, behind) = (story.reviewed("F-1"), story.reviewed("F-2"));
    report(&story, behind, Check::passed("test"));
    story.work.commit("Move on", &[("other.py", "x = 1\n")]);
    story.host.repo.push(&story.work, &["main"]);
    story.work.on_branch(&branch("F-1"), || {
        let mut merge = story.work.command("git");
        merge
            .args(["merge", "main"])
            .env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
        Run::of(&mut merge).exits(0);
    });
    story.update("F-1", stuck);
    report(&story, stuck, Check::running("test"));
    story.sync();
    report(&story, behind, Check::passed("test"));
    story.sync();
    assert_eq!(story.completed(), ["F-2"]);
}

#[test]
fn any_kind_of_token_finds_its_one_comment_among_a_hundred_and_fifty() {
    for login in [ACTIONS_BOT, APP_BOT, "lander"] {
        let mut story = story("");
        let host = &mut story.host;
        match login {
            ACTIONS_BOT => {}
            APP_BOT => host.token = host.github.app().token(&host.repo),
            person => host.token = host.repo.user(person, Access::Write),
        }
        let pull = story.host.repo.pull(story.reviewed("F-1"));
        let chat = |count| (0..count).for_each(|_| _ = pull.comment(ADMIN, "Any news?"));
        chat(120);
        story.sync();
        let first = pull.comments_by(login).remove(0);
        pull.comment(ADMIN, &first.body);
        chat(130);
        report(&story, pull.number, Check::failed("test"));
        story.sync();
        story.sync().did_nothing();
        let own = pull.comments_by(login);
        assert_eq!((own.len(), own[0].id), (1, first.id), "{login}");
        assert!(own[0].body.contains("`test` failed"), "{}", own[0].body);
        assert_eq!(pull.comments().len(), 252);
    }
}

#[test]
fn two_thousand_multi_byte_findings_fit_with_the_worst_first_and_the_rest_counted() {
    let story = story("");
    let mut record = story.edit("F-1", &"total = 1\n".repeat(60_000));
    for index in 0..1999 {
        let (place, words) = (
            format!("F-1.py:{}", 1 + 30 * index),
            "缓存未失效🙂".repeat(8),
        );
        record = record.with_finding(finding(&place, "low", &format!("{words} {index}")));
    }
    record
        .with_confirmed("F-1.py:60000", "critical", "密钥被写入日志。")
        .attach(&branch("F-1"));
    let number = story.open("F-1");
    story.sync();
    let comment = story.comment(number);
    assert!(comment.len() <= 65_536, "{} bytes", comment.len());
    assert!(comment.find("密钥").unwrap() < comment.find("缓存").unwrap());
    let left_out = 1999 - comment.matches("**low**").count();
    let note = format!("**{},{:03} more", left_out / 1000, left_out % 1000);
    assert!(comment.contains(&note), "no {note:?} in:\n{comment}");
}

/// GitHub's lists of files end at 300 and at 3,000.
#[test]
fn a_guarded_path_is_seen_behind_three_thousand_others() {
    let story = story("[gate]\nignore = [\"data\"]\nguarded = [\"zz\"]\n");
    let numbers = [("F-1", 300), ("F-2", 3000)].map(|(id, count)| {
        story.work.on_branch(&branch(id), || {
            (0..count).for_each(|index| story.work.write(&format!("data/{index}"), ""));
            story.work.git(&["add", "data"]);
            story
                .work
                .commit("Add the data", &[("zz/deploy.sh", "true\n")]);
        });
        story.open(id)
    });
    let synced = story.sync();
    for number in numbers {
        assert!(
            synced.verdict(number).contains("GUARDED_CHANGE"),
            "{synced:?}"
        );
        assert!(story.comment(number).contains("zz/deploy.sh"));
    }
}

#[test]
fn a_refusal_for_lack_of_permission_is_explained_once_and_the_others_go_on() {
    let story = story(AUTO_MERGE);
    let (refused, other) = (story.reviewed("F-1"), story.reviewed("F-2"));
    refuse_to_merge(&story, refused, 403);
    let events =
        [story.sync(), story.sync(), story.sync()].map(|synced| synced.0["events"].to_string());
    assert_eq!(
        events.concat().matches("\"escalated\"").count(),
        1,
        "{events:?}"
    );
    let attempts = story.host.github.take_writes().into_iter();
    let route = format!("/pulls/{refused}/merge");
    assert_eq!(attempts.filter(|write| write.contains(&route)).count(), 1);
    assert!(
        story.comment(refused).contains("Not merged"),
        "{}",
        story.comment(refused)
    );
    assert!(story.pull(other).merged);
}
