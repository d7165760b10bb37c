//! What each cache on an answer's way says it did, read from `Cache-Status` (RFC 9211).

use freshet_shared::header::CACHE_STATUS;
use reqwest::header::HeaderMap;
use serde::Serialize;
use sfv::{BareItem, Item, List, ListEntry, Parser};

#[derive(Debug, Serialize)]
pub struct Hop {
    pub cache: String,
    pub hit: bool,
    /// Why the request went on to the tier behind.
    pub fwd: Option<String>,
    pub collapsed: bool,
    /// Negative when stale. Freshet gives none for an answer that it did not store.
    pub ttl: Option<i64>,
    pub detail: Option<String>,
}

impl Hop {
    /// From the client inward, as far as the first hit. Members beyond that were stored with it.
    pub fn all_in(headers: &HeaderMap) -> Vec<Self> {
        let lists = headers
            .get_all(CACHE_STATUS)
            .into_iter()
            .filter_map(|field| Parser::new(field.as_bytes()).parse::<List>().ok());
        let mut hops: Vec<Self> = lists.flatten().filter_map(Self::from_member).collect();
        hops.reverse();
        if let Some(hit) = hops.iter().position(|hop| hop.hit) {
            hops.truncate(hit + 1);
        }
        hops
    }

    fn from_member(member: ListEntry) -> Option<Self> {
        let ListEntry::Item(Item { bare_item, params }) = member else { return None };
        let flag = |name: &str| params.get(name).and_then(BareItem::as_boolean) == Some(true);
        Some(Self {
            cache: text(&bare_item)?,
            hit: flag("hit"),
            fwd: params.get("fwd").and_then(text),
            collapsed: flag("collapsed"),
            ttl: params.get("ttl").and_then(BareItem::as_integer).map(i64::from),
            detail: params.get("detail").and_then(text),
        })
    }

    /// `edge` or `origin`, unless this is someone else's cache.
    pub fn tier(&self) -> Option<&str> {
        self.cache.strip_prefix("freshet-")
    }

    pub fn is_edge(&self) -> bool {
        self.tier() == Some("edge")
    }

    pub fn detail(&self) -> &str {
        self.detail.as_deref().unwrap_or_default()
    }

    pub fn is_stale(&self) -> bool {
        self.ttl.is_some_and(i64::is_negative)
    }
}

fn text(item: &BareItem) -> Option<String> {
    match item {
        BareItem::Token(token) => Some(token.as_str().to_owned()),
        BareItem::String(string) => Some(string.as_str().to_owned()),
        _ => None,
    }
}
