//! What deliveries and sweeps lead to.

use std::sync::{Arc, Barrier, mpsc};

use countersign_kit::eventually;
use countersign_kit::github::{ADMIN, APP_BOT, Access, Check, Delivery, Fault, Phase, Protection};
use serde_json::json;

use super::{MERGING, Scene, conclusion, our_check};

#[test]
fn a_push_becomes_a_pull_request_that_is_blocked_waived_and_landed() {
    let scene = Scene::new(MERGING);
    let (Scene { site, work, repo }, server) = (&scene, scene.serve(&[]));
    repo.commit("docs/typo", &[("README.md", "Mended.\n")]);
    repo.push_reviewed(work, "FEAT-1", |record| {
        record.with_confirmed("FEAT-1.txt:2", "high", "Off by one.")
    });
    site.deliver(&[&server]);
    let pull = repo.pull(1);
    assert_eq!(
        (repo.pulls().len(), &*pull.state().branch),
        (1, "agent/FEAT-1")
    );
    let check = our_check(&pull).unwrap();
    assert_eq!(
        (&*conclusion(&pull), &check.actions[0]["label"]),
        ("failure", &json!("Re-run"))
    );
    let annotation = &check.annotations[0];
    assert_eq!(
        (&annotation["path"], &annotation["start_line"]),
        (&json!("FEAT-1.txt"), &json!(2))
    );

    let review = &pull.comments()[0].body;
    let waiver = review[review.find("/countersign waive").unwrap()..].split_whitespace();
    let waiver = format!(
        "{} it is meant",
        waiver.take(3).collect::<Vec<_>>().join(" ")
    );
    repo.add_check(&pull.head(), Check::passed("test"));
    repo.user("rita", Access::Read);
    pull.comment("rita", &waiver);
    site.deliver(&[&server]);
    assert_eq!(conclusion(&pull), "failure");

    pull.comment(ADMIN, &waiver);
    site.deliver(&[&server]);
    assert_eq!(
        (pull.state().merged_by(), pull.comments_by(APP_BOT).len()),
        (Some(APP_BOT), 1)
    );
    let events = repo.file("main", ".EnjoyHarness/EVENT_LOG.md");
    assert_eq!(
        (
            events.matches("FEATURE_COMPLETE").count(),
            server.metric("merges_total")
        ),
        (1, 1)
    );
}

#[test]
fn an_event_costs_at_most_five_requests_and_its_repeats_write_nothing() {
    let scene = Scene::new("");
    let (site, server) = (&scene.site, scene.serve(&[]));
    scene.open_reviewed("FEAT-1");
    let opened = site.app.take_deliveries().pop().unwrap();
    site.send(&server, &opened);
    server.settle();
    site.deliver(&[&server]);
    let requests = site.github.take_requests();
    assert!((3..=5).contains(&requests.len()), "{requests:#?}");

    (0..50).for_each(|_| site.send(&server, &opened));
    server.settle();
    let requests = site.github.take_requests();
    assert!(
        requests.len() < 10 && requests.iter().all(|line| line.contains("graphql One")),
        "{requests:#?}"
    );
}

#[test]
fn the_button_sees_evidence_that_no_webhook_announced() {
    let scene = Scene::new("");
    let Scene { site, work, repo } = &scene;
    work.commit_on("agent/FEAT-1", &[("a.txt", "a\n")]);
    repo.push(work, &["agent/FEAT-1"]);
    let (server, pull) = (scene.serve(&["--watch-every", "3600"]), repo.pull(1));
    work.record("agent/FEAT-1", "claude").attach("agent/FEAT-1");
    repo.push(work, &["refs/countersign/open/*"]);
    site.deliver(&[&server]);
    assert_eq!(conclusion(&pull), "action_required");
    site.app
        .press(repo, &our_check(&pull).unwrap(), Some("rerun"));
    site.deliver(&[&server]);
    assert_eq!(conclusion(&pull), "success");
}

