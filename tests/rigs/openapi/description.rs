//! GitHub's OpenAPI description, as a judge of REST exchanges.

use std::collections::HashMap;
use std::fs;

use jsonschema::Validator;
use regex::Regex;
use serde_json::{Map, Value, json};

use super::Exchange;
use crate::node_modules;

/// Any operation can answer with these, and the description lists them only here and there.
const ALWAYS_POSSIBLE: [u16; 4] = [304, 401, 403, 404];
/// Its text promises "a validation error" past 1,000 statuses, which its list of replies leaves out.
const UNLISTED: (&str, u16) = ("repos/create-commit-status", 422);
const JSON_SCHEMA: &str = "/content/application~1json/schema";

pub struct Description {
    document: Value,
    /// The most literal first.
    routes: Vec<(String, Option<Regex>)>,
    validators: HashMap<String, Validator>,
}

impl Description {
    pub fn load() -> Self {
        let file = node_modules().join("@octokit/openapi/generated/api.github.com.json");
        let document: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        let templates = document["paths"].as_object().unwrap().keys();
        let mut routes: Vec<_> = templates.map(|template| (template.clone(), None)).collect();
        routes.sort_by_key(|(template, _)| std::cmp::Reverse(literals(template).count()));
        Self {
            document,
            routes,
            validators: HashMap::new(),
        }
    }

    pub fn problems(&mut self, exchange: &Exchange) -> Vec<String> {
        let Some(operation) = self.operation(exchange) else {
            let accepted = exchange.request_must_be_valid();
            let problem = format!("{} {}: no such operation", exchange.method, exchange.path);
            return accepted.then_some(problem).into_iter().collect();
        };
        let name = operation["operationId"].as_str().unwrap();
        let mut problems = self.reply_problems(name, &operation, exchange);
        if exchange.request_must_be_valid() {
            problems.extend(self.request_problems(name, &operation, exchange));
        }
        problems
            .iter()
            .map(|problem| format!("{name}: {problem}"))
            .collect()
    }

    fn operation(&mut self, exchange: &Exchange) -> Option<Value> {
        let (method, document) = (exchange.method.to_lowercase(), &self.document);
        self.routes.iter_mut().find_map(|(template, pattern)| {
            let operation = document["paths"][&*template].get(&method)?;
            let likely = literals(template).all(|word| exchange.path.contains(word));
            let compile = || route_pattern(template, &parameters(document, operation));
            (likely && pattern.get_or_insert_with(compile).is_match(&exchange.path))
                .then(|| operation.clone())
        })
    }

    fn request_problems(
        &mut self,
        name: &str,
        operation: &Value,
        exchange: &Exchange,
    ) -> Vec<String> {
        let known = parameters(&self.document, operation);
        let mut problems = Vec::new();
        for (key, text) in &exchange.query {
            let Some(parameter) = known
                .iter()
                .find(|one| one["name"] == *key && one["in"] == "query")
            else {
                problems.push(format!("unknown parameter {key}"));
                continue;
            };
            let value = match parameter["schema"]["type"].as_str() {
                Some("integer" | "boolean") => serde_json::from_str(text).unwrap_or(json!(text)),
                _ => json!(text),
            };
            problems.extend(self.check(format!("{name} ?{key}"), &parameter["schema"], &value));
        }
        let body = &operation["requestBody"];
        match (body.pointer(JSON_SCHEMA), exchange.request.as_object()) {
            (Some(schema), Some(sent)) => {
                problems.extend(self.check(format!("{name} request"), schema, &exchange.request));
                let unknown = sent.keys().filter(|key| !declares(schema, key));
                problems.extend(unknown.map(|key| format!("unknown key {key} in the request")));
            }
            (None, Some(sent)) if !sent.is_empty() => problems.push("it takes no body".into()),
            (_, None) if body["required"] == true => problems.push("it needs a body".into()),
            _ => {}
        }
        problems
    }

    fn reply_problems(
        &mut self,
        name: &str,
        operation: &Value,
        exchange: &Exchange,
    ) -> Vec<String> {
        let status = exchange.status;
        let listed = operation["responses"].get(status.to_string());
        let schema = match listed.map(|response| follow(&self.document, response)) {
            Some(response) => response.pointer(JSON_SCHEMA).cloned(),
            None if ALWAYS_POSSIBLE.contains(&status) || (name, status) == UNLISTED => None,
            None => return vec![format!("it never answers {status}")],
        };
        let schema = schema.unwrap_or_else(|| match status {
            400.. => json!({"$ref": "#/components/schemas/basic-error"}),
            _ => json!({"type": "null"}),
        });
        self.check(format!("{name} {status}"), &schema, &exchange.reply)
    }

    fn check(&mut self, key: String, schema: &Value, value: &Value) -> Vec<String> {
        let compile =
            || jsonschema::draft4::new(&json_schema(&self.document, schema, &[])).unwrap();
        let validator = self.validators.entry(key.clone()).or_insert_with(compile);
        let describe = |error: jsonschema::ValidationError<'_>| {
            format!(
                "{key} at {}: {:.300}",
                error.instance_path(),
                error.to_string()
            )
        };
        validator.iter_errors(value).map(describe).collect()
    }
}

fn declares(schema: &Value, key: &str) -> bool {
    let mut forms = schema["oneOf"]
        .as_array()
        .into_iter()
        .flatten()
        .chain([schema]);
    forms.any(|form| form["properties"].get(key).is_some())
}

fn literals(template: &str) -> impl Iterator<Item = &str> {
    template.split('/').filter(|part| !part.starts_with('{'))
}

fn route_pattern(template: &str, parameters: &[Value]) -> Regex {
    let part = |part: &str| {
        let name = part.trim_matches(['{', '}']);
        match parameters
            .iter()
            .find(|one| one["name"] == name && name != part)
        {
            Some(parameter) if parameter["x-multi-segment"] == true => ".+".to_owned(),
            Some(parameter) if parameter["schema"]["type"] == "integer" => "[0-9]+".to_owned(),
            Some(_) => "[^/]+".to_owned(),
            None => regex::escape(part),
        }
    };
    let parts: Vec<_> = template.split('/').map(part).collect();
    Regex::new(&format!("^{}$", parts.join("/"))).unwrap()
}

fn parameters(document: &Value, operation: &Value) -> Vec<Value> {
    let listed = operation["parameters"].as_array().into_iter().flatten();
    listed
        .map(|parameter| follow(document, parameter).clone())
        .collect()
}

fn follow<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    let target = value["$ref"].as_str();
    target.map_or(value, |target| document.pointer(&target[1..]).unwrap())
}

/// OpenAPI 3.0's dialect as plain JSON Schema, with references written out until they recur.
fn json_schema(document: &Value, schema: &Value, within: &[&str]) -> Value {
    if let Some(target) = schema["$ref"].as_str() {
        if within.contains(&target) {
            return json!({});
        }
        return json_schema(
            document,
            follow(document, schema),
            &[within, &[target]].concat(),
        );
    }
    match schema {
        Value::Array(items) => items
            .iter()
            .map(|item| json_schema(document, item, within))
            .collect(),
        Value::Object(fields) => {
            let convert =
                |(key, field): (&String, _)| (key.clone(), json_schema(document, field, within));
            let plain: Map<_, _> = fields.iter().map(convert).collect();
            match schema["nullable"] == true {
                true => json!({"anyOf": [{"type": "null"}, plain]}),
                false => plain.into(),
            }
        }
        other => other.clone(),
    }
}
