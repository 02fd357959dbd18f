//! Pull requests, their comments and their reviews.

use serde_json::{Value, json};

use super::{Access, Caller, Comment, Happening, Pull, PullState, Repository, Review};
use crate::github::http::Refusal;
use crate::github::{ACTIONS_BOT, shapes};

const BODY_LIMIT: usize = 65_536;

fn check_body(body: &str) -> Result<(), Refusal> {
    if body.trim().is_empty() {
        return Err(Refusal::invalid("Body cannot be blank"));
    }
    Refusal::unless_within("Body", body, BODY_LIMIT)
}

impl Repository {
    pub fn pull(&self, number: u64) -> Result<&Pull, Refusal> {
        let pull = self.pulls.iter().find(|pull| pull.number == number);
        pull.ok_or_else(Refusal::not_found)
    }

    /// For changing it, which counts as an update.
    pub fn touch(&mut self, number: u64) -> Result<&mut Pull, Refusal> {
        let pull = self.pulls.iter_mut().find(|pull| pull.number == number);
        let pull = pull.ok_or_else(Refusal::not_found)?;
        pull.updated_at = self.site.now();
        Ok(pull)
    }

    pub fn announce(&self, number: u64, action: &str, actor: &str) {
        self.emit("pull_request", actor, || {
            let pull = shapes::pull(self, self.pull(number).unwrap());
            json!({"action": action, "number": number, "pull_request": pull})
        });
    }

    fn check_pull(&self, pull: &Pull) -> Result<String, Refusal> {
        Refusal::unless_within("Title", &pull.title, 256)?;
        Refusal::unless_within("Body", &pull.body, BODY_LIMIT)?;
        let base = self.tip(&pull.base).map(str::to_owned);
        base.ok_or_else(|| Refusal::invalid("base is invalid"))
    }

    /// `pull` gives the author, the texts, the branches and the head.
    pub fn open_pull(&mut self, pull: Pull) -> Result<u64, Refusal> {
        if pull.author == ACTIONS_BOT && !self.settings.actions_may_open_pulls {
            let message = "GitHub Actions is not permitted to create or approve pull requests.";
            return Err(Refusal::new(403, message));
        }
        let base_commit = self.check_pull(&pull)?;
        let Pull { base, branch, .. } = &pull;
        let same =
            |other: &Pull| (&other.base, &other.branch, &other.fork) == (base, branch, &pull.fork);
        if !self.open_pulls(same).is_empty() {
            let detail = format!(
                "A pull request already exists for {}:{branch}.",
                self.owner()
            );
            return Err(Refusal::invalid(detail));
        }
        if self.bare.is_ancestor(&pull.head, &base_commit) {
            let detail = format!("No commits between {base} and {branch}");
            return Err(Refusal::invalid(detail));
        }
        let (number, author) = (self.pulls.len() as u64 + 1, pull.author.clone());
        self.publish_head(number, &pull.head);
        self.pulls.push(Pull {
            id: self.site.next_id(),
            number,
            base_commit,
            created_at: self.site.now(),
            updated_at: self.site.now(),
            ..pull
        });
        self.announce(number, "opened", &author);
        Ok(number)
    }

    fn publish_head(&mut self, number: u64, head: &str) {
        let name = format!("refs/pull/{number}/head");
        self.bare.git(&["update-ref", &name, head]);
        self.refs.insert(name, head.to_owned());
    }

    pub fn move_head(&mut self, number: u64, head: &str, actor: &str) {
        self.publish_head(number, head);
        let old = self.pull(number).unwrap();
        let (before, base_commit) = (old.head.clone(), self.base_tip(old).to_owned());
        let forced = !self.bare.is_ancestor(&before, head);
        let pull = self.touch(number).unwrap();
        pull.head = head.to_owned();
        pull.base_commit = base_commit;
        if forced {
            let after = head.to_owned();
            pull.note(actor, Happening::ForcePushed { before, after });
        }
        self.dequeue(number);
        self.announce(number, "synchronize", actor);
    }

    pub fn finish(&mut self, number: u64, state: PullState, actor: &str) {
        let pull = self.touch(number).unwrap();
        pull.state = state;
        pull.closed_at = Some(pull.updated_at);
        self.dequeue(number);
        self.announce(number, "closed", actor);
    }

