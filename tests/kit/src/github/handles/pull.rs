//! A pull request on the double.

use super::Hosted;
use crate::github::state::{Caller, MergeRequest};
use crate::github::{ADMIN, Comment, Method, Pull, PullState, Review};

#[derive(Clone)]
pub struct PullRequest {
    pub repo: Hosted,
    pub number: u64,
}

impl PullRequest {
    #[track_caller]
    pub fn state(&self) -> Pull {
        self.repo
            .with(|repo| repo.pull(self.number).cloned())
            .unwrap()
    }

    pub fn head(&self) -> String {
        self.state().head
    }

    pub fn is_merged(&self) -> bool {
        self.state().merge_commit().is_some()
    }

    pub fn comments(&self) -> Vec<Comment> {
        self.state().comments
    }

    pub fn comments_by(&self, login: &str) -> Vec<Comment> {
        let comments = self.comments().into_iter();
        comments.filter(|comment| comment.author == login).collect()
    }

    /// Returns the comment's id.
    #[track_caller]
    pub fn comment(&self, login: &str, body: &str) -> u64 {
        self.repo
            .with(|repo| repo.add_comment(self.number, login, body))
            .unwrap()
            .id
    }

    #[track_caller]
    pub fn edit_comment(&self, login: &str, id: u64, body: &str) {
        self.repo
            .with(|repo| repo.change_comment(id, &Caller::user(login), Some(body)))
            .unwrap();
    }

    #[track_caller]
    pub fn delete_comment(&self, id: u64) {
        self.repo
            .with(|repo| repo.change_comment(id, &Caller::user(ADMIN), None))
            .unwrap();
    }

    /// `state` is `APPROVED`, `CHANGES_REQUESTED`, `COMMENTED` or `DISMISSED`.
    #[track_caller]
    pub fn review(&self, login: &str, state: &str) {
        let site = &self.repo.shared.site;
        let review = Review {
            id: site.next_id(),
            author: login.to_owned(),
            state: state.to_owned(),
            body: String::new(),
            commit: self.head(),
            submitted_at: site.now(),
        };
        self.repo
            .with(|repo| repo.add_review(self.number, review, &[]))
            .unwrap();
    }

    /// Changes the title, body, base, labels, draft flag or state, with the events that follow.
    #[track_caller]
    pub fn edit(&self, edit: impl FnOnce(&mut Pull)) {
        self.edit_as(ADMIN, edit);
    }

    #[track_caller]
    pub fn edit_as(&self, login: &str, edit: impl FnOnce(&mut Pull)) {
        self.repo
            .with(|repo| repo.edit_pull(self.number, login, edit))
            .unwrap();
    }

    pub fn close(&self) {
        self.edit(|pull| pull.state = PullState::Closed);
    }

    pub fn reopen(&self) {
        self.edit(|pull| pull.state = PullState::Open);
    }

    /// A person merges it, overriding any protection. Returns the base's new tip.
    #[track_caller]
    pub fn merge(&self, login: &str, method: Method) -> String {
        let merged = self.repo.with(|repo| {
            let protections = std::mem::take(&mut repo.protections);
            let merged = repo.merge(&MergeRequest::new(self.number, Caller::user(login), method));
            repo.protections = protections;
            merged
        });
        merged.unwrap()
    }

    /// A person adds it to the merge queue.
    #[track_caller]
    pub fn enqueue(&self, login: &str) {
        let request = MergeRequest::new(self.number, Caller::user(login), Method::Merge);
        self.repo.with(|repo| repo.enqueue(&request)).unwrap();
    }
}
