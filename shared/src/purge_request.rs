//! The body of `POST /_freshet/purge`.

use serde::{Deserialize, Serialize};

use crate::tag::{BadTag, Tag};

pub const MAX_NAMES: usize = 10_000;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PurgeRequest {
    pub tags: Vec<String>,
    pub urls: Vec<String>,
    pub all: bool,
    pub soft: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPurge {
    #[error("nothing to purge: give tags, urls or all")]
    Nothing,
    #[error("one purge can name at most {MAX_NAMES} tags and urls")]
    TooMany,
    #[error("tags[{0}]: {1}")]
    Tag(usize, BadTag),
    #[error("urls[{0}]: expected a path such as /products/7, or an http or https URL")]
    Url(usize),
}

impl PurgeRequest {
    pub fn names_only_urls(&self) -> bool {
        self.tags.is_empty() && !self.all
    }

    /// The tags to write to the log.
    pub fn to_tags(&self) -> Result<Vec<Tag>, BadPurge> {
        if self.tags.len() + self.urls.len() > MAX_NAMES {
            return Err(BadPurge::TooMany);
        }
        let named = self
            .tags
            .iter()
            .enumerate()
            .map(|(at, tag)| Tag::parse(tag).map_err(|why| BadPurge::Tag(at, why)));
        let paths = self
            .urls
            .iter()
            .enumerate()
            .map(|(at, url)| path_of(url).map(Tag::of_path).ok_or(BadPurge::Url(at)));
        let tags: Vec<Tag> = named
            .chain(paths)
            .chain(self.all.then(Tag::everything).map(Ok))
            .collect::<Result<_, _>>()?;
        if tags.is_empty() { Err(BadPurge::Nothing) } else { Ok(tags) }
    }
}

/// The path of an absolute http(s) URL, or of a reference that starts with a slash.
pub fn path_of(url: &str) -> Option<&str> {
    let url = url.trim().split(['?', '#']).next()?;
    if url.starts_with('/') {
        return Some(url);
    }
    let (scheme, rest) = url.split_once("://")?;
    let is_http = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    is_http.then(|| rest.find('/').map_or("/", |start| &rest[start..]))
}
