//! What a resolver returns.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::github::http::Refusal;
use crate::github::state::number_for;

pub type Resolved<'a> = Result<Out<'a>, Failure>;
type Resolver<'a> = dyn Fn(&str, &Value) -> Resolved<'a> + 'a;

#[derive(Clone)]
pub enum Out<'a> {
    /// A scalar, or an object whose fields are all at hand.
    Plain(Value),
    List(Vec<Out<'a>>),
    /// A type's name, and its fields by name and arguments.
    Object(&'static str, Rc<Resolver<'a>>),
}

impl From<Value> for Out<'_> {
    fn from(value: Value) -> Self {
        Self::Plain(value)
    }
}

impl<'a> From<Option<Out<'a>>> for Out<'a> {
    fn from(out: Option<Out<'a>>) -> Self {
        out.unwrap_or(Self::Plain(Value::Null))
    }
}

pub fn object<'a>(
    name: &'static str,
    resolve: impl Fn(&str, &Value) -> Resolved<'a> + 'a,
) -> Out<'a> {
    Out::Object(name, Rc::new(resolve))
}

pub fn plain<'a>(value: impl serde::Serialize) -> Resolved<'a> {
    Ok(json!(value).into())
}

pub fn unserved<'a>() -> Resolved<'a> {
    Err(Failure::new(
        "UNSERVED",
        "The double does not serve this field.",
    ))
}

pub struct Failure {
    pub kind: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub fn not_found(what: impl std::fmt::Display) -> Self {
        Self::new("NOT_FOUND", format!("Could not resolve to {what}."))
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal.status {
            403 => "FORBIDDEN",
            404 => "NOT_FOUND",
            _ => "UNPROCESSABLE",
        };
        Self::new(kind, refusal.detail.unwrap_or(refusal.message))
    }
}

pub fn actor(login: &str) -> Value {
    let (kind, name) = match login.strip_suffix("[bot]") {
        Some(slug) => ("Bot", slug),
        None => ("User", login),
    };
    json!({"__typename": kind, "login": name, "databaseId": number_for(login)})
}

/// Whether a list argument allows a value; one that was not given allows all.
pub fn allows(argument: &Value, value: &str) -> bool {
    match argument {
        Value::Array(allowed) => allowed.iter().any(|each| each == value),
        other => other.is_null() || other == value,
    }
}

/// The page that `first` and `after`, or `last` and `before`, select.
pub fn connection<'a, T>(
    name: &'static str,
    items: impl IntoIterator<Item = T>,
    args: &Value,
    shape: impl Fn(T) -> Out<'a>,
) -> Resolved<'a> {
    let items: Vec<T> = items.into_iter().collect();
    let total = items.len();
    let size = |key: &str| args[key].as_u64().map(|size| size as usize);
    let position = |key: &str| {
        args[key]
            .as_str()?
            .strip_prefix("cursor:")?
            .parse::<usize>()
            .ok()
    };
    let (first, last) = (size("first"), size("last"));
    if first.max(last) > Some(100) {
        return Err(Failure::new(
            "EXCESSIVE_PAGINATION",
            "Requesting more than 100 records exceeds the limit.",
        ));
    }
    let mut end = position("before").unwrap_or(total).min(total);
    let mut start = position("after").map_or(0, |after| after + 1).min(end);
    end = first.map_or(end, |first| end.min(start + first));
    start = last.map_or(start, |last| start.max(end.saturating_sub(last)));
    let nodes: Vec<Out> = items.into_iter().take(end).skip(start).map(shape).collect();
    let cursor = move |at: usize| (start < end).then(|| format!("cursor:{at}"));
    Ok(object(name, move |field, _| match field {
        "totalCount" => plain(total),
        _ if first.or(last).is_none() => Err(Failure::new(
            "MISSING_PAGINATION_BOUNDARIES",
            "You must provide a `first` or `last` value to properly paginate the connection.",
        )),
        "nodes" => Ok(Out::List(nodes.clone())),
        "edges" => {
            let edge = |(at, node): (usize, Out<'a>)| {
                object("Edge", move |field, _| match field {
                    "node" => Ok(node.clone()),
                    "cursor" => plain(cursor(at)),
                    _ => unserved(),
                })
            };
            Ok(Out::List((start..).zip(nodes.clone()).map(edge).collect()))
        }
        "pageInfo" => plain(json!({
            "__typename": "PageInfo",
            "hasNextPage": end < total,
            "hasPreviousPage": start > 0,
            "startCursor": cursor(start),
            "endCursor": cursor(end.saturating_sub(1)),
        })),
        _ => unserved(),
    }))
}
