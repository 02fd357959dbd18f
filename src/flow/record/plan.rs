//! What to run on a change. All that can be refused is refused here, before anything is paid for.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::reviewer::{self, CHECKS_ONLY, Overrides, Reviewer, Source};
use crate::contract::{Outcome, Record, Status, fold};
use crate::flow::check::{Case, Checked, Gatekeeper, Request};
use crate::gate::policy::{FILE_NAME, Key};
use crate::gate::{Code, Judgement, Origin, Policy};
use crate::repo::ObjectId;
use crate::reviewers::{self, Kind, Output};
use crate::shell;

/// What the user asks for, on every change that the command covers.
#[derive(Debug, Default)]
pub struct Order {
    /// With none, the policy's reviewers that are due.
    pub reviewers: Vec<String>,
    pub overrides: Overrides,
    pub policy_checks: bool,
    /// Run after the policy's.
    pub checks: Vec<String>,
    /// Leave out what has already run on the present content, even if it is named.
    pub if_due: bool,
    /// Run none of the change's code, and let no tool load its settings.
    pub untrusted: bool,
    /// Ids of evidence, or their first eight digits.
    pub replaces: Vec<String>,
    /// Other folders under which a reviewer saw the repository.
    pub roots: Vec<String>,
    /// The public half of the signing key.
    pub key: Option<Key>,
}

pub struct Job {
    pub case: Case,
    pub base_tip: ObjectId,
    /// The time that its records bear, so that a slow review of an old head is not the latest.
    pub planned_at: Timestamp,
    /// Where the branch is checked out.
    pub work_tree: Option<PathBuf>,
    /// Empty when nothing is due.
    pub reviewers: Vec<Reviewer>,
    pub checks: Vec<String>,
    pub check_limit: Duration,
    pub untrusted: bool,
    pub replaces: Vec<String>,
    pub roots: Vec<String>,
    /// Why each due reviewer that cannot run here was left out.
    pub left_out: Vec<String>,
}

impl Job {
    pub fn branch(&self) -> &str {
        &self.case.change.subject.branch
    }
}

pub fn plan(keeper: &Gatekeeper<'_>, request: Request, order: &Order) -> Result<Job> {
    let Checked { case, judgement } = keeper.judge(request)?;
    let (policy, branch) = (&keeper.policy, &case.change.subject.branch);
    let is_empty = case.change.edits.is_empty();
    ensure!(
        !is_empty || order.if_due,
        "{branch} changes nothing against {}: commit the work first",
        keeper.base
    );
    let mut replaces = Vec::new();
    for reference in &order.replaces {
        replaces.extend(named_by(&case, reference)?);
    }
    let checks = check_commands(policy, order);
    let planner = Planner {
        case: &case,
        judgement: &judgement,
        policy,
        order,
    };
    let (mut reviewers, left_out) = match order.reviewers.is_empty() {
        true => planner.implied(&replaces, !checks.is_empty())?,
        false => (planner.named()?, Vec::new()),
    };
    let wants_checks = order.reviewers.is_empty() && !checks.is_empty() && !is_empty;
    if reviewers.is_empty() && wants_checks && planner.checks_are_due(&checks) {
        reviewers.push(planner.admit(Reviewer::checks_only())?);
    }
    ensure!(
        replaces.is_empty() || !reviewers.is_empty(),
        "there is nothing to put in its place: add --reviewer or --check"
    );
    let work_trees = keeper.work_trees.iter();
    let roots = work_trees.map(|tree| tree.path.canonicalize().unwrap_or(tree.path.clone()));
    let roots = roots.map(|root| root.display().to_string());
    Ok(Job {
        base_tip: keeper.tip,
        planned_at: Timestamp::now(),
        work_tree: keeper.work_tree_of(branch).map(|tree| tree.path.clone()),
        roots: roots.chain(order.roots.iter().cloned()).collect(),
        check_limit: reviewer::limit(order.overrides.timeout),
        untrusted: order.untrusted,
        case,
        reviewers,
        checks,
        replaces,
        left_out,
    })
}

fn check_commands(policy: &Policy, order: &Order) -> Vec<String> {
    let mut commands: Vec<String> = Vec::new();
    let listed = policy
        .checks
        .commands
        .iter()
        .filter(|_| order.policy_checks);
    for command in listed.chain(&order.checks) {
        if !commands.contains(command) {
            commands.push(command.clone());
        }
    }
    commands
}

/// The id of the named item, and of the other reviewers' records that hold the same run of checks.
fn named_by(case: &Case, reference: &str) -> Result<Vec<String>> {
    let reference = reference.trim().to_lowercase();
    let mut items = case.evidence.items();
    let item = items.find(|item| item.is_named_by(&reference));
    let item = item.with_context(|| {
        format!("this change has no record {reference}: `countersign check` shows the ids")
    })?;
    let records = || case.evidence.records.iter();
    let named = records().find(|read| read.item.id == item.id);
    let named = named
        .map(|read| &read.body)
        .filter(|it| it.extension.recorded_at.is_some());
    let is_twin = |record: &Record| {
        named.is_some_and(|named| {
            (named.extension.recorded_at, &named.checks)
                == (record.extension.recorded_at, &record.checks)
        })
    };
    let twins = records().filter(|read| is_twin(&read.body));
    Ok(twins
        .map(|read| &read.item)
        .chain([item])
        .map(|item| item.id.clone())
        .collect())
}

struct Planner<'a> {
    case: &'a Case,
    judgement: &'a Judgement,
    policy: &'a Policy,
    order: &'a Order,
}

