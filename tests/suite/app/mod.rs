//! `countersign serve` against the double.

mod credentials;
mod door;
mod postponed;
mod register;
mod work;

use countersign_kit::github::{Check, GitHub, Hosted, PullRequest};
use countersign_kit::{Deployment, Server, WorkTree, bad_day};

use crate::sandbox;

const MERGING: &str = "[checks]\nrequired = [\"test\"]\n[merge]\nauto = true\n";

/// One repository with the App installed, and a harness.
struct Scene {
    site: Deployment,
    work: WorkTree,
    repo: Hosted,
}

impl Scene {
    fn on(github: GitHub, policy: &str) -> Self {
        let sandbox = sandbox();
        let (site, work) = (Deployment::new(&sandbox, github), sandbox.repo("work"));
        work.add_harness(&["FEAT-1", "FEAT-2"]);
        work.commit("Add the policy", &[("countersign.toml", policy)]);
        let repo = site.host("acme/widgets", &work);
        Self { site, work, repo }
    }

    fn new(policy: &str) -> Self {
        Self::on(GitHub::start(), policy)
    }

    /// A server that has nothing left to do, with the double's record of requests emptied.
    fn serve(&self, options: &[&str]) -> Server {
        let server = self.site.serve(options);
        self.site.deliver(&[&server]);
        self.site.github.take_exchanges();
        server
    }

    fn open_reviewed(&self, id: &str) -> PullRequest {
        self.repo.push_reviewed(&self.work, id, |record| record);
        self.repo.open_pull(&format!("agent/{id}"))
    }
}

fn our_check(pull: &PullRequest) -> Option<Check> {
    let runs = pull.repo.check_runs(&pull.head());
    runs.into_iter().rfind(|run| run.name == "countersign")
}

fn conclusion(pull: &PullRequest) -> String {
    our_check(pull)
        .and_then(|run| run.conclusion)
        .unwrap_or_default()
}

#[test]
fn a_bad_day_ends_well_with_one_replica_and_with_two() {
    std::thread::scope(|scope| {
        for seed in 0..2 {
            scope.spawn(move || assert!(bad_day::run(&sandbox(), seed).faults > 0));
        }
    });
}
