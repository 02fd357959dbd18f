//! Reading pull requests: one query, and more only for a list that did not fit in it.

use anyhow::{Context as _, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::GitHub;
use super::checks::{self, Context};
use super::wire::{self, Page, account};
use crate::forge::{
    CONTEXT, ClosedPage, Outline, Pull, PullComment, PullState, Queue, SignalState, View,
};

impl GitHub {
    pub(super) fn read_open(&self) -> Result<View> {
        let (mut view, first) = overview::<wire::Open>(self.query("Open", json!({}))?);
        for pull in self.whole(first.pulls, "Open", json!({}), "/pulls")? {
            view.pulls.push(self.complete(pull, &view.viewer)?);
        }
        for thread in first.ended.nodes {
            let comments = thread.comments.nodes.into_iter().map(comment);
            view.ended_threads.push(comments.collect::<Result<_>>()?);
            let rollups =
                (thread.latest.nodes.into_iter()).filter_map(|it| it.commit.status_check_rollup);
            let contexts = rollups.flat_map(|rollup| rollup.contexts.nodes).collect();
            let (_, signal) = checks::sort_out(contexts, self.reporting, &view.viewer);
            // We merge only on a pass.
            let is_ours = account(thread.merged_by.as_ref())
                .login
                .eq_ignore_ascii_case(&view.viewer);
            if let Some((signal, merged_at)) = signal.zip(thread.merged_at)
                && signal.state != SignalState::Success
                && (is_ours || signal.created >= Some(merged_at))
            {
                view.overwritten.push(thread.number);
            }
        }
        view.pulls.sort_by_key(|pull| pull.outline.number);
        view.pulls.dedup_by_key(|pull| pull.outline.number);
        view.open = view.pulls.iter().map(|pull| pull.outline.clone()).collect();
        Ok(view)
    }

    pub(super) fn read_one(&self, number: u64) -> Result<View> {
        let (mut view, one) =
            overview::<wire::One>(self.query("One", json!({ "number": number }))?);
        let open = self.whole(one.open, "Outlines", json!({"states": ["OPEN"]}), "/page")?;
        view.open = open.into_iter().map(Outline::from).collect();
        view.pulls = vec![self.complete(one.pull, &view.viewer)?];
        Ok(view)
    }

    pub(super) fn read_closed(&self, after: &str) -> Result<ClosedPage> {
        let variables = json!({
            "states": ["MERGED", "CLOSED"],
            "order": {"field": "UPDATED_AT", "direction": "DESC"},
            "after": after,
        });
        Ok(closed_page(self.part("Outlines", variables, "/page")?))
    }

    pub(super) fn read_blocked(&self) -> Result<Vec<u64>> {
        let first = self.part("MergeStates", json!({}), "/page")?;
        let mut pulls: Vec<wire::MergeState> =
            self.whole(first, "MergeStates", json!({}), "/page")?;
        pulls.retain(|pull| pull.merge_state_status == "BLOCKED");
        Ok(pulls.iter().map(|pull| pull.number).collect())
    }

    /// The part of a query's `repository` that a JSON pointer names.
    pub(super) fn part<T: DeserializeOwned>(
        &self,
        operation: &str,
        variables: Value,
        at: &str,
    ) -> Result<T> {
        let mut data: Value = self.query(operation, variables)?;
        let part = data
            .pointer_mut(&format!("/repository{at}"))
            .map(Value::take);
        let missing = || format!("GitHub's answer to the query {operation} lacks {at}");
        serde_json::from_value(part.with_context(missing)?).with_context(missing)
    }

    /// A list's first page and all that follow it.
    fn whole<T: DeserializeOwned>(
        &self,
        mut page: Page<T>,
        operation: &str,
        mut variables: Value,
        at: &str,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        loop {
            let next = page.next();
            all.append(&mut page.nodes);
            let Some(next) = next else { return Ok(all) };
            ensure!(
                variables["after"] != next,
                "GitHub sends the same page of {operation} again"
            );
            variables["after"] = next.into();
            page = self.part(operation, variables.clone(), at)?;
        }
    }

    fn complete(&self, pull: wire::Pull, viewer: &str) -> Result<Pull> {
        let number = json!({"number": pull.outline.number});
        let author = account(pull.author.as_ref());
        let comments = self.whole(pull.comments, "Comments", number.clone(), "/parent/page")?;
        let events = self.whole(pull.events, "Events", number, "/parent/page")?;
        let contexts = self.contexts(&pull.outline.head_ref_oid, pull.latest)?;
        let outline = Outline::from(pull.outline);
        let (mut checks, signal) = checks::sort_out(contexts, self.reporting, viewer);
        // The rollup has only the newest of each status, and a merge is judged by those before it.
        if let PullState::Merged { at, .. } = outline.state
            && checks
                .iter()
                .any(|it| checks::is_status(it) && it.started > Some(at))
        {
            checks.retain(|it| !checks::is_status(it));
            checks.extend(checks::of_statuses(self.all_statuses(&outline.head)?));
        }
        ensure!(
            pull.labels.next().is_none(),
            "a pull request has more than 100 labels"
        );

        let by_author = events
            .iter()
            .filter(|event| account(event.actor.as_ref()) == author);
        let removed = by_author.filter_map(|event| Some(event.label.as_ref()?.name.clone()));
        let labels_removed_by_author = removed.collect();
        let redirected_at = events.iter().filter_map(|event| event.created_at).max();
        let was_reopened = events.iter().any(|event| event.reopened_at.is_some());
        let overwritten = events.into_iter().filter_map(|event| event.before_commit);
        let commits = pull.earlier.nodes.into_iter().map(|node| node.commit);
        let earlier = commits
            .chain(overwritten)
            .filter_map(wire::Signalled::description);
        Ok(Pull {
            outline,
            draft: pull.is_draft,
            author,
            description: pull.body,
            labels: pull
                .labels
                .nodes
                .into_iter()
                .map(|label| label.name)
                .collect(),
            labels_removed_by_author,
            redirected_at,
            was_reopened,
            comments: comments.into_iter().map(comment).collect::<Result<_>>()?,
            checks,
            required_checks: required_checks(pull.base_ref)?,
            signal,
            earlier_descriptions: earlier.collect(),
            awaits_review: pull
                .review_decision
                .is_some_and(|decision| decision != "APPROVED"),
            queue: match pull.merge_queue_entry {
                Some(entry) => Queue::Inside {
                    position: entry.position,
                    commit: entry.head_commit.map(|commit| commit.oid),
                },
                None if pull.is_merge_queue_enabled => Queue::Outside,
                None => Queue::None,
            },
        })
    }

    fn contexts(
        &self,
        head: &str,
        latest: wire::Nodes<wire::PullCommit<wire::Head>>,
    ) -> Result<Vec<Context>> {
        const ROLLUP: &str = "/object/statusCheckRollup";
        let variables = json!({ "commit": head });
        // The last commit that GitHub lists is not always the head.
        let rollup = match latest
            .nodes
            .into_iter()
            .find(|node| node.commit.oid == head)
        {
            Some(node) => node.commit.status_check_rollup,
            None => self.part("Checks", variables.clone(), ROLLUP)?,
        };
        let at = format!("{ROLLUP}/contexts");
        rollup.map_or(Ok(Vec::new()), |rollup| {
            self.whole(rollup.contexts, "Checks", variables, &at)
        })
    }
}

fn overview<T>(root: wire::Root<T>) -> (View, T) {
    let repository = root.repository;
    let view = View {
        repository: repository.name_with_owner,
        viewer: root.viewer.login,
        default_branch: repository
            .default_branch_ref
            .map(|branch| branch.name)
            .unwrap_or_default(),
        closed: closed_page(repository.closed),
        ..View::default()
    };
    (view, repository.asked)
}

fn closed_page(page: Page<wire::Outline>) -> ClosedPage {
    ClosedPage {
        next: page.next(),
        pulls: page.nodes.into_iter().map(Outline::from).collect(),
    }
}

fn comment(comment: wire::Comment) -> Result<PullComment> {
    let author = account(comment.author.as_ref());
    let edited = comment.last_edited_at.is_some();
    Ok(PullComment {
        id: comment
            .full_database_id
            .parse()
            .context("a comment's id is not a number")?,
        edited_at: comment.last_edited_at,
        edited_by_another: edited && account(comment.editor.as_ref()) != author,
        author,
        body: comment.body,
        created: comment.created_at,
        own: comment.viewer_did_author,
    })
}

/// Classic protection and rulesets both apply.
fn required_checks(base: Option<wire::BaseRef>) -> Result<Vec<String>> {
    let Some(base) = base else {
        return Ok(Vec::new());
    };
    let classic = base
        .ref_update_rule
        .and_then(|rule| rule.required_status_check_contexts);
    let mut names = classic.unwrap_or_default();
    if let Some(rules) = base.rules {
        ensure!(
            rules.next().is_none(),
            "the base branch has more than 100 rules"
        );
        let parameters = rules.nodes.into_iter().filter_map(|rule| rule.parameters);
        let checks = parameters.flat_map(|parameters| parameters.required_status_checks);
        names.extend(checks.map(|check| check.context));
    }
    names.retain(|name| !name.eq_ignore_ascii_case(CONTEXT));
    names.sort();
    names.dedup();
    Ok(names)
}
