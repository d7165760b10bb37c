//! The stored form of an entry, in Redis and in the Cache API.
//!
//! A record is a version byte, the head's length as a little-endian `u32`, the head in postcard,
//! and the body. The body comes last and unencoded so that the edge need not copy it into Wasm.

use serde::{Deserialize, Serialize};

use crate::freshness::Validity;

/// Entries are disposable: after any change to `Head`, raise this, and old records are misses.
pub const VERSION: u8 = 1;
pub const PREFIX_BYTES: usize = 5;

/// With `&str` for its text, it borrows from the record.
#[derive(Debug, Serialize, Deserialize)]
pub struct Head<Text = String> {
    pub validity: Validity,
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(Text, Text)>,
    /// The request headers that the answer varies on, with the values that it was made for.
    pub variant: Vec<(Text, Option<Text>)>,
    /// Whether requests with credentials may have it.
    pub public: bool,
    pub body_bytes: usize,
}

impl<'a, Text: Deserialize<'a>> Head<Text> {
    /// Reads the head from the start of a record of `record_bytes`. A record of another version,
    /// or a damaged one, is `None`: a miss.
    pub fn decode(start: &'a [u8], record_bytes: usize) -> Option<Self> {
        let body_start = Head::body_start(start)?;
        let head: Self = postcard::from_bytes(start.get(PREFIX_BYTES..body_start)?).ok()?;
        let is_whole = record_bytes.checked_sub(body_start) == Some(head.body_bytes);
        (is_whole && (200..600).contains(&head.status)).then_some(head)
    }
}

impl Head {
    /// The bytes that go before the body.
    pub fn encode(&self) -> Option<Vec<u8>> {
        let mut bytes = postcard::to_extend(self, vec![VERSION, 0, 0, 0, 0]).ok()?;
        let length = u32::try_from(bytes.len() - PREFIX_BYTES).ok()?;
        bytes[1..PREFIX_BYTES].copy_from_slice(&length.to_le_bytes());
        Some(bytes)
    }

    /// Where the body starts in a record that begins with these bytes.
    pub fn body_start(record: &[u8]) -> Option<usize> {
        let &[VERSION, a, b, c, d] = record.first_chunk::<PREFIX_BYTES>()? else { return None };
        usize::try_from(u32::from_le_bytes([a, b, c, d])).ok()?.checked_add(PREFIX_BYTES)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(held, _)| held == name).map(|(_, value)| value.as_str())
    }

    /// About how many bytes the entry takes in an isolate, where its headers are held twice: here,
    /// and ready to send.
    pub fn weight(&self) -> u64 {
        let headers: usize =
            self.headers.iter().map(|(name, value)| name.len() + value.len() + 96).sum();
        let variant: usize = self
            .variant
            .iter()
            .map(|(name, value)| name.len() + value.as_ref().map_or(0, String::len))
            .sum();
        (512 + self.body_bytes + 2 * headers + variant + size_of_val(self.validity.tags.hashes()))
            as u64
    }
}