    /// Applies any edit, and sends the events that it amounts to.
    pub fn edit_pull(
        &mut self,
        number: u64,
        actor: &str,
        edit: impl FnOnce(&mut Pull),
    ) -> Result<(), Refusal> {
        let old = self.pull(number)?.clone();
        let mut new = old.clone();
        edit(&mut new);
        if new == old {
            return Ok(());
        }
        if old.merge_commit().is_some() && new.state != old.state {
            return Err(Refusal::invalid("state cannot be changed once merged"));
        }
        let base_commit = self.check_pull(&new)?;
        new.updated_at = self.site.now();
        new.closed_at = (!new.is_open()).then(|| old.closed_at.unwrap_or(new.updated_at));
        if new.base != old.base {
            new.base_commit = base_commit;
        }
        if new.body != old.body {
            new.edited = Some((actor.to_owned(), new.updated_at));
        }
        for what in happenings(&old, &new) {
            new.note(actor, what);
        }
        let actions = actions(&old, &new);
        *self.touch(number)? = new.clone();
        if !new.is_open() || new.base != old.base {
            self.dequeue(number);
        }
        if let Some(tip) = self.tip(&new.branch).map(str::to_owned)
            && new.is_open()
            && new.fork.is_none()
            && tip != new.head
        {
            self.move_head(number, &tip, actor);
        }
        for action in actions {
            self.announce(number, action, actor);
        }
        Ok(())
    }

    /// The numbers of its stack from the bottom up, if it is in one.
    pub fn stack(&self, pull: &Pull) -> Option<Vec<u64>> {
        let below = |pull: &&Pull| self.pull(pull.stacked_on?).ok();
        let bottom = std::iter::successors(Some(pull), below).last()?;
        let above = |number: &u64| {
            let above = self
                .pulls
                .iter()
                .find(|pull| pull.stacked_on == Some(*number));
            above.map(|pull| pull.number)
        };
        let stack: Vec<u64> = std::iter::successors(Some(bottom.number), above).collect();
        (stack.len() > 1).then_some(stack)
    }

    fn new_comment(&self, author: &str, body: &str) -> Result<Comment, Refusal> {
        check_body(body)?;
        Ok(Comment {
            id: self.site.next_id(),
            author: author.to_owned(),
            body: body.to_owned(),
            created_at: self.site.now(),
            updated_at: self.site.now(),
            ..Comment::default()
        })
    }

    pub fn add_comment(
        &mut self,
        number: u64,
        author: &str,
        body: &str,
    ) -> Result<Comment, Refusal> {
        let comment = self.new_comment(author, body)?;
        self.touch(number)?.comments.push(comment.clone());
        self.announce_comment(number, &comment, "created", author);
        Ok(comment)
    }

    fn announce_comment(&self, number: u64, comment: &Comment, action: &str, actor: &str) {
        let pull = self.pull(number).unwrap();
        let body = || shapes::comment(self, number, comment);
        if comment.place.is_some() {
            return self.emit("pull_request_review_comment", actor, || {
                json!({"action": action, "comment": body(), "pull_request": shapes::pull(self, pull)})
            });
        }
        self.emit(
            "issue_comment",
            actor,
            || json!({"action": action, "comment": body(), "issue": shapes::issue(self, pull)}),
        );
    }

    /// Replaces a comment's body or, given none, deletes it. Returns its pull request's number too.
    pub fn change_comment(
        &mut self,
        id: u64,
        caller: &Caller,
        body: Option<&str>,
    ) -> Result<(u64, Comment), Refusal> {
        let found = self.pulls.iter().find_map(|pull| {
            let mut comments = pull.comments.iter().chain(&pull.inline_comments);
            Some((
                pull.number,
                comments.find(|comment| comment.id == id)?.clone(),
            ))
        });
        let (number, mut comment) = found.ok_or_else(Refusal::not_found)?;
        let outsider = caller.is_user() && self.access(&caller.login) < Some(Access::Write);
        if outsider && comment.author != caller.login {
            return Err(Refusal::new(403, "Must have admin rights to Repository."));
        }
        body.map(check_body).transpose()?;
        let pull = self.touch(number)?;
        let list = match comment.place {
            Some(_) => &mut pull.inline_comments,
            None => &mut pull.comments,
        };
        let at = list.iter().position(|comment| comment.id == id).unwrap();
        list.remove(at);
        if let Some(body) = body {
            comment.body = body.to_owned();
            comment.editor = Some(caller.login.clone());
            comment.updated_at = pull.updated_at;
            list.insert(at, comment.clone());
        }
        let action = if body.is_some() { "edited" } else { "deleted" };
        self.announce_comment(number, &comment, action, &caller.login);
        Ok((number, comment))
    }

