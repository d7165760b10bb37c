//! The limits on a product's free-form JSON.

use serde_json::Value;

use super::Invalid;
use super::object::NO_NUL;

const MAX_BYTES: usize = 65_536;
const MAX_DEPTH: usize = 32;
const MAX_EXPONENT: usize = 308;
/// Postgres holds 16,383 decimal places, and an exponent adds to those written.
const MAX_NUMBER_CHARS: usize = 16_000;

pub fn check(value: Value) -> Result<Value, Invalid> {
    let fault = match growth(&value, 1) {
        _ if !value.is_object() => "must be a JSON object".to_owned(),
        Err(why) => why,
        Ok(digits) if value.to_string().len() + digits > MAX_BYTES => {
            format!("can have at most {MAX_BYTES} bytes, with its numbers written out")
        }
        Ok(_) => return Ok(value),
    };
    Err(Invalid::new("attributes", fault))
}

/// The most digits that Postgres adds by writing out exponents, or why it cannot store the value.
fn growth(value: &Value, depth: usize) -> Result<usize, String> {
    let of_text = |text: &str| if text.contains('\0') { Err(NO_NUL.to_owned()) } else { Ok(0) };
    match value {
        Value::Array(_) | Value::Object(_) if depth > MAX_DEPTH => {
            Err(format!("can nest at most {MAX_DEPTH} levels"))
        }
        Value::Array(items) => items.iter().map(|item| growth(item, depth + 1)).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, item)| of_text(key).and(growth(item, depth + 1))).sum()
        }
        Value::String(text) => of_text(text),
        Value::Number(number) if number.as_str().len() > MAX_NUMBER_CHARS => {
            Err(format!("cannot hold a number of more than {MAX_NUMBER_CHARS} digits"))
        }
        Value::Number(number) => {
            let (_, exponent) = number.as_str().split_once(['e', 'E']).unwrap_or(("", "0"));
            let size = exponent.parse().map(isize::unsigned_abs).ok();
            size.filter(|size| *size <= MAX_EXPONENT).ok_or_else(|| {
                format!("cannot hold a number with an exponent beyond {MAX_EXPONENT}")
            })
        }
        Value::Null | Value::Bool(_) => Ok(0),
    }
}