#[test]
fn pushed_ballots_land_a_change_with_no_webhook_and_no_sweep() {
    const MEMBERS: [&str; 3] = ["claude", "gpt", "qwen"];
    let keys = crate::sandbox();
    let member = |name| {
        format!(
            "[reviewers.{name}]\nprovider = {name:?}\nkey = {:?}\n",
            keys.key(name).public
        )
    };
    let roster = MEMBERS.map(member).concat();
    let quorum = format!("[quorum]\nmode = \"2-of-3\"\nroster = {MEMBERS:?}\nalways = true\n");
    let scene = Scene::new(&format!("{MERGING}{quorum}{roster}"));
    let Scene { site, work, repo } = &scene;
    work.commit_on("agent/FEAT-1", &[("a.txt", "a\n")]);
    repo.push(work, &["agent/FEAT-1"]);
    repo.add_check("agent/FEAT-1", Check::passed("test"));
    let (_server, pull) = (scene.serve(&["--watch-every", "1"]), repo.pull(1));
    let approve = |name: &str| {
        let (record, key) = (
            work.record("agent/FEAT-1", name).save(),
            keys.key(name).path,
        );
        work.countersign(&[
            "attach",
            &record,
            "--branch",
            "agent/FEAT-1",
            "--sign",
            &key,
        ])
        .exits(0);
        let vote = [
            "vote",
            "agent/FEAT-1",
            "--approve",
            "--reason",
            "Sound",
            "--push",
            "--sign",
            &key,
        ];
        work.countersign(&vote).exits(0);
    };
    let advice = &pull.comments()[0].body;
    assert!(
        advice.contains("`countersign record agent/FEAT-1 --push`")
            && advice.contains("--sign KEY --push`"),
        "{advice}"
    );
    approve("claude");
    assert!(eventually(|| pull.comments()[0].body.contains("Sound")));
    assert!(!pull.is_merged());
    approve("gpt");
    assert!(
        eventually(|| pull.is_merged()),
        "{:#?}",
        site.github.take_requests()
    );
}

#[test]
fn sweeps_heal_what_was_missed_before_the_start_and_after_it() {
    let scene = Scene::new("");
    let early = scene.open_reviewed("FEAT-1");
    let server = scene.site.serve(&["--sweep-every", "1"]);
    server.settle();
    assert_eq!(conclusion(&early), "success");
    scene
        .repo
        .commit("agent/FEAT-1", &[("FEAT-1.txt", "unreviewed\n")]);
    assert!(eventually(|| conclusion(&early) == "action_required"));
}

#[test]
fn a_status_on_a_forks_head_and_a_new_installation_are_noticed() {
    let scene = Scene::new("[checks]\nrequired = [\"ci\"]\n");
    let Scene { site, work, repo } = &scene;
    let fork = repo.fork("sam");
    fork.commit("agent/x", &[("x.txt", "x\n")]);
    let (pull, server) = (fork.open_pull("agent/x"), scene.serve(&[]));
    repo.set_status(&pull.head(), "ci", "failure");
    site.deliver(&[&server]);
    assert_eq!(conclusion(&pull), "failure");

    let other = site.host("beta/gadgets", &work.sandbox.repo("other"));
    other.commit("agent/y", &[("y.txt", "y\n")]);
    site.app.take_deliveries();
    site.send(
        &server,
        &Delivery::new("installation", json!({"action": "created"})),
    );
    assert!(eventually(|| other.pulls().len() == 1));
}

#[test]
fn the_merge_queue_gets_a_verdict_on_its_own_commit() {
    let scene = Scene::new(MERGING);
    let Scene { site, repo, .. } = &scene;
    let rules = Protection {
        merge_queue: true,
        bypass: vec![APP_BOT.into()],
        ..Protection::requiring(&["countersign"])
    };
    repo.protect("main", rules);
    let pull = scene.open_reviewed("FEAT-1");
    repo.add_check(&pull.head(), Check::passed("test"));
    let server = scene.serve(&[]);
    assert_eq!((repo.queue().len(), pull.is_merged()), (1, false));
    repo.run_queue();
    site.deliver(&[&server]);
    assert!(
        repo.file("main", ".EnjoyHarness/EVENT_LOG.md")
            .contains("FEATURE_COMPLETE")
    );
}

