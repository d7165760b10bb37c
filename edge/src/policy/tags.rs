//! A response's tags. One that cannot be read whole keeps the response out of the cache, since a
//! tag that is dropped is a purge that is missed.

use freshet_shared::header::CACHE_GROUPS;
use freshet_shared::tag::{MAX_TAGS_PER_ENTRY, Tag, TagSet};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use sfv::{BareItem, List, ListEntry, Parser};

use super::fields::Fields;
use super::storage::{Exchange, NotStored};
use super::target::Target;

/// `body` is the answer's text, if the route's rules read it.
pub fn of_response(
    response: &Exchange,
    target: &Target,
    body: Option<&str>,
) -> Result<TagSet, NotStored> {
    let mut tags = declared(&response.fields, target, body)?;
    tags.push(Tag::of_path(target.path()));
    if !response.is_from_freshet() {
        let groups = response.fields.get(CACHE_GROUPS).and_then(groups).unwrap_or_default();
        tags.extend(groups.iter().map(|group| Tag::of_path(&group_path(group))));
    }
    Ok(tags.iter().collect())
}

/// The tags that the origin's headers and the route's rules give.
pub fn declared(
    fields: &Fields,
    target: &Target,
    body: Option<&str>,
) -> Result<Vec<Tag>, NotStored> {
    if target.plan.is_untaggable {
        return Err(NotStored::UntaggablePath);
    }
    let mut tags =
        groups(fields.get(CACHE_GROUPS).unwrap_or_default()).ok_or(NotStored::MalformedTags)?;
    // Fastly's list has spaces, Cloudflare's commas, and Varnish takes both.
    for list in
        ["surrogate-key", "xkey", "cache-tag"].into_iter().filter_map(|name| fields.get(name))
    {
        for text in list.split([' ', '\t', ',']).filter(|text| !text.is_empty()) {
            let is_clear = !text.contains(['"', char::REPLACEMENT_CHARACTER]);
            tags.push(Tag::parse(text).ok().filter(|_| is_clear).ok_or(NotStored::MalformedTags)?);
        }
    }
    let json = match body.map(serde_json::from_str) {
        None => Value::Null,
        Some(Ok(Value::Null) | Err(_)) => return Err(NotStored::MissingTagField),
        Some(Ok(json)) => json,
    };
    for (rule, parameters) in &target.plan.tags {
        rule.expand(parameters, &json, &mut tags)?;
    }
    tags.sort_unstable();
    tags.dedup();
    if tags.len() > MAX_TAGS_PER_ENTRY {
        return Err(NotStored::TooManyTags);
    }
    Ok(tags)
}

/// The members of `Cache-Groups` or `Cache-Group-Invalidation` (RFC 9875).
pub fn groups(header: &str) -> Option<Vec<Tag>> {
    let members: List = Parser::new(header).parse().ok()?;
    let group = |member: &ListEntry| match member {
        ListEntry::Item(item) => match &item.bare_item {
            BareItem::String(text) => Tag::parse(text.as_str()).ok(),
            BareItem::Token(text) => Tag::parse(text.as_str()).ok(),
            _ => None,
        },
        ListEntry::InnerList(_) => None,
    };
    members.iter().map(group).collect()
}

/// The path by which the edge purges a group that its origin invalidates. The edge's secret can
/// purge only URLs, which keeps families, everything and the catalogue's tags out of its reach.
pub fn group_path(group: &Tag) -> String {
    format!("/_freshet/groups/{}", utf8_percent_encode(group.as_str(), NON_ALPHANUMERIC))
}
