//! The token, what it may do, and the base branch's protection.

use super::{Finding, Level, Topic};
use crate::forge::{CONTEXT, Failure, Inspection, Lack, Product, Protection, View};
use crate::gate::Policy;
use crate::gate::policy::MergeMethod;

const WORKFLOW_ACCOUNT: &str = "github-actions[bot]";

/// The forge was not asked, for this reason.
pub fn not_asked(why: &anyhow::Error) -> Finding {
    let message = "No forge was asked, so token, permissions and protection are not checked.";
    Topic::Token.finding(Level::Skipped, message, format!("If you use one: {why:#}."))
}

pub fn unanswered(error: &anyhow::Error) -> Finding {
    let problem =
        |message: &str, remedy| Topic::Token.problem(format!("{message}: {error:#}"), remedy);
    match Failure::refusal(error) {
        Some((401, _)) => problem("The forge does not know this token", "Make a new token."),
        Some((404, _)) => problem(
            "The repository is not there, or is hidden from this token",
            "Check --repo and --api-url, and give the token access to the repository.",
        ),
        Some((403, _)) => Finding {
            topic: Topic::Permissions,
            ..problem(
                "The token may not read all that the gate needs",
                "On GitHub it must read actions, checks, contents, pull requests and statuses. \
                 On Gitea it needs the scopes write:repository, write:issue and read:user.",
            )
        },
        _ => Topic::Token.finding(
            Level::Error,
            format!("The forge could not be asked: {error:#}"),
            "Check --api-url, the proxy variables and SSL_CERT_FILE, then try again.",
        ),
    }
}

/// `policy` is `None` when it cannot be read.
pub fn examine(
    view: &View,
    inspection: &Inspection,
    base: &str,
    policy: Option<&Policy>,
) -> Vec<Finding> {
    let mut findings = vec![Topic::Token.ok(format!(
        "It acts as {} on {}.",
        view.viewer, view.repository
    ))];
    findings.extend(permissions(inspection));
    let Some(protection) = &inspection.protection else {
        let remedy = format!(
            "Push it, or name the base with --base; the forge's default is {}.",
            view.default_branch
        );
        findings
            .push(Topic::Protection.problem(format!("The forge has no branch {base}."), remedy));
        return findings;
    };
    findings.push(requirement(protection, base, inspection.product));
    findings.push(last_race(protection, base, inspection.product));
    findings.extend(delivery(protection, base, &view.viewer));
    findings.extend(policy.and_then(|policy| method(policy, inspection.methods.as_deref()?, base)));
    findings
}

fn permissions(inspection: &Inspection) -> Vec<Finding> {
    if inspection.archived {
        return vec![Topic::Permissions.problem(
            "The repository is archived, so nothing can be written.",
            "Unarchive it in its settings.",
        )];
    }
    if inspection.lacks.is_empty() {
        return vec![Topic::Permissions.ok("The token may push, comment and set statuses.")];
    }
    let finding = |&lack| {
        let (what, on_github, on_gitea) = match lack {
            Lack::Push => (
                "push evidence, merge or update the harness",
                "contents: write",
                "write:repository",
            ),
            Lack::Status => ("set the status", "statuses: write", "write:repository"),
            Lack::Comment => (
                "comment on pull requests",
                "pull-requests: write",
                "write:issue",
            ),
            Lack::Teams => {
                return Topic::Permissions.warning(
                    "The token cannot see who is in each team, so a command or record in a comment may end in an error.",
                    "Add its account to the organisation's owners, and give it the scope read:organization.",
                );
            }
        };
        let permission = match inspection.product {
            Product::GitHub => on_github,
            Product::Gitea => on_gitea,
        };
        let remedy =
            format!("Give it `{permission}`, and its account write access to the repository.");
        Topic::Permissions.problem(format!("The token may not {what}."), remedy)
    };
    inspection.lacks.iter().map(finding).collect()
}

fn requirement(protection: &Protection, base: &str, product: Product) -> Finding {
    if protection.requires_us {
        return Topic::Protection.ok(format!("{base} requires `{CONTEXT}` to pass."));
    }
    let place = match product {
        Product::GitHub => "the required status checks of a ruleset, under Settings, Rules",
        Product::Gitea => {
            "the status check patterns of a protection rule, under Settings, Branches"
        }
    };
    Topic::Protection.warning(
        format!("{base} does not require `{CONTEXT}`, so a blocked pull request can still be merged by hand."),
        format!("Add `{CONTEXT}` to {place}."),
    )
}

fn last_race(protection: &Protection, base: &str, product: Product) -> Finding {
    let remedy = match product {
        Product::GitHub => {
            "Switch on \"Require branches to be up to date before merging\", or a merge queue."
        }
        Product::Gitea => {
            "Switch on \"Block merge if pull request is outdated\"; Gitea has no merge queue."
        }
    };
    let race = format!(
        "A push to {base} just before a merge can give a result that was never tested. \
         Only strict protection or a queue closes that last race"
    );
    match protection.strict {
        _ if protection.queue => Topic::Protection.ok(format!(
            "A merge queue tests each merge against the present {base}."
        )),
        Some(true) => {
            Topic::Protection.ok(format!("A branch must be up to date with {base} to merge."))
        }
        Some(false) => {
            Topic::Protection.warning(format!("{race}, and {base} has neither."), remedy)
        }
        None => Topic::Protection.finding(
            Level::Skipped,
            format!("{race}, and this token is not shown whether {base} has one."),
            format!("Run this with an administrator's token. If it has none: {remedy}"),
        ),
    }
}

fn delivery(protection: &Protection, base: &str, viewer: &str) -> Option<Finding> {
    let route = format!("{base} takes no direct commit, so harness updates come as a pull request");
    protection.refuses_commits.then(|| match viewer {
        WORKFLOW_ACCOUNT => Topic::Protection.warning(
            format!(
                "{route}. What a workflow's own token opens, updates or queues starts no checks."
            ),
            "Give the action an App's or a user's token in its input `token`.",
        ),
        _ => Topic::Protection.ok(format!("{route}.")),
    })
}

fn method(policy: &Policy, allowed: &[MergeMethod], base: &str) -> Option<Finding> {
    let wanted = policy.merge.method.on_a_forge();
    let is_allowed = allowed.iter().any(|method| method.on_a_forge() == wanted);
    (policy.merge.auto && !is_allowed).then(|| {
        let names: Vec<_> = allowed.iter().map(|method| method.on_a_forge()).collect();
        Topic::Policy.problem(
            format!("The policy merges by \"{wanted}\", which the forge does not allow on {base}."),
            format!("Allow it in the repository's settings, or set `method` under [merge] to one of {names:?}."),
        )
    })
}
