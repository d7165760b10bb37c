//! A route's tag templates, filled from the path and from the JSON answer.

use std::fmt::Display;

use freshet_shared::tag::{MAX_TAGS_PER_ENTRY, Tag};
use freshet_shared::template::Template;
use serde_json::Value;

use super::routes::Parameters;
use super::storage::NotStored;

/// How to get from a value in a URL or a body to the spelling that a trigger emits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Exact,
    Int,
    Uuid,
    Lower,
}

impl Spelling {
    /// Splits `id:int` into its name and its type.
    pub fn split_off(field: &str) -> Result<(&str, Self), String> {
        match field.split_once(':') {
            None => Ok((field, Self::Exact)),
            Some((name, "int")) => Ok((name, Self::Int)),
            Some((name, "uuid")) => Ok((name, Self::Uuid)),
            Some((name, "lower")) => Ok((name, Self::Lower)),
            Some((_, kind)) => {
                Err(format!("has the type {kind:?}, but the types are int, uuid and lower"))
            }
        }
    }

    pub fn canonical(self, text: &str) -> Option<String> {
        match self {
            Self::Exact => Some(text.to_owned()),
            Self::Int => text.parse::<i64>().ok().map(|number| number.to_string()),
            Self::Uuid => uuid::Uuid::try_parse(text).ok().map(|uuid| uuid.to_string()),
            Self::Lower => Some(text.to_lowercase()),
        }
    }
}

enum Source {
    Parameter(String),
    /// The names on the way from the JSON's root. Arrays on the way are entered.
    Body(Vec<String>),
}

pub struct TagRule {
    template: Template,
    fields: Vec<(Source, Spelling)>,
}

impl TagRule {
    pub fn parse(source: &str, is_parameter: impl Fn(&str) -> bool) -> Result<Self, String> {
        let template: Template = source.parse().map_err(|why| format!("has {source:?}: {why}"))?;
        let field = |field| {
            let (name, spelling) = Spelling::split_off(field)?;
            let source = match name.strip_prefix('$').map(|path| path.replace("[*]", "")) {
                Some(path) if path.contains(['[', '*']) => {
                    return Err(format!("has {name:?}, but the only index is [*]"));
                }
                Some(path) => Source::Body(
                    path.split('.').filter(|name| !name.is_empty()).map(str::to_owned).collect(),
                ),
                None if is_parameter(name) => Source::Parameter(name.to_owned()),
                None => {
                    return Err(format!(
                        "has {{{name}}}, which is not in the path; for a JSON field, write {{$.{name}}}"
                    ));
                }
            };
            Ok((source, spelling))
        };
        let fields = template.fields().map(field).collect::<Result<_, _>>()?;
        Ok(Self { template, fields })
    }

    pub fn reads_body(&self) -> bool {
        self.body_paths().next().is_some()
    }

    fn body_paths(&self) -> impl Iterator<Item = &[String]> {
        self.fields.iter().filter_map(|(source, _)| match source {
            Source::Parameter(_) => None,
            Source::Body(path) => Some(path.as_slice()),
        })
    }

    /// Adds the rule's tags. Fields of one object stay together, so a list with composite keys
    /// gets a tag for each item and not for each combination.
    pub fn expand(
        &self,
        parameters: &Parameters,
        body: &Value,
        tags: &mut Vec<Tag>,
    ) -> Result<(), NotStored> {
        let parents =
            self.body_paths().map(|path| path.split_last().map_or(path, |(_, parent)| parent));
        let common =
            parents.reduce(|a, b| &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()]);
        let objects = common.map_or_else(|| Ok(vec![body]), |common| select(body, common))?;
        for object in objects {
            let mut combinations = vec![Vec::new()];
            for (source, spelling) in &self.fields {
                let texts = match source {
                    Source::Parameter(name) => parameters
                        .iter()
                        .filter(|(held, _)| held == name)
                        .map(|(_, value)| value.clone())
                        .collect(),
                    Source::Body(path) => texts(object, &path[common.map_or(0, <[_]>::len)..])?,
                };
                let values: Option<Vec<String>> =
                    texts.iter().map(|text| spelling.canonical(text)).collect();
                let values = values.ok_or(NotStored::MalformedTags)?;
                if combinations.len().saturating_mul(values.len()) > MAX_TAGS_PER_ENTRY {
                    return Err(NotStored::TooManyTags);
                }
                let extended = |start: &Vec<String>| {
                    values
                        .iter()
                        .map(|value| [&start[..], std::slice::from_ref(value)].concat())
                        .collect::<Vec<_>>()
                };
                combinations = combinations.iter().flat_map(extended).collect();
            }
            for values in combinations {
                let values: Vec<&dyn Display> = values.iter().map(|value| value as _).collect();
                tags.push(
                    Tag::parse(self.template.fill(&values).as_str())
                        .map_err(|_| NotStored::MalformedTags)?,
                );
            }
        }
        Ok(())
    }
}

/// The values at a path. A null has no tag, as in a trigger; a field that is absent is a fault.
fn select<'a>(value: &'a Value, path: &[String]) -> Result<Vec<&'a Value>, NotStored> {
    match (value, path) {
        (Value::Null, _) => Ok(Vec::new()),
        (Value::Array(items), _) => {
            Ok(items.iter().map(|item| select(item, path)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        (_, []) => Ok(vec![value]),
        (_, [name, rest @ ..]) => select(value.get(name).ok_or(NotStored::MissingTagField)?, rest),
    }
}

fn texts(object: &Value, path: &[String]) -> Result<Vec<String>, NotStored> {
    let text = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        // A fraction has no one spelling: 1.50 in Postgres is 1.5 here.
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        Value::Bool(flag) => Ok(flag.to_string()),
        _ => Err(NotStored::MalformedTags),
    };
    select(object, path)?.into_iter().map(text).collect()
}
