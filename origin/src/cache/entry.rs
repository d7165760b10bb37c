//! What the cache holds: a finished answer, ready to send.

use std::io::Write;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use freshet_shared::freshness::{Lifetime, Validity};
use freshet_shared::header::{CACHE_GROUPS, CDN_CACHE_CONTROL};
use freshet_shared::record::Head;
use freshet_shared::tag::Tag;
use freshet_shared::time::Moment;
use freshet_shared::view::Stamp;

use crate::clock;

/// The slots of an entry's `HeaderMap`, and what the allocator rounds its many small parts up by.
const HEADER_MAP_BYTES: u64 = 1536;

/// An answer as it comes from Postgres.
pub struct Document {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    pub tags: Vec<Tag>,
    /// Where it is served, so that a purge by URL finds it.
    pub path: String,
    pub is_list: bool,
}

#[derive(Clone, Copy)]
pub struct Lifetimes {
    pub item_ttl: Duration,
    pub list_ttl: Duration,
    pub not_found_ttl: Duration,
    pub stale_while_revalidate: Duration,
    pub stale_if_error: Duration,
}

impl Lifetimes {
    fn of(self, document: &Document) -> Lifetime {
        let ttl = match document {
            Document { status: 404, .. } => self.not_found_ttl,
            Document { is_list: true, .. } => self.list_ttl,
            Document { .. } => self.item_ttl,
        };
        Lifetime {
            ttl,
            stale_while_revalidate: self.stale_while_revalidate,
            stale_if_error: self.stale_if_error,
        }
    }
}

pub struct Entry {
    pub head: Head,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub modified_at: Option<Moment>,
    gzipped: OnceLock<Option<Bytes>>,
}

#[derive(Clone)]
pub struct Cached(Arc<Entry>);

impl Cached {
    /// The entry for a document whose load began at `born_at`, after `stamp` was taken.
    pub(super) fn new(
        document: Document,
        stamp: Stamp,
        born_at: Moment,
        lifetimes: Lifetimes,
    ) -> Self {
        let lifetime = lifetimes.of(&document).jittered(fastrand::f64());
        let Document { status, mut headers, body, tags, path, .. } = document;
        let groups: Vec<String> = tags.iter().map(|tag| format!("\"{}\"", tag.encoded())).collect();
        let for_edges = format!(
            "public, max-age={}, stale-while-revalidate={}, stale-if-error={}",
            lifetime.ttl.as_secs(),
            lifetime.stale_while_revalidate.as_secs(),
            lifetime.stale_if_error.as_secs(),
        );
        headers.extend([
            // Browsers cannot be purged, so they must ask every time.
            ("cache-control".into(), "no-cache".into()),
            (CDN_CACHE_CONTROL.into(), for_edges),
            (CACHE_GROUPS.into(), groups.join(", ")),
        ]);
        let mut validity = Validity::new(
            stamp,
            tags.iter().chain([&Tag::of_path(&path)]).collect(),
            born_at,
            lifetime,
        );
        validity.fill_time = clock::now().since(born_at).max(Duration::from_millis(1));
        Self::from_parts(
            Head {
                validity,
                status,
                headers,
                variant: Vec::new(),
                public: true,
                body_bytes: body.len(),
            },
            body,
        )
    }

    fn from_parts(head: Head, body: Bytes) -> Self {
        let headers = header_map(&head.headers);
        let modified_at = head.header("last-modified").and_then(Moment::from_http_date);
        Self(Arc::new(Entry { head, headers, body, modified_at, gzipped: OnceLock::new() }))
    }

    pub(super) fn from_record(record: &[u8]) -> Option<Self> {
        let head = Head::decode(record, record.len())?;
        let body = Bytes::copy_from_slice(&record[record.len() - head.body_bytes..]);
        Some(Self::from_parts(head, body))
    }

    pub(super) fn to_record(&self) -> Option<Vec<u8>> {
        Some([&self.head.encode()?, &self.body[..]].concat())
    }

    /// Counts half the body again for its compressed copy.
    pub(super) fn weight(&self) -> u64 {
        self.head.weight() + HEADER_MAP_BYTES + self.body.len() as u64 / 2
    }

    /// The body in gzip, compressed for the first reader who wants it, unless that saves little.
    pub fn gzipped(&self) -> Option<&Bytes> {
        let compress = || {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(&self.body).ok()?;
            let gzipped = encoder.finish().ok()?.into_boxed_slice();
            (gzipped.len() < self.body.len() * 3 / 4).then(|| gzipped.into())
        };
        self.gzipped.get_or_init(compress).as_ref()
    }
}

pub fn header_map(headers: &[(String, String)]) -> HeaderMap {
    // Room for the headers that each answer adds, so that its copy need not grow.
    let mut map = HeaderMap::with_capacity(headers.len() + 5);
    map.extend(headers.iter().filter_map(|(name, value)| {
        HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
    }));
    map
}

impl Deref for Cached {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl freshet_shared::read::Entry for Cached {
    fn validity(&self) -> &Validity {
        &self.head.validity
    }
}
