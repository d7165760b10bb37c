//! Conditional requests (RFC 9110, section 13).

use crate::time::Moment;

/// Whether an `If-None-Match` or `If-Match` list names this ETag. The comparison is always the
/// weak one, because proxies that recompress a body weaken its ETag on the way.
pub fn names_etag(list: &str, etag: &str) -> bool {
    fn opaque(etag: &str) -> &str {
        etag.trim().trim_start_matches("W/")
    }
    let mut quoted = false;
    let is_separator = |character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    };
    list.trim() == "*"
        || list.split(is_separator).any(|candidate| opaque(candidate) == opaque(etag))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions<'a> {
    pub if_none_match: Option<&'a str>,
    pub if_modified_since: Option<&'a str>,
}

impl Conditions<'_> {
    /// Whether the client already has the answer with these validators.
    pub fn is_not_modified(self, etag: Option<&str>, modified_at: Option<Moment>) -> bool {
        match (self.if_none_match, self.if_modified_since) {
            (Some(list), _) => etag.map_or(list.trim() == "*", |etag| names_etag(list, etag)),
            (None, Some(date)) => Moment::from_http_date(date)
                .zip(modified_at)
                .is_some_and(|(has, modified_at)| modified_at <= has),
            (None, None) => false,
        }
    }
}