#[test]
fn two_replicas_in_step_leave_one_comment_one_merge_and_one_event() {
    let scene = Scene::new(MERGING);
    let Scene { site, repo, .. } = &scene;
    let (one, two) = (
        scene.serve(&["--cache-dir", "one"]),
        scene.serve(&["--cache-dir", "two"]),
    );
    for pattern in ["POST /comments", "PUT /merge"] {
        let (both, arrivals) = (
            Arc::new(Barrier::new(2)),
            std::sync::atomic::AtomicUsize::new(0),
        );
        site.github.intercept(move |request, phase| {
            let counts = phase == Phase::Before && request.matches(pattern);
            if counts && arrivals.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 2 {
                both.wait();
            }
            None
        });
    }
    let pull = scene.open_reviewed("FEAT-1");
    site.deliver(&[&one, &two]);
    repo.add_check(&pull.head(), Check::passed("test"));
    site.deliver(&[&one, &two]);
    let writes = site.github.take_writes();
    let count = |words: &str| writes.iter().filter(|line| line.contains(words)).count();
    assert_eq!(
        (
            count("/comments -> 201"),
            count("/merge ->"),
            count("/merge -> 200")
        ),
        (2, 2, 1),
        "{writes:#?}"
    );
    assert_eq!((pull.comments().len(), &*conclusion(&pull)), (1, "success"));
    assert_eq!(
        repo.file("main", ".EnjoyHarness/EVENT_LOG.md")
            .matches("FEATURE_COMPLETE")
            .count(),
        1
    );
}

#[test]
fn a_second_comment_that_came_after_the_end_is_deleted() {
    let scene = Scene::new("");
    let pull = scene.open_reviewed("FEAT-1");
    let server = scene.serve(&[]);
    pull.close();
    let first = pull.comments().remove(0);
    let left = || Vec::from_iter(pull.comments().iter().map(|comment| comment.id));
    pull.comment(APP_BOT, &first.body);
    scene.site.deliver(&[&server]);
    assert_eq!(left(), [first.id]);

    pull.comment(APP_BOT, &first.body);
    scene.site.app.take_deliveries();
    scene.serve(&[]);
    assert_eq!(left(), [first.id]);
}

#[test]
fn a_stuck_repository_or_a_spent_account_holds_up_no_other() {
    let scene = Scene::new("");
    let Scene { site, work, repo } = &scene;
    let spent = site.host("beta/spent", &work.sandbox.repo("spent"));
    let free = site.host("gamma/free", &work.sandbox.repo("free"));
    let server = scene.serve(&["--workers", "2"]);
    let (release, released) = mpsc::channel::<()>();
    site.github
        .once(Phase::Before, "POST widgets/pulls", move || {
            released.recv().unwrap_or_default()
        });
    site.github.fail_once(
        Phase::Before,
        "POST spent/pulls",
        Fault::RateLimit {
            status: 403,
            retry_after: 80,
        },
    );
    let push = |repo: &countersign_kit::github::Hosted| {
        repo.commit("agent/x", &[("x.txt", "x\n")]);
        site.app
            .take_deliveries()
            .iter()
            .for_each(|delivery| site.send(&server, delivery));
    };
    [repo, &spent].into_iter().for_each(push);
    server.await_log(r#""outcome":"limited""#);
    push(&free);
    assert!(eventually(|| !free.pulls().is_empty()));
    assert_eq!((repo.pulls().len(), spent.pulls().len()), (0, 0));
    let asked = site.github.take_requests();
    assert_eq!(
        asked
            .iter()
            .filter(|line| line.contains("spent/pulls"))
            .count(),
        1
    );
    drop(release);
}

#[test]
fn writes_stop_at_the_replicas_share_of_the_minute() {
    let scene = Scene::new("");
    for number in 0..4 {
        scene
            .repo
            .commit(&format!("agent/{number}"), &[("a.txt", "a\n")]);
    }
    let server = scene.site.serve(&["--replicas", "16"]);
    server.await_log(r#""outcome":"limited""#);
    assert_eq!(scene.site.github.take_writes().len(), 80 / 16);
}

#[test]
fn the_cache_keeps_to_its_size_and_can_be_lost() {
    let scene = Scene::new("");
    let copies = || {
        let folders = scene
            .site
            .home
            .path("cache/repositories")
            .read_dir()
            .unwrap();
        folders
            .filter(|folder| {
                folder
                    .as_ref()
                    .unwrap()
                    .path()
                    .join("countersign.git")
                    .exists()
            })
            .count()
    };
    let roomy = scene.serve(&["--cache-dir", "cache"]);
    assert!(copies() == 1 && roomy.metric("cache_bytes") > 0);
    std::fs::remove_dir_all(scene.site.home.path("cache")).unwrap();
    let pull = scene.open_reviewed("FEAT-1");
    scene.site.deliver(&[&roomy]);
    assert_eq!((&*conclusion(&pull), roomy.stop()), ("success", Some(0)));
    let tight = scene.serve(&["--cache-dir", "cache", "--cache-size", "0"]);
    assert_eq!((copies(), tight.metric("cache_bytes")), (0, 0));
}
