//! Tags: the names by which entries are purged.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub const MAX_TAG_BYTES: usize = 1024;
pub const MAX_TAGS_PER_ENTRY: usize = 1000;

/// What cannot stand in a tag header as it is. `%` can, so encoding twice changes nothing and
/// `city:S%C3%A3o` in a header is the same tag as `city:São` from a trigger.
const UNSAFE_IN_HEADERS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'\\').add(b',');

/// A tag such as `product:7`. The text up to its first colon is its family, which the wide tag
/// `product:*` purges at once. `*` purges everything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tag(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTag {
    #[error("a tag cannot be empty")]
    Empty,
    #[error("a tag can have at most {MAX_TAG_BYTES} bytes")]
    TooLong,
    #[error("a tag cannot hold control characters")]
    Control,
}

impl Tag {
    const EVERYTHING: &str = "*";

    pub fn parse(text: &str) -> Result<Self, BadTag> {
        match text.len() {
            0 => Err(BadTag::Empty),
            length if length > MAX_TAG_BYTES => Err(BadTag::TooLong),
            _ if text.contains(char::is_control) => Err(BadTag::Control),
            _ => Ok(Self(text.to_owned())),
        }
    }

    /// Text that must be honoured whatever it looks like, such as a purge in the log.
    pub fn verbatim(text: String) -> Self {
        Self(text)
    }

    pub fn everything() -> Self {
        Self(Self::EVERYTHING.to_owned())
    }

    /// The tag on every answer for a path, under any host and query. Spellings that might be the
    /// same path share it, since a purge may do too much but never too little.
    pub fn of_path(path: &str) -> Self {
        let decoded = percent_decode_str(path).decode_utf8_lossy().replace(char::is_control, "");
        let mut text = format!("url:{decoded}");
        text.truncate(text.floor_char_boundary(MAX_TAG_BYTES));
        Self(text)
    }

    /// The path that this tag stands for, if it came from [`Self::of_path`].
    pub fn path(&self) -> Option<&str> {
        self.0.strip_prefix("url:").filter(|path| path.starts_with('/'))
    }

    pub fn is_everything(&self) -> bool {
        self.0 == Self::EVERYTHING
    }

    /// The wide tag of this tag's family, if it has one.
    pub fn family(&self) -> Option<Self> {
        self.0.split_once(':').map(|(family, _)| Self(format!("{family}:*")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The spelling for a header: visible ASCII, with no quote, backslash or comma.
    pub fn encoded(&self) -> Cow<'_, str> {
        utf8_percent_encode(&self.0, UNSAFE_IN_HEADERS).into()
    }

    pub fn hash(&self) -> TagHash {
        TagHash(xxh3_64(self.encoded().as_bytes()))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A tag as views and entries hold it. A collision costs a miss, never a stale read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TagHash(pub u64);

/// Everything whose purge ends an entry: its tags and their families.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TagSet(Box<[TagHash]>);

impl TagSet {
    pub fn hashes(&self) -> &[TagHash] {
        &self.0
    }
}

impl<'a> FromIterator<&'a Tag> for TagSet {
    fn from_iter<I: IntoIterator<Item = &'a Tag>>(tags: I) -> Self {
        let with_family = |tag: &Tag| [Some(tag.hash()), tag.family().map(|family| family.hash())];
        let mut hashes: Vec<TagHash> = tags.into_iter().flat_map(with_family).flatten().collect();
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes.into())
    }
}
