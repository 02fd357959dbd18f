//! The App, set up against the double.

use std::process::Command;

use crate::github::{App, Delivery, GitHub, Hosted};
use crate::{RecordBuilder, Sandbox, Server, WorkTree, eventually};

pub struct Deployment {
    pub github: GitHub,
    pub app: App,
    /// The folder that `serve` runs in, with its key, `app.pem`.
    pub home: WorkTree,
}

impl Deployment {
    pub fn new(sandbox: &Sandbox, github: GitHub) -> Self {
        let (app, home) = (github.app(), sandbox.dir("the app"));
        home.write("app.pem", app.private_key());
        Self { github, app, home }
    }

    /// Hosts `work` and installs the App on it.
    pub fn host(&self, name: &str, work: &WorkTree) -> Hosted {
        let repo = self.github.host(name, work);
        self.app.install(&repo);
        repo
    }

    pub fn command(&self, options: &[&str]) -> Command {
        let mut command =
            self.home
                .countersign_command(&["serve", "--api-url", &self.github.api_url()]);
        command
            .args(options)
            .env("COUNTERSIGN_APP_ID", App::ID.to_string())
            .env("COUNTERSIGN_PRIVATE_KEY_FILE", "app.pem")
            .env("COUNTERSIGN_WEBHOOK_SECRET", App::WEBHOOK_SECRET);
        command
    }

    #[track_caller]
    pub fn serve(&self, options: &[&str]) -> Server {
        Server::start(&mut self.command(options))
    }

    #[track_caller]
    pub fn send(&self, server: &Server, delivery: &Delivery) {
        let status = delivery.send(&server.webhook(), App::WEBHOOK_SECRET);
        assert!(
            matches!(status, Some(200 | 202)),
            "{status:?}: {}",
            server.log()
        );
    }

    /// Sends each server every delivery, and those that their work causes, until nothing happens.
    #[track_caller]
    pub fn deliver(&self, servers: &[&Server]) {
        let quiet = eventually(|| {
            let idle = servers.iter().all(|server| server.is_idle());
            let deliveries = self.app.take_deliveries();
            for delivery in &deliveries {
                servers
                    .iter()
                    .for_each(|server| self.send(server, delivery));
            }
            idle && deliveries.is_empty()
        });
        assert!(quiet, "{}", servers[0].log());
    }
}

impl Hosted {
    /// Pushes a branch with one new file, and a record of it as `edit` leaves it.
    pub fn push_reviewed(
        &self,
        work: &WorkTree,
        id: &str,
        edit: impl FnOnce(RecordBuilder) -> RecordBuilder,
    ) {
        let branch = format!("agent/{id}");
        work.commit_on(&branch, &[(&format!("{id}.txt"), "one\ntwo\n")]);
        edit(work.record(&branch, "claude")).attach(&branch);
        let evidence = format!("refs/countersign/open/*{id}:refs/countersign/open/*{id}");
        self.push(work, &[&branch, &evidence]);
    }
}
