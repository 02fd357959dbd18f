//! The mutations.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::value::{Failure, Out, Resolved, object, unserved};
use super::{commits, pulls, view};
use crate::github::state::{Caller, MergeRequest, Method, Repository, World};

pub fn apply<'a>(
    world: &'a mut World,
    caller: &'a Caller,
    name: &str,
    input: &Value,
) -> Resolved<'a> {
    match name {
        "createCommitOnBranch" => create_commit(world, caller, input),
        "enqueuePullRequest" => enqueue(world, caller, input),
        _ => unserved(),
    }
}

fn payload<'a>(name: &'static str, only_field: &'static str, value: Out<'a>) -> Resolved<'a> {
    Ok(object(name, move |field, _| match field == only_field {
        true => Ok(value.clone()),
        false => unserved(),
    }))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn create_commit<'a>(world: &'a mut World, caller: &'a Caller, input: &Value) -> Resolved<'a> {
    let name = text(&input["branch"]["repositoryNameWithOwner"]);
    let branch = text(&input["branch"]["branchName"]);
    let branch = branch.strip_prefix("refs/heads/").unwrap_or(branch);
    view(world, caller, name)?;
    let repo = world.repo(name);
    repo.check_direct_commit(branch, caller)?;
    let tip = repo
        .tip(branch)
        .ok_or_else(|| Failure::not_found(format!("a Ref named '{branch}'")))?;
    let expected = text(&input["expectedHeadOid"]);
    if tip != expected {
        let message = format!(
            "Expected branch to point to \"{expected}\" but it did not.  Pull and try again."
        );
        return Err(Failure::new("STALE_DATA", message));
    }
    let tree = repo
        .bare
        .edited_tree(tip, &file_changes(repo, tip, &input["fileChanges"])?);
    let message = &input["message"];
    let message = format!(
        "{}\n\n{}",
        text(&message["headline"]),
        text(&message["body"])
    );
    let commit = repo.bare.commit(&tree, &[tip], &message, &caller.login);
    repo.move_branch(branch, &commit, &caller.login);
    let commit = commits::commit(view(world, caller, name)?, commit);
    payload("CreateCommitOnBranchPayload", "commit", commit)
}

type Edit = (String, Option<Vec<u8>>);

fn file_changes(repo: &Repository, tip: &str, changes: &Value) -> Result<Vec<Edit>, Failure> {
    let each = |key: &str| changes[key].as_array().into_iter().flatten();
    let additions = each("additions").map(|file| {
        let content = BASE64_STANDARD.decode(text(&file["contents"]));
        let content = content.map_err(|_| Failure::new("UNPROCESSABLE", "Invalid Base64"))?;
        Ok((text(&file["path"]).to_owned(), Some(content)))
    });
    let deletions = each("deletions").map(|file| match repo.bare.file(tip, text(&file["path"])) {
        Some(_) => Ok((text(&file["path"]).to_owned(), None)),
        None => Err(Failure::not_found("a path that was requested for deletion")),
    });
    additions.chain(deletions).collect()
}

fn enqueue<'a>(world: &'a mut World, caller: &'a Caller, input: &Value) -> Resolved<'a> {
    let id = text(&input["pullRequestId"]);
    let found = world.repos.values().find_map(|repo| {
        let pull = repo
            .pulls
            .iter()
            .find(|pull| id == format!("PR_{}", pull.id))?;
        caller.sees(repo).then(|| (repo.name.clone(), pull.number))
    });
    let (name, number) =
        found.ok_or_else(|| Failure::not_found(format!("a node with the global id of '{id}'")))?;
    world.repo(&name).enqueue(&MergeRequest {
        head: input["expectedHeadOid"].as_str().map(str::to_owned),
        ..MergeRequest::new(number, caller.clone(), Method::Merge)
    })?;
    let view = view(world, caller, &name)?;
    let entry = pulls::queue_entry(view, view.repo.queue.last().unwrap());
    payload("EnqueuePullRequestPayload", "mergeQueueEntry", entry)
}
