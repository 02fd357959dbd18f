//! What a scenario needs of a forge, beyond git.

use std::process::Command;

use crate::{Server, WorkTree};

/// An account other than the bot. The repository's owner does all that names none.
#[derive(Debug, Clone, Copy)]
pub enum Person {
    Writer,
    Reader,
}

/// For `main`. Under any of them it takes no direct commit.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rules {
    pub required: &'static [&'static str],
    pub strict: bool,
    pub approvals: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seen {
    pub number: u64,
    pub branch: String,
    pub base: String,
    pub draft: bool,
    pub open: bool,
    pub merged: bool,
}

pub trait Host {
    /// A new private repository with the branch that `work` is on. It becomes `origin` there.
    fn new(work: &WorkTree) -> Self;

    /// The variables by which the binary finds the repository and acts as the bot.
    fn env(&self) -> Vec<(&'static str, String)>;

    fn protect(&self, rules: Rules);

    /// For a branch that has been pushed.
    fn open_pull(&self, branch: &str) -> u64;

    /// The reader forks the repository, pushes this branch of `work` there and opens one.
    fn open_fork_pull(&self, work: &WorkTree, branch: &str) -> u64;

    /// Open and closed, oldest first.
    fn pulls(&self) -> Vec<Seen>;

    fn retarget(&self, number: u64, base: &str);

    fn approve(&self, number: u64);

    /// `method` is `merge`, `squash` or `rebase`.
    fn merge(&self, number: u64, method: &str);

    fn comment(&self, number: u64, by: Person, body: &str) -> u64;

    fn delete_comment(&self, number: u64, id: u64);

    /// The id and text of each of the bot's comments.
    fn own_comments(&self, number: u64) -> Vec<(u64, String)>;

    /// The path and line of each comment on the diff.
    fn inline_comments(&self, number: u64) -> Vec<(String, u64)>;

    fn set_status(&self, commit: &str, context: &str, state: &str);

    /// The states that the bot has shown on a commit, oldest first.
    fn verdicts(&self, commit: &str) -> Vec<String>;

    /// Starts `command`, a `countersign serve`, with the bot's credentials and a webhook to it.
    fn serve(&self, work: &WorkTree, command: Command) -> Server;

    /// Sends the deliveries that the forge does not send by itself.
    fn relay(&self, _server: &Server) {}
}
