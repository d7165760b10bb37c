//! Keyset cursors: the sort key and id of a page's last row.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use xxhash_rust::xxh3::xxh3_64;

use super::Invalid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub key: i64,
    pub id: i64,
}

impl Cursor {
    /// The checksum covers the name of the order, so a cursor that is cut short or used with
    /// another sort is refused instead of giving a wrong page.
    pub fn encode(self, order: &str) -> String {
        let place = [self.key.to_be_bytes(), self.id.to_be_bytes()].concat();
        let checksum = xxh3_64(&[&place, order.as_bytes()].concat()) as u32;
        BASE64_URL_SAFE_NO_PAD.encode([&place, &checksum.to_be_bytes()[..]].concat())
    }

    pub fn decode(text: &str, order: &str) -> Result<Self, Invalid> {
        let read = || {
            let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
            let [key, id, ..] = bytes.as_chunks().0 else { return None };
            Some(Self { key: i64::from_be_bytes(*key), id: i64::from_be_bytes(*id) })
        };
        let cursor = read().filter(|cursor| cursor.encode(order) == text);
        cursor.ok_or_else(|| {
            Invalid::new("cursor", "must be the next_cursor of a page with the same sort")
        })
    }
}
