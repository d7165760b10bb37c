//! "Why am I seeing this?": an answer's headers and the purge log, read together.

mod hop;
mod words;

use std::collections::HashMap;
use std::time::Duration;

use freshet_shared::header::{INSPECT, STAMP, TAGS};
use freshet_shared::position::Position;
use freshet_shared::tag::{MAX_TAGS_PER_ENTRY, Tag};
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Url, redirect};
use serde::Serialize;
use sqlx::PgConnection;

pub use hop::Hop;

use crate::purge_log::history::{self, LastPurge};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub struct Inspection {
    pub status: u16,
    /// Where the answer came from.
    pub tier: String,
    pub explanation: Vec<String>,
    pub age_seconds: Option<u64>,
    /// Negative when stale.
    pub ttl_seconds: Option<i64>,
    pub stamp: Option<Position>,
    pub tags: Vec<TagHistory>,
    /// Without the log, no tag has a last purge.
    pub has_history: bool,
    pub cache_status: Vec<Hop>,
}

#[derive(Serialize)]
pub struct TagHistory {
    pub tag: Tag,
    /// Of the tag itself, of its family, or of everything.
    pub last_purge: Option<LastPurge>,
    pub purged_after_stamp: bool,
}

/// A client that shows each answer as it is, and takes no secret along a redirect.
pub fn client() -> reqwest::Result<Client> {
    let builder = Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT);
    builder.user_agent(concat!("freshet/", env!("CARGO_PKG_VERSION"))).build()
}

/// An ordinary read, whose answer also names its entry's stamp and tags.
pub fn request(client: &Client, url: &Url) -> RequestBuilder {
    client.get(url.clone()).header(INSPECT, "1")
}

impl Inspection {
    pub fn of(path: &str, status: u16, headers: &HeaderMap) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let hops = Hop::all_in(headers);
        let mut explanation: Vec<String> = hops.iter().map(words::sentence).collect();
        if hops.is_empty() {
            explanation
                .push("The answer has no Cache-Status, so no cache had a part in it.".into());
        }
        // Only an entry has tags, and each has its path's besides those that it declares.
        let tags = header(TAGS).into_iter().flat_map(|declared| {
            let of_path = Tag::verbatim(Tag::of_path(path).encoded().into_owned());
            declared.split(' ').flat_map(Tag::parse).take(MAX_TAGS_PER_ENTRY).chain([of_path])
        });
        Self {
            status,
            tier: words::source(&hops),
            explanation,
            age_seconds: header("age").and_then(|age| age.parse().ok()),
            ttl_seconds: hops.iter().find_map(|hop| hop.ttl),
            stamp: header(STAMP).and_then(|stamp| stamp.parse().ok()),
            tags: tags
                .map(|tag| TagHistory { tag, last_purge: None, purged_after_stamp: false })
                .collect(),
            has_history: false,
            cache_status: hops,
        }
    }

    pub fn edge(&self) -> Option<&Hop> {
        self.cache_status.iter().find(|hop| hop.is_edge())
    }

    /// Behind a pooler, `connection` has to be in a transaction.
    pub async fn add_history(&mut self, connection: &mut PgConnection) -> sqlx::Result<()> {
        let names: Vec<String> = self.tags.iter().flat_map(|own| purged_by(&own.tag)).collect();
        let purges = history::last_purges(connection, &names).await?;
        let purges: HashMap<&str, _> = purges.iter().map(|purge| (&*purge.tag, purge)).collect();
        for own in &mut self.tags {
            let found = purged_by(&own.tag).filter_map(|name| purges.get(&*name).copied());
            own.last_purge = found.max_by_key(|purge| purge.position.seq).cloned();
            own.purged_after_stamp = (self.stamp.zip(own.last_purge.as_ref()))
                .is_some_and(|(stamp, purge)| !stamp.includes(purge.position));
        }
        if self.tags.iter().any(|own| own.purged_after_stamp) {
            self.explanation.push(
                "A tag was purged after the entry's stamp. Unless that was soft or a moment ago, \
                 run `freshet doctor`."
                    .into(),
            );
        }
        self.has_history = true;
        Ok(())
    }
}

/// The names in the log that purge a tag, the narrowest last. A header has a tag percent-encoded,
/// and the log has it as it was given.
fn purged_by(tag: &Tag) -> impl Iterator<Item = String> + use<> {
    let tags = [Some(Tag::everything()), tag.family(), Some(tag.clone())];
    let spellings = |tag: Tag| {
        [percent_decode_str(tag.as_str()).decode_utf8_lossy().into_owned(), tag.to_string()]
    };
    // Postgres takes no NUL in text.
    tags.into_iter().flatten().flat_map(spellings).filter(|name| !name.contains('\0'))
}
