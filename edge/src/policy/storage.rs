//! Whether a response may be stored, for how long, and for whom.

use std::time::Duration;

use freshet_shared::freshness::{Lifetime, Validity};
use freshet_shared::header::{CACHE_STATUS, CDN_CACHE_CONTROL, REQUEST_ID, SERVER_TIMING, STAMP};
use freshet_shared::record::Head;
use freshet_shared::tag::TagSet;
use freshet_shared::time::Moment;
use freshet_shared::view::Stamp;

use super::directives::{Directives, seconds};
use super::fields::{Fields, members};
use super::forwarding::{CREDENTIALS, Outgoing};
use super::routes::Lifetimes;

const DEFAULT_STALE_WINDOW: Duration = Duration::from_secs(3600);
const NOT_FOUND_TTL: Duration = Duration::from_secs(60);
const MAX_VARY_NAMES: usize = 16;

/// Why a response was not stored. Its token is the `detail` in `Cache-Status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotStored {
    Status,
    NoLifetime,
    NoStore,
    Private,
    SetCookie,
    Credentials,
    Vary,
    Stream,
    TooLarge,
    TooManyTags,
    MalformedTags,
    MissingTagField,
    UntaggablePath,
}

impl NotStored {
    pub fn token(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::NoLifetime => "no-lifetime",
            Self::NoStore => "no-store",
            Self::Private => "private",
            Self::SetCookie => "set-cookie",
            Self::Credentials => "credentials",
            Self::Vary => "vary",
            Self::Stream => "stream",
            Self::TooLarge => "too-large",
            Self::TooManyTags => "too-many-tags",
            Self::MalformedTags => "malformed-tags",
            Self::MissingTagField => "missing-tag-field",
            Self::UntaggablePath => "untaggable-path",
        }
    }
}

/// A response's head, and when it was asked for and received.
pub struct Exchange {
    pub status: u16,
    pub fields: Fields,
    pub sent: Moment,
    pub received: Moment,
}

/// The terms on which a response may be stored.
#[derive(Debug)]
pub struct Terms {
    pub lifetime: Lifetime,
    pub born_at: Moment,
    /// False if a 304 could renew a value that is out of date.
    may_revalidate: bool,
    public: bool,
    variant: Vec<(String, Option<String>)>,
    is_lifetime_from_rule: bool,
}

impl Terms {
    /// For an answer that may be out of date: after this moment it is neither served nor renewed.
    pub fn end_at(&mut self, moment: Moment) {
        let ttl = self.lifetime.ttl.min(moment.since(self.born_at));
        (self.lifetime, self.may_revalidate) = (Lifetime { ttl, ..Lifetime::default() }, false);
    }
}

impl Exchange {
    pub fn terms(&self, request: &impl Outgoing, rule: Lifetimes) -> Result<Terms, NotStored> {
        let general =
            Directives::from_cache_control(self.fields.get("cache-control").unwrap_or_default());
        let targeted =
            self.fields.get(CDN_CACHE_CONTROL).and_then(Directives::from_cdn_cache_control);
        let directives = targeted.unwrap_or(general);
        let public = general.public || directives.public;

        // A prohibition counts from either header, whichever gives the lifetime.
        let refusals = [
            (general.no_store || directives.no_store, NotStored::NoStore),
            (general.private || directives.private, NotStored::Private),
            (self.fields.get("set-cookie").is_some(), NotStored::SetCookie),
            (
                !is_storable(self.status)
                    || directives.must_understand && !is_cacheable_by_default(self.status),
                NotStored::Status,
            ),
            (!public && request.has_credentials(), NotStored::Credentials),
            (
                self.fields
                    .get("content-type")
                    .is_some_and(|kind| kind.starts_with("text/event-stream")),
                NotStored::Stream,
            ),
        ];
        if let Some((_, why)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Err(why);
        }

        let rule_ttl = rule.ttl.filter(|_| {
            is_cacheable_by_default(self.status) && !matches!(self.status, 405 | 414 | 501)
        });
        let ttl = match rule_ttl {
            Some(ttl) if self.status >= 400 => ttl.min(NOT_FOUND_TTL),
            Some(ttl) => ttl,
            None if directives.no_cache => Duration::ZERO,
            None => {
                let expires = || self.expires_in().filter(|_| targeted.is_none());
                directives
                    .s_maxage
                    .or(directives.max_age)
                    .or_else(expires)
                    .ok_or(NotStored::NoLifetime)?
            }
        };
        let stale_window =
            |from_rule: Option<Duration>, from_origin: Option<Duration>| match rule_ttl {
                Some(_) => from_rule.or(from_origin).unwrap_or(DEFAULT_STALE_WINDOW),
                None if directives.no_cache || directives.must_revalidate => Duration::ZERO,
                None => from_rule.or(from_origin).unwrap_or_default(),
            };
        let lifetime = Lifetime {
            ttl,
            stale_while_revalidate: stale_window(
                rule.stale_while_revalidate,
                directives.stale_while_revalidate,
            ),
            stale_if_error: stale_window(rule.stale_if_error, directives.stale_if_error),
        };
        let variant = self.variant(request)?;
        Ok(Terms {
            lifetime,
            born_at: self.born_at(),
            may_revalidate: true,
            public,
            variant,
            is_lifetime_from_rule: rule_ttl.is_some(),
        })
    }