    /// One inline comment off the diff fails the whole review.
    pub fn add_review(
        &mut self,
        number: u64,
        review: Review,
        inline: &[Value],
    ) -> Result<(), Refusal> {
        let pull = self.pull(number)?;
        if review.author == pull.author && review.state != "COMMENTED" {
            return Err(Refusal::new(
                422,
                "Can not approve or reject your own pull request",
            ));
        }
        Refusal::unless_within("Body", &review.body, BODY_LIMIT)?;
        let comments = inline.iter().map(|wanted| {
            let text = |key: &str| wanted[key].as_str().unwrap_or_default();
            let line = wanted["line"].as_u64().unwrap_or_default();
            let first = wanted["start_line"].as_u64().unwrap_or(line);
            if !self.is_in_diff(pull, &review.commit, text("path"), first..=line) {
                return Err(Refusal::new(422, "Line could not be resolved"));
            }
            Ok(Comment {
                place: Some((text("path").to_owned(), line, review.commit.clone())),
                review: Some(review.id),
                ..self.new_comment(&review.author, text("body"))?
            })
        });
        let comments = comments.collect::<Result<Vec<_>, _>>()?;
        let pull = self.touch(number)?;
        pull.inline_comments.extend(comments);
        pull.reviews.push(review.clone());
        self.emit("pull_request_review", &review.author, || {
            let pull = shapes::pull(self, self.pull(number).unwrap());
            let review = shapes::review(self, number, &review);
            json!({"action": "submitted", "review": review, "pull_request": pull})
        });
        Ok(())
    }

    fn is_in_diff(
        &self,
        pull: &Pull,
        commit: &str,
        path: &str,
        lines: std::ops::RangeInclusive<u64>,
    ) -> bool {
        let range = format!("{}...{commit}", pull.base_commit);
        let diff = self
            .bare
            .ask(&["--literal-pathspecs", "diff", &range, "--", path]);
        let hunk = |header: &str| {
            let new_side = header.strip_prefix("@@ ")?.split(' ').nth(1)?;
            let (start, count) = new_side.split_once(',').unwrap_or((new_side, "1"));
            let start: u64 = start.parse().ok()?;
            Some(start..start + count.parse::<u64>().ok()?)
        };
        let diff = diff.unwrap_or_default();
        let mut hunks = diff.lines().filter_map(hunk);
        hunks.any(|hunk| hunk.contains(lines.start()) && hunk.contains(lines.end()))
    }
}

fn gained_labels(from: &Pull, to: &Pull) -> impl Iterator<Item = String> {
    let gained = to
        .labels
        .iter()
        .filter(|label| !from.labels.contains(label));
    gained.cloned()
}

fn happenings(old: &Pull, new: &Pull) -> Vec<Happening> {
    let retargeted = (old.base != new.base).then(|| Happening::BaseChanged {
        from: old.base.clone(),
        to: new.base.clone(),
    });
    (gained_labels(old, new).map(Happening::Labeled))
        .chain(gained_labels(new, old).map(Happening::Unlabeled))
        .chain(retargeted)
        .chain((!old.is_open() && new.is_open()).then_some(Happening::Reopened))
        .collect()
}

fn actions(old: &Pull, new: &Pull) -> Vec<&'static str> {
    let gained = |from, to| gained_labels(from, to).next().is_some();
    let texts = |pull: &Pull| [pull.title.clone(), pull.body.clone(), pull.base.clone()];
    let actions = [
        (texts(old) != texts(new), "edited"),
        (gained(old, new), "labeled"),
        (gained(new, old), "unlabeled"),
        (old.draft && !new.draft, "ready_for_review"),
        (!old.draft && new.draft, "converted_to_draft"),
        (old.is_open() && !new.is_open(), "closed"),
        (!old.is_open() && new.is_open(), "reopened"),
    ];
    let happened = actions.into_iter().filter(|(happened, _)| *happened);
    happened.map(|(_, action)| action).collect()
}

impl Pull {
    /// Each person's standing approval, change request or dismissal.
    pub(in crate::github) fn standing_reviews(&self) -> Vec<&Review> {
        let opinions = self
            .reviews
            .iter()
            .filter(|review| review.state != "COMMENTED");
        super::checks::latest(opinions, |review| review.author.clone())
    }
}
