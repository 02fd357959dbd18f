//! A repository on the double.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::PullRequest;
use crate::WorkTree;
use crate::github::server::Shared;
use crate::github::state::{Caller, Identity, Repository, permissions};
use crate::github::{
    ACTIONS_BOT, ADMIN, Access, Check, Protection, Pull, QueueEntry, Settings, Status,
};

/// What is done through this is done by [`ADMIN`], past any protection, and is not counted.
#[derive(Clone)]
pub struct Hosted {
    pub(super) shared: Arc<Shared>,
    /// `owner/name`
    pub name: String,
}

impl Hosted {
    pub(super) fn new(shared: Arc<Shared>, name: &str) -> Self {
        let name = name.to_owned();
        Self { shared, name }
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Repository) -> T) -> T {
        let mut world = self.shared.world();
        let result = work(world.repo(&self.name));
        world.follow_forks();
        result
    }

    pub fn clone_url(&self) -> String {
        format!("{}/{}.git", self.shared.site.url, self.name)
    }

    /// The variables by which the binary finds this repository, as a workflow's job has them.
    pub fn env(&self, token: &str) -> [(&'static str, String); 4] {
        [
            ("GITHUB_API_URL", self.shared.site.api()),
            ("GITHUB_SERVER_URL", self.shared.site.url.clone()),
            ("GITHUB_REPOSITORY", self.name.clone()),
            ("GITHUB_TOKEN", token.to_owned()),
        ]
    }

    pub fn configure(&self, edit: impl FnOnce(&mut Settings)) {
        self.with(|repo| {
            edit(&mut repo.settings);
            repo.bare.set_default_branch(&repo.settings.default_branch);
        });
    }

    pub fn protect(&self, branch: &str, rules: Protection) {
        self.with(|repo| repo.protections.insert(branch.to_owned(), rules));
    }

    pub fn unprotect(&self, branch: &str) {
        self.with(|repo| repo.protections.remove(branch));
    }

    /// Gives a person this access, and returns a token of theirs.
    pub fn user(&self, login: &str, access: Access) -> String {
        self.with(|repo| repo.collaborators.insert(login.to_owned(), access));
        self.shared.world().issue_token(Caller::user(login))
    }

    /// With the permissions of the workflow that `init` writes.
    pub fn workflow_token(&self) -> String {
        self.workflow_token_with(&[
            "contents:write",
            "pull-requests:write",
            "statuses:write",
            "checks:read",
            "actions:read",
        ])
    }

    pub fn workflow_token_with(&self, scopes: &[&str]) -> String {
        self.shared.world().issue_token(Caller {
            login: ACTIONS_BOT.to_owned(),
            identity: Identity::Installation {
                id: None,
                repositories: vec![self.name.clone()],
                permissions: permissions(scopes),
                expires: None,
            },
        })
    }

    /// Makes this `origin` in `work`, where git will then present `token` as a credential helper would.
    pub fn connect(&self, work: &WorkTree, token: &str) {
        let basic = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        let (url, header) = (self.clone_url(), format!("Authorization: Basic {basic}"));
        work.git(&["config", "remote.origin.url", &url]);
        work.git(&[
            "config",
            "remote.origin.fetch",
            "+refs/heads/*:refs/remotes/origin/*",
        ]);
        work.git(&["config", &format!("http.{url}.extraHeader"), &header]);
    }

    /// Force-pushes these branches or refspecs.
    #[track_caller]
    pub fn push(&self, work: &WorkTree, refspecs: &[&str]) {
        self.with(|repo| {
            let path = repo.bare.path.to_str().unwrap();
            work.git(&[&["push", "-q", "--force", "--no-verify", path], refspecs].concat());
            repo.notice_pushes(ADMIN);
        });
    }

    /// Commits these files straight to a branch, which starts from the default one if it is new.
    pub fn commit(&self, branch: &str, files: &[(&str, &str)]) -> String {
        self.with(|repo| {
            let parent = repo
                .tip(branch)
                .or(repo.tip(&repo.settings.default_branch))
                .unwrap();
            let edit =
                |(path, text): &(&str, &str)| ((*path).to_owned(), Some(text.as_bytes().to_vec()));
            let tree = repo
                .bare
                .edited_tree(parent, &files.iter().map(edit).collect::<Vec<_>>());
            let commit = repo
                .bare
                .commit(&tree, &[parent], &format!("Work on {branch}"), ADMIN);
            repo.move_branch(branch, &commit, ADMIN);
            commit
        })
    }

    /// Runs git in the bare repository. It must succeed.
    pub fn git(&self, args: &[&str]) -> String {
        self.with(|repo| {
            let output = repo.bare.git(args);
            repo.notice_pushes(ADMIN);
            output
        })
    }

    #[track_caller]
    pub fn rev(&self, name: &str) -> String {
        let found = self.with(|repo| repo.resolve(name));
        found.unwrap_or_else(|| panic!("{} has no {name}", self.name))
    }

    /// The full names of the refs that begin so.
    pub fn refs(&self, prefix: &str) -> Vec<String> {
        self.with(|repo| {
            repo.refs
                .keys()
                .filter(|name| name.starts_with(prefix))
                .cloned()
                .collect()
        })
    }

    #[track_caller]
    pub fn file(&self, rev: &str, path: &str) -> String {
        let found = self.with(|repo| repo.bare.file(rev, path));
        String::from_utf8(found.unwrap_or_else(|| panic!("{rev} has no {path}"))).unwrap()
    }

    /// A fork with the branches, but no other refs. `login` gets read access here if they had none.
    pub fn fork(&self, login: &str) -> Self {
        let name = format!("{login}/{}", self.name.split('/').nth(1).unwrap());
        let mut fork = Repository::new(self.shared.site.clone(), &name, login);
        self.with(|parent| {
            parent
                .collaborators
                .entry(login.to_owned())
                .or_insert(Access::Read);
            fork.parent = Some(parent.name.clone());
            fork.settings = parent.settings.clone();
            let path = parent.bare.path.to_str().unwrap();
            fork.bare
                .git(&["fetch", "-q", path, "refs/heads/*:refs/heads/*"]);
        });
        fork.notice_pushes(login);
        self.shared.world().repos.insert(name.clone(), fork);
        Self::new(self.shared.clone(), &name)
    }

    /// Against the default branch. A fork's goes to its parent, and is by the fork's owner.
    #[track_caller]
    pub fn open_pull(&self, branch: &str) -> PullRequest {
        self.open_pull_with(branch, |_| {})
    }

    /// `edit` may set `author`, `title`, `body`, `base`, `draft`, `labels` and `stacked_on`.
    #[track_caller]
    pub fn open_pull_with(&self, branch: &str, edit: impl FnOnce(&mut Pull)) -> PullRequest {
        let (mut pull, parent, path) = self.with(|repo| {
            let pull = Pull {
                author: repo
                    .parent
                    .as_ref()
                    .map_or(ADMIN, |_| repo.owner())
                    .to_owned(),
                title: format!("Work on {branch}"),
                branch: branch.to_owned(),
                head: repo
                    .tip(branch)
                    .expect("the branch has been pushed")
                    .to_owned(),
                fork: repo.parent.as_ref().map(|_| repo.name.clone()),
                base: repo.settings.default_branch.clone(),
                ..Pull::default()
            };
            (pull, repo.parent.clone(), repo.bare.path.clone())
        });
        edit(&mut pull);
        let target = Self::new(self.shared.clone(), parent.as_ref().unwrap_or(&self.name));
        let number = target.with(|repo| {
            if pull.fork.is_some() {
                repo.fetch_from(&path, &pull.head);
            }
            repo.open_pull(pull)
        });
        target.pull(number.unwrap())
    }

    pub fn pull(&self, number: u64) -> PullRequest {
        PullRequest {
            repo: self.clone(),
            number,
        }
    }

    /// Open and closed, oldest first.
    pub fn pulls(&self) -> Vec<Pull> {
        self.with(|repo| repo.pulls.clone())
    }

    /// Adding a job again is a re-run.
    pub fn add_check(&self, rev: &str, check: Check) -> Check {
        let commit = self.rev(rev);
        self.with(|repo| repo.save_check(Check { commit, ..check }))
            .unwrap()
    }

    /// Every check run on the commit, oldest first.
    pub fn check_runs(&self, rev: &str) -> Vec<Check> {
        let commit = self.rev(rev);
        self.with(|repo| repo.all_checks(&commit).cloned().collect())
    }

    pub fn set_status(&self, rev: &str, context: &str, state: &str) {
        self.add_status(
            rev,
            Status {
                context: context.to_owned(),
                state: state.to_owned(),
                creator: "ci[bot]".to_owned(),
                ..Status::default()
            },
        );
    }

    pub fn add_status(&self, rev: &str, status: Status) {
        let commit = self.rev(rev);
        self.with(|repo| repo.add_status(Status { commit, ..status }))
            .unwrap();
    }

    /// Every status that the commit has had, oldest first.
    pub fn statuses(&self, rev: &str) -> Vec<Status> {
        let commit = self.rev(rev);
        self.with(|repo| repo.status_history(&commit).cloned().collect())
    }

    /// The present one.
    pub fn status(&self, rev: &str, context: &str) -> Option<Status> {
        self.statuses(rev)
            .into_iter()
            .rfind(|status| status.context == context)
    }

    pub fn queue(&self) -> Vec<QueueEntry> {
        self.with(|repo| repo.queue.clone())
    }

    /// Merges the entries at the front whose required checks have passed, and drops failed ones.
    pub fn run_queue(&self) {
        self.with(Repository::run_queue);
    }

    /// See [`Settings::slow_merges`].
    pub fn finish_merges(&self) {
        self.with(Repository::finish_merges);
    }
}
