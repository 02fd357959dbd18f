//! Walks a selection: aliases, variables, fragments, `@include` and `@skip`.

use std::collections::BTreeMap;

use graphql_parser::query::{self as ast, Definition, Selection, Type, TypeCondition};
use serde_json::{Map, Value, json};

use super::value::{Out, Resolved, unserved};

type Field<'t> = ast::Field<'t, &'t str>;
type SelectionSet<'t> = ast::SelectionSet<'t, &'t str>;
/// The fields of a selection by response key, in order. Fields with one key are merged.
type Fields<'d, 't> = Vec<(&'t str, Vec<&'d Field<'t>>)>;

pub struct Executor<'d, 't> {
    fragments: BTreeMap<&'t str, &'d ast::FragmentDefinition<'t, &'t str>>,
    variables: Map<String, Value>,
    path: Vec<Value>,
    pub errors: Vec<Value>,
}

/// What a query would take if every page were full.
#[derive(Default)]
pub struct Size {
    pub nodes: u64,
    pub connections: u64,
}

/// Any type at all, for measuring.
const ANY: &str = "*";

fn is_a<'t>(name: &str, condition: &TypeCondition<'t, &'t str>) -> bool {
    let TypeCondition::On(wanted) = condition;
    name == *wanted
        || name == ANY
        || match *wanted {
            "Node" => true,
            "Actor" => matches!(name, "User" | "Bot"),
            "Comment" => matches!(name, "IssueComment" | "PullRequest" | "PullRequestReview"),
            "GitObject" => name == "Commit",
            "RequirableByPullRequest" | "StatusCheckRollupContext" => {
                matches!(name, "CheckRun" | "StatusContext")
            }
            _ => false,
        }
}

impl<'d, 't> Executor<'d, 't> {
    pub fn new(
        document: &'d ast::Document<'t, &'t str>,
        declared: &[ast::VariableDefinition<'t, &'t str>],
        given: &Value,
    ) -> Result<Self, String> {
        let fragments = document
            .definitions
            .iter()
            .filter_map(|definition| match definition {
                Definition::Fragment(fragment) => Some((fragment.name, fragment)),
                Definition::Operation(_) => None,
            });
        let mut executor = Self {
            fragments: fragments.collect(),
            variables: Map::new(),
            path: Vec::new(),
            errors: Vec::new(),
        };
        for variable in declared {
            let default = || Some(executor.value(variable.default_value.as_ref()?));
            let value = given
                .get(variable.name)
                .cloned()
                .or_else(default)
                .unwrap_or_default();
            if value.is_null() && matches!(variable.var_type, Type::NonNullType(_)) {
                let ast::VariableDefinition { name, var_type, .. } = variable;
                return Err(format!(
                    "Variable ${name} of type {var_type} was provided invalid value"
                ));
            }
            executor.variables.insert(variable.name.to_owned(), value);
        }
        Ok(executor)
    }

    fn value(&self, value: &ast::Value<'t, &'t str>) -> Value {
        match value {
            ast::Value::Variable(name) => self.variables.get(*name).cloned().unwrap_or_default(),
            ast::Value::Int(number) => number.as_i64().into(),
            ast::Value::Float(number) => (*number).into(),
            ast::Value::String(text) => text.as_str().into(),
            ast::Value::Boolean(truth) => (*truth).into(),
            ast::Value::Null => Value::Null,
            ast::Value::Enum(word) => (*word).into(),
            ast::Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            ast::Value::Object(fields) => (fields.iter())
                .map(|(key, field)| (*key, self.value(field)))
                .collect(),
        }
    }

