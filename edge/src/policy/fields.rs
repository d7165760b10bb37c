//! A response's header fields.

/// They describe one connection (RFC 9110, section 7.6.1), as does any that `Connection` names.
pub const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authentication-info",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// Addressed to this cache. Another one further out would obey them without hearing the purges.
pub const FOR_THE_EDGE: [&str; 5] =
    ["cdn-cache-control", "surrogate-key", "xkey", "cache-tag", "freshet-stamp"];

/// What a 304 leaves as it was, because it describes the stored bytes.
const OF_THE_BODY: [&str; 5] =
    ["content-encoding", "content-length", "content-md5", "content-range", "etag"];

/// Names in lower case, with repeated fields already joined by commas, as the Fetch API gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields(pub Vec<(String, String)>);

/// The members of a comma-separated list.
pub fn members(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|member| !member.is_empty())
}

impl Fields {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(held, _)| held == name).map(|(_, value)| value.as_str())
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.extract_if(.., |(held, _)| held == name).last().map(|(_, value)| value)
    }

    pub fn set_if_absent(&mut self, name: &str, value: impl FnOnce() -> String) {
        if self.get(name).is_none() {
            self.0.push((name.to_owned(), value()));
        }
    }

    pub fn drop_hop_by_hop(&mut self) {
        let named = self.take("connection").unwrap_or_default().to_ascii_lowercase();
        self.0.retain(|(name, _)| {
            !HOP_BY_HOP.contains(&name.as_str()) && !members(&named).any(|hop| hop == name)
        });
    }

    /// A stored response's fields after a 304 with these (RFC 9111, section 3.2).
    #[must_use]
    pub fn refreshing(mut self, stored: &[(String, String)]) -> Self {
        self.0.retain(|(name, _)| !OF_THE_BODY.contains(&name.as_str()));
        for (name, value) in stored.iter().filter(|(name, _)| name != "date") {
            self.set_if_absent(name, || value.clone());
        }
        self
    }
}

impl<const N: usize> From<[(&str, &str); N]> for Fields {
    fn from(fields: [(&str, &str); N]) -> Self {
        Self(fields.map(|(name, value)| (name.to_owned(), value.to_owned())).into())
    }
}
