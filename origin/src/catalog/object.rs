//! Taking a JSON object apart, with errors that name the field.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::Invalid;
use super::fields::MAX_PRICE;

pub(super) const NO_NUL: &str = "cannot hold a NUL character";

pub fn required<T>(field: &str, value: Option<T>) -> Result<T, Invalid> {
    value.ok_or_else(|| Invalid::new(field, "is required"))
}

pub fn check_text(field: &str, text: &str, max_chars: usize) -> Result<(), Invalid> {
    if text.contains('\0') {
        Err(Invalid::new(field, NO_NUL))
    } else if text.len() > max_chars && text.chars().count() > max_chars {
        Err(Invalid::new(field, format!("can have at most {max_chars} characters")))
    } else {
        Ok(())
    }
}

pub fn check_integer<T>(
    field: &str,
    number: Option<i64>,
    range: RangeInclusive<T>,
) -> Result<T, Invalid>
where
    T: TryFrom<i64> + PartialOrd + std::fmt::Display,
{
    let in_range =
        number.and_then(|number| T::try_from(number).ok()).filter(|number| range.contains(number));
    in_range.ok_or_else(|| {
        Invalid::new(
            field,
            format!("must be a whole number from {} to {}", range.start(), range.end()),
        )
    })
}

/// Also from `3.0`, as tools that hold every number as a float write it.
fn whole(value: &Value) -> Option<i64> {
    let text = value.as_number()?.as_str();
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

pub struct Object(Map<String, Value>);

impl Object {
    pub fn new(json: Value) -> Result<Self, Invalid> {
        match json {
            Value::Object(members) => Ok(Self(members)),
            _ => Err(Invalid::new("body", "must be a JSON object")),
        }
    }

    /// An object with one member, to check a field by itself.
    pub fn of(field: &str, value: Value) -> Self {
        let mut members = Map::new();
        members.insert(field.to_owned(), value);
        Self(members)
    }

    /// The field as `read` checks it if the object names it, and otherwise what is `stored`.
    pub(super) fn or<T, R: Into<T>>(
        &mut self,
        field: &str,
        read: impl FnOnce(&mut Self) -> Result<R, Invalid>,
        stored: T,
    ) -> Result<T, Invalid> {
        if self.0.contains_key(field) { read(self).map(Into::into) } else { Ok(stored) }
    }

    pub(super) fn take(&mut self, field: &str) -> Option<Value> {
        self.0.remove(field).filter(|value| !value.is_null())
    }

    pub fn text(&mut self, field: &str, max_chars: usize) -> Result<Option<String>, Invalid> {
        match self.take(field) {
            None => Ok(None),
            Some(Value::String(text)) => check_text(field, &text, max_chars).map(|()| Some(text)),
            Some(_) => Err(Invalid::new(field, "must be a string")),
        }
    }

    pub(super) fn line(
        &mut self,
        field: &str,
        max_chars: usize,
    ) -> Result<Option<String>, Invalid> {
        match self.text(field, max_chars)? {
            Some(text) if text.trim().is_empty() => Err(Invalid::new(field, "cannot be blank")),
            text => Ok(text),
        }
    }

    /// `20.00` is a whole number, but more likely twenty dollars than twenty cents.
    pub(super) fn amount(&mut self, field: &str) -> Result<Option<i64>, Invalid> {
        if self.0.get(field).and_then(Value::as_number).is_some_and(|it| it.as_str().contains('.'))
        {
            return Err(Invalid::new(field, "is in minor units, with no point: 12.50 is 1250"));
        }
        self.integer(field, 0..=MAX_PRICE)
    }

    pub fn integer<T>(
        &mut self,
        field: &str,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>, Invalid>
    where
        T: TryFrom<i64> + PartialOrd + std::fmt::Display,
    {
        self.take(field).map(|value| check_integer(field, whole(&value), range)).transpose()
    }

    /// Refuses what is left over, which is usually a misspelling.
    pub fn finish(self, ignored: &[&str]) -> Result<(), Invalid> {
        match self.0.keys().find(|name| !ignored.contains(&name.as_str())) {
            Some(name) => {
                Err(Invalid::new(&name[..name.floor_char_boundary(100)], "is not a known field"))
            }
            None => Ok(()),
        }
    }
}