    fn arguments(&self, arguments: &[(&'t str, ast::Value<'t, &'t str>)]) -> Value {
        let pairs = arguments.iter();
        pairs
            .map(|(name, value)| (*name, self.value(value)))
            .collect()
    }

    /// The name and arguments of fields that share a key.
    pub fn call(&self, same: &[&'d Field<'t>]) -> (&'t str, Value) {
        (same[0].name, self.arguments(&same[0].arguments))
    }

    fn included(&self, directives: &[ast::Directive<'t, &'t str>]) -> bool {
        directives.iter().all(|directive| {
            (self.arguments(&directive.arguments)["if"] == true) == (directive.name == "include")
        })
    }

    pub fn fields(&self, selection: &'d SelectionSet<'t>, type_name: &str) -> Fields<'d, 't> {
        let mut fields = Fields::new();
        self.collect(selection, type_name, &mut fields);
        fields
    }

    fn collect(
        &self,
        selection: &'d SelectionSet<'t>,
        type_name: &str,
        fields: &mut Fields<'d, 't>,
    ) {
        for item in &selection.items {
            match item {
                Selection::Field(field) if self.included(&field.directives) => {
                    let key = field.alias.unwrap_or(field.name);
                    match fields.iter_mut().find(|(other, _)| *other == key) {
                        Some((_, same)) => same.push(field),
                        None => fields.push((key, vec![field])),
                    }
                }
                Selection::FragmentSpread(spread) if self.included(&spread.directives) => {
                    let fragment = self.fragments[spread.fragment_name];
                    if is_a(type_name, &fragment.type_condition) {
                        self.collect(&fragment.selection_set, type_name, fields);
                    }
                }
                Selection::InlineFragment(inline)
                    if self.included(&inline.directives)
                        && (inline.type_condition.iter()).all(|on| is_a(type_name, on)) =>
                {
                    self.collect(&inline.selection_set, type_name, fields);
                }
                _ => {}
            }
        }
    }

    pub fn size(&self, selection: &'d SelectionSet<'t>, parents: u64) -> Size {
        let mut size = Size::default();
        for field in self
            .fields(selection, ANY)
            .into_iter()
            .flat_map(|(_, same)| same)
        {
            let args = self.arguments(&field.arguments);
            let page = args["first"].as_u64().or(args["last"].as_u64());
            let below = self.size(&field.selection_set, parents * page.unwrap_or(1));
            size.nodes += below.nodes + page.map_or(0, |page| parents * page);
            size.connections += below.connections + page.map_or(0, |_| parents);
        }
        size
    }

    pub fn select(&mut self, out: &Out, selections: &[&'d SelectionSet<'t>]) -> Value {
        let type_name = match out {
            Out::Object(name, _) => name,
            Out::Plain(Value::Object(fields)) => fields
                .get("__typename")
                .and_then(Value::as_str)
                .unwrap_or(ANY),
            Out::Plain(Value::Array(items)) => {
                let items = items.iter().cloned().map(Out::Plain).collect();
                return self.select(&Out::List(items), selections);
            }
            Out::Plain(scalar) => return scalar.clone(),
            Out::List(items) => {
                let each = |(at, item)| self.at(json!(at), |this| this.select(item, selections));
                return items.iter().enumerate().map(each).collect();
            }
        };
        let mut fields = Fields::new();
        for selection in selections {
            self.collect(selection, type_name, &mut fields);
        }
        let resolve = |(key, same): (&'t str, Vec<_>)| {
            let (name, args) = self.call(&same);
            let resolved = match out {
                _ if name == "__typename" => Ok(json!(type_name).into()),
                Out::Object(_, resolve) => resolve(name, &args),
                Out::Plain(plain) if plain.get(name).is_some() => Ok(plain[name].clone().into()),
                _ => unserved(),
            };
            // The schema lets this field fail only by taking its parent along.
            let takes_parent = name == "pullRequests" && resolved.is_err();
            let value = self.complete(resolved, key, &same);
            (!takes_parent).then_some((key, value))
        };
        let object: Option<Value> = fields.into_iter().map(resolve).collect();
        object.unwrap_or_default()
    }

    /// A field that fails is null, and the rest of the data still comes.
    pub fn complete(&mut self, resolved: Resolved, key: &str, same: &[&'d Field<'t>]) -> Value {
        let selections: Vec<_> = same.iter().map(|field| &field.selection_set).collect();
        self.at(json!(key), |this| match resolved {
            Ok(out) => this.select(&out, &selections),
            Err(failure) => {
                let error =
                    json!({"type": failure.kind, "path": this.path, "message": failure.message});
                this.errors.push(error);
                Value::Null
            }
        })
    }

    fn at(&mut self, step: Value, work: impl FnOnce(&mut Self) -> Value) -> Value {
        self.path.push(step);
        let value = work(self);
        self.path.pop();
        value
    }
}