    fn date(&self) -> Option<Moment> {
        Moment::from_http_date(self.fields.get("date")?)
    }

    /// An `Expires` that cannot be read is in the past.
    fn expires_in(&self) -> Option<Duration> {
        let expires =
            Moment::from_http_date(&in_date_case(self.fields.get("expires")?)).unwrap_or_default();
        Some(expires.since(self.date().unwrap_or(self.received)))
    }

    /// RFC 9111, section 4.2.3. A Freshet origin's `Age` is exact, so its clock is left out of it.
    fn born_at(&self) -> Moment {
        let age = self
            .fields
            .get("age")
            .and_then(|ages| seconds(members(ages).next()?))
            .unwrap_or_default();
        let date = self.date().filter(|_| !self.is_from_freshet());
        let apparent_age = date.map_or(0, |date| self.received.since(date).as_secs());
        (self.sent - age).min(self.received - Duration::from_secs(apparent_age))
    }

    pub fn is_from_freshet(&self) -> bool {
        self.fields.get(STAMP).is_some()
    }

    fn variant(&self, request: &impl Outgoing) -> Result<Vec<(String, Option<String>)>, NotStored> {
        let mut names: Vec<String> = members(self.fields.get("vary").unwrap_or_default())
            .map(str::to_ascii_lowercase)
            .collect();
        if self.fields.get("content-encoding").is_some() {
            names.push("accept-encoding".to_owned());
        }
        names.sort_unstable();
        names.dedup();
        let is_name = |name: &String| {
            name != "*"
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if names.len() > MAX_VARY_NAMES || !names.iter().all(is_name) {
            return Err(NotStored::Vary);
        }
        // A secret never becomes part of a key or a record.
        if names
            .iter()
            .any(|name| CREDENTIALS.contains(&name.as_str()) && request.sent(name).is_some())
        {
            return Err(NotStored::Credentials);
        }
        Ok(names.into_iter().map(|name| (name.clone(), request.variant_value(&name))).collect())
    }

    /// `own_stamp` is the edge's position from before the fetch. It is used only if the origin
    /// vouches for none, since an origin with a cache may be answering from before it.
    pub fn into_head(
        mut self,
        terms: Terms,
        tags: TagSet,
        own_stamp: Stamp,
        body_bytes: usize,
    ) -> Head {
        let stamp = match self.fields.take(STAMP) {
            Some(vouched) => Stamp { position: vouched.parse().unwrap_or_default(), ..own_stamp },
            None => own_stamp,
        };
        for of_this_exchange in ["age", CACHE_STATUS, "content-length", REQUEST_ID, SERVER_TIMING] {
            self.fields.take(of_this_exchange);
        }
        if !terms.may_revalidate {
            self.fields.0.retain(|(name, _)| name != "etag" && name != "last-modified");
        }
        self.fields.set_if_absent("date", || self.received.to_http_date());
        if terms.is_lifetime_from_rule {
            // Browsers cannot be purged, and would otherwise guess a lifetime of their own.
            self.fields.set_if_absent("cache-control", || "no-cache".to_owned());
        }
        let validity = Validity::new(stamp, tags, terms.born_at, terms.lifetime);
        Head {
            validity,
            status: self.status,
            headers: self.fields.0,
            variant: terms.variant,
            public: terms.public,
            body_bytes,
        }
    }
}

/// A cache reads dates in any case (RFC 9111, section 4.2), and the parser in only one.
fn in_date_case(date: &str) -> String {
    let mut is_inside_word = false;
    let recase =
        |letter: char| match std::mem::replace(&mut is_inside_word, letter.is_ascii_alphabetic()) {
            true => letter.to_ascii_lowercase(),
            false => letter.to_ascii_uppercase(),
        };
    date.chars().map(recase).collect::<String>().replace("Gmt", "GMT")
}

/// Leaves out partial answers, and errors about the request's headers or sender: those are not in
/// the key, so one client could otherwise store an error for all.
fn is_storable(status: u16) -> bool {
    (200..600).contains(&status)
        && !matches!(status, 206 | 304 | 400 | 401 | 403 | 406..=408 | 411..=413 | 415..=417 | 421 | 425..=431)
}

fn is_cacheable_by_default(status: u16) -> bool {
    matches!(status, 200 | 203 | 204 | 300 | 301 | 308 | 404 | 405 | 410 | 414 | 501)
}

/// Whether `stale-if-error` covers this status.
pub fn is_outage(status: u16) -> bool {
    // The 520s are Cloudflare's own, for an origin that it cannot reach.
    matches!(status, 500 | 502..=504 | 520..=530)
}

/// The date to compare with `If-Modified-Since`. One from the second in which the response was
/// made proves nothing, since the value may have changed again within it.
pub fn modified_at(head: &Head) -> Option<Moment> {
    let date = Moment::from_http_date(head.header("date")?)?;
    Moment::from_http_date(head.header("last-modified")?).filter(|modified_at| *modified_at < date)
}
