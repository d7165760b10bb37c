//! `Cache-Control` (RFC 9111, RFC 5861) and `CDN-Cache-Control` (RFC 9213).

use std::time::Duration;

use sfv::{BareItem, Dictionary, ListEntry, Parser};

/// RFC 9111 takes any longer time as this.
const MAX_SECONDS: u64 = 1 << 31;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Directives {
    pub public: bool,
    pub private: bool,
    pub no_store: bool,
    pub no_cache: bool,
    pub must_revalidate: bool,
    pub must_understand: bool,
    pub max_age: Option<Duration>,
    pub s_maxage: Option<Duration>,
    pub stale_while_revalidate: Option<Duration>,
    pub stale_if_error: Option<Duration>,
}

/// A count of seconds, which is digits and nothing else.
pub fn seconds(text: &str) -> Option<Duration> {
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| Duration::from_secs(text.parse().unwrap_or(MAX_SECONDS).min(MAX_SECONDS)))
}

impl Directives {
    pub fn from_cache_control(header: &str) -> Self {
        let (mut quoted, mut escaped) = (false, false);
        let is_separator = |character| {
            let is_literal = std::mem::replace(&mut escaped, false);
            escaped = quoted && !is_literal && character == '\\';
            quoted ^= character == '"' && !is_literal;
            character == ',' && !quoted
        };
        let mut directives = Self::default();
        for member in header.split(is_separator).map(str::trim) {
            let (name, argument) = member.split_once('=').unwrap_or((member, ""));
            // A time that cannot be read makes the response stale, not fresh.
            directives.set(
                &name.trim().to_ascii_lowercase(),
                seconds(argument.trim_matches('"')).unwrap_or_default(),
            );
        }
        directives
    }

    /// `None` if the header is empty or malformed, in which case it is ignored as a whole.
    pub fn from_cdn_cache_control(header: &str) -> Option<Self> {
        let members: Dictionary = Parser::new(header).parse().ok()?;
        let mut directives = Self::default();
        for (name, member) in &members {
            let ListEntry::Item(item) = member else { continue };
            let time = match item.bare_item {
                BareItem::Boolean(false) => continue,
                BareItem::Integer(count) => {
                    u64::try_from(i64::from(count)).unwrap_or(0).min(MAX_SECONDS)
                }
                _ => 0,
            };
            directives.set(name.as_str(), Duration::from_secs(time));
        }
        (!members.is_empty()).then_some(directives)
    }

    fn set(&mut self, name: &str, time: Duration) {
        // Of two values for one directive, the shorter is the safe one.
        let shorten =
            |held: &mut Option<Duration>| *held = Some(held.map_or(time, |held| held.min(time)));
        match name {
            "public" => self.public = true,
            "private" => self.private = true,
            "no-store" => self.no_store = true,
            "no-cache" => self.no_cache = true,
            "must-revalidate" | "proxy-revalidate" => self.must_revalidate = true,
            "must-understand" => self.must_understand = true,
            "max-age" => shorten(&mut self.max_age),
            "s-maxage" => shorten(&mut self.s_maxage),
            "stale-while-revalidate" => shorten(&mut self.stale_while_revalidate),
            "stale-if-error" => shorten(&mut self.stale_if_error),
            _ => {}
        }
    }
}
