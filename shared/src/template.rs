//! Tag templates such as `article:{id}`: one spelling for the trigger that purges a tag and for
//! the code that puts it on an answer.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::tag::{BadTag, Tag};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Field(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    source: String,
    parts: Vec<Part>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTemplate {
    #[error("braces must come in pairs around a name, as in article:{{id}}")]
    Braces,
    #[error(transparent)]
    Tag(#[from] BadTag),
}

impl Template {
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Field(name) => Some(name.as_str()),
        })
    }

    /// The tag with these values in its fields, in order.
    pub fn fill(&self, values: &[&dyn fmt::Display]) -> Tag {
        let mut values = values.iter();
        let spell = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Field(_) => values.next().map(ToString::to_string).unwrap_or_default(),
        };
        Tag::verbatim(self.parts.iter().map(spell).collect())
    }

    /// The narrowest tag that purges every tag this template can spell.
    pub fn wide(&self) -> Tag {
        match self.parts.as_slice() {
            [Part::Text(constant)] => Tag::verbatim(constant.clone()),
            [Part::Text(start), ..] => {
                Tag::verbatim(start.clone()).family().unwrap_or_else(Tag::everything)
            }
            _ => Tag::everything(),
        }
    }
}

impl FromStr for Template {
    type Err = BadTemplate;

    fn from_str(source: &str) -> Result<Self, BadTemplate> {
        Tag::parse(source)?;
        let mut parts = Vec::new();
        for (index, piece) in source.split('{').enumerate() {
            let text = match piece.split_once('}') {
                None if index == 0 => piece,
                Some((name, text)) if index > 0 && !name.is_empty() && !text.contains('}') => {
                    parts.push(Part::Field(name.to_owned()));
                    text
                }
                _ => return Err(BadTemplate::Braces),
            };
            if !text.is_empty() {
                parts.push(Part::Text(text.to_owned()));
            }
        }
        Ok(Self { source: source.to_owned(), parts })
    }
}

impl TryFrom<String> for Template {
    type Error = BadTemplate;

    fn try_from(source: String) -> Result<Self, BadTemplate> {
        source.parse()
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}
