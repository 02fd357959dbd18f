//! What a reply means for the request that got it. Pure.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use serde_json::Value;

use super::Failure;

/// GitHub asks for at least a minute when it names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);

/// `None` for a success. `now` is in seconds since 1970.
pub fn failure(status: StatusCode, headers: &HeaderMap, body: &[u8], now: i64) -> Option<Failure> {
    if status.is_success() {
        return None;
    }
    let message = words(status, headers, body);
    let limited = status == StatusCode::TOO_MANY_REQUESTS
        || status == StatusCode::FORBIDDEN
            && (named_wait(headers, now).is_some()
                || message.to_lowercase().contains("rate limit"));
    Some(if limited {
        rate_limited(headers, now)
    } else if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT {
        Failure::Unsure(format!("{message} (HTTP {})", status.as_u16()))
    } else {
        let status = status.as_u16();
        Failure::Refused { status, message }
    })
}

/// GraphQL answers 200 whatever happened, perhaps with part of the data, which is never enough.
pub fn graphql_failure(reply: &Value, headers: &HeaderMap, now: i64) -> Option<Failure> {
    let error = reply["errors"].get(0)?;
    let mut message = error["message"].as_str().unwrap_or("error").to_owned();
    if let Some(field) = error["path"].as_array().and_then(|path| path.last()) {
        message += &format!(", at {field}");
    }
    let status = match error["type"].as_str() {
        Some("RATE_LIMITED" | "RATE_LIMIT") => return Some(rate_limited(headers, now)),
        None | Some("INTERNAL" | "SERVICE_UNAVAILABLE") => return Some(Failure::Unsure(message)),
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => 403,
        Some("NOT_FOUND") => 404,
        Some("STALE_DATA") => 409,
        Some(_) => 422,
    };
    Some(Failure::Refused { status, message })
}

fn rate_limited(headers: &HeaderMap, now: i64) -> Failure {
    Failure::RateLimited(named_wait(headers, now).unwrap_or(UNNAMED_WAIT))
}

pub fn named_wait(headers: &HeaderMap, now: i64) -> Option<Duration> {
    let number = |name| headers.get(name)?.to_str().ok()?.trim().parse::<i64>().ok();
    let until_reset = || {
        let reset = number("x-ratelimit-reset")?;
        (number("x-ratelimit-remaining")? == 0).then(|| reset.saturating_sub(now).max(1))
    };
    let seconds = number("retry-after").or_else(until_reset)?;
    Some(Duration::from_secs(seconds.max(0).unsigned_abs()))
}

/// The forge's own explanation, with the permission that it says is missing.
fn words(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = json["errors"].as_array().into_iter().flatten();
    let details = details.filter_map(|error| error["message"].as_str().or(error.as_str()));
    let headline = (json["message"].as_str())
        .or(json["details"]["message"].as_str())
        .or(status.canonical_reason());
    let mut words = headline
        .into_iter()
        .chain(details)
        .collect::<Vec<_>>()
        .join(": ");
    let needed = headers.get("x-accepted-github-permissions");
    match (status, needed.and_then(|value| value.to_str().ok())) {
        (StatusCode::FORBIDDEN, Some(needed)) => words += &format!("; the token needs {needed}"),
        (StatusCode::UNAUTHORIZED, _) => words += "; the token is wrong or has expired",
        _ => {}
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify(status: u16, headers: &[(&'static str, &str)], message: &str) -> String {
        let headers = headers
            .iter()
            .map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let body = serde_json::json!({ "message": message }).to_string();
        let status = StatusCode::from_u16(status).unwrap();
        format!("{:?}", failure(status, &headers, body.as_bytes(), 1000))
    }

    #[test]
    fn a_rate_limit_waits_as_long_as_it_says() {
        let spent = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "1300"),
        ];
        assert_eq!(classify(403, &spent, "No"), "Some(RateLimited(300s))");
        assert_eq!(
            classify(429, &[("retry-after", "7")], ""),
            "Some(RateLimited(7s))"
        );
        let secondary = "You have exceeded a secondary rate limit";
        assert_eq!(classify(403, &[], secondary), "Some(RateLimited(60s))");
    }

    #[test]
    fn a_missing_permission_is_named_and_is_no_rate_limit() {
        let headers = [
            ("x-ratelimit-remaining", "41"),
            ("x-ratelimit-reset", "1300"),
            ("x-accepted-github-permissions", "contents=write"),
        ];
        assert_eq!(
            classify(403, &headers, "Not accessible"),
            r#"Some(Refused { status: 403, message: "Not accessible; the token needs contents=write" })"#
        );
    }

    #[test]
    fn partial_graphql_data_is_a_failure() {
        let reply = serde_json::json!({
            "data": {"repository": {}},
            "errors": [{"type": "FORBIDDEN", "message": "No", "path": ["repository", "rules"]}],
        });
        let failure = graphql_failure(&reply, &HeaderMap::new(), 0).unwrap();
        assert_eq!(failure.to_string(), r#"No, at "rules" (HTTP 403)"#);
    }
}
