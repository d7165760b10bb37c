//! From an entry to the response for one request.

use axum::body::Body;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use freshet_shared::cache_status::ORIGIN;
use freshet_shared::conditional::Conditions;
use freshet_shared::encoding::accepts;
use freshet_shared::header::{CACHE_GROUPS, CACHE_STATUS, INSPECT, STAMP, TAGS};
use freshet_shared::read::{Read, Served};
use freshet_shared::time::Moment;

use super::input;
use crate::cache::{Cached, Document};
use crate::clock;

/// A smaller body fits in one packet as it is.
const MIN_COMPRESSED_BYTES: usize = 1024;

pub fn cached(
    Served { entry, outcome }: Served<Cached>,
    read: Read,
    request: &HeaderMap,
) -> Response {
    let (validity, now) = (&entry.validity, clock::now());
    let mut headers = entry.headers();
    headers.insert(header::AGE, now.since(validity.born_at).as_secs().into());
    insert(
        &mut headers,
        HeaderName::from_static(CACHE_STATUS),
        ORIGIN.served(outcome, validity.expires_at(), now),
    );
    let is_inspected = request.contains_key(INSPECT);
    if is_inspected {
        let tags =
            input::header(&headers, CACHE_GROUPS).unwrap_or_default().replace(['"', ','], "");
        insert(&mut headers, HeaderName::from_static(TAGS), tags);
    }
    if is_inspected || read.presented.is_some() {
        insert(&mut headers, HeaderName::from_static(STAMP), validity.stamp().to_string());
    }
    if entry.modified_at.is_some_and(|modified_at| modified_at > now) {
        // Rapid changes run the date ahead. Sent equal to `Date`, no cache will take it as a validator.
        insert(&mut headers, header::LAST_MODIFIED, now.to_http_date());
        insert(&mut headers, header::DATE, now.to_http_date());
    }

    // Staff see drafts, so a cache must not give them the public's answer.
    let mut vary = "Authorization";
    let mut body = &entry.body;
    if body.len() >= MIN_COMPRESSED_BYTES {
        vary = "Authorization, Accept-Encoding";
        if input::header(request, header::ACCEPT_ENCODING)
            .is_some_and(|accepted| accepts(accepted, "gzip"))
            && let Some(gzipped) = entry.gzipped()
        {
            body = gzipped;
            headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            if let Some(weak) =
                input::header(&headers, header::ETAG).map(|etag| format!("W/{etag}"))
            {
                insert(&mut headers, header::ETAG, weak);
            }
        }
    }
    headers.insert(header::VARY, HeaderValue::from_static(vary));
    respond(entry.status, headers, body, entry.modified_at, request)
}

/// An answer that this node did not keep, though an edge may.
pub fn not_kept(
    served: Served<Cached>,
    read: Read,
    request: &HeaderMap,
    reason: &str,
    why: &str,
) -> Response {
    let (mut response, member) = (cached(served, read, request), ORIGIN.passed(reason, why));
    insert(response.headers_mut(), HeaderName::from_static(CACHE_STATUS), member);
    response
}

/// An answer that no cache may keep.
pub fn private(document: &Document, request: &HeaderMap) -> Response {
    let mut headers = header_map(&document.headers);
    headers.remove(header::LAST_MODIFIED);
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-store"));
    insert(
        &mut headers,
        HeaderName::from_static(CACHE_STATUS),
        ORIGIN.passed("bypass", "authorization"),
    );
    respond(document.status, headers, &document.body, None, request)
}

fn respond(
    status: u16,
    mut headers: HeaderMap,
    body: &Bytes,
    modified_at: Option<Moment>,
    request: &HeaderMap,
) -> Response {
    let conditions = Conditions {
        if_none_match: input::header(request, header::IF_NONE_MATCH),
        if_modified_since: input::header(request, header::IF_MODIFIED_SINCE),
    };
    let (status, body) = if status == 200
        && conditions.is_not_modified(input::header(&headers, header::ETAG), modified_at)
    {
        headers.remove(header::CONTENT_TYPE);
        headers.remove(header::CONTENT_ENCODING);
        (StatusCode::NOT_MODIFIED, Body::empty())
    } else {
        (StatusCode::from_u16(status).unwrap_or(StatusCode::OK), Body::from(body.clone()))
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

pub fn header_map(headers: &[(String, String)]) -> HeaderMap {
    let field = |(name, value): &(String, String)| {
        HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
    };
    headers.iter().filter_map(field).collect()
}

pub fn insert(headers: &mut HeaderMap, name: HeaderName, value: String) {
    if let Ok(value) = HeaderValue::try_from(value) {
        headers.insert(name, value);
    }
}
