//! A request's URL, with the route rules applied.

use freshet_shared::key::Key;

use super::routes::{Plan, Routes, is_among};

/// Cloudflare's own limit is 16 KB, and the key of an entry spells the URL out, escaped.
const MAX_CACHED_URL_BYTES: usize = 5000;

pub struct Target {
    url: String,
    host_start: usize,
    path_start: usize,
    /// The whole URL as it is forwarded. Nothing else is normalized, since only the origin knows
    /// which spellings mean the same.
    pub key: Key,
    pub plan: Plan,
}

impl Target {
    /// `url` is absolute, as the runtime gives it.
    pub fn new(mut url: String, routes: &Routes) -> Self {
        let host_start = url.find("://").map_or(0, |end| end + 3);
        let path_start =
            url[host_start..].find(['/', '?']).map_or(url.len(), |length| host_start + length);
        let path_end = url[path_start..].find('?').map_or(url.len(), |length| path_start + length);
        let plan = routes.plan(&url[path_start..path_end]);
        if !plan.bypass && !plan.ignore_params.is_empty() && path_end < url.len() {
            let is_kept = |pair: &&str| {
                !is_among(pair.split('=').next().unwrap_or_default(), &plan.ignore_params)
            };
            let query =
                url[path_end + 1..].split('&').filter(is_kept).collect::<Vec<_>>().join("&");
            url.truncate(path_end);
            if !query.is_empty() {
                url.extend(["?", &query]);
            }
        }
        Self { key: Key::new("url").with(&url), url, host_start, path_start, plan }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn scheme(&self) -> &str {
        &self.url[..self.host_start.saturating_sub(3)]
    }

    pub fn host(&self) -> &str {
        &self.url[self.host_start..self.path_start]
    }

    /// The scheme and host.
    pub fn site(&self) -> &str {
        &self.url[..self.path_start]
    }

    pub fn path_and_query(&self) -> &str {
        &self.url[self.path_start..]
    }

    pub fn path(&self) -> &str {
        self.path_and_query().split('?').next().unwrap_or_default()
    }

    pub fn is_too_long_to_cache(&self) -> bool {
        self.url.len() > MAX_CACHED_URL_BYTES
    }
}
