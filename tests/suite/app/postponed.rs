//! A run when the hour's new comments are used up, which takes the binary minutes to bring about.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use countersign::flow::sync::{self, Cache, Options};
use countersign::forge::{Address, Client, GitHub, Http, Kind, Pace, Postponed, Reporting};
use countersign_kit::github::App;
use http::Method;
use secrecy::SecretString;

use super::{Scene, conclusion, our_check};

const HOUR: Duration = Duration::from_secs(3600);

struct NoNewComments;

impl Pace for NoNewComments {
    fn before(&self, _: Kind, _: &Method, path: &str) -> Result<()> {
        ensure!(!path.ends_with("/comments"), Postponed(HOUR));
        Ok(())
    }

    fn limited(&self, _: Duration) {}
}

#[test]
fn the_check_does_not_wait_for_the_comment_and_is_not_written_twice() {
    let scene = Scene::new("");
    let Scene { site, work, repo } = &scene;
    repo.push_reviewed(work, "FEAT-1", |record| {
        record.with_confirmed("FEAT-1.txt:2", "high", "Off by one.")
    });
    let pull = repo.open_pull("agent/FEAT-1");
    let api = site.github.api_url().parse().unwrap();
    let token = Arc::new(SecretString::from(site.app.token(repo)));
    let forge = GitHub::new(
        Client::new(Http::new(&api, HOUR).unwrap(), token).paced(Arc::new(NoNewComments)),
        Address::new(&api, &repo.name).unwrap(),
        Reporting::CheckRun { app_id: App::ID },
    );
    let summary = sync::run(&forge, &Cache::temporary().unwrap(), &Options::default()).unwrap();
    assert_eq!(
        (summary.postponed, summary.has_errors()),
        (Some(HOUR), false)
    );
    assert_eq!((&*conclusion(&pull), pull.comments().len()), ("failure", 0));
    assert_eq!(our_check(&pull).unwrap().annotations.len(), 1);

    scene.serve(&[]);
    assert_eq!(
        (repo.check_runs(&pull.head()).len(), pull.comments().len()),
        (1, 1)
    );
}
