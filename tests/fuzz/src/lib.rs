//! Inputs that are nearly right. Random bytes die at a parser's first check; a valid example with
//! a few of its tokens changed gets to the last.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// Limits of the integer types, every format's punctuation, and text that is not ASCII.
#[rustfmt::skip]
const ODD_TOKENS: &[&str] = &[
    "", "0", "00", "-1", "+1", "1.5", "1e400", "65536", "2147483648", "4294967296",
    "9223372036854775807", "9223372036854775808", "18446744073709551615", "18446744073709551616",
    " ", "\t", "\r", "\n", "\0", "\"", "'", "\\", ",", ";", ".", ":", "=", "&", "?", "#", "/", "-",
    "*", "$", "{", "}", "[", "]", "(", ")", "%", "%00", "%2F", "%ff", "%C3", "é", "İ", "\u{a0}",
    "\u{feff}", "\u{fffd}", "🦀",
];

/// Quick and repeatable. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override it.
pub fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[derive(Clone, Debug)]
enum Edit {
    Replace(String),
    Insert(String),
    Repeat(usize),
    Truncate,
}

/// One of the examples, with up to three of its tokens changed.
pub fn mutated(examples: &[&str]) -> impl Strategy<Value = String> + use<> {
    let examples: Vec<Vec<String>> = examples.iter().copied().map(tokens).collect();
    let token = prop_oneof![
        2 => select(ODD_TOKENS).prop_map(str::to_owned),
        1 => select(examples.concat()),
    ];
    let edit = prop_oneof![
        4 => token.clone().prop_map(Edit::Replace),
        4 => token.prop_map(Edit::Insert),
        1 => select(&[0, 2, 3, 300, 1100][..]).prop_map(Edit::Repeat),
        1 => Just(Edit::Truncate),
    ];
    (select(examples), vec((any::<Index>(), edit), 0..4)).prop_map(|(mut tokens, edits)| {
        for (place, edit) in edits {
            let place = place.index(tokens.len());
            match edit {
                Edit::Replace(token) => tokens[place] = token,
                Edit::Insert(token) => tokens.insert(place, token),
                Edit::Repeat(times) if tokens[place].len() < 100 => {
                    tokens[place] = tokens[place].repeat(times);
                }
                Edit::Repeat(_) | Edit::Truncate => tokens.truncate(place + 1),
            }
        }
        tokens.concat()
    })
}

/// Words and numbers whole, and every other character alone. Never none.
fn tokens(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let words = characters.chunk_by(|a, b| a.is_alphanumeric() && b.is_alphanumeric());
    words.map(String::from_iter).chain([String::new()]).collect()
}

/// The example, still well-formed JSON, with up to three of its values changed.
pub fn mutated_json(example: Value) -> impl Strategy<Value = Value> {
    let places = pointers(&example, "");
    let change = |pointer: String| {
        let replacement = match &example.pointer(&pointer) {
            Some(Value::String(text)) => mutated(&[text]).prop_map(Value::from).boxed(),
            Some(Value::Array(items)) if !items.is_empty() => {
                vec(select(items.clone()), 0..5).prop_map(Value::from).boxed()
            }
            _ => prop_oneof![0..10_u64, u64::MAX - 2..=u64::MAX].prop_map(Value::from).boxed(),
        };
        let of_another_type = select(vec![json!(null), json!(-1.5), json!([[]]), json!({})]);
        (Just(pointer), prop_oneof![6 => replacement, 1 => of_another_type])
    };
    let changes = proptest::strategy::Union::new(places.into_iter().map(change));
    (Just(example), vec(changes, 0..4)).prop_map(|(mut json, changes)| {
        for (pointer, value) in changes {
            if let Some(place) = json.pointer_mut(&pointer) {
                *place = value;
            }
        }
        json
    })
}

fn pointers(json: &Value, own: &str) -> Vec<String> {
    let members: Vec<(String, &Value)> = match json {
        Value::Object(members) => members.iter().map(|(name, it)| (name.clone(), it)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    let inner = members.into_iter().flat_map(|(name, it)| pointers(it, &format!("{own}/{name}")));
    inner.chain([own.to_owned()]).collect()
}

/// The example, with a few bytes overwritten, added or removed.
pub fn mutated_bytes(example: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), select(&[0, 1, 0x7f, 0x80, 0xff][..])];
    let splices = vec((any::<Index>(), 0..3_usize, vec(byte, 0..3), any::<bool>()), 0..4);
    (Just(example), splices).prop_map(|(mut bytes, splices)| {
        for (place, removed, added, keeps_length) in splices {
            let start = place.index(bytes.len() + 1);
            let end = bytes.len().min(start + if keeps_length { added.len() } else { removed });
            bytes.splice(start..end, added);
        }
        bytes
    })
}
