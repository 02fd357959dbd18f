//! GraphQL: a general executor over objects that bear the names of GitHub's schema.
//!
//! A field that is not served is an error that says so. Whether a query is valid for the real
//! schema is checked from the exchange log.

mod commits;
mod execute;
mod mutations;
mod pulls;
mod repository;
mod value;

use graphql_parser::query::{Definition, OperationDefinition, SelectionSet, VariableDefinition};
use serde_json::{Value, json};

use self::execute::Executor;
use self::value::{Failure, object, unserved};
use super::http::{Refusal, Reply, Request};
use super::state::{Caller, Identity, Level, Repository, World};

const NODE_LIMIT: u64 = 500_000;

/// Who is looking at which repository.
#[derive(Clone, Copy)]
struct View<'a> {
    repo: &'a Repository,
    caller: &'a Caller,
}

impl View<'_> {
    fn need(&self, scope: &str) -> Result<(), Failure> {
        Ok(self.caller.need(self.repo, scope, Level::Read)?)
    }
}

/// The reply, and its cost in points.
pub(super) fn serve(
    world: &mut World,
    caller: &Caller,
    request: &Request,
) -> Result<(Reply, u64), Refusal> {
    if matches!(caller.identity, Identity::Anonymous | Identity::App) {
        return Err(Refusal::new(
            401,
            "This endpoint requires you to be authenticated.",
        ));
    }
    let (body, cost) = run(world, caller, request)
        .unwrap_or_else(|message| (json!({"errors": [{"message": message}]}), 1));
    Ok((Reply::json(200, body), cost))
}

fn run(world: &mut World, caller: &Caller, request: &Request) -> Result<(Value, u64), String> {
    let text = request
        .graphql()
        .ok_or("A query attribute must be specified and must be a string.")?;
    let document = graphql_parser::parse_query::<&str>(text).map_err(|error| error.to_string())?;
    let operation = operation(&document.definitions, request.text("operationName"));
    let operation = operation.ok_or("An operation name is required")?;
    let mut executor = Executor::new(&document, operation.variables, &request.body["variables"])?;
    let size = executor.size(operation.selection, 1);
    if size.nodes > NODE_LIMIT {
        return Err(format!(
            "This query requests up to {} possible nodes which exceeds the maximum limit of 500,000.",
            size.nodes
        ));
    }
    let cost = ((size.connections + 50) / 100).max(1);
    let data = if operation.mutates {
        let fields = executor.fields(operation.selection, "Mutation");
        let mutate = |(key, same): (&str, Vec<_>)| {
            let (name, args) = executor.call(&same);
            let payload = mutations::apply(world, caller, name, &args["input"]);
            (key.to_owned(), executor.complete(payload, key, &same))
        };
        fields.into_iter().map(mutate).collect()
    } else {
        executor.select(&root(world, caller), &[operation.selection])
    };
    let mut body = json!({ "data": data });
    if !executor.errors.is_empty() {
        body["errors"] = executor.errors.into();
    }
    Ok((body, cost))
}

struct Operation<'d, 't> {
    name: Option<&'t str>,
    mutates: bool,
    variables: &'d [VariableDefinition<'t, &'t str>],
    selection: &'d SelectionSet<'t, &'t str>,
}

fn operation<'d, 't>(
    definitions: &'d [Definition<'t, &'t str>],
    name: Option<&str>,
) -> Option<Operation<'d, 't>> {
    let mut matching = definitions
        .iter()
        .filter_map(|definition| {
            let Definition::Operation(operation) = definition else {
                return None;
            };
            let (name, variables, selection) = match operation {
                OperationDefinition::SelectionSet(selection) => (None, &[][..], selection),
                OperationDefinition::Query(it) => {
                    (it.name, &it.variable_definitions[..], &it.selection_set)
                }
                OperationDefinition::Mutation(it) => {
                    (it.name, &it.variable_definitions[..], &it.selection_set)
                }
                OperationDefinition::Subscription(_) => return None,
            };
            let mutates = matches!(operation, OperationDefinition::Mutation(_));
            Some(Operation {
                name,
                mutates,
                variables,
                selection,
            })
        })
        .filter(|operation| name.is_none() || operation.name == name);
    matching.next().filter(|_| matching.next().is_none())
}

/// Whether the operation that a request names is a mutation.
pub(super) fn mutates(text: &str, name: Option<&str>) -> bool {
    let document = graphql_parser::parse_query::<&str>(text);
    document
        .is_ok_and(|document| operation(&document.definitions, name).is_some_and(|it| it.mutates))
}

fn root<'a>(world: &'a World, caller: &'a Caller) -> value::Out<'a> {
    object("Query", move |field, args| match field {
        // Unlike anywhere else, a bot's login keeps its suffix here.
        "viewer" => Ok(json!({"__typename": "User", "login": caller.login}).into()),
        "repository" => {
            let part = |key: &str| args[key].as_str().unwrap_or_default();
            let name = format!("{}/{}", part("owner"), part("name"));
            Ok(repository::repository(view(world, caller, &name)?))
        }
        _ => unserved(),
    })
}

fn view<'a>(world: &'a World, caller: &'a Caller, name: &str) -> Result<View<'a>, Failure> {
    let missing = |_| Failure::not_found(format!("a Repository with the name '{name}'"));
    let repo = world.visible(caller, name).map_err(missing)?;
    Ok(View { repo, caller })
}
