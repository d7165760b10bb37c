//! A request as the origin will see it, and which entries that makes it fit.

use freshet_shared::encoding::accepts;
use freshet_shared::key::Key;
use freshet_shared::record::Head;

use super::fields::{HOP_BY_HOP, members};
use super::routes::is_among;
use super::target::Target;

/// A request with one of these may use only entries that the origin marked public.
pub const CREDENTIALS: [&str; 3] = ["authorization", "cookie", "x-api-key"];

/// What the edge writes itself on every request, whatever the client sent.
pub const FORWARDED: [&str; 3] = ["x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"];

/// Frameworks let these change the URL or method, and they are not in the key. They are dropped
/// from any request whose answer could be stored.
pub const REROUTING: [&str; 13] = [
    "forwarded",
    "x-forwarded-path",
    "x-forwarded-port",
    "x-forwarded-prefix",
    "x-forwarded-scheme",
    "x-forwarded-server",
    "x-forwarded-ssl",
    "x-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

/// They would get one client a part of the answer, or none, where a fill needs all of it.
pub const CONDITIONS: [&str; 4] = ["if-none-match", "if-modified-since", "if-range", "range"];

/// How a request stands to an entry under its URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Yes,
    OtherVariant,
    /// The request has credentials, and the entry is not for such requests.
    NotShared,
}

pub trait Outgoing {
    /// A header as the client sent it.
    fn received(&self, name: &str) -> Option<String>;
    fn target(&self) -> &Target;

    /// A header as the origin gets it on a fill. Variants are told apart by this and never by
    /// `received`, so that whatever can change the origin's answer changes the key.
    fn sent(&self, name: &str) -> Option<String> {
        let target = self.target();
        match name {
            "x-forwarded-for" => self.received("cf-connecting-ip"),
            "x-forwarded-host" => Some(target.host().to_owned()),
            "x-forwarded-proto" => Some(target.scheme().to_owned()),
            "cookie" => {
                let cookies = self.received(name)?;
                let is_kept = |cookie: &&str| {
                    !is_among(
                        cookie.split('=').next().unwrap_or_default(),
                        &target.plan.strip_cookies,
                    )
                };
                let kept: Vec<&str> = cookies
                    .split(';')
                    .map(str::trim)
                    .filter(|cookie| !cookie.is_empty())
                    .filter(is_kept)
                    .collect();
                (!kept.is_empty()).then(|| kept.join("; "))
            }
            "accept-encoding" => {
                // Tags are read from the body of some routes, which needs it plain.
                let accepted = if target.plan.reads_body() { None } else { self.received(name) }
                    .unwrap_or_default();
                let codings = match (accepts(&accepted, "br"), accepts(&accepted, "gzip")) {
                    (true, true) => "br, gzip",
                    (true, false) => "br",
                    (false, true) => "gzip",
                    (false, false) => "identity",
                };
                Some(codings.to_owned())
            }
            _ => self.received(name).filter(|_| !self.is_dropped(name)),
        }
    }

    fn is_dropped(&self, name: &str) -> bool {
        let connection = self.received("connection").unwrap_or_default();
        let mut dropped = members(&connection).chain(HOP_BY_HOP).chain(REROUTING);
        dropped.any(|dropped| dropped.eq_ignore_ascii_case(name))
    }

    fn variant_value(&self, name: &str) -> Option<String> {
        let value = self.sent(name)?;
        // Only here is it known that case and spacing mean nothing.
        Some(if name == "accept-language" {
            members(&value).collect::<Vec<_>>().join(",").to_ascii_lowercase()
        } else {
            value
        })
    }

    fn has_credentials(&self) -> bool {
        CREDENTIALS.iter().any(|name| self.sent(name).is_some())
    }

    fn fit(&self, entry: &Head) -> Fit {
        if !entry.public && self.has_credentials() {
            return Fit::NotShared;
        }
        let mut fit = Fit::Yes;
        for (name, _) in
            entry.variant.iter().filter(|(name, value)| self.variant_value(name) != *value)
        {
            if CREDENTIALS.contains(&name.as_str()) {
                return Fit::NotShared;
            }
            fit = Fit::OtherVariant;
        }
        fit
    }

    /// The first variant stored lives under the URL's own key, which makes it a single lookup.
    /// Its `Vary` tells the others where to look.
    fn variant_key(&self, first: &Head) -> Key {
        first.variant.iter().fold(self.target().key.clone(), |key, (name, _)| {
            match self.variant_value(name) {
                Some(value) => key.with(format_args!("{name}={value}")),
                None => key.with(name),
            }
        })
    }
}