impl Planner<'_> {
    fn named(&self) -> Result<Vec<Reviewer>> {
        let mut reviewers: Vec<Reviewer> = Vec::new();
        for name in &self.order.reviewers {
            let reviewer = Reviewer::named(name, self.policy, &self.order.overrides)?;
            let reviewer = self.admit(reviewer)?;
            let is_repeat = reviewers.iter().any(|it| fold(&it.name) == fold(name));
            if !is_repeat && (!self.order.if_due || self.is_due(&reviewer.name)) {
                reviewers.push(reviewer);
            }
        }
        Ok(reviewers)
    }

    /// The policy's reviewers that are due or must replace a record, and why any cannot run.
    fn implied(
        &self,
        replaces: &[String],
        has_checks: bool,
    ) -> Result<(Vec<Reviewer>, Vec<String>)> {
        let listed = &self.policy.reviewers;
        ensure!(
            has_checks || listed.values().any(|it| it.is_runnable()),
            "{FILE_NAME} on {} names no command to run: pass --reviewer or --check, or set a \
             reviewer up with `countersign init --reviewer claude` and commit the policy",
            self.case.change.subject.base
        );
        let records = self.case.evidence.records.iter();
        let replaced: Vec<_> = records
            .filter(|it| replaces.contains(&it.item.id))
            .collect();
        let (mut reviewers, mut left_out) = (Vec::new(), Vec::new());
        for (name, entry) in listed.iter().filter(|(_, it)| it.is_runnable()) {
            // New checks replace an unsigned record, with no second review to pay for.
            let only_it_can = entry.key.is_some() || !has_checks;
            if self.is_due(name) || (only_it_can && replaced.iter().any(|it| is_by(&it.body, name)))
            {
                match self.admit(Reviewer::named(name, self.policy, &self.order.overrides)?) {
                    Ok(reviewer) => reviewers.push(reviewer),
                    Err(why) => left_out.push(why.to_string()),
                }
            }
        }
        Ok((reviewers, left_out))
    }

    fn is_due(&self, name: &str) -> bool {
        if self.case.change.reviewable(self.policy).next().is_none() {
            return false;
        }
        let is_judged = !self.judgement.verdict.has(Code::NotGated);
        if is_judged && self.policy.reviewers.contains_key(name) {
            return self.judgement.due_reviewers.iter().any(|due| due == name);
        }
        !self.on_present_content().any(|record| is_by(record, name))
    }

    fn checks_are_due(&self, commands: &[String]) -> bool {
        let order = self.order;
        let has_run = |command: &String| {
            let mut checks = self.on_present_content().flat_map(|record| &record.checks);
            checks.any(|check| {
                check.command == *command && matches!(check.outcome, Outcome::Pass | Outcome::Fail)
            })
        };
        let asked_for = !order.replaces.is_empty() || !(order.if_due || order.checks.is_empty());
        let alone = |record: &Record| is_by(record, CHECKS_ONLY);
        let mut records = self.case.evidence.records.iter().map(|read| &read.body);
        let left_unfinished = records.any(|it| alone(it) && it.status != Status::Completed)
            && !self.on_present_content().any(alone);
        asked_for || left_unfinished || !commands.iter().all(has_run)
    }

    /// The completed records that were attached for the change as it now is.
    fn on_present_content(&self) -> impl Iterator<Item = &Record> {
        let records = self.case.evidence.records.iter();
        let attached = records.filter(|read| read.item.origin == Origin::Attached);
        attached.map(|read| &read.body).filter(|record| {
            let subject = record.extension.subject.as_ref();
            record.status == Status::Completed
                && subject.is_some_and(|it| it.content == self.case.change.subject.content)
        })
    }

    /// Refuses a reviewer whose record would not count, or would count as someone else's.
    fn admit(&self, mut reviewer: Reviewer) -> Result<Reviewer> {
        let name = &reviewer.name;
        ensure!(
            reviewer.source.is_none() || fold(name) != CHECKS_ONLY,
            "`{CHECKS_ONLY}` names the record that holds only checks: give the reviewer another name"
        );
        // Its record would hold the change up, even after the agent was taken off the policy.
        if let Some(agent) = reviewer.preset().filter(|it| !shell::is_on_path(it.name)) {
            bail!(
                "{} is not on PATH: install it with `{}`",
                agent.name,
                agent.install
            );
        }
        if let (Some(Source::Saved(bytes)), None) = (&reviewer.source, reviewer.kind) {
            let kind = reviewers::infer(Output {
                stdout: &String::from_utf8_lossy(bytes),
                ..Output::default()
            });
            let kind = kind.map_err(|why| anyhow::anyhow!("{why}: name its format with --kind"))?;
            reviewer.kind = Some(kind);
        }
        ensure!(
            !(self.order.untrusted && reviewer.runs_a_command())
                || reviewer.kind.is_none_or(Kind::reads_prompt),
            "{name} reads the change's files, which --untrusted does not check out: \
             run it without --untrusted, where there are no secrets"
        );
        let key = self.order.key.as_ref();
        let mut listed = self.policy.reviewers.iter();
        let holder = listed.find(|(_, it)| key.is_some() && it.key.as_ref() == key);
        let holder = holder.map(|(holder, _)| holder);
        let needs_key = self
            .policy
            .reviewer(name)
            .is_some_and(|(_, it)| it.key.is_some());
        reviewer.signs = match holder {
            Some(holder) if fold(holder) == fold(name) => true,
            _ if needs_key => {
                bail!("only records signed with the key of {name} count: pass it with --sign")
            }
            // The signature would make this the holder's own report.
            Some(holder) if !self.order.reviewers.is_empty() => {
                bail!("this is the key of {holder}, not of {name}: sign with another, or none")
            }
            Some(_) => false,
            None => true,
        };
        Ok(reviewer)
    }
}

fn is_by(record: &Record, name: &str) -> bool {
    record.extension.reviewer.as_deref().map(fold) == Some(fold(name))
}
