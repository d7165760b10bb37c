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
use freshet_shared::position::Position;
use freshet_shared::record::Head;
use freshet_shared::tag::Tag;
use freshet_shared::time::Moment;
use freshet_shared::view::Stamp;

use super::Unavailable;
use crate::clock;

/// The entry itself, its place in the table, and what the allocator rounds its parts up by.
const OVERHEAD_BYTES: usize = 768;
/// The most headers that an answer adds to its entry's.
const ADDED_HEADERS: usize = 5;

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

/// The body and the headers' values are slices of the record, so an entry is copied neither on its
/// way to Redis nor back, and a hit touches one reference count.
pub struct Entry {
    pub validity: Validity,
    pub status: u16,
    pub body: Bytes,
    pub modified_at: Option<Moment>,
    /// Its stamp before any check moved that on.
    pub(super) loaded_at: Position,
    pub(super) record: Bytes,
    headers: Box<[(HeaderName, HeaderValue)]>,
    gzipped: OnceLock<Option<Bytes>>,
}

#[derive(Clone)]
pub struct Cached(Arc<Entry>);

impl Cached {
    /// The entry for a document whose load `began` after `stamp` was taken.
    pub(super) fn new(
        document: Document,
        stamp: Stamp,
        began: Moment,
        lifetimes: Lifetimes,
    ) -> Result<Self, Unavailable> {
        Self::of_parts(document, &[], stamp, began, lifetimes)
    }

    /// The same for one that shows other entries: it is as old as any, and outlives none.
    pub(super) fn of_parts(
        document: Document,
        parts: &[Self],
        stamp: Stamp,
        began: Moment,
        lifetimes: Lifetimes,
    ) -> Result<Self, Unavailable> {
        let own = lifetimes.of(&document).jittered(fastrand::f64());
        let parts = parts.iter().map(|part| &part.validity);
        let born_at = parts.clone().map(|part| part.born_at).fold(began, Moment::min);
        let expires_at = parts.map(Validity::expires_at).fold(began + own.ttl, Moment::min);
        let lifetime = Lifetime { ttl: expires_at.since(born_at), ..own };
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
        validity.fill_time = clock::now().since(began).max(Duration::from_millis(1));
        let (variant, body_bytes) = (Vec::new(), body.len());
        let head = Head { validity, status, headers, variant, public: true, body_bytes }.encode();
        let record = head.map(|head| [&head, &body[..]].concat());
        record.and_then(Self::from_record).ok_or(Unavailable::Failed)
    }

    pub(super) fn from_record(record: Vec<u8>) -> Option<Self> {
        let record = Bytes::from(record);
        let Head::<&str> { validity, status, headers, body_bytes, .. } =
            Head::decode(&record, record.len())?;
        let last_modified = headers.iter().find(|(name, _)| *name == "last-modified");
        let modified_at = last_modified.and_then(|(_, date)| Moment::from_http_date(date));
        let mut fields = Vec::with_capacity(headers.len());
        for (name, value) in headers {
            let value = HeaderValue::from_maybe_shared(record.slice_ref(value.as_bytes()));
            fields.push((HeaderName::try_from(name).ok()?, value.ok()?));
        }
        Some(Self(Arc::new(Entry {
            loaded_at: validity.stamp(),
            validity,
            status,
            body: record.slice(record.len() - body_bytes..),
            modified_at,
            record,
            headers: fields.into(),
            gzipped: OnceLock::new(),
        })))
    }

    /// The headers for one answer.
    pub fn headers(&self) -> HeaderMap {
        let mut map = HeaderMap::with_capacity(self.headers.len() + ADDED_HEADERS);
        for (name, value) in &self.headers {
            map.append(name, value.clone());
        }
        map
    }

    /// Counts half the body again for its compressed copy.
    pub(super) fn weight(&self) -> u64 {
        let parts = size_of_val(&*self.headers) + size_of_val(self.validity.tags.hashes());
        (OVERHEAD_BYTES + parts + self.record.len() + self.body.len() / 2) as u64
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

impl Deref for Cached {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl freshet_shared::read::Entry for Cached {
    fn validity(&self) -> &Validity {
        &self.validity
    }
}
