//! Comments and reviews.

use super::{Call, Served};
use crate::github::http::{Refusal, Reply};
use crate::github::shapes;
use crate::github::state::Review;

pub fn list(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let comments = &call.repo.pull(number)?.comments;
    call.list(comments, |comment| {
        shapes::comment(call.repo, number, comment)
    })
}

pub fn list_inline(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let comments = &call.repo.pull(number)?.inline_comments;
    call.list(comments, |comment| {
        shapes::comment(call.repo, number, comment)
    })
}

pub fn create(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let body = call.request.required("body")?;
    let comment = call.repo.add_comment(number, &call.caller.login, body)?;
    Ok(Reply::json(
        201,
        shapes::comment(call.repo, number, &comment),
    ))
}

pub fn edit(call: Call, id: u64) -> Served {
    call.need("pull_requests")?;
    let body = call.request.required("body")?;
    let (number, comment) = call.repo.change_comment(id, call.caller, Some(body))?;
    Ok(Reply::json(
        200,
        shapes::comment(call.repo, number, &comment),
    ))
}

pub fn delete(call: Call, id: u64) -> Served {
    call.need("pull_requests")?;
    call.repo.change_comment(id, call.caller, None)?;
    Ok(Reply::empty(204))
}

pub fn list_reviews(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let reviews = &call.repo.pull(number)?.reviews;
    call.list(reviews, |review| shapes::review(call.repo, number, review))
}

pub fn create_review(call: Call, number: u64) -> Served {
    call.need("pull_requests")?;
    let request = call.request;
    let state = match request.required("event")? {
        "APPROVE" => "APPROVED",
        "REQUEST_CHANGES" => "CHANGES_REQUESTED",
        "COMMENT" => "COMMENTED",
        _ => return Err(Refusal::invalid("event is invalid")),
    };
    let head = &call.repo.pull(number)?.head;
    let review = Review {
        id: call.repo.site.next_id(),
        author: call.caller.login.clone(),
        state: state.to_owned(),
        body: request.text("body").unwrap_or_default().to_owned(),
        commit: request.text("commit_id").unwrap_or(head).to_owned(),
        submitted_at: call.repo.site.now(),
    };
    let inline = request.body["comments"].as_array().map(Vec::as_slice);
    (call.repo).add_review(number, review.clone(), inline.unwrap_or_default())?;
    Ok(Reply::json(200, shapes::review(call.repo, number, &review)))
}
